/* A histogram of the gaps between a thread's clock readings, in nanoseconds. */
#ifndef STALLS_H
#define STALLS_H

#include <stdint.h>

/* Sixteen buckets for each power of two keep a percentile within 7%. */
enum { STALL_STEP_BITS = 4, STALL_BUCKETS = 64 << STALL_STEP_BITS };

typedef struct {
    uint64_t worst, count;
    uint32_t buckets[STALL_BUCKETS];
} Stalls;

void stalls_record(Stalls *stalls, uint64_t gap);
void stalls_merge(Stalls *into, const Stalls *from);
/* The gap that `fraction` of all gaps do not exceed. */
uint64_t stalls_percentile(const Stalls *stalls, double fraction);

#endif
