/* The last resort: a sliding compaction that needs no free space and works around pins. */
#include "fixture.h"

static const size_t HEAP_BYTES = 16 * MB;

/* Keeps two objects in three until NULL, and returns the bytes kept. Sizes include the header. */
static size_t fill_with(size_t least, size_t spread) {
    size_t kept = 0, found = 0;
    for (size_t round = 0;; round++) {
        size_t length = (least + (size_t)random() % (spread + 1)) / 8 - 1;
        Refs *object = gc_alloc_array(self, refs_layout, length);
        if (!object) break;
        if (round % 3 == 2) continue;
        object->at[0] = roots[0];
        roots[0] = object;
        kept += 8 * (length + 1);
    }
    for (Refs *object = roots[0]; object; object = element(object, 0))
        found += 8 * (gc_array_length(object) + 1);
    CHECK_THAT(found, ==, kept);
    return kept;
}

static void check_fills(const char *options, size_t least, size_t spread) {
    open_heap("max-heap=%zu,%s", HEAP_BYTES, options);
    size_t percent = fill_with(least, spread) * 100 / HEAP_BYTES;
    if (percent < 90) fprintf(stderr, "%zu+%zu bytes, \"%s\"\n", least, spread, options);
    CHECK_THAT(percent, >=, 90);
    CHECK_THAT(STAT(FULL_COLLECTIONS), >=, 1);
    CHECK_THAT(STAT(COMMITTED_BYTES), <=, HEAP_BYTES);
    close_heap();
}

static void over_nine_tenths_can_be_live_at_any_object_size(void) {
    const size_t sizes[] = {16,          72,           1000,     9000,  16 * KB,
                            16 * KB + 8, 129 * KB + 8, 257 * KB, MB + 8};
    for (size_t index = 0; index < COUNT_OF(sizes); index++) check_fills("", sizes[index], 0);
}

static void over_nine_tenths_can_be_live_in_any_mode(void) {
    const char *options[] = {"workers=0", "workers=4", "young=4m", "mode=concurrent",
                             "mode=passive"};
    for (size_t index = 0; index < COUNT_OF(options); index++) {
        check_fills(options[index], 16, 500);
        check_fills(options[index], 16, 40 * KB);
    }
}

static void objects_slide_together_in_their_order(void) {
    enum { LENGTH = 200000 };
    size_t adjacent = 0;
    open_heap("young=32m,stacks=precise,verify=on,workers=4");
    make_table(&roots[0], LENGTH);
    thin_table(&roots[0], 2);
    COLLECT(EXPLICIT);
    check_table(&roots[0], 2);
    for (size_t index = 2; index < LENGTH; index += 2)
        adjacent += element(roots[0], index) == (Node *)element(roots[0], index - 2) + 1;
    CHECK_THAT(adjacent, >, LENGTH / 2 - 100);
    CHECK_THAT(STAT(PARALLEL_PAUSES), ==, 1);
}

static void pins_stay_while_the_rest_slides_around_them(void) {
    enum { LENGTH = 200000, STRIDE = 3000 };
    void *pinned[LENGTH / STRIDE + 1];
    open_heap("max-heap=16m,young=12m,stacks=precise,verify=on");
    make_table(&roots[0], LENGTH);
    for (size_t index = 0; index < LENGTH; index += STRIDE)
        CHECK(gc_pin(self, pinned[index / STRIDE] = element(roots[0], index)) == 0);
    thin_table(&roots[0], 4);
    COLLECT(EXPLICIT);
    grow_list(&roots[1], 11 * MB / sizeof(Node));
    for (size_t index = 0; index < LENGTH; index += STRIDE)
        CHECK(element(roots[0], index) == pinned[index / STRIDE]);
    check_table(&roots[0], 4);
}

static void large_objects_move_to_make_room(void) {
    enum { COUNT = 28, LENGTH = MB / 8 - 1 };
    open_heap("max-heap=32m,stacks=precise,verify=on");
    roots[0] = new_refs(COUNT);
    for (size_t index = 0; index < COUNT; index++) {
        roots[1] = new_refs(LENGTH);
        set_element(&roots[1], LENGTH - 1, new_node(index));
        set_element(&roots[0], index, roots[1]);
    }
    thin_table(&roots[0], 2);
    roots[1] = new_bytes(16 * MB, 1);
    for (size_t index = 0; index < COUNT; index += 2)
        check_node(element(element(roots[0], index), LENGTH - 1), index);
}

TEST_MAIN(CASE(over_nine_tenths_can_be_live_at_any_object_size),
          CASE(over_nine_tenths_can_be_live_in_any_mode),
          CASE(objects_slide_together_in_their_order),
          CASE(pins_stay_while_the_rest_slides_around_them), CASE(large_objects_move_to_make_room))
