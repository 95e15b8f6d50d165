/* Pauses and cycles in heaps of awkward shapes. */
#include "host.h"

/* Times the whole call, so stopping and restarting the world count too. */
MEASUREMENT(one_dirty_card) {
    enum { TABLES = 1000, LENGTH = MB / sizeof(void *) };
    double pauses[count];
    open_heap("max-heap=2g");
    Table *tables = new_table(TABLES);
    for (size_t index = 0; index < TABLES; index++)
        gc_store(self, &tables->at[index], new_table(LENGTH));
    collect_fully();
    for (size_t round = 0; round < count; round++) {
        Node *node = new_node();
        Table *table = tables->at[next_random() % TABLES];
        void **slot = &table->at[next_random() % LENGTH];
        gc_store(self, slot, node);
        pauses[round] = best_time(1, collect_young);
        gc_store(self, slot, NULL);
    }
    print_time("median ", percentile(pauses, count, 50));
    print_time(", 99% ", percentile(pauses, count, 99));
}

enum { MAX_CYCLES = 4096 };

static double cycles[MAX_CYCLES], worst_pause;
static _Atomic size_t cycle_count;

static void record_event(void *unused, gc_event event, uint64_t nanoseconds) {
    (void)unused;
    double time = (double)nanoseconds;
    if (event != GC_EVENT_MARKING_CYCLE && time > worst_pause) worst_pause = time;
    if (event == GC_EVENT_MARKING_CYCLE && cycle_count < MAX_CYCLES) cycles[cycle_count++] = time;
}

MEASUREMENT(aggressive_cycles) {
    open_heap("heuristics=aggressive");
    Node *volatile tree = new_tree(64 * MB / sizeof(Node), node_layout, 0);
    collect_fully();
    uint64_t copied = gc_heap_stat(heap, GC_STAT_COPIED_BYTES);
    gc_heap_on_event(heap, record_event, NULL);
    while (cycle_count < count) USE(new_node());
    gc_heap_on_event(heap, NULL, NULL);
    print_time("least ", percentile(cycles, count, 0));
    print_time(", median ", percentile(cycles, count, 50));
    print_time(", 90% ", percentile(cycles, count, 90));
    print_time(", most ", percentile(cycles, count, 100));
    printf("; %zu KB copied", (size_t)(gc_heap_stat(heap, GC_STAT_COPIED_BYTES) - copied) >> 10);
    USE(tree);
}

/* One node in eight survives. Each refers to two of a few hundred popular ones, which lie scattered
 * over the heap, so that evacuating almost any region means updating many slots. */
static void time_fragmented(size_t count, const char *options) {
    enum { STRIDE = 8, POPULAR = 256, CYCLES = 3, READS_PER_CHECK = 10000 };
    open_heap(options);
    Table *nodes = new_table_of_nodes(count);
    size_t survivors = count / STRIDE, spacing = survivors / POPULAR * STRIDE;
    for (size_t index = 0; index < count; index += STRIDE) {
        Node *node = GC_GET(self, nodes->at[index]);
        GC_SET(self, node->left, GC_GET(self, nodes->at[next_random() % POPULAR * spacing]));
        GC_SET(self, node->right, GC_GET(self, nodes->at[next_random() % POPULAR * spacing]));
    }
    collect_fully();
    for (size_t index = 0; index < count; index++)
        if (index % STRIDE) gc_store(self, &nodes->at[index], NULL);

    gc_heap_on_event(heap, record_event, NULL);
    double start = now();
    while (cycle_count < CYCLES || gc_heap_stat(heap, GC_STAT_CYCLE_ACTIVE)) {
        if (!gc_heap_stat(heap, GC_STAT_CYCLE_ACTIVE)) gc_collect(GC_CAUSE_START_MARKING);
        for (size_t read = 0; read < READS_PER_CHECK; read++) {
            Node *node = GC_GET(self, nodes->at[next_random() % survivors * STRIDE]);
            USE(GC_GET(self, node->left)->id);
            USE(gc_alloc_array(self, table_layout, 15));
        }
    }
    print_time("worst pause ", worst_pause);
    print_time("; three cycles in ", now() - start);
    collect_young();
    uint64_t garbage = gc_heap_stat(heap, GC_STAT_OLD_GARBAGE_BYTES);
    printf(" leave %zu MB used and %zu MB of gaps",
           (size_t)gc_heap_stat(heap, GC_STAT_USED_BYTES) / MB, (size_t)garbage / MB);
}

MEASUREMENT(fragmented_default) { time_fragmented(count, "heuristics=compact,pause-goal=2ms"); }
MEASUREMENT(fragmented_concurrent) {
    time_fragmented(count, "heuristics=compact,pause-goal=2ms,mode=concurrent");
}
