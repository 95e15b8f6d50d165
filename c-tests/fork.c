/* fork, while other threads allocate, mark and hold critical sections. */
#include "rungs.h"

enum { BUSY = 4, KEPT = BUSY, LIVE_NODES = 20000, FORKS = 12 };

static atomic_bool finished;

static void hold_sections(size_t who) {
    roots[who] = new_node(who);
    void *object = gc_jni_critical_enter(self, who % 2 ? &roots[who] : NULL);
    nap(1);
    gc_jni_critical_exit(self, object);
}

/* Also takes the locks behind the calls that a child will need. */
static void allocate_and_mark(size_t who) {
    roots[who] = new_tree(10);
    gc_handle_destroy(self, gc_handle_create(self, (uint64_t)roots[who]));
    CHECK(gc_pin(self, roots[who]) == 0 && gc_identity_hash(self, roots[who]) != 0);
    CHECK(gc_unpin(self, roots[who]) == 0);
    set_element(&roots[KEPT + 1], who, roots[who]);
    if (who == 0) gc_collect(STAT(CYCLE_ACTIVE) ? GC_CAUSE_STEP : GC_CAUSE_START_MARKING);
}

static void keep_busy(size_t who) {
    while (!finished) (who < 2 ? allocate_and_mark : hold_sections)(who);
}

static void use_the_heap(size_t who) {
    allocate_and_mark(who);
    make_garbage(2 * MB);
    collect(GC_CAUSE_YOUNG);
    run_cycle_with(NULL);
    COLLECT(EXPLICIT);
    check_list(&roots[KEPT], LIVE_NODES);
    check_tree(element(roots[KEPT + 1], who), 10);
}

static void live_as_child(void) {
    alarm(WATCHDOG_SECONDS / 4);
    CHECK_THAT(STAT(ATTACHED_THREADS), ==, 1);
    use_the_heap(0);
    run_peers(1, use_the_heap);
    close_heap();
    exit(0);
}

static void *await_success(void *child) {
    int status;
    CHECK(waitpid(*(pid_t *)child, &status, 0) > 0);
    CHECK_THAT(status, ==, 0);
    return NULL;
}

static void follow_fork(pid_t child) {
    CHECK(child >= 0);
    if (child == 0) live_as_child();
    gc_call_native(self, await_success, &child);
}

static void *just_fork(void *unused) {
    (void)unused;
    return (void *)(intptr_t)fork();
}

static void *fork_unattached(void *unused) {
    pid_t child = fork();
    if (child == 0) {
        CHECK((self = gc_thread_attach(heap)) != NULL);
        live_as_child();
    }
    await_success(&child);
    return unused;
}

static void fork_among_busy_threads(void (*fork_once)(void)) {
    peer peers[BUSY];
    grow_list(&roots[KEPT], LIVE_NODES);
    roots[KEPT + 1] = new_refs(BUSY);
    for (size_t who = 0; who < BUSY; who++) start_peer(&peers[who], keep_busy, who);
    for (int count = 0; count < FORKS; count++) fork_once();
    finished = true;
    for (size_t who = 0; who < BUSY; who++) join_peer(&peers[who]);
    use_the_heap(0);
}

static void fork_unattached_thread(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, fork_unattached, NULL) == 0);
    gc_call_native(self, join_natively, &thread);
}

static void fork_in_turn(void) {
    static int turn;
    if (turn++ % 2) follow_fork(fork());
    else fork_unattached_thread();
}

ON_RUNGS(every_child_collects_and_the_parent_is_unharmed, ANY, "max-heap=16m") {
    fork_among_busy_threads(fork_in_turn);
}

static void fork_natively(void) {
    follow_fork((pid_t)(intptr_t)gc_call_native(self, just_fork, NULL));
}

ON_RUNGS(a_native_thread_may_fork, CONSERVATIVE, "max-heap=16m,critical=lock,verify=on") {
    fork_among_busy_threads(fork_natively);
}

ON_RUNGS(the_child_keeps_the_forking_threads_section, MOVES, "verify=on") {
    gc_jni_critical_enter(self, NULL);
    pid_t child = fork();
    CHECK(gc_collect(GC_CAUSE_EXPLICIT) == GC_OUTCOME_DEFERRED);
    gc_jni_critical_exit(self, NULL);
    CHECK_THAT(STAT(LOCKER_COLLECTIONS), ==, 1);
    if (child == 0) _exit(0);
    gc_call_native(self, await_success, &child);
}

static void the_child_gets_workers_of_its_own(void) {
    open_heap("workers=3");
    roots[0] = new_tree(19);
    COLLECT(EXPLICIT);
    uint64_t parallel = STAT(PARALLEL_PAUSES);
    pid_t child = fork();
    COLLECT(EXPLICIT);
    CHECK_THAT(STAT(PARALLEL_PAUSES), >, parallel);
    check_tree(roots[0], 19);
    if (child == 0) _exit(0);
    gc_call_native(self, await_success, &child);
}

TEST_MAIN(CASE(every_child_collects_and_the_parent_is_unharmed), CASE(a_native_thread_may_fork),
          CASE(the_child_keeps_the_forking_threads_section),
          CASE(the_child_gets_workers_of_its_own))
