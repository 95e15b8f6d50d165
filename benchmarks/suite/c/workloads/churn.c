/* Garbage that dies at once, beside a large tree that never changes.
 * Live: 2^23 nodes * 24 bytes = 192 MiB. */
#include "../structures/tree.h"
#include "../workload.h"

enum { NODES = 1 << 23, LISTS = 16000000 };

typedef struct Cell {
    OBJECT_HEADER
    struct Cell *next;
    uint64_t value;
} Cell;

static const Layout cell_layout = OBJECT_LAYOUT(Cell, offsetof(Cell, next));

static uint64_t run_thread(Worker *w, size_t index, void *context) {
    uint64_t checksum = index;
    for (size_t left = work_count(context, LISTS); left > 0; left--) {
        /* The length varies so that no compiler can keep the list in registers. */
        size_t length = 16 + left % 16;
        Cell *list = NULL;
        for (size_t i = 0; i < length; i++) {
            Cell *cell = new_object(w, &cell_layout);
            cell->next = list;
            cell->value = left + i;
            list = cell;
        }
        uint64_t sum = 0;
        for (; list; list = LOAD(w, list->next)) sum += list->value;
        checksum = fold(checksum, sum);
        advance(w, length);
    }
    return checksum;
}

uint64_t churn_run(Worker *w, const Params *params) {
    layout_register(&tree_layout);
    layout_register(&cell_layout);
    size_t nodes = live_count(params, NODES), threads = thread_count(params, 1);
    Tree *long_lived = tree_build(w, nodes);
    Params share = params_share(params, threads);
    uint64_t checksum = worker_fork(w, threads, run_thread, &share);
    return fold(checksum, tree_count(w, long_lived, nodes));
}
