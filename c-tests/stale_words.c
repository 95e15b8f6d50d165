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

/* The tree is in a callee-saved register throughout, which the slow path saves on the stack. */
OWN_FRAME void hold_a_tree_across(void (*slow_path)(void)) {
    Node *tree = roots[0];
    self->poll = 1;
    slow_path();
    __asm__ volatile("" : : "r"(tree));
}

static void allocate_slowly(void) { self->slow.allocate(self, node_layout, 0); }
static void poll_slowly(void) { self->slow.safepoint(self); }

OWN_FRAME void make_tree(void) { roots[0] = new_tree(14); }

static void a_polled_thread_leaves_no_registers_behind(void) {
    void (*const slow_paths[])(void) = {allocate_slowly, poll_slowly};
    for (size_t index = 0; index < COUNT_OF(slow_paths); index++) {
        open_heap("workers=0");
        make_tree();
        scrub_stack();
        hold_a_tree_across(slow_paths[index]);
        roots[0] = NULL;
        collect_under_an_unwritten_frame();
        CHECK_THAT(STAT(USED_BYTES), <, 16 * KB);
        close_heap();
    }
}

TEST_MAIN(CASE(a_pause_leaves_no_addresses_behind),
          CASE(a_polled_thread_leaves_no_registers_behind))
