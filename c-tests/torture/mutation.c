/* Operations that build and rewire the graph. None holds an address across a safepoint. */
#include "actor.h"
#include <inttypes.h>

enum { MOST_FILLED = 6 };

static Ref allocate_any(Actor *actor) {
    Seat *seat = actor->seat;
    size_t max_size =
        seat->allowance > 0 ? smaller((size_t)seat->allowance, world.plan.max_heap / 8) : 0;
    const Shape *shape = shape_pick(dice(actor), max_size);
    return allocate(actor, shape,
                    shape_pick_length(shape, dice(actor), max_size, seat->round->large_permille));
}

void op_allocate(Actor *actor) {
    Ref ref = allocate_any(actor);
    if (!ref.node) return;
    size_t count = ref.node->edge_count, stride = count / MOST_FILLED + 1;
    for (size_t index = count ? (count - 1) % stride : 0; index < count; index += stride) {
        if (chance(dice(actor), 30)) continue;
        fill(actor, slot_of(ref, index),
             chance(dice(actor), 3) ? ref : get(actor, pick_place(actor)));
    }
    keep(actor, ref);
}

static bool holds_strongly(Ref ref) {
    return ref.node->edge_count && ref.node->shape->hold == HOLD_STRONG;
}

/* Splices an object into a chain, so that nothing dies, and an old object's only reference is in a
 * new one. */
void op_grow(Actor *actor) {
    Ref ref = chance(dice(actor), 50) ? allocate(actor, pair_shape, 0) : allocate_any(actor);
    if (!ref.node) return;
    Place place = pick_shelf_slot(actor);
    Ref chain = get(actor, place);
    if (holds_strongly(ref)) {
        fill(actor, slot_of(ref, ref.node->edge_count - 1), chain);
        put(actor, place, ref);
    } else if (!chain.node) {
        put(actor, place, ref);
    } else if (chain.node->edge_count > 1 && !get(actor, slot_of(chain, 0)).node) {
        put(actor, slot_of(chain, 0), ref);
    }
}

void op_load(Actor *actor) {
    Ref ref = pick_object(actor);
    if (!ref.node) return;
    inspect(actor, ref, false);
    put(actor, pick_root(actor), ref);
}

void op_store(Actor *actor) {
    Ref value = pick_object(actor);
    put(actor, pick_place(actor), value);
}

void op_erase(Actor *actor) { put(actor, pick_place(actor), NOTHING); }

/* Moves what are mostly only references about, which hides them from a marker that lacks its
 * snapshot. */
void op_swap(Actor *actor) {
    Place first = pick_place(actor),
          second = chance(dice(actor), 30) ? pick_root(actor) : pick_place(actor);
    Ref from_first = get(actor, first), from_second = get(actor, second);
    put(actor, first, from_second);
    put(actor, second, from_first);
    if (chance(dice(actor), 1) && gc_heap_stat(world.heap, GC_STAT_CYCLE_ACTIVE))
        tally(TALLY_SWAP_IN_CYCLE);
}

/* A write that went to an abandoned copy shows at the next check. */
void op_repaint(Actor *actor) {
    Ref ref = pick_object(actor);
    if (!ref.node || (ref.node->size > KB && chance(dice(actor), 95))) return;
    inspect(actor, ref, true);
    repaint(dice(actor), ref);
}

void op_hash(Actor *actor) {
    Ref ref = pick_object(actor);
    if (!ref.node) return;
    uint64_t hash = gc_identity_hash(actor->thread, ref.object);
    lock(&ref.node->lock);
    EXPECT(hash != 0, ref, "hashing failed: %s", gc_last_error());
    EXPECT(!ref.node->hash || ref.node->hash == hash, ref, "the identity hash changed");
    ref.node->hash = hash;
    unlock(&ref.node->lock);
}

static bool is_slot_array(Ref ref) {
    const Shape *shape = ref.node->shape;
    return shape->form == FORM_DESCRIBED && shape->element.size == WORD && shape->element.count &&
           ref.node->length;
}

/* An element of an array of slots. */
static Place pick_element(Actor *actor) {
    for (int tries = 0; tries < 6; tries++) {
        Ref ref = pick_object(actor);
        if (ref.node && is_slot_array(ref))
            return slot_of(ref, ref.node->edge_count - 1 - below(dice(actor), ref.node->length));
    }
    return pick_shelf_slot(actor);
}

