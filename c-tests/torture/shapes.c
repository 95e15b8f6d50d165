/* The seed's layouts: a few plain ones, and many random ones. */
#include "model.h"

enum { LARGE_THRESHOLD = 16 * KB, REGION = 256 * KB };

static Shape shapes[MAX_SHAPES];
static size_t shape_count;
Shape *bytes_shape, *refs_shape, *pair_shape, *leaf_shape;

#define BUILT_IN(label, strength) \
    { \
        .name = label, .form = FORM_BUILT_IN, .hold = strength, .fixed = {.size = WORD}, \
        .alignment = WORD, .element = {WORD, 1, {{0, GC_SLOT_VALUE}}} \
    }
Shape weak_shape = BUILT_IN("weak", HOLD_WEAK),
      ephemeron_shape = BUILT_IN("ephemeron", HOLD_EPHEMERON);

static uint32_t pick_kind(Random *random) {
    if (enabled(FEATURE_INTERIOR) && chance(random, 15)) return GC_SLOT_INTERIOR;
    return chance(random, 50) ? GC_SLOT_REF : GC_SLOT_VALUE;
}

/* Adds about `wanted` fields from `start` on. Half of all records have a single kind, as most
 * hosts' do. */
static void scatter_fields(Random *random, Record *record, size_t start, size_t wanted) {
    bool uniform = chance(random, 50);
    uint32_t kind = pick_kind(random);
    size_t words = (record->size - start) / WORD;
    for (size_t word = 0; word < words && record->count < MAX_FIELDS; word++) {
        bool last = word + 1 == words;
        if (below(random, words) < wanted || (last && wanted && chance(random, 50)))
            record->fields[record->count++] =
                (Field){(uint32_t)(start + word * WORD), uniform ? kind : pick_kind(random)};
    }
}

static Shape *begin_shape(const char *family, size_t size) {
    Shape *shape = &shapes[shape_count];
    snprintf(shape->name, sizeof shape->name, "%s%zu", family, shape_count++);
    shape->fixed.size = size;
    shape->stamped = size >= 2 * WORD;
    shape->alignment = WORD;
    shape->flags = enabled(FEATURE_DECOYS) ? GC_LAYOUT_HOLDS_ADDRESSES : 0;
    return shape;
}

static Shape *add_slot_array(const char *family, size_t size, uint32_t kind) {
    Shape *shape = begin_shape(family, size);
    shape->element = (Record){WORD, 1, {{0, kind}}};
    return shape;
}

static Shape *add_struct(Random *random, const char *family, size_t size, size_t fields) {
    Shape *shape = begin_shape(family, size);
    scatter_fields(random, &shape->fixed, 2 * WORD, fields);
    return shape;
}

static void add_plain_shapes(Random *random) {
    bytes_shape = begin_shape("bytes", 2 * WORD);
    bytes_shape->element.size = 1;
    refs_shape = add_slot_array("refs", 2 * WORD, GC_SLOT_REF);
    pair_shape = begin_shape("pair", 4 * WORD);
    pair_shape->fixed = (Record){4 * WORD, 2, {{2 * WORD, GC_SLOT_REF}, {3 * WORD, GC_SLOT_REF}}};
    leaf_shape = begin_shape("leaf", 3 * WORD);
    /* A reference must point inside its object. */
    size_t least = WORD + world.values.offset;
    begin_shape("header", least);
    Shape *box = begin_shape("box", 2 * WORD);
    box->fixed = (Record){2 * WORD, 1, {{WORD, pick_kind(random)}}};
    box->stamped = false;
    add_slot_array("values", 2 * WORD, GC_SLOT_VALUE);
    add_slot_array("bare", least, pick_kind(random));
    add_slot_array("slots", 3 * WORD, pick_kind(random));
}

static void add_random_shapes(Random *random) {
    for (int count = 0; count < 12; count++)
        add_struct(random, "struct", WORD * (3 + below(random, 8)), 1 + below(random, 4));
    /* These straddle the 32 and 64 words that a bitmap of slots could cover. */
    add_struct(random, "wide", WORD * (30 + below(random, 5)), ONE_OF(random, size_t, 4, 64));
    add_struct(random, "wide", WORD * (62 + below(random, 5)), ONE_OF(random, size_t, 4, 96));
    add_struct(random, "odd", 2 * WORD + below(random, 40), 2);
    add_struct(random, "text", 2 * WORD + below(random, 24), 1)->element.size =
        ONE_OF(random, size_t, 1, 2, 3, 4, 12);
    for (int count = 0; count < 3; count++) {
        Shape *shape = add_struct(random, "records", WORD * (2 + below(random, 4)), 1);
        shape->element.size = WORD * ONE_OF(random, size_t, 2, 2, 3, 3, 5, 9, 70);
        scatter_fields(random, &shape->element, 0, 2);
    }
    if (!enabled(FEATURE_LARGE)) return;
    add_struct(random, "big", LARGE_THRESHOLD + WORD * below(random, 5) - 2 * WORD, 40);
    add_struct(random, "big", WORD * (200 + below(random, 9000)), 60)->element.size =
        below(random, 2);
}

static void add_traced(Random *random, const char *family, Form form, Hold hold, uint32_t kind) {
    Shape *shape = add_slot_array(family, WORD * (3 + below(random, 3)), kind);
    scatter_fields(random, &shape->fixed, 3 * WORD, 1);
    shape->form = form;
    shape->hold = hold;
    if (kind == GC_SLOT_AMBIGUOUS) shape->flags |= GC_LAYOUT_PINS;
}

