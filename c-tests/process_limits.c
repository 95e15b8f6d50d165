/* CPU affinity, a limit on address space, and memory that goes back to the OS. */
#include "rungs.h"
#include "usage.h"

#include <sched.h>
#include <sys/resource.h>

static void workers_follow_the_affinity(void) {
    cpu_set_t allowed, one;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    open_heap("mode=generational");
    CHECK_THAT(STAT(WORKERS), <=, CPU_COUNT(&allowed));
    close_heap();

    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    open_heap("mode=generational");
    roots[0] = new_tree(19);
    COLLECT(EXPLICIT);
    CHECK_THAT(STAT(WORKERS), ==, 1);
    CHECK_THAT(STAT(PARALLEL_PAUSES), ==, 0);
    CHECK_THAT(process_status("Threads:"), <=, 2);
}

static void limit_address_space(void) {
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){512 * MB, 512 * MB}) == 0);
}

static void churn(size_t who) {
    make_garbage(64 * MB);
    roots[who + 1] = new_tree(12);
}

static void the_default_reservation_shrinks_to_fit(void) {
    limit_address_space();
    open_heap("mode=generational");
    CHECK_THAT(STAT(MAX_HEAP_BYTES), >=, 96 * MB);
    grow_list(&roots[0], 64 * MB / sizeof(Node));
    run_peers(4, churn);
    COLLECT(EXPLICIT);
    check_list(&roots[0], 64 * MB / sizeof(Node));
    void *volatile for_the_host = malloc(32 * MB);
    CHECK(for_the_host != NULL);
}

static void a_heap_that_cannot_fit_is_an_error(void) {
    limit_address_space();
    CHECK(gc_heap_create("max-heap=2g") == NULL && error_says("gc_heap_create"));
    open_heap("max-heap=64m");
    make_garbage(128 * MB);
}

enum { PIECE_BYTES = 1000, PIECES = 1 << 20, KEEP_EVERY = 100 };

static void keep_a_scattered_hundredth_then_idle(const char *options) {
    open_heap("%s,max-heap=2g,idle=100ms,workers=2", options);
    size_t baseline = resident_bytes(), mappings = mapping_count();
    roots[0] = new_refs(PIECES);
    for (size_t index = 0; index < PIECES; index++)
        set_element(&roots[0], index, new_bytes(PIECE_BYTES, 7));
    CHECK_THAT(resident_bytes(), >, 1000 * MB);
    thin_table(&roots[0], KEEP_EVERY);

    /* Unmoved, each survivor holds on to a page or two, and so do its entries in the side tables.
     */
    size_t live = PIECES * sizeof(void *) + PIECES / KEEP_EVERY * PIECE_BYTES;
    size_t allowed = baseline + (strstr(options, "moving=off") ? 160 * MB : 2 * live + 8 * MB);
    for (int waits = 0; waits < 200 && resident_bytes() >= allowed; waits++) nap(50);
    CHECK_THAT(resident_bytes(), <, allowed);
    CHECK_THAT(mapping_count(), <, mappings + 32);
    for (size_t index = 0; index < PIECES; index += KEEP_EVERY)
        check_bytes(element(roots[0], index), PIECE_BYTES, 7);
    make_garbage(64 * MB);
}

static void an_idle_heap_shrinks_to_near_its_live_size(void) {
    keep_a_scattered_hundredth_then_idle("mode=generational");
}

static void an_idle_heap_that_cannot_move_returns_its_gaps(void) {
    keep_a_scattered_hundredth_then_idle("mode=passive,moving=off");
}

TEST_MAIN(CASE(workers_follow_the_affinity), CASE(the_default_reservation_shrinks_to_fit),
          CASE(a_heap_that_cannot_fit_is_an_error),
          CASE(an_idle_heap_shrinks_to_near_its_live_size),
          CASE(an_idle_heap_that_cannot_move_returns_its_gaps))
