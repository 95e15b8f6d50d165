/* The heap walk and the census. */
#include "each_collection.h"

enum { NODES = 3000, LARGE_LENGTH = 300001, KEPT = 0, LARGE = 1, WEAK = 2 };

static const char hostile_name[] = "a \"quoted\"\\\n\t\x01 name";

static void build_graph(void) {
    roots[KEPT] = new_refs(NODES);
    roots[DOOMED] = new_tree(8);
    roots[LARGE] = new_bytes(LARGE_LENGTH, 1);
    for (size_t index = 0; index < NODES; index++) {
        Node *node = new_node(index);
        node->left = node->right = element(roots[KEPT], index / 2);
        set_element(&roots[KEPT], index, node);
        add_spacer();
    }
}

typedef struct {
    unsigned visits[NODES];
    size_t large_bytes, objects, bytes;
} Tally;

static void tally_object(void *data, void *object, uint64_t layout, size_t bytes) {
    Tally *tally = data;
    CHECK(gc_has_layout(object, layout));
    tally->objects++;
    tally->bytes += bytes;
    if (object == roots[LARGE]) tally->large_bytes = bytes;
    if (layout != node_layout || ((Node *)object)->id == WITNESS_ID) return;
    CHECK_THAT(bytes, ==, sizeof(Node));
    CHECK_THAT(((Node *)object)->id, <, NODES);
    tally->visits[((Node *)object)->id]++;
}

typedef struct {
    size_t objects, bytes, previous_bytes, nodes;
} Totals;

static void add_row(void *data, const char *name, uint64_t objects, uint64_t bytes) {
    Totals *totals = data;
    CHECK(objects > 0 && (totals->objects == 0 || bytes <= totals->previous_bytes));
    totals->objects += objects;
    totals->bytes += totals->previous_bytes = bytes;
    if (strcmp(name, "Node") == 0) totals->nodes = objects;
}

static void check_walk_and_census(void) {
    Tally tally = {0};
    Totals totals = {0};
    CHECK(gc_heap_walk(self, tally_object, &tally) == 0);
    for (size_t index = 0; index < NODES; index++) CHECK_THAT(tally.visits[index], ==, 1);
    CHECK_THAT(tally.large_bytes, ==, (sizeof(Bytes) + LARGE_LENGTH + 7) / 8 * 8);
    CHECK_THAT(tally.objects, ==, NODES + spacer_count + 2);
    CHECK(gc_heap_census(self, add_row, &totals) == 0);
    CHECK(totals.objects == tally.objects && totals.bytes == tally.bytes &&
          totals.nodes == NODES + spacer_count);
}

ON_RUNGS(each_reachable_object_is_seen_once_in_every_phase, PRECISE, "verify=on") {
    survives_each_collection(build_graph, check_walk_and_census);
}

static void count_object(void *data, void *object, uint64_t layout, size_t bytes) {
    (void)object, (void)layout, (void)bytes;
    ++*(size_t *)data;
}

static size_t count_objects(void) {
    size_t count = 0;
    CHECK(gc_heap_walk(self, count_object, &count) == 0);
    return count;
}

static void a_walk_needs_no_collector_and_no_recursion(void) {
    open_heap("mode=epsilon,stacks=precise");
    CHECK_THAT(count_objects(), ==, 0);
    grow_list(&roots[KEPT], 1000000);
    make_garbage(MB);
    CHECK_THAT(count_objects(), ==, 1000000);
}

static void weak_targets_are_not_reachable_but_ephemeron_values_are(void) {
    open_heap("stacks=precise,workers=0");
    roots[WEAK] = gc_weak_create(self, (uint64_t)new_node(1));
    CHECK_THAT(count_objects(), ==, 1);
    roots[KEPT] = new_node(2);
    Node *value = new_node(3);
    roots[WEAK] = gc_ephemeron_create(self, (uint64_t)roots[KEPT], (uint64_t)value);
    CHECK_THAT(count_objects(), ==, 3);
    roots[KEPT] = NULL;
    CHECK_THAT(count_objects(), ==, 1);
}

static void a_conservative_word_does_not_reach_the_object_before_its_target(void) {
    open_heap("mode=passive,moving=off,stacks=precise");
    gc_layout loose =
        define_layout((gc_layout_desc){.size = sizeof(Node), .flags = GC_LAYOUT_CONSERVATIVE});
    Node *holder = roots[KEPT] = new_object(loose), *before = new_node(1);
    holder->left = new_node(2);
    CHECK(holder->left == before + 1);
    CHECK_THAT(count_objects(), ==, 2);
}

static void walk_or_allocate(size_t who) {
    Node *volatile tree = new_tree(10);
    for (int round = 0; round < 30; round++) {
        if (who == 0) CHECK_THAT(count_objects(), >=, 1023);
        else make_garbage(MB);
    }
    check_tree(tree, 10);
}

ON_RUNGS(a_walk_sees_locals_while_other_threads_allocate, CONSERVATIVE, "max-heap=8m") {
    run_peers(3, walk_or_allocate);
}

static void expect_hostile_row(void *data, const char *name, uint64_t objects, uint64_t bytes) {
    CHECK(strcmp(name, hostile_name) == 0 && objects == 1 && bytes == 40);
    ++*(int *)data;
}

static void the_census_gives_names_as_they_were_registered(void) {
    char name[sizeof hostile_name];
    int rows = 0;
    open_heap("stacks=precise");
    strcpy(name, hostile_name);
    roots[KEPT] = new_object(define_layout((gc_layout_desc){.name = name, .size = 40}));
    explicit_bzero(name, sizeof name);
    CHECK(gc_heap_census(self, expect_hostile_row, &rows) == 0 && rows == 1);
}

static void bad_arguments_and_failed_writes_are_errors(void) {
    open_heap("verify=on");
    grow_list(&roots[KEPT], 10);
    CHECK(gc_heap_walk(self, NULL, NULL) != 0 && gc_heap_census(self, NULL, NULL) != 0);
    CHECK(gc_heap_snapshot(self, NULL) != 0);
    CHECK(gc_heap_snapshot(self, "/dev/null/heap") != 0 && error_says("/dev/null/heap"));
    CHECK(gc_heap_snapshot(self, "/dev/full") != 0 && error_says("/dev/full"));
    COLLECT(EXPLICIT);
    check_list(&roots[KEPT], 10);
}

static void a_snapshots_path_may_hold_any_bytes(void) {
    char path[] = "/tmp/gleaner-\xff-XXXXXX";
    int file = mkstemp(path);
    open_heap("workers=0");
    CHECK(file >= 0 && gc_heap_snapshot(self, path) == 0 && unlink(path) == 0);
    CHECK_THAT(lseek(file, 0, SEEK_END), >, 0);
}

TEST_MAIN(CASE(each_reachable_object_is_seen_once_in_every_phase),
          CASE(a_walk_needs_no_collector_and_no_recursion),
          CASE(weak_targets_are_not_reachable_but_ephemeron_values_are),
          CASE(a_conservative_word_does_not_reach_the_object_before_its_target),
          CASE(a_walk_sees_locals_while_other_threads_allocate),
          CASE(the_census_gives_names_as_they_were_registered),
          CASE(bad_arguments_and_failed_writes_are_errors),
          CASE(a_snapshots_path_may_hold_any_bytes))
