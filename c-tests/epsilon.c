/* mode=epsilon allocates and never collects. */
#include "fixture.h"

static void every_request_is_ignored(void) {
    open_heap("mode=epsilon,stress=10");
    grow_list(&roots[0], 1000);
    void *head = roots[0];
    for (gc_cause cause = GC_CAUSE_EXPLICIT; cause <= GC_CAUSE_MEMORY_PRESSURE; cause++)
        CHECK_THAT(gc_collect(cause), ==, GC_OUTCOME_IGNORED);
    CHECK(roots[0] == head);
    CHECK_THAT(STAT(COLLECTIONS) + STAT(PAUSES), ==, 0);
}

static void the_gclocker_defers_nothing(void) {
    open_heap("mode=epsilon,critical=lock");
    roots[0] = new_node(1);
    CHECK(gc_jni_critical_enter(self, &roots[0]) == roots[0]);
    CHECK_THAT(gc_collect(GC_CAUSE_GC_LOCKER), ==, GC_OUTCOME_IGNORED);
    gc_jni_critical_exit(self, roots[0]);
    CHECK_THAT(STAT(COLLECTIONS), ==, 0);
}

/* The list hangs from an unregistered global and is linked without barriers. */
static void the_whole_heap_fills_once_with_no_promise_kept(void) {
    static void *unregistered;
    size_t count = 0;
    open_heap("mode=epsilon,max-heap=16m");
    Bytes *large = new_bytes(4 * MB, 1);
    for (Node *node; (node = gc_alloc(self, node_layout)); unregistered = node) {
        node->id = count++;
        node->left = unregistered;
    }
    CHECK(strstr(gc_last_error(), "memory"));
    CHECK_THAT(count * sizeof(Node), >, 11 * MB);
    CHECK_THAT(count * sizeof(Node), <=, 12 * MB);
    CHECK_THAT(STAT(COLLECTIONS), ==, 0);
    check_list(&unregistered, count);
    check_bytes(large, 4 * MB, 1);
}

TEST_MAIN(CASE(every_request_is_ignored), CASE(the_gclocker_defers_nothing),
          CASE(the_whole_heap_fills_once_with_no_promise_kept))
