/* Stopping and restarting the collections that the host does not ask for. */
#include "rungs.h"

static size_t allocate_until_null(void) {
    size_t bytes = 0;
    while (gc_alloc(self, node_layout)) bytes += sizeof(Node);
    return bytes;
}

ON_RUNGS(allocation_fills_the_heap_then_fails_until_the_last_restart, ANY, "max-heap=16m") {
    grow_list(&roots[0], 1000);
    CHECK(gc_heap_stop_collecting(heap) == 0 && gc_heap_stop_collecting(heap) == 0);
    finish_cycle_with(NULL);
    uint64_t pauses = STAT(PAUSES);
    CHECK_THAT(allocate_until_null(), >, 14 * MB);
    CHECK(gc_heap_restart_collecting(heap) == 0);
    CHECK(gc_alloc(self, node_layout) == NULL);
    CHECK_THAT(STAT(PAUSES), ==, pauses);
    CHECK(gc_heap_restart_collecting(heap) == 0);
    make_garbage(32 * MB);
    check_list(&roots[0], 1000);
}

ON_RUNGS(requests_still_collect, ANY, "max-heap=8m,verify=on") {
    grow_list(&roots[0], 1000);
    CHECK(gc_heap_stop_collecting(heap) == 0);
    allocate_until_null();
    COLLECT(YOUNG);
    run_cycle_with(NULL);
    CHECK_THAT(allocate_until_null(), >, 6 * MB);
    COLLECT(EXPLICIT);
    CHECK_THAT(allocate_until_null(), >, 6 * MB);
    check_list(&roots[0], 1000);
}

static void stress_external_bytes_and_idleness_wait_too(void) {
    open_heap("stress=10,idle=10ms,workers=2");
    CHECK(gc_heap_stop_collecting(heap) == 0);
    CHECK(gc_heap_add_external(heap, 4096 * MB) == 0);
    make_garbage(MB);
    nap(100);
    CHECK_THAT(STAT(PAUSES), ==, 0);
    CHECK(gc_heap_restart_collecting(heap) == 0);
    make_garbage(KB);
    CHECK_THAT(STAT(PAUSES), >, 0);
}

static void an_unmatched_restart_is_an_error(void) {
    open_heap("max-heap=4m");
    CHECK(gc_heap_restart_collecting(heap) != 0 && error_says("gc_heap_restart_collecting"));
    make_garbage(16 * MB);
}

/* The collector's thread is often waiting for this one's next safepoint when the stop comes. */
static void a_pause_that_a_worker_has_asked_for_is_called_off(void) {
    open_heap("heuristics=aggressive,workers=2");
    for (int round = 0; round < 100; round++) {
        make_garbage(300 * KB);
        usleep(500);
        CHECK(gc_heap_stop_collecting(heap) == 0);
        uint64_t pauses = STAT(PAUSES);
        nap(1);
        CHECK_THAT(STAT(PAUSES), ==, pauses);
        CHECK(gc_heap_restart_collecting(heap) == 0);
    }
}

TEST_MAIN(CASE(allocation_fills_the_heap_then_fails_until_the_last_restart),
          CASE(requests_still_collect), CASE(stress_external_bytes_and_idleness_wait_too),
          CASE(an_unmatched_restart_is_an_error),
          CASE(a_pause_that_a_worker_has_asked_for_is_called_off))