static void add_traced_shapes(Random *random) {
    for (Form form = FORM_TRACED; form <= FORM_TABLE; form++) {
        bool inside = form == FORM_TRACED;
        add_traced(random, inside ? "traced" : "table", form, HOLD_STRONG, pick_kind(random));
        if (enabled(FEATURE_WEAK))
            add_traced(random, inside ? "weak-traced" : "weak-table", form, HOLD_WEAK,
                       (uint32_t)below(random, 2));
        if (enabled(FEATURE_EPHEMERONS))
            add_traced(random, inside ? "keyed-traced" : "keyed-table", form, HOLD_EPHEMERON,
                       (uint32_t)below(random, 2));
    }
    if (enabled(FEATURE_AMBIGUOUS) && chance(random, 50))
        add_traced(random, "pinning-table", FORM_TABLE, HOLD_STRONG, GC_SLOT_AMBIGUOUS);
}

static void vary(Random *random, Shape *shape) {
    if (enabled(FEATURE_ALIGNED) && chance(random, 20))
        shape->alignment = (size_t)16 << below(random, 3);
    if (enabled(FEATURE_IMMOVABLE) && chance(random, 6)) shape->flags |= GC_LAYOUT_IMMOVABLE;
    if (world.plan.conservative_layouts && shape->form == FORM_DESCRIBED && chance(random, 70))
        shape->flags |= GC_LAYOUT_CONSERVATIVE;
}

static size_t describe_fields(const Record *record, size_t *offsets) {
    for (size_t index = 0; index < record->count; index++) {
        Field field = record->fields[index];
        offsets[index] = field.kind == GC_SLOT_VALUE      ? GC_VALUE(field.offset)
                         : field.kind == GC_SLOT_INTERIOR ? GC_INTERIOR(field.offset)
                                                          : field.offset;
    }
    return record->count;
}

static void register_shape(Shape *shape) {
    size_t refs[MAX_FIELDS], element_refs[MAX_FIELDS];
    gc_layout_desc desc = {.name = shape->name,
                           .size = shape->fixed.size,
                           .refs = refs,
                           .element_size = shape->form == FORM_TABLE ? 0 : shape->element.size,
                           .element_refs = element_refs,
                           .alignment = shape->alignment,
                           .flags = shape->flags};
    if (!(shape->flags & GC_LAYOUT_CONSERVATIVE)) {
        desc.ref_count = describe_fields(&shape->fixed, refs);
        if (shape->form == FORM_DESCRIBED)
            desc.element_ref_count = describe_fields(&shape->element, element_refs);
    }
    table_describe(shape, &desc);
    shape->layout = gc_layout_register(world.heap, &desc);
    EXPECT(shape->layout, NOTHING, "layout %s was refused: %s", shape->name, gc_last_error());
}

void shapes_register(void) {
    Random random = random_for(world.plan.seed, "shapes", 0);
    add_plain_shapes(&random);
    add_random_shapes(&random);
    if (enabled(FEATURE_TABLES)) add_traced_shapes(&random);
    for (Shape *shape = shapes; shape < shapes + shape_count; shape++) {
        if (shape > leaf_shape) vary(&random, shape);
        register_shape(shape);
    }
}

const Shape *shape_of(const void *object) {
    return &shapes[gc_layout_index_of(object) - gc_layout_index(shapes[0].layout)];
}

/* The bigger a fixed part, the rarer it is, so that small objects make up much of the heap. */
const Shape *shape_pick(Random *random, size_t max_size) {
    for (;;) {
        const Shape *shape = &shapes[below(random, shape_count)];
        if (shape->fixed.size > max_size) return pair_shape;
        if (below(random, shape->fixed.size + shape->element.size) < 128) return shape;
    }
}

size_t shape_size(const Shape *shape, size_t length) {
    bool inside = shape->form == FORM_DESCRIBED || shape->form == FORM_TRACED;
    return shape->fixed.size + (inside ? length * shape->element.size : 0);
}

static size_t near(Random *random, size_t boundary) {
    return boundary - 3 * WORD + below(random, 6 * WORD);
}

static size_t pick_large_size(Random *random, const Shape *shape) {
    if (chance(random, 50)) return below(random, (size_t)32 * KB << below(random, 6));
    size_t longest_inline = shape->fixed.size + UINT16_MAX * shape->element.size;
    return near(random, ONE_OF(random, size_t, 8 * KB, LARGE_THRESHOLD, LARGE_THRESHOLD,
                               LARGE_THRESHOLD + KB, 32 * KB, REGION / 2, REGION, 2 * REGION,
                               longest_inline));
}

size_t shape_pick_length(const Shape *shape, Random *random, size_t max_size,
                         unsigned large_permille) {
    size_t element = shape->element.size, fixed = shape->fixed.size;
    if (element == 0) return 0;
    size_t size = fixed + below(random, 6 * (element < WORD ? WORD : element));
    if (shape->hold == HOLD_EPHEMERON) size += 4 * element;
    if (below(random, 1000) < large_permille) size = pick_large_size(random, shape);
    else if (chance(random, 4)) size = near(random, (size_t)CARD << below(random, 7));
    size = smaller(size, shape->form == FORM_DESCRIBED ? max_size : smaller(max_size, 20 * KB));
    size_t length = size > fixed ? (size - fixed) / element : 0;
    return shape->hold == HOLD_EPHEMERON ? length & ~(size_t)1 : length;
}
