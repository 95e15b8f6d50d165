/* Tagged, boxed, offset and interior references. */
#include "each_collection.h"

enum { COUNT = 3000 };

#define QUIET_NAN UINT64_C(0x7ffc000000000000)
#define BOXED (UINT64_C(0x8000000000000000) | QUIET_NAN)

typedef struct {
    gc_values values;
    uint64_t tags[2];   /* Two ways to mark a reference. */
    uint64_t decoy_tag; /* Makes an address into a word that is no reference. */
} Encoding;

static const Encoding encodings[] = {
    {{.mask = 1, .pattern = 0, .cleared = 0xff}, {0, 6}, 1},
    {{.low_tags = 1 << 3 | 1 << 5, .cleared = 0xe}, {3, 5}, 0},
    {{.mask = BOXED, .pattern = BOXED, .cleared = QUIET_NAN | 1},
     {BOXED, BOXED | UINT64_C(1) << 48},
     0},
    {{.mask = 3, .pattern = 1, .offset = 8}, {1, 5}, 2},
};

static const Encoding *encoding;

typedef struct {
    gc_header header;
    uint64_t value, decoy;
    void *plain;
    uint64_t elements[];
} Box;

static gc_layout box_layout;
static uint64_t value_roots[COUNT], decoys[COUNT];

static void *reference_to(void *object) { return (char *)object + encoding->values.offset; }

static uint64_t encode(void *object, size_t which) {
    return (uint64_t)reference_to(object) | encoding->tags[which % 2];
}

static void *decode(uint64_t value, size_t which) {
    const uint64_t address_bits = UINT64_C(0x0000fffffffffff8);
    CHECK_THAT(value & ~address_bits, ==, encoding->tags[which % 2]);
    return (void *)((value & address_bits) - encoding->values.offset);
}

static void define_box(void) {
    size_t refs[] = {GC_VALUE(offsetof(Box, value)), GC_VALUE(offsetof(Box, decoy)),
                     offsetof(Box, plain)};
    box_layout = define_layout((gc_layout_desc){.name = "Box",
                                                .size = sizeof(Box),
                                                .refs = refs,
                                                .ref_count = 3,
                                                .element_size = 8,
                                                .element_refs = (size_t[]){GC_VALUE(0)},
                                                .element_ref_count = 1});
    CHECK(gc_roots_add_kind(heap, value_roots, COUNT, GC_SLOT_VALUE) == 0);
}

static Box *box_at(size_t index) { return decode(value_roots[index], index); }

static void fill_box(size_t index) {
    Node *node = new_node(index);
    GC_SET(self, box_at(index)->value, encode(node, index + 1));
    decoys[index] = (uint64_t)reference_to(node) | encoding->decoy_tag;
    GC_SET(self, box_at(index)->decoy, decoys[index]);
    node = new_node(index + 1);
    GC_SET(self, box_at(index)->plain, reference_to(node));
    node = new_node(index + 2);
    gc_store_word(self, &box_at(index)->elements[index % 3], encode(node, index));
}

static void build_boxes(void) {
    for (size_t index = 0; index < COUNT; index++) {
        value_roots[index] = encode(new_array(box_layout, 3), index);
        fill_box(index);
        add_spacer();
    }
}

static void check_boxes(void) {
    for (size_t index = 0; index < COUNT; index++) {
        Box *box = box_at(index);
        check_node(decode(gc_load_value(self, &box->value), index + 1), index);
        CHECK_THAT(gc_load_value(self, &box->decoy), ==, decoys[index]);
        check_node((Node *)((char *)GC_GET(self, box->plain) - encoding->values.offset), index + 1);
        check_node(decode(gc_load_value_call(self, &box->elements[index % 3]), index), index + 2);
    }
}

static void with_each_encoding(unsigned needs, void (*body)(void)) {
    for (encoding = encodings; encoding < encodings + COUNT_OF(encodings); encoding++) {
        heap_values = &encoding->values;
        on_rungs(needs, "verify=on", body);
    }
}

