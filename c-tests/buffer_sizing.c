/* Each thread sizes its own TLAB and GCLAB: doubling at each refill, clamped, and decaying hard. */
#include "trace_report.h"

static sem_t ready, proceed;

/* Allocates until the next refill, and returns the new TLAB's size. */
static size_t next_tlab(void) {
    uint64_t refills = STAT(TLAB_REFILLS), bytes = STAT(TLAB_BYTES);
    while (STAT(TLAB_REFILLS) == refills) new_node(0);
    return STAT(TLAB_BYTES) - bytes;
}

static void tlabs_double_up_to_a_limit(void) {
    open_heap("young=32m");
    size_t size = next_tlab(), largest = 0;
    CHECK_THAT(size, <=, 2 * KB);
    for (int refill = 0; refill < 4; refill++) CHECK_THAT(next_tlab(), ==, size *= 2);
    for (int refill = 0; refill < 40; refill++)
        if ((size = next_tlab()) > largest) largest = size;
    CHECK_THAT(largest, >=, 64 * KB);
    CHECK_THAT(largest, <=, REGION_BYTES);
}

static void tlabs_decay_between_collections(void) {
    open_heap("young=32m");
    make_garbage(8 * MB);
    collect_young(3);
    CHECK_THAT(next_tlab(), <=, 4 * KB);
}

static void check_first_tlab(size_t unused) {
    (void)unused;
    CHECK_THAT(next_tlab(), <=, 2 * KB);
}

static void a_busy_thread_does_not_size_the_tlabs_of_others(void) {
    open_heap("young=32m");
    make_garbage(8 * MB);
    run_peers(1, check_first_tlab);
    CHECK_THAT(next_tlab() + next_tlab(), >=, 64 * KB);
}

static void allocate_once_and_idle(size_t index) {
    Node *local = new_node(index);
    sem_post(&ready);
    await(&proceed);
    check_node(local, index);
}

static void a_thousand_idle_threads_hold_next_to_nothing(void) {
    static peer idlers[1000];
    open_heap("max-heap=16m,young=8m");
    for (size_t index = 0; index < COUNT_OF(idlers); index++)
        start_peer(&idlers[index], allocate_once_and_idle, index);
    for (size_t index = 0; index < COUNT_OF(idlers); index++) await(&ready);
    CHECK_THAT(STAT(USED_BYTES), <=, COUNT_OF(idlers) * 2 * KB);
    CHECK_THAT(STAT(COLLECTIONS), ==, 0);
    make_garbage(64 * MB);
    COLLECT(YOUNG);
    CHECK_THAT(STAT(USED_BYTES), <, MB);
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 0);
    for (size_t index = 0; index < COUNT_OF(idlers); index++) sem_post(&proceed);
    for (size_t index = 0; index < COUNT_OF(idlers); index++) join_peer(&idlers[index]);
}

static void open_traced_heap(const char *options) {
    open_heap("alloc-trace=on,young=32m,stacks=precise,%s", options);
    capture_log();
}

static void gclabs_double_while_a_thread_copies(void) {
    open_traced_heap("workers=0");
    grow_list(&roots[0], 2 * MB / sizeof(Node));
    COLLECT(YOUNG);
    uint64_t refills = STAT(GCLAB_REFILLS);
    close_heap();
    CHECK_THAT(report_count(GCLAB), ==, refills);
    CHECK_THAT(refills, <=, 2 * MB / (64 * KB) + 8);
    for (size_t size = 2 * KB; size <= 32 * KB; size *= 2)
        CHECK_THAT(report_sizes(GCLAB, size, 2 * size), >=, 1);
    CHECK_THAT(report_sizes(GCLAB, 2 * REGION_BYTES, SIZE_MAX), ==, 0);
}

static void gclabs_decay_between_collections(void) {
    open_traced_heap("workers=0");
    grow_list(&roots[0], 2 * MB / sizeof(Node));
    for (int round = 0; round <= 20; round++) {
        COLLECT(YOUNG);
        roots[0] = new_node(0);
    }
    close_heap();
    CHECK_THAT(report_sizes(GCLAB, 0, 8 * KB), >=, 20);
}

static void tlab_off_turns_off_both_kinds_of_buffer(void) {
    enum { NODES = 5000 };
    open_traced_heap("tlab=off,verify=on");
    grow_list(&roots[0], NODES);
    COLLECT(YOUNG);
    check_list(&roots[0], NODES);
    CHECK_THAT(STAT(TLAB_REFILLS) + STAT(TLAB_BYTES) + STAT(GCLAB_REFILLS), ==, 0);
    close_heap();
    CHECK_THAT(report_count(TLAB) + report_count(GCLAB), ==, 0);
    CHECK_THAT(report_count(SHARED), ==, NODES);
    CHECK_THAT(report_count(SHARED_GC), ==, NODES);
}

/* The size doubles even when the object bypasses the buffer, so a run of them soon fits. */
static void medium_objects_drive_the_size_up(void) {
    enum { OBJECTS = 200 };
    open_traced_heap("workers=0");
    roots[0] = new_refs(OBJECTS);
    for (size_t index = 0; index < OBJECTS; index++)
        set_element(&roots[0], index, new_bytes(12 * KB, 1));
    COLLECT(YOUNG);
    close_heap();
    CHECK_THAT(report_count(SHARED) + report_count(TLAB), <, OBJECTS / 4);
    CHECK_THAT(report_count(SHARED_GC) + report_count(GCLAB), <, OBJECTS / 4);
}

TEST_MAIN(CASE(tlabs_double_up_to_a_limit), CASE(tlabs_decay_between_collections),
          CASE(a_busy_thread_does_not_size_the_tlabs_of_others),
          CASE(a_thousand_idle_threads_hold_next_to_nothing),
          CASE(gclabs_double_while_a_thread_copies), CASE(gclabs_decay_between_collections),
          CASE(tlab_off_turns_off_both_kinds_of_buffer), CASE(medium_objects_drive_the_size_up))
