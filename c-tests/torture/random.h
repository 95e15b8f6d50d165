/* The seeded generator behind every choice: SplitMix64. */
#ifndef TORTURE_RANDOM_H
#define TORTURE_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define ONE_OF(random, type, ...) \
    (((type[]){__VA_ARGS__})[below(random, COUNT_OF(((type[]){__VA_ARGS__})))])

typedef struct {
    uint64_t state;
} Random;

static inline uint64_t mix(uint64_t word) {
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

/* A stream for each purpose, so that overriding one choice leaves the others as they were. */
static inline Random random_for(uint64_t seed, const char *purpose, uint64_t number) {
    uint64_t state = mix(mix(seed + 1) + number);
    while (*purpose) state = mix(state + (uint8_t)*purpose++);
    return (Random){state};
}

static inline uint64_t draw(Random *random) { return mix(random->state += 0x9e3779b97f4a7c15); }

static inline uint64_t below(Random *random, uint64_t limit) {
    return (uint64_t)((unsigned __int128)draw(random) * limit >> 64);
}

static inline bool chance(Random *random, unsigned percent) { return below(random, 100) < percent; }

#endif