static void copy_words(Actor *actor, void *to, const void *from, size_t count, uint32_t kind) {
    if (world.plan.barrier == BARRIER_NONE) memmove(to, from, count * WORD);
    else gc_copy(actor->thread, to, from, count, kind);
}

static void copy_slots(Actor *actor, Slot to, Slot from, size_t count) {
    uint64_t outside[64];
    if (count <= COUNT_OF(outside) && chance(dice(actor), 20)) {
        copy_words(actor, outside, from.word, count, to.kind);
        copy_words(actor, to.word, outside, count, to.kind);
    } else {
        copy_words(actor, to.word, from.word, count, to.kind);
    }
    memmove(to.edge, from.edge, count * sizeof(Edge));
}

/* As a host does to slice or grow an array. */
void op_clone(Actor *actor) {
    Ref clone = allocate(actor, refs_shape, 1 + below(dice(actor), 8));
    if (!clone.node) return;
    Place from = pick_element(actor);
    if (slot_resolve(from).kind != GC_SLOT_REF) from = pick_shelf_slot(actor);
    clone.node->revivable = false;
    lock(&from.holder.node->lock);
    copy_slots(actor, slot_resolve(slot_of(clone, 0)), slot_resolve(from),
               smaller(clone.node->length, from.holder.node->edge_count - from.index));
    unlock(&from.holder.node->lock);
    keep(actor, clone);
}

void op_copy(Actor *actor) {
    Place to = pick_element(actor), from = pick_element(actor);
    Node *target = to.holder.node, *source = from.holder.node;
    if (slot_resolve(to).kind != slot_resolve(from).kind || !may_hold(target, source) ||
        chance(dice(actor), 30)) {
        source = target;
        from = slot_of(
            to.holder,
            to.index - below(dice(actor), smaller(to.index - target->shape->fixed.count, 20) + 1));
        if (chance(dice(actor), 50)) {
            size_t lower = from.index;
            from.index = to.index;
            to.index = lower;
        }
    }
    size_t room = smaller(target->edge_count - to.index, source->edge_count - from.index);
    size_t count = below(dice(actor), smaller(room, chance(dice(actor), 98) ? 12 : 3000) + 1);
    Node *first = target < source ? target : source, *second = target < source ? source : target;
    lock(&first->lock);
    if (second != first) lock(&second->lock);
    copy_slots(actor, slot_resolve(to), slot_resolve(from), count);
    if (second != first) unlock(&second->lock);
    unlock(&first->lock);
}

/* The expected word comes from `known` if the slot still holds that, so that no load has healed the
 * slot. */
static void swap_atomically(Actor *actor, Place place, Slot slot, Ref known, Ref value) {
    if (!known.node || slot.edge->target != known.node) known = slot_read(actor, place);
    Edge edge;
    uint64_t present = (uint64_t)known.object + slot.edge->bits,
             desired = edge_make(actor, &edge, value, slot.kind);
    uint64_t expected = chance(dice(actor), 75) ? present : desired;
    bool matches = expected == present,
         swapped = gc_compare_and_swap(actor->thread, slot.word, &expected, desired, slot.kind);
    EXPECT(swapped == matches && expected == present, place.holder,
           "compare-and-swap returned %d and %" PRIx64 ", not %d and %" PRIx64, swapped, expected,
           matches, present);
    if (swapped) *slot.edge = edge;
}

/* Swaps at a place that was chosen a while ago. An evacuation that has started since has updated
 * the bookmark's roots, but not the slot. */
void op_compare_and_swap(Actor *actor) {
    Bookmark *bookmark = &actor->bookmarks[below(dice(actor), BANK_SIZE)];
    Place place = slot_of(get(actor, in_root(bookmark->holder)), bookmark->index);
    Ref known = get(actor, in_root(bookmark->target)), value = pick_object(actor);
    if (place.holder.node && may_hold(place.holder.node, value.node)) {
        lock(&place.holder.node->lock);
        swap_atomically(actor, place, slot_resolve(place), known, value);
        unlock(&place.holder.node->lock);
    }
    place = pick_place(actor);
    if (place.root || place.holder.node->shape->form != FORM_DESCRIBED)
        place = pick_shelf_slot(actor);
    bookmark->index = place.index;
    put(actor, in_root(bookmark->holder), place.holder);
    put(actor, in_root(bookmark->target), get(actor, place));
}
