/* Layouts with a trace callback: strong, interior and pinning visits, and the object's barrier. */
#include "each_collection.h"
#include "tables.h"

enum { COUNT = 3000, KEPT = 0, OTHER = 1 };

typedef struct {
    gc_header header;
    Node *described;
    enum { EMPTY, NUMBER, REFERENCE, INTERIOR } tag;
    union {
        uint64_t number;
        Node *reference;
        uint64_t *interior;
    };
} Variant;

static gc_layout traced_layout;
static uint64_t numbers[COUNT];

static void trace_variant(void *object, gc_visitor *visitor) {
    Variant *variant = object;
    if (variant->tag == REFERENCE) gc_visit(visitor, &variant->reference, 1, GC_SLOT_REF);
    if (variant->tag == INTERIOR) gc_visit(visitor, &variant->interior, 1, GC_SLOT_INTERIOR);
}

static void fill_variant(size_t index) {
    Node *node = new_node(index);
    Variant *variant = element(roots[KEPT], index);
    gc_write(self, variant);
    variant->tag = NUMBER + index % 3;
    if (variant->tag == NUMBER) variant->number = numbers[index] = (uint64_t)node;
    if (variant->tag == REFERENCE) variant->reference = node;
    if (variant->tag == INTERIOR) variant->interior = &node->id;
    node = new_node(index + 1);
    GC_SET(self, ((Variant *)element(roots[KEPT], index))->described, node);
}

static void build_variants(void) {
    roots[KEPT] = new_refs(COUNT);
    for (size_t index = 0; index < COUNT; index++) {
        set_element(&roots[KEPT], index, new_object(traced_layout));
        fill_variant(index);
        add_spacer();
    }
}

static void check_variants(void) {
    for (size_t index = 0; index < COUNT; index++) {
        Variant *variant = element(roots[KEPT], index);
        CHECK_THAT(variant->tag, ==, NUMBER + index % 3);
        if (variant->tag == NUMBER) CHECK_THAT(variant->number, ==, numbers[index]);
        if (variant->tag == REFERENCE) check_node(GC_GET(self, variant->reference), index);
        if (variant->tag == INTERIOR) CHECK_THAT(*GC_GET(self, variant->interior), ==, index);
        check_node(GC_GET(self, variant->described), index + 1);
    }
}

static void define_variant(void) {
    traced_layout = define_layout((gc_layout_desc){.name = "Variant",
                                                   .size = sizeof(Variant),
                                                   .refs = (size_t[]){offsetof(Variant, described)},
                                                   .ref_count = 1,
                                                   .flags = GC_LAYOUT_HOLDS_ADDRESSES,
                                                   .trace = trace_variant});
}

ON_RUNGS(unions_are_traced_by_their_tag, ANY, "verify=on") {
    define_variant();
    survives_each_collection(build_variants, check_variants);
}

ON_RUNGS(old_objects_rewho_young_targets_until_they_age, HAS_YOUNG, "verify=on") {
    define_variant();
    build_variants();
    collect(GC_CAUSE_EXPLICIT);
    for (size_t index = 0; index < COUNT; index++) fill_variant(index);
    for (int age = 0; age < 6; age++) {
        collect(GC_CAUSE_YOUNG);
        check_variants();
    }
}

static _Atomic size_t traces;

static void trace_table(void *object, gc_visitor *visitor) {
    Table *table = object;
    traces++;
    gc_visit(visitor, table->slots, table->count, GC_SLOT_REF);
}

static void build_table(void) {
    roots[KEPT] = new_table(traced_layout, COUNT);
    for (size_t index = 0; index < COUNT; index++) {
        set_entry(KEPT, index, new_node(index));
        add_spacer();
    }
}

static void check_entries(void) {
    for (size_t index = 0; index < COUNT; index++) check_node(entry(KEPT, index), index);
}

/* Frees the memory that the callback last visited. */
static void reallocate_table(void) {
    Table *table = roots[KEPT];
    void **slots = malloc(COUNT * sizeof *slots);
    CHECK(slots != NULL);
    gc_write_call(self, table);
    gc_copy(self, slots, table->slots, COUNT, GC_SLOT_REF);
    explicit_bzero(table->slots, COUNT * sizeof *slots);
    free(table->slots);
    table->slots = slots;
}

ON_RUNGS(slots_outside_the_heap_are_updated, ANY, "verify=on") {
    traced_layout = define_table(trace_table, 0);
    through_each_collection((scenario){build_table, NULL, check_entries});
}

ON_RUNGS(a_table_may_be_reallocated_in_any_phase, ANY, "verify=on") {
    traced_layout = define_table(trace_table, 0);
    through_each_collection((scenario){build_table, reallocate_table, check_entries});
}

ON_RUNGS(marking_sees_what_a_change_removes, STEPPED, "verify=on") {
    traced_layout = define_table(trace_table, 0);
    build_table();
    collect(GC_CAUSE_EXPLICIT);
    CHECK(gc_heap_stop_collecting(heap) == 0); /* Or allocation would help the marking along. */
    collect(GC_CAUSE_START_MARKING);
    roots[OTHER] = new_table(traced_layout, COUNT);
    for (size_t index = 0; index < COUNT; index++) {
        set_entry(OTHER, index, entry(KEPT, index));
        set_entry(KEPT, index, NULL);
    }
    roots[KEPT] = roots[OTHER];
    finish_cycle_with(NULL);
    make_garbage(4 * MB);
    check_entries();
}

