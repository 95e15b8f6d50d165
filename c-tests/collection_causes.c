/* What each cause of gc_collect does, and what the statistics say of it. */
#include "fixture.h"

static void the_cause_decides_the_kind(void) {
    const struct {
        gc_cause cause;
        uint64_t young, full;
    } kinds[] = {{GC_CAUSE_EXPLICIT, 0, 1},
                 {GC_CAUSE_MEMORY_PRESSURE, 0, 1},
                 {GC_CAUSE_ALLOCATION_FAILURE, 1, 0},
                 {GC_CAUSE_GC_LOCKER, 1, 0},
                 {GC_CAUSE_YOUNG, 1, 0}};
    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        open_heap("verify=on");
        roots[0] = new_tree(10);
        CHECK_THAT(gc_collect(kinds[index].cause), ==, GC_OUTCOME_COLLECTED);
        CHECK_THAT(STAT(YOUNG_COLLECTIONS), ==, kinds[index].young);
        CHECK_THAT(STAT(FULL_COLLECTIONS), ==, kinds[index].full);
        CHECK_THAT(STAT(COLLECTIONS), ==, 1);
        check_tree(roots[0], 10);
        close_heap();
    }
}

static void steps_finish_the_cycle_that_marking_starts(void) {
    open_heap("workers=0,verify=on");
    roots[0] = new_tree(16);
    COLLECT(EXPLICIT);
    CHECK_THAT(gc_collect(GC_CAUSE_STEP), ==, GC_OUTCOME_SKIPPED);
    COLLECT(START_MARKING);
    CHECK_THAT(STAT(CYCLE_ACTIVE), ==, 1);
    CHECK_THAT(step_cycle(SIZE_MAX), >, 4);
    CHECK_THAT(gc_collect(GC_CAUSE_STEP), ==, GC_OUTCOME_SKIPPED);
    CHECK_THAT(STAT(MARKING_CYCLES), ==, 1);
    CHECK_THAT(STAT(COLLECTIONS), ==, STAT(YOUNG_COLLECTIONS) + STAT(FULL_COLLECTIONS) + 1);
    CHECK_THAT(STAT(LIVE_BYTES), >, 2 * MB - CARD_BYTES);
    CHECK_THAT(STAT(LIVE_BYTES), <=, 2 * MB);
}

static void idle_reclaims_old_objects_without_a_full_collection(void) {
    open_heap("stacks=precise");
    roots[0] = new_tree(19);
    COLLECT(EXPLICIT);
    roots[0] = NULL;
    COLLECT(IDLE);
    CHECK_THAT(STAT(USED_BYTES), <, MB);
    CHECK_THAT(STAT(COMMITTED_BYTES), <, 8 * MB);
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 1);
}

static void an_unknown_cause_or_statistic_is_an_error(void) {
    open_heap("max-heap=8m");
    CHECK_THAT(gc_collect((gc_cause)999), ==, GC_OUTCOME_ERROR);
    CHECK(strstr(gc_last_error(), "999"));
    CHECK_THAT(gc_heap_stat(heap, (gc_stat)777), ==, 0);
    CHECK(strstr(gc_last_error(), "777"));
}

static void the_statistics_follow_the_heap(void) {
    open_heap("young=16m,stacks=precise");
    CHECK_THAT(STAT(USED_BYTES) + STAT(COPIED_BYTES) + STAT(PAUSE_TOTAL_NS), ==, 0);
    grow_list(&roots[0], MB / sizeof(Node));
    make_garbage(4 * MB);
    CHECK_THAT(STAT(USED_BYTES), >=, 5 * MB);
    CHECK_THAT(STAT(USED_BYTES), <=, STAT(COMMITTED_BYTES));
    COLLECT(YOUNG);
    CHECK_THAT(STAT(USED_BYTES), >=, MB);
    CHECK_THAT(STAT(USED_BYTES), <, 2 * MB);
    CHECK_THAT(STAT(COPIED_BYTES), ==, MB);
    CHECK_THAT(STAT(MUTATOR_COPIED_BYTES), ==, 0);
    CHECK_THAT(STAT(PAUSE_MAX_NS), ==, STAT(PAUSE_TOTAL_NS));
    COLLECT(YOUNG);
    CHECK_THAT(STAT(PAUSES), ==, 2);
    CHECK_THAT(STAT(PAUSE_MAX_NS), <, STAT(PAUSE_TOTAL_NS));
}

static _Atomic uint64_t outcomes[GC_OUTCOME_ERROR + 1];

static void request_often(size_t index) {
    grow_list(&roots[index], 1000);
    for (int round = 0; round < 200; round++) {
        uint64_t before = STAT(YOUNG_COLLECTIONS);
        outcomes[gc_collect(GC_CAUSE_ALLOCATION_FAILURE)]++;
        CHECK_THAT(STAT(YOUNG_COLLECTIONS), >, before);
    }
}

static void racing_requests_are_each_run_or_served_by_another(void) {
    open_heap("workers=0");
    run_peers(4, request_often);
    CHECK_THAT(outcomes[GC_OUTCOME_COLLECTED] + outcomes[GC_OUTCOME_SKIPPED], ==, 800);
    CHECK_THAT(outcomes[GC_OUTCOME_COLLECTED], ==, STAT(YOUNG_COLLECTIONS));
}

static gc_outcome first_outcome;

static void request_young(size_t unused) {
    (void)unused;
    first_outcome = gc_collect(GC_CAUSE_YOUNG);
}

/* Makes a request while a peer's young pause is waiting for this thread. */
static gc_outcome request_behind_a_young_pause(gc_cause cause) {
    peer first;
    start_peer(&first, request_young, 0);
    while (!__atomic_load_n(&self->poll, __ATOMIC_RELAXED)) sched_yield();
    gc_outcome outcome = gc_collect(cause);
    join_peer(&first);
    CHECK_THAT(first_outcome, ==, GC_OUTCOME_COLLECTED);
    return outcome;
}

static void a_young_pause_serves_a_young_request_but_not_a_full_one(void) {
    open_heap("workers=0");
    CHECK_THAT(request_behind_a_young_pause(GC_CAUSE_GC_LOCKER), ==, GC_OUTCOME_SKIPPED);
    CHECK_THAT(STAT(COLLECTIONS), ==, 1);
    CHECK_THAT(request_behind_a_young_pause(GC_CAUSE_EXPLICIT), ==, GC_OUTCOME_COLLECTED);
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 1);
}

TEST_MAIN(CASE(the_cause_decides_the_kind), CASE(steps_finish_the_cycle_that_marking_starts),
          CASE(idle_reclaims_old_objects_without_a_full_collection),
          CASE(an_unknown_cause_or_statistic_is_an_error), CASE(the_statistics_follow_the_heap),
          CASE(racing_requests_are_each_run_or_served_by_another),
          CASE(a_young_pause_serves_a_young_request_but_not_a_full_one))
