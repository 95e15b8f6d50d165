/* Buffers hold no reserve: their tails are waste, not garbage, and a guard ends the heap instead.
 */
#include "fixture.h"
#include <sys/mman.h>

/* Objects of this size leave a tail in every buffer. */
enum { AWKWARD_BYTES = 9000, OBJECTS = 1000 };

static void tenure_awkward_objects(void) {
    open_heap("young=16m,stacks=precise,workers=0,verify=on");
    roots[0] = new_refs(OBJECTS);
    for (size_t index = 0; index < OBJECTS; index++)
        set_element(&roots[0], index, new_bytes(AWKWARD_BYTES, 1));
    collect_young(MAX_AGE);
    CHECK_THAT(STAT(PROMOTED_BY_COPY_BYTES), >=, OBJECTS * AWKWARD_BYTES);
}

static void tails_are_waste_and_not_garbage(void) {
    tenure_awkward_objects();
    uint64_t copied = STAT(COPIED_BYTES);
    CHECK_THAT(STAT(BUFFER_WASTE_BYTES), >, 0);
    run_cycle();
    CHECK_THAT(STAT(OLD_GARBAGE_BYTES), ==, 0);
    CHECK_THAT(STAT(COPIED_BYTES), ==, copied);
}

static void dead_objects_are_garbage_and_not_waste(void) {
    tenure_awkward_objects();
    uint64_t waste = STAT(BUFFER_WASTE_BYTES);
    for (size_t index = 1; index < OBJECTS; index += 20) set_element(&roots[0], index, NULL);
    run_cycle();
    CHECK_THAT(STAT(OLD_GARBAGE_BYTES), >=, OBJECTS / 20 * AWKWARD_BYTES * 9 / 10);
    CHECK_THAT(STAT(OLD_GARBAGE_BYTES), <=, OBJECTS / 20 * AWKWARD_BYTES * 11 / 10);
    CHECK_THAT(STAT(BUFFER_WASTE_BYTES), ==, waste);
}

static void a_buffer_is_filled_to_its_last_byte(void) {
    open_heap("young=16m");
    make_garbage(8 * MB);
    CHECK_THAT(STAT(TLAB_REFILLS), >, 32);
    CHECK_THAT(STAT(BUFFER_WASTE_BYTES), ==, 0);
}

/* Fills the heap with a list in roots[0], and returns its highest node. */
static Node *fill_heap(void) {
    Node *highest = NULL;
    for (Node *node; (node = gc_alloc(self, node_layout)); roots[0] = node) node->left = roots[0];
    for (Node *node = roots[0]; node; node = node->left)
        if (node > highest) highest = node;
    return highest;
}

/* A prefetch never faults, so ask the kernel whether the pages after an object are mapped. */
static void check_mapped_beyond(const Node *node) {
    size_t page = (size_t)getpagesize();
    uintptr_t next_page = ((uintptr_t)(node + 1) + page - 1) & ~(page - 1);
    CHECK(msync((void *)next_page, page, MS_ASYNC) == 0);
}

static void the_last_region_is_followed_by_a_guard(void) {
    const char *options[] = {"max-heap=1m", "max-heap=4m", "max-heap=4m,tlab=off"};
    for (size_t index = 0; index < COUNT_OF(options); index++) {
        open_heap("stacks=precise,%s", options[index]);
        for (int round = 0; round < 2; round++) {
            Node *last = fill_heap();
            CHECK_THAT((uintptr_t)last - self->heap_base, >=, STAT(MAX_HEAP_BYTES) - REGION_BYTES);
            check_mapped_beyond(last);

            /* Leave the last object alone at the end, then scan its card and copy its referent. */
            CHECK(gc_pin(self, last) == 0);
            GC_SET(self, last->left, NULL);
            roots[0] = NULL;
            COLLECT(EXPLICIT);
            check_mapped_beyond(last);
            GC_SET(self, last->right, new_node(7));
            collect_young(MAX_AGE);
            check_node(last->right, 7);
            CHECK(gc_unpin(self, last) == 0);
        }
        close_heap();
    }
}

TEST_MAIN(CASE(tails_are_waste_and_not_garbage), CASE(dead_objects_are_garbage_and_not_waste),
          CASE(a_buffer_is_filled_to_its_last_byte), CASE(the_last_region_is_followed_by_a_guard))
