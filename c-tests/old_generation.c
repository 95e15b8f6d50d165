/* Reclaiming the old generation without full collections. */
#include "fixture.h"

enum { LENGTH = 400000 };

static void open_with_old_table(const char *options) {
    open_heap("stacks=precise,workers=0,young=32m,%s", options);
    make_table(&roots[0], LENGTH);
    COLLECT(EXPLICIT);
}

static void empty_regions_are_freed_without_copying(void) {
    open_with_old_table("verify=on");
    uint64_t copied = STAT(COPIED_BYTES);
    for (size_t index = 0; index < LENGTH; index++) set_element(&roots[0], index, NULL);
    run_cycle();
    CHECK_THAT(STAT(USED_BYTES), <, LENGTH * sizeof(void *) + REGION_BYTES);
    CHECK_THAT(STAT(COPIED_BYTES), ==, copied);
    CHECK_THAT(STAT(MIXED_COLLECTIONS), ==, 0);
}

/* A fifth of each region dies, in runs: too little to evacuate for. */
static bool is_in_gap(size_t index) { return index % 500 >= 400; }

static void promotion_reuses_gaps(void) {
    size_t reused = 0;
    open_with_old_table("verify=on");
    char *first = element(roots[0], 0), *last = element(roots[0], LENGTH - 101);
    for (size_t index = 0; index < LENGTH; index++)
        if (is_in_gap(index)) set_element(&roots[0], index, NULL);
    run_cycle();
    CHECK_THAT(STAT(MIXED_COLLECTIONS), ==, 0);
    uint64_t garbage = STAT(OLD_GARBAGE_BYTES);

    for (size_t index = 0; index < LENGTH; index++)
        if (is_in_gap(index)) set_element(&roots[0], index, new_node(index));
    collect_young(MAX_AGE);
    for (size_t index = 0; index < LENGTH; index++) {
        char *object = element(roots[0], index);
        reused += is_in_gap(index) && object > first && object < last;
    }
    CHECK_THAT(reused, >, LENGTH / 5 * 3 / 4);
    run_cycle();
    CHECK_THAT(STAT(OLD_GARBAGE_BYTES), <, garbage / 4);
    check_table(&roots[0], 1);
}

static void mixed_pauses_evacuate_only_the_sparse_regions(void) {
    const size_t dense = LENGTH / 4, sparse = LENGTH / 4 * 3;
    open_with_old_table("verify=on,heuristics=static");
    void *dense_at = element(roots[0], dense), *sparse_at = element(roots[0], sparse);
    uint64_t copied = STAT(COPIED_BYTES);
    for (size_t index = 0; index < LENGTH; index++)
        if (index < LENGTH / 2 ? index % 50 == 1 : index % 3 != 0)
            set_element(&roots[0], index, NULL);
    run_cycle();
    CHECK_THAT(STAT(MIXED_COLLECTIONS), >=, 1);
    CHECK(element(roots[0], dense) == dense_at && element(roots[0], sparse) != sparse_at);
    CHECK_THAT(STAT(COPIED_BYTES) - copied, <=, LENGTH / 6 * sizeof(Node) + REGION_BYTES);
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 1);
    for (size_t index = LENGTH / 2; index < LENGTH; index++)
        if (index % 3 == 0) check_node(element(roots[0], index), index);
}

static uint64_t mixed_pauses_under(const char *goal) {
    open_with_old_table(goal);
    thin_table(&roots[0], 4);
    run_cycle();
    check_table(&roots[0], 4);
    uint64_t pauses = STAT(MIXED_COLLECTIONS);
    close_heap();
    return pauses;
}

static void the_pause_goal_sizes_the_collection_set(void) {
    CHECK_THAT(mixed_pauses_under("heuristics=static,pause-goal=10s"), ==, 1);
    CHECK_THAT(mixed_pauses_under("heuristics=static,pause-goal=500us"), >, 1);
}

/* Replaces random rows of a table, so that objects die old and scattered. */
static void replace_rows(size_t rows, size_t replacements) {
    enum { ROW_BYTES = 240 };
    roots[0] = new_refs(rows);
    for (size_t round = 0; round < rows + replacements; round++) {
        size_t row = round < rows ? round : (size_t)random() % rows;
        set_element(&roots[0], row, new_bytes(ROW_BYTES, row % 128));
        make_garbage(ROW_BYTES);
    }
    for (size_t row = 0; row < rows; row++)
        check_bytes(element(roots[0], row), ROW_BYTES, row % 128);
}

static void marking_starts_in_time_at_two_and_a_half_times_the_live_size(void) {
    const char *options[] = {"", "workers=0", "young=4m", "marking=pause", "mode=concurrent"};
    for (size_t index = 0; index < COUNT_OF(options); index++) {
        open_heap("max-heap=60m,%s", options[index]);
        replace_rows(24 * MB / 256, 600000);
        if (STAT(FULL_COLLECTIONS)) fprintf(stderr, "with \"%s\"\n", options[index]);
        CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 0);
        CHECK_THAT(STAT(MARKING_CYCLES), >=, 2);
        close_heap();
    }
}

static void a_heap_of_six_fifths_the_live_size_is_enough(void) {
    const char *modes[] = {"generational", "concurrent"};
    for (size_t index = 0; index < COUNT_OF(modes); index++) {
        open_heap("max-heap=24m,mode=%s", modes[index]);
        replace_rows(20 * MB / 256, 200000);
        close_heap();
    }
}

static void with_no_workers_allocation_advances_marking(void) {
    open_with_old_table("max-heap=64m");
    COLLECT(START_MARKING);
    make_garbage(64 * KB);
    CHECK_THAT(STAT(MARKING_CYCLES), ==, 0);
    make_garbage(200 * MB);
    CHECK_THAT(STAT(MARKING_CYCLES), >=, 1);
    CHECK_THAT(STAT(ASSIST_NS), >, 0);
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 1);
}

static void with_workers_a_cycle_finishes_while_the_program_sleeps(void) {
    open_with_old_table("workers=1,idle=1h");
    COLLECT(START_MARKING);
    while (STAT(MARKING_CYCLES) == 0) nap(1);
    CHECK_THAT(STAT(ASSIST_NS), ==, 0);
    check_table(&roots[0], 1);
}

/* One object in ten survives its first pause, so a pause's length follows eden's size. */
static uint64_t young_pauses_under(const char *goal) {
    enum { HELD = 200000 };
    open_heap("min-heap=512m,max-heap=512m,%s", goal);
    roots[0] = new_refs(HELD);
    for (size_t round = 0; round < 5 * HELD; round++) {
        set_element(&roots[0], round % HELD, new_node(round));
        make_garbage(9 * sizeof(Node));
    }
    uint64_t pauses = STAT(YOUNG_COLLECTIONS);
    close_heap();
    return pauses;
}

static void the_pause_goal_sizes_the_young_generation(void) {
    CHECK_THAT(young_pauses_under("pause-goal=200us"), >, 2 * young_pauses_under("pause-goal=1s"));
}

TEST_MAIN(CASE(empty_regions_are_freed_without_copying), CASE(promotion_reuses_gaps),
          CASE(mixed_pauses_evacuate_only_the_sparse_regions),
          CASE(the_pause_goal_sizes_the_collection_set),
          CASE(marking_starts_in_time_at_two_and_a_half_times_the_live_size),
          CASE(a_heap_of_six_fifths_the_live_size_is_enough),
          CASE(with_no_workers_allocation_advances_marking),
          CASE(with_workers_a_cycle_finishes_while_the_program_sleeps),
          CASE(the_pause_goal_sizes_the_young_generation))
