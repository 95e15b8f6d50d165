/* Attaching, safepoints and the native state. */
#include "fixture.h"
#include <errno.h>

static sem_t ready, proceed;
static atomic_bool done;

static void collect_in_every_way(size_t index) {
    Node *tree = new_tree(14);
    grow_list(&roots[index], 200000);
    CHECK(gc_collect(GC_CAUSE_YOUNG) != GC_OUTCOME_ERROR);
    CHECK(gc_collect(GC_CAUSE_IDLE) != GC_OUTCOME_ERROR);
    CHECK(gc_collect(GC_CAUSE_EXPLICIT) != GC_OUTCOME_ERROR);
    check_tree(tree, 14);
    check_list(&roots[index], 200000);
}

static void a_128_kb_stack_is_enough_to_collect_on(void) {
    for (int workers = 0; workers <= 2; workers += 2) {
        open_heap("workers=%d,verify=on,log=gc*,log-file=/dev/null", workers);
        run_peers(2, collect_in_every_way);
        CHECK_THAT(STAT(FULL_COLLECTIONS), >=, 1);
        close_heap();
    }
}

static void poll_until_done(size_t index) {
    Node *local = new_node(index);
    sem_post(&ready);
    while (!done) gc_safepoint(self);
    check_node(local, index);
}

static void a_polling_loop_lets_collections_go_ahead(void) {
    peer poller;
    open_heap("verify=on");
    start_peer(&poller, poll_until_done, 0);
    await(&ready);
    collect_young(10);
    COLLECT(EXPLICIT);
    done = true;
    join_peer(&poller);
}

static void collect_once(size_t unused) {
    (void)unused;
    COLLECT(YOUNG);
}

/* Returns once a peer's pause is waiting for this thread alone. */
static void start_waiting_pause(peer *collector) {
    start_peer(collector, collect_once, 0);
    while (!__atomic_load_n(&self->poll, __ATOMIC_RELAXED)) sched_yield();
}

static void barriers_are_never_safepoints(void) {
    enum { LENGTH = 1000000 };
    peer collector;
    open_heap("stacks=precise,workers=0");
    roots[0] = new_refs(LENGTH);
    COLLECT(EXPLICIT);
    Node *young = new_node(1);
    start_waiting_pause(&collector);
    for (size_t index = 0; index < LENGTH; index++) {
        set_element(&roots[0], index, young);
        CHECK(gc_load_call(self, &((Refs *)roots[0])->at[index]) == young);
    }
    CHECK_THAT(STAT(YOUNG_COLLECTIONS), ==, 0);
    join_peer(&collector);
    check_node(element(roots[0], LENGTH - 1), 1);
}

#define CHECK_IS_SAFEPOINT(call) \
    do { \
        peer collector; \
        uint64_t before = STAT(YOUNG_COLLECTIONS); \
        start_waiting_pause(&collector); \
        call; \
        join_natively(&collector.thread); \
        CHECK_THAT(STAT(YOUNG_COLLECTIONS), ==, before + 1); \
    } while (0)

static void the_listed_calls_are_safepoints(void) {
    open_heap("workers=0");
    Node *node = roots[0] = new_node(1);
    CHECK_IS_SAFEPOINT(gc_safepoint(self));
    CHECK_IS_SAFEPOINT(gc_alloc_tlab(self, node_layout, 0));
    CHECK_IS_SAFEPOINT(make_garbage(REGION_BYTES));
    CHECK_IS_SAFEPOINT(gc_jni_critical_enter(self, &roots[0]));
    CHECK_IS_SAFEPOINT(gc_jni_critical_exit(self, node));
    CHECK_IS_SAFEPOINT(gc_collect(GC_CAUSE_STEP));
    CHECK_IS_SAFEPOINT(gc_thread_detach(self));
}

static void block_until_told(size_t index) {
    Node *local = new_node(index);
    sem_post(&ready);
    await(&proceed);
    check_node(local, index);
}

static void collections_go_ahead_without_a_native_thread(void) {
    peer sleeper;
    open_heap("verify=on");
    start_peer(&sleeper, block_until_told, 0);
    await(&ready);
    collect_young(10);
    COLLECT(EXPLICIT);
    sem_post(&proceed);
    join_peer(&sleeper);
}

static void *swap_errno(void *value) {
    intptr_t found = errno;
    sched_yield();
    errno = (int)(intptr_t)value;
    return (void *)found;
}

static void collect_until_done(size_t index) {
    grow_list(&roots[index], 1000);
    while (!done) CHECK(gc_collect(GC_CAUSE_YOUNG) != GC_OUTCOME_ERROR);
}

/* Returning from the native state often has to wait for a pause here. */
static void a_native_call_preserves_errno_and_returns_the_result(void) {
    peer collector;
    open_heap("max-heap=16m");
    start_peer(&collector, collect_until_done, 0);
    for (intptr_t round = 0; STAT(YOUNG_COLLECTIONS) < 2000; round++) {
        errno = ENOTTY;
        void *found = gc_call_native(self, swap_errno, (void *)(1000 + round % 1000));
        CHECK_THAT(errno, ==, 1000 + round % 1000);
        CHECK_THAT((intptr_t)found, ==, ENOTTY);
    }
    done = true;
    join_peer(&collector);
}

static void attaching_twice_fails_and_attaching_again_works(void) {
    open_heap("verify=off");
    CHECK(!gc_thread_attach(heap) && *gc_last_error());
    grow_list(&roots[0], 100);
    gc_thread_detach(self);
    CHECK_THAT(STAT(ATTACHED_THREADS), ==, 0);
    CHECK_THAT(gc_collect(GC_CAUSE_EXPLICIT), ==, GC_OUTCOME_ERROR);
    CHECK((self = gc_thread_attach(heap)));
    COLLECT(EXPLICIT);
    check_list(&roots[0], 100);
}

static void exit_while_attached(size_t index) {
    grow_list(&roots[index], 100);
    pthread_exit(NULL);
}

static void a_thread_that_exits_is_detached(void) {
    open_heap("verify=on");
    run_peers(4, exit_while_attached);
    CHECK_THAT(STAT(ATTACHED_THREADS), ==, 1);
    COLLECT(EXPLICIT);
    for (size_t index = 0; index < 4; index++) check_list(&roots[index], 100);
}

static void *read_stats_and_fail(void *unused) {
    CHECK(!*gc_last_error());
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 1);
    CHECK(!gc_heap_create("second=mistake") && strstr(gc_last_error(), "second"));
    return unused;
}

static void an_unattached_thread_reads_stats_and_has_its_own_error(void) {
    pthread_t thread;
    open_heap("max-heap=8m");
    COLLECT(EXPLICIT);
    CHECK(!gc_heap_create("first=mistake"));
    CHECK(pthread_create(&thread, NULL, read_stats_and_fail, NULL) == 0);
    join_natively(&thread);
    CHECK(strstr(gc_last_error(), "first"));
}

TEST_MAIN(CASE(a_128_kb_stack_is_enough_to_collect_on),
          CASE(a_polling_loop_lets_collections_go_ahead), CASE(barriers_are_never_safepoints),
          CASE(the_listed_calls_are_safepoints), CASE(collections_go_ahead_without_a_native_thread),
          CASE(a_native_call_preserves_errno_and_returns_the_result),
          CASE(attaching_twice_fails_and_attaching_again_works),
          CASE(a_thread_that_exits_is_detached),
          CASE(an_unattached_thread_reads_stats_and_has_its_own_error))
