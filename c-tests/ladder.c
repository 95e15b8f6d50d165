/* Each rung, used by a host that keeps that rung's promise and no more. */
#include "rungs.h"

enum { SLOTS = 4096, ROUNDS = 400000, TABLE = 0 };

typedef void (*store_function)(void **slot, void *value);

static void plain_store(void **slot, void *value) { *slot = value; }

static void barrier_before(void **slot, void *value) {
    if (value) gc_barrier(self, slot, (uint64_t)value);
    *slot = value;
}

static void barrier_after(void **slot, void *value) {
    *slot = value;
    if (value) gc_barrier(self, slot, (uint64_t)value);
}

static void full_barrier(void **slot, void *value) { gc_store(self, slot, value); }

static void *plain_load(void **slot) { return *slot; }
static void *barrier_load(void **slot) { return gc_load(self, slot); }

static void **slot_at(size_t index) { return &((Refs *)roots[TABLE])->at[index]; }

/* Replaces and moves the nodes of a table, and compares them with a shadow of their ids. */
static void shuffle_table(store_function store, void *(*load)(void **)) {
    static uint64_t ids[SLOTS];
    uint64_t random = 1;
    roots[TABLE] = new_refs(SLOTS);
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        size_t to = next_random(&random) % SLOTS, from = next_random(&random) % SLOTS;
        Node *node = load(slot_at(from));
        if (ids[from]) check_node(node, ids[from]);
        else CHECK(node == NULL);
        store(slot_at(to), node);
        store(slot_at(from), NULL);
        ids[to] = ids[from];
        ids[from] = 0;
        if (round % 4 != 0) {
            node = new_node(ids[from] = round);
            store(slot_at(from), node);
        }
        new_bytes(64, 0);
        if (round % 1000 == 0) gc_collect(GC_CAUSE_STEP);
        if (round % 50000 == 0) gc_collect(GC_CAUSE_START_MARKING);
    }
}

static void passive_without_moving_needs_no_barrier(void) {
    open_heap("mode=passive,moving=off,max-heap=8m,verify=on");
    shuffle_table(plain_store, plain_load);
    CHECK_THAT(STAT(FULL_COLLECTIONS), >, 0);
    CHECK_THAT(STAT(YOUNG_COLLECTIONS), ==, 0);
    CHECK_THAT(STAT(COPIED_BYTES), ==, 0);
}

static void passive_compacts_without_a_barrier(void) {
    open_heap("mode=passive,max-heap=8m,verify=on");
    shuffle_table(plain_store, plain_load);
    collect(GC_CAUSE_EXPLICIT);
    CHECK_THAT(STAT(YOUNG_COLLECTIONS), ==, 0);
    CHECK_THAT(STAT(COPIED_BYTES), >, 0);
}

static void check_marking_in_pauses(store_function store) {
    open_heap("mode=generational,marking=pause,max-heap=16m,young=1m,verify=on");
    shuffle_table(store, plain_load);
    CHECK_THAT(STAT(YOUNG_COLLECTIONS), >, 10);
    CHECK_THAT(STAT(MARKING_CYCLES), >, 0);
}

static void barrier_may_precede_the_store(void) { check_marking_in_pauses(barrier_before); }
static void barrier_may_follow_the_store(void) { check_marking_in_pauses(barrier_after); }

static void generational_needs_no_load_barrier(void) {
    open_heap("max-heap=16m,young=1m,heuristics=aggressive,verify=on");
    shuffle_table(full_barrier, plain_load);
    CHECK_THAT(STAT(MARKING_CYCLES), >, 0);
    CHECK_THAT(STAT(MUTATOR_COPIED_BYTES), ==, 0);
}

static void concurrent_copies_in_the_load_barrier(void) {
    open_heap("mode=concurrent,max-heap=16m,heuristics=aggressive,workers=0,stacks=precise");
    make_table(&roots[TABLE], 20 * SLOTS);
    collect(GC_CAUSE_EXPLICIT);
    thin_table(&roots[TABLE], 2);
    collect(GC_CAUSE_START_MARKING);
    while (!self->evacuating) CHECK(gc_collect(GC_CAUSE_STEP) == GC_OUTCOME_COLLECTED);
    for (size_t index = 0; index < 20 * SLOTS; index += 2) {
        Node *node = element(roots[TABLE], index);
        check_node(node, index);
        CHECK(*slot_at(index) == node && "the load heals its slot");
    }
    finish_cycle();
    CHECK_THAT(STAT(MUTATOR_COPIED_BYTES), >, 0);
    CHECK_THAT(STAT(CONCURRENT_EVACUATIONS), >, 0);
}

