/* Polls, native calls, critical sections and pins. */
#include "actor.h"
#include <errno.h>
#include <sched.h>

enum { BURST_PINS = 48 };

typedef struct {
    Actor *actor;
    /* A root slot, or NULL for the GCLocker alone. */
    uint64_t *handle;
    Node *node;
} Section;

void op_poll(Actor *actor) {
    if (chance(dice(actor), 50)) gc_safepoint(actor->thread);
    else gc_safepoint_call(actor->thread);
}

static void *run_steps(void *actor) {
    nest_steps(actor, 12);
    return actor;
}

/* In the native state: gives other threads time to collect, or calls back and perhaps collects
 * itself. */
static void *linger(void *argument) {
    Actor *actor = argument;
    if (chance(dice(actor), 50)) CHECK(gc_call_running(actor->thread, run_steps, actor) == actor);
    else if (world.plan.threads > 1 && chance(dice(actor), 20)) sched_yield();
    errno = EDOM;
    return actor;
}

/* gc_native_enter does not keep what locals point at, so only hosts with precise stacks use it. */
static void run_native(Actor *actor, void *(*function)(void *argument), void *argument) {
    if (world.plan.precise && chance(dice(actor), 50)) {
        CHECK(gc_native_enter(actor->thread) == 0);
        function(argument);
        CHECK(gc_native_leave(actor->thread) == 0);
    } else {
        CHECK(gc_call_native(actor->thread, function, argument) == argument && errno == EDOM);
    }
}

void op_native(Actor *actor) { run_native(actor, linger, actor); }

static Ref enter(Section *section) {
    Actor *actor = section->actor;
    Ref ref = {gc_jni_critical_enter(actor->thread, section->handle), section->node};
    actor->lockers += !section->handle || world.plan.critical_locks;
    EXPECT(!ref.object == !ref.node, ref, "a critical entry returned the wrong object: %s",
           gc_last_error());
    if (!ref.node) return ref;
    expect_still(ref);
    inspect(NULL, ref, false);
    if (ref.node->size <= KB) repaint(dice(actor), ref);
    return ref;
}

static void leave(Section *section, Ref ref) {
    if (ref.node) {
        inspect(NULL, ref, false);
        expect_free(ref);
    }
    section->actor->lockers -= !section->handle || world.plan.critical_locks;
    gc_jni_critical_exit(section->actor->thread, ref.object);
}

static void *native_section(void *argument) {
    Section *section = argument;
    Ref ref = enter(section);
    linger(section->actor);
    leave(section, ref);
    errno = EDOM;
    return section;
}

static void running_section(Section *section) {
    Actor *actor = section->actor;
    Ref ref = enter(section);
    /* From here on, the section alone may be what keeps the object alive. */
    if (section->handle && chance(dice(actor), 50)) *section->handle = 0;
    if (enabled(FEATURE_COLLECT) && chance(dice(actor), 2)) op_collect(actor);
    if (enabled(FEATURE_NATIVE) && chance(dice(actor), 30)) op_native(actor);
    else nest_steps(actor, 12);
    leave(section, ref);
}

void op_critical(Actor *actor) {
    Ref ref = chance(dice(actor), 15) ? NOTHING : pick_object(actor);
    uint32_t kind = chance(dice(actor), 50) ? GC_SLOT_REF : GC_SLOT_VALUE;
    uint64_t slot = ref.node ? encode(dice(actor), ref, kind) : 0;
    Section section = {actor, ref.node ? &slot : NULL, ref.node};
    gc_frame frame;
    gc_frame_push(actor->thread, &frame, &slot, 1, kind);
    if (enabled(FEATURE_NATIVE) && chance(dice(actor), 40))
        run_native(actor, native_section, &section);
    else running_section(&section);
    gc_frame_pop(actor->thread, &frame);
}

/* Enough pins side by side to get their region promoted. */
void op_pin_burst(Actor *actor) {
    Ref pinned[BURST_PINS];
    size_t count = 0;
    for (; count < BURST_PINS && (pinned[count] = allocate(actor, pair_shape, 0)).node; count++) {
        CHECK(gc_pin(actor->thread, pinned[count].object) == 0);
        expect_still(pinned[count]);
        op_allocate(actor);
        put(actor, slot_of(pinned[count], 0), pick_object(actor));
    }
    if (enabled(FEATURE_COLLECT)) op_collect(actor);
    nest_steps(actor, 50);
    while (count--) {
        inspect(actor, pinned[count], true);
        keep(actor, pinned[count]);
        expect_free(pinned[count]);
        CHECK(gc_unpin(actor->thread, pinned[count].object) == 0);
    }
}
