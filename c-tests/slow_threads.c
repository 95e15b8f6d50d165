/* A thread that runs for seconds without polling. */
#include "capture.h"

static sem_t spinning;

static void stay_away_from_safepoints(size_t who) {
    (void)who;
    CHECK(gc_thread_set_name(self, "tight loop") == 0);
    sem_post(&spinning);
    while (!__atomic_load_n(&self->poll, __ATOMIC_RELAXED)) usleep(100);
    sleep(2);
}

static void wait_for_a_slow_thread(void) {
    peer slow;
    open_heap("workers=0");
    CHECK(gc_thread_set_name(self, "punctual") == 0 && sem_init(&spinning, 0, 0) == 0);
    start_peer(&slow, stay_away_from_safepoints, 0);
    await(&spinning);
    COLLECT(YOUNG);
    join_peer(&slow);
    CHECK_THAT(STAT(SAFEPOINT_WAIT_TOTAL_NS), >, STAT(PAUSE_TOTAL_NS));
}

static void a_warning_names_it_and_the_wait_is_not_a_pause(void) {
    check_captured(capture_stderr(wait_for_a_slow_thread) == 0, "success");
    check_said("tight loop");
    check_said("safepoint");
    check_captured(!strstr(captured, "punctual"), "no other thread's name");
}

TEST_MAIN(CASE(a_warning_names_it_and_the_wait_is_not_a_pause))
