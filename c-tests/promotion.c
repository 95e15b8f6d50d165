/* The three ways to become old, and the choice among them as a program changes phase. */
#include "fixture.h"

static const size_t GROWTH_BYTES = 128 * MB, WINDOW_BYTES = 16 * MB;

/* One object in a thousand survives. */
static void little_survives(size_t bytes) {
    for (size_t round = 0; round < bytes / (32 * KB); round++) {
        grow_list(&roots[1], 1);
        make_garbage(32 * KB);
    }
}

static void few_survivors_are_copied(void) {
    open_heap("max-heap=256m");
    little_survives(512 * MB);
    CHECK_THAT(STAT(PROMOTED_BY_COPY_BYTES), >, 0);
    CHECK_THAT(STAT(PROMOTED_IN_PLACE_BYTES) + STAT(BORN_OLD_BYTES), ==, 0);
}

static void when_most_survives_regions_are_promoted_in_place(void) {
    open_heap("min-heap=512m,young=8m");
    grow_list(&roots[0], GROWTH_BYTES / sizeof(Node));
    CHECK_THAT(STAT(PROMOTED_IN_PLACE_BYTES), >, GROWTH_BYTES / 2);
    CHECK_THAT(STAT(BORN_OLD_BYTES), ==, 0);
    check_list(&roots[0], GROWTH_BYTES / sizeof(Node));
}

static void grow_a_little(void) { grow_list(&roots[0], WINDOW_BYTES / sizeof(Node)); }
static void churn_a_little(void) { little_survives(WINDOW_BYTES); }

/* The choice rests on measured times, so the tests ask only that it comes within a bound. */
static void repeat_until_born_old_is(bool expected, void (*window)(void), size_t limit) {
    for (size_t bytes = 0;; bytes += WINDOW_BYTES) {
        uint64_t before = STAT(BORN_OLD_BYTES);
        CHECK_THAT(bytes, <, limit);
        window();
        uint64_t born_old = STAT(BORN_OLD_BYTES) - before;
        if (expected ? born_old > WINDOW_BYTES / 4 * 3 : born_old == 0) return;
    }
}

static void the_way_follows_the_phase_there_and_back(void) {
    open_heap("max-heap=1g,stacks=precise");
    for (int round = 0; round < 2; round++) {
        repeat_until_born_old_is(true, grow_a_little, 512 * MB);
        check_list(&roots[0], ((Node *)roots[0])->id + 1);
        roots[0] = NULL;

        repeat_until_born_old_is(false, churn_a_little, 2048 * MB);
        uint64_t born_old = STAT(BORN_OLD_BYTES), copied = STAT(COPIED_BYTES);
        little_survives(512 * MB);
        CHECK_THAT(STAT(BORN_OLD_BYTES), ==, born_old);
        CHECK_THAT(STAT(COPIED_BYTES), >, copied);
    }
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 0);
}

static void verification_keeps_objects_from_being_born_old(void) {
    open_heap("verify=on,max-heap=256m");
    grow_list(&roots[0], 48 * MB / sizeof(Node));
    CHECK_THAT(STAT(BORN_OLD_BYTES), ==, 0);
}

static void grow_until_born_old(void) {
    uint64_t born_old = STAT(BORN_OLD_BYTES);
    while (STAT(BORN_OLD_BYTES) == born_old) grow_list(&roots[0], 1000);
}

enum { SHORT_LIST = 1001 };

static void build_short_list(size_t index) { grow_list(&roots[4 + index], SHORT_LIST); }

/* Objects that are born old get their slots recorded by a later walk of the buffer. Young referents
 * stored afterwards are found only if a pause or a detach finished that walk. */
