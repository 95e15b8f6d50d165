/* gc_copy and gc_compare_and_swap, with their barriers. */
#include "each_collection.h"

enum { LENGTH = 6000, FROM = 0, TO = 1 };

static uint64_t ids[LENGTH];
static uint64_t random_state = 1;

static void **items_of(int vector) { return ((Refs *)roots[vector])->at; }

static void build_nodes(void) {
    roots[FROM] = new_refs(LENGTH);
    for (size_t index = 0; index < LENGTH; index++) {
        set_element(&roots[FROM], index, new_node(ids[index] = index));
        add_spacer();
    }
}

static void check_nodes(void) {
    for (size_t index = 0; index < LENGTH; index++)
        check_node(element(roots[FROM], index), ids[index]);
}

/* Rotates a random range by way of memory outside the heap, so that no node is lost. */
static void rotate_range(void) {
    static void *outside[64];
    static uint64_t outside_ids[64];
    size_t by = next_random(&random_state) % 64, rest = next_random(&random_state) % 2000;
    size_t start = next_random(&random_state) % (LENGTH - by - rest);
    bool left = next_random(&random_state) % 2;
    size_t taken = left ? start : start + rest, put = left ? start + rest : start;
    size_t from = left ? start + by : start, to = left ? start : start + by;
    gc_copy(self, outside, items_of(FROM) + taken, by, GC_SLOT_REF);
    gc_copy(self, items_of(FROM) + to, items_of(FROM) + from, rest, GC_SLOT_REF);
    gc_copy(self, items_of(FROM) + put, outside, by, GC_SLOT_REF);
    memcpy(outside_ids, ids + taken, by * 8);
    memmove(ids + to, ids + from, rest * 8);
    memcpy(ids + put, outside_ids, by * 8);
}

static void rotate_ranges(void) {
    for (int round = 0; round < 10; round++) rotate_range();
}

ON_RUNGS(overlapping_copies_act_as_memmove_in_every_phase, ANY, "verify=on") {
    through_each_collection((scenario){build_nodes, rotate_ranges, check_nodes});
}

ON_RUNGS(copies_of_young_references_are_rewhoed, HAS_YOUNG, "verify=on") {
    roots[TO] = new_refs(LENGTH);
    collect(GC_CAUSE_EXPLICIT);
    build_nodes();
    gc_copy(self, items_of(TO), items_of(FROM), LENGTH, GC_SLOT_REF);
    roots[FROM] = roots[TO];
    for (int age = 0; age < 6; age++) {
        collect(GC_CAUSE_YOUNG);
        rotate_ranges();
        check_nodes();
    }
}

/* The nodes end up only in an object that was born after marking began. */
static void move_out_during_marking(void (*move)(void)) {
    build_nodes();
    collect(GC_CAUSE_EXPLICIT);
    CHECK(gc_heap_stop_collecting(heap) == 0); /* Or allocation would help the marking along. */
    collect(GC_CAUSE_START_MARKING);
    roots[TO] = new_refs(LENGTH);
    move();
    roots[FROM] = roots[TO];
    finish_cycle_with(NULL);
    make_garbage(4 * MB);
    check_nodes();
}

static void move_by_copy(void) {
    static void *nothing[LENGTH];
    gc_copy(self, items_of(TO), items_of(FROM), LENGTH, GC_SLOT_REF);
    gc_copy(self, items_of(FROM), nothing, LENGTH, GC_SLOT_REF);
}

static void move_by_swap(void) {
    for (size_t index = 0; index < LENGTH; index++) {
        uint64_t node = 0, empty = 0;
        CHECK(!gc_compare_and_swap(self, items_of(FROM) + index, &node, 0, GC_SLOT_REF));
        CHECK(gc_compare_and_swap(self, items_of(FROM) + index, &node, 0, GC_SLOT_REF));
        CHECK(gc_compare_and_swap(self, items_of(TO) + index, &empty, node, GC_SLOT_REF));
    }
}

