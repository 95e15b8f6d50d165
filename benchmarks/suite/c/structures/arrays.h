/* Arrays of references and of words, and a boxed integer. */
#ifndef STRUCTURES_ARRAYS_H
#define STRUCTURES_ARRAYS_H

#include "../worker.h"

typedef struct {
    ARRAY_HEADER
    void *at[];
} Refs;

typedef struct {
    ARRAY_HEADER
    uint64_t at[];
} Words;

typedef struct {
    OBJECT_HEADER
    uint64_t value;
} Box;

static const Layout refs_layout = ARRAY_LAYOUT(Refs, void *, true);
static const Layout words_layout = ARRAY_LAYOUT(Words, uint64_t, false);
static const Layout box_layout = LEAF_LAYOUT(Box);

static inline void arrays_register(void) {
    layout_register(&refs_layout);
    layout_register(&words_layout);
    layout_register(&box_layout);
}

static inline Refs *refs_new(Worker *w, size_t length) {
    return new_array(w, &refs_layout, length);
}

/* Writes only the two ends, so that the time goes to the collector and not to filling. */
static inline Words *words_new(Worker *w, size_t length, uint64_t seed) {
    Words *words = new_array(w, &words_layout, length);
    words->at[0] = seed;
    words->at[length - 1] = seed + length;
    return words;
}

static inline uint64_t words_digest(const Words *words) {
    return fold(words->at[0], words->at[array_length(words) - 1]);
}

static inline Box *box_new(Worker *w, uint64_t value) {
    Box *box = new_object(w, &box_layout);
    box->value = value;
    return box;
}

#endif
