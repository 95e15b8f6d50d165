/* What a seed decides before its program starts: heap options, promises, encoding and threads. */
#ifndef TORTURE_PLAN_H
#define TORTURE_PLAN_H

#include "harness.h"
#include "random.h"

enum { MAX_THREADS = 64, KB = 1024, MB = 1024 * KB };

/* Groups that `--without` switches off, to reduce a failure. */
#define FEATURES(X) \
    X(LARGE, "large") \
    X(ALIGNED, "aligned") \
    X(IMMOVABLE, "immovable") \
    X(INTERIOR, "interior") \
    X(AMBIGUOUS, "ambiguous") \
    X(DECOYS, "decoys") \
    X(COPY, "copy") \
    X(CAS, "cas") \
    X(TABLES, "tables") \
    X(HASHES, "hashes") \
    X(PINS, "pins") \
    X(CRITICAL, "critical") \
    X(WEAK, "weak") \
    X(EPHEMERONS, "ephemerons") \
    X(HOOK, "hook") \
    X(FINALIZERS, "finalizers") \
    X(FIBERS, "fibers") \
    X(NATIVE, "native") \
    X(VISITORS, "visitors") \
    X(SHARING, "sharing") X(COLLECT, "collect") X(EXHAUST, "exhaust") X(DEATHS, "deaths")

#define FEATURE_CONSTANT(constant, name) FEATURE_##constant,
typedef enum { FEATURE_CORE, FEATURES(FEATURE_CONSTANT) FEATURE_COUNT } Feature;

typedef enum { BARRIER_NONE, BARRIER_EITHER_SIDE, BARRIER_BEFORE } Barrier;

typedef struct {
    const char *name;
    const gc_values *values;
} Encoding;

/* The command line's changes to every seed's plan. Zero leaves the choice to the seed. */
typedef struct {
    const char *options, *without, *encoding;
    unsigned threads, effort;
} Overrides;

typedef struct {
    uint64_t seed;
    char options[1024];
    const Encoding *encoding;
    unsigned threads;
    /* The program's length, in percent of the usual. */
    unsigned effort;
    bool features[FEATURE_COUNT];
    size_t max_heap;
    /* The most that the program keeps alive, short of exhausting the heap on purpose. */
    size_t ceiling;
    Barrier barrier;
    /* Finalizers may bring back objects with ambiguous words, and so whatever those hit. */
    bool revives_guesses;
    bool load_barrier, collects, moving, precise, conservative_layouts, critical_locks, verified,
        failing_maps;
} Plan;

/* Exits with a message if an override names nothing known. */
Plan plan_make(uint64_t seed, const Overrides *overrides);
void plan_print_names(FILE *out);

#endif
