/* Words for each kind of slot, in the seed's encoding. */
#include "model.h"

#define TAG_BITS 0xffff000000000007

static uint64_t outside_the_heap[2];

static bool is_reference(uint64_t word) {
    const gc_values *values = &world.values;
    return (word & values->mask) == values->pattern &&
           (!values->low_tags || values->low_tags >> (word & 7) & 1);
}

static uint64_t reference_tag(Random *random) {
    if (!world.plan.encoding->values) return 0;
    for (;;) {
        uint64_t tag = world.values.pattern | (draw(random) & TAG_BITS & ~world.values.mask);
        if (is_reference(tag)) return tag;
    }
}

static uint64_t offset_within(Random *random, size_t size) {
    return chance(random, 50) ? below(random, size) : chance(random, 50) ? 0 : size - 1;
}

uint64_t encode(Random *random, Ref ref, uint32_t kind) {
    uint64_t address = (uint64_t)ref.object;
    switch (kind) {
    case GC_SLOT_REF:
        return address + world.values.offset;
    case GC_SLOT_VALUE:
        return (address + world.values.offset) | reference_tag(random);
    case GC_SLOT_INTERIOR:
        return address + offset_within(random, ref.node->size);
    default:
        if (chance(random, 30)) return address + ref.node->size;
        return encode(random, ref, chance(random, 50) ? GC_SLOT_VALUE : GC_SLOT_INTERIOR);
    }
}

/* A reference to `decoy` with one bit of its tag wrong, or failing that a few. */
static uint64_t near_miss(Random *random, const void *decoy) {
    uint64_t word =
        ((uint64_t)decoy + world.values.offset) | (chance(random, 50) ? reference_tag(random) : 0);
    while (is_reference(word)) word ^= (uint64_t)1 << below(random, 64) & TAG_BITS;
    return word;
}

uint64_t non_reference(Random *random, uint32_t kind, const void *decoy) {
    if (kind == GC_SLOT_VALUE && world.plan.encoding->values && enabled(FEATURE_DECOYS) &&
        chance(random, 70))
        return near_miss(random, decoy);
    if (chance(random, 80)) return 0;
    return (uint64_t)outside_the_heap | (kind == GC_SLOT_VALUE ? reference_tag(random) : 0);
}

uint64_t cleared_word(uint32_t kind) { return kind == GC_SLOT_VALUE ? world.values.cleared : 0; }
