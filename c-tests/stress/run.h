/* What the threads of one run share. Stacks are precise, so that nothing but a critical section
 * holds an array in place: every reference that outlives a safepoint is in a frame. */
#ifndef RUN_H
#define RUN_H

#include "settings.h"
#include <gleaner.h>
#include <stdatomic.h>

typedef struct {
    gc_header header;
    uint8_t at[];
} Bytes;

typedef struct {
    gc_header header;
    void *at[];
} Refs;

/* A map is a Refs of chains of these. */
typedef struct Entry {
    gc_header header;
    struct Entry *next;
    Bytes *text;
    uint64_t key;
} Entry;

typedef struct {
    const Settings *settings;
    gc_heap *heap;
    gc_layout bytes, refs, entry;
    atomic_bool stopping;
    /* Work that has been done and checked. */
    atomic_ullong maps, sections, bundles;
} Run;

/* Ends the process with a message unless `condition` holds. */
#define REQUIRE(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))
__attribute__((format(printf, 1, 2))) _Noreturn void fail(const char *format, ...);

void register_layouts(Run *run);
/* Fails on NULL: the live data always fits. Safepoint. */
void *allocate(gc_thread *thread, gc_layout layout, size_t length);

/* A map from `count` integers, starting at `first`, to their digits. Safepoint. */
Refs *map_build(Run *run, gc_thread *thread, uint64_t first, size_t count);
void map_check(gc_thread *thread, Refs *map, uint64_t first, size_t count);

/* The three kinds of thread. Each works until `stopping`. */
void allocator_work(Run *run, gc_thread *thread);
void hoarder_work(Run *run, gc_thread *thread);
void critical_work(Run *run, gc_thread *thread);

#endif
