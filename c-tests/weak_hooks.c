/* A host's own intern table, kept up to date by a weak hook. */
#include "each_collection.h"

enum { COUNT = 4000, KEPT = 0, RESCUED = 1 };

typedef struct {
    Node *entries[COUNT];
    bool known_old[COUNT];
    bool drops_early; /* Before finalizers resurrect, rather than after. */
    size_t calls, skipped;
} Interned;

static Interned early = {.drops_early = true}, late;

static void update_table(void *data, gc_resolver *resolver) {
    Interned *table = data;
    table->calls++;
    for (size_t index = 0; index < COUNT; index++) {
        if (!table->entries[index]) continue;
        if (resolver->young_only && table->known_old[index]) {
            table->skipped++;
            continue;
        }
        Node *now = gc_resolve(resolver, table->entries[index]);
        if (resolver->after_finalizers) {
            table->entries[index] = now;
            table->known_old[index] = now && !gc_resolve_is_young(resolver, now);
        } else if (!now && table->drops_early) {
            table->entries[index] = NULL;
        }
    }
}

static void add_hooks(void) {
    CHECK(gc_weak_hook_add(heap, update_table, &early) == 0);
    CHECK(gc_weak_hook_add(heap, update_table, &late) == 0);
}

static Node *look_up(Interned *table, size_t index) {
    return table->entries[index] ? gc_keep_alive(self, table->entries[index]) : NULL;
}

static Node *intern(size_t index) {
    Node *node = new_node(index);
    early.entries[index] = late.entries[index] = node;
    early.known_old[index] = late.known_old[index] = false;
    return node;
}

static void build_tables(void) {
    roots[KEPT] = new_refs(COUNT);
    roots[DOOMED] = new_refs(COUNT);
    for (size_t index = 0; index < COUNT; index++) {
        set_element(&roots[index % 2 ? DOOMED : KEPT], index, intern(index));
        add_spacer();
    }
}

static void check_kept(void) {
    for (size_t index = 0; index < COUNT; index += 2) {
        check_node(look_up(&early, index), index);
        CHECK(look_up(&early, index) == element(roots[KEPT], index));
        CHECK(look_up(&late, index) == element(roots[KEPT], index));
    }
}

static void check_tables(void) {
    check_kept();
    for (size_t index = 1; index < COUNT && rung_is(PRECISE); index += 2)
        CHECK(early.entries[index] == NULL && late.entries[index] == NULL);
}

ON_RUNGS(entries_follow_moves_and_drop_the_dead, ANY, "verify=on") {
    add_hooks();
    through_each_collection((scenario){build_tables, check_kept, check_tables});
}

static void check_own_entries(gc_thread *thread, void *object, void *data) {
    (void)thread, (void)data;
    size_t index = ((Node *)object)->id;
    CHECK(look_up(&early, index) == NULL);
    CHECK(look_up(&late, index) == object);
}

static void build_finalizable(void) {
    build_tables();
    for (size_t index = 1; index < COUNT; index += 2)
        CHECK(gc_finalizer_add(self, element(roots[DOOMED], index), check_own_entries, NULL) == 0);
}

static void check_finalizable(void) {
    CHECK_THAT(gc_finalizers_run(self, false), ==, COUNT / 2);
    collect(GC_CAUSE_EXPLICIT);
    check_tables();
}

ON_RUNGS(a_hook_is_asked_before_and_after_resurrection, PRECISE, "verify=on") {
    add_hooks();
    through_each_collection((scenario){build_finalizable, NULL, check_finalizable});
}

static void rescue_a_few(void) {
    static size_t next = 1;
    for (int count = 0; count < 20 && next < COUNT; count++, next += 2)
        set_element(&roots[RESCUED], next, look_up(&late, next));
}

ON_RUNGS(a_hit_during_marking_stays_alive, STEPPED, "verify=on") {
    add_hooks();
    build_tables();
    collect(GC_CAUSE_EXPLICIT);
    roots[DOOMED] = NULL;
    CHECK(gc_heap_stop_collecting(heap) == 0); /* Or allocation would help the marking along. */
    collect(GC_CAUSE_START_MARKING);
    roots[RESCUED] = new_refs(COUNT);
    finish_cycle_with(rescue_a_few);
    make_garbage(4 * MB);
    check_node(element(roots[RESCUED], 1), 1);
    for (size_t index = 1; index < COUNT; index += 2) {
        if (element(roots[RESCUED], index)) check_node(element(roots[RESCUED], index), index);
        CHECK(look_up(&late, index) == element(roots[RESCUED], index));
    }
}

ON_RUNGS(young_pauses_let_a_hook_skip_old_entries, HAS_YOUNG | ADAPTIVE, "verify=on") {
    add_hooks();
    build_tables();
    for (int age = 0; age < 6; age++) {
        collect(GC_CAUSE_YOUNG);
        check_kept();
    }
    CHECK_THAT(late.skipped, >, COUNT / 2);
}

ON_RUNGS(interning_goes_on_through_automatic_collections, ANY, "max-heap=8m") {
    add_hooks();
    roots[KEPT] = new_refs(COUNT);
    uint64_t random = 1;
    size_t misses = 0;
    for (int round = 0; round < 400000; round++) {
        size_t index = next_random(&random) % COUNT;
        Node *node = look_up(&late, index);
        if (element(roots[KEPT], index)) CHECK(node == element(roots[KEPT], index));
        misses += !node;
        if (!node) node = intern(index);
        check_node(node, index);
        set_element(&roots[KEPT], index, round % 2 ? node : NULL);
        new_bytes(100, 0);
    }
    CHECK_THAT(misses, >, COUNT);
}

static void a_removed_hook_is_not_called(void) {
    open_heap("mode=generational");
    add_hooks();
    CHECK(gc_roots_remove(heap, &early) == 0);
    collect(GC_CAUSE_EXPLICIT);
    CHECK_THAT(early.calls, ==, 0);
    CHECK_THAT(late.calls, >=, 2);
    CHECK(gc_weak_hook_add(heap, NULL, &early) != 0);
}

ON_RUNGS(an_entry_outside_the_heap_is_always_a_hit, ANY, "verify=on") {
    static Node built_in;
    add_hooks();
    early.entries[0] = &built_in;
    collect(GC_CAUSE_EXPLICIT);
    CHECK(look_up(&early, 0) == &built_in);
}

TEST_MAIN(CASE(entries_follow_moves_and_drop_the_dead),
          CASE(a_hook_is_asked_before_and_after_resurrection),
          CASE(a_hit_during_marking_stays_alive), CASE(young_pauses_let_a_hook_skip_old_entries),
          CASE(interning_goes_on_through_automatic_collections), CASE(a_removed_hook_is_not_called),
          CASE(an_entry_outside_the_heap_is_always_a_hit))
