/* With no options, the heap starts small, follows the live size, and gives memory back. */
#include "fixture.h"
#include "usage.h"

static void a_new_heap_costs_under_two_megabytes(void) {
    /* Anonymous memory only: the library's code is shared with other processes. */
    long before_kb = process_status("RssAnon:");
    open_heap("%s", "");
    grow_list(&roots[0], 1000);
    CHECK_THAT(STAT(COMMITTED_BYTES), <=, 2 * MB);
    CHECK_THAT(process_status("RssAnon:") - before_kb, <, 2 * KB);
}

static void garbage_alone_keeps_it_small(void) {
    open_heap("%s", "");
    make_garbage(1024 * MB);
    CHECK_THAT(process_status("VmHWM:") * KB, <, 64 * MB);
}

static void it_grows_to_at_most_three_times_the_live_size(void) {
    enum { TREES = 2048, DEPTH = 10 };
    const size_t live = TREES * (sizeof(Node) << DEPTH);
    open_heap("%s", "");
    uint64_t capacity = STAT(CAPACITY_BYTES);
    roots[0] = new_refs(TREES);
    for (size_t round = 0; round < 10 * TREES; round++)
        set_element(&roots[0], round < TREES ? round : (size_t)random() % TREES, new_tree(DEPTH));
    CHECK_THAT(capacity, <, live);
    CHECK_THAT(STAT(CAPACITY_BYTES), >, live);
    CHECK_THAT(process_status("VmHWM:") * KB, <=, 3 * live + 64 * MB);
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 0);
}

/* Side tables for this much come to 12 MB, more than the tests below allow to remain. */
static void grow_then_drop(void) {
    grow_list(&roots[0], 128 * MB / sizeof(Node));
    roots[1] = new_bytes(64 * MB, 1);
    CHECK_THAT(resident_bytes(), >, 192 * MB);
    roots[0] = roots[1] = NULL;
    roots[2] = new_tree(10);
}

static void an_explicit_collection_gives_memory_back(void) {
    open_heap("stacks=precise");
    size_t before = resident_bytes();
    grow_then_drop();
    COLLECT(EXPLICIT);
    CHECK_THAT(STAT(COMMITTED_BYTES), <=, 4 * MB);
    CHECK_THAT(STAT(CAPACITY_BYTES), <=, 64 * MB);
    CHECK_THAT(resident_bytes(), <, before + 8 * MB);
    check_tree(roots[2], 10);
}

static void memory_up_to_min_heap_is_kept(void) {
    open_heap("min-heap=48m,stacks=precise");
    CHECK_THAT(STAT(CAPACITY_BYTES), >=, 48 * MB);
    grow_then_drop();
    COLLECT(EXPLICIT);
    CHECK_THAT(STAT(COMMITTED_BYTES), >=, 47 * MB);
    CHECK_THAT(STAT(COMMITTED_BYTES), <=, 50 * MB);
}

static void an_idle_heap_gives_memory_back_by_itself(void) {
    open_heap("idle=50ms,workers=1,stacks=precise");
    size_t before = resident_bytes();
    grow_then_drop();
    while (STAT(COMMITTED_BYTES) > 4 * MB || resident_bytes() > before + 8 * MB) nap(10);
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 0);
    check_tree(roots[2], 10);

    nap(200);
    uint64_t collections = STAT(COLLECTIONS);
    nap(200);
    CHECK_THAT(STAT(COLLECTIONS), ==, collections);
}

TEST_MAIN(CASE(a_new_heap_costs_under_two_megabytes), CASE(garbage_alone_keeps_it_small),
          CASE(it_grows_to_at_most_three_times_the_live_size),
          CASE(an_explicit_collection_gives_memory_back), CASE(memory_up_to_min_heap_is_kept),
          CASE(an_idle_heap_gives_memory_back_by_itself))
