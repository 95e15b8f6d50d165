/* Unwinding with longjmp, back to a checkpoint. */
#include "rungs.h"

#include <setjmp.h>

enum { KEPT = 0, PINNED = 1, WEAK = 2 };

static _Thread_local jmp_buf *handler;

/* Runs `body`, which must jump, and restores the checkpoint taken before it. */
static void catching(void *(*body)(void *)) {
    jmp_buf here, *outer = handler;
    gc_checkpoint checkpoint;
    CHECK(gc_checkpoint_save(self, &checkpoint) == 0);
    if (setjmp(here) == 0) {
        handler = &here;
        body(NULL);
        CHECK(!"reached after a jump");
    }
    CHECK(gc_checkpoint_restore(self, &checkpoint) == 0);
    handler = outer;
}

static void *jump(void *unused) {
    (void)unused;
    longjmp(*handler, 1);
}

static void check_running(void) {
    collect(GC_CAUSE_YOUNG);
    COLLECT(EXPLICIT);
}

static void *jump_over_frames(void *unused) {
    Node *local = new_node(1);
    gc_frame frame;
    gc_frame_push(self, &frame, &local, 1, GC_SLOT_REF);
    roots[WEAK] = gc_weak_create(self, (uint64_t)local);
    return jump(unused);
}

ON_RUNGS(frames_pushed_since_are_dropped, PRECISE, "verify=on") {
    Node *outer = new_node(2);
    gc_frame frame;
    gc_frame_push(self, &frame, &outer, 1, GC_SLOT_REF);
    catching(jump_over_frames);
    CHECK(self->frames == &frame);
    check_running();
    check_node(outer, 2);
    CHECK(gc_weak_get(self, roots[WEAK], NULL) == 0);
    gc_frame_pop(self, &frame);
}

static void *jump_from_native(void *unused) { return gc_call_native(self, jump, unused); }
static void *call_back(void *unused) { return gc_call_running(self, jump_from_native, unused); }
static void *jump_from_three_deep(void *unused) { return gc_call_native(self, call_back, unused); }

static void jump_many_times(size_t who) {
    for (uint64_t round = 0; round < 2000; round++) {
        catching(round % 2 ? jump_from_native : jump_from_three_deep);
        grow_list(&roots[who], 1);
        if (round % 200 == 0) collect(GC_CAUSE_YOUNG);
    }
    check_list(&roots[who], 2000);
}

ON_RUNGS(a_jump_out_of_native_code_runs_again, ANY, "verify=on") { run_peers(3, jump_many_times); }

static void collect_as_peer(size_t who) {
    (void)who;
    check_running();
}

static void *jump_from_running(void *unused) { return gc_call_running(self, jump, unused); }

static void *catch_in_native(void *unused) {
    catching(jump_from_running);
    CHECK(gc_collect(GC_CAUSE_YOUNG) == GC_OUTCOME_ERROR);
    peer collector;
    start_peer(&collector, collect_as_peer, 0);
    join_natively(&collector.thread);
    return unused;
}

ON_RUNGS(a_jump_back_to_native_code_keeps_its_callers_locals, CONSERVATIVE, "verify=on") {
    Node *volatile local = new_node(3);
    gc_call_native(self, catch_in_native, NULL);
    check_node(local, 3);
    check_running();
}

static void *jump_from_sections(void *unused) {
    roots[PINNED] = new_node(4);
    roots[WEAK] = gc_weak_create(self, (uint64_t)roots[PINNED]);
    gc_jni_critical_enter(self, &roots[PINNED]);
    gc_jni_critical_enter(self, NULL);
    roots[PINNED] = NULL;
    CHECK(gc_collect(GC_CAUSE_EXPLICIT) == GC_OUTCOME_DEFERRED);
    return jump_from_native(unused);
}

ON_RUNGS(sections_opened_since_are_left, PRECISE, "verify=on") {
    roots[KEPT] = new_node(5);
    Node *outer = gc_jni_critical_enter(self, &roots[KEPT]);
    roots[KEPT] = NULL;
    catching(jump_from_sections);
    CHECK_THAT(STAT(LOCKER_COLLECTIONS), ==, 1);
    check_running();
    CHECK(gc_weak_get(self, roots[WEAK], NULL) == 0);
    check_node(outer, 5);
    gc_jni_critical_exit(self, outer);
}

static void *catch_then_jump(void *unused) {
    gc_jni_critical_enter(self, NULL);
    catching(jump_from_native);
    CHECK(gc_collect(GC_CAUSE_EXPLICIT) == GC_OUTCOME_DEFERRED);
    return jump(unused);
}

ON_RUNGS(checkpoints_nest, MOVES, "verify=on,critical=lock") {
    catching(catch_then_jump);
    check_running();
}

static void jump_from_finalizer(gc_thread *thread, void *object, void *data) {
    (void)thread, (void)object;
    ++*(int *)data;
    jump(NULL);
}

static void *drain(void *unused) {
    gc_finalizers_run(self, false);
    return unused;
}

ON_RUNGS(a_finalizer_may_jump, PRECISE, "verify=on") {
    static int runs;
    for (int count = 0; count < 3; count++)
        CHECK(gc_finalizer_add(self, new_node(6), jump_from_finalizer, &runs) == 0);
    COLLECT(EXPLICIT);
    for (int count = 0; count < 3; count++) catching(drain);
    CHECK_THAT(gc_finalizers_run(self, true), ==, 0);
    CHECK_THAT(runs, ==, 3);
    COLLECT(EXPLICIT);
    CHECK_THAT(STAT(LIVE_BYTES), ==, 0);
}

static gc_checkpoint foreign;

static void restore_foreign(size_t who) {
    (void)who;
    CHECK(gc_checkpoint_restore(self, &foreign) != 0 && error_says("thread"));
}

static void another_threads_checkpoint_is_refused(void) {
    open_heap("verify=off");
    CHECK(gc_checkpoint_save(self, &foreign) == 0);
    run_peers(1, restore_foreign);
    CHECK(gc_checkpoint_save(self, NULL) != 0 && gc_checkpoint_restore(self, NULL) != 0);
}

static void *run_again_and_jump(void *unused) {
    CHECK(gc_native_leave(self) == 0);
    return jump(unused);
}

static void *jump_out_of_a_call_with_a_tree(void *unused) {
    gc_call_native(self, run_again_and_jump, new_tree(14));
    return unused;
}

static void a_jump_lets_go_of_the_native_calls_argument(void) {
    open_heap("workers=0");
    catching(jump_out_of_a_call_with_a_tree);
    scrub_stack();
    COLLECT(EXPLICIT);
    CHECK_THAT(STAT(USED_BYTES), <, 16 * KB);
}

TEST_MAIN(CASE(frames_pushed_since_are_dropped), CASE(a_jump_out_of_native_code_runs_again),
          CASE(a_jump_back_to_native_code_keeps_its_callers_locals),
          CASE(sections_opened_since_are_left), CASE(checkpoints_nest), CASE(a_finalizer_may_jump),
          CASE(another_threads_checkpoint_is_refused),
          CASE(a_jump_lets_go_of_the_native_calls_argument))
