/* What both collectors' programs share. Each run makes one measurement and prints one cell. */
#ifndef MEASURE_H
#define MEASURE_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define MB ((size_t)1 << 20)

#define REQUIRE(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

/* Keeps the compiler from dropping the computation of `value`. */
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

/* Defines a measurement that the command line can name. */
#define MEASUREMENT(name) \
    static void name(size_t count); \
    __attribute__((constructor)) static void add_##name(void) { add_measurement(#name, name); } \
    static void name(size_t count)

enum { THREAD_GARBAGE_BYTES = 256 << 10 };

void add_measurement(const char *name, void (*run)(size_t count));
_Noreturn void fail(const char *file, int line, const char *condition);

/* Times are in nanoseconds. */
double now(void);
double time_since(double start, size_t count);
double best_time(int repeats, void (*run)(void));
double percentile(double *samples, size_t count, double percent);

/* Prints `label`, then the time in the unit that suits it. */
void print_time(const char *label, double nanoseconds);

size_t resident_bytes(void);
uint64_t next_random(void);

/* Starts `count` threads. Each calls `body`, which must call park_thread once. When all are parked,
 * `while_parked` runs on the caller; then they are released and joined. */
void with_parked_threads(size_t count, void *(*body)(void *), void (*while_parked)(void));
void *park_thread(void *unused);

#endif
