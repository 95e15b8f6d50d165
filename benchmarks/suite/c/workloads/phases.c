/* Other workloads in turn in one heap, so that a strategy chosen for one is wrong for the next.
 * Live: each is scaled to 96 MiB, and dies before the next begins. */
#include "../workload.h"

#include <string.h>

static const struct {
    Workload *run;
    double live, work;
} phases[] = {
    {churn_run, 96.0 / 192, 0.25}, {queue_run, 96.0 / 200, 0.2},     {trees_run, 96.0 / 96, 0.1},
    {lru_run, 96.0 / 360, 0.6},    {persistent_run, 96.0 / 80, 0.1}, {splay_run, 96.0 / 150, 0.25},
};

/* A root left in a dead frame would keep the last phase's whole structure alive. */
__attribute__((noinline)) static void clear_dead_frames(void) {
    char frames[16 << 10];
    explicit_bzero(frames, sizeof frames);
}

uint64_t phases_run(Worker *w, const Params *params) {
    uint64_t checksum = 0;
    for (size_t i = 0; i < sizeof phases / sizeof *phases; i++) {
        Params scaled = {params->live * phases[i].live, params->work * phases[i].work, 1};
        checksum = fold(checksum, phases[i].run(w, &scaled));
        clear_dead_frames();
    }
    return checksum;
}
