/* Reads and writes a slot together with its shadow edge, keeping the promises of the seed's rung
 * and no more. */
#include "actor.h"
#include <inttypes.h>

Slot slot_resolve(Place place) {
    if (place.root)
        return (Slot){place.root->word, &place.root->edge, place.root->kind, HOLD_STRONG, false};
    const Shape *shape = place.holder.node->shape;
    Edge *edge = &place.holder.node->edges[place.index];
    if (place.index < shape->fixed.count) {
        Field field = shape->fixed.fields[place.index];
        return (Slot){(uint64_t *)(place.holder.object + field.offset), edge, field.kind,
                      HOLD_STRONG, false};
    }
    size_t index = place.index - shape->fixed.count;
    Field field = shape->element.fields[index % shape->element.count];
    char *elements = shape->form == FORM_TABLE ? (char *)table_words(place.holder)
                                               : place.holder.object + shape->fixed.size;
    char *word = elements + index / shape->element.count * shape->element.size + field.offset;
    return (Slot){(uint64_t *)word, edge, field.kind, shape->hold, shape->form != FORM_DESCRIBED};
}

static uint64_t load_word(Actor *actor, Place place, Slot slot) {
    if (!world.plan.load_barrier || place.root || slot.kind == GC_SLOT_AMBIGUOUS)
        return gc_read_word_(slot.word);
    bool exported = (uintptr_t)slot.word % 7 == 0;
    if (slot.kind == GC_SLOT_VALUE)
        return exported ? gc_load_value_call(actor->thread, slot.word)
                        : gc_load_value(actor->thread, slot.word);
    return (uint64_t)(exported ? gc_load_call(actor->thread, slot.word)
                               : gc_load(actor->thread, slot.word));
}

void store_word(Actor *actor, uint64_t *slot, uint64_t word, bool is_reference) {
    gc_thread *thread = actor->thread;
    if (world.plan.barrier == BARRIER_BEFORE) {
        if (chance(dice(actor), 10)) gc_store_call(thread, slot, (void *)word);
        else gc_store_word(thread, slot, word);
        return;
    }
    bool needed = world.plan.barrier == BARRIER_EITHER_SIDE && is_reference,
         before = chance(dice(actor), 30);
    if (needed && before) gc_barrier(thread, slot, word);
    __atomic_store_n(slot, word, __ATOMIC_RELAXED);
    if (needed && !before) gc_barrier(thread, slot, word);
}

static Ref follow(const Edge *edge, uint64_t word) {
    if (!edge->target) {
        EXPECT(word == edge->bits, NOTHING, "a non-reference changed from %" PRIx64 " to %" PRIx64,
               edge->bits, word);
        return NOTHING;
    }
    Ref ref = {(char *)(word - edge->bits), edge->target};
    check_identity(ref);
    return ref;
}

static bool is_ephemeron_value(Place place, Slot slot) {
    return slot.hold == HOLD_EPHEMERON &&
           (place.index - place.holder.node->shape->fixed.count) % 2 == 1;
}

static void note_cleared(const Shape *holder, Node *target) {
    node_found_dead(target, holder->name);
    tally(holder->hold == HOLD_WEAK ? TALLY_WEAK_CLEARED : TALLY_EPHEMERON_CLEARED);
}

static Ref read_built_in(Actor *actor, Place place) {
    Node *node = place.holder.node;
    uint64_t words[2] = {0}, cleared = world.values.cleared;
    words[0] = gc_weak_get(actor->thread, place.holder.object, &words[1]);
    if (node->edges[0].target && words[0] == cleared) {
        note_cleared(node->shape, node->edges[0].target);
        for (size_t index = 0; index < node->edge_count; index++)
            node->edges[index] = (Edge){NULL, cleared};
    }
    return follow(&node->edges[place.index], words[place.index]);
}

/* Drops a weak entry, or both halves of an ephemeron entry, as a host does on a miss. */
static void drop_entry(Actor *actor, Ref holder, Slot first) {
    table_begin_change(actor, holder, false);
    for (size_t index = 0; index < (first.hold == HOLD_EPHEMERON ? 2 : 1); index++) {
        first.word[index] = cleared_word(first.kind);
        first.edge[index] = (Edge){NULL, cleared_word(first.kind)};
    }
    table_end_change(actor, holder, false);
}

