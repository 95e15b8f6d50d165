/* The snapshot that marking starts from stays whole, whatever the program does at any step. */
#include "held_cycle.h"

static void swap_leaves(void) {
    for (size_t index = 0; index < LINKS / 2; index++)
        swap_slots(&box_at(index)->left, &box_at(mirror(index))->left);
}

static void references_moved_behind_the_marker_survive(void) {
    hold_at_every_step((held_scenario){.act = swap_leaves});
}

static void add_guests(void) { for_each_box(add_guest); }

/* A card that a pause left dirty for its young referent would let the swap skip the snapshot. */
static void a_card_with_a_young_referent_still_records_the_snapshot(void) {
    hold_at_every_step((held_scenario){.prepare = add_guests, .act = swap_leaves});
}

static void dirty_pause_and_swap(void) {
    add_guests();
    COLLECT(YOUNG);
    find_links();
    swap_leaves();
}

static void a_pause_during_marking_arms_cards_again(void) {
    hold_at_every_step((held_scenario){.act = dirty_pause_and_swap});
}

/* Before marking starts, each leaf goes to a holder whose stores have no barrier. */
typedef enum { ROOT_SLOT, AMBIGUOUS_WORD, SURVIVOR, PINNED_SURVIVOR, LARGE_ARRAY, KINDS } Holder;

enum { PINS = 8 };

static void *root_slots[LINKS], *ambiguous_words[LINKS], *nodes[LINKS];

static Holder holder_of(size_t index) {
    Holder kind = index % KINDS;
    bool pins_would_be_dense = index >= PINS * KINDS;
    bool stays_in_place = kind == AMBIGUOUS_WORD || kind == PINNED_SURVIVOR;
    return stays_in_place && pins_would_be_dense ? SURVIVOR : kind;
}

static void *holding_slot(size_t index) {
    switch (holder_of(index)) {
    case ROOT_SLOT:
        return &root_slots[index];
    case AMBIGUOUS_WORD:
        return &ambiguous_words[index];
    case LARGE_ARRAY:
        return &((Refs *)roots[0])->at[index];
    default:
        return &((Node *)nodes[index])->left;
    }
}

static void hand_leaves_to_holders(void) {
    CHECK(gc_roots_add(heap, root_slots, LINKS) == 0 && gc_roots_add(heap, nodes, LINKS) == 0);
    CHECK(gc_roots_add_kind(heap, ambiguous_words, LINKS, GC_SLOT_AMBIGUOUS) == 0);
    roots[0] = new_refs(LINKS);
    for (size_t index = 0; index < LINKS; index++) nodes[index] = new_node(0);
    find_links();
    for (size_t index = 0; index < LINKS; index++) {
        if (holder_of(index) == PINNED_SURVIVOR) CHECK(gc_pin(self, nodes[index]) == 0);
        gc_store(self, holding_slot(index), take_leaf(index));
    }
}

static void take_leaves_back(void) {
    for (size_t index = 0; index < LINKS; index++) {
        gc_store(self, &box_at(index)->left, gc_load(self, holding_slot(index)));
        gc_store(self, holding_slot(index), NULL);
    }
}

static void the_start_greys_what_roots_and_survivors_refer_to(void) {
    hold_at_every_step((held_scenario){.prepare = hand_leaves_to_holders, .act = take_leaves_back});
}

static void tenure_guests(void) {
    add_guests();
    collect_young(MAX_AGE);
    CHECK_THAT(STAT(PROMOTED_BY_COPY_BYTES), >, 0);
}

static void what_is_tenured_by_copy_is_black(void) {
    hold_at_every_step((held_scenario){.act = tenure_guests});
}

static void what_stays_after_a_failed_copy_is_black(void) {
    hold_at_every_step((held_scenario){.options = "inject=copy", .act = tenure_guests});
}

static void pin_guest(size_t index) {
    add_guest(index);
    CHECK(gc_pin(self, current_box()->right) == 0);
}

static void unpin_guest(size_t index) {
    check_node(current_box()->right, GUEST_ID + index);
    CHECK(gc_unpin(self, current_box()->right) == 0);
}

static void promote_guests_in_place(void) {
    for_each_box(pin_guest);
    COLLECT(YOUNG);
    for_each_box(unpin_guest);
    CHECK_THAT(STAT(PROMOTED_IN_PLACE_BYTES), >, 0);
}

static void what_is_promoted_in_place_is_black(void) {
    hold_at_every_step((held_scenario){.act = promote_guests_in_place});
}

static void tenure_a_large_table(void) {
    make_table(&roots[0], LINKS);
    collect_young(MAX_AGE);
}

static void check_large_table(void) { check_table(&roots[0], 1); }

static void a_large_object_that_turns_old_is_black(void) {
    hold_at_every_step((held_scenario){.act = tenure_a_large_table, .check = check_large_table});
}

/* Each box's guest is old, and only weakly reachable when marking starts. */
static void weaken_guest(size_t index) {
    set_element(&roots[0], index, gc_weak_create(self, (uintptr_t)current_box()->right));
    GC_SET(self, current_box()->right, NULL);
}

static void make_weak_guests(void) {
    roots[0] = new_refs(LINKS);
    add_guests();
    collect_young(MAX_AGE);
    for_each_box(weaken_guest);
    collect_young(MAX_AGE);
}

static Node *weak_guest(size_t index) {
    return (Node *)gc_weak_get(self, element(roots[0], index), NULL);
}

static void read_half_of_the_weak_guests(void) {
    bool found_dead = remark_is_over();
    for (size_t index = 0; index < LINKS; index += 2) {
        CHECK((weak_guest(index) == NULL) == found_dead);
        GC_SET(self, box_at(index)->right, weak_guest(index));
    }
}

static void check_weak_guests(void) {
    for (size_t index = 0; index < LINKS; index++)
        CHECK(weak_guest(index) == GC_GET(self, box_at(index)->right));
}

static void a_weak_load_greys_its_result_or_misses(void) {
    hold_at_every_step((held_scenario){.prepare = make_weak_guests,
                                       .act = read_half_of_the_weak_guests,
                                       .check = check_weak_guests});
}

enum { RACERS = 3 };

/* Neighbouring links share a card, and go to different threads. */
static void swap_a_share_of_boxes(size_t first) {
    for (size_t index = first; index < LINKS / 2; index += RACERS) {
        swap_slots(&links[index]->right, &links[mirror(index)]->right);
        if (index % 256 == first) sched_yield();
    }
    if (first == 0) pthread_exit(NULL);
}

static void swap_boxes_on_short_threads(void) { run_peers(RACERS, swap_a_share_of_boxes); }

static void threads_that_race_for_cards_and_leave_lose_nothing(void) {
    hold_at_every_step((held_scenario){.act = swap_boxes_on_short_threads});
}

TEST_MAIN(CASE(references_moved_behind_the_marker_survive),
          CASE(a_card_with_a_young_referent_still_records_the_snapshot),
          CASE(a_pause_during_marking_arms_cards_again),
          CASE(the_start_greys_what_roots_and_survivors_refer_to),
          CASE(what_is_tenured_by_copy_is_black), CASE(what_stays_after_a_failed_copy_is_black),
          CASE(what_is_promoted_in_place_is_black), CASE(a_large_object_that_turns_old_is_black),
          CASE(a_weak_load_greys_its_result_or_misses),
          CASE(threads_that_race_for_cards_and_leave_lose_nothing))
