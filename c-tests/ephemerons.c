/* Ephemerons, as objects of the library and as ephemeron visits. */
#include "each_collection.h"
#include "tables.h"

enum { PAIRS = 0, HEAD = 1, KEYS = 2, FRESH = 3 };

static gc_layout table_layout; /* 0 while the pairs are the library's objects. */
static size_t pair_count;

static void trace_pairs(void *object, gc_visitor *visitor) {
    Table *table = object;
    for (size_t index = 0; index < table->count; index += 2)
        gc_visit_ephemeron(visitor, &table->slots[index], &table->slots[index + 1], GC_SLOT_REF);
}

static void make_pairs(size_t count) {
    pair_count = count;
    roots[PAIRS] = table_layout ? (void *)new_table(table_layout, 2 * count) : new_refs(count);
}

static void set_pair(size_t index, void *key, void *value) {
    if (table_layout) {
        set_entry(PAIRS, 2 * index, key);
        set_entry(PAIRS, 2 * index + 1, value);
        return;
    }
    void *pair = gc_ephemeron_create(self, (uint64_t)key, (uint64_t)value);
    CHECK(pair != NULL);
    set_element(&roots[PAIRS], index, pair);
}

typedef struct {
    Node *key, *value;
} Pair;

static Pair read_pair(size_t index) {
    if (table_layout) {
        void *key = entry(PAIRS, 2 * index);
        if (!key) return (Pair){NULL, entry(PAIRS, 2 * index + 1)};
        if (!(key = gc_keep_alive(self, key))) return (Pair){NULL, NULL};
        return (Pair){key, gc_keep_alive(self, entry(PAIRS, 2 * index + 1))};
    }
    uint64_t value, key = gc_weak_get(self, element(roots[PAIRS], index), &value);
    return (Pair){(Node *)key, (Node *)value};
}

static void check_cleared(size_t index) {
    Pair pair = read_pair(index);
    CHECK(pair.key == NULL && pair.value == NULL);
}

static void in_both_forms(void (*body)(void)) {
    table_layout = 0;
    body();
    table_layout = define_table(trace_pairs, 0);
    body();
}

enum { COUNT = 3000 };

/* Every value refers to its key, which must not keep the pair alive. */
static void build_self_referring(void) {
    make_pairs(COUNT);
    roots[KEYS] = new_refs(COUNT);
    roots[DOOMED] = new_refs(COUNT);
    for (size_t index = 0; index < COUNT; index++) {
        int owner = index % 2 ? DOOMED : KEYS;
        set_element(&roots[owner], index, new_node(index));
        Node *value = new_node(index + 1);
        value->left = element(roots[owner], index);
        set_pair(index, value->left, value);
        add_spacer();
    }
}

static void check_live_pairs(void) {
    for (size_t index = 0; index < COUNT; index += 2) {
        Pair pair = read_pair(index);
        CHECK(pair.key == element(roots[KEYS], index));
        check_node(pair.value, index + 1);
        CHECK(GC_GET(self, pair.value->left) == pair.key);
    }
}

static void check_self_referring(void) {
    check_live_pairs();
    for (size_t index = 1; index < COUNT && rung_is(PRECISE); index += 2) check_cleared(index);
}

static void collect_self_referring(void) {
    through_each_collection(
        (scenario){build_self_referring, check_live_pairs, check_self_referring});
}

ON_RUNGS(values_live_as_long_as_their_keys, ANY, "verify=on") {
    in_both_forms(collect_self_referring);
}

static void age_values_of_old_keys(void) {
    make_pairs(1);
    roots[HEAD] = new_node(1);
    collect(GC_CAUSE_EXPLICIT);
    Node *value = new_node(2);
    set_pair(0, roots[HEAD], value);
    for (int age = 0; age < 6; age++) {
        collect(GC_CAUSE_YOUNG);
        check_node(read_pair(0).value, 2);
    }
}

ON_RUNGS(an_old_key_keeps_a_young_value, HAS_YOUNG, "verify=on") {
    in_both_forms(age_values_of_old_keys);
}

static void drop_the_pair(void) {
    make_pairs(1);
    roots[HEAD] = new_node(1);
    roots[FRESH] = new_node(2);
    set_pair(0, roots[HEAD], roots[FRESH]);
    roots[FRESH] = gc_weak_create(self, (uint64_t)roots[FRESH]);
    roots[PAIRS] = NULL;
    collect(GC_CAUSE_EXPLICIT);
    CHECK(gc_weak_get(self, roots[FRESH], NULL) == 0);
}

