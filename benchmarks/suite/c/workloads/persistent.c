/* A map updated by path copying: new nodes point at old ones, and nothing is ever overwritten.
 * Live: 2^21 nodes * 40 bytes = 80 MiB. */
#include "../workload.h"

enum { KEYS = 1 << 21, UPDATES = 1200000 };

typedef struct Node {
    OBJECT_HEADER
    struct Node *left, *right;
    uint64_t key, value;
} Node;

static const Layout node_layout = OBJECT_LAYOUT(Node, offsetof(Node, left), offsetof(Node, right));

static inline Node *node_new(Worker *w, Node *left, Node *right, uint64_t key, uint64_t value) {
    Node *node = new_object(w, &node_layout);
    node->left = left;
    node->right = right;
    node->key = key;
    node->value = value;
    return node;
}

static Node *build(Worker *w, size_t from, size_t to) {
    if (from == to) return NULL;
    size_t middle = from + (to - from) / 2;
    Node *left = build(w, from, middle);
    Node *right = build(w, middle + 1, to);
    advance(w, 1);
    return node_new(w, left, right, middle, 0);
}

static Node *put(Worker *w, Node *node, uint64_t key, uint64_t value) {
    Node *left = LOAD(w, node->left), *right = LOAD(w, node->right);
    if (key == node->key) return node_new(w, left, right, key, value);
    if (key < node->key) left = put(w, left, key, value);
    else right = put(w, right, key, value);
    return node_new(w, left, right, node->key, node->value);
}

static uint64_t digest(Worker *w, Node *node, uint64_t checksum) {
    if (!node) return checksum;
    advance(w, 1);
    checksum = digest(w, LOAD(w, node->left), checksum);
    return digest(w, LOAD(w, node->right), fold(checksum, node->value));
}

uint64_t persistent_run(Worker *w, const Params *params) {
    layout_register(&node_layout);
    size_t keys = live_count(params, KEYS);
    Node *map = build(w, 0, keys);
    for (size_t left = work_count(params, UPDATES); left > 0; left--) {
        map = put(w, map, random_below(w, keys), left);
        advance(w, 20);
    }
    return digest(w, map, 0);
}
