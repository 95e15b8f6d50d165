/* Heaps that share a process, and what destroying one gives back. */
#include "fixture.h"
#include "usage.h"

static gc_heap *other;

static void attaching_fails_while_running_in_another_heap(void) {
    open_heap("max-heap=8m");
    CHECK((other = gc_heap_create("max-heap=8m")));
    CHECK(!gc_thread_attach(other) && strstr(gc_last_error(), "running"));
    gc_thread_detach(self);
    CHECK(gc_thread_attach(other));
}

static void *visit_other_heap(void *foreign) {
    gc_thread *there = gc_thread_attach(other);
    CHECK(there);
    Node *node = gc_alloc(there, register_node(other, 0));
    node->left = foreign;
    COLLECT(YOUNG);
    COLLECT(EXPLICIT);
    CHECK(node->left == foreign);
    gc_thread_detach(there);
    return NULL;
}

static void a_collection_is_of_the_heap_that_the_thread_runs_in(void) {
    open_heap("verify=on");
    CHECK((other = gc_heap_create("verify=on")));
    Node *mine = new_node(1);
    gc_call_native(self, visit_other_heap, mine);
    CHECK_THAT(STAT(COLLECTIONS), ==, 0);
    CHECK_THAT(gc_heap_stat(other, GC_STAT_COLLECTIONS), ==, 2);
    COLLECT(EXPLICIT);
    CHECK_THAT(STAT(COLLECTIONS), ==, 1);
    CHECK_THAT(gc_heap_stat(other, GC_STAT_COLLECTIONS), ==, 2);
    gc_heap_destroy(other);
    make_garbage(MB);
    check_node(mine, 1);
}

/* This thread never polls meanwhile, so any pause that waited for it would hang. */
static void a_pause_stops_only_its_own_heap(void) {
    pthread_t thread;
    open_heap("max-heap=8m");
    CHECK((other = gc_heap_create("max-heap=8m")));
    CHECK(pthread_create(&thread, NULL, visit_other_heap, NULL) == 0);
    join_natively(&thread);
    CHECK_THAT(gc_heap_stat(other, GC_STAT_COLLECTIONS), ==, 2);
}

static void use_a_heap(int workers) {
    open_heap("max-heap=1g,workers=%d", workers);
    roots[0] = new_tree(19);
    run_cycle();
    COLLECT(EXPLICIT);
    check_tree(roots[0], 19);
}

static void no_workers_means_no_threads(void) {
    size_t threads = process_status("Threads:");
    use_a_heap(0);
    CHECK_THAT(process_status("Threads:"), ==, threads);
}

static void destroying_joins_the_workers_and_unmaps_everything(void) {
    size_t threads = process_status("Threads:");
    /* The first heap leaves the C library's arenas and cached stacks behind. */
    use_a_heap(3);
    close_heap();
    long mapped_kb = process_status("VmSize:"), resident_kb = process_status("VmRSS:");
    for (int round = 0; round < 4; round++) {
        use_a_heap(3);
        CHECK_THAT(process_status("Threads:"), >, threads);
        close_heap();
        /* A joined thread stays in the kernel's count for a moment. */
        for (int tries = 0; tries < 100 && process_status("Threads:") > threads; tries++)
            usleep(1000);
        CHECK_THAT(process_status("Threads:"), ==, threads);
    }
    CHECK_THAT(process_status("VmSize:") - mapped_kb, <, 256 * KB);
    CHECK_THAT(process_status("VmRSS:") - resident_kb, <, 4 * KB);
}

TEST_MAIN(CASE(attaching_fails_while_running_in_another_heap),
          CASE(a_collection_is_of_the_heap_that_the_thread_runs_in),
          CASE(a_pause_stops_only_its_own_heap), CASE(no_workers_means_no_threads),
          CASE(destroying_joins_the_workers_and_unmaps_everything))
