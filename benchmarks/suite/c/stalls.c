#include "stalls.h"

enum { STEPS = 1 << STALL_STEP_BITS };

static int bucket_of(uint64_t gap) {
    if (gap < STEPS) gap = STEPS;
    int shift = 63 - __builtin_clzll(gap) - STALL_STEP_BITS;
    return shift * STEPS + (int)(gap >> shift) - STEPS;
}

static uint64_t bucket_limit(int bucket) {
    return (uint64_t)(STEPS + bucket % STEPS + 1) << (bucket / STEPS);
}

void stalls_record(Stalls *stalls, uint64_t gap) {
    stalls->buckets[bucket_of(gap)]++;
    stalls->count++;
    if (gap > stalls->worst) stalls->worst = gap;
}

void stalls_merge(Stalls *into, const Stalls *from) {
    for (int i = 0; i < STALL_BUCKETS; i++) into->buckets[i] += from->buckets[i];
    into->count += from->count;
    if (from->worst > into->worst) into->worst = from->worst;
}

uint64_t stalls_percentile(const Stalls *stalls, double fraction) {
    uint64_t seen = 0;
    for (int i = 0; bucket_limit(i) < stalls->worst; i++) {
        seen += stalls->buckets[i];
        if (seen >= fraction * stalls->count) return bucket_limit(i);
    }
    return stalls->worst;
}
