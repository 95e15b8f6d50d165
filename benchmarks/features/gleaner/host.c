#include "host.h"

gc_heap *heap;
gc_thread *self;
gc_layout node_layout, table_layout;

const gc_layout_desc node_desc = {.name = "Node",
                                  .size = sizeof(Node),
                                  .refs = (size_t[]){offsetof(Node, left), offsetof(Node, right)},
                                  .ref_count = 2};

static void adopt(gc_heap *created) {
    REQUIRE((heap = created) && (self = gc_thread_attach(heap)));
    node_layout = gc_layout_register(heap, &node_desc);
    table_layout = gc_layout_register(heap, &(gc_layout_desc){.name = "Table",
                                                              .size = sizeof(Table),
                                                              .element_size = sizeof(void *),
                                                              .element_refs = (size_t[]){0},
                                                              .element_ref_count = 1});
}

void open_heap(const char *options) { adopt(gc_heap_create(options)); }

void open_heap_with_values(const char *options, const gc_values *values) {
    adopt(values ? gc_heap_create_with_values(options, values) : gc_heap_create(options));
}

Table *new_table(size_t length) {
    Table *table = gc_alloc_array(self, table_layout, length);
    REQUIRE(table);
    return table;
}

Table *new_table_of_nodes(size_t length) {
    Table *table = new_table(length);
    for (size_t index = 0; index < length; index++) gc_store(self, &table->at[index], new_node());
    return table;
}

Node *new_tree(size_t count, gc_layout layout, uintptr_t tag) {
    if (count == 0) return NULL;
    Node *left = new_tree(count / 2, layout, tag);
    Node *right = new_tree(count - count / 2 - 1, layout, tag);
    Node *node = gc_alloc(self, layout);
    REQUIRE(node);
    node->left = left;
    node->right = right;
    return (Node *)((uintptr_t)node + tag);
}

void collect_young(void) { REQUIRE(gc_collect(GC_CAUSE_YOUNG) != GC_OUTCOME_ERROR); }
void collect_fully(void) { REQUIRE(gc_collect(GC_CAUSE_EXPLICIT) != GC_OUTCOME_ERROR); }

static void finish_cycle(void) {
    while (gc_heap_stat(heap, GC_STAT_CYCLE_ACTIVE)) gc_collect(GC_CAUSE_STEP);
}

void run_cycle(void) {
    finish_cycle();
    gc_collect(GC_CAUSE_START_MARKING);
    finish_cycle();
}

void print_worst_pause(void) {
    print_time(", worst pause ", (double)gc_heap_stat(heap, GC_STAT_PAUSE_MAX_NS));
}
