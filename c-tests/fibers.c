/* Fiber stacks as roots. */
#include "rungs.h"

#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 64 << 10 };

typedef struct Fiber {
    ucontext_t context, *resumer;
    gc_fiber *handle;
    gc_thread *thread; /* The compiler may keep a thread-local's address across a switch. */
    uint64_t id, resumptions;
    bool should_collect;
} Fiber;

static Fiber *fibers;
static size_t fiber_count;
static _Thread_local Fiber *starting;

static void swap_in(void *argument) {
    Fiber *fiber = starting = argument;
    ucontext_t resumer;
    fiber->resumer = &resumer;
    CHECK(swapcontext(&resumer, &fiber->context) == 0);
}

static void swap_out(void *argument) {
    Fiber *fiber = argument;
    CHECK(swapcontext(&fiber->context, fiber->resumer) == 0);
}

static void resume(Fiber *fiber) {
    fiber->thread = self;
    CHECK(gc_fiber_switch(self, fiber->handle, swap_in, fiber) == 0);
}

static __attribute__((noinline)) Node *new_node_here(uint64_t id) { return new_node(id); }

/* Holds the only reference to a node, and swaps that for a young one at each resumption. */
static void run_fiber(void) {
    Fiber *fiber = starting;
    Node *volatile node = NULL;
    gc_frame frame;
    if (rung_is(PRECISE)) gc_frame_push(fiber->thread, &frame, (void *)&node, 1, GC_SLOT_REF);
    for (;; fiber->resumptions++) {
        node = new_node_here(fiber->id + fiber->resumptions);
        if (fiber->should_collect)
            collect(fiber->resumptions % 2 ? GC_CAUSE_YOUNG : GC_CAUSE_EXPLICIT);
        CHECK(gc_fiber_switch(fiber->thread, NULL, swap_out, fiber) == 0);
        check_node(node, fiber->id + fiber->resumptions);
    }
}

static void start_fiber(Fiber *fiber) {
    size_t guard = (size_t)getpagesize();
    char *mapping = mmap(NULL, guard + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mapping != MAP_FAILED);
    CHECK(mprotect(mapping + guard, STACK_BYTES, PROT_READ | PROT_WRITE) == 0);
    CHECK(getcontext(&fiber->context) == 0);
    fiber->context.uc_stack = (stack_t){.ss_sp = mapping + guard, .ss_size = STACK_BYTES};
    makecontext(&fiber->context, run_fiber, 0);
    CHECK((fiber->handle = gc_fiber_create(self, mapping + guard, STACK_BYTES)) != NULL);
    resume(fiber);
}

static void start_fibers(size_t count) {
    CHECK((fibers = calloc(fiber_count = count, sizeof *fibers)) != NULL);
    for (size_t index = 0; index < count; index++) {
        fibers[index].id = index * 1000;
        start_fiber(&fibers[index]);
    }
}

static void resume_all(void) {
    for (size_t index = 0; index < fiber_count; index++) resume(&fibers[index]);
}

static void resume_a_third(size_t who) {
    for (size_t index = who; index < fiber_count; index += 3) {
        resume(&fibers[index]);
        if (index % 2000 == 0) collect(GC_CAUSE_YOUNG);
    }
}

ON_RUNGS(ten_thousand_fibers_keep_their_only_references, ANY, "max-heap=16m") {
    start_fibers(10000);
    make_garbage(20 * MB);
    run_peers(2, resume_a_third);
    run_cycle_with(NULL);
    make_garbage(20 * MB);
    resume_all();
    collect(GC_CAUSE_EXPLICIT);
    resume_all();
    for (size_t index = 0; index < fiber_count; index++)
        CHECK_THAT(fibers[index].resumptions, ==, index % 3 == 2 ? 2 : 3);
}

static uint64_t words_in_a_young_pause(void) {
    uint64_t before = STAT(STACK_WORDS_SCANNED);
    collect(GC_CAUSE_YOUNG);
    return STAT(STACK_WORDS_SCANNED) - before;
}

static void parked_fibers_do_not_lengthen_young_pauses(void) {
    open_heap("mode=generational");
    uint64_t without_fibers = words_in_a_young_pause();
    start_fibers(10000);
    CHECK_THAT(words_in_a_young_pause(), >, without_fibers + fiber_count);
    for (int age = 0; age < 5; age++) collect(GC_CAUSE_YOUNG);
    CHECK_THAT(words_in_a_young_pause(), <, without_fibers + fiber_count);
    resume_all();
}

ON_RUNGS(a_fiber_may_collect_while_the_threads_stack_is_parked, ANY, "verify=on") {
    Node *volatile local = new_node(77);
    gc_frame frame;
    if (rung_is(PRECISE)) gc_frame_push(self, &frame, (void *)&local, 1, GC_SLOT_REF);
    start_fibers(3);
    fibers[1].should_collect = true;
    for (int round = 0; round < 6; round++) resume_all();
    check_node(local, 77);
    CHECK(self->frames == (rung_is(PRECISE) ? &frame : NULL));
    self->frames = NULL;
}

static void resume_one(void) {
    static size_t next;
    resume(&fibers[next++ % fiber_count]);
}

ON_RUNGS(fibers_may_resume_in_any_phase_of_a_cycle, ANY, "verify=on") {
    start_fibers(300);
    for (int round = 0; round < 4; round++) {
        collect(GC_CAUSE_EXPLICIT);
        for (size_t index = 0; index < fiber_count; index += 2) resume(&fibers[index]);
        run_cycle_with(resume_one);
        resume_all();
    }
}

ON_RUNGS(a_destroyed_fiber_is_neither_read_nor_a_root, ANY, "verify=on") {
    start_fibers(2000);
    collect(GC_CAUSE_EXPLICIT);
    uint64_t live = STAT(LIVE_BYTES);
    resume_a_third(0);
    collect(GC_CAUSE_START_MARKING);
    for (size_t index = 0; index < fiber_count; index++) {
        CHECK(gc_fiber_destroy(self, fibers[index].handle) == 0);
        CHECK(munmap(fibers[index].context.uc_stack.ss_sp, STACK_BYTES) == 0);
    }
    collect(GC_CAUSE_YOUNG);
    finish_cycle_with(NULL);
    collect(GC_CAUSE_EXPLICIT);
    CHECK_THAT(STAT(LIVE_BYTES), <, live / 10);
}

static void an_unstarted_fiber_is_not_read(void) {
    open_heap("verify=on");
    void *unreadable = mmap(NULL, STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    gc_fiber *fiber = gc_fiber_create(self, unreadable, STACK_BYTES);
    CHECK(fiber != NULL);
    collect(GC_CAUSE_EXPLICIT);
    CHECK(gc_fiber_destroy(self, fiber) == 0);
    CHECK(gc_fiber_create(self, NULL, STACK_BYTES) == NULL);
    CHECK(gc_fiber_create(self, unreadable, 0) == NULL);
}

TEST_MAIN(CASE(ten_thousand_fibers_keep_their_only_references),
          CASE(parked_fibers_do_not_lengthen_young_pauses),
          CASE(a_fiber_may_collect_while_the_threads_stack_is_parked),
          CASE(fibers_may_resume_in_any_phase_of_a_cycle),
          CASE(a_destroyed_fiber_is_neither_read_nor_a_root), CASE(an_unstarted_fiber_is_not_read))
