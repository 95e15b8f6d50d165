/* Misuse is an error and a warning that name it. With verify=on it stops the program. */
#include "capture.h"

static void (*misuse)(void);
static const char *call, *phrase;

static void misuse_and_go_on(void) {
    open_heap("verify=off");
    grow_list(&roots[0], 100);
    misuse();
    COLLECT(EXPLICIT);
    check_list(&roots[0], 100);
}

static void misuse_verified(void) {
    open_heap("verify=on");
    grow_list(&roots[0], 100);
    misuse();
}

static void check_named(void (*body)(void), const char *named_call, const char *named_phrase) {
    misuse = body, call = named_call, phrase = named_phrase;
    check_captured(capture_stderr(misuse_and_go_on) == 0, "success");
    check_said(call);
    check_said(phrase);
    check_aborts(misuse_verified);
    check_said(phrase);
}

static void check_error(bool failed) { CHECK(failed && error_says(call) && error_says(phrase)); }

static gc_thread *borrowed;

static void allocate_with_borrowed_handle(size_t who) {
    (void)who;
    check_error(gc_alloc_array(borrowed, bytes_layout, MB) == NULL);
}

static void lend_the_handle(void) {
    borrowed = self;
    run_peers(1, allocate_with_borrowed_handle);
}

static void another_threads_handle(void) {
    check_named(lend_the_handle, "gc_alloc", "another thread");
}

static void *allocate_large(void *unused) {
    check_error(gc_alloc_array(self, bytes_layout, MB) == NULL);
    return unused;
}

static void allocate_large_natively(void) { gc_call_native(self, allocate_large, NULL); }

static void *allocate_small(void *unused) {
    gc_alloc(self, node_layout);
    return unused;
}

static void allocate_small_natively(void) { gc_call_native(self, allocate_small, NULL); }

static void allocating_in_the_native_state(void) {
    check_named(allocate_large_natively, "gc_alloc", "native state");
    /* The inline path has a buffer to bump, so only verify=on can be expected to notice. */
    misuse = allocate_small_natively;
    check_aborts(misuse_verified);
    check_said("native state");
}

static void enter_native_twice(void) {
    CHECK(gc_native_enter(self) == 0);
    check_error(gc_native_enter(self) != 0);
    CHECK(gc_native_leave(self) == 0);
}

static void entering_the_native_state_twice(void) {
    check_named(enter_native_twice, "gc_native_enter", "native state");
}

static void exit_unentered(void) {
    gc_jni_critical_exit(self, roots[0]);
    check_error(true);
}

static void exit_another_object(void) {
    void *object = gc_jni_critical_enter(self, &roots[0]);
    gc_jni_critical_exit(self, NULL);
    check_error(true);
    gc_jni_critical_exit(self, object);
}

static void an_unbalanced_exit(void) {
    check_named(exit_unentered, "gc_jni_critical_exit", "critical section");
    check_named(exit_another_object, "gc_jni_critical_exit", "critical section");
}

static void unpin_twice(void) {
    CHECK(gc_pin(self, roots[0]) == 0 && gc_unpin(self, roots[0]) == 0);
    check_error(gc_unpin(self, roots[0]) != 0);
}

static void an_unbalanced_unpin(void) { check_named(unpin_twice, "gc_unpin", "not pinned"); }

static void destroy_as_peer(size_t who) {
    (void)who;
    gc_heap_destroy(heap);
    CHECK(error_says("gc_heap_destroy") && error_says("attached"));
}

static void destroying_a_heap_that_is_in_use(void) {
    open_heap("verify=off");
    run_peers(1, destroy_as_peer);
    COLLECT(EXPLICIT);
}

static void allocating_with_a_bad_layout_or_length(void) {
    open_heap("verify=off");
    new_node(0);
    CHECK(gc_alloc(self, 0) == NULL && error_says("layout"));
    CHECK(gc_alloc_array(self, 0, 1) == NULL && gc_alloc_tlab(self, 0, 0) == NULL);
    CHECK(gc_alloc_array(self, node_layout, 3) == NULL && error_says("Node"));
    CHECK(gc_alloc_tlab(NULL, node_layout, 0) == NULL && error_says("NULL"));
    COLLECT(EXPLICIT);
}