static void epsilon_needs_nothing(void) {
    open_heap("mode=epsilon,max-heap=128m");
    shuffle_table(plain_store, plain_load);
    CHECK(gc_collect(GC_CAUSE_EXPLICIT) == GC_OUTCOME_IGNORED);
    CHECK_THAT(STAT(COLLECTIONS), ==, 0);
}

ON_RUNGS(full_promise_serves_every_rung, ANY, "max-heap=16m") {
    shuffle_table(full_barrier, barrier_load);
    CHECK_THAT(STAT(COLLECTIONS), >, 0);
}

typedef struct {
    gc_header header;
    uintptr_t words[];
} Blob;

static const gc_layout_desc blob_desc = {
    .name = "Blob", .size = sizeof(Blob), .element_size = 8, .flags = GC_LAYOUT_CONSERVATIVE};

static void conservative_layouts_keep_what_any_word_points_into(void) {
    open_heap("mode=passive,moving=off,stacks=precise,max-heap=8m,verify=on");
    Blob *blob = roots[0] = new_array(define_layout(blob_desc), 2 * SLOTS);
    uint64_t random = 2;
    for (size_t index = 0; index < SLOTS; index++) {
        blob->words[2 * index] = (uintptr_t)new_node(index) + index % sizeof(Node);
        blob->words[2 * index + 1] = self->heap_base + 4 * MB + next_random(&random) % (8 * MB);
    }
    make_garbage(32 * MB);
    CHECK(roots[0] == blob);
    for (size_t index = 0; index < SLOTS; index++)
        check_node((Node *)(blob->words[2 * index] - index % sizeof(Node)), index);
    roots[1] = gc_weak_create(self, blob->words[0]);
    roots[0] = NULL;
    collect(GC_CAUSE_EXPLICIT);
    CHECK(gc_weak_get(self, roots[1], NULL) == 0);
}

ON_RUNGS(conservative_layouts_are_refused_where_objects_move, MOVES, "") {
    CHECK(gc_layout_register(heap, &blob_desc) == 0);
    CHECK(error_says("Blob") && error_says("moving=off"));
}

static bool environment_is_accepted(const char *host, const char *environment) {
    setenv("GLEANER_OPTIONS", environment, 1);
    gc_heap *made = gc_heap_create(host);
    gc_heap_destroy(made);
    return made != NULL;
}

static void environment_can_only_step_down(void) {
    static const char *const ladder[] = {
        "mode=epsilon",
        "mode=passive,moving=off",
        "mode=passive,moving=on",
        "mode=generational,moving=on,marking=pause",
        "mode=generational,moving=on,marking=concurrent",
        "mode=concurrent,moving=on,marking=concurrent",
    };
    for (size_t host = 0; host < COUNT_OF(ladder); host++)
        for (size_t asked = 0; asked < COUNT_OF(ladder); asked++)
            if (environment_is_accepted(ladder[host], ladder[asked]) != (asked <= host)) {
                fprintf(stderr, "%s on top of %s\n", ladder[asked], ladder[host]);
                CHECK(!"accepted exactly when it asks no more of the host");
            }
}

TEST_MAIN(CASE(passive_without_moving_needs_no_barrier), CASE(passive_compacts_without_a_barrier),
          CASE(barrier_may_precede_the_store), CASE(barrier_may_follow_the_store),
          CASE(generational_needs_no_load_barrier), CASE(concurrent_copies_in_the_load_barrier),
          CASE(epsilon_needs_nothing), CASE(full_promise_serves_every_rung),
          CASE(conservative_layouts_keep_what_any_word_points_into),
          CASE(conservative_layouts_are_refused_where_objects_move),
          CASE(environment_can_only_step_down))
