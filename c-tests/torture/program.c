/* One seed's program: rounds of random operations on every thread, with an audit by the first
 * thread between them. */
#include "actor.h"
#include <pthread.h>

enum {
    /* Work is counted in steps, so that a program's length does not depend on the machine. */
    USUAL_WORK = 600000,
    ROUND_STEPS = 30000,
    ROUND_PAUSES = 40,
    THREAD_STACK = 256 * KB,
};

World world;

static Round round_now;
static bool finished;
static uint64_t shelf_words[MAX_THREADS];
static pthread_barrier_t meeting;

static void *wait_for_all(void *argument) {
    pthread_barrier_wait(&meeting);
    return argument;
}

static void meet(Actor *actor) { gc_call_native(actor->thread, wait_for_all, NULL); }

static Actor *attach(Seat *seat, uint64_t *locals) {
    gc_thread *thread = gc_thread_attach(world.heap);
    CHECK(thread);
    memset(locals, 0, BANK_SIZE * sizeof *locals);
    return actor_open(seat, thread, locals);
}

static void detach(Actor *actor) {
    gc_thread *thread = actor->thread;
    actor_close(actor);
    gc_thread_detach(thread);
}

static void play_round(Actor *actor) {
    Seat *seat = actor->seat;
    for (unsigned count = 1; seat->steps > 0 && seat->allowance > 0; count++) {
        step(actor);
        if (count % 16 == 0 && pauses() >= round_now.last_pause) break;
    }
    if (round_now.exhausts && seat->index == 0) exhaust(actor);
}

static void *follow(void *seat) {
    uint64_t locals[BANK_SIZE];
    Actor *actor = attach(seat, locals);
    for (;;) {
        meet(actor);
        meet(actor);
        if (finished) break;
        if (enabled(FEATURE_VISITORS) && chance(dice(actor), 10)) {
            detach(actor);
            actor = attach(seat, locals);
        }
        play_round(actor);
    }
    detach(actor);
    return NULL;
}

static void build_shelves(Actor *actor) {
    const Plan *plan = &world.plan;
    size_t length =
        plan->ceiling / plan->threads / ONE_OF(dice(actor), size_t, 256, 1024, 4096) + 4;
    actor->seat->allowance = INT64_MAX;
    for (unsigned index = 0; index < plan->threads; index++) {
        Ref shelf = NOTHING;
        while (!shelf.node) shelf = allocate(actor, refs_shape, length);
        put(actor, in_root(&seats[index].shelf), shelf);
    }
}

/* Audits the last round, and sets up the next. Returns the work that the audit took. */
static size_t prepare_round(Actor *actor, Random *random) {
    const Plan *plan = &world.plan;
    round_now = round_next(random);
    bool checks_deaths = chance(random, 15) && !round_now.grows,
         tenures = chance(random, 50) && round_now.thinned_percent;
    if (tenures && enabled(FEATURE_COLLECT)) collect(actor, GC_CAUSE_EXPLICIT);
    size_t objects =
        audit(actor, plan->ceiling / 100 * round_now.kept_percent, round_now.thinned_percent);
    if (plan->collects &&
        ((checks_deaths && enabled(FEATURE_DEATHS)) || world.live_bound > plan->ceiling)) {
        audit_deaths(actor);
        objects *= 3;
    }
    size_t room = plan->ceiling - smaller(world.live_bound, plan->ceiling - plan->ceiling / 16);
    for (unsigned index = 0; index < plan->threads; index++) {
        seats[index].allowance = (int64_t)(room / plan->threads);
        seats[index].steps = ROUND_STEPS * (round_now.grows ? 4 : 1) / plan->threads;
    }
    round_now.last_pause = pauses() + ROUND_PAUSES;
    if (round_now.marks && enabled(FEATURE_COLLECT)) collect(actor, GC_CAUSE_START_MARKING);
    return objects;
}

static int64_t steps_left(void) {
    int64_t steps = 0;
    for (unsigned index = 0; index < world.plan.threads; index++) steps += seats[index].steps;
    return steps;
}

static void lead(Actor *actor) {
    Random random = random_for(world.plan.seed, "rounds", 0);
    size_t work = 0, planned = (size_t)USUAL_WORK / 100 * world.plan.effort;
    meet(actor);
    while (work < planned) {
        size_t objects = prepare_round(actor, &random);
        int64_t steps = steps_left();
        uint64_t pauses_before = pauses();
        meet(actor);
        play_round(actor);
        meet(actor);
        /* The verifier walks the whole heap in each pause. */
        size_t pause_cost =
            200 + 20 * world.plan.threads + world.live_bound / (world.plan.verified ? 1000 : 8000);
        work += objects + (size_t)(steps - steps_left()) + (pauses() - pauses_before) * pause_cost;
    }
    audit(actor, SIZE_MAX, 0);
    fibers_finish(actor);
    if (world.plan.collects && chance(&random, 50)) audit_deaths(actor);
    finished = true;
    meet(actor);
}

static void check_finalized(Node *node) {
    EXPECT(!node->awaits_finalizer, ((Ref){NULL, node}), "a finalizer never ran");
}

static void *join_all(void *argument) {
    pthread_t *threads = argument;
    for (unsigned index = 1; index < world.plan.threads; index++)
        CHECK(pthread_join(threads[index], NULL) == 0);
    return NULL;
}

static void create_world(const Plan *plan, Coverage *coverage) {
    world.plan = *plan;
    world.coverage = coverage;
    const gc_values *values = plan->encoding->values;
    if (values) world.values = *values;
    world.heap =
        values ? gc_heap_create_with_values(plan->options, values) : gc_heap_create(plan->options);
    CHECK(world.heap);
    nodes_start();
    shapes_register();
    death_start();
    for (unsigned index = 0; index < plan->threads; index++)
        seats[index] = (Seat){.index = index,
                              .random = random_for(plan->seed, "seat", index),
                              .round = &round_now,
                              .shelf = {.word = &shelf_words[index], .kind = GC_SLOT_REF}};
    CHECK(gc_roots_add(world.heap, shelf_words, plan->threads) == 0);
    CHECK(pthread_barrier_init(&meeting, NULL, plan->threads) == 0);
}

static void start_followers(pthread_t *threads) {
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) == 0 &&
          pthread_attr_setstacksize(&attributes, THREAD_STACK) == 0);
    for (unsigned index = 1; index < world.plan.threads; index++)
        CHECK(pthread_create(&threads[index], &attributes, follow, &seats[index]) == 0);
    pthread_attr_destroy(&attributes);
}

void program_run(const Plan *plan, Coverage *coverage) {
    failure_catch_signals();
    create_world(plan, coverage);
    uint64_t locals[BANK_SIZE];
    Actor *actor = attach(&seats[0], locals);
    build_shelves(actor);
    contention_start(actor);
    pthread_t threads[MAX_THREADS];
    start_followers(threads);
    lead(actor);
    gc_call_native(actor->thread, join_all, threads);

    failure_note_work("shutdown");
    gc_thread *thread = actor->thread;
    Actor last = {.seat = actor->seat, .thread = thread};
    actor_close(actor);
    finalize_quietly(&last, true);
    nodes_for_each(check_finalized);
    coverage_add_heap(coverage, world.heap);
    gc_heap_destroy(world.heap);
    world.heap = NULL;
    tables_check_all_released();
}
