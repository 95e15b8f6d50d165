/* Gleaner's fast paths. They are inline unless the build defines one of:
 *   BACKEND_EXPORTED       every path is a call into the library;
 *   BACKEND_DLOPEN         inline paths, with the library loaded at run time;
 *   BACKEND_LOAD_BARRIERS  inline paths, with the `gc_load` that `mode=concurrent` needs. */
#ifndef BACKENDS_GLEANER_H
#define BACKENDS_GLEANER_H

#include <gleaner.h>

#define OBJECT_HEADER gc_header header;
#define ARRAY_HEADER gc_header header;

typedef struct {
    gc_thread *thread;
} Mutator;

static inline void *mutator_alloc(Mutator *mutator, const Layout *layout) {
#ifdef BACKEND_EXPORTED
    return gc_alloc_tlab(mutator->thread, *layout->id, 0);
#else
    return gc_alloc(mutator->thread, *layout->id);
#endif
}

static inline void *mutator_alloc_array(Mutator *mutator, const Layout *layout, size_t length) {
#ifdef BACKEND_EXPORTED
    return gc_alloc_tlab(mutator->thread, *layout->id, length);
#else
    return gc_alloc_array(mutator->thread, *layout->id, length);
#endif
}

static inline void mutator_store(Mutator *mutator, void *slot, void *value) {
#ifdef BACKEND_EXPORTED
    gc_store_call(mutator->thread, slot, value);
#else
    gc_store(mutator->thread, slot, value);
#endif
}

static inline void mutator_poll(Mutator *mutator) {
#ifdef BACKEND_EXPORTED
    gc_safepoint_call(mutator->thread);
#else
    gc_safepoint(mutator->thread);
#endif
}

static inline size_t array_length(const void *array) { return gc_array_length(array); }

#ifdef BACKEND_LOAD_BARRIERS
#define MUTATOR_LOAD(mutator, field) ((__typeof__(field))gc_load((mutator)->thread, &(field)))
#else
#define MUTATOR_LOAD(mutator, field) ((void)(mutator), (field))
#endif

#endif
