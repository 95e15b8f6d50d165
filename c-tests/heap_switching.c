/* Calling back from native code, and switching between heaps. */
#include "rungs.h"

#include <setjmp.h>

static void *descend_running(void *depth);

static void *descend_native(void *depth) {
    CHECK(gc_collect(GC_CAUSE_YOUNG) == GC_OUTCOME_ERROR);
    return gc_call_running(self, descend_running, depth);
}

static void *descend_running(void *argument) {
    uintptr_t depth = (uintptr_t)argument;
    Node *volatile local = new_node(depth);
    if (depth == 0) collect(GC_CAUSE_EXPLICIT);
    else CHECK(gc_call_native(self, descend_native, (void *)(depth - 1)) == (void *)(depth - 1));
    collect(GC_CAUSE_YOUNG);
    check_node(local, depth);
    return argument;
}

static void descend(size_t who) { descend_running((void *)(20 + who)); }

ON_RUNGS(callbacks_nest_and_keep_every_levels_locals, CONSERVATIVE, "verify=on") {
    run_peers(3, descend);
}

/* The fixture's heap is home; this is the other one. */
static gc_heap *away;
static gc_layout away_node;
static _Thread_local gc_thread *self_away;

static void open_away(const char *options) {
    CHECK((away = gc_heap_create(options)) != NULL);
    away_node = register_node(away, 0);
}

static void *attach_away(void *unused) {
    CHECK((self_away = gc_thread_attach(away)) != NULL);
    CHECK(gc_native_enter(self_away) == 0);
    return unused;
}

static void *collect_at_home(void *unused) {
    make_garbage(64 * KB);
    collect(GC_CAUSE_YOUNG);
    return unused;
}

static void *work_away(void *unused) {
    Node *volatile local = gc_alloc(self_away, away_node);
    local->id = 8;
    collect(GC_CAUSE_YOUNG);
    gc_call_running(self, collect_at_home, unused);
    collect(GC_CAUSE_EXPLICIT);
    check_node(local, 8);
    return local;
}

/* Threads that each collect in one heap while the others wait in the other would deadlock if a
 * switch left them running in both. */
static void commute(size_t who) {
    gc_call_native(self, attach_away, NULL);
    for (int round = 0; round < 30; round++) {
        Node *volatile local = new_node(who);
        CHECK(gc_call_running(self_away, work_away, NULL) != NULL);
        check_node(local, who);
    }
    gc_thread_detach(self_away);
}

ON_RUNGS(threads_switch_back_and_forth, CONSERVATIVE, "verify=on") {
    open_away("verify=on");
    run_peers(3, commute);
    CHECK_THAT(gc_heap_stat(away, GC_STAT_FULL_COLLECTIONS), >=, 30);
    CHECK_THAT(STAT(COLLECTIONS), >=, 30);
    CHECK_THAT(gc_heap_stat(away, GC_STAT_ATTACHED_THREADS), ==, 0);
}

static void enter_and_leave_switch_without_a_callback(void) {
    open_heap("stacks=precise");
    open_away("verify=off");
    grow_list(&roots[0], 1000);
    gc_call_native(self, attach_away, NULL);
    CHECK(gc_native_leave(self_away) != 0 && error_says("running"));
    CHECK(gc_native_enter(self) == 0 && gc_native_leave(self_away) == 0);
    COLLECT(EXPLICIT);
    CHECK(gc_native_leave(self) != 0);
    CHECK(gc_native_enter(self_away) == 0 && gc_native_leave(self) == 0);
    CHECK_THAT(gc_heap_stat(away, GC_STAT_COLLECTIONS), ==, 1);
    CHECK_THAT(STAT(COLLECTIONS), ==, 0);
    check_list(&roots[0], 1000);
}

static jmp_buf handler;

static void *jump_home(void *unused) {
    (void)unused;
    longjmp(handler, 1);
}

static void a_checkpoint_unwinds_a_switch(void) {
    gc_checkpoint checkpoint;
    open_heap("verify=on");
    open_away("verify=on");
    gc_call_native(self, attach_away, NULL);
    CHECK(gc_checkpoint_save(self, &checkpoint) == 0);
    if (setjmp(handler) == 0) gc_call_running(self_away, jump_home, NULL);
    CHECK(gc_checkpoint_restore(self, &checkpoint) == 0);
    COLLECT(EXPLICIT);
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 1);
    CHECK(gc_call_running(self_away, work_away, NULL) != NULL);
}

TEST_MAIN(CASE(callbacks_nest_and_keep_every_levels_locals), CASE(threads_switch_back_and_forth),
          CASE(enter_and_leave_switch_without_a_callback), CASE(a_checkpoint_unwinds_a_switch))
