/* Threads fill trees from the root down, so every link passes the barrier, as in GCBench.
 * Live: 2 * 786,432 nodes * 32 bytes + 8 MiB of arrays = 56 MiB. */
#include "../structures/arrays.h"
#include "../workload.h"

enum { NODES = 786432, ARRAY_WORDS = 1 << 20, DEPTHS = 7, NODES_PER_DEPTH = 48 << 20 };

/* Subtrees report their progress when their size is within this range, which each path from the
 * root crosses once. */
enum { METERED_MIN = 64, METERED_MAX = 127 };

typedef struct Node {
    OBJECT_HEADER
    struct Node *left, *right;
    uint64_t size;
} Node;

static const Layout node_layout = OBJECT_LAYOUT(Node, offsetof(Node, left), offsetof(Node, right));

static inline Node *node_new(Worker *w, size_t size) {
    Node *node = new_object(w, &node_layout);
    node->size = size;
    return node;
}

static inline void meter(Worker *w, size_t size) {
    if (size >= METERED_MIN && size <= METERED_MAX) advance(w, size);
}

static void populate(Worker *w, Node *node) {
    size_t size = node->size;
    meter(w, size);
    if (size > 1) STORE(w, node->left, node_new(w, size / 2));
    if (size > 2) STORE(w, node->right, node_new(w, (size - 1) / 2));
    if (size > 1) populate(w, LOAD(w, node->left));
    if (size > 2) populate(w, LOAD(w, node->right));
}

static uint64_t sum_sizes(Worker *w, Node *node) {
    meter(w, node->size);
    Node *left = LOAD(w, node->left), *right = LOAD(w, node->right);
    uint64_t sum = node->size;
    if (left) sum += sum_sizes(w, left);
    if (right) sum += sum_sizes(w, right);
    return sum;
}

/* Out of line, so that no register of the caller keeps the last tree alive. */
__attribute__((noinline)) static uint64_t populate_and_sum(Worker *w, size_t size) {
    Node *root = node_new(w, size);
    populate(w, root);
    return sum_sizes(w, root);
}

static uint64_t run_thread(Worker *w, size_t index, void *context) {
    const Params *share = context;
    size_t nodes = live_count(share, NODES);
    Node *long_lived = node_new(w, nodes);
    populate(w, long_lived);
    Words *array = words_new(w, live_count(share, ARRAY_WORDS), index);
    uint64_t checksum = 0;
    for (int depth = DEPTHS - 1; depth >= 0; depth--) {
        size_t size = at_least_one(nodes >> 2 * depth);
        size_t count = at_least_one(work_count(share, NODES_PER_DEPTH) / size);
        for (size_t i = 0; i < count; i++) {
            checksum = fold(checksum, populate_and_sum(w, size));
            advance(w, 1);
        }
    }
    return fold(fold(checksum, sum_sizes(w, long_lived)), words_digest(array));
}

uint64_t populate_run(Worker *w, const Params *params) {
    arrays_register();
    layout_register(&node_layout);
    size_t threads = thread_count(params, 2);
    Params share = params_share(params, threads);
    return worker_fork(w, threads, run_thread, &share);
}
