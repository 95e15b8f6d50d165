/* The workloads and their parameters. Each file opens with the arithmetic of its peak live size
 * on Gleaner, where a header is 8 bytes and sizes round up to 8. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include "worker.h"

typedef struct {
    double live;    /* Scales the live size, and the work with it. */
    double work;    /* Scales the work alone. */
    size_t threads; /* Share the live size and the work. 0 leaves the choice to the workload. */
} Params;

/* Returns a checksum, which the Java twin must match. */
typedef uint64_t Workload(Worker *w, const Params *params);

/* clang-format off */
#define WORKLOADS(X) \
    X(trees) X(populate) X(lru) X(splay) X(queue) X(persistent) X(churn) X(fragment) \
    X(warehouse) X(phases) X(bigram) X(json) X(tables) X(pipeline) X(graph)
/* clang-format on */

#define DECLARE_WORKLOAD(name) Workload name##_run;
WORKLOADS(DECLARE_WORKLOAD)

static inline size_t at_least_one(double count) { return count < 1 ? 1 : (size_t)count; }

static inline size_t live_count(const Params *params, size_t nominal) {
    return at_least_one(nominal * params->live);
}

static inline size_t work_count(const Params *params, size_t nominal) {
    return at_least_one(nominal * params->live * params->work);
}

static inline size_t thread_count(const Params *params, size_t usual) {
    return params->threads ? params->threads : usual;
}

/* The parameters of one of `parts` threads. */
static inline Params params_share(const Params *params, size_t parts) {
    return (Params){params->live / parts, params->work, 1};
}

#endif
