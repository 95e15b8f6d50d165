/* Between rounds, walks the heap and the shadow graph side by side. The walk passes no safepoint,
 * so each node must turn up at one address. It also bounds the live size, by cutting the edges to
 * whatever exceeds a quota.
 *
 * 1. Follow the strong edges, and the values of ephemerons whose keys have been reached.
 * 2. Follow the weak edges, since the program may yet read them.
 * 3. Keep the shadows of what finalizers may bring back, and free the rest. */
#include "actor.h"

typedef struct {
    Ref *items;
    size_t count, capacity;
} Refs;

static struct {
    Actor *actor;
    unsigned mark, thinned_percent;
    size_t quota, bytes, objects;
    /* Ambiguous words also keep their neighbours alive, so they go before the dead are counted. */
    bool cuts_ambiguous;
    /* Whatever step 1 does not reach should be gone. */
    bool exact;
    Refs grey;
    /* Pairs of a key or weak target, and a value or nothing. */
    Refs weak;
} walk;

static void push(Refs *refs, Ref ref) {
    if (refs->count == refs->capacity) {
        refs->capacity = 2 * refs->capacity + 1024;
        CHECK((refs->items = realloc(refs->items, refs->capacity * sizeof(Ref))));
    }
    refs->items[refs->count++] = ref;
}

static bool reached(const Node *node) { return node->mark == walk.mark; }

static void mark(Ref ref) {
    ref.node->mark = walk.mark;
    ref.node->seen_at = ref.object;
    walk.bytes += node_footprint(ref.node);
    walk.objects++;
    push(&walk.grey, ref);
}

static void reach(Ref ref) {
    if (!ref.node) return;
    if (!reached(ref.node)) mark(ref);
    EXPECT(ref.node->seen_at == ref.object, ref, "one object is at two addresses");
}

static bool should_cut(Place place, const Node *target) {
    if (walk.cuts_ambiguous && slot_resolve(place).kind == GC_SLOT_AMBIGUOUS) return true;
    if (reached(target)) return false;
    return walk.bytes + node_footprint(target) > walk.quota ||
           (walk.thinned_percent && chance(dice(walk.actor), walk.thinned_percent));
}

static void trace_strong(Place place) {
    Ref target = slot_read(walk.actor, place);
    if (target.node && should_cut(place, target.node)) put(walk.actor, place, NOTHING);
    else reach(target);
}

static void trace_root(Root *root) { trace_strong(in_root(root)); }

static void defer(Ref key, Ref value) {
    if (!key.node) return;
    push(&walk.weak, key);
    push(&walk.weak, value);
}

static void defer_interned(Ref ref) { defer(ref, NOTHING); }

static void trace_object(Ref ref) {
    const Shape *shape = ref.node->shape;
    inspect(walk.actor, ref, true);
    for (size_t index = 0; index < ref.node->edge_count; index++) {
        if (index < shape->fixed.count || shape->hold == HOLD_STRONG) {
            trace_strong(slot_of(ref, index));
            continue;
        }
        Ref key = slot_read(walk.actor, slot_of(ref, index));
        defer(key, shape->hold == HOLD_EPHEMERON ? slot_read(walk.actor, slot_of(ref, ++index))
                                                 : NOTHING);
    }
}

/* In random order, so that the quota favours no part of the graph. */
static void drain(void) {
    while (walk.grey.count) {
        Ref *picked = &walk.grey.items[below(dice(walk.actor), walk.grey.count)], ref = *picked;
        *picked = walk.grey.items[--walk.grey.count];
        trace_object(ref);
    }
}

/* Follows the deferred pairs whose keys have been reached, or all of them, until none is left to
 * follow. */
static void follow_weak(bool all) {
    do {
        drain();
        size_t left = 0;
        for (size_t index = 0; index < walk.weak.count; index += 2) {
            Ref key = walk.weak.items[index], value = walk.weak.items[index + 1];
            if (all || reached(key.node)) {
                reach(key);
                reach(value);
            } else {
                walk.weak.items[left++] = key;
                walk.weak.items[left++] = value;
            }
        }
        walk.weak.count = left;
    } while (walk.grey.count);
}

static void keep_finalizable(Node *node) {
    if (reached(node) || !node->awaits_finalizer) return;
    EXPECT(!walk.exact, ((Ref){NULL, node}),
           "a full collection did not queue a dead object's finalizer");
    mark((Ref){NULL, node});
    while (walk.grey.count) {
        Node *holder = walk.grey.items[--walk.grey.count].node;
        for (Edge *edge = holder->edges; edge < holder->edges + holder->edge_count; edge++)
            if (edge->target && !reached(edge->target)) mark((Ref){NULL, edge->target});
    }
}

static void sweep(Node *node) {
    if (reached(node)) return;
    EXPECT(!walk.exact || !node->awaits_release, ((Ref){NULL, node}),
           "a full collection did not release a dead object");
    node_free(node);
}

size_t audit(Actor *actor, size_t quota, unsigned thinned_percent) {
    failure_note_work("an audit");
    walk.actor = actor;
    walk.mark++;
    walk.quota = quota;
    walk.thinned_percent = thinned_percent;
    walk.bytes = contention_footprint();
    walk.objects = contention_audit(actor);
    for (unsigned index = 0; index < world.plan.threads; index++)
        reach(slot_read(actor, in_root(&seats[index].shelf)));
    actors_for_each_root(trace_root);
    interned_for_each(actor, defer_interned);
    follow_weak(false);
    failure_note_place((Place){0});
    EXPECT(!walk.exact || walk.weak.count == 0, walk.weak.items[0],
           "a full collection left a weak reference to a dead object");
    follow_weak(true);
    nodes_for_each(keep_finalizable);
    nodes_for_each(sweep);
    world.live_bound = walk.bytes;
    world.object_bound = walk.objects;
    return walk.objects;
}

static void count_object(void *count, void *object, uint64_t layout, size_t bytes) {
    EXPECT(gc_has_layout(object, layout) && bytes >= WORD, ((Ref){object, NULL}),
           "the heap walk misdescribed an object");
    ++*(size_t *)count;
}

void audit_deaths(Actor *actor) {
    bool exact = world.plan.precise && !world.plan.conservative_layouts && enabled(FEATURE_DEATHS);
    walk.cuts_ambiguous = exact;
    if (exact) audit(actor, SIZE_MAX, 0);
    do {
        while (collect(actor, GC_CAUSE_EXPLICIT) == GC_OUTCOME_SKIPPED) {}
    } while (finalize_quietly(actor, false) > 0);
    walk.exact = exact;
    size_t expected = audit(actor, SIZE_MAX, 0), found = 0;
    walk.exact = walk.cuts_ambiguous = false;
    if (!exact) return;
    CHECK(gc_heap_walk(actor->thread, count_object, &found) == 0);
    EXPECT(found == expected, NOTHING, "the heap walk found %zu objects, not %zu", found, expected);
    tally(TALLY_DEATH_AUDIT);
}
