/* Finalizers, which run from a queue that the host drains. */
#include "each_collection.h"

enum { COUNT = 3000, KEPT = 0, RESURRECTED = 1, WEAK = 2 };

static _Atomic unsigned runs[COUNT];

static void count_run(gc_thread *thread, void *object, void *data) {
    CHECK(thread == self);
    check_node(object, (uintptr_t)data);
    runs[(uintptr_t)data]++;
}

static Node *new_finalizable(size_t index, void (*finalizer)(gc_thread *, void *, void *)) {
    Node *node = new_node(index);
    runs[index] = 0;
    CHECK(gc_finalizer_add(self, node, finalizer, (void *)index) == 0);
    return node;
}

static void check_runs(size_t count, unsigned even, unsigned odd) {
    for (size_t index = 0; index < count; index++)
        CHECK_THAT(runs[index], ==, index % 2 ? odd : even);
}

static void build_half_doomed(void) {
    roots[KEPT] = new_refs(COUNT);
    roots[DOOMED] = new_refs(COUNT);
    for (size_t index = 0; index < COUNT; index++) {
        set_element(&roots[index % 2 ? DOOMED : KEPT], index, new_finalizable(index, count_run));
        add_spacer();
    }
}

static void check_half_doomed(void) {
    CHECK_THAT(STAT(QUEUED_FINALIZERS), ==, COUNT / 2);
    /* The queue keeps its objects through further collections, and nothing runs by itself. */
    collect(GC_CAUSE_YOUNG);
    run_cycle_with(NULL);
    collect(GC_CAUSE_EXPLICIT);
    check_runs(COUNT, 0, 0);
    CHECK_THAT(gc_finalizers_run(self, false), ==, COUNT / 2);
    check_runs(COUNT, 0, 1);
    CHECK_THAT(gc_finalizers_run(self, true), ==, COUNT / 2);
    roots[KEPT] = NULL;
    collect(GC_CAUSE_EXPLICIT);
    CHECK_THAT(gc_finalizers_run(self, true), ==, 0);
    check_runs(COUNT, 1, 1);
}

ON_RUNGS(each_runs_once_and_only_when_drained, PRECISE, "verify=on") {
    through_each_collection((scenario){build_half_doomed, NULL, check_half_doomed});
}

static void check_neighbour(gc_thread *thread, void *object, void *data) {
    count_run(thread, object, data);
    check_node(GC_GET(thread, ((Node *)object)->left), ((uintptr_t)data + 1) % COUNT);
}

static void build_ring(void) {
    roots[DOOMED] = new_refs(COUNT);
    for (size_t index = 0; index < COUNT; index++) {
        set_element(&roots[DOOMED], index, new_finalizable(index, check_neighbour));
        add_spacer();
    }
    for (size_t index = 0; index < COUNT; index++)
        GC_SET(self, ((Node *)element(roots[DOOMED], index))->left,
               element(roots[DOOMED], (index + 1) % COUNT));
}

static void check_ring(void) {
    CHECK_THAT(gc_finalizers_run(self, false), ==, COUNT);
    check_runs(COUNT, 1, 1);
}

ON_RUNGS(a_cycle_is_finalized_in_one_collection, PRECISE, "verify=on") {
    through_each_collection((scenario){build_ring, NULL, check_ring});
}

enum { BUSY = 24 };

static void allocate_collect_and_resurrect(gc_thread *thread, void *object, void *data) {
    static const gc_cause causes[] = {GC_CAUSE_YOUNG, GC_CAUSE_EXPLICIT, GC_CAUSE_IDLE};
    size_t index = (uintptr_t)data;
    Node *child = new_node(index + 1);
    GC_SET(thread, ((Node *)object)->left, child);
    collect(causes[index % COUNT_OF(causes)]);
    if (index % 8 == 0) gc_finalizers_run(thread, false);
    count_run(thread, object, data);
    set_element(&roots[RESURRECTED], index, object);
}

