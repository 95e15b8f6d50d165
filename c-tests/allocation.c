/* Layouts, and what the allocation calls return. */
#include "fixture.h"

static void two_locals_are_a_whole_integration(void) {
    open_heap("max-heap=256m");
    Node *first = new_node(1), *second = new_node(2);
    gc_store(self, &first->left, second);
    COLLECT(EXPLICIT);
    make_garbage(MB);
    check_node(first, 1);
    check_node(first->left, 2);
    CHECK(!first->right);
}

static void check_zeroed_then_soil(size_t length) {
    Bytes *bytes = gc_alloc_array(self, bytes_layout, length);
    check_bytes(bytes, length, 0);
    CHECK_THAT((uintptr_t)bytes % 8, ==, 0);
    memset(bytes->at, 0x7f, length);
    if (length % 5 == 0) roots[length / 5 % ROOT_COUNT] = bytes;
}

/* Which thread zeroes a region is a race, so this goes on until both have done plenty. */
static void eden_is_zero_when_a_spare_cpu_has_zeroed_it(void) {
    open_heap("young=4m");
    uint64_t wanted = STAT(WORKERS) > 1 ? 64 * MB : 0;
    for (size_t round = 0; STAT(ZEROED_AHEAD_BYTES) < wanted || STAT(TLAB_BYTES) < 128 * MB;
         round++)
        check_zeroed_then_soil(round % 64 ? round % 1021 : round * 7 % (600 * KB));
    CHECK(wanted || STAT(ZEROED_AHEAD_BYTES) == 0);
}

static void reused_memory_is_zeroed(void) {
    const char *options[] = {"", "verify=on", "tlab=off", "mode=passive", "moving=off"};
    for (size_t index = 0; index < COUNT_OF(options); index++) {
        open_heap("max-heap=8m,%s", options[index]);
        for (size_t round = 0; round < 20000; round++) {
            check_zeroed_then_soil(round % 1021);
            if (round % 32 == 0) check_zeroed_then_soil(round * 7 % (100 * KB));
            if (round % 5000 == 0) COLLECT(EXPLICIT);
        }
        CHECK_THAT(STAT(COLLECTIONS), >, 4);
        close_heap();
    }
}

static void arrays_keep_their_length_at_every_boundary(void) {
    const size_t boundaries[] = {9, 2 * KB, 8 * KB, 16 * KB, 64 * KB, REGION_BYTES};
    enum { SPREAD = 19 };
    open_heap("verify=on,stacks=precise");
    roots[0] = new_refs(SPREAD);
    for (size_t index = 0; index < COUNT_OF(boundaries); index++) {
        size_t least = boundaries[index] - SPREAD / 2;
        for (uint8_t at = 0; at < SPREAD; at++)
            set_element(&roots[0], at, new_bytes(least + at, at));
        COLLECT(YOUNG);
        COLLECT(EXPLICIT);
        for (uint8_t at = 0; at < SPREAD; at++) check_bytes(element(roots[0], at), least + at, at);
    }
    CHECK_THAT(gc_array_length(new_node(0)), ==, 0);
}

typedef struct {
    gc_header header;
    uint64_t plain;
    Node *name;
    struct {
        Node *key;
        uint64_t hash;
        Node *value;
    } rows[];
} Table;

static void fixed_slots_and_element_slots_are_traced(void) {
    open_heap("verify=on,stacks=precise");
    size_t refs[] = {offsetof(Table, name)}, element_refs[] = {0, 16};
    gc_layout layout = gc_layout_register(heap, &(gc_layout_desc){.name = "Table",
                                                                  .size = sizeof(Table),
                                                                  .refs = refs,
                                                                  .ref_count = 1,
                                                                  .element_size = 24,
                                                                  .element_refs = element_refs,
                                                                  .element_ref_count = 2});
    /* The library has its own copy of the offsets. */
    explicit_bzero(refs, sizeof refs);
    explicit_bzero(element_refs, sizeof element_refs);
    Table *table = NULL;
    CHECK(gc_roots_add(heap, &table, 1) == 0);
    for (size_t length = 1; length <= 100000; length *= 10) {
        CHECK((table = gc_alloc_array(self, layout, length)));
        table->plain = length;
        GC_SET(self, table->name, new_node(length));
        for (size_t row = 0; row < length; row++) {
            GC_SET(self, table->rows[row].key, new_node(row));
            GC_SET(self, table->rows[row].value, new_node(2 * row));
            table->rows[row].hash = row;
        }
        COLLECT(YOUNG);
        COLLECT(EXPLICIT);
        check_node(table->name, table->plain);
        for (size_t row = 0; row < length; row++) {
            check_node(table->rows[row].key, table->rows[row].hash);
            check_node(table->rows[row].value, 2 * row);
        }
    }
}

