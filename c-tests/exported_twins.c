/* A host that cannot use a C header: every inline path through its exported twin. */
#include "fixture.h"

static atomic_bool done;

static Node *exported_node(uint64_t id) {
    Node *node = gc_alloc_tlab(self, node_layout, 0);
    CHECK(node && !node->left && !node->right && !node->id);
    node->id = id;
    return node;
}

static void the_twins_are_complete_on_their_own(void) {
    enum { LENGTH = 20000, ROUNDS = 20 };
    const char *modes[] = {"generational", "concurrent"};
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        open_heap("mode=%s,heuristics=aggressive,young=1m,stacks=precise,verify=on", modes[mode]);
        CHECK((roots[0] = gc_alloc_tlab(self, refs_layout, LENGTH)));
        COLLECT(EXPLICIT);
        for (size_t id = 0; id < LENGTH * ROUNDS; id++) {
            Node *node = exported_node(id);
            void **slot = &((Refs *)roots[0])->at[id % LENGTH];
            if (id >= LENGTH) check_node(gc_load_call(self, slot), id - LENGTH);
            gc_store_call(self, slot, node);
        }
        CHECK_THAT(gc_array_length_call(roots[0]), ==, LENGTH);
        CHECK_THAT(STAT(YOUNG_COLLECTIONS), >=, 10);
        close_heap();
    }
}

static void the_two_allocators_share_one_buffer(void) {
    open_heap("max-heap=8m");
    Node *first = new_node(1), *second = exported_node(2), *third = new_node(3);
    CHECK(second == first + 1 && third == second + 1);
    CHECK(first->header.word == second->header.word);
}

static void collect_and_finish(size_t unused) {
    (void)unused;
    collect_young(5);
    done = true;
}

static void the_exported_poll_is_a_safepoint(void) {
    peer collector;
    open_heap("max-heap=8m");
    start_peer(&collector, collect_and_finish, 0);
    while (!done) gc_safepoint_call(self);
    join_peer(&collector);
    CHECK_THAT(STAT(YOUNG_COLLECTIONS), ==, 5);
}

TEST_MAIN(CASE(the_twins_are_complete_on_their_own), CASE(the_two_allocators_share_one_buffer),
          CASE(the_exported_poll_is_a_safepoint))
