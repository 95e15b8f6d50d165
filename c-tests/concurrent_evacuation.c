/* mode=concurrent, held at the start of evacuation, so that the program meets every object first.
 */
#include "trace_report.h"

/* roots[0] and roots[1] are two old tables of the same nodes, of which every STRIDEth lives. */
enum { LENGTH = 160000, STRIDE = 8, LIVE = LENGTH / STRIDE };

static void *raw_item(int table, size_t index) { return ((Refs *)roots[table])->at[index]; }
static void *slot_of(int table, size_t index) { return &((Refs *)roots[table])->at[index]; }

static void make_sparse_tables(const char *options) {
    open_heap("mode=concurrent,workers=0,verify=on,stacks=precise,heuristics=static,"
              "young=16m,max-heap=128m,%s",
              options);
    make_table(&roots[0], LENGTH);
    roots[1] = new_refs(LENGTH);
    COLLECT(EXPLICIT);
    thin_table(&roots[0], STRIDE);
    gc_copy(self, slot_of(1, 0), slot_of(0, 0), LENGTH, GC_SLOT_REF);
}

static void step_until_evacuating(void) {
    COLLECT(START_MARKING);
    while (!self->evacuating) CHECK_THAT(step_cycle(1), ==, 1);
}

static void open_evacuation(const char *options) {
    make_sparse_tables(options);
    step_until_evacuating();
}

/* Afterwards no barrier is needed, so plain loads must see the one copy of each node. */
static void finish_evacuation(void) {
    finish_cycle();
    CHECK(!self->evacuating);
    CHECK_THAT(STAT(CONCURRENT_EVACUATIONS), ==, 1);
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 1);
    make_garbage(8 * MB);
    for (size_t index = 0; index < LENGTH; index += STRIDE) {
        check_node(raw_item(0, index), index);
        CHECK(raw_item(1, index) == raw_item(0, index));
    }
}

enum { MIDDLE = LENGTH / 2 };

static void left_alone_the_collector_copies_outside_pauses(void) {
    open_evacuation("");
    void *before = raw_item(0, MIDDLE);
    uint64_t pauses = STAT(PAUSES);
    while (raw_item(0, MIDDLE) == before || raw_item(1, MIDDLE) == before)
        CHECK_THAT(step_cycle(1), ==, 1);
    CHECK_THAT(STAT(PAUSES), ==, pauses);
    finish_evacuation();
    CHECK_THAT(STAT(MUTATOR_COPIED_BYTES), ==, 0);
    COLLECT(YOUNG);
    CHECK_THAT(STAT(USED_BYTES), <, 2 * LENGTH * sizeof(void *) + MB);
}

static void a_load_copies_once_and_heals_its_slot(void) {
    open_evacuation("");
    void *before = raw_item(0, MIDDLE);
    Node *copy = element(roots[0], MIDDLE);
    CHECK(copy != before && raw_item(0, MIDDLE) == copy && raw_item(1, MIDDLE) == before);
    CHECK(gc_load_call(self, slot_of(1, MIDDLE)) == copy && raw_item(1, MIDDLE) == copy);
    finish_evacuation();
    CHECK_THAT(STAT(MUTATOR_COPIED_BYTES), ==, sizeof(Node));
    CHECK(raw_item(0, MIDDLE) == copy);
}

static void the_opening_pause_updates_roots_and_pins_ambiguous_targets(void) {
    void *ambiguous = NULL;
    make_sparse_tables("");
    CHECK(gc_roots_add_kind(heap, &ambiguous, 1, GC_SLOT_AMBIGUOUS) == 0);
    ambiguous = element(roots[0], MIDDLE);
    roots[2] = element(roots[0], MIDDLE + 10 * STRIDE);
    step_until_evacuating();
    CHECK(element(roots[0], MIDDLE) == ambiguous &&
          element(roots[0], MIDDLE + 10 * STRIDE) == roots[2]);
    finish_evacuation();
    CHECK(element(roots[0], MIDDLE) == ambiguous &&
          element(roots[0], MIDDLE + 10 * STRIDE) == roots[2]);
}

/* Each node refers to a young one and to its neighbour before it is copied. */
static void a_mutators_copy_has_its_slots_recorded(void) {
    make_sparse_tables("");
    for (size_t index = STRIDE; index < LENGTH; index += STRIDE) {
        Node *young = new_node(index), *node = element(roots[0], index);
        GC_SET(self, node->right, young);
        GC_SET(self, node->left, element(roots[0], index - STRIDE));
    }
    step_until_evacuating();
    for (size_t index = 0; index < LENGTH; index += 2 * STRIDE) element(roots[0], index);
    COLLECT(YOUNG);
    finish_evacuation();
    collect_young(MAX_AGE);
    for (size_t index = STRIDE; index < LENGTH; index += STRIDE) {
        Node *node = raw_item(0, index);
        check_node(node->right, index);
        CHECK(node->left == raw_item(0, index - STRIDE));
    }
}

