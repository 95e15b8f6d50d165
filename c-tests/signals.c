/* Collections neither disturb the host's system calls nor take its signals. */
#include "rungs.h"

#include <signal.h>
#include <time.h>

enum { ROUNDS = 20, BUFFER_BYTES = 4000, BUFFER = 0, TREE = 1 };

static atomic_bool finished;
static int channel[2];

static void collect_and_feed(size_t who) {
    static const gc_cause causes[] = {GC_CAUSE_YOUNG, GC_CAUSE_START_MARKING, GC_CAUSE_EXPLICIT};
    (void)who;
    for (int round = 0; round < ROUNDS; round++) {
        uint8_t message[BUFFER_BYTES];
        roots[TREE] = new_tree(15);
        collect(causes[round % 3]);
        memset(message, round, sizeof message);
        CHECK(write(channel[1], message, sizeof message) == sizeof message);
    }
    while (!finished) collect(GC_CAUSE_YOUNG);
}

static void *read_into(void *buffer) {
    CHECK_THAT(read(channel[0], ((Bytes *)buffer)->at, BUFFER_BYTES), ==, BUFFER_BYTES);
    return NULL;
}

static void *sleep_undisturbed(void *unused) {
    CHECK(nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL) == 0);
    return unused;
}

ON_RUNGS(reads_and_sleeps_are_never_interrupted, ANY, "") {
    peer collector;
    CHECK(pipe(channel) == 0);
    start_peer(&collector, collect_and_feed, 0);
    for (uint8_t round = 0; round < ROUNDS; round++) {
        roots[BUFFER] = new_bytes(BUFFER_BYTES, 100);
        Bytes *buffer = gc_jni_critical_enter(self, &roots[BUFFER]);
        gc_call_native(self, read_into, buffer);
        gc_jni_critical_exit(self, buffer);
        check_bytes(roots[BUFFER], BUFFER_BYTES, round);
    }
    gc_call_native(self, sleep_undisturbed, NULL);
    finished = true;
    join_peer(&collector);
}

/* The workers start before the host blocks its signals. One that took a signal would end the
 * process, which is each of these signals' default action. */
static void no_worker_takes_the_hosts_signals(void) {
    static const int signals[] = {SIGUSR1, SIGUSR2, SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGPROF};
    open_heap("workers=3");
    roots[TREE] = new_tree(19);
    COLLECT(EXPLICIT);
    CHECK_THAT(STAT(PARALLEL_PAUSES), >, 0);
    for (size_t index = 0; index < COUNT_OF(signals); index++) {
        sigset_t awaited;
        sigemptyset(&awaited);
        sigaddset(&awaited, signals[index]);
        CHECK(pthread_sigmask(SIG_BLOCK, &awaited, NULL) == 0);
        CHECK(kill(getpid(), signals[index]) == 0);
        collect(index % 2 ? GC_CAUSE_EXPLICIT : GC_CAUSE_START_MARKING);
        CHECK_THAT(sigtimedwait(&awaited, NULL, &(struct timespec){0}), ==, signals[index]);
    }
}

static void handlers_and_the_mask_are_left_alone(void) {
    struct sigaction before[NSIG] = {0}, after;
    sigset_t mask_before, mask_after;
    for (int number = 1; number < NSIG; number++) sigaction(number, NULL, &before[number]);
    pthread_sigmask(SIG_BLOCK, NULL, &mask_before);
    open_heap("workers=3");
    roots[TREE] = new_tree(19);
    COLLECT(EXPLICIT);
    pthread_sigmask(SIG_BLOCK, NULL, &mask_after);
    for (int number = 1; number < NSIG; number++) {
        if (sigaction(number, NULL, &after) != 0) continue;
        CHECK(after.sa_handler == before[number].sa_handler);
        CHECK(sigismember(&mask_after, number) == sigismember(&mask_before, number));
    }
}

static void leave_quietly(int number) { _exit(number != SIGSEGV); }

static void fault_on_a_worker(void *object, gc_visitor *visitor) {
    (void)visitor;
    if (gettid() != getpid()) ((Node *volatile *)object)[1]->id++;
}

static void a_fault_in_a_callback_on_a_worker_reaches_the_hosts_handler(void) {
    CHECK(signal(SIGSEGV, leave_quietly) != SIG_ERR);
    open_heap("workers=2,heuristics=aggressive");
    gc_layout layout =
        define_layout((gc_layout_desc){.size = sizeof(Node), .trace = fault_on_a_worker});
    roots[TREE] = new_object(layout);
    COLLECT(EXPLICIT);
    for (;;) {
        make_garbage(MB);
        nap(10);
    }
}

TEST_MAIN(CASE(reads_and_sleeps_are_never_interrupted), CASE(no_worker_takes_the_hosts_signals),
          CASE(handlers_and_the_mask_are_left_alone),
          CASE(a_fault_in_a_callback_on_a_worker_reaches_the_hosts_handler))
