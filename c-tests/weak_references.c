/* Weak references, as objects of the library and as weak visits. */
#include "each_collection.h"
#include "tables.h"

enum { COUNT = 4000, WEAKS = 0, KEPT = 1, RESCUED = 2 };

static void *new_weak(void *target) {
    void *weak = gc_weak_create(self, (uint64_t)target);
    CHECK(weak != NULL);
    return weak;
}

/* The two forms that a weak place takes. */
static gc_layout table_layout;

static void trace_weakly(void *object, gc_visitor *visitor) {
    Table *table = object;
    for (size_t index = 0; index < table->count; index++)
        gc_visit_weak(visitor, &table->slots[index], GC_SLOT_REF);
}

static void make_places(void) {
    roots[WEAKS] = table_layout ? (void *)new_table(table_layout, COUNT) : new_refs(COUNT);
}

static void set_place(size_t index, void *target) {
    if (table_layout) set_entry(WEAKS, index, target);
    else set_element(&roots[WEAKS], index, new_weak(target));
}

static Node *read_place(size_t index) {
    if (!table_layout) return (Node *)gc_weak_get(self, element(roots[WEAKS], index), NULL);
    void *found = entry(WEAKS, index);
    return found ? gc_keep_alive(self, found) : NULL;
}

static void (*form_body)(void);

static void run_with_visits(void) {
    table_layout = define_table(trace_weakly, 0);
    form_body();
}

#define IN_BOTH_FORMS(name, needs) \
    static void name(void); \
    static void name##_as_objects(void) { on_rungs(needs, "verify=on", name); } \
    static void name##_as_visits(void) { \
        form_body = name; \
        on_rungs(needs, "verify=on", run_with_visits); \
    } \
    static void name(void)

#define BOTH_CASES(name) CASE(name##_as_objects), CASE(name##_as_visits)

static void make_targets(void) {
    roots[KEPT] = new_refs(COUNT);
    roots[DOOMED] = new_refs(COUNT);
    for (size_t index = 0; index < COUNT; index++) {
        int owner = index % 2 ? DOOMED : KEPT;
        set_element(&roots[owner], index, new_node(index));
        set_place(index, element(roots[owner], index));
        add_spacer();
    }
}

static void build_places(void) {
    make_places();
    make_targets();
}

static void check_kept(void) {
    for (size_t index = 0; index < COUNT; index += 2) {
        CHECK(read_place(index) == element(roots[KEPT], index));
        check_node(element(roots[KEPT], index), index);
    }
}

static void check_places(void) {
    check_kept();
    for (size_t index = 1; index < COUNT; index += 2) {
        if (rung_is(PRECISE)) CHECK(read_place(index) == NULL);
        else if (read_place(index)) check_node(read_place(index), index);
    }
}

IN_BOTH_FORMS(live_targets_are_followed_and_dead_ones_cleared, ANY) {
    through_each_collection((scenario){build_places, check_kept, check_places});
}

IN_BOTH_FORMS(young_targets_die_at_any_age, PRECISE | HAS_YOUNG) {
    CHECK(gc_heap_stop_collecting(heap) == 0); /* Only the test ages the targets. */
    for (int age = 0; age < 3; age++) {
        make_places();
        collect(GC_CAUSE_EXPLICIT);
        spacer_count = 0;
        make_targets();
        for (int survived = 0; survived < age; survived++) collect(GC_CAUSE_YOUNG);
        roots[DOOMED] = NULL;
        collect(GC_CAUSE_YOUNG);
        check_kept();
        if (age > 0) run_cycle_with(NULL); /* The targets may have been promoted. */
        check_places();
    }
}

static size_t next_read;

/* What is read goes into an object that marking will not scan. */
static void read_a_few(void) {
    for (int count = 0; count < 20 && next_read < COUNT; count++, next_read += 2)
        set_element(&roots[RESCUED], next_read, read_place(next_read));
}

