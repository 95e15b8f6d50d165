/* Allocates objects, and checks everything about them but their slots. */
#include "actor.h"
#include <inttypes.h>

enum { SAMPLED_BYTES = 256, PAGE = 4 * KB };

void count_live(size_t bytes) {
    world.live_bound += bytes;
    world.object_bound++;
}

void judge_refusal(Actor *actor, size_t size) {
    const Plan *plan = &world.plan;
    if (!plan->collects || plan->failing_maps || actor->lockers) return;
    /* Without moving, each object may border a hole that is too small to use or to give back to the
     * OS. */
    size_t holes = plan->moving ? 0 : world.object_bound * smaller(size + CARD, 2 * PAGE);
    size_t live = world.live_bound;
    EXPECT(live + holes + size >= plan->max_heap / 2, NOTHING,
           "%zu bytes were refused with at most %zu of %zu live: %s", size, live, plan->max_heap,
           gc_last_error());
}

static void check_zeroed(const Shape *shape, char *object, size_t size) {
    char *body = object + WORD;
    bool zero = size == WORD || (*body == 0 && memcmp(body, body + 1, size - WORD - 1) == 0);
    EXPECT(zero && gc_host_bits(object) == 0, ((Ref){object, NULL}),
           "a new %s of %zu bytes is not zero", shape->name, size);
}

void *allocate_raw(Actor *actor, const Shape *shape, size_t length) {
    size_t size = shape_size(shape, length);
    bool array = shape->element.size && shape->form != FORM_TABLE;
    char *object = chance(dice(actor), 5)
                       ? gc_alloc_tlab(actor->thread, shape->layout, array ? length : 0)
                   : array ? gc_alloc_array(actor->thread, shape->layout, length)
                           : gc_alloc(actor->thread, shape->layout);
    actor->seat->steps -= (int64_t)size / 512;
    if (!object) {
        judge_refusal(actor, size);
        return NULL;
    }
    check_zeroed(shape, object, size);
    if (shape->form == FORM_TABLE) table_count_allocation();
    return object;
}

static uint64_t payload_word(const Node *node, size_t offset) {
    if (node->decoy && offset % (3 * WORD) == 0) return node->decoy;
    return (node->fill + offset) * 0x9e3779b97f4a7c15;
}

typedef void Painter(Ref ref, size_t from, size_t to);

static void paint(Ref ref, size_t from, size_t to) {
    for (size_t offset = from; offset < to; offset += WORD) {
        uint64_t word = payload_word(ref.node, offset);
        if (to - offset >= WORD) memcpy(ref.object + offset, &word, WORD);
        else memcpy(ref.object + offset, &word, to - offset);
    }
}

static void check_paint(Ref ref, size_t from, size_t to) {
    for (size_t offset = from; offset < to; offset += WORD) {
        uint64_t expected = payload_word(ref.node, offset), found = expected;
        if (to - offset >= WORD) memcpy(&found, ref.object + offset, WORD);
        else memcpy(&found, ref.object + offset, to - offset);
        EXPECT(found == expected, ref, "the payload at byte %zu is %" PRIx64 ", not %" PRIx64,
               offset, found, expected);
    }
}

/* Returns where the payload goes on after the record's last field. */
static size_t paint_gaps(Ref ref, Painter *painter, const Record *record, size_t base,
                         size_t from) {
    for (size_t index = 0; index < record->count; index++) {
        size_t slot = base + record->fields[index].offset;
        if (from < slot) painter(ref, from, slot);
        from = slot + WORD;
    }
    return from;
}

/* The payload is every byte but the header, the stamp, the table's address and the slots. */
static void for_payload(Ref ref, Painter *painter, bool thorough) {
    const Shape *shape = ref.node->shape;
    size_t size = ref.node->size, from = shape->form == FORM_TABLE ? 3 * WORD
                                         : shape->stamped          ? 2 * WORD
                                                                   : WORD;
    if (!thorough && shape->fixed.size > SAMPLED_BYTES) return;
    from = paint_gaps(ref, painter, &shape->fixed, 0, from);
    for (size_t base = shape->fixed.size; shape->element.count && base < size;
         base += shape->element.size) {
        if (!thorough && base > SAMPLED_BYTES) return;
        from = paint_gaps(ref, painter, &shape->element, base, from);
    }
    if (!thorough && size - from > 2 * SAMPLED_BYTES) {
        painter(ref, from, from + SAMPLED_BYTES);
        from = (size - SAMPLED_BYTES) / WORD * WORD;
    }
    painter(ref, from, size);
}

