/* Large objects take fine-grained space, start young, and are not copied by young pauses. */
#include "fixture.h"

static void space_is_not_rounded_up_to_regions(void) {
    const size_t lengths[] = {17 * KB, REGION_BYTES / 2 + 1, REGION_BYTES + 1};
    for (size_t index = 0; index < COUNT_OF(lengths); index++) {
        /* A worker would commit memory ahead of need. */
        open_heap("young=64m,stacks=precise,workers=0");
        for (int count = 0; count < 100; count++) new_bytes(lengths[index], 1);
        CHECK_THAT(STAT(USED_BYTES), <=, 100 * (lengths[index] + KB));
        CHECK_THAT(STAT(COMMITTED_BYTES), <=, 110 * lengths[index] + 2 * MB);
        close_heap();
    }
}

static void a_young_pause_frees_the_dead_and_leaves_the_living_in_place(void) {
    open_heap("young=64m,stacks=precise,verify=on");
    new_bytes(4 * MB, 2);
    void *born_at = roots[0] = new_bytes(MB, 1);
    roots[1] = new_refs(MB);
    set_element(&roots[1], 0, roots[1]);
    roots[1] = NULL;
    collect_young(1);
    CHECK_THAT(STAT(USED_BYTES), <=, MB + KB);
    collect_young(MAX_AGE);
    CHECK(roots[0] == born_at);
    CHECK_THAT(STAT(COPIED_BYTES), ==, 0);
    check_bytes(roots[0], MB, 1);
}

static void references_to_and_from_them_hold_at_every_age(void) {
    enum { LENGTH = 10000 };
    open_heap("stacks=precise,verify=on");
    roots[1] = new_refs(1);
    COLLECT(EXPLICIT);
    set_element(&roots[1], 0, new_refs(LENGTH));
    for (size_t age = 0; age < 2 * MAX_AGE; age++) {
        roots[0] = element(roots[1], 0);
        for (size_t index = age; index < LENGTH; index += 2 * MAX_AGE)
            set_element(&roots[0], index, new_node(index));
        roots[0] = NULL;
        COLLECT(YOUNG);
    }
    roots[0] = element(roots[1], 0);
    check_table(&roots[0], 1);
}

/* Each object is held by an old array for a while, so some are alive at every pause. */
static void short_lived_ones_need_no_full_collection(void) {
    const char *options[] = {"workers=0", "workers=2", "mode=concurrent"};
    for (size_t index = 0; index < 2 * COUNT_OF(options); index++) {
        bool with_references = index % 2;
        open_heap("max-heap=32m,%s", options[index / 2]);
        roots[0] = new_refs(4);
        COLLECT(EXPLICIT);
        for (size_t round = 0, total = 0; total < 400 * MB; round++) {
            size_t bytes = 17 * KB + (size_t)random() % (round % 8 ? 100 * KB : 2 * MB);
            roots[1] = with_references ? (void *)new_refs(bytes / 8) : new_bytes(bytes, 1);
            if (with_references) set_element(&roots[1], bytes / 16, roots[0]);
            set_element(&roots[0], round % 4, roots[1]);
            total += bytes;
        }
        CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 1);
        close_heap();
    }
}

static void marking_frees_old_ones(void) {
    open_heap("stacks=precise,workers=0,verify=on");
    for (uint8_t index = 0; index < 8; index++) roots[index] = new_bytes(MB, index);
    COLLECT(EXPLICIT);
    for (size_t index = 0; index < 8; index += 2) roots[index] = NULL;
    run_cycle();
    CHECK_THAT(STAT(USED_BYTES), <=, 4 * (MB + KB));
    for (size_t index = 0; index < 8; index += 2) roots[index] = new_bytes(MB, 9);
    for (uint8_t index = 1; index < 8; index += 2) check_bytes(roots[index], MB, index);
}

TEST_MAIN(CASE(space_is_not_rounded_up_to_regions),
          CASE(a_young_pause_frees_the_dead_and_leaves_the_living_in_place),
          CASE(references_to_and_from_them_hold_at_every_age),
          CASE(short_lived_ones_need_no_full_collection), CASE(marking_frees_old_ones))
