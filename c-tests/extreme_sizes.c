/* Objects that are awkwardly large, impossibly large, or just very large. */
#include "rungs.h"
#include "usage.h"

enum { KEPT = 0, LARGE = 1 };

static size_t fill_with(size_t length) {
    size_t count = 0;
    roots[KEPT] = new_refs(256);
    for (Bytes *bytes; (bytes = gc_alloc_array(self, bytes_layout, length)); count++) {
        memset(bytes->at, (int)count, length);
        set_element(&roots[KEPT], count, bytes);
    }
    return count;
}

ON_RUNGS(objects_just_over_a_region_waste_little, ANY, "max-heap=32m") {
    CHECK_THAT(fill_with(REGION_BYTES) * REGION_BYTES, >, 32 * MB / 10 * 9);
}

ON_RUNGS(freeing_every_other_one_makes_room_for_a_large_one, MOVES | PRECISE, "max-heap=32m") {
    size_t count = fill_with(REGION_BYTES);
    thin_table(&roots[KEPT], 2);
    roots[LARGE] = new_bytes(13 * MB, 200);
    for (size_t index = 0; index < count; index += 2)
        check_bytes(element(roots[KEPT], index), REGION_BYTES, (uint8_t)index);
}

ON_RUNGS(the_impossible_fail_at_once_and_the_possible_succeeds, ANY, "max-heap=64m,min-heap=1m") {
    static const size_t lengths[] = {SIZE_MAX,        SIZE_MAX - 7, SIZE_MAX / 2, SIZE_MAX / 8 + 1,
                                     (size_t)1 << 32, UINT32_MAX,   64 * MB};
    gc_layout wide = define_layout((gc_layout_desc){.size = 8, .element_size = 1024 * MB});
    uint64_t pauses = STAT(PAUSES);
    for (size_t index = 0; index < COUNT_OF(lengths); index++) {
        CHECK(gc_alloc_array(self, bytes_layout, lengths[index]) == NULL && error_says("gc_alloc"));
        CHECK(gc_alloc_array(self, refs_layout, lengths[index]) == NULL);
        CHECK(gc_alloc_tlab(self, wide, lengths[index]) == NULL);
    }
    CHECK(gc_alloc_array(self, wide, 4) == NULL);
    CHECK_THAT(STAT(PAUSES), ==, pauses);
    grow_list(&roots[KEPT], 1000);
    CHECK_THAT(STAT(CAPACITY_BYTES), <, 56 * MB);
    roots[LARGE] = new_bytes(56 * MB, 1);
    make_garbage(16 * MB);
    check_list(&roots[KEPT], 1000);
    check_bytes(roots[LARGE], 56 * MB, 1);
}

enum { HUGE_LENGTH = 25000000, DISTINCT = 5000000 };

static void a_huge_array_costs_only_its_dirty_slots(void) {
    open_heap("max-heap=1g,workers=2,stacks=precise");
    roots[KEPT] = new_refs(HUGE_LENGTH);
    for (size_t index = 0; index < HUGE_LENGTH; index++)
        set_element(&roots[KEPT], index,
                    index < DISTINCT ? new_node(index) : element(roots[KEPT], index - DISTINCT));
    /* A mark stack that took every element at once would need 40 MB or more. */
    size_t peak = process_status("VmHWM:") * KB, side_tables = STAT(USED_BYTES) / 16;
    uint64_t parallel = STAT(PARALLEL_PAUSES);
    COLLECT(EXPLICIT);
    CHECK_THAT(STAT(PARALLEL_PAUSES), >, parallel);
    run_cycle();
    CHECK_THAT(process_status("VmHWM:") * KB, <, peak + side_tables + 12 * MB);

    for (size_t index = 0; index < HUGE_LENGTH; index += HUGE_LENGTH / 20) {
        uint64_t cards = STAT(CARDS_SCANNED), chunks = STAT(CHUNKS_CLAIMED);
        set_element(&roots[KEPT], index, new_node(index));
        COLLECT(YOUNG);
        check_node(element(roots[KEPT], index), index);
        CHECK_THAT(STAT(CARDS_SCANNED) - cards, <=, MAX_AGE + 1);
        CHECK_THAT(STAT(CHUNKS_CLAIMED) - chunks, <=, MAX_AGE + 1);
    }
}

TEST_MAIN(CASE(objects_just_over_a_region_waste_little),
          CASE(freeing_every_other_one_makes_room_for_a_large_one),
          CASE(the_impossible_fail_at_once_and_the_possible_succeeds),
          CASE(a_huge_array_costs_only_its_dirty_slots))