#define WITH_EACH_ENCODING(name, needs) \
    static void name##_body(void); \
    static void name(void) { with_each_encoding(needs, name##_body); } \
    static void name##_body(void)

WITH_EACH_ENCODING(tags_survive_moves_and_decoys_are_left_alone, ANY) {
    define_box();
    survives_each_collection(build_boxes, check_boxes);
}

WITH_EACH_ENCODING(barrier_sees_young_values_in_old_boxes, HAS_YOUNG) {
    define_box();
    for (size_t index = 0; index < COUNT; index++)
        value_roots[index] = encode(new_array(box_layout, 3), index);
    collect(GC_CAUSE_EXPLICIT);
    for (size_t index = 0; index < COUNT; index++) fill_box(index);
    for (int age = 0; age < 6; age++) {
        collect(GC_CAUSE_YOUNG);
        check_boxes();
    }
}

WITH_EACH_ENCODING(weak_values_keep_their_tag_then_become_cleared, PRECISE) {
    define_box();
    value_roots[0] = encode(new_node(7), 1);
    void *weak = gc_weak_create(self, value_roots[0]);
    value_roots[1] = encode(weak, 0);
    collect(GC_CAUSE_YOUNG);
    CHECK_THAT(gc_weak_get(self, decode(value_roots[1], 0), NULL), ==, value_roots[0]);
    value_roots[0] = (uint64_t)reference_to(decode(value_roots[0], 1)) | encoding->decoy_tag;
    collect(GC_CAUSE_EXPLICIT);
    CHECK_THAT(gc_weak_get(self, decode(value_roots[1], 0), NULL), ==, encoding->values.cleared);
}

WITH_EACH_ENCODING(encoded_locals_keep_objects_in_place, CONSERVATIVE) {
    volatile uint64_t locals[64];
    for (size_t index = 0; index < COUNT_OF(locals); index++) {
        make_garbage(1024);
        locals[index] = encode(new_node(index), index);
    }
    collect(GC_CAUSE_YOUNG);
    run_cycle_with(NULL);
    collect(GC_CAUSE_EXPLICIT);
    for (size_t index = 0; index < COUNT_OF(locals); index++)
        check_node(decode(locals[index], index), index);
}

/* An instruction pointer into a separate code object, and an upvalue closed over its own field. */
typedef struct {
    gc_header header;
    uint8_t *instruction;
    uint64_t *location;
    uint64_t closed;
} Activation;

static gc_layout activation_layout;
static uint64_t open_variable = 42;

static size_t code_length(size_t index) {
    return index % 500 == 0 ? 40000 + index : 1 + index % 90;
}
static size_t code_offset(size_t index) { return index % 2 ? code_length(index) - 1 : 0; }

static void build_activations(void) {
    roots[0] = new_refs(COUNT);
    for (size_t index = 0; index < COUNT; index++) {
        set_element(&roots[0], index, new_object(activation_layout));
        Bytes *code = new_bytes(code_length(index), 0);
        code->at[code_offset(index)] = (uint8_t)index;
        Activation *activation = element(roots[0], index);
        GC_SET(self, activation->instruction, &code->at[code_offset(index)]);
        GC_SET(self, activation->location, index % 3 ? &activation->closed : &open_variable);
        add_spacer();
    }
}

static void check_activations(void) {
    for (size_t index = 0; index < COUNT; index++) {
        Activation *activation = element(roots[0], index);
        uint8_t *instruction = GC_GET(self, activation->instruction);
        CHECK_THAT(*instruction, ==, (uint8_t)index);
        void *code = instruction - code_offset(index) - sizeof(Bytes);
        CHECK(gc_has_layout(code, bytes_layout) && gc_array_length(code) == code_length(index));
        uint64_t *location = GC_GET(self, activation->location);
        CHECK(location == (index % 3 ? &activation->closed : &open_variable));
    }
}

ON_RUNGS(interior_offsets_survive_moves, ANY, "verify=on") {
    size_t refs[] = {GC_INTERIOR(offsetof(Activation, instruction)),
                     GC_INTERIOR(offsetof(Activation, location))};
    activation_layout = define_layout((gc_layout_desc){
        .name = "Activation", .size = sizeof(Activation), .refs = refs, .ref_count = 2});
    survives_each_collection(build_activations, check_activations);
}

static void impossible_encodings_are_refused(void) {
    static const struct {
        gc_values values;
        const char *field;
    } bad[] = {
        {{.mask = 1, .pattern = 2}, "pattern"},
        {{.mask = 0xff}, "mask"},
        {{.low_tags = 256}, "low_tags"},
        {{.mask = 1, .pattern = 1, .low_tags = 1 << 2}, "low_tags"},
        {{.offset = 16}, "offset"},
    };
    for (size_t index = 0; index < COUNT_OF(bad); index++) {
        CHECK(gc_heap_create_with_values("", &bad[index].values) == NULL);
        CHECK(error_says(bad[index].field));
    }
}

TEST_MAIN(CASE(tags_survive_moves_and_decoys_are_left_alone),
          CASE(barrier_sees_young_values_in_old_boxes),
          CASE(weak_values_keep_their_tag_then_become_cleared),
          CASE(encoded_locals_keep_objects_in_place), CASE(interior_offsets_survive_moves),
          CASE(impossible_encodings_are_refused))