void repaint(Random *random, Ref ref) {
    lock(&ref.node->lock);
    ref.node->fill = draw(random);
    ref.node->decoy = enabled(FEATURE_DECOYS) && chance(random, 20)
                          ? (uint64_t)ref.object + world.values.offset
                          : 0;
    for_payload(ref, paint, true);
    gc_set_host_bits(ref.object, ref.node->host_bits = (uint8_t)draw(random));
    unlock(&ref.node->lock);
}

Ref adopt(Actor *actor, void *object, const Shape *shape, size_t length) {
    Ref ref = {object, node_create(dice(actor), shape, length)};
    ref.node->revivable = chance(dice(actor), actor->seat->round->revivable_percent) &&
                          (world.plan.revives_guesses || !(shape->flags & GC_LAYOUT_PINS));
    actor->seat->allowance -= (int64_t)node_footprint(ref.node);
    count_live(node_footprint(ref.node));
    if (shape->stamped) memcpy(ref.object + STAMP_OFFSET, &ref.node->stamp, WORD);
    if (shape->form == FORM_TABLE) table_attach(ref);
    if (!world.plan.moving || shape->flags & GC_LAYOUT_IMMOVABLE) expect_still(ref);
    repaint(dice(actor), ref);
    check_identity(ref);
    return ref;
}

Ref allocate(Actor *actor, const Shape *shape, size_t length) {
    void *object = actor->seat->allowance > 0 ? allocate_raw(actor, shape, length) : NULL;
    return object ? adopt(actor, object, shape, length) : NOTHING;
}

void check_identity(Ref ref) {
    const Node *node = ref.node;
    const Shape *shape = node->shape;
    uint64_t address = (uint64_t)ref.object;
    EXPECT(address > UINT16_MAX && address >> 48 == 0, ref,
           "a reference was cleared, or lost its tag");
    EXPECT((address + world.values.offset) % shape->alignment == 0, ref,
           "the address is not aligned to %zu", shape->alignment);
    EXPECT(!node->buried_by, ref, "a reachable object was reported dead by %s", node->buried_by);
    if (shape->form == FORM_BUILT_IN) return;
    bool same = gc_has_layout(ref.object, shape->layout) &&
                gc_array_length(ref.object) == (shape->form == FORM_TABLE ? 0 : node->length) &&
                (!shape->stamped || gc_read_word_(ref.object + STAMP_OFFSET) == node->stamp);
    EXPECT(same, ref,
           "a reference leads to the words %016" PRIx64 " %016" PRIx64 ", which are not its object",
           gc_read_word_(ref.object), gc_read_word_(ref.object + STAMP_OFFSET));
}

void inspect(Actor *actor, Ref ref, bool thorough) {
    Node *node = ref.node;
    check_identity(ref);
    lock(&node->lock);
    EXPECT(!node->pins || node->home == ref.object, ref,
           "the object moved from %p, where it had to stay", (void *)node->home);
    EXPECT(gc_host_bits(ref.object) == node->host_bits, ref, "the host bits are %x, not %x",
           gc_host_bits(ref.object), node->host_bits);
    for_payload(ref, check_paint, thorough);
    if (actor && node->hash)
        EXPECT(gc_identity_hash(actor->thread, ref.object) == node->hash, ref,
               "the identity hash changed");
    unlock(&node->lock);
}

void expect_still(Ref ref) {
    lock(&ref.node->lock);
    if (ref.node->pins++ == 0) ref.node->home = ref.object;
    unlock(&ref.node->lock);
}

void expect_free(Ref ref) {
    lock(&ref.node->lock);
    ref.node->pins--;
    unlock(&ref.node->lock);
}
