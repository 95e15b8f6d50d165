/* Many attachments, fibers, threads and heaps. */
#include "host.h"

#include <ucontext.h>

static void *attach_repeatedly(void *count) {
    for (size_t index = 0; index < *(size_t *)count; index++) {
        REQUIRE(self = gc_thread_attach(heap));
        USE(new_node());
        gc_thread_detach(self);
    }
    return NULL;
}

MEASUREMENT(attachments) {
    pthread_t thread;
    open_heap("");
    gc_thread_detach(self);
    double start = now();
    REQUIRE(pthread_create(&thread, NULL, attach_repeatedly, &count) == 0);
    pthread_join(thread, NULL);
    print_time("", time_since(start, count));
}

enum { FIBER_STACK_BYTES = 32 << 10 };

static ucontext_t scheduler, starting;

static void swap_in(void *unused) {
    (void)unused;
    swapcontext(&scheduler, &starting);
}

static void swap_out_for_good(void *unused) {
    (void)unused;
    setcontext(&scheduler);
}

static void hold_a_node(void) {
    Node *volatile node = new_node();
    gc_fiber_switch(self, NULL, swap_out_for_good, NULL);
    USE(node);
}

static void start_fiber(char *stack) {
    getcontext(&starting);
    starting.uc_stack = (stack_t){.ss_sp = stack, .ss_size = FIBER_STACK_BYTES};
    makecontext(&starting, hold_a_node, 0);
    gc_fiber *fiber = gc_fiber_create(self, stack, FIBER_STACK_BYTES);
    REQUIRE(fiber && gc_fiber_switch(self, fiber, swap_in, NULL) == 0);
}

MEASUREMENT(fibers) {
    open_heap("");
    char *stacks = malloc(count * FIBER_STACK_BYTES);
    REQUIRE(stacks);
    double start = now();
    for (size_t index = 0; index < count; index++) start_fiber(stacks + index * FIBER_STACK_BYTES);
    print_time("", time_since(start, count));
    print_time(", pause while parked ", best_time(8, collect_young));
    run_cycle();
    print_worst_pause();
}

static void *allocate_and_park(void *unused) {
    gc_thread *thread = gc_thread_attach(heap);
    for (size_t made = 0; made < THREAD_GARBAGE_BYTES; made += sizeof(Node))
        USE(gc_alloc(thread, node_layout));
    gc_call_native(thread, park_thread, NULL);
    gc_thread_detach(thread);
    return unused;
}

static double parked_pause;

static void time_parked_pause(void) {
    REQUIRE(self = gc_thread_attach(heap));
    parked_pause = best_time(5, collect_young);
    gc_thread_detach(self);
}

MEASUREMENT(threads) {
    open_heap("");
    gc_thread_detach(self);
    double start = now();
    with_parked_threads(count, allocate_and_park, time_parked_pause);
    print_time("", time_since(start, count));
    print_time(", pause while blocked ", parked_pause);
}

MEASUREMENT(heaps) {
    gc_heap *all[count];
    size_t resident = resident_bytes();
    double start = now();
    for (size_t index = 0; index < count; index++) {
        open_heap("");
        Node *volatile tree = new_tree(1000, node_layout, 0);
        collect_young();
        USE(tree);
        gc_thread_detach(self);
        all[index] = heap;
    }
    resident = resident_bytes() - resident;
    for (size_t index = 0; index < count; index++) gc_heap_destroy(all[index]);
    print_time("", time_since(start, count));
    printf(", %zu KB", resident / count >> 10);
}

MEASUREMENT(start_up) {
    size_t resident = resident_bytes();
    double start = now();
    open_heap("");
    for (size_t index = 0; index < count; index++) USE(new_node());
    print_time("", now() - start);
    printf(", %.2f MB", (double)(resident_bytes() - resident) / MB);
}