static void a_fixed_part_may_have_any_size(void) {
    const size_t sizes[] = {8, 9, 20, 16 * KB, 16 * KB + 8, 64 * KB + 8, MB};
    open_heap("verify=on,stacks=precise");
    for (size_t index = 0; index < COUNT_OF(sizes); index++) {
        gc_layout layout = gc_layout_register(heap, &(gc_layout_desc){.size = sizes[index]});
        CHECK(layout && (roots[index] = gc_alloc(self, layout)));
        memset((char *)roots[index] + 8, 'a' + (int)index, sizes[index] - 8);
    }
    COLLECT(YOUNG);
    COLLECT(EXPLICIT);
    for (size_t index = 0; index < COUNT_OF(sizes); index++)
        for (size_t at = 8; at < sizes[index]; at++)
            CHECK_THAT(((char *)roots[index])[at], ==, 'a' + index);
}

static void a_descriptor_may_be_older_or_newer_than_the_library(void) {
    struct {
        gc_layout_desc known;
        uint64_t added;
    } desc = {.known = {.name = "Grown", .size = 16}};
    open_heap("verify=on");
    CHECK(gc_layout_register_sized(heap, &desc.known, sizeof desc));
    desc.added = 1;
    CHECK(!gc_layout_register_sized(heap, &desc.known, sizeof desc));

    size_t old_size = offsetof(gc_layout_desc, alignment);
    memset((char *)&desc + old_size, 0xff, sizeof desc - old_size);
    gc_layout layout = gc_layout_register_sized(heap, &desc.known, old_size);
    CHECK(layout && (roots[0] = gc_alloc(self, layout)));
    COLLECT(EXPLICIT);
    CHECK(gc_has_layout(roots[0], layout));
}

static void a_refused_layout_is_zero_with_a_reason(void) {
    open_heap("max-heap=8m");
    CHECK(!gc_layout_register(heap, &(gc_layout_desc){.name = "Headless", .size = 4}));
    CHECK(strstr(gc_last_error(), "size"));
}

static void the_heap_stays_usable_after_null(void) {
    open_heap("max-heap=8m,stacks=precise");
    for (int round = 0; round < 3; round++) {
        size_t count = 0;
        for (Node *node; (node = gc_alloc(self, node_layout)); roots[0] = node) {
            node->id = count++;
            node->left = roots[0];
        }
        CHECK(strstr(gc_last_error(), "memory"));
        CHECK(!gc_alloc_array(self, bytes_layout, MB));
        check_list(&roots[0], count);
        roots[0] = NULL;
        check_bytes(new_bytes(4 * MB, 1), 4 * MB, 1);
    }
}

/* The latest allocation may be large, or old from birth, and still needs no barrier. */
static void the_latest_allocation_takes_plain_stores(void) {
    open_heap("verify=on,stacks=precise");
    gc_layout immovable = register_node(heap, GC_LAYOUT_IMMOVABLE);
    roots[0] = new_node(7);
    Refs *large = roots[1] = new_refs(MB);
    large->at[MB - 1] = roots[0];
    roots[0] = new_node(8);
    Node *old = roots[2] = new_node_of(immovable, 0);
    old->right = roots[0];
    roots[0] = NULL;
    collect_young(MAX_AGE + 1);
    check_node(element(roots[1], MB - 1), 7);
    check_node(((Node *)roots[2])->right, 8);
}

TEST_MAIN(CASE(two_locals_are_a_whole_integration), CASE(reused_memory_is_zeroed),
          CASE(eden_is_zero_when_a_spare_cpu_has_zeroed_it),
          CASE(arrays_keep_their_length_at_every_boundary),
          CASE(fixed_slots_and_element_slots_are_traced), CASE(a_fixed_part_may_have_any_size),
          CASE(a_descriptor_may_be_older_or_newer_than_the_library),
          CASE(a_refused_layout_is_zero_with_a_reason), CASE(the_heap_stays_usable_after_null),
          CASE(the_latest_allocation_takes_plain_stores))
