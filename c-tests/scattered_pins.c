/* Pins cost their own bytes. A sparsely pinned object stays young; a densely pinned region is
 * promoted. */
#include "fixture.h"

static void thousands_of_pins_fit_in_a_few_regions(void) {
    enum { PINS = 4000 };
    static Node *held[PINS];
    open_heap("max-heap=16m,stacks=precise");
    CHECK(gc_roots_add_kind(heap, held, PINS, GC_SLOT_AMBIGUOUS) == 0);
    for (size_t index = 0; index < PINS; index++) {
        held[index] = new_node(index);
        make_garbage(64 * KB);
    }
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 0);
    run_cycle();
    CHECK_THAT(STAT(USED_BYTES), <, MB);

    grow_list(&roots[0], 14 * MB / sizeof(Node));
    check_list(&roots[0], 14 * MB / sizeof(Node));
    for (size_t index = 0; index < PINS; index++) check_node(held[index], index);
}

static void a_pin_in_every_region_leaves_eden_its_size(void) {
    open_heap("max-heap=32m,young=8m,stacks=precise");
    for (size_t index = 0; index < 200; index++) {
        CHECK(gc_pin(self, new_node(index)) == 0);
        make_garbage(REGION_BYTES);
    }
    COLLECT(YOUNG);
    uint64_t collections = STAT(COLLECTIONS);
    make_garbage(80 * MB);
    CHECK_THAT(STAT(COLLECTIONS) - collections, <=, 13);
    CHECK_THAT(STAT(PROMOTED_IN_PLACE_BYTES), ==, 0);
}

static void a_sparsely_pinned_object_stays_young_and_remembered(void) {
    open_heap("stacks=precise,verify=on");
    roots[0] = new_refs(1);
    COLLECT(EXPLICIT);
    Node *pinned = new_node(1);
    set_element(&roots[0], 0, pinned);
    CHECK(gc_pin(self, pinned) == 0);
    for (uint64_t round = 0; round < 3 * MAX_AGE; round++) {
        GC_SET(self, pinned->left, new_node(round));
        make_garbage(REGION_BYTES);
        COLLECT(YOUNG);
        check_node(pinned->left, round);
    }
    CHECK(gc_unpin(self, pinned) == 0);
    COLLECT(YOUNG);
    CHECK(element(roots[0], 0) != pinned);
    check_node(element(roots[0], 0), 1);
}

static void a_densely_pinned_region_is_promoted(void) {
    enum { PINS = 100 };
    open_heap("stacks=precise,verify=on");
    make_table(&roots[0], PINS);
    for (size_t index = 0; index < PINS; index++) CHECK(!gc_pin(self, element(roots[0], index)));
    for (size_t index = 0; index < PINS; index++) {
        Node *pinned = element(roots[0], index);
        GC_SET(self, pinned->left, new_node(index));
    }
    collect_young(MAX_AGE);
    CHECK_THAT(STAT(PROMOTED_IN_PLACE_BYTES), >=, PINS * sizeof(Node));
    uint64_t pinned = STAT(PINNED_OBJECTS);
    collect_young(MAX_AGE);
    CHECK_THAT(STAT(PINNED_OBJECTS), ==, pinned);
    for (size_t index = 0; index < PINS; index++)
        check_node(((Node *)element(roots[0], index))->left, index);
}

static void count_object(void *count, void *object, uint64_t layout, size_t bytes) {
    (void)object, (void)layout, (void)bytes;
    ++*(size_t *)count;
}

/* A pin keeps the region in use, with the remains of moved and dead objects around it. */
static void a_stale_word_revives_nothing_around_a_pin(void) {
    enum { OBJECTS = 1000 };
    static void *stale[OBJECTS];
    for (int verify = 0; verify < 2; verify++) {
        size_t reachable = 0;
        open_heap("stacks=precise,verify=%s", verify ? "on" : "off");
        make_table(&roots[0], OBJECTS);
        memcpy(stale, ((Refs *)roots[0])->at, sizeof stale);
        CHECK(gc_pin(self, stale[500]) == 0);
        thin_table(&roots[0], 2);
        COLLECT(YOUNG);
        uint64_t pinned = STAT(PINNED_OBJECTS);
        CHECK(gc_roots_add_kind(heap, stale, OBJECTS, GC_SLOT_AMBIGUOUS) == 0);
        COLLECT(YOUNG);
        CHECK_THAT(STAT(PINNED_OBJECTS) - pinned, ==, 1);
        CHECK(gc_heap_walk(self, count_object, &reachable) == 0);
        CHECK_THAT(reachable, ==, OBJECTS / 2 + 1);
        COLLECT(EXPLICIT);
        check_table(&roots[0], 2);
        close_heap();
    }
}

/* Every region holds pins, and few of the gaps between them span a page. */
static void the_smallest_heap_still_finds_room_for_a_large_object(void) {
    open_heap("max-heap=1m,mode=passive,stacks=precise");
    CHECK(gc_heap_stop_collecting(heap) == 0);
    void *object;
    for (size_t index = 0; (object = gc_alloc_array(self, bytes_layout, KB - 8)); index++)
        if (index % 6 == 0 && index % 256 >= 16) CHECK(gc_pin(self, object) == 0);
    CHECK(gc_heap_restart_collecting(heap) == 0);
    check_bytes(new_bytes(24 * KB, 1), 24 * KB, 1);
    CHECK_THAT(STAT(USED_BYTES), <, 256 * KB);
}

TEST_MAIN(CASE(thousands_of_pins_fit_in_a_few_regions),
          CASE(a_pin_in_every_region_leaves_eden_its_size),
          CASE(a_sparsely_pinned_object_stays_young_and_remembered),
          CASE(a_densely_pinned_region_is_promoted),
          CASE(a_stale_word_revives_nothing_around_a_pin),
          CASE(the_smallest_heap_still_finds_room_for_a_large_object))
