#include "coverage.h"
#include <sys/mman.h>

#define TALLY_NAME(constant, name) name,
static const char *const tally_names[] = {TALLIES(TALLY_NAME)};

static const char *const required_stats[STAT_COUNT] = {
    [GC_STAT_YOUNG_COLLECTIONS] = "young pauses",
    [GC_STAT_FULL_COLLECTIONS] = "full collections",
    [GC_STAT_MIXED_COLLECTIONS] = "mixed pauses",
    [GC_STAT_MARKING_CYCLES] = "marking cycles",
    [GC_STAT_CONCURRENT_EVACUATIONS] = "concurrent evacuations",
    [GC_STAT_MUTATOR_COPIED_BYTES] = "bytes copied by mutators",
    [GC_STAT_PROMOTED_BY_COPY_BYTES] = "bytes promoted by copy",
    [GC_STAT_PROMOTED_IN_PLACE_BYTES] = "bytes promoted in place",
    [GC_STAT_BORN_OLD_BYTES] = "bytes born old",
    [GC_STAT_TLAB_REFILLS] = "TLAB refills",
    [GC_STAT_GCLAB_REFILLS] = "GCLAB refills",
    [GC_STAT_FAILED_COPIES] = "failed copies",
    [GC_STAT_PINNED_OBJECTS] = "pinned objects",
    [GC_STAT_CARDS_SCANNED] = "cards scanned",
    [GC_STAT_CHUNKS_CLAIMED] = "chunks claimed",
    [GC_STAT_STACK_WORDS_SCANNED] = "stack words scanned",
    [GC_STAT_WEAK_VISITS] = "weak visits",
    [GC_STAT_PARALLEL_PAUSES] = "parallel pauses",
    [GC_STAT_ASSIST_NS] = "ns of assists",
    [GC_STAT_LOCKER_COLLECTIONS] = "GCLocker collections",
};

Coverage *coverage_create(void) {
    Coverage *coverage =
        mmap(NULL, sizeof *coverage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(coverage != MAP_FAILED);
    return coverage;
}

void coverage_add_heap(Coverage *coverage, gc_heap *heap) {
    for (gc_stat stat = 0; stat < STAT_COUNT; stat++)
        coverage->stats[stat] += gc_heap_stat(heap, stat);
}

static bool report_count(const char *name, uint64_t count) {
    printf("%14llu %s%s\n", (unsigned long long)count, name, count ? "" : "   <- never happened");
    return count != 0;
}

bool coverage_report(const Coverage *coverage) {
    bool complete = true;
    for (gc_stat stat = 0; stat < STAT_COUNT; stat++)
        if (required_stats[stat])
            complete &= report_count(required_stats[stat], coverage->stats[stat]);
    for (Tally event = 0; event < TALLY_COUNT; event++)
        complete &= report_count(tally_names[event], coverage->tallies[event]);
    return complete;
}