ON_RUNGS(young_pauses_skip_unchanged_old_objects, HAS_YOUNG | ADAPTIVE, "") {
    traced_layout = define_table(trace_table, 0);
    build_table();
    collect(GC_CAUSE_EXPLICIT);
    traces = 0;
    collect(GC_CAUSE_YOUNG);
    CHECK_THAT(traces, ==, 0);
}

static void barrier_may_follow_the_change_with_marking_in_pauses(void) {
    open_heap("marking=pause,stacks=precise,verify=on");
    roots[KEPT] = new_table(define_table(trace_table, 0), COUNT);
    collect(GC_CAUSE_EXPLICIT);
    for (size_t index = 0; index < COUNT; index++) {
        Node *node = new_node(index);
        ((Table *)roots[KEPT])->slots[index] = node;
        gc_write(self, roots[KEPT]);
        if (index % 100 == 0) collect(index % 1000 ? GC_CAUSE_YOUNG : GC_CAUSE_START_MARKING);
    }
    check_entries();
}

static uintptr_t guesses[COUNT];

static void trace_guesses(void *object, gc_visitor *visitor) {
    Table *table = object;
    gc_visit(visitor, table->slots, table->count, GC_SLOT_AMBIGUOUS);
}

/* The table comes last and sits deep, so its targets are reached strongly before it is. */
static void build_guesses(void) {
    roots[KEPT] = new_refs(COUNT);
    roots[OTHER] = new_table(traced_layout, COUNT);
    for (size_t index = 0; index < COUNT; index++) {
        add_spacer();
        Node *node = new_node(index);
        if (index % 2) set_element(&roots[KEPT], index, node);
        if (index % 25 == 0) set_entry(OTHER, index, &node->id);
        guesses[index] = (uintptr_t)entry(OTHER, index);
    }
    set_element(&roots[KEPT], COUNT - 2, roots[OTHER]);
    roots[OTHER] = NULL;
}

static void check_guesses(void) {
    Table *table = element(roots[KEPT], COUNT - 2);
    for (size_t index = 0; index < COUNT; index += 25) {
        CHECK_THAT(table->slots[index], ==, guesses[index]);
        Node *node = (Node *)(guesses[index] - offsetof(Node, id));
        check_node(node, index);
        if (index % 2) CHECK(element(roots[KEPT], index) == node);
    }
}

ON_RUNGS(ambiguous_visits_pin, ANY, "verify=on") {
    traced_layout = define_table(trace_guesses, GC_LAYOUT_PINS);
    survives_each_collection(build_guesses, check_guesses);
}

/* A change leaves `changing` set for a while, which a callback must never see. */
typedef struct {
    gc_header header;
    Node *node;
    _Atomic int changing;
} Guarded;

enum { CHANGERS = 3, GUARDED = 900 };

static void trace_guarded(void *object, gc_visitor *visitor) {
    Guarded *guarded = object;
    for (int look = 0; look < 50; look++) CHECK(!guarded->changing);
    gc_visit(visitor, &guarded->node, 1, GC_SLOT_REF);
    CHECK(!guarded->changing);
}

static void change_guarded(size_t who) {
    for (size_t step = who; STAT(MARKING_CYCLES) < 30; step += CHANGERS) {
        size_t index = step % GUARDED;
        Node *node = new_node(index);
        Guarded *guarded = element(roots[KEPT], index);
        if (step >= GUARDED) check_node(GC_GET(self, guarded->node), index);
        gc_write(self, guarded);
        guarded->changing = 1;
        for (int look = 0; look < 50; look++) CHECK(guarded->changing);
        guarded->node = node;
        guarded->changing = 0;
        if (step % 3000 == 0) collect(GC_CAUSE_START_MARKING);
    }
}

ON_RUNGS(a_callback_never_overlaps_a_change, AGGRESSIVE, "max-heap=16m") {
    traced_layout = define_layout(
        (gc_layout_desc){.name = "Guarded", .size = sizeof(Guarded), .trace = trace_guarded});
    roots[KEPT] = new_refs(GUARDED);
    for (size_t index = 0; index < GUARDED; index++)
        set_element(&roots[KEPT], index, new_object(traced_layout));
    run_peers(CHANGERS, change_guarded);
}

TEST_MAIN(CASE(unions_are_traced_by_their_tag),
          CASE(old_objects_rewho_young_targets_until_they_age),
          CASE(slots_outside_the_heap_are_updated), CASE(a_table_may_be_reallocated_in_any_phase),
          CASE(marking_sees_what_a_change_removes), CASE(young_pauses_skip_unchanged_old_objects),
          CASE(barrier_may_follow_the_change_with_marking_in_pauses), CASE(ambiguous_visits_pin),
          CASE(a_callback_never_overlaps_a_change))