static void a_thread_that_cannot_copy_forwards_the_object_to_itself(void) {
    static void *loaded[LIVE];
    size_t stayed = 0;
    open_evacuation("inject=copy");
    uint64_t failed = STAT(FAILED_COPIES);
    for (size_t index = 0; index < LIVE; index++) {
        void *before = raw_item(0, index * STRIDE);
        loaded[index] = element(roots[0], index * STRIDE);
        stayed += loaded[index] == before;
        CHECK(element(roots[1], index * STRIDE) == loaded[index]);
    }
    finish_evacuation();
    CHECK_THAT(STAT(FAILED_COPIES) - failed, >, 0);
    CHECK_THAT(stayed, >=, STAT(FAILED_COPIES) - failed);
    for (size_t index = 0; index < LIVE; index++)
        CHECK(raw_item(0, index * STRIDE) == loaded[index]);
    run_cycle();
    check_table(&roots[0], STRIDE);
}

static void pins_and_critical_sections_get_the_final_address(void) {
    const char *policies[] = {"critical=pin", "critical=lock"};
    for (size_t policy = 0; policy < COUNT_OF(policies); policy++) {
        open_evacuation(policies[policy]);
        Node *pinned = element(roots[0], MIDDLE);
        CHECK(gc_pin(self, pinned) == 0);
        roots[2] = element(roots[0], MIDDLE + STRIDE);
        Node *inside = gc_jni_critical_enter(self, &roots[2]);
        step_cycle(3);
        CHECK(element(roots[1], MIDDLE + STRIDE) == inside);
        gc_jni_critical_exit(self, inside);
        finish_evacuation();
        CHECK(element(roots[1], MIDDLE) == pinned);
        close_heap();
    }
}

static void evacuation_does_not_open_under_the_gclocker(void) {
    make_sparse_tables("critical=lock");
    COLLECT(START_MARKING);
    roots[2] = element(roots[0], MIDDLE);
    Node *inside = gc_jni_critical_enter(self, &roots[2]);
    step_cycle(500);
    CHECK(element(roots[1], MIDDLE) == inside && roots[2] == inside);
    gc_jni_critical_exit(self, inside);
    finish_evacuation();
}

static void compare_and_swap_takes_two_copies_for_one_object(void) {
    open_evacuation("");
    Node *node = element(roots[0], MIDDLE), *next = element(roots[0], MIDDLE + STRIDE);
    uint64_t expected = (uintptr_t)node;
    CHECK(raw_item(1, MIDDLE) != node);
    CHECK(gc_compare_and_swap(self, slot_of(1, MIDDLE), &expected, (uintptr_t)next, GC_SLOT_REF));
    CHECK(element(roots[1], MIDDLE) == next);
    set_element(&roots[1], MIDDLE, node);

    /* A failure reports the new copy, even of an object that nobody has loaded. */
    CHECK(!gc_compare_and_swap(self, slot_of(1, MIDDLE - STRIDE), &expected, 0, GC_SLOT_REF));
    CHECK((void *)expected == element(roots[0], MIDDLE - STRIDE));
    finish_evacuation();
}

static void a_bulk_copy_spreads_no_old_address(void) {
    static void *outside[LENGTH];
    open_evacuation("");
    CHECK(gc_roots_add(heap, outside, LENGTH) == 0);
    gc_copy(self, outside, slot_of(0, 0), LENGTH / 2, GC_SLOT_REF);
    roots[2] = new_refs(LENGTH);
    gc_copy(self, slot_of(2, 0), slot_of(1, 0), LENGTH, GC_SLOT_REF);
    gc_copy(self, slot_of(1, 1), slot_of(1, 0), LENGTH - 1, GC_SLOT_REF);
    gc_copy(self, slot_of(1, 0), slot_of(1, 1), LENGTH - 1, GC_SLOT_REF);
    for (size_t index = 0; index < LENGTH / 2; index++)
        CHECK(outside[index] == element(roots[0], index));
    finish_evacuation();
    CHECK(memcmp(slot_of(2, 0), slot_of(0, 0), LENGTH * sizeof(void *)) == 0);
}

