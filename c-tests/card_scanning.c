/* A young pause's work follows the dirty cards, not the size of the old generation. */
#include "log_lines.h"

#define SLOTS_PER_CARD (CARD_BYTES / sizeof(void *))

typedef struct {
    uint64_t cards, chunks, parallel;
} Work;

static Work young_pause(void) {
    Work before = {STAT(CARDS_SCANNED), STAT(CHUNKS_CLAIMED), STAT(PARALLEL_PAUSES)};
    COLLECT(YOUNG);
    return (Work){STAT(CARDS_SCANNED) - before.cards, STAT(CHUNKS_CLAIMED) - before.chunks,
                  STAT(PARALLEL_PAUSES) - before.parallel};
}

static void open_with_old_array(const char *options, size_t length) {
    open_heap("stacks=precise,workers=2,young=64m,%s", options);
    roots[0] = new_refs(length);
    COLLECT(EXPLICIT);
}

static void one_dirty_card_in_a_gigabyte_wakes_no_worker(void) {
    const size_t length = 256 * MB / sizeof(void *);
    open_with_old_array("min-heap=1g,max-heap=1g", length);
    CHECK_THAT(young_pause().cards, ==, 0);
    for (size_t index = 0; index < length; index += length / 7) {
        set_element(&roots[0], index, new_node(index));
        Work work = young_pause();
        CHECK_THAT(work.cards, ==, 1);
        CHECK_THAT(work.chunks, ==, 1);
        CHECK_THAT(work.parallel, ==, 0);
        check_node(element(roots[0], index), index);
        set_element(&roots[0], index, NULL);
        young_pause();
    }
}

/* The card comes both from the collector's own list and from the thread's log. */
static void a_card_is_scanned_once_however_it_was_recorded(void) {
    open_with_old_array("", 100000);
    for (int round = 0; round < 2; round++) {
        for (size_t id = 0; id < 10000; id++) set_element(&roots[0], 500, new_node(id));
        CHECK_THAT(young_pause().cards, ==, 1);
    }
}

static void stores_of_old_objects_and_null_dirty_nothing(void) {
    open_with_old_array("", 100000);
    for (size_t index = 0; index < 100000; index++)
        set_element(&roots[0], index, index % 2 ? roots[0] : NULL);
    CHECK_THAT(young_pause().cards, ==, 0);
}

static void a_card_is_remembered_until_its_target_is_old(void) {
    open_with_old_array("verify=on", 100000);
    set_element(&roots[0], 99999, new_node(1));
    collect_young(MAX_AGE);
    CHECK_THAT(young_pause().cards, ==, 0);
    check_node(element(roots[0], 99999), 1);
}

static void dirty_cards(const char *options, size_t cards) {
    open_with_old_array(options, cards * SLOTS_PER_CARD);
    for (size_t index = 0; index < cards * SLOTS_PER_CARD; index += SLOTS_PER_CARD)
        set_element(&roots[0], index, new_node(index));
}

static void a_pause_comes_early_when_the_logs_would_break_the_goal(void) {
    dirty_cards("pause-goal=1ms", 400000);
    CHECK_THAT(STAT(YOUNG_COLLECTIONS), >=, 2);
    check_table(&roots[0], SLOTS_PER_CARD);
}

static void many_dirty_cards_are_shared_out_by_chunk(void) {
    const size_t cards = 200000;
    dirty_cards("pause-goal=10s", cards);
    Work work = young_pause();
    CHECK_THAT(work.cards, ==, cards);
    CHECK_THAT(work.chunks, >=, 16);
    CHECK_THAT(work.chunks, <=, cards / 16);
    CHECK_THAT(work.parallel, ==, 1);
    check_table(&roots[0], SLOTS_PER_CARD);
}

/* Strides around the widths of a card, a vector and a chunk put slots in every lane. */
static void every_pattern_of_dirty_slots_is_found(void) {
    const size_t strides[] = {1, 3, 7, 9, 63, 65, 127, 255, 257, 511, 513, 4095, 4097, 32767};
    open_with_old_array("verify=on", 65535);
    for (size_t index = 0; index < COUNT_OF(strides); index++) {
        for (size_t at = 0; at < 65535; at++)
            set_element(&roots[0], at, at % strides[index] ? NULL : new_node(at));
        COLLECT(YOUNG);
        check_table(&roots[0], strides[index]);
    }
}

static void a_number_on_a_dirty_card_is_not_taken_for_a_slot(void) {
    open_heap("stacks=precise");
    grow_list(&roots[0], 100);
    COLLECT(EXPLICIT);
    Node *young = new_node(1);
    for (Node *node = roots[0]; node; node = node->left) {
        gc_store(self, &node->right, young);
        node->id = (uintptr_t)young;
    }
    COLLECT(YOUNG);
    for (Node *node = roots[0]; node; node = node->left) {
        CHECK(node->right != young && node->id == (uintptr_t)young);
        check_node(node->right, 1);
    }
}

static void the_detailed_log_gives_cards_and_chunks(void) {
    open_with_old_array("log=gc*,log-file=/dev/null", 100000);
    for (size_t card = 1; card <= 7; card++)
        set_element(&roots[0], card * SLOTS_PER_CARD, new_node(0));
    capture_log();
    CHECK_THAT(young_pause().cards, ==, 7);
    expect_log_line(0, "Scanned Cards:( |.*Sum: )7\\b");
    expect_log_line(0, "Claimed Chunks:( |.*Sum: )[12]\\b");
}

TEST_MAIN(CASE(one_dirty_card_in_a_gigabyte_wakes_no_worker),
          CASE(a_card_is_scanned_once_however_it_was_recorded),
          CASE(stores_of_old_objects_and_null_dirty_nothing),
          CASE(a_card_is_remembered_until_its_target_is_old),
          CASE(a_pause_comes_early_when_the_logs_would_break_the_goal),
          CASE(many_dirty_cards_are_shared_out_by_chunk),
          CASE(every_pattern_of_dirty_slots_is_found),
          CASE(a_number_on_a_dirty_card_is_not_taken_for_a_slot),
          CASE(the_detailed_log_gives_cards_and_chunks))
