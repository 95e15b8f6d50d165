/* Counts of what the programs made happen, summed over seeds, so that a slice which stops reaching
 * a mechanism fails. */
#ifndef TORTURE_COVERAGE_H
#define TORTURE_COVERAGE_H

#include "harness.h"
#include <stdatomic.h>

#define TALLIES(X) \
    X(WEAK_CLEARED, "weak slots cleared") \
    X(EPHEMERON_CLEARED, "ephemerons cleared") \
    X(HOOK_DROPPED, "hook entries dropped") \
    X(FINALIZED, "finalizers run") \
    X(RESURRECTED, "resurrections") \
    X(RELEASED, "tables released") \
    X(RECOVERED, "recoveries from exhaustion") \
    X(DEATH_AUDIT, "exact audits of the dead") \
    X(LOST_RACE, "lost races") \
    X(SHARED_CARD, "cards shared by threads") \
    X(FIBER_MIGRATED, "fibers resumed elsewhere") \
    X(VISITOR, "short-lived threads") \
    X(DEFERRED, "deferred requests") X(SWAP_IN_CYCLE, "swaps during cycles")

#define TALLY_CONSTANT(constant, name) TALLY_##constant,
typedef enum { TALLIES(TALLY_CONSTANT) TALLY_COUNT } Tally;

enum { STAT_COUNT = GC_STAT_ZEROED_AHEAD_BYTES + 1 };

typedef struct {
    _Atomic uint64_t tallies[TALLY_COUNT];
    uint64_t stats[STAT_COUNT];
} Coverage;

/* In memory that child processes share. */
Coverage *coverage_create(void);
void coverage_add_heap(Coverage *coverage, gc_heap *heap);
/* Prints the sums, and returns whether every mechanism ran. */
bool coverage_report(const Coverage *coverage);

#endif
