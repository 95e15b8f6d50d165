/* Short-lived binary trees of every depth beside a long-lived one.
 * Live: two trees of 2^21 nodes * 24 bytes = 96 MiB. */
#include "../structures/tree.h"
#include "../workload.h"

enum { NODES = 1 << 21, DEPTHS = 17, NODES_PER_DEPTH = 16 << 20 };

/* Out of line, so that no register of the caller keeps the last tree alive. */
__attribute__((noinline)) static uint64_t build_and_count(Worker *w, size_t size) {
    return tree_count(w, tree_build(w, size), size);
}

uint64_t trees_run(Worker *w, const Params *params) {
    layout_register(&tree_layout);
    size_t nodes = live_count(params, NODES);
    Tree *long_lived = tree_build(w, nodes);
    uint64_t checksum = 0;
    for (int shift = DEPTHS - 1; shift >= 0; shift--) {
        size_t size = at_least_one(nodes >> shift);
        size_t count = at_least_one(work_count(params, NODES_PER_DEPTH) / size);
        for (size_t i = 0; i < count; i++) checksum = fold(checksum, build_and_count(w, size));
    }
    return fold(checksum, tree_count(w, long_lived, nodes));
}
