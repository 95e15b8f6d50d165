/* Shadow-stack frames, handles, conservative ranges and root callbacks. */
#include "each_collection.h"

enum { COUNT = 3000, WEAK = 0 };

static void *slots[COUNT];

static void build_slots(void) {
    for (size_t index = 0; index < COUNT; index++) {
        slots[index] = new_node(index);
        add_spacer();
    }
}

static void check_slots(void) {
    for (size_t index = 0; index < COUNT; index++) check_node(slots[index], index);
}

static void watch(void *object) { roots[WEAK] = gc_weak_create(self, (uint64_t)object); }

static void check_watched_dies(void) {
    collect(GC_CAUSE_EXPLICIT);
    if (rung_is(PRECISE)) CHECK(gc_weak_get(self, roots[WEAK], NULL) == 0);
}

ON_RUNGS(frames_are_roots_until_popped, ANY, "verify=on") {
    gc_frame outer, inner;
    gc_frame_push(self, &outer, slots, COUNT / 2, GC_SLOT_REF);
    gc_frame_push(self, &inner, slots + COUNT / 2, COUNT / 2, GC_SLOT_INTERIOR);
    survives_each_collection(build_slots, check_slots);
    watch(slots[COUNT - 1]);
    gc_frame_pop(self, &outer);
    CHECK(self->frames == NULL);
    check_watched_dies();
}

static void recurse(uint64_t depth) {
    Node *locals[2] = {new_node(depth), NULL};
    gc_frame frame;
    gc_frame_push(self, &frame, locals, 2, GC_SLOT_REF);
    locals[1] = new_node(depth + 1);
    if (depth % 100 == 0) collect(depth % 200 ? GC_CAUSE_YOUNG : GC_CAUSE_EXPLICIT);
    if (depth % 100 == 0) nap(1);
    if (depth > 0) recurse(depth - 1);
    check_node(locals[0], depth);
    check_node(locals[1], depth + 1);
    gc_frame_pop(self, &frame);
}

static void recurse_deeply(size_t who) { recurse(600 + who); }

ON_RUNGS(frames_of_other_threads_are_updated, ANY, "verify=on") { run_peers(3, recurse_deeply); }

static size_t stack_depth;

static void trace_value_stack(void *data, gc_visitor *visitor) {
    CHECK(data == &stack_depth);
    gc_visit(visitor, slots, stack_depth / 2, GC_SLOT_REF);
    for (size_t index = stack_depth / 2; index < stack_depth; index++)
        gc_visit_weak(visitor, &slots[index], GC_SLOT_REF);
}

ON_RUNGS(every_visit_of_a_root_callback_is_strong, ANY, "verify=on") {
    stack_depth = COUNT;
    CHECK(gc_roots_add_callback(heap, trace_value_stack, &stack_depth) == 0);
    survives_each_collection(build_slots, check_slots);
    watch(slots[0]);
    CHECK(gc_roots_remove(heap, &stack_depth) == 0);
    check_watched_dies();
    CHECK(gc_roots_remove(heap, &stack_depth) != 0);
}

ON_RUNGS(a_slot_may_be_a_root_twice_over, MOVES, "verify=on") {
    gc_frame frame;
    stack_depth = COUNT;
    gc_frame_push(self, &frame, slots, COUNT, GC_SLOT_REF);
    CHECK(gc_roots_add(heap, slots, COUNT) == 0);
    CHECK(gc_roots_add_callback(heap, trace_value_stack, &stack_depth) == 0);
    survives_each_collection(build_slots, check_slots);
    gc_frame_pop(self, &frame);
}

enum { GUESSES = 99 };

static uintptr_t guesses[2 * GUESSES], guesses_as_written[2 * GUESSES];

static size_t guess_offset(size_t index) { return index % 3 * sizeof(Node) / 2; }

/* Words at, into and just past nodes, and as many that point anywhere. */
static void build_guesses(void) {
    uint64_t random = 3;
    for (size_t index = 0; index < GUESSES; index++) {
        guesses[index] = (uintptr_t)new_node(index) + guess_offset(index);
        guesses[GUESSES + index] = guesses[index] + next_random(&random) % (4 * MB) - 2 * MB;
        for (int spacer = 0; spacer < 30; spacer++) add_spacer();
    }
    memcpy(guesses_as_written, guesses, sizeof guesses);
}

static void check_guesses(void) {
    CHECK(memcmp(guesses, guesses_as_written, sizeof guesses) == 0);
    for (size_t index = 0; index < GUESSES; index++)
        check_node((Node *)(guesses[index] - guess_offset(index)), index);
}

ON_RUNGS(conservative_ranges_pin, ANY, "verify=on") {
    CHECK(gc_roots_add_kind(heap, guesses, COUNT_OF(guesses), GC_SLOT_AMBIGUOUS) == 0);
    survives_each_collection(build_guesses, check_guesses);
    watch((void *)guesses[0]);
    CHECK(gc_roots_remove(heap, guesses) == 0);
    check_watched_dies();
}

