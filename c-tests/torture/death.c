/* Weak references, ephemerons, the host's own weak table, and finalizers. */
#include "actor.h"

enum { INTERNED_COUNT = 256 };

typedef struct {
    Lock lock;
    Ref ref;
    bool old;
} Interned;

static Interned interned[INTERNED_COUNT];
/* The hook may drop entries before or after finalizers resurrect; each seed keeps to one. */
static bool drops_late;

/* Set around gc_finalizers_run, inside which no fiber switches. */
static _Thread_local Actor *finalizing_actor;
static _Thread_local bool finalizing_quietly;

static void create_built_in(Actor *actor, const Shape *shape, const Ref *targets, size_t count) {
    if (actor->seat->allowance <= 0) return;
    Edge edges[2];
    uint64_t words[2];
    for (size_t index = 0; index < count; index++)
        words[index] = edge_make(actor, &edges[index], targets[index], GC_SLOT_VALUE);
    void *object = count == 1 ? gc_weak_create(actor->thread, words[0])
                              : gc_ephemeron_create(actor->thread, words[0], words[1]);
    if (!object) {
        judge_refusal(actor, 4 * WORD);
        return;
    }
    Ref ref = adopt(actor, object, shape, count);
    memcpy(ref.node->edges, edges, count * sizeof *edges);
    if (!(count == 1 ? may_hold_weakly : may_hold)(ref.node, edges[count - 1].target))
        ref.node->revivable = false;
    keep(actor, ref);
}

/* A new object, which only the caller knows, is sure to die soon. */
static Ref pick_mortal(Actor *actor) {
    return chance(dice(actor), 20) ? allocate(actor, pair_shape, 0) : pick_object(actor);
}

void op_weak(Actor *actor) {
    Ref target = pick_mortal(actor);
    create_built_in(actor, &weak_shape, &target, 1);
}

void op_ephemeron(Actor *actor) {
    Ref value = pick_mortal(actor), key = pick_object(actor);
    if (!key.node || key.node->final || !may_hold(key.node, value.node)) return;
    /* A value that refers to its key must not keep it alive. */
    if (value.node && value.node->edge_count && chance(dice(actor), 30))
        put(actor, slot_of(value, 0), key);
    create_built_in(actor, &ephemeron_shape, (Ref[]){key, value}, 2);
}

Ref revive(Actor *actor, char *object, Node *node) {
    Ref ref = {gc_keep_alive(actor->thread, object), node};
    if (!ref.object) return NOTHING;
    check_identity(ref);
    return ref;
}

static void drop(Interned *entry) {
    node_found_dead(entry->ref.node, "the weak hook's table");
    entry->ref = NOTHING;
    tally(TALLY_HOOK_DROPPED);
}

static void resolve_interned(void *data, gc_resolver *resolver) {
    for (Interned *entry = data; entry < interned + INTERNED_COUNT; entry++) {
        if (!entry->ref.node || (resolver->young_only && entry->old)) continue;
        char *object = gc_resolve(resolver, entry->ref.object);
        if (!object) {
            if (resolver->after_finalizers || !drops_late) drop(entry);
        } else if (resolver->after_finalizers) {
            entry->ref.object = object;
            entry->old = !gc_resolve_is_young(resolver, object);
        }
    }
}

void death_start(void) {
    drops_late = mix(world.plan.seed) % 2;
    if (enabled(FEATURE_HOOK)) CHECK(gc_weak_hook_add(world.heap, resolve_interned, interned) == 0);
}

void op_intern(Actor *actor) {
    Ref ref = pick_mortal(actor);
    if (!ref.node || (drops_late && ref.node->final)) return;
    Interned *entry = &interned[below(dice(actor), INTERNED_COUNT)];
    lock(&entry->lock);
    entry->ref = ref;
    entry->old = false;
    unlock(&entry->lock);
}

static Ref look_up(Actor *actor, Interned *entry) {
    lock(&entry->lock);
    failure_note_place((Place){0});
    Ref ref = entry->ref.node ? revive(actor, entry->ref.object, entry->ref.node) : NOTHING;
    if (entry->ref.node && !ref.node) drop(entry);
    unlock(&entry->lock);
    return ref;
}

void op_look_up(Actor *actor) {
    Ref ref = look_up(actor, &interned[below(dice(actor), INTERNED_COUNT)]);
    if (ref.node) keep(actor, ref);
}

void interned_for_each(Actor *actor, void (*visit)(Ref ref)) {
    for (size_t index = 0; index < INTERNED_COUNT; index++) {
        Ref ref = look_up(actor, &interned[index]);
        if (ref.node) visit(ref);
    }
}

static void finalize(gc_thread *thread, void *object, void *data) {
    Actor *actor = finalizing_actor;
    Ref ref = {object, data};
    CHECK(thread == actor->thread);
    EXPECT(atomic_exchange(&ref.node->awaits_finalizer, false), ref, "a finalizer ran twice");
    tally(TALLY_FINALIZED);
    if (ref.node->final) {
        EXPECT(gc_read_word_(ref.object + STAMP_OFFSET) == ref.node->stamp, ref,
               "a finalizer got the wrong object");
        ref.node->buried_by = "its finalizer";
        return;
    }
    expect_still(ref);
    if (!finalizing_quietly && chance(dice(actor), 20)) nest_steps(actor, 10);
    inspect(actor, ref, true);
    expect_free(ref);
    if (finalizing_quietly) return;
    for (size_t index = 0; index < smaller(ref.node->edge_count, 8); index++)
        get(actor, slot_of(ref, index));
    if (chance(dice(actor), 50)) return;
    keep(actor, ref);
    tally(TALLY_RESURRECTED);
}

static void add_finalizer(Actor *actor, Ref ref) {
    if (!atomic_exchange(&ref.node->awaits_finalizer, true))
        CHECK(gc_finalizer_add(actor->thread, ref.object, finalize, ref.node) == 0);
}

void op_finalizable(Actor *actor) {
    Ref ref = pick_object(actor);
    if (ref.node && ref.node->revivable) {
        add_finalizer(actor, ref);
        return;
    }
    bool final = chance(dice(actor), 30);
    ref = allocate(actor, final ? leaf_shape : pair_shape, 0);
    if (!ref.node) return;
    ref.node->final = final;
    ref.node->revivable = !final;
    for (size_t index = 0; index < ref.node->edge_count; index++)
        fill(actor, slot_of(ref, index), get(actor, pick_root(actor)));
    add_finalizer(actor, ref);
    keep(actor, ref);
}

static size_t run_finalizers(Actor *actor, bool quietly, bool all) {
    finalizing_actor = actor;
    finalizing_quietly = quietly;
    return gc_finalizers_run(actor->thread, all);
}

void op_finalize(Actor *actor) {
    if (actor->depth == 0) run_finalizers(actor, false, false);
}

size_t finalize_quietly(Actor *actor, bool all) { return run_finalizers(actor, true, all); }