ON_RUNGS(finalizers_may_allocate_collect_and_resurrect, PRECISE, "verify=on") {
    roots[RESURRECTED] = new_refs(BUSY);
    for (size_t index = 0; index < BUSY; index++)
        new_finalizable(index, allocate_collect_and_resurrect);
    collect(GC_CAUSE_EXPLICIT);
    gc_finalizers_run(self, false);
    collect(GC_CAUSE_EXPLICIT);
    for (size_t index = 0; index < BUSY; index++)
        check_node(GC_GET(self, ((Node *)element(roots[RESURRECTED], index))->left), index + 1);
    roots[WEAK] = gc_weak_create(self, (uint64_t)element(roots[RESURRECTED], 0));
    roots[RESURRECTED] = NULL;
    collect(GC_CAUSE_EXPLICIT);
    CHECK(gc_weak_get(self, roots[WEAK], NULL) == 0);
    CHECK_THAT(gc_finalizers_run(self, true), ==, 0);
    check_runs(BUSY, 1, 1);
}

static void register_again(gc_thread *thread, void *object, void *data) {
    count_run(thread, object, data);
    CHECK(gc_weak_get(thread, roots[WEAK], NULL) == 0 && "cleared before resurrection");
    if (runs[0] < 3) CHECK(gc_finalizer_add(thread, object, register_again, data) == 0);
}

ON_RUNGS(a_finalizer_may_register_again, PRECISE, "verify=on") {
    roots[WEAK] = gc_weak_create(self, (uint64_t)new_finalizable(0, register_again));
    for (unsigned round = 1; round <= 4; round++) {
        collect(GC_CAUSE_EXPLICIT);
        CHECK_THAT(gc_finalizers_run(self, false), ==, round <= 3);
    }
}

ON_RUNGS(an_object_may_have_several, PRECISE, "verify=on") {
    CHECK(gc_finalizer_add(self, new_finalizable(0, count_run), count_run, 0) == 0);
    collect(GC_CAUSE_EXPLICIT);
    CHECK_THAT(gc_finalizers_run(self, false), ==, 2);
    CHECK(gc_finalizer_add(self, new_node(0), NULL, NULL) != 0);
    CHECK(gc_finalizer_add(self, runs, count_run, NULL) != 0 && error_says("not an object"));
}

enum { MAKERS = 3 };

static void make_and_drain(size_t who) {
    for (size_t index = who; index < COUNT; index += MAKERS) {
        new_finalizable(index, count_run);
        make_garbage(8 << 10);
        if (index % 16 == 0) gc_finalizers_run(self, false);
    }
}

ON_RUNGS(threads_share_the_queue_and_shutdown_runs_the_rest, ANY, "max-heap=8m") {
    run_peers(MAKERS, make_and_drain);
    CHECK_THAT(gc_finalizers_run(self, true), <, COUNT);
    check_runs(COUNT, 1, 1);
}

static void shutdown_runs_them_without_a_collector(void) {
    open_heap("mode=epsilon");
    new_finalizable(0, count_run);
    CHECK_THAT(gc_finalizers_run(self, false), ==, 0);
    CHECK_THAT(gc_finalizers_run(self, true), ==, 1);
}

static void register_for_ever(gc_thread *thread, void *object, void *data) {
    CHECK(gc_finalizer_add(thread, object, register_for_ever, data) == 0);
}

ON_RUNGS(shutdown_ends_though_a_finalizer_always_registers_again, ANY, "") {
    roots[KEPT] = new_finalizable(0, register_for_ever);
    CHECK_THAT(gc_finalizers_run(self, true), ==, 1);
}

TEST_MAIN(CASE(each_runs_once_and_only_when_drained), CASE(a_cycle_is_finalized_in_one_collection),
          CASE(finalizers_may_allocate_collect_and_resurrect), CASE(a_finalizer_may_register_again),
          CASE(an_object_may_have_several),
          CASE(threads_share_the_queue_and_shutdown_runs_the_rest),
          CASE(shutdown_runs_them_without_a_collector),
          CASE(shutdown_ends_though_a_finalizer_always_registers_again))
