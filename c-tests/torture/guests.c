/* Short-lived threads, and fibers that move between threads. Each borrows the seat of the actor
 * that runs it. */
#include "actor.h"
#include <pthread.h>
#include <ucontext.h>

enum { FIBER_COUNT = 6, FIBER_STACK = 256 * KB };

typedef struct {
    Lock busy;
    gc_fiber *handle;
    void *stack;
    ucontext_t context, caller;
    Actor *host;
    bool stopping, finished;
} Fiber;

static Fiber fibers[FIBER_COUNT];

static void *visit(void *argument) {
    Seat *seat = argument;
    gc_thread *thread = gc_thread_attach(world.heap);
    CHECK(thread);
    uint64_t locals[BANK_SIZE] = {0};
    Actor *actor = actor_open(seat, thread, locals);
    nest_steps(actor, 200);
    actor_close(actor);
    /* Otherwise the library detaches it, and must still flush its logs. */
    if (chance(&seat->random, 50)) gc_thread_detach(thread);
    return NULL;
}

static void *run_visitor(void *seat) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, visit, seat) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    return NULL;
}

/* Not from inside another operation, which may hold the GCLocker that the visitor would wait for.
 */
void op_visitor(Actor *actor) {
    if (actor->depth > 0) return;
    gc_call_native(actor->thread, run_visitor, actor->seat);
    actor->seat->steps -= 100;
    tally(TALLY_VISITOR);
}

static void swap_in(void *argument) {
    Fiber *fiber = argument;
    swapcontext(&fiber->caller, &fiber->context);
}

static void swap_out(void *argument) {
    Fiber *fiber = argument;
    swapcontext(&fiber->context, &fiber->caller);
}

static void run_fiber(int index) {
    Fiber *fiber = &fibers[index];
    uint64_t locals[BANK_SIZE] = {0};
    Actor *actor = actor_open(fiber->host->seat, fiber->host->thread, locals);
    while (!fiber->stopping) {
        nest_steps(actor, 40);
        CHECK(gc_fiber_switch(actor->thread, NULL, swap_out, fiber) == 0);
        if (actor->seat != fiber->host->seat) tally(TALLY_FIBER_MIGRATED);
        actor->seat = fiber->host->seat;
        actor->thread = fiber->host->thread;
    }
    actor_close(actor);
    fiber->finished = true;
    gc_fiber_switch(fiber->host->thread, NULL, swap_out, fiber);
    fail(NOTHING, "a finished fiber ran on: %s", gc_last_error());
}

static void start(Actor *actor, Fiber *fiber) {
    CHECK((fiber->stack = calloc(1, FIBER_STACK)));
    CHECK((fiber->handle = gc_fiber_create(actor->thread, fiber->stack, FIBER_STACK)));
    fiber->finished = false;
    CHECK(getcontext(&fiber->context) == 0);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = FIBER_STACK};
    makecontext(&fiber->context, (void (*)(void))run_fiber, 1, (int)(fiber - fibers));
}

static void resume(Actor *actor, Fiber *fiber, bool stopping) {
    fiber->host = actor;
    fiber->stopping = stopping;
    CHECK(gc_fiber_switch(actor->thread, fiber->handle, swap_in, fiber) == 0);
    if (!fiber->finished) return;
    CHECK(gc_fiber_destroy(actor->thread, fiber->handle) == 0);
    free(fiber->stack);
    fiber->handle = NULL;
}

/* The last fibers are seldom picked, so they stay parked through many collections. */
void op_fiber(Actor *actor) {
    size_t index = 0;
    while (index + 1 < FIBER_COUNT && chance(dice(actor), 30)) index++;
    Fiber *fiber = &fibers[index];
    if (actor->depth > 0 || atomic_exchange(&fiber->busy, true)) return;
    if (!fiber->handle) start(actor, fiber);
    resume(actor, fiber, chance(dice(actor), 3));
    unlock(&fiber->busy);
}

void fibers_finish(Actor *actor) {
    for (Fiber *fiber = fibers; fiber < fibers + FIBER_COUNT; fiber++)
        if (fiber->handle) resume(actor, fiber, true);
}
