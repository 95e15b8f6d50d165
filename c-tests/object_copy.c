/* Copying in young pauses: ages, awkward shapes, and copies that find no space. */
#include "fixture.h"

/* Collects until the object in roots[0] stays put, and returns how often it moved. */
static unsigned moves_until_old(void) {
    for (unsigned moves = 0;; moves++) {
        void *before = roots[0];
        COLLECT(YOUNG);
        if (roots[0] == before) return moves;
        CHECK_THAT(moves, <, MAX_AGE);
    }
}

static void a_few_survivors_age_before_they_are_tenured(void) {
    open_heap("young=16m,stacks=precise,verify=on");
    grow_list(&roots[0], 100);
    CHECK_THAT(moves_until_old(), ==, MAX_AGE);
    CHECK_THAT(STAT(COPIED_BYTES), ==, MAX_AGE * 100 * sizeof(Node));
    CHECK_THAT(STAT(PROMOTED_BY_COPY_BYTES), ==, 100 * sizeof(Node));
    check_list(&roots[0], 100);
}

static void what_dies_while_aging_is_never_tenured(void) {
    open_heap("young=16m,stacks=precise");
    for (size_t round = 0; round < 20; round++) {
        roots[round % 2] = new_tree(10);
        COLLECT(YOUNG);
    }
    CHECK_THAT(STAT(PROMOTED_BY_COPY_BYTES) + STAT(PROMOTED_IN_PLACE_BYTES), ==, 0);
}

static void the_threshold_falls_under_many_survivors_and_recovers(void) {
    const size_t bytes = 10 * MB;
    open_heap("young=16m,stacks=precise");
    grow_list(&roots[0], bytes / sizeof(Node));
    collect_young(2);
    CHECK_THAT(STAT(PROMOTED_BY_COPY_BYTES), ==, bytes);
    collect_young(2);
    roots[0] = new_node(0);
    CHECK_THAT(moves_until_old(), ==, MAX_AGE);
}

enum { DEEP = 1000000 };

/* A zigzag, so that neither field order turns it into a loop. */
static void copy_a_deep_chain(size_t unused) {
    (void)unused;
    for (size_t id = 0; id < DEEP; id++) {
        roots[1] = new_node(DEEP);
        Node *node = new_node(id);
        node->left = roots[id % 2];
        node->right = roots[1 - id % 2];
        roots[0] = node;
    }
    COLLECT(YOUNG);
    CHECK_THAT(STAT(COPIED_BYTES), ==, 2 * DEEP * sizeof(Node));
    COLLECT(EXPLICIT);
    run_cycle();
    Node *node = roots[0];
    for (size_t id = DEEP; id--; node = id % 2 ? node->right : node->left) {
        check_node(node, id);
        check_node(id % 2 ? node->left : node->right, DEEP);
    }
}

static void a_deep_chain_needs_no_deep_stack(void) {
    for (int workers = 0; workers <= 2; workers += 2) {
        open_heap("min-heap=512m,young=128m,pause-goal=10s,stacks=precise,workers=%d", workers);
        run_peers(1, copy_a_deep_chain);
        close_heap();
    }
}

static void a_huge_array_is_scanned_by_several_workers(void) {
    const size_t length = 2000000;
    open_heap("min-heap=512m,young=128m,stacks=precise,workers=4");
    make_table(&roots[0], length);
    COLLECT(YOUNG);
    CHECK_THAT(STAT(COPIED_BYTES), ==, length * sizeof(Node));
    CHECK_THAT(STAT(PARALLEL_PAUSES), ==, 1);
    check_table(&roots[0], 1);
}

static void workers_that_race_for_an_object_agree_on_one_copy(void) {
    enum { OBJECTS = 100000, TABLES = 8 };
    open_heap("young=32m,stacks=precise,workers=4,verify=on");
    for (int round = 0; round < 4; round++) {
        make_table(&roots[0], OBJECTS);
        for (size_t table = 1; table < TABLES; table++) {
            roots[table] = new_refs(OBJECTS);
            gc_copy(self, ((Refs *)roots[table])->at, ((Refs *)roots[0])->at, OBJECTS, GC_SLOT_REF);
        }
        COLLECT(YOUNG);
        check_table(&roots[0], 1);
        for (size_t table = 1; table < TABLES; table++)
            CHECK(memcmp(((Refs *)roots[table])->at, ((Refs *)roots[0])->at, OBJECTS * 8) == 0);
    }
}

static void copies_that_find_no_space_stay_in_place(void) {
    const size_t count = 11 * MB / sizeof(Node);
    for (int workers = 0; workers <= 2; workers += 2) {
        open_heap("min-heap=16m,max-heap=16m,young=12m,stacks=precise,verify=on,workers=%d",
                  workers);
        grow_list(&roots[0], count);
        COLLECT(YOUNG);
        CHECK_THAT(STAT(FAILED_COPIES), >, 0);
        check_list(&roots[0], count);
        make_garbage(8 * MB);
        check_list(&roots[0], count);
        close_heap();
    }
}

static void copies_may_fail_anywhere(void) {
    for (int seed = 0; seed < 6; seed++) {
        open_heap("inject=copy,seed=%d,workers=%d,young=2m,stacks=precise,verify=on", seed,
                  seed % 3);
        make_table(&roots[0], 20000);
        for (size_t round = 0; round < 16; round++) {
            roots[1 + round % 3] = new_tree(13);
            for (size_t index = round; index < 20000; index += 16)
                set_element(&roots[0], index, new_node(index));
            COLLECT(YOUNG);
        }
        CHECK_THAT(STAT(FAILED_COPIES), >, 0);
        check_table(&roots[0], 1);
        for (size_t index = 1; index <= 3; index++) check_tree(roots[index], 13);
        close_heap();
    }
}

TEST_MAIN(CASE(a_few_survivors_age_before_they_are_tenured),
          CASE(what_dies_while_aging_is_never_tenured),
          CASE(the_threshold_falls_under_many_survivors_and_recovers),
          CASE(a_deep_chain_needs_no_deep_stack), CASE(a_huge_array_is_scanned_by_several_workers),
          CASE(workers_that_race_for_an_object_agree_on_one_copy),
          CASE(copies_that_find_no_space_stay_in_place), CASE(copies_may_fail_anywhere))