#define REFS(...) .refs = (size_t[]){__VA_ARGS__}, .ref_count = COUNT_OF(((size_t[]){__VA_ARGS__}))

static void bad_descriptors_are_refused_by_name(void) {
    const struct {
        gc_layout_desc desc;
        const char *phrase;
    } bad[] = {
        {{.size = 0}, "size"},
        {{.size = 4}, "size"},
        {{.size = SIZE_MAX}, "size"},
        {{.size = 8, .element_size = SIZE_MAX}, "element"},
        {{.size = 32, REFS(0)}, "header"},
        {{.size = 32, REFS(12)}, "12"},
        {{.size = 32, REFS(32)}, "32"},
        {{.size = 28, REFS(24)}, "24"},
        {{.size = 32, REFS(16, GC_VALUE(16))}, "16"},
        {{.size = 32, REFS(8 | (size_t)GC_SLOT_AMBIGUOUS << 56)}, "refs"},
        {{.size = 32, .ref_count = 1}, "refs"},
        {{.size = 32, .refs = (size_t[]){8}, .ref_count = SIZE_MAX}, "refs"},
        {{.size = 8, .element_refs = (size_t[]){0}, .element_ref_count = 1}, "element"},
        {{.size = 8, .element_size = 8, .element_refs = (size_t[]){8}, .element_ref_count = 1},
         "element"},
        {{.size = 8, .element_size = 12, .element_refs = (size_t[]){0}, .element_ref_count = 1},
         "element"},
        {{.size = 12, .element_size = 8, .element_refs = (size_t[]){0}, .element_ref_count = 1},
         "size"},
        {{.size = 32, .alignment = 24}, "alignment"},
        {{.size = 32, .alignment = 128}, "alignment"},
        {{.size = 32, .host_bits = 256}, "host_bits"},
        {{.size = 32, .flags = 1 << 20}, "flags"},
        {{.size = 32, .flags = GC_LAYOUT_PINS}, "trace"},
    };
    open_heap("verify=off");
    for (size_t index = 0; index < COUNT_OF(bad); index++) {
        gc_layout_desc desc = bad[index].desc;
        desc.name = "Faulty";
        if (!gc_layout_register(heap, &desc) && error_says("\"Faulty\"") &&
            error_says(bad[index].phrase))
            continue;
        fprintf(stderr, "descriptor %zu should name %s\n", index, bad[index].phrase);
        CHECK(!"refused with its name and its fault");
    }
    CHECK(gc_layout_register(heap, NULL) == 0 && gc_layout_register(NULL, &bad[0].desc) == 0);
}

static void running_out_of_layouts(void) {
    open_heap("verify=on");
    gc_layout last = 0;
    for (gc_layout layout; (layout = gc_layout_register(heap, &(gc_layout_desc){.size = 16}));)
        last = layout;
    CHECK(error_says("layouts") && gc_layout_index(last) >= 65534);
    roots[0] = new_object(last);
    COLLECT(EXPLICIT);
    CHECK(gc_layout_of(heap, roots[0]) == last);
}

static void *destroy_own_handle(void *unused) {
    gc_thread_detach(self);
    check_error(true);
    return unused;
}

static void detach_in_a_call_back(void) {
    CHECK(gc_native_enter(self) == 0);
    gc_call_running(self, destroy_own_handle, NULL);
    CHECK(gc_native_leave(self) == 0);
}

static void detaching_inside_a_call_back(void) {
    check_named(detach_in_a_call_back, "gc_thread_detach", "cannot detach");
}

TEST_MAIN(CASE(another_threads_handle), CASE(allocating_in_the_native_state),
          CASE(entering_the_native_state_twice), CASE(an_unbalanced_exit),
          CASE(an_unbalanced_unpin), CASE(destroying_a_heap_that_is_in_use),
          CASE(allocating_with_a_bad_layout_or_length), CASE(bad_descriptors_are_refused_by_name),
          CASE(running_out_of_layouts), CASE(detaching_inside_a_call_back))
