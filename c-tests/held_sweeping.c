/* Gaps and dead objects, met at every step of a cycle. */
#include "held_cycle.h"

/* Some fillers, spread over the sparse regions. They are not roots. */
static Node *fillers[16];

/* Dead objects then refer both to freed regions and to young objects. */
static void give_fillers_young_referents(void) {
    size_t stride = filler_count / COUNT_OF(fillers);
    for (size_t index = 0; index < filler_count; index++) {
        Node *filler = element(roots[FILLERS], index);
        if (index % stride == 0) fillers[index / stride] = filler;
        if (index % 7 == 0) GC_SET(self, filler->right, new_node(GUEST_ID));
    }
    CHECK_THAT(STAT(YOUNG_COLLECTIONS), ==, 0);
}

/* Eden takes the freed regions, and each box's card, which holds a filler too, gets dirty. */
static void refill_freed_regions_and_dirty_cards(void) {
    for (int round = 0; round < 2; round++) {
        for (int count = 0; count < 200; count++) new_bytes(5 * KB, 0x55);
        for_each_box(add_guest);
        COLLECT(YOUNG);
    }
}

static void card_scans_skip_the_slots_of_dead_objects(void) {
    hold_at_every_step((held_scenario){.prepare = give_fillers_young_referents,
                                       .act = refill_freed_regions_and_dirty_cards});
}

static bool found_dead;

static void point_stale_words_at_fillers(void) {
    found_dead = remark_is_over();
    CHECK(gc_roots_add_kind(heap, fillers, COUNT_OF(fillers), GC_SLOT_AMBIGUOUS) == 0);
}

static void refuse_filler(void *unused, void *object, uint64_t layout, size_t bytes) {
    (void)unused, (void)bytes;
    if (found_dead && layout == node_layout) CHECK_THAT(((Node *)object)->id, !=, FILLER_ID);
}

static void check_fillers_stay_dead(void) { CHECK(gc_heap_walk(self, refuse_filler, NULL) == 0); }

static void a_stale_word_does_not_revive_a_dead_object(void) {
    hold_at_every_step((held_scenario){.prepare = give_fillers_young_referents,
                                       .act = point_stale_words_at_fillers,
                                       .check = check_fillers_stay_dead});
}

static gc_layout immovable;

/* The guest is old from birth, and gets a young node and an old one by plain stores. */
static void add_old_guest(size_t index) {
    roots[0] = new_node(GUEST_ID + index);
    Node *guest = new_node_of(immovable, GUEST_ID + index);
    guest->left = roots[0];
    guest->right = GC_GET(self, current_box()->left);
    GC_SET(self, current_box()->right, guest);
    roots[0] = NULL;
}

static void add_old_guests(void) {
    immovable = register_node(heap, GC_LAYOUT_IMMOVABLE);
    for_each_box(add_old_guest);
}

static void check_old_guests(void) {
    for (size_t index = 0; index < LINKS; index++)
        CHECK(GC_GET(self, GC_GET(self, box_at(index)->right)->right) == leaf_at(index));
}

static void old_allocation_is_black_and_takes_plain_stores(void) {
    hold_at_every_step((held_scenario){.act = add_old_guests, .check = check_old_guests});
}

enum { KEPT = 6000 };

/* Too few holes to evacuate for, with ends at every offset in a card. */
static size_t hole_bytes(size_t index) { return index % 50 ? 0 : 600 + index % 190; }

static void make_regions_with_small_gaps(void) {
    roots[1] = new_refs(KEPT);
    roots[2] = new_refs(KEPT);
    for (size_t index = 0; index < KEPT; index++) {
        set_element(&roots[1], index, new_bytes(72, 1));
        if (hole_bytes(index)) set_element(&roots[2], index, new_bytes(hole_bytes(index), 2));
    }
    COLLECT(EXPLICIT);
    roots[2] = NULL;
}

static int compare_words(const void *first, const void *second) {
    return (*(uintptr_t *)first > *(uintptr_t *)second) -
           (*(uintptr_t *)first < *(uintptr_t *)second);
}

/* Objects are tenured after each step. */
static void gaps_are_whole_cards(void) {
    static uintptr_t kept_cards[2 * KEPT];
    size_t in_gaps = 0;
    open_heap("workers=0,verify=on,stacks=precise,young=8m");
    make_regions_with_small_gaps();
    for (size_t index = 0; index < KEPT; index++) {
        kept_cards[2 * index] = (uintptr_t)element(roots[1], index) / CARD_BYTES;
        kept_cards[2 * index + 1] = ((uintptr_t)element(roots[1], index) + 79) / CARD_BYTES;
    }
    qsort(kept_cards, 2 * KEPT, sizeof *kept_cards, compare_words);
    COLLECT(START_MARKING);
    do {
        grow_list(&roots[3], 501);
        collect_young(MAX_AGE);
    } while (step_cycle(1));
    for (Node *node = roots[3]; node; node = node->left) {
        uintptr_t card = (uintptr_t)node / CARD_BYTES;
        CHECK(!bsearch(&card, kept_cards, 2 * KEPT, sizeof card, compare_words));
        in_gaps += card > kept_cards[0] && card < kept_cards[2 * KEPT - 1];
    }
    CHECK_THAT(in_gaps, >, 0);
    run_cycle();
    for (size_t index = 0; index < KEPT; index++) check_bytes(element(roots[1], index), 72, 1);
}

/* The buffer was taken before marking started, and is used on at each step. */
static void open_an_old_buffer(void) {
    immovable = register_node(heap, GC_LAYOUT_IMMOVABLE);
    new_node_of(immovable, FILLER_ID);
}

static void add_old_guests_around_a_step(void) {
    for_each_box(add_old_guest);
    step_cycle(1);
    for_each_box(add_old_guest);
}

static void an_old_buffer_does_not_outlast_its_step(void) {
    hold_at_every_step((held_scenario){.prepare = open_an_old_buffer,
                                       .act = add_old_guests_around_a_step,
                                       .check = check_old_guests});
}

static Node *pinned;

static void pin_a_young_guest(void) {
    pinned = new_node(GUEST_ID);
    CHECK(gc_pin(self, pinned) == 0);
    GC_SET(self, box_at(LINKS / 2)->right, pinned);
    GC_SET(self, pinned->left, leaf_at(0));
}

static void unpin_the_guest(void) {
    CHECK(GC_GET(self, box_at(LINKS / 2)->right) == pinned);
    CHECK(gc_unpin(self, pinned) == 0);
    COLLECT(YOUNG);
    find_links();
    CHECK(GC_GET(self, box_at(LINKS / 2)->right) != pinned);
}

static void a_pinned_young_object_stays_young_and_remembered(void) {
    hold_at_every_step((held_scenario){.prepare = pin_a_young_guest, .act = unpin_the_guest});
}

TEST_MAIN(CASE(card_scans_skip_the_slots_of_dead_objects),
          CASE(a_stale_word_does_not_revive_a_dead_object),
          CASE(old_allocation_is_black_and_takes_plain_stores), CASE(gaps_are_whole_cards),
          CASE(an_old_buffer_does_not_outlast_its_step),
          CASE(a_pinned_young_object_stays_young_and_remembered))
