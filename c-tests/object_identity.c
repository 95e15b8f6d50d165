/* What an object keeps through moves: its alignment, host bits, layout and identity hash. */
#include "each_collection.h"

enum { COUNT = 4000, KEPT = 0 };

typedef struct {
    gc_header header;
    uint8_t first, at[];
} Aligned;

static gc_layout aligned_layouts[4];
static void *aligned[COUNT];

static size_t alignment_at(size_t index) { return (size_t)8 << index % 4; }
static size_t length_at(size_t index) { return index % 401 == 0 ? 16300 + index / 20 : index % 53; }

static void build_aligned(void) {
    for (size_t index = 0; index < COUNT; index++) {
        Aligned *bytes = aligned[index] = new_array(aligned_layouts[index % 4], length_at(index));
        CHECK_THAT(((uintptr_t)bytes + heap_values->offset) % alignment_at(index), ==, 0);
        CHECK_THAT(gc_host_bits(bytes), ==, index % 4);
        memset(bytes->at, (int)index, length_at(index));
        gc_set_host_bits(bytes, (uint8_t)(index * 7));
        add_spacer();
    }
}

static void check_aligned(void) {
    for (size_t index = 0; index < COUNT; index++) {
        Aligned *bytes = aligned[index];
        CHECK_THAT(((uintptr_t)bytes + heap_values->offset) % alignment_at(index), ==, 0);
        CHECK_THAT(gc_host_bits(bytes), ==, (uint8_t)(index * 7));
        CHECK(gc_layout_of(heap, bytes) == aligned_layouts[index % 4]);
        CHECK_THAT(gc_array_length(bytes), ==, length_at(index));
        for (size_t at = 0; at < length_at(index); at++) CHECK(bytes->at[at] == (uint8_t)index);
    }
}

static void move_aligned_objects(void) {
    for (size_t index = 0; index < 4; index++)
        aligned_layouts[index] = define_layout((gc_layout_desc){.name = "Aligned",
                                                                .size = offsetof(Aligned, at),
                                                                .element_size = 1,
                                                                .host_bits = index,
                                                                .alignment = alignment_at(index)});
    CHECK(gc_roots_add_kind(heap, aligned, COUNT, GC_SLOT_INTERIOR) == 0);
    survives_each_collection(build_aligned, check_aligned);
    if (!rung_is(HAS_YOUNG)) return;
    spacer_count = 0;
    build_aligned();
    for (int age = 0; age < 6; age++) {
        collect(GC_CAUSE_YOUNG);
        check_aligned();
    }
}

static void alignment_host_bits_and_layout_survive_moves(void) {
    heap_values = &(gc_values){0};
    on_rungs(ANY, "verify=on", move_aligned_objects);
}

static void alignment_counts_from_past_the_header(void) {
    heap_values = &(gc_values){.offset = 8};
    on_rungs(ANY, "", move_aligned_objects);
}

static void layouts_are_read_back_only_from_objects(void) {
    open_heap("mode=generational");
    Node *node = new_node(1), outside = {0};
    CHECK(gc_layout_of(heap, node) == node_layout && !gc_has_layout(node, refs_layout));
    CHECK_THAT(gc_layout_index_of(new_refs(3)), ==, gc_layout_index(node_layout) + 1);
    CHECK(gc_layout_of(heap, &outside) == 0 && error_says("not an object"));
    CHECK(gc_layout_of(heap, NULL) == 0);
    CHECK(gc_identity_hash(self, &outside) == 0 && error_says("gc_identity_hash"));
}

/* Sizes within two words of each power of two, which covers cards, granules, buffers and regions.
 */
enum { BOUNDARIES = 15, SIZES = BOUNDARIES * 5, HASHED = 4 * SIZES };

static uint64_t hashes[HASHED];

static size_t boundary_length(size_t index) {
    return ((size_t)32 << index % SIZES / 5) + index % 5 * 8 - 16 - sizeof(Bytes);
}

static uint8_t seed_at(size_t index) { return (uint8_t)(index % 200); }

