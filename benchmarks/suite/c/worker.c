#include "worker.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STEPS_PER_SAMPLE = 4096 };

typedef struct {
    pthread_t thread;
    Task *task;
    void *context;
    size_t index;
    uint64_t checksum;
    Stalls stalls;
} Child;

uint64_t monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void worker_start(Worker *w, uint64_t seed) {
    *w = (Worker){.random_state = scramble(seed), .steps_until_sample = STEPS_PER_SAMPLE};
    mutator_attach(&w->mutator);
    w->sampled_at_ns = monotonic_ns();
}

void worker_finish(Worker *w) {
    worker_sample(w);
    mutator_detach(&w->mutator);
}

void worker_sample(Worker *w) {
    mutator_poll(&w->mutator);
    uint64_t now = monotonic_ns();
    stalls_record(&w->stalls, now - w->sampled_at_ns);
    w->sampled_at_ns = now;
    w->steps_until_sample = STEPS_PER_SAMPLE;
}

void worker_wait(Worker *w, void *(*call)(void *), void *argument) {
    worker_sample(w);
    mutator_block(&w->mutator, call, argument);
    w->sampled_at_ns = monotonic_ns();
}

static void *child_run(void *argument) {
    Child *child = argument;
    Worker w;
    worker_start(&w, child->index + 1);
    child->checksum = child->task(&w, child->index, child->context);
    worker_finish(&w);
    child->stalls = w.stalls;
    return NULL;
}

/* The list ends at a child with no task. */
static void *children_run(void *children) {
    for (Child *child = children; child->task; child++) {
        int error = pthread_create(&child->thread, NULL, child_run, child);
        if (error) fail("cannot start a thread: %s", strerror(error));
    }
    for (Child *child = children; child->task; child++) pthread_join(child->thread, NULL);
    return NULL;
}

uint64_t worker_fork(Worker *w, size_t count, Task *task, void *context) {
    Child *children = calloc(count + 1, sizeof *children);
    if (!children) fail_out_of_memory();
    for (size_t i = 0; i < count; i++)
        children[i] = (Child){.task = task, .context = context, .index = i};
    worker_wait(w, children_run, children);
    uint64_t checksum = 0;
    for (size_t i = 0; i < count; i++) {
        checksum = fold(checksum, children[i].checksum);
        stalls_merge(&w->stalls, &children[i].stalls);
    }
    free(children);
    return checksum;
}