IN_BOTH_FORMS(what_is_read_during_marking_stays_alive, STEPPED) {
    build_places();
    collect(GC_CAUSE_EXPLICIT);
    roots[DOOMED] = NULL;
    CHECK(gc_heap_stop_collecting(heap) == 0); /* Or allocation would help the marking along. */
    collect(GC_CAUSE_START_MARKING);
    roots[RESCUED] = new_refs(COUNT);
    next_read = 1;
    read_a_few();
    check_node(element(roots[RESCUED], 1), 1);
    /* Young collections recycle regions, and clear other weak places, while marking is open. */
    for (uint64_t round = 0; round < 8; round++) {
        set_place(COUNT - 1, new_node(COUNT - 1));
        if (rung_is(HAS_YOUNG)) {
            collect(GC_CAUSE_YOUNG);
            CHECK(read_place(COUNT - 1) == NULL);
        }
        read_a_few();
    }
    CHECK(STAT(CYCLE_ACTIVE));
    finish_cycle_with(read_a_few);
    CHECK(gc_heap_restart_collecting(heap) == 0);
    make_garbage(4 * MB);
    check_kept();
    for (size_t index = 1; index < COUNT - 1; index += 2) {
        Node *rescued = element(roots[RESCUED], index);
        if (rescued) check_node(rescued, index);
        CHECK(read_place(index) == rescued);
    }
}

static void resurrect_places(gc_thread *thread, void *object, void *data) {
    (void)data;
    roots[WEAKS] = GC_GET(thread, ((Node *)object)->left);
}

static void build_behind_a_finalizer(void) {
    build_places();
    Node *owner = new_node(0);
    owner->left = roots[WEAKS];
    CHECK(gc_finalizer_add(self, owner, resurrect_places, NULL) == 0);
    set_element(&roots[DOOMED], 0, owner);
    roots[WEAKS] = NULL;
}

static void check_after_resurrection(void) {
    CHECK_THAT(gc_finalizers_run(self, false), ==, 1);
    check_places();
    collect(GC_CAUSE_EXPLICIT);
    check_places();
}

IN_BOTH_FORMS(places_reached_only_by_resurrection_are_processed, PRECISE) {
    through_each_collection((scenario){build_behind_a_finalizer, NULL, check_after_resurrection});
}

ON_RUNGS(targets_outside_the_heap_are_never_cleared, ANY, "verify=on") {
    static Node outside;
    roots[0] = new_weak(&outside);
    roots[1] = new_weak(NULL);
    collect(GC_CAUSE_YOUNG);
    run_cycle_with(NULL);
    collect(GC_CAUSE_EXPLICIT);
    uint64_t value = 1;
    CHECK(gc_weak_get(self, roots[0], &value) == (uint64_t)&outside && value == 0);
    CHECK(gc_weak_get(self, roots[1], NULL) == 0);
    CHECK(gc_weak_get(self, new_node(1), NULL) == 0 && error_says("weak"));
}

ON_RUNGS(the_target_survives_the_allocation_of_its_reference, PRECISE, "stress=1,verify=on") {
    for (uint64_t id = 0; id < 100; id++) {
        roots[KEPT] = new_node(id);
        roots[WEAKS] = new_weak(roots[KEPT]);
        CHECK(gc_weak_get(self, roots[WEAKS], NULL) == (uint64_t)roots[KEPT]);
    }
}

ON_RUNGS(young_pauses_skip_references_to_old_targets, HAS_YOUNG | ADAPTIVE, "") {
    build_places();
    collect(GC_CAUSE_EXPLICIT);
    uint64_t before = STAT(WEAK_VISITS);
    CHECK_THAT(before, >=, COUNT);
    collect(GC_CAUSE_YOUNG);
    CHECK_THAT(STAT(WEAK_VISITS), ==, before);
}

static void race_reads_with_cycles(size_t who) {
    uint64_t random = who + 1;
    for (int round = 0; round < 150000; round++) {
        size_t index = next_random(&random) % (COUNT / 4) * 4 + who;
        Node *node = read_place(index);
        if (node) check_node(node, index);
        if (node) set_element(&roots[KEPT], index, round % 3 ? node : NULL);
        else set_place(index, new_node(index));
        if (element(roots[KEPT], index)) CHECK(read_place(index) == element(roots[KEPT], index));
        new_bytes(64, 0);
    }
}

ON_RUNGS(threads_read_references_while_they_are_cleared, ANY, "max-heap=12m") {
    build_places();
    roots[DOOMED] = NULL;
    run_peers(3, race_reads_with_cycles);
}

TEST_MAIN(BOTH_CASES(live_targets_are_followed_and_dead_ones_cleared),
          BOTH_CASES(young_targets_die_at_any_age),
          BOTH_CASES(what_is_read_during_marking_stays_alive),
          BOTH_CASES(places_reached_only_by_resurrection_are_processed),
          CASE(targets_outside_the_heap_are_never_cleared),
          CASE(the_target_survives_the_allocation_of_its_reference),
          CASE(young_pauses_skip_references_to_old_targets),
          CASE(threads_read_references_while_they_are_cleared))
