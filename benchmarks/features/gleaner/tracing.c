/* What each way of describing slots costs, in marking, young and full collections. */
#include "host.h"

static void time_tracing(size_t count, const gc_values *values, const gc_layout_desc *desc) {
    char options[64];
    snprintf(options, sizeof options, "young=%zu", 2 * count * sizeof(Node) / MB * MB);
    open_heap_with_values(options, values);
    Node *volatile tree = new_tree(count, gc_layout_register(heap, desc), values ? 1 : 0);
    double copying = best_time(2, collect_young);
    double compacting = best_time(2, collect_fully);
    print_time("marked ", best_time(3, run_cycle) / (double)count);
    print_time(", copied ", copying / (double)count);
    print_time(", full ", compacting / (double)count);
    REQUIRE(tree && gc_heap_stat(heap, GC_STAT_LIVE_BYTES) >= count * sizeof(Node));
}

MEASUREMENT(trace_plain) { time_tracing(count, NULL, &node_desc); }

MEASUREMENT(trace_tagged) {
    gc_layout_desc desc = node_desc;
    desc.refs = (size_t[]){GC_VALUE(offsetof(Node, left)), GC_VALUE(offsetof(Node, right))};
    time_tracing(count, &(gc_values){.mask = 1, .pattern = 1}, &desc);
}

static void trace_node(void *object, gc_visitor *visitor) {
    gc_visit(visitor, &((Node *)object)->left, 2, GC_SLOT_REF);
}

MEASUREMENT(trace_callback) {
    time_tracing(count, NULL, &(gc_layout_desc){.size = sizeof(Node), .trace = trace_node});
}

static double time_hashing(Table *nodes, size_t count) {
    double start = now();
    for (size_t index = 0; index < count; index++) USE(gc_identity_hash(self, nodes->at[index]));
    return time_since(start, count);
}

/* Every other node dies, so that the compaction moves the rest. */
MEASUREMENT(hashes) {
    open_heap("");
    Table *nodes = new_table_of_nodes(2 * count);
    for (size_t index = 0; index < count; index++)
        gc_store(self, &nodes->at[index], nodes->at[2 * index]);
    for (size_t index = count; index < 2 * count; index++) gc_store(self, &nodes->at[index], NULL);
    print_time("first ", time_hashing(nodes, count));
    print_time(", moved ", best_time(1, collect_fully) / (double)count);
    print_time(", again ", time_hashing(nodes, count));
}
