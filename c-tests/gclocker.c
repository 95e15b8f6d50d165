/* What the GCLocker defers, who runs it afterwards, and who waits meanwhile. */
#include "log_lines.h"

static sem_t ready, proceed;
static atomic_bool finished;

static void open_locking_heap(const char *options) {
    open_heap("critical=lock,stacks=precise,verify=on,workers=0,log=gc,log-file=/dev/null,%s",
              options);
    capture_log();
}

static void lock(void) { gc_jni_critical_enter(self, NULL); }
static void unlock(void) { gc_jni_critical_exit(self, NULL); }
static void defer(gc_cause cause) { CHECK_THAT(gc_collect(cause), ==, GC_OUTCOME_DEFERRED); }

static void an_exit_with_nothing_deferred_collects_nothing(void) {
    open_locking_heap("");
    lock();
    defer(GC_CAUSE_YOUNG);
    unlock();
    for (int round = 0; round < 1000; round++) {
        lock();
        unlock();
    }
    CHECK_THAT(STAT(COLLECTIONS), ==, 1);
}

static void the_outermost_exit_runs_one_young_collection(void) {
    const gc_cause causes[] = {GC_CAUSE_ALLOCATION_FAILURE, GC_CAUSE_GC_LOCKER, GC_CAUSE_YOUNG};
    open_locking_heap("");
    for (size_t index = 0; index < COUNT_OF(causes); index++) {
        lock();
        defer(causes[index]);
        lock();
        defer(causes[index]);
        unlock();
        CHECK_THAT(STAT(COLLECTIONS), ==, index);
        unlock();
        CHECK_THAT(STAT(YOUNG_COLLECTIONS), ==, index + 1);
    }
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 0);
    CHECK_THAT(STAT(LOCKER_COLLECTIONS), ==, 3);
    CHECK_THAT(count_log_lines("Pause Young \\(Normal\\) \\(GCLocker Initiated GC\\)"), ==, 3);
}

static void the_strongest_deferred_cause_wins(void) {
    open_locking_heap("");
    roots[0] = new_tree(14);
    lock();
    defer(GC_CAUSE_YOUNG);
    defer(GC_CAUSE_EXPLICIT);
    defer(GC_CAUSE_START_MARKING);
    unlock();
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 1);
    CHECK_THAT(STAT(COLLECTIONS), ==, 1);

    lock();
    defer(GC_CAUSE_START_MARKING);
    defer(GC_CAUSE_YOUNG);
    unlock();
    CHECK_THAT(STAT(CYCLE_ACTIVE), ==, 1);
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 1);
}

static void hold_until_told(size_t unused) {
    (void)unused;
    lock();
    sem_post(&ready);
    await(&proceed);
    unlock();
}

static void start_holder(peer *holder) {
    start_peer(holder, hold_until_told, 0);
    await(&ready);
}

static void release_holder(peer *holder) {
    sem_post(&proceed);
    join_peer(holder);
}

static void only_the_last_thread_out_collects(void) {
    peer holder;
    open_locking_heap("");
    start_holder(&holder);
    lock();
    defer(GC_CAUSE_YOUNG);
    unlock();
    defer(GC_CAUSE_YOUNG);
    CHECK_THAT(STAT(COLLECTIONS), ==, 0);
    release_holder(&holder);
    CHECK_THAT(STAT(COLLECTIONS), ==, 1);
}

static void enter_behind_the_collection(size_t unused) {
    (void)unused;
    sem_post(&ready);
    Node *inside = gc_jni_critical_enter(self, &roots[0]);
    finished = true;
    CHECK_THAT(STAT(COLLECTIONS), ==, 1);
    CHECK(inside == roots[0]);
    check_node(inside, 1);
    gc_jni_critical_exit(self, inside);
}

static void a_pending_collection_holds_up_outermost_entries(void) {
    peer latecomer;
    open_locking_heap("");
    roots[0] = new_node(1);
    lock();
    defer(GC_CAUSE_YOUNG);
    start_peer(&latecomer, enter_behind_the_collection, 0);
    await(&ready);
    nap(50);
    CHECK(!finished);
    unlock();
    join_peer(&latecomer);
}

static void allocate_past_the_heap_size(size_t unused) {
    (void)unused;
    make_garbage(64 * MB);
    finished = true;
}

static void an_allocator_outside_waits_and_does_not_fail(void) {
    peer allocator;
    open_locking_heap("max-heap=16m,young=4m");
    lock();
    start_peer(&allocator, allocate_past_the_heap_size, 0);
    while (STAT(USED_BYTES) < 3 * MB) nap(1);
    nap(100);
    CHECK(!finished);
    CHECK_THAT(STAT(COLLECTIONS), ==, 0);
    unlock();
    join_peer(&allocator);
    CHECK_THAT(count_log_lines("GCLocker Initiated GC"), ==, 1);
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 0);
}

static void a_holder_uses_the_reserve_then_fails_with_its_own_error(void) {
    size_t bytes = 0;
    open_locking_heap("max-heap=16m,young=2m");
    lock();
    while (gc_alloc(self, node_layout)) bytes += sizeof(Node);
    CHECK(strstr(gc_last_error(), "GCLocker"));
    CHECK_THAT(bytes, >, 8 * MB);
    CHECK_THAT(STAT(COLLECTIONS), ==, 0);
    unlock();
    CHECK_THAT(STAT(COLLECTIONS), ==, 1);
    make_garbage(32 * MB);
}

static void pauses_that_move_nothing_go_ahead(void) {
    open_locking_heap("");
    roots[0] = new_tree(14);
    COLLECT(EXPLICIT);
    COLLECT(START_MARKING);
    lock();
    step_cycle(1000);
    expect_log_line(0, "Pause Remark");
    unlock();
    check_tree(roots[0], 14);
}

static void detaching_is_an_exit(void) {
    open_locking_heap("verify=off");
    lock();
    defer(GC_CAUSE_YOUNG);
    gc_thread_detach(self);
    CHECK((self = gc_thread_attach(heap)));
    lock();
    unlock();
    CHECK_THAT(STAT(COLLECTIONS), ==, 1);
}

/* Thread 0 asks for a third of the heap at a time, 1 and 2 take whatever is free, and the rest keep
 * the GCLocker held between them. */
static void compete_for_memory(size_t index) {
    if (index == 0) {
        for (int round = 0; round < 50; round++) new_bytes(5 * MB, 1);
        finished = true;
    }
    while (!finished) {
        if (index <= 2) {
            make_garbage(64 * KB);
            continue;
        }
        lock();
        nap(1);
        unlock();
    }
}

static void a_stalled_allocation_is_not_starved(void) {
    open_locking_heap("max-heap=16m,verify=off");
    grow_list(&roots[0], 4 * MB / sizeof(Node));
    run_peers(6, compete_for_memory);
    CHECK_THAT(STAT(LOCKER_COLLECTIONS), >, 0);
    check_list(&roots[0], 4 * MB / sizeof(Node));
}

TEST_MAIN(CASE(an_exit_with_nothing_deferred_collects_nothing),
          CASE(the_outermost_exit_runs_one_young_collection),
          CASE(the_strongest_deferred_cause_wins), CASE(only_the_last_thread_out_collects),
          CASE(a_pending_collection_holds_up_outermost_entries),
          CASE(an_allocator_outside_waits_and_does_not_fail),
          CASE(a_holder_uses_the_reserve_then_fails_with_its_own_error),
          CASE(pauses_that_move_nothing_go_ahead), CASE(detaching_is_an_exit),
          CASE(a_stalled_allocation_is_not_starved))