ON_RUNGS(marking_sees_what_a_copy_overwrites, STEPPED, "verify=on") {
    move_out_during_marking(move_by_copy);
}

ON_RUNGS(marking_sees_what_a_swap_overwrites, STEPPED, "verify=on") {
    move_out_during_marking(move_by_swap);
}

/* Two slots share each node. Loading one may move the node while the other holds the old address.
 */
static void build_shared_nodes(void) {
    build_nodes();
    roots[TO] = new_refs(LENGTH);
    gc_copy(self, items_of(TO), items_of(FROM), LENGTH, GC_SLOT_REF);
}

static void swap_for_the_same(void) {
    for (size_t index = 0; index < LENGTH; index++) {
        uint64_t node = (uint64_t)element(roots[FROM], index);
        CHECK(gc_compare_and_swap(self, items_of(TO) + index, &node, node, GC_SLOT_REF));
    }
}

ON_RUNGS(swaps_never_fail_because_of_a_move, MOVES, "verify=on") {
    survives_each_collection(build_shared_nodes, swap_for_the_same);
}

enum { PUSHERS = 4, PUSHES = 40000 };

static void push_without_a_lock(size_t who) {
    for (uint64_t count = 0; count < PUSHES; count++) {
        make_garbage(200);
        Node *node = new_node(count * PUSHERS + who);
        uint64_t head = (uint64_t)element(roots[FROM], 0);
        do GC_SET(self, node->left, (Node *)head);
        while (!gc_compare_and_swap(self, items_of(FROM), &head, (uint64_t)node, GC_SLOT_REF));
    }
}

ON_RUNGS(a_lock_free_stack_loses_nothing, ANY, "max-heap=24m") {
    roots[FROM] = new_refs(1);
    run_peers(PUSHERS, push_without_a_lock);
    uint64_t seen[PUSHERS] = {0};
    for (Node *node = element(roots[FROM], 0); node; node = GC_GET(self, node->left))
        CHECK_THAT(node->id / PUSHERS, ==, PUSHES - ++seen[node->id % PUSHERS]);
    for (size_t who = 0; who < PUSHERS; who++) CHECK_THAT(seen[who], ==, PUSHES);
    CHECK_THAT(STAT(COLLECTIONS), >, 0);
}

static void copy_and_swap_tagged_values(void) {
    gc_layout values = define_layout((gc_layout_desc){.name = "Values",
                                                      .size = sizeof(Refs),
                                                      .element_size = 8,
                                                      .element_refs = (size_t[]){GC_VALUE(0)},
                                                      .element_ref_count = 1});
    roots[TO] = new_array(values, 100);
    collect(GC_CAUSE_EXPLICIT);
    roots[FROM] = new_node(5);
    uint64_t source[] = {(uint64_t)roots[FROM] | 1, 84}, empty = 0;
    gc_copy(self, items_of(TO), source, 2, GC_SLOT_VALUE);
    CHECK(gc_compare_and_swap(self, items_of(TO) + 99, &empty, source[0], GC_SLOT_VALUE));
    collect(GC_CAUSE_YOUNG);
    check_node(roots[FROM], 5);
    CHECK_THAT(gc_load_value(self, items_of(TO)), ==, (uint64_t)roots[FROM] | 1);
    CHECK_THAT(gc_load_value(self, items_of(TO) + 1), ==, 84);
    CHECK_THAT(gc_load_value(self, items_of(TO) + 99), ==, (uint64_t)roots[FROM] | 1);
}

static void both_take_tagged_values(void) {
    heap_values = &(gc_values){.mask = 1, .pattern = 1};
    on_rungs(ANY, "verify=on", copy_and_swap_tagged_values);
}

TEST_MAIN(CASE(overlapping_copies_act_as_memmove_in_every_phase),
          CASE(copies_of_young_references_are_rewhoed), CASE(marking_sees_what_a_copy_overwrites),
          CASE(marking_sees_what_a_swap_overwrites), CASE(swaps_never_fail_because_of_a_move),
          CASE(a_lock_free_stack_loses_nothing), CASE(both_take_tagged_values))
