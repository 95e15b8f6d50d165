/* Runs one test body on each rung of the ladder, each in a child process with a heap of its own.
 * Bodies keep their references in `roots`, so that they are right with precise stacks too.
 * RUNG=N in the environment runs only that rung, without the child, for a debugger. */
#ifndef RUNGS_H
#define RUNGS_H

#include "fixture.h"

#include <stdatomic.h>

/* What a body may need of a rung. */
enum {
    ANY = 0,
    MOVES = 1 << 0,
    HAS_YOUNG = 1 << 1,
    PRECISE = 1 << 2, /* No stale word keeps an object alive or in place. */
    CONSERVATIVE = 1 << 3,
    STEPPED = 1 << 4, /* Marking stays open until the test steps it. */
    AGGRESSIVE = 1 << 5,
    ADAPTIVE = 1 << 6, /* Nothing is collected without a reason. */
};

static const struct {
    const char *options;
    unsigned traits;
} rungs[] = {
    {"mode=passive,moving=off", CONSERVATIVE | ADAPTIVE},
    {"mode=passive,moving=off,stacks=precise", PRECISE | ADAPTIVE},
    {"mode=passive,stacks=precise", PRECISE | ADAPTIVE | MOVES},
    {"marking=pause,stacks=precise", PRECISE | ADAPTIVE | MOVES | HAS_YOUNG},
    {"moving=off,stacks=precise,workers=0", PRECISE | ADAPTIVE | STEPPED},
    {"mode=generational", CONSERVATIVE | ADAPTIVE | MOVES | HAS_YOUNG},
    {"stacks=precise,workers=0", PRECISE | ADAPTIVE | MOVES | HAS_YOUNG | STEPPED},
    {"stacks=precise,workers=3,heuristics=aggressive", PRECISE | AGGRESSIVE | MOVES | HAS_YOUNG},
    {"mode=concurrent,stacks=precise,workers=0,heuristics=aggressive",
     PRECISE | AGGRESSIVE | MOVES | HAS_YOUNG | STEPPED},
    {"mode=concurrent,heuristics=aggressive", CONSERVATIVE | AGGRESSIVE | MOVES | HAS_YOUNG},
};

static unsigned rung_traits;

static inline bool rung_is(unsigned traits) { return (rung_traits & traits) == traits; }
static inline bool error_says(const char *text) { return strstr(gc_last_error(), text) != NULL; }

static inline gc_layout define_layout(gc_layout_desc desc) {
    gc_layout layout = gc_layout_register(heap, &desc);
    CHECK(layout != 0);
    return layout;
}

/* Runs `body` in a child, with the watchdog, and returns its wait status. */
static inline int status_of(void (*body)(void)) {
    fflush(NULL);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(WATCHDOG_SECONDS / 2);
        body();
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return status;
}

static char rung_options[256];
static void (*rung_body)(void);

/* If set, the rungs' heaps have this encoding, and of the fixture's layouts only Node. */
static const gc_values *heap_values;

static inline void open_encoded_heap(void) {
    CHECK((heap = gc_heap_create_with_values(rung_options, heap_values)));
    CHECK((self = gc_thread_attach(heap)) && gc_roots_add(heap, roots, ROOT_COUNT) == 0);
    node_layout = register_node(heap, 0);
}

static inline void run_rung(void) {
    if (heap_values) open_encoded_heap();
    else open_heap("%s", rung_options);
    rung_body();
    close_heap();
}

static inline void on_rungs(unsigned needs, const char *options, void (*body)(void)) {
    const char *only = getenv("RUNG");
    int runs = 0, failures = 0;
    rung_body = body;
    for (int index = 0; index < (int)COUNT_OF(rungs); index++) {
        rung_traits = rungs[index].traits;
        if (!rung_is(needs) || (only && atoi(only) != index)) continue;
        snprintf(rung_options, sizeof rung_options, "%s,%s", rungs[index].options, options);
        runs++;
        if (only) {
            run_rung();
            return;
        }
        int status = status_of(run_rung);
        if (status == 0) continue;
        failures++;
        fprintf(stderr, "  on RUNG=%d, %s: %s\n", index, rung_options,
                WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "failed");
    }
    CHECK_THAT(runs, >, 0);
    if (failures) _exit(1);
}

/* Defines a case that runs on every rung with the traits `needs`, with `options` added. */
#define ON_RUNGS(name, needs, options) \
    static void name##_body(void); \
    static void name(void) { on_rungs(needs, options, name##_body); } \
    static void name##_body(void)

static inline void *new_array(gc_layout layout, size_t length) {
    void *object = gc_alloc_array(self, layout, length);
    CHECK(object != NULL);
    return object;
}

static inline void *new_object(gc_layout layout) {
    void *object = gc_alloc(self, layout);
    CHECK(object != NULL);
    return object;
}

/* Unlike COLLECT, this accepts that a racing collection served the request. */
static inline void collect(gc_cause cause) {
    gc_outcome outcome = gc_collect(cause);
    CHECK(outcome == GC_OUTCOME_COLLECTED || outcome == GC_OUTCOME_SKIPPED);
}

/* As finish_cycle, calling `between` (or NULL) before each step. Aggressive heuristics may start
 * the next cycle at once, so the end of a later marking serves as well. */
static inline void finish_cycle_with(void (*between)(void)) {
    uint64_t later = STAT(MARKING_CYCLES) + 2;
    for (; STAT(CYCLE_ACTIVE) && STAT(MARKING_CYCLES) < later; step_cycle(1))
        if (between) between();
}

static inline void run_cycle_with(void (*between)(void)) {
    finish_cycle_with(between);
    collect(GC_CAUSE_START_MARKING);
    finish_cycle_with(between);
}

static inline uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state >> 33;
}

#endif
