/* What the collector's own frames leave on a thread's stack must not keep objects alive. */
#include "fixture.h"

__attribute__((noinline)) static void make_and_collect(void) {
    roots[0] = new_tree(14);
    COLLECT(EXPLICIT);
    roots[0] = new_tree(14);
}

/* As a frame with a buffer that it has not filled yet. */
__attribute__((noinline)) static void collect_under_an_unwritten_frame(void) {
    char unwritten[3 << 10];
    __asm__ volatile("" : : "r"(unwritten) : "memory");
    COLLECT(EXPLICIT);
    __asm__ volatile("" : : "r"(unwritten) : "memory");
}

static void a_pause_leaves_no_addresses_behind(void) {
    open_heap("workers=0");
    make_and_collect();
    COLLECT(YOUNG);
    roots[0] = NULL;
    collect_under_an_unwritten_frame();
    CHECK_THAT(STAT(USED_BYTES), <, 16 * KB);
    close_heap();
}

TEST_MAIN(CASE(a_pause_leaves_no_addresses_behind))
