/* Objects with trace callbacks, changed at every step of a cycle. */
#include "held_cycle.h"
#include "tables.h"

enum { TABLES = 64, ENTRIES = 16 };

static void trace_table(void *object, gc_visitor *visitor) {
    Table *table = object;
    gc_visit(visitor, table->slots, table->count, GC_SLOT_REF);
}

/* Old tables hang from a second chain, with stretches of plain nodes between them, so that marking
 * reaches them at different steps. Each entry is the only reference to an old node. */
static void make_tables(void) {
    gc_layout layout = define_table(trace_table, 0);
    for (size_t table = 0; table < TABLES; table++) {
        roots[1] = new_table(layout, ENTRIES);
        for (size_t index = 0; index < ENTRIES; index++) {
            set_entry(1, index, new_node(table));
            for (int filler = 0; filler < 7; filler++) add_filler();
        }
        grow_list(&roots[0], 100);
        GC_SET(self, ((Node *)roots[0])->right, roots[1]);
    }
    roots[1] = NULL;
    COLLECT(EXPLICIT);
}

static void find_tables(Table *tables[TABLES]) {
    size_t count = 0;
    for (Node *node = roots[0]; node; node = GC_GET(self, node->left))
        if (node->right) tables[count++] = gc_load(self, &node->right);
    CHECK_THAT(count, ==, TABLES);
}

/* Tables trade their malloc'ed parts, and the first entry of each becomes young. */
static void trade_entries(void) {
    Table *tables[TABLES];
    find_tables(tables);
    for (size_t index = 0; index < TABLES / 2; index++) {
        Table *first = tables[index], *second = tables[TABLES - 1 - index];
        gc_write(self, first);
        gc_write(self, second);
        void **slots = first->slots;
        first->slots = second->slots;
        second->slots = slots;
    }
    for (size_t index = 0; index < TABLES; index += 2) {
        Node *young = new_node(index);
        find_tables(tables);
        gc_write(self, tables[index]);
        tables[index]->slots[0] = young;
    }
}

static void check_entries(void) {
    Table *tables[TABLES];
    find_tables(tables);
    for (size_t table = 0; table < TABLES; table++)
        for (size_t index = 0; index < ENTRIES; index++)
            check_node(gc_load(self, &tables[table]->slots[index]), table);
}

static void a_changed_object_is_traced_first_and_logged(void) {
    hold_at_every_step(
        (held_scenario){.prepare = make_tables, .act = trade_entries, .check = check_entries});
}

/* The program may free such memory at any time, so concurrent work must not keep its address. */
static void off_heap_slots_are_rewritten_only_in_pauses(void) {
    const char *modes[] = {"generational", "concurrent"};
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        Table *tables[TABLES];
        void **slots[TABLES], *seen[TABLES];
        size_t rewritten = 0;
        start_held_cycle(&(held_scenario){.prepare = make_tables}, modes[mode]);
        find_tables(tables);
        for (size_t table = 0; table < TABLES; table++) slots[table] = tables[table]->slots;
        while (STAT(CYCLE_ACTIVE)) {
            uint64_t pauses = STAT(PAUSES);
            for (size_t table = 0; table < TABLES; table++) seen[table] = slots[table][0];
            step_cycle(1);
            for (size_t table = 0; table < TABLES; table++) {
                CHECK(seen[table] == slots[table][0] || STAT(PAUSES) > pauses);
                rewritten += seen[table] != slots[table][0];
            }
        }
        CHECK_THAT(rewritten, >, 0);
        close_heap();
    }
}

TEST_MAIN(CASE(a_changed_object_is_traced_first_and_logged),
          CASE(off_heap_slots_are_rewritten_only_in_pauses))