static void build_hashed(void) {
    roots[KEPT] = new_refs(2 * HASHED);
    for (size_t index = 0; index < HASHED; index++) {
        Bytes *bytes = new_bytes(boundary_length(index), seed_at(index));
        CHECK((hashes[index] = gc_identity_hash(self, bytes)) != 0);
        set_element(&roots[KEPT], 2 * index, bytes);
        set_element(&roots[KEPT], 2 * index + 1, new_node(index));
        for (int spacer = 0; spacer < 16; spacer++) add_spacer();
    }
}

static void check_hashed(void) {
    for (size_t index = 0; index < HASHED; index++) {
        Bytes *bytes = element(roots[KEPT], 2 * index);
        CHECK_THAT(gc_identity_hash(self, bytes), ==, hashes[index]);
        check_bytes(bytes, boundary_length(index), seed_at(index));
        check_node(element(roots[KEPT], 2 * index + 1), index);
    }
}

static void check_hashed_through_more_moves(void) {
    static const gc_cause causes[] = {GC_CAUSE_YOUNG, GC_CAUSE_YOUNG, GC_CAUSE_EXPLICIT};
    for (size_t index = 0; index < COUNT_OF(causes); index++) {
        check_hashed();
        collect(causes[index]);
    }
    check_hashed();
}

ON_RUNGS(hashes_near_size_boundaries_survive_moves, ANY, "verify=on") {
    through_each_collection(
        (scenario){build_hashed, check_hashed, check_hashed_through_more_moves});
}

enum { MANY = 200000 };

static _Atomic uint64_t first_seen[MANY];

static void hash_all(size_t who) {
    for (size_t step = 0; step < MANY; step++) {
        size_t index = who % 2 ? step : MANY - 1 - step;
        uint64_t hash = gc_identity_hash(self, element(roots[KEPT], index)), earlier = 0;
        if (!atomic_compare_exchange_strong(&first_seen[index], &earlier, hash))
            CHECK_THAT(hash, ==, earlier);
        new_node(0);
        if (step % 70000 == who * 1000) collect(GC_CAUSE_YOUNG);
    }
}

static void threads_agree_on_hashes_while_workers_move_them(void) {
    open_heap("workers=4,young=32m,mode=concurrent,heuristics=aggressive");
    make_table(&roots[KEPT], MANY);
    run_peers(4, hash_all);
    collect(GC_CAUSE_EXPLICIT);
    hash_all(0);
    CHECK_THAT(STAT(PARALLEL_PAUSES), >, 0);
}

/* Young collections reuse addresses, so this fails for a hash of the address alone. */
static void hashes_are_mixed_and_rarely_repeat(void) {
    enum { BUCKETS = 64, SAMPLES = 64000 };
    static size_t low[BUCKETS], high[BUCKETS];
    uint64_t at_start[100];
    open_heap("stacks=precise");
    roots[KEPT] = new_refs(COUNT_OF(at_start));
    for (size_t round = 0; round < COUNT_OF(at_start); round++) {
        collect(GC_CAUSE_YOUNG);
        set_element(&roots[KEPT], round, new_node(round));
        at_start[round] = gc_identity_hash(self, element(roots[KEPT], round));
        for (size_t earlier = 0; earlier < round; earlier++)
            CHECK(at_start[earlier] != at_start[round]);
    }
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        uint64_t hash = gc_identity_hash(self, new_node(0));
        low[hash % BUCKETS]++;
        high[(hash >> 24) % BUCKETS]++;
    }
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        CHECK_THAT(low[bucket], >, SAMPLES / BUCKETS * 3 / 4);
        CHECK_THAT(high[bucket], >, SAMPLES / BUCKETS * 3 / 4);
    }
}

TEST_MAIN(CASE(alignment_host_bits_and_layout_survive_moves),
          CASE(alignment_counts_from_past_the_header),
          CASE(layouts_are_read_back_only_from_objects),
          CASE(hashes_near_size_boundaries_survive_moves),
          CASE(threads_agree_on_hashes_while_workers_move_them),
          CASE(hashes_are_mixed_and_rarely_repeat))
