/* Takes a test's objects through each kind of collection that moves or frees them. */
#ifndef EACH_COLLECTION_H
#define EACH_COLLECTION_H

#include "rungs.h"

/* The root that is cleared just before the collection under test. */
enum { DOOMED = ROOT_COUNT - 1 };

enum { MAX_SPACERS = 8192, SPACER_BYTES = 512, WITNESS_ID = 1 << 30 };

/* Spacers die, which leaves their regions sparse. A witness beside each shows that those regions
 * were then evacuated. Interior slots hold both, since they read alike under every encoding. */
static void *spacers[MAX_SPACERS], *witnesses[MAX_SPACERS];
static uintptr_t witnessed_at[MAX_SPACERS];
static size_t spacer_count;

static inline void add_spacer(void) {
    static gc_layout spacer_layout;
    if (!spacer_layout) spacer_layout = define_layout((gc_layout_desc){.size = SPACER_BYTES});
    CHECK_THAT(spacer_count, <, MAX_SPACERS);
    spacers[spacer_count] = new_object(spacer_layout);
    witnesses[spacer_count++] = new_node(WITNESS_ID);
}

typedef struct {
    void (*build)(void);  /* Calls add_spacer among its allocations. */
    void (*during)(void); /* Optional: runs between the steps of a cycle. */
    void (*check)(void);
} scenario;

static inline void drop_spacers(void) {
    for (size_t index = 0; index < spacer_count; index++) {
        spacers[index] = NULL;
        witnessed_at[index] = (uintptr_t)witnesses[index];
    }
}

static inline void check_witnesses_moved(bool expected) {
    size_t moved = 0;
    for (size_t index = 0; index < spacer_count; index++)
        moved += witnessed_at[index] != (uintptr_t)witnesses[index];
    if (!rung_is(MOVES)) CHECK_THAT(moved, ==, 0);
    else if (expected) CHECK_THAT(moved, >, spacer_count / 2);
}

static inline void through_collection(scenario test, gc_cause cause, bool tenured) {
    memset(roots, 0, sizeof roots);
    memset(witnesses, 0, sizeof witnesses);
    spacer_count = 0;
    collect(GC_CAUSE_EXPLICIT);
    /* An early young collection would sort the spacers from the test's objects. */
    CHECK(gc_heap_stop_collecting(heap) == 0);
    test.build();
    if (tenured) collect(GC_CAUSE_EXPLICIT);
    drop_spacers();
    roots[DOOMED] = NULL;
    CHECK(gc_heap_restart_collecting(heap) == 0);
    bool is_cycle = cause == GC_CAUSE_START_MARKING;
    if (is_cycle) run_cycle_with(test.during);
    else collect(cause);
    /* Other heuristics are free to leave a sparse region where it is. */
    check_witnesses_moved(!is_cycle || rung_is(AGGRESSIVE));
    test.check();
}

static inline void through_each_collection(scenario test) {
    CHECK(gc_roots_add_kind(heap, spacers, MAX_SPACERS, GC_SLOT_INTERIOR) == 0);
    CHECK(gc_roots_add_kind(heap, witnesses, MAX_SPACERS, GC_SLOT_INTERIOR) == 0);
    if (rung_is(HAS_YOUNG)) through_collection(test, GC_CAUSE_YOUNG, false);
    through_collection(test, GC_CAUSE_EXPLICIT, false);
    through_collection(test, GC_CAUSE_START_MARKING, true);
    through_collection(test, GC_CAUSE_EXPLICIT, true);
    CHECK(gc_roots_remove(heap, spacers) == 0 && gc_roots_remove(heap, witnesses) == 0);
}

/* For objects that should come through unchanged, so that `check` holds at every step. */
static inline void survives_each_collection(void (*build)(void), void (*check)(void)) {
    through_each_collection((scenario){build, check, check});
}

#endif
