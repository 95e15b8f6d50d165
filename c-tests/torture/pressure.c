/* What makes the collector run: garbage, requests, and filling the heap. */
#include "actor.h"

static size_t garbage_limit(void) { return world.plan.max_heap / 16 / world.plan.threads; }

/* Garbage is left dirty, for the zeroing to clean, or pointing at live objects. */
void op_garbage(Actor *actor) {
    Random *random = dice(actor);
    for (uint64_t count = 1 + below(random, 8); count > 0; count--) {
        const Shape *shape = chance(random, 50) ? bytes_shape : shape_pick(random, garbage_limit());
        size_t length =
            shape_pick_length(shape, random, garbage_limit(), actor->seat->round->large_permille);
        if (shape == bytes_shape) length += below(random, 2 * KB);
        char *object = allocate_raw(actor, shape, length);
        if (!object) return;
        if (shape == bytes_shape) memset(object + WORD, 0xa5, WORD + length);
        if (shape != pair_shape) continue;
        Ref target = get(actor, pick_root(actor));
        if (target.node)
            *(uint64_t *)(object + shape->fixed.fields[0].offset) =
                encode(random, target, GC_SLOT_REF);
    }
}

gc_outcome collect(Actor *actor, gc_cause cause) {
    gc_outcome outcome = gc_collect(cause);
    EXPECT(outcome != GC_OUTCOME_ERROR, NOTHING, "gc_collect(%u) failed: %s", cause,
           gc_last_error());
    EXPECT((outcome == GC_OUTCOME_IGNORED) == !world.plan.collects, NOTHING,
           "gc_collect(%u) had outcome %u", cause, outcome);
    bool must_defer = actor->lockers && world.plan.moving && cause != GC_CAUSE_STEP;
    EXPECT(!must_defer || outcome != GC_OUTCOME_COLLECTED, NOTHING,
           "gc_collect(%u) ran under the GCLocker", cause);
    if (outcome == GC_OUTCOME_DEFERRED) tally(TALLY_DEFERRED);
    return outcome;
}

void op_collect(Actor *actor) {
    Random *random = dice(actor);
    if (chance(random, 8))
        collect(actor, ONE_OF(random, gc_cause, GC_CAUSE_EXPLICIT, GC_CAUSE_MEMORY_PRESSURE,
                              GC_CAUSE_IDLE));
    else
        collect(actor,
                ONE_OF(random, gc_cause, GC_CAUSE_YOUNG, GC_CAUSE_YOUNG,
                       GC_CAUSE_ALLOCATION_FAILURE, GC_CAUSE_GC_LOCKER, GC_CAUSE_START_MARKING));
}

void op_cycle_step(Actor *actor) {
    if (!enabled(FEATURE_COLLECT)) return;
    bool over = collect(actor, GC_CAUSE_STEP) == GC_OUTCOME_SKIPPED;
    if (over && actor->seat->round->marks && chance(dice(actor), 20))
        collect(actor, GC_CAUSE_START_MARKING);
}

static uint64_t *ballast_next(uint64_t word) {
    return (uint64_t *)(word - world.values.offset + refs_shape->fixed.size);
}

/* Unlinks every piece, so that a stale word on a stack keeps only one alive. Returns their number.
 */
static size_t drop_ballast(Actor *actor, uint64_t word) {
    size_t count = 0;
    for (; word; count++) {
        uint64_t *next = ballast_next(word);
        word = world.plan.load_barrier ? (uint64_t)gc_load(actor->thread, next) : *next;
        store_word(actor, next, 0, false);
    }
    return count;
}

/* Allocates a chain until memory is out, works on for a little in the full heap, and lets go. */
void exhaust(Actor *actor) {
    failure_note_work("exhaustion");
    size_t longest = (size_t)16 << below(dice(actor), enabled(FEATURE_LARGE) ? 10 : 7), count = 0,
           bytes = 0;
    uint64_t head = 0, last_pause = pauses() + 60;
    gc_frame frame;
    gc_frame_push(actor->thread, &frame, &head, 1, GC_SLOT_REF);
    for (;; count++) {
        /* Under stress=N, small pieces would take thousands of pauses. */
        if (count % 64 == 0 && pauses() > last_pause && longest < KB) longest = KB;
        size_t length = 1 + below(dice(actor), longest);
        char *piece = allocate_raw(actor, refs_shape, length);
        if (!piece) break;
        uint64_t word = (uint64_t)piece + world.values.offset;
        *ballast_next(word) = head;
        head = word;
        bytes += shape_size(refs_shape, length);
        count_live(shape_size(refs_shape, length));
        EXPECT(bytes <= world.plan.max_heap, NOTHING, "the heap holds more than max-heap");
    }
    nest_steps(actor, 10);
    size_t dropped = drop_ballast(actor, head);
    EXPECT(dropped == count, NOTHING, "a chain of %zu objects came back with %zu", count, dropped);
    gc_frame_pop(actor->thread, &frame);
    /* Other threads may still be judging a refusal, so the bound is lowered only by the next audit.
     */
    if (world.plan.failing_maps || bytes < world.plan.max_heap / 4) return;
    EXPECT(allocate_raw(actor, pair_shape, 0), NOTHING, "the heap stayed full after %zu bytes died",
           bytes);
    tally(TALLY_RECOVERED);
}