ON_RUNGS(a_dead_ephemeron_keeps_nothing, PRECISE, "verify=on") { in_both_forms(drop_the_pair); }

static void look_up_own_value(gc_thread *thread, void *object, void *data) {
    (void)thread, (void)data;
    Pair pair = read_pair(0);
    CHECK(pair.key == object);
    check_node(pair.value, 2);
}

static void build_finalizable_key(void) {
    make_pairs(1);
    roots[DOOMED] = new_node(1);
    CHECK(gc_finalizer_add(self, roots[DOOMED], look_up_own_value, NULL) == 0);
    Node *value = new_node(2);
    set_pair(0, roots[DOOMED], value);
    for (int spacer = 0; spacer < COUNT; spacer++) add_spacer();
}

static void check_finalizable_key(void) {
    CHECK_THAT(gc_finalizers_run(self, false), ==, 1);
    collect(GC_CAUSE_EXPLICIT);
    check_cleared(0);
}

static void collect_finalizable_key(void) {
    through_each_collection((scenario){build_finalizable_key, NULL, check_finalizable_key});
}

ON_RUNGS(a_finalizer_still_finds_its_objects_value, PRECISE, "verify=on") {
    in_both_forms(collect_finalizable_key);
}

typedef enum { FORWARD, REVERSE, SHUFFLED } Order;

static size_t *make_order(Order order, size_t count) {
    size_t *links = malloc(count * sizeof *links);
    CHECK(links != NULL);
    uint64_t random = 5;
    for (size_t index = 0; index < count; index++) {
        size_t other = order == SHUFFLED ? next_random(&random) % (index + 1) : index;
        if (other != index) links[index] = links[other];
        links[other] = order == REVERSE ? count - 1 - index : index;
    }
    return links;
}

/* Each value is the next link's key, and only the first key is a root. */
static void collect_chain(Order order, size_t count, gc_cause cause) {
    size_t *links = make_order(order, count);
    collect(GC_CAUSE_EXPLICIT);
    CHECK(gc_heap_stop_collecting(heap) == 0);
    make_pairs(count);
    roots[KEYS] = new_refs(count + 1);
    for (size_t link = 0; link <= count; link++) set_element(&roots[KEYS], link, new_node(link));
    for (size_t index = 0; index < count; index++)
        set_pair(index, element(roots[KEYS], links[index]), element(roots[KEYS], links[index] + 1));
    roots[HEAD] = element(roots[KEYS], 0);
    if (cause == GC_CAUSE_START_MARKING) collect(GC_CAUSE_EXPLICIT);
    roots[KEYS] = NULL;
    CHECK(gc_heap_restart_collecting(heap) == 0);

    uint64_t visits = STAT(WEAK_VISITS);
    collect(cause);
    finish_cycle_with(NULL);
    for (size_t index = 0; index < count; index++) {
        Pair pair = read_pair(index);
        check_node(pair.key, links[index]);
        check_node(pair.value, links[index] + 1);
    }
    roots[HEAD] = NULL;
    if (cause == GC_CAUSE_EXPLICIT) collect(cause);
    else run_cycle_with(NULL);
    for (size_t index = 0; index < count; index++) check_cleared(index);
    visits = STAT(WEAK_VISITS) - visits;
    CHECK_THAT(visits, >=, count);
    CHECK_THAT(visits, <, 16 * count);
    free(links);
}

static void collect_short_chains(void) {
    for (Order order = FORWARD; order <= SHUFFLED; order++) {
        collect_chain(order, 10000, GC_CAUSE_YOUNG);
        collect_chain(order, 10000, GC_CAUSE_START_MARKING);
        collect_chain(order, 10000, GC_CAUSE_EXPLICIT);
    }
}

ON_RUNGS(chains_take_linear_work_in_every_collection, PRECISE | ADAPTIVE, "") {
    in_both_forms(collect_short_chains);
}

static void a_million_links_take_linear_work(void) {
    open_heap("stacks=precise");
    collect_chain(FORWARD, 1000000, GC_CAUSE_YOUNG);
    collect_chain(REVERSE, 1000000, GC_CAUSE_START_MARKING);
    collect_chain(SHUFFLED, 1000000, GC_CAUSE_EXPLICIT);
}

TEST_MAIN(CASE(values_live_as_long_as_their_keys), CASE(an_old_key_keeps_a_young_value),
          CASE(a_dead_ephemeron_keeps_nothing), CASE(a_finalizer_still_finds_its_objects_value),
          CASE(chains_take_linear_work_in_every_collection), CASE(a_million_links_take_linear_work))
