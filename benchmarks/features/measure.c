#include "measure.h"

#include <math.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static struct {
    const char *name;
    void (*run)(size_t count);
} measurements[64];
static size_t measurement_count;

void add_measurement(const char *name, void (*run)(size_t count)) {
    REQUIRE(measurement_count < sizeof measurements / sizeof *measurements);
    measurements[measurement_count].name = name;
    measurements[measurement_count++].run = run;
}

void fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: %s is false\n", file, line, condition);
    _exit(1);
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

double time_since(double start, size_t count) { return (now() - start) / (double)count; }

double best_time(int repeats, void (*run)(void)) {
    double best = INFINITY;
    while (repeats--) {
        double start = now();
        run();
        double time = now() - start;
        if (time < best) best = time;
    }
    return best;
}

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double percentile(double *samples, size_t count, double percent) {
    qsort(samples, count, sizeof *samples, by_value);
    return samples[(size_t)((double)(count - 1) * percent / 100)];
}

void print_time(const char *label, double nanoseconds) {
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    size_t unit = 0;
    for (; nanoseconds >= 999.5 && unit < 3; unit++) nanoseconds /= 1000;
    printf("%s%.3g %s", label, nanoseconds, units[unit]);
}

size_t resident_bytes(void) {
    size_t pages;
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fscanf(file, "%*u %zu", &pages) == 1);
    fclose(file);
    return pages * (size_t)getpagesize();
}

uint64_t next_random(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 33;
}

static pthread_barrier_t meeting;

void *park_thread(void *unused) {
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return unused;
}

void with_parked_threads(size_t count, void *(*body)(void *), void (*while_parked)(void)) {
    pthread_t threads[count];
    pthread_attr_t small_stack;
    REQUIRE(pthread_barrier_init(&meeting, NULL, (unsigned)count + 1) == 0);
    REQUIRE(pthread_attr_init(&small_stack) == 0);
    REQUIRE(pthread_attr_setstacksize(&small_stack, 256 << 10) == 0);
    for (size_t index = 0; index < count; index++)
        REQUIRE(pthread_create(&threads[index], &small_stack, body, NULL) == 0);
    pthread_barrier_wait(&meeting);
    while_parked();
    pthread_barrier_wait(&meeting);
    for (size_t index = 0; index < count; index++) REQUIRE(pthread_join(threads[index], NULL) == 0);
}

/* A collector without the named feature prints a dash. */
int main(int argc, char **argv) {
    REQUIRE(argc == 3 && "usage: NAME COUNT");
    size_t index = 0;
    while (index < measurement_count && strcmp(measurements[index].name, argv[1]) != 0) index++;
    if (index == measurement_count) printf("-");
    else measurements[index].run(strtoull(argv[2], NULL, 10));
    printf("\n");
}
