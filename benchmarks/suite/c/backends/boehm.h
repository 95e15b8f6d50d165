/* Boehm's fast paths: no header word, no barriers, and inline free lists for small objects. */
#ifndef BACKENDS_BOEHM_H
#define BACKENDS_BOEHM_H

#define GC_THREADS /* Also makes pthread_create register the new thread. */
#include <gc/gc.h>
#include <string.h>

#define OBJECT_HEADER
#define ARRAY_HEADER size_t length;

enum { GRANULE_BYTES = 16, FREE_LIST_COUNT = 17 };

/* Lives on its thread's stack, which keeps the lists alive. */
typedef struct {
    void *free_lists[FREE_LIST_COUNT]; /* Indexed by size in granules. */
} Mutator;

static inline void *boehm_alloc(Mutator *mutator, size_t size, bool has_refs) {
    /* Links inside pointer-free objects are not traced, so those use the library's own lists. */
    if (!has_refs) return GC_malloc_atomic(size);
    size_t granules = (size + GRANULE_BYTES - 1) / GRANULE_BYTES;
    if (granules >= FREE_LIST_COUNT) return GC_malloc(size);
    void *object = mutator->free_lists[granules];
    if (__builtin_expect(!object, 0)) {
        object = GC_malloc_many(granules * GRANULE_BYTES);
        if (!object) return NULL;
    }
    memcpy(&mutator->free_lists[granules], object, sizeof(void *));
    memset(object, 0, sizeof(void *));
    return object;
}

static inline void *mutator_alloc(Mutator *mutator, const Layout *layout) {
    return boehm_alloc(mutator, layout->size, layout->ref_count > 0);
}

static inline void *mutator_alloc_array(Mutator *mutator, const Layout *layout, size_t length) {
    size_t size = layout->size + length * layout->element_size;
    size_t *array = boehm_alloc(mutator, size, layout->elements_are_refs);
    if (array) *array = length;
    return array;
}

static inline void mutator_store(Mutator *mutator, void *slot, void *value) {
    (void)mutator;
    memcpy(slot, &value, sizeof value);
}

static inline void mutator_poll(Mutator *mutator) { (void)mutator; }

static inline size_t array_length(const void *array) { return *(const size_t *)array; }

#define MUTATOR_LOAD(mutator, field) ((void)(mutator), (field))

#endif
