/* A correct host whose stacks have what sanitizers watch: red zones, words that were never
 * written, and locals that AddressSanitizer moves to its fake stack. */
#include "tables.h"

#include <ucontext.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

enum { LOCALS = 50, TABLE = 0, WEAK = 1 };

static void check_on_fake_stack(void *local) {
#ifdef __SANITIZE_ADDRESS__
    CHECK(__asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), local, NULL, NULL));
#endif
    (void)local;
}

OWN_FRAME void fill_locals(Node **locals) {
    for (size_t index = 0; index < LOCALS; index++) {
        make_garbage(256);
        locals[index] = new_node(index);
    }
}

static void collect_every_way(size_t who) {
    (void)who;
    collect(GC_CAUSE_YOUNG);
    make_garbage(MB);
    run_cycle_with(NULL);
    collect(GC_CAUSE_EXPLICIT);
    make_garbage(MB);
}

/* Half of `locals` stays unwritten. */
OWN_FRAME void hold_locals(size_t depth) {
    Node *locals[2 * LOCALS];
    fill_locals(locals);
    check_on_fake_stack(locals);
    scrub_stack();
    if (depth > 0) hold_locals(depth - 1);
    if (depth == 0) collect_every_way(0);
    if (depth == 1) run_peers(1, collect_every_way);
    for (size_t index = 0; index < LOCALS; index++) check_node(locals[index], index);
}

static ucontext_t thread_context, fiber_context;

static void swap_to(void *context) {
    CHECK(swapcontext(context == &fiber_context ? &thread_context : &fiber_context, context) == 0);
}

static void hold_locals_while_parked(void) {
    Node *locals[LOCALS];
    fill_locals(locals);
    check_on_fake_stack(locals);
    scrub_stack();
    CHECK(gc_fiber_switch(self, NULL, swap_to, &thread_context) == 0);
    for (size_t index = 0; index < LOCALS; index++) check_node(locals[index], index);
    gc_fiber_switch(self, NULL, swap_to, &thread_context);
}

static void collect_beside_a_parked_fiber(void) {
    static char stack[256 * KB];
    CHECK(getcontext(&fiber_context) == 0);
    fiber_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber_context, hold_locals_while_parked, 0);
    gc_fiber *fiber = gc_fiber_create(self, stack, sizeof stack);
    CHECK(fiber && gc_fiber_switch(self, fiber, swap_to, &fiber_context) == 0);
    collect_every_way(0);
    CHECK(gc_fiber_switch(self, fiber, swap_to, &fiber_context) == 0);
    CHECK(gc_fiber_destroy(self, fiber) == 0);
}

static void trace_table(void *object, gc_visitor *visitor) {
    gc_visit(visitor, ((Table *)object)->slots, ((Table *)object)->count, GC_SLOT_REF);
}

static void free_data(gc_thread *thread, void *object, void *data) {
    (void)thread, (void)object;
    free(data);
}

/* A missed release or finalizer shows as a leak, and a late trace as a use after free. */
static void own_memory_outside_the_heap(void) {
    gc_layout layout = define_table(trace_table, 0);
    for (size_t round = 0; round < 200; round++) {
        roots[TABLE] = new_table(layout, LOCALS);
        for (size_t index = 0; index < LOCALS; index++) set_entry(TABLE, index, new_node(index));
        CHECK(gc_finalizer_add(self, entry(TABLE, 0), free_data, malloc(100)) == 0);
        roots[WEAK] = gc_weak_create(self, (uint64_t)entry(TABLE, 1));
        if (round % 70 == 0) collect_every_way(0);
        check_node((Node *)gc_weak_get(self, roots[WEAK], NULL), 1);
    }
    CHECK_THAT(gc_finalizers_run(self, true), ==, 200);
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && "usage: host OPTIONS");
    alarm(WATCHDOG_SECONDS);
    open_heap("workers=2,%s", argv[1]);
    hold_locals(2);
    run_peers(3, hold_locals);
    collect_beside_a_parked_fiber();
    own_memory_outside_the_heap();
    close_heap();
}
