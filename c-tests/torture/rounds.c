/* The operations, and how each phase of a program mixes them. */
#include "actor.h"

typedef enum { MIXING, GROWING, HIDING, FRAGMENTING, CONTENDING, PHASE_COUNT } Phase;

static const char *const phase_names[PHASE_COUNT] = {"mixing", "growing", "hiding", "fragmenting",
                                                     "contending"};

static const struct {
    const char *name;
    void (*run)(Actor *actor);
    Feature feature;
    unsigned weights[PHASE_COUNT];
} operations[] = {
#define OPERATION(name, feature, ...) \
    { \
        #name, op_##name, FEATURE_##feature, { __VA_ARGS__ } \
    }
    OPERATION(allocate, CORE, 2000, 100, 500, 1000, 300),
    OPERATION(grow, CORE, 1500, 20000, 1000, 2000, 300),
    OPERATION(garbage, CORE, 1500, 0, 300, 500, 1500),
    OPERATION(load, CORE, 1000, 300, 500, 1500, 200),
    OPERATION(store, CORE, 800, 50, 200, 1000, 300),
    OPERATION(erase, CORE, 200, 10, 50, 100, 50),
    OPERATION(swap, CORE, 800, 500, 6000, 1500, 500),
    OPERATION(repaint, CORE, 300, 100, 100, 800, 200),
    OPERATION(poll, CORE, 50, 10, 50, 50, 50),
    OPERATION(hash, HASHES, 200, 100, 100, 200, 100),
    OPERATION(clone, COPY, 100, 30, 100, 200, 50),
    OPERATION(copy, COPY, 150, 10, 300, 200, 100),
    OPERATION(compare_and_swap, CAS, 200, 20, 500, 400, 200),
    OPERATION(race, CAS, 100, 50, 50, 200, 3000),
    OPERATION(neighbour, SHARING, 100, 50, 50, 200, 3000),
    OPERATION(tabulate, TABLES, 300, 100, 500, 300, 50),
    OPERATION(move_table, TABLES, 100, 20, 200, 100, 50),
    OPERATION(weak, WEAK, 200, 30, 200, 200, 20),
    OPERATION(ephemeron, EPHEMERONS, 200, 30, 200, 200, 20),
    OPERATION(intern, HOOK, 60, 20, 60, 60, 20),
    OPERATION(look_up, HOOK, 40, 10, 60, 40, 20),
    OPERATION(finalizable, FINALIZERS, 150, 20, 100, 100, 20),
    OPERATION(finalize, FINALIZERS, 10, 2, 10, 10, 5),
    OPERATION(critical, CRITICAL, 60, 10, 30, 60, 100),
    OPERATION(pin_burst, PINS, 1, 0, 0, 1, 0),
    OPERATION(native, NATIVE, 40, 10, 20, 40, 40),
    OPERATION(fiber, FIBERS, 20, 5, 20, 20, 10),
    OPERATION(visitor, VISITORS, 2, 1, 2, 2, 2),
    OPERATION(collect, COLLECT, 4, 0, 2, 2, 4),
    OPERATION(cycle_step, COLLECT, 10, 0, 30, 60, 10),
};

_Static_assert(COUNT_OF(operations) <= MAX_OPERATIONS, "a round has a weight for each operation");

static Phase next_phase(Random *random) {
    static Phase phase = GROWING;
    static unsigned rounds_left = 1;
    if (rounds_left == 0) {
        phase = ONE_OF(random, Phase, MIXING, MIXING, MIXING, GROWING, GROWING, HIDING, HIDING,
                       FRAGMENTING, FRAGMENTING, CONTENDING);
        /* The collector takes a few collections to notice that nearly everything survives. */
        rounds_left = phase == GROWING ? 3 : 1 + (unsigned)below(random, 2);
    }
    rounds_left--;
    return phase;
}

/* Rounds skew the weights, so that some do very little of one thing and a great deal of another. */
static void weigh_operations(Random *random, Round *round, Phase phase) {
    for (size_t index = 0; index < COUNT_OF(operations); index++) {
        unsigned skew = phase == GROWING ? 2 : ONE_OF(random, unsigned, 0, 1, 2, 2, 2, 4, 8);
        if (operations[index].feature == FEATURE_CORE && skew == 0) skew = 1;
        if (enabled(operations[index].feature))
            round->total_weight += operations[index].weights[phase] * skew;
        round->weights[index] = round->total_weight;
    }
}

Round round_next(Random *random) {
    Phase phase = next_phase(random);
    bool growing = phase == GROWING;
    Round round = {
        .phase = phase_names[phase],
        .kept_percent = growing ? 20 : ONE_OF(random, unsigned, 30, 60, 60, 80),
        .thinned_percent = phase == FRAGMENTING ? ONE_OF(random, unsigned, 5, 15, 30) : 0,
        .marks = phase == HIDING || phase == FRAGMENTING,
        .grows = growing,
        .shared_percent = ONE_OF(random, unsigned, 0, 1, 10, 100),
        .revivable_percent = ONE_OF(random, unsigned, 0, 0, 10, 10, 90),
        .large_permille = ONE_OF(random, unsigned, 0, 1, 1, 5, 50),
        .exhausts = chance(random, 15) && phase == MIXING && world.plan.max_heap <= 16 * MB,
    };
    if (!enabled(FEATURE_SHARING)) round.shared_percent = 0;
    if (!enabled(FEATURE_FINALIZERS) || growing) round.revivable_percent = 0;
    if (!enabled(FEATURE_LARGE)) round.large_permille = 0;
    if (growing) round.large_permille = round.large_permille > 1;
    round.exhausts &= enabled(FEATURE_EXHAUST) && world.plan.collects;
    weigh_operations(random, &round, phase);
    return round;
}

void step(Actor *actor) {
    const Round *round = actor->seat->round;
    size_t index = 0;
    for (uint64_t ticket = below(dice(actor), round->total_weight);
         round->weights[index] <= ticket;)
        index++;
    actor->seat->steps--;
    failure_note_work(operations[index].name);
    operations[index].run(actor);
}

void nest_steps(Actor *actor, unsigned most) {
    if (actor->depth >= 3) return;
    actor->depth++;
    for (uint64_t count = below(dice(actor), most + 1); count > 0; count--) step(actor);
    actor->depth--;
}