static void weak_loads_return_the_new_copy(void) {
    make_sparse_tables("");
    roots[2] = new_refs(LIVE);
    for (size_t index = 0; index < LIVE; index++)
        set_element(&roots[2], index,
                    gc_weak_create(self, (uintptr_t)element(roots[0], index * STRIDE)));
    collect_young(MAX_AGE);
    step_until_evacuating();
    for (size_t first = 0; first < 2; first++) {
        for (size_t index = first; index < LIVE; index += 2) {
            void *target = (void *)gc_weak_get(self, element(roots[2], index), NULL);
            CHECK(target == element(roots[0], index * STRIDE));
        }
        if (first == 0) finish_evacuation();
    }
}

static void hashes_survive_whether_taken_before_or_during(void) {
    static uint64_t hashes[LIVE];
    make_sparse_tables("");
    for (size_t index = 0; index < LIVE; index += 2)
        hashes[index] = gc_identity_hash(self, element(roots[0], index * STRIDE));
    step_until_evacuating();
    for (size_t index = 0; index < LIVE; index++) {
        if (index % 2) hashes[index] = gc_identity_hash(self, element(roots[0], index * STRIDE));
        if (index % 4 == 0)
            CHECK(gc_identity_hash(self, element(roots[0], index * STRIDE)) == hashes[index]);
    }
    finish_evacuation();
    COLLECT(EXPLICIT);
    for (size_t index = 0; index < LIVE; index++)
        CHECK(gc_identity_hash(self, element(roots[1], index * STRIDE)) == hashes[index]);
}

enum { RACERS = 4 };

/* A write to a losing copy would be lost. */
static void count_on_every_node(size_t racer) {
    for (size_t index = 0; index < LENGTH; index += STRIDE) {
        __atomic_fetch_add(&((Node *)element(roots[racer % 2], index))->id, 1, __ATOMIC_RELAXED);
        if (racer == 0 && index % 8192 == 0) step_cycle(1);
        if (index % 1024 == 0) sched_yield();
        gc_safepoint(self);
    }
}

static void racing_threads_agree_on_one_copy(void) {
    for (int round = 0; round < 6; round++) {
        open_evacuation(round % 2 ? "inject=copy" : "");
        run_peers(RACERS, count_on_every_node);
        for (size_t index = 0; index < LENGTH; index += STRIDE)
            ((Node *)element(roots[0], index))->id -= RACERS;
        finish_evacuation();
        close_heap();
    }
}

enum { LIGHT_THREADS = 20 };

static void copy_one_node(size_t index) { element(roots[0], MIDDLE + index * STRIDE); }

static void light_copiers_hold_small_gclabs_and_busy_ones_large(void) {
    open_evacuation("alloc-trace=on");
    capture_log();
    uint64_t refills = STAT(GCLAB_REFILLS);
    run_peers(LIGHT_THREADS, copy_one_node);
    CHECK_THAT(STAT(GCLAB_REFILLS) - refills, ==, LIGHT_THREADS);
    check_table(&roots[0], STRIDE);
    CHECK_THAT(STAT(GCLAB_REFILLS) - refills, <, LIGHT_THREADS + 20);
    finish_evacuation();
    CHECK_THAT(STAT(MUTATOR_COPIED_BYTES), >, LIVE * sizeof(Node) * 9 / 10);
    close_heap();
    CHECK_THAT(report_sizes(GCLAB, 0, 4 * KB), >, LIGHT_THREADS);
    CHECK_THAT(report_sizes(GCLAB, 64 * KB, SIZE_MAX), >=, 2);
}

static void running_out_during_evacuation_is_not_out_of_memory(void) {
    open_evacuation("max-heap=24m,young=6m");
    roots[2] = new_bytes(18 * MB, 1);
    check_table(&roots[0], STRIDE);
    check_table(&roots[1], STRIDE);
}

TEST_MAIN(CASE(left_alone_the_collector_copies_outside_pauses),
          CASE(a_load_copies_once_and_heals_its_slot),
          CASE(the_opening_pause_updates_roots_and_pins_ambiguous_targets),
          CASE(a_mutators_copy_has_its_slots_recorded),
          CASE(a_thread_that_cannot_copy_forwards_the_object_to_itself),
          CASE(pins_and_critical_sections_get_the_final_address),
          CASE(evacuation_does_not_open_under_the_gclocker),
          CASE(compare_and_swap_takes_two_copies_for_one_object),
          CASE(a_bulk_copy_spreads_no_old_address), CASE(weak_loads_return_the_new_copy),
          CASE(hashes_survive_whether_taken_before_or_during),
          CASE(racing_threads_agree_on_one_copy),
          CASE(light_copiers_hold_small_gclabs_and_busy_ones_large),
          CASE(running_out_during_evacuation_is_not_out_of_memory))
