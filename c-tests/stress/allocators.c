/* The threads that cause collections. */
#define _GNU_SOURCE
#include "run.h"

#include <string.h>
#include <unistd.h>

enum { MAP_ENTRIES = 1024, MAPS_HELD = 4 };

/* As in TestExcessGCLockerCollections: builds maps, and holds the last few. */
void allocator_work(Run *run, gc_thread *thread) {
    Refs *held[MAPS_HELD] = {0};
    gc_frame frame;
    gc_frame_push(thread, &frame, held, MAPS_HELD, GC_SLOT_REF);
    for (uint64_t serial = 0; !run->stopping; serial++) {
        Refs **oldest = &held[serial % MAPS_HELD];
        if (*oldest) {
            map_check(thread, *oldest, serial - MAPS_HELD, MAP_ENTRIES);
            run->maps++;
        }
        *oldest = map_build(run, thread, serial, MAP_ENTRIES);
    }
    gc_frame_pop(thread, &frame);
}

/* A bundle is a Refs of these arrays and then a map: about 3.5 MB. */
static const size_t ARRAY_BYTES[] = {1000000, 1000000, 500000, 500000};
enum { BUNDLE_ARRAYS = 4, BUNDLE_ENTRIES = 10000, BUNDLE_KB = 3500, HOARD_PERCENT = 40 };

static void bundle_build(Run *run, gc_thread *thread, Refs **root, uint64_t serial) {
    *root = allocate(thread, run->refs, BUNDLE_ARRAYS + 1);
    for (size_t index = 0; index < BUNDLE_ARRAYS; index++) {
        Bytes *array = allocate(thread, run->bytes, ARRAY_BYTES[index]);
        memset(array->at, (uint8_t)(serial + index), ARRAY_BYTES[index]);
        GC_SET(thread, (*root)->at[index], array);
    }
    GC_SET(thread, (*root)->at[BUNDLE_ARRAYS], map_build(run, thread, serial, BUNDLE_ENTRIES));
}

static void bundle_check(gc_thread *thread, Refs *bundle, uint64_t serial) {
    for (size_t index = 0; index < BUNDLE_ARRAYS; index++) {
        Bytes *array = gc_load(thread, &bundle->at[index]);
        REQUIRE(array->at[0] == (uint8_t)(serial + index) &&
                    memcmp(array->at, array->at + 1, ARRAY_BYTES[index] - 1) == 0,
                "the hoarded array at %p changed", (void *)array);
    }
    map_check(thread, gc_load(thread, &bundle->at[BUNDLE_ARRAYS]), serial, BUNDLE_ENTRIES);
}

static void *rest(void *unused) {
    usleep(20 * 1000);
    return unused;
}

/* As in TestGCLocker: queues bundles, and drops the oldest fifth when the queue is full. It rests
 * between them, so that they live long enough to die old. */
void hoarder_work(Run *run, gc_thread *thread) {
    size_t share_kb = (size_t)run->settings->heap_mb * 1024 * HOARD_PERCENT / 100;
    size_t capacity = share_kb / run->settings->hoarders / BUNDLE_KB + 1;
    struct {
        Refs *queue, *bundle;
    } held = {0};
    gc_frame frame;
    gc_frame_push(thread, &frame, &held, 2, GC_SLOT_REF);
    held.queue = allocate(thread, run->refs, capacity);
    for (uint64_t oldest = 0, next = 0; !run->stopping; next++) {
        size_t drops = next - oldest == capacity ? capacity / 5 + 1 : 0;
        for (; drops > 0; drops--, oldest++) {
            void **slot = &held.queue->at[oldest % capacity];
            bundle_check(thread, gc_load(thread, slot), oldest);
            gc_store(thread, slot, NULL);
            run->bundles++;
            gc_safepoint(thread);
        }
        bundle_build(run, thread, &held.bundle, next);
        gc_store(thread, &held.queue->at[next % capacity], held.bundle);
        gc_call_native(thread, rest, NULL);
    }
    gc_frame_pop(thread, &frame);
}
