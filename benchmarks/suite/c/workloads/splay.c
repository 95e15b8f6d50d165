/* A splay tree whose nodes carry small trees: everything outlives the nursery and dies at random.
 * Live: 200,600 nodes * (40 + 31 * 24 bytes) = 150 MiB. */
#include "../structures/tree.h"
#include "../workload.h"

enum { NODES = 200600, PAYLOAD_NODES = 31, OPERATIONS = 450000 };

typedef struct Node {
    OBJECT_HEADER
    struct Node *left, *right;
    Tree *payload;
    int64_t key;
} Node;

static const Layout node_layout =
    OBJECT_LAYOUT(Node, offsetof(Node, left), offsetof(Node, right), offsetof(Node, payload));

/* Top-down: returns the new root, which has `key` or a neighbour of it. */
static Node *splay(Worker *w, Node *node, int64_t key) {
    Node *lesser = NULL, *lesser_tail = NULL, *greater = NULL, *greater_tail = NULL;
    while (key != node->key) {
        Node *next;
        if (key < node->key) {
            next = LOAD(w, node->left);
            if (next && key < next->key) {
                STORE(w, node->left, LOAD(w, next->right));
                STORE(w, next->right, node);
                node = next;
                next = LOAD(w, node->left);
            }
            if (!next) break;
            if (greater_tail) STORE(w, greater_tail->left, node);
            else greater = node;
            greater_tail = node;
        } else {
            next = LOAD(w, node->right);
            if (next && key > next->key) {
                STORE(w, node->right, LOAD(w, next->left));
                STORE(w, next->left, node);
                node = next;
                next = LOAD(w, node->right);
            }
            if (!next) break;
            if (lesser_tail) STORE(w, lesser_tail->right, node);
            else lesser = node;
            lesser_tail = node;
        }
        node = next;
    }
    if (lesser_tail) {
        STORE(w, lesser_tail->right, LOAD(w, node->left));
        STORE(w, node->left, lesser);
    }
    if (greater_tail) {
        STORE(w, greater_tail->left, LOAD(w, node->right));
        STORE(w, node->right, greater);
    }
    return node;
}

/* The generator repeats no value, so the key is new. Returns the new root. */
static Node *insert_random(Worker *w, Node *root) {
    int64_t key = (int64_t)random_bits(w);
    Tree *payload = tree_build(w, PAYLOAD_NODES);
    Node *node = new_object(w, &node_layout);
    node->key = key;
    node->payload = payload;
    if (!root) return node;
    root = splay(w, root, key);
    if (key < root->key) {
        node->left = LOAD(w, root->left);
        node->right = root;
        STORE(w, root->left, NULL);
    } else {
        node->right = LOAD(w, root->right);
        node->left = root;
        STORE(w, root->right, NULL);
    }
    return node;
}

static Node *remove_root(Worker *w, Node *root) {
    Node *left = LOAD(w, root->left), *right = LOAD(w, root->right);
    if (!left) return right;
    left = splay(w, left, root->key);
    STORE(w, left->right, right);
    return left;
}

uint64_t splay_run(Worker *w, const Params *params) {
    layout_register(&tree_layout);
    layout_register(&node_layout);
    Node *root = NULL;
    for (size_t left = live_count(params, NODES); left > 0; left--) root = insert_random(w, root);
    uint64_t checksum = 0;
    for (size_t left = work_count(params, OPERATIONS); left > 0; left--) {
        root = insert_random(w, root);
        root = splay(w, root, (int64_t)random_bits(w));
        uint64_t payload_nodes = tree_count(w, LOAD(w, root->payload), PAYLOAD_NODES);
        checksum = fold(checksum, (uint64_t)root->key + payload_nodes);
        root = remove_root(w, root);
    }
    return checksum;
}
