/* Slots outside the heap, and addresses outside the heap. */
#include "fixture.h"

static void roots_are_updated_when_objects_move(void) {
    open_heap("verify=on,stacks=precise");
    roots[0] = roots[ROOT_COUNT - 1] = new_node(5);
    void *born_at = roots[0];
    COLLECT(YOUNG);
    CHECK(roots[0] != born_at && roots[0] == roots[ROOT_COUNT - 1]);
    COLLECT(EXPLICIT);
    CHECK(roots[0] == roots[ROOT_COUNT - 1]);
    check_node(roots[0], 5);
}

static void removed_roots_are_neither_read_nor_written(void) {
    void *kept = NULL, *removed = NULL;
    open_heap("verify=on,stacks=precise");
    CHECK(gc_roots_add(heap, &removed, 1) == 0 && gc_roots_add(heap, &kept, 1) == 0);
    grow_list(&kept, 10);
    grow_list(&removed, 4 * MB / sizeof(Node));
    void *last_value = removed;
    CHECK(gc_roots_remove(heap, &removed) == 0);
    COLLECT(EXPLICIT);
    CHECK(removed == last_value);
    CHECK_THAT(STAT(USED_BYTES), <, MB);
    check_list(&kept, 10);
    CHECK(gc_roots_remove(heap, &removed) != 0 && *gc_last_error());
}

static void roots_may_be_many_and_long(void) {
    enum { COUNT = 200000, SINGLES = 5000 };
    static void *slots[COUNT];
    open_heap("workers=2,stacks=precise");
    for (size_t index = 0; index < SINGLES; index++) CHECK(!gc_roots_add(heap, &slots[index], 1));
    CHECK(gc_roots_add(heap, slots + SINGLES, COUNT - SINGLES) == 0);
    for (size_t index = 0; index < COUNT; index++) slots[index] = new_node(index);
    COLLECT(YOUNG);
    for (size_t index = 1; index < COUNT; index += 2) slots[index] = NULL;
    COLLECT(EXPLICIT);
    for (size_t index = 0; index < COUNT; index += 2) check_node(slots[index], index);
}

static void a_slot_in_two_ranges_moves_once(void) {
    open_heap("verify=on,stacks=precise");
    CHECK(gc_roots_add(heap, &roots[2], 2) == 0);
    for (size_t index = 0; index < 4; index++) grow_list(&roots[index], 1000);
    COLLECT(EXPLICIT);
    roots[0] = NULL;
    COLLECT(EXPLICIT);
    for (size_t index = 1; index < 4; index++) check_list(&roots[index], 1000);
}

static void a_slot_outside_the_heap_gets_a_plain_store(void) {
    static void *global;
    void *local, **allocated = malloc(sizeof *allocated);
    void **slots[] = {&global, &local, allocated, &roots[0]};
    open_heap("workers=0");
    Node *node = new_node(1);
    COLLECT(START_MARKING);
    for (size_t index = 0; index < COUNT_OF(slots); index++) {
        gc_store(self, slots[index], node);
        CHECK(*slots[index] == node && gc_load(self, slots[index]) == node);
        gc_store(self, slots[index], NULL);
        CHECK(!*slots[index]);
    }
    free(allocated);
}

static void addresses_outside_the_heap_are_left_alone(void) {
    static const Node constant = {.id = 3};
    Node local = {.id = 4};
    open_heap("verify=on,stacks=precise,workers=0");
    const void *outside[] = {
        &constant,          &local, "text" + 1, (void *)8, (void *)(self->heap_base - 8),
        (void *)UINTPTR_MAX};
    roots[0] = new_refs(COUNT_OF(outside));
    for (int round = 0; round < 2; round++) {
        for (size_t index = 0; index < COUNT_OF(outside); index++) {
            set_element(&roots[0], index, (void *)outside[index]);
            roots[index + 1] = (void *)outside[index];
        }
        run_cycle();
        COLLECT(EXPLICIT);
        for (size_t index = 0; index < COUNT_OF(outside); index++)
            CHECK(element(roots[0], index) == outside[index] && roots[index + 1] == outside[index]);
    }
    CHECK(local.header.word == 0);
}

/* The compiler may not assume that a barrier's store misses a field of another type. */
static void slot_accesses_alias_any_type(void) {
    open_heap("max-heap=8m");
    Node *holder = new_node(0), *target = new_node(1);
    holder->left = NULL;
    gc_store(self, &holder->left, target);
    CHECK(holder->left == target);
    holder->left = holder;
    CHECK(gc_load(self, &holder->left) == holder);
}

TEST_MAIN(CASE(roots_are_updated_when_objects_move),
          CASE(removed_roots_are_neither_read_nor_written), CASE(roots_may_be_many_and_long),
          CASE(a_slot_in_two_ranges_moves_once), CASE(a_slot_outside_the_heap_gets_a_plain_store),
          CASE(addresses_outside_the_heap_are_left_alone), CASE(slot_accesses_alias_any_type))