static void pauses_and_detaching_finish_the_walks_of_old_buffers(void) {
    open_heap("max-heap=512m,stacks=precise,workers=0");
    grow_until_born_old();
    run_peers(3, build_short_list);
    build_short_list(3);
    COLLECT(YOUNG);
    for (size_t index = 4; index < 8; index++)
        for (roots[1] = roots[index]; roots[1]; roots[1] = ((Node *)roots[1])->left)
            GC_SET(self, ((Node *)roots[1])->right, new_node(((Node *)roots[1])->id));
    roots[0] = NULL;
    collect_young(MAX_AGE);
    make_garbage(64 * MB);
    for (size_t index = 4; index < 8; index++) {
        check_list(&roots[index], SHORT_LIST);
        for (Node *node = roots[index]; node; node = node->left) check_node(node->right, node->id);
    }
}

static void what_is_born_old_during_marking_survives_it(void) {
    open_heap("max-heap=512m,stacks=precise,workers=0");
    for (bool overlapped = false; !overlapped;) {
        grow_until_born_old();
        if (!STAT(CYCLE_ACTIVE)) COLLECT(START_MARKING);
        uint64_t cycles = STAT(MARKING_CYCLES);
        grow_until_born_old();
        overlapped = STAT(MARKING_CYCLES) == cycles;
    }
    run_peers(3, build_short_list);
    size_t length = ((Node *)roots[0])->id + 1;
    finish_cycle();
    grow_list(&roots[1], 32 * MB / sizeof(Node));
    check_list(&roots[0], length);
    for (size_t index = 4; index < 7; index++) check_list(&roots[index], SHORT_LIST);
}

enum { SPARSE_LENGTH = 1 << 19, SPARSE_STRIDE = 4 };

static Node *sparse_survivor(uint64_t id) {
    return element(roots[1], id * 7919 * SPARSE_STRIDE % SPARSE_LENGTH);
}

/* New nodes refer to the sparse survivors, and so do the old ones of roots[2], through stores. */
static void grow_toward_survivors(void) {
    for (int count = 0; count < 1000; count++) {
        grow_list(&roots[0], 1);
        Node *node = roots[0];
        node->right = sparse_survivor(node->id);
        if (count % 100 == 0) set_element(&roots[2], node->id % SPARSE_LENGTH, node->right);
    }
}

/* The goal is long, so that no candidate is dropped for the size of its remembered set. */
static void promotion_in_place_goes_on_while_old_regions_are_evacuated(void) {
    open_heap("min-heap=512m,young=128k,heuristics=static,pause-goal=1s,workers=0,verify=on,"
              "stacks=precise");
    bool met = false;
    for (int round = 0; round < 8 && !met; round++) {
        roots[0] = NULL;
        roots[2] = new_refs(SPARSE_LENGTH);
        gc_heap_stop_collecting(heap);
        make_table(&roots[1], SPARSE_LENGTH);
        gc_heap_restart_collecting(heap);
        COLLECT(EXPLICIT);
        thin_table(&roots[1], SPARSE_STRIDE);
        COLLECT(START_MARKING);
        while (STAT(CYCLE_ACTIVE)) {
            uint64_t mixed = STAT(MIXED_COLLECTIONS), in_place = STAT(PROMOTED_IN_PLACE_BYTES);
            grow_toward_survivors();
            met |= STAT(MIXED_COLLECTIONS) > mixed &&
                   STAT(PROMOTED_IN_PLACE_BYTES) > in_place + 64 * KB;
        }
        for (Node *node = roots[0]; node; node = node->left)
            CHECK(node->right == sparse_survivor(node->id));
        check_table(&roots[1], SPARSE_STRIDE);
    }
    CHECK(met);
}

TEST_MAIN(CASE(few_survivors_are_copied), CASE(when_most_survives_regions_are_promoted_in_place),
          CASE(the_way_follows_the_phase_there_and_back),
          CASE(verification_keeps_objects_from_being_born_old),
          CASE(pauses_and_detaching_finish_the_walks_of_old_buffers),
          CASE(what_is_born_old_during_marking_survives_it),
          CASE(promotion_in_place_goes_on_while_old_regions_are_evacuated))
