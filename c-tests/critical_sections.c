/* Critical sections keep an object alive and in place. Stacks are precise, so nothing else does. */
#include "fixture.h"

static const char *const POLICIES[] = {"pin", "lock"};

static void request_every_kind(void) {
    const gc_cause causes[] = {GC_CAUSE_YOUNG, GC_CAUSE_IDLE, GC_CAUSE_EXPLICIT};
    for (size_t index = 0; index < COUNT_OF(causes); index++)
        CHECK(gc_collect(causes[index]) != GC_OUTCOME_ERROR);
}

static void the_object_outlives_its_handle(void) {
    const size_t lengths[] = {0, 100, 100 * KB};
    for (size_t policy = 0; policy < 2; policy++) {
        open_heap("critical=%s,stacks=precise,verify=on", POLICIES[policy]);
        for (size_t index = 0; index < COUNT_OF(lengths); index++) {
            new_bytes(lengths[index], 0);
            roots[0] = new_bytes(lengths[index], 1);
            Bytes *inside = gc_jni_critical_enter(self, &roots[0]);
            CHECK(inside == roots[0]);
            roots[0] = NULL;
            request_every_kind();
            make_garbage(MB);
            check_bytes(inside, lengths[index], 1);
            gc_jni_critical_exit(self, inside);
        }
        close_heap();
    }
}

static void a_pin_holds_one_object_while_collections_go_ahead(void) {
    open_heap("stacks=precise,verify=on");
    Node *neighbour = roots[1] = new_node(2);
    Node *pinned = roots[0] = new_node(1);
    pinned->left = neighbour;
    CHECK(gc_jni_critical_enter(self, &roots[0]) == pinned);
    COLLECT(YOUNG);
    CHECK(roots[0] == pinned && roots[1] != neighbour && pinned->left == roots[1]);
    CHECK_THAT(STAT(PINNED_OBJECTS), ==, 1);
    gc_jni_critical_exit(self, pinned);
    CHECK_THAT(STAT(COLLECTIONS), ==, 1);
    COLLECT(YOUNG);
    CHECK(roots[0] != pinned);
    check_node(((Node *)roots[0])->left, 2);
}

static void sections_nest_and_may_end_in_any_order(void) {
    enum { DEPTH = 100 };
    for (size_t policy = 0; policy < 2; policy++) {
        void *entered[DEPTH];
        open_heap("critical=%s,stacks=precise,verify=on", POLICIES[policy]);
        for (size_t index = 0; index < 10; index++) roots[index] = new_node(index);
        for (size_t depth = 0; depth < DEPTH; depth++)
            entered[depth] = gc_jni_critical_enter(self, &roots[depth % 10]);
        for (size_t depth = 0; depth < DEPTH; depth++) {
            CHECK(gc_collect(depth % 8 ? GC_CAUSE_YOUNG : GC_CAUSE_EXPLICIT) != GC_OUTCOME_ERROR);
            CHECK(roots[depth % 10] == entered[depth]);
            check_node(entered[depth], depth % 10);
            gc_jni_critical_exit(self, entered[depth]);
        }
        COLLECT(YOUNG);
        close_heap();
    }
}

static void request_from_a_peer(size_t unused) {
    (void)unused;
    request_every_kind();
}

/* The joins would hang if either call left this thread running. */
static void *enter_and_exit_natively(void *unused) {
    peer collector;
    Node *inside = gc_jni_critical_enter(self, &roots[0]);
    start_peer(&collector, request_from_a_peer, 0);
    join_natively(&collector.thread);
    check_node(inside, 1);
    inside->id = 2;
    gc_jni_critical_exit(self, inside);
    start_peer(&collector, request_from_a_peer, 0);
    join_natively(&collector.thread);
    return unused;
}

static void sections_work_in_the_native_state_and_leave_it_so(void) {
    for (size_t policy = 0; policy < 2; policy++) {
        open_heap("critical=%s,stacks=precise,verify=on", POLICIES[policy]);
        roots[0] = new_node(1);
        gc_call_native(self, enter_and_exit_natively, NULL);
        check_node(roots[0], 2);
        CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 2);
        close_heap();
    }
}

static void *exit_natively(void *object) {
    gc_jni_critical_exit(self, object);
    return NULL;
}

static void a_section_may_end_in_the_other_state(void) {
    open_heap("critical=lock,stacks=precise,verify=on");
    roots[0] = new_node(1);
    void *inside = gc_jni_critical_enter(self, &roots[0]);
    CHECK_THAT(gc_collect(GC_CAUSE_YOUNG), ==, GC_OUTCOME_DEFERRED);
    gc_call_native(self, exit_natively, inside);
    CHECK_THAT(STAT(YOUNG_COLLECTIONS), ==, 1);
    check_node(roots[0], 1);
}

static void a_null_handle_takes_the_gclocker_under_either_policy(void) {
    for (size_t policy = 0; policy < 2; policy++) {
        open_heap("critical=%s,stacks=precise,verify=on", POLICIES[policy]);
        void *born_at = roots[0] = new_node(1);
        CHECK(gc_jni_critical_enter(self, NULL) == NULL);
        CHECK_THAT(gc_collect(GC_CAUSE_YOUNG), ==, GC_OUTCOME_DEFERRED);
        CHECK(roots[0] == born_at);
        gc_jni_critical_exit(self, NULL);
        CHECK(roots[0] != born_at);
        close_heap();
    }
}

TEST_MAIN(CASE(the_object_outlives_its_handle),
          CASE(a_pin_holds_one_object_while_collections_go_ahead),
          CASE(sections_nest_and_may_end_in_any_order),
          CASE(sections_work_in_the_native_state_and_leave_it_so),
          CASE(a_section_may_end_in_the_other_state),
          CASE(a_null_handle_takes_the_gclocker_under_either_policy))