static Ref read_weak_entry(Actor *actor, Place place, Slot slot) {
    uint64_t word = gc_read_word_(slot.word);
    Node *target = slot.edge->target;
    if (!target) return follow(slot.edge, word);
    Ref ref = word == cleared_word(slot.kind)
                  ? NOTHING
                  : revive(actor, (char *)(word - slot.edge->bits), target);
    if (ref.node) return ref;
    note_cleared(place.holder.node->shape, target);
    drop_entry(actor, place.holder, slot);
    return NOTHING;
}

static Ref read_ephemeron_value(Actor *actor, Place place, Slot slot) {
    if (!slot_read(actor, slot_of(place.holder, place.index - 1)).node) return NOTHING;
    uint64_t word = gc_read_word_(slot.word);
    Node *target = slot.edge->target;
    if (!target) return follow(slot.edge, word);
    Ref value = word == cleared_word(slot.kind)
                    ? NOTHING
                    : revive(actor, (char *)(word - slot.edge->bits), target);
    EXPECT(value.node, ((Ref){NULL, target}), "an ephemeron's value died while its key lives");
    return value;
}

Ref slot_read(Actor *actor, Place place) {
    failure_note_place(place);
    if (!place.root && place.holder.node->shape->form == FORM_BUILT_IN)
        return read_built_in(actor, place);
    Slot slot = slot_resolve(place);
    if (slot.hold == HOLD_STRONG) return follow(slot.edge, load_word(actor, place, slot));
    return is_ephemeron_value(place, slot) ? read_ephemeron_value(actor, place, slot)
                                           : read_weak_entry(actor, place, slot);
}

Ref get(Actor *actor, Place place) {
    if (place.root) return slot_read(actor, place);
    lock(&place.holder.node->lock);
    Ref ref = slot_read(actor, place);
    unlock(&place.holder.node->lock);
    return ref;
}

uint64_t edge_make(Actor *actor, Edge *edge, Ref value, uint32_t kind) {
    Random *random = dice(actor);
    const void *decoy = chance(random, 50)
                            ? (void *)actor->thread->top
                            : (void *)(*actor->seat->shelf.word - world.values.offset);
    uint64_t word = value.node ? encode(random, value, kind) : non_reference(random, kind, decoy);
    *edge = (Edge){value.node, word - (uint64_t)value.object};
    return word;
}

static void put_root(Actor *actor, Root *root, Ref value) {
    if (root->pins) {
        Ref old = slot_read(actor, in_root(root));
        if (value.node) {
            CHECK(gc_pin(actor->thread, value.object) == 0);
            expect_still(value);
        }
        if (old.node) {
            expect_free(old);
            CHECK(gc_unpin(actor->thread, old.object) == 0);
        }
    }
    *root->word = edge_make(actor, &root->edge, value, root->kind);
}

/* Ephemerons outlast finalizers, so they too could bring back what has been reported dead. */
static bool admits(Actor *actor, Place place, Slot slot, Ref value) {
    const Node *holder = place.holder.node;
    if (slot.hold == HOLD_WEAK) return may_hold_weakly(holder, value.node);
    if (slot.hold == HOLD_STRONG) return may_hold(holder, value.node);
    if (!is_ephemeron_value(place, slot)) return !value.node || !value.node->final;
    const Node *key = slot_read(actor, slot_of(place.holder, place.index - 1)).node;
    return key && may_hold(key, value.node) && may_hold(holder, value.node);
}

static void write_slot(Actor *actor, Place place, Ref value, bool fresh) {
    Slot slot = slot_resolve(place);
    if (!admits(actor, place, slot, value)) return;
    if (slot.hold == HOLD_EPHEMERON && !is_ephemeron_value(place, slot)) {
        drop_entry(actor, place.holder, slot);
        if (!value.node) return;
    }
    uint64_t word = edge_make(actor, slot.edge, value, slot.kind);
    if (slot.traced) table_begin_change(actor, place.holder, fresh);
    if (slot.traced || fresh) *slot.word = word;
    else store_word(actor, slot.word, word, value.node);
    if (slot.traced) table_end_change(actor, place.holder, fresh);
}

void put(Actor *actor, Place place, Ref value) {
    if (place.root) {
        put_root(actor, place.root, value);
    } else if (place.holder.node->shape->form != FORM_BUILT_IN) {
        lock(&place.holder.node->lock);
        write_slot(actor, place, value, false);
        unlock(&place.holder.node->lock);
    }
}

void fill(Actor *actor, Place place, Ref value) { write_slot(actor, place, value, true); }
