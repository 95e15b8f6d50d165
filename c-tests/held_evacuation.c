/* References into candidate regions, made by every route at every step of a cycle, are all updated
 * when the candidates are evacuated. */
#include "held_cycle.h"

static void swap_boxes(void) {
    for (size_t index = 0; index < LINKS / 2; index++)
        swap_slots(&links[index]->right, &links[mirror(index)]->right);
}

static void stores_into_old_objects_are_recorded(void) {
    hold_at_every_step((held_scenario){.act = swap_boxes});
}

/* roots[0] is an array whose elements lead to the leaves, directly or through one node. */
static void check_routes(void) {
    for (size_t index = 0; index < LINKS; index++) {
        Node *node = element(roots[0], index);
        CHECK((node->id == GUEST_ID ? GC_GET(self, node->left) : node) == leaf_at(index));
    }
}

static void make_old_array(void) {
    roots[0] = new_refs(LINKS);
    collect_young(MAX_AGE);
}

static void route_directly(size_t index) {
    set_element(&roots[0], index, GC_GET(self, current_box()->left));
}

static void route_through_a_node(size_t index) {
    Node *node = new_node(GUEST_ID);
    node->left = GC_GET(self, current_box()->left);
    set_element(&roots[0], index, node);
}

static void hold_routes(const char *options, void (*act)(void)) {
    hold_at_every_step((held_scenario){options, make_old_array, act, check_routes});
}

/* The young pause cleans these cards, which held no reference when their sets were built. */
static void store_then_pause(void) {
    for_each_box(route_directly);
    COLLECT(YOUNG);
}

static void a_card_scan_records_them(void) { hold_routes("", store_then_pause); }

static void route_and_tenure(void) {
    for_each_box(route_through_a_node);
    collect_young(MAX_AGE);
}

static void a_tenuring_copy_records_them(void) { hold_routes("", route_and_tenure); }
static void a_failed_copy_records_them(void) { hold_routes("inject=copy", route_and_tenure); }

static void route_and_promote_in_place(void) {
    for_each_box(route_through_a_node);
    for (size_t index = 0; index < LINKS; index++)
        CHECK(gc_pin(self, element(roots[0], index)) == 0);
    COLLECT(YOUNG);
    CHECK_THAT(STAT(PROMOTED_IN_PLACE_BYTES), >, 0);
}

static void promotion_in_place_records_them(void) { hold_routes("", route_and_promote_in_place); }

static void route_from_a_new_large_array(void) {
    roots[0] = new_refs(LINKS);
    for_each_box(route_directly);
    collect_young(MAX_AGE);
}

static void a_large_object_that_turns_old_records_them(void) {
    hold_routes("", route_from_a_new_large_array);
}

static void route_by_bulk_copy_and_swap(void) {
    Refs *array = roots[0];
    void *leaves[LINKS / 2];
    for (size_t index = 0; index < LINKS / 2; index++) leaves[index] = leaf_at(index);
    gc_copy(self, array->at, leaves, LINKS / 2, GC_SLOT_REF);
    for (size_t index = LINKS / 2; index < LINKS; index++)
        CHECK(gc_compare_and_swap(self, &array->at[index], &(uint64_t){0},
                                  (uintptr_t)leaf_at(index), GC_SLOT_REF));
}

static void bulk_and_atomic_stores_record_them(void) {
    hold_routes("", route_by_bulk_copy_and_swap);
}

static Node *pinned[8];

static void pin_boxes(void) {
    for (size_t index = 0; index < COUNT_OF(pinned); index++)
        CHECK(gc_pin(self, pinned[index] = box_at(index * LINKS / COUNT_OF(pinned))) == 0);
}

static void check_pinned_boxes(void) {
    for (size_t index = 0; index < COUNT_OF(pinned); index++)
        CHECK(box_at(index * LINKS / COUNT_OF(pinned)) == pinned[index]);
}

static void an_object_pinned_in_a_candidate_stays(void) {
    hold_at_every_step((held_scenario){.act = pin_boxes, .check = check_pinned_boxes});
}

static void a_full_collection_ends_the_cycle_at_any_step(void) {
    const char *modes[] = {"generational", "concurrent"};
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++)
        for (size_t steps = 0, is_open = true; is_open; steps++) {
            start_held_cycle(&(held_scenario){0}, modes[mode]);
            is_open = step_cycle(steps) == steps;
            find_links();
            swap_boxes();
            uint64_t print = fingerprint_scene();
            COLLECT(EXPLICIT);
            CHECK_THAT(STAT(CYCLE_ACTIVE), ==, 0);
            run_cycle();
            CHECK(fingerprint_scene() == print);
            CHECK_THAT(STAT(LIVE_BYTES), <, 3 * LINKS * sizeof(Node) + KB);
            close_heap();
        }
}

/* Half a million cards refer to one box, which no pause of a millisecond could scan. */
static void make_a_popular_box(void) {
    const size_t length = 32 * MB / sizeof(void *);
    roots[0] = new_refs(length);
    find_links();
    for (size_t index = 0; index < length; index += CARD_BYTES / sizeof(void *))
        set_element(&roots[0], index, box_at(LINKS / 2));
    collect_young(MAX_AGE);
}

static void a_candidate_whose_set_would_break_the_goal_is_dropped(void) {
    start_held_cycle(&(held_scenario){.options = "min-heap=128m,max-heap=128m,pause-goal=1ms",
                                      .prepare = make_a_popular_box},
                     "generational");
    find_links();
    Node *popular = box_at(LINKS / 2), *ordinary = box_at(LINKS / 4);
    uint64_t cards = STAT(CARDS_SCANNED);
    finish_cycle();
    find_links();
    CHECK(box_at(LINKS / 2) == popular);
    CHECK(box_at(LINKS / 4) != ordinary);
    CHECK_THAT(STAT(CARDS_SCANNED) - cards, <, 50000);
}

TEST_MAIN(CASE(stores_into_old_objects_are_recorded), CASE(a_card_scan_records_them),
          CASE(a_tenuring_copy_records_them), CASE(a_failed_copy_records_them),
          CASE(promotion_in_place_records_them), CASE(a_large_object_that_turns_old_records_them),
          CASE(bulk_and_atomic_stores_record_them), CASE(an_object_pinned_in_a_candidate_stays),
          CASE(a_full_collection_ends_the_cycle_at_any_step),
          CASE(a_candidate_whose_set_would_break_the_goal_is_dropped))
