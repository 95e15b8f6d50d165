/* What a stack word or a register points at, into or just past stays alive and in place. */
#include "fixture.h"

#define NAN_BOX UINT64_C(0xfffc000000000000)

static const size_t LENGTHS[] = {0, 24, 10 * KB, 17 * KB - 8, 600 * KB};
static uintptr_t born_at;

/* Returns a word derived from a new object that has garbage around it and no other referrer. */
OWN_FRAME uint64_t derived_word(size_t length, size_t offset, uint64_t tag, bool old) {
    roots[1] = new_bytes(length, 2);
    roots[0] = new_bytes(length, 1);
    roots[2] = new_bytes(length, 2);
    if (old) COLLECT(EXPLICIT);
    born_at = disguised(&roots[0]);
    memset(roots, 0, sizeof roots);
    return (~born_at + offset) | tag;
}

OWN_FRAME void check_in_place(size_t length) { check_bytes((Bytes *)~born_at, length, 1); }

static void check_held_by(size_t length, size_t offset, uint64_t tag) {
    for (int old = 0; old < 2; old++) {
        volatile uint64_t word = derived_word(length, offset, tag, old);
        scrub_stack();
        run_cycle();
        COLLECT(EXPLICIT);
        check_in_place(length);
        (void)word;
    }
}

static void a_word_at_into_or_just_past_an_object_holds_it(void) {
    open_heap("verify=on,workers=0");
    for (size_t index = 0; index < COUNT_OF(LENGTHS); index++) {
        size_t size = sizeof(Bytes) + LENGTHS[index];
        size_t offsets[] = {0, size / 2, size - 1, size};
        for (size_t at = 0; at < COUNT_OF(offsets); at++)
            check_held_by(LENGTHS[index], offsets[at], 0);
    }
}

static void a_tagged_or_boxed_word_holds_its_object(void) {
    const uint64_t tags[] = {1, 7, NAN_BOX, NAN_BOX | 3, UINT64_C(0x7ff9) << 48, UINT64_C(1) << 63};
    open_heap("verify=on,workers=0");
    for (size_t index = 0; index < COUNT_OF(tags); index++) check_held_by(24, 0, tags[index]);
}

static sem_t ready;
static atomic_bool done, native;

static void *spin_natively(void *unused) {
    while (!done) sched_yield();
    return unused;
}

/* More values than there are callee-saved registers, so that each of those holds one. */
#define TWELVE(each) \
    each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7) each(8) each(9) each(10) \
        each(11)
#define CREATE(n) uint64_t word##n = derived_word(24, 0, 0, false);
#define CHECK_HELD(n) check_bytes((Bytes *)word##n, 24, 1);

static void hold_in_registers(size_t unused) {
    (void)unused;
    TWELVE(CREATE)
    scrub_stack();
    sem_post(&ready);
    if (native) gc_call_native(self, spin_natively, NULL);
    while (!done) gc_safepoint(self);
    TWELVE(CHECK_HELD)
}

static void the_registers_of_polling_and_native_threads_count(void) {
    open_heap("verify=on");
    for (int round = 0; round < 2; round++) {
        peer holder;
        done = false;
        native = round;
        start_peer(&holder, hold_in_registers, 0);
        await(&ready);
        COLLECT(YOUNG);
        COLLECT(EXPLICIT);
        done = true;
        join_peer(&holder);
    }
}

OWN_FRAME Node *middle_of_new_table(void) {
    make_table(&roots[0], 1000);
    return element(roots[0], 500);
}

OWN_FRAME uintptr_t disguised_element(size_t index) {
    return disguised(&((Refs *)roots[0])->at[index]);
}

static void a_pin_is_of_an_object_and_not_of_its_region(void) {
    open_heap("verify=on");
    Node *volatile held = middle_of_new_table();
    uintptr_t before = disguised_element(490), after = disguised_element(501);
    scrub_stack();
    COLLECT(YOUNG);
    CHECK(element(roots[0], 500) == held);
    CHECK(disguised_element(490) != before && disguised_element(501) != after);
    CHECK_THAT(STAT(PINNED_OBJECTS), <, 10);
    check_table(&roots[0], 1);
}

OWN_FRAME void make_weak_target(void) {
    roots[0] = gc_weak_create(self, (uintptr_t)new_bytes(100 * KB, 1));
}

static void an_object_dies_once_its_word_is_gone(void) {
    open_heap("verify=on");
    make_weak_target();
    scrub_stack();
    COLLECT(YOUNG);
    CHECK_THAT(gc_weak_get(self, roots[0], NULL), ==, 0);
}

static void precise_stacks_are_not_read(void) {
    open_heap("stacks=precise");
    Node *volatile local = roots[0] = new_node(1);
    COLLECT(YOUNG);
    CHECK(roots[0] != local);
    CHECK_THAT(STAT(STACK_WORDS_SCANNED) + STAT(PINNED_OBJECTS), ==, 0);
}

/* The words land on live, dead, moved, free and uncommitted memory, and on unfilled buffers. */
static void arbitrary_words_do_no_harm(void) {
    volatile uintptr_t words[500];
    open_heap("verify=on,max-heap=16m,young=2m,workers=0");
    make_table(&roots[0], 20000);
    for (size_t round = 0; round < 60; round++) {
        for (size_t index = round % 4; index < 20000; index += 4)
            set_element(&roots[0], index, new_node(index));
        roots[1] = new_bytes(round * 3 * KB, 1);
        for (size_t index = 0; index < COUNT_OF(words); index++)
            words[index] = self->heap_base + (size_t)random() % (index % 2 ? 4 * MB : 40 * MB);
        words[0] = self->top;
        words[1] = self->limit;
        COLLECT(START_MARKING);
        step_cycle(round % 16);
        if (round % 20 == 19) COLLECT(EXPLICIT);
        check_table(&roots[0], 1);
    }
}

TEST_MAIN(CASE(a_word_at_into_or_just_past_an_object_holds_it),
          CASE(a_tagged_or_boxed_word_holds_its_object),
          CASE(the_registers_of_polling_and_native_threads_count),
          CASE(a_pin_is_of_an_object_and_not_of_its_region),
          CASE(an_object_dies_once_its_word_is_gone), CASE(precise_stacks_are_not_read),
          CASE(arbitrary_words_do_no_harm))
