/* gc_pin, and layouts whose objects never move. */
#include "each_collection.h"

enum { COUNT = 4000, EVERY = 40, KEPT = 0 };

static Node *held[COUNT / EVERY];
static size_t held_count;

static void give_child(Node *parent) {
    Node *child = new_node(parent->id + 1);
    GC_SET(self, parent->left, child);
}

static void unpin_all(void) {
    while (held_count > 0) CHECK(gc_unpin(self, held[--held_count]) == 0);
}

static void build_pinned(void) {
    unpin_all();
    for (size_t index = 0; index < COUNT; index++) {
        add_spacer();
        if (index % EVERY) continue;
        held[held_count] = new_node(held_count);
        CHECK(gc_pin(self, held[held_count]) == 0);
        give_child(held[held_count++]);
    }
}

static void check_held(void) {
    for (size_t index = 0; index < held_count; index++) {
        check_node(held[index], index);
        check_node(GC_GET(self, held[index]->left), index + 1);
    }
}

ON_RUNGS(a_pin_alone_keeps_an_object_alive_and_in_place, ANY, "verify=on") {
    survives_each_collection(build_pinned, check_held);
}

static void unpin_elsewhere(size_t who) { CHECK(gc_unpin(self, held[who]) == 0); }

ON_RUNGS(pins_nest_and_any_thread_undoes_them, PRECISE, "verify=on") {
    held[0] = new_node(0);
    CHECK(gc_pin(self, held[0]) == 0 && gc_pin(self, held[0]) == 0);
    roots[KEPT] = gc_weak_create(self, (uint64_t)held[0]);
    for (int pins = 2; pins > 0; pins--) {
        collect(GC_CAUSE_YOUNG);
        collect(GC_CAUSE_EXPLICIT);
        CHECK(gc_weak_get(self, roots[KEPT], NULL) == (uint64_t)held[0]);
        run_peers(1, unpin_elsewhere);
    }
    collect(GC_CAUSE_EXPLICIT);
    CHECK(gc_weak_get(self, roots[KEPT], NULL) == 0);
}

static void build_unpinned(void) {
    unpin_all();
    roots[KEPT] = new_refs(COUNT_OF(held));
    for (size_t index = 0; index < COUNT; index++) {
        add_spacer();
        if (index % EVERY) continue;
        roots[1] = new_node(index / EVERY);
        Node *child = new_node(index / EVERY + 1);
        GC_SET(self, ((Node *)roots[1])->left, child);
        set_element(&roots[KEPT], index / EVERY, roots[1]);
    }
}

static void pin_a_few_more(void) {
    check_held();
    for (int count = 0; count < 3 && held_count < COUNT_OF(held); count++) {
        held[held_count] = element(roots[KEPT], held_count);
        CHECK(gc_pin(self, held[held_count++]) == 0);
    }
}

ON_RUNGS(pins_taken_in_any_phase_of_a_cycle_hold, MOVES, "verify=on") {
    through_each_collection((scenario){build_unpinned, pin_a_few_more, check_held});
}

static gc_layout immovable_layout;

static void build_immovable(void) {
    roots[KEPT] = new_refs(COUNT_OF(held));
    for (size_t index = 0; index < COUNT; index++) {
        add_spacer();
        roots[1] = new_node(index);
        Node *node = new_node_of(immovable_layout, index);
        node->left = roots[1]; /* A plain store, although the object is old. */
        if (index % EVERY == 0)
            set_element(&roots[KEPT], index / EVERY, held[index / EVERY] = node);
    }
}

static void check_immovable(void) {
    for (size_t index = 0; index < COUNT_OF(held); index++) {
        CHECK(element(roots[KEPT], index) == held[index] && held[index]->id == index * EVERY);
        check_node(GC_GET(self, held[index]->left), index * EVERY);
    }
}

ON_RUNGS(immovable_objects_never_move, ANY, "verify=on") {
    immovable_layout = register_node(heap, GC_LAYOUT_IMMOVABLE);
    survives_each_collection(build_immovable, check_immovable);
}

ON_RUNGS(dead_immovable_objects_are_reclaimed, ANY, "max-heap=8m") {
    immovable_layout = register_node(heap, GC_LAYOUT_IMMOVABLE);
    for (size_t made = 0; made < 24 * MB; made += sizeof(Node)) {
        Node *node = new_object(immovable_layout);
        CHECK(node->id == 0 && node->left == NULL);
        node->id = made;
    }
}

ON_RUNGS(space_around_more_pins_than_regions_is_reused, ANY, "max-heap=16m") {
    enum { PINS = 4000 };
    static Node *pinned[PINS];
    for (size_t index = 0; index < PINS; index++) {
        CHECK(gc_pin(self, pinned[index] = new_node(index)) == 0);
        make_garbage(16 << 10);
    }
    grow_list(&roots[KEPT], 8 * MB / sizeof(Node));
    make_garbage(16 * MB);
    check_list(&roots[KEPT], 8 * MB / sizeof(Node));
    for (size_t index = 0; index < PINS; index++) check_node(pinned[index], index);
}

TEST_MAIN(CASE(a_pin_alone_keeps_an_object_alive_and_in_place),
          CASE(pins_nest_and_any_thread_undoes_them), CASE(pins_taken_in_any_phase_of_a_cycle_hold),
          CASE(immovable_objects_never_move), CASE(dead_immovable_objects_are_reclaimed),
          CASE(space_around_more_pins_than_regions_is_reused))
