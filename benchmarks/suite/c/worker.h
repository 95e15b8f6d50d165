/* One thread of a workload: its access to the heap, its random numbers and its stall meter. */
#ifndef WORKER_H
#define WORKER_H

#include "backend.h"
#include "fail.h"
#include "stalls.h"

enum { MAX_THREADS = 64 };

typedef struct {
    Mutator mutator;
    uint64_t random_state;
    int64_t steps_until_sample;
    uint64_t sampled_at_ns;
    Stalls stalls;
} Worker;

uint64_t monotonic_ns(void);

void worker_start(Worker *w, uint64_t seed);
void worker_finish(Worker *w);
void worker_sample(Worker *w);
/* Runs a call that waits for another thread. The wait is the program's own, so it is no stall. */
void worker_wait(Worker *w, void *(*call)(void *), void *argument);

typedef uint64_t Task(Worker *w, size_t index, void *context);

/* Runs `task` on `count` new threads and combines their checksums. References in `context` must
 * lie on the caller's stack, which keeps their objects alive and in place. */
uint64_t worker_fork(Worker *w, size_t count, Task *task, void *context);

/* Reports progress, a step being about one object touched. This is a safepoint, and every long
 * loop calls it: otherwise the program's own work would count as a stall. */
static inline void advance(Worker *w, size_t steps) {
    w->steps_until_sample -= (int64_t)steps;
    if (__builtin_expect(w->steps_until_sample <= 0, 0)) worker_sample(w);
}

/* New references are NULL. Objects with none must be written before they are read, since Boehm
 * does not clear them. Until the next allocation or `advance`, plain stores may fill the object. */
static inline void *new_object(Worker *w, const Layout *layout) {
    void *object = mutator_alloc(&w->mutator, layout);
    if (!object) fail_out_of_memory();
    return object;
}

static inline void *new_array(Worker *w, const Layout *layout, size_t length) {
    void *array = mutator_alloc_array(&w->mutator, layout, length);
    if (!array) fail_out_of_memory();
    return array;
}

#define LOAD(w, field) MUTATOR_LOAD(&(w)->mutator, field)
#define STORE(w, field, value) \
    do { \
        __typeof__(field) stored_ = (value); \
        mutator_store(&(w)->mutator, &(field), stored_); \
    } while (0)

/* SplitMix64's finalizer, a bijection. */
static inline uint64_t scramble(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static inline uint64_t random_bits(Worker *w) {
    return scramble(w->random_state += 0x9e3779b97f4a7c15);
}

/* `bound` must be below 2^31, as in Java. */
static inline size_t random_below(Worker *w, size_t bound) {
    return (random_bits(w) >> 32) * bound >> 32;
}

/* Adds a value to a checksum that depends on order. */
static inline uint64_t fold(uint64_t checksum, uint64_t value) { return checksum * 31 + value; }

#endif