ON_RUNGS(ambiguous_frames_pin, PRECISE, "verify=on") {
    gc_frame frame;
    gc_frame_push(self, &frame, guesses, COUNT_OF(guesses), GC_SLOT_AMBIGUOUS);
    survives_each_collection(build_guesses, check_guesses);
    gc_frame_pop(self, &frame);
}

static void trace_guesses(void *data, gc_visitor *visitor) {
    gc_visit(visitor, data, COUNT_OF(guesses), GC_SLOT_AMBIGUOUS);
}

ON_RUNGS(ambiguous_visits_of_a_root_callback_pin, PRECISE, "verify=on") {
    CHECK(gc_roots_add_callback(heap, trace_guesses, guesses) == 0);
    survives_each_collection(build_guesses, check_guesses);
}

static gc_handle handles[COUNT];

static void build_handles(void) {
    for (size_t index = 0; index < COUNT; index++) {
        if (handles[index]) CHECK(gc_handle_destroy(self, handles[index]) == 0);
        CHECK((handles[index] = gc_handle_create(self, (uint64_t)new_node(index))) != NULL);
        add_spacer();
    }
}

static void check_handles(void) {
    for (size_t index = 0; index < COUNT; index++) check_node((Node *)*handles[index], index);
}

ON_RUNGS(handles_are_roots_until_destroyed, ANY, "verify=on") {
    survives_each_collection(build_handles, check_handles);
    watch((void *)*handles[0]);
    CHECK(gc_handle_destroy(self, handles[0]) == 0);
    check_watched_dies();
}

enum { LINKS = 20000 };

static uint64_t *critical_id(gc_handle node) {
    return &((Node *)gc_jni_critical_enter(self, node))->id;
}
static void leave_id(uint64_t *id) { gc_jni_critical_exit(self, (char *)id - offsetof(Node, id)); }

/* Builds and reads a list without ever running, as a host behind a foreign-function layer does. */
static void use_only_handles(size_t who) {
    CHECK(gc_native_enter(self) == 0);
    gc_handle list = gc_handle_create(self, 0), fresh = gc_handle_create(self, 0);
    for (uint64_t link = 0; link < LINKS; link++) {
        CHECK(gc_handle_alloc(self, fresh, bytes_layout, 500) == 0);
        CHECK(gc_handle_alloc(self, fresh, node_layout, 0) == 0);
        CHECK(gc_handle_store(self, fresh, offsetof(Node, left), list) == 0);
        uint64_t *id = critical_id(fresh);
        *id = link + who;
        leave_id(id);
        gc_handle previous = list;
        list = fresh;
        fresh = previous;
    }
    for (uint64_t link = LINKS; link-- > 0;) {
        uint64_t *id = critical_id(list);
        CHECK_THAT(*id, ==, link + who);
        leave_id(id);
        CHECK(gc_handle_load(self, list, offsetof(Node, left), list) == 0);
    }
    CHECK(gc_native_leave(self) == 0 && *list == 0);
}

ON_RUNGS(native_threads_work_through_handles, PRECISE, "max-heap=12m") {
    run_peers(3, use_only_handles);
    CHECK_THAT(STAT(COLLECTIONS), >, 0);
}

static void handle_calls_check_their_arguments(void) {
    open_heap("max-heap=4m");
    gc_handle node = gc_handle_create(self, (uint64_t)new_node(9));
    gc_handle vector = gc_handle_create(self, (uint64_t)new_refs(2));
    gc_handle empty = gc_handle_create(self, 0);
    static const size_t no_slots[] = {0, 12, offsetof(Node, id), sizeof(Node), SIZE_MAX - 7};
    for (size_t index = 0; index < COUNT_OF(no_slots); index++) {
        CHECK(gc_handle_load(self, node, no_slots[index], empty) != 0 && error_says("offset"));
        CHECK(gc_handle_store(self, node, no_slots[index], vector) != 0);
    }
    CHECK(gc_handle_store(self, vector, offsetof(Refs, at[1]), node) == 0);
    CHECK(gc_handle_store(self, vector, offsetof(Refs, at[2]), node) != 0);
    CHECK(gc_handle_load(self, empty, 8, node) != 0 && gc_handle_load(self, NULL, 8, node) != 0);
    CHECK(gc_handle_alloc(self, node, bytes_layout, 8 * MB) != 0);
    check_node((Node *)*node, 9);
    CHECK(gc_handle_destroy(self, empty) == 0);
    CHECK(gc_handle_destroy(self, empty) != 0);
    CHECK(gc_roots_add_kind(heap, slots, 1, 4) != 0 && error_says("GC_SLOT_"));
    CHECK(gc_roots_add_callback(heap, NULL, slots) != 0);
}

TEST_MAIN(CASE(frames_are_roots_until_popped), CASE(frames_of_other_threads_are_updated),
          CASE(every_visit_of_a_root_callback_is_strong), CASE(a_slot_may_be_a_root_twice_over),
          CASE(conservative_ranges_pin), CASE(ambiguous_frames_pin),
          CASE(ambiguous_visits_of_a_root_callback_pin), CASE(handles_are_roots_until_destroyed),
          CASE(native_threads_work_through_handles), CASE(handle_calls_check_their_arguments))
