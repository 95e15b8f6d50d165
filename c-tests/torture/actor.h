/* Who runs a program, and the operations that it is made of. */
#ifndef TORTURE_ACTOR_H
#define TORTURE_ACTOR_H

#include "model.h"

enum { BANK_SIZE = 3, SLOT_KINDS = 4, MAX_ROOTS = 16 * BANK_SIZE, MAX_OPERATIONS = 40 };

/* What all threads do between two audits. */
typedef struct {
    const char *phase;
    /* Running sums, in the order of the operations. */
    unsigned weights[MAX_OPERATIONS], total_weight;
    /* Of the ceiling, how much the audit before the round keeps; and of the edges, how many it cuts
     * at random. */
    unsigned kept_percent, thinned_percent;
    bool grows, marks, exhausts;
    unsigned shared_percent, revivable_percent, large_permille;
    /* The round ends early at this count of pauses. */
    uint64_t last_pause;
} Round;

/* One line of execution. A thread lends its seat to the fibers it resumes and to the threads it
 * waits for. */
typedef struct {
    unsigned index;
    Random random;
    const Round *round;
    /* Bytes of shadowed objects, and steps, left in this round. */
    int64_t allowance, steps;
    /* An array that holds the seat's long-lived objects. Other seats reach them through it. */
    Root shelf;
} Seat;

/* A slot to come back to, and what it held. */
typedef struct {
    Root *holder, *target;
    size_t index;
} Bookmark;

/* A stack with its roots: a thread or a fiber. */
struct Actor {
    Seat *seat;
    gc_thread *thread;
    Root roots[MAX_ROOTS];
    /* The bookmarks' roots come last, and are not among those that random operations pick. */
    size_t root_count, pickable_count;
    Bookmark bookmarks[BANK_SIZE];
    uint64_t words[MAX_ROOTS];
    gc_frame frames[SLOT_KINDS];
    uint64_t *range, *visited, *bookmarked;
    uint32_t visited_kind;
    /* How many operations are running nested steps, and how many of them hold the GCLocker. */
    unsigned depth, lockers;
};

extern Seat seats[MAX_THREADS];

static inline Random *dice(Actor *actor) { return &actor->seat->random; }

/* actor.c */
/* `locals` is BANK_SIZE zero words on the actor's stack. */
Actor *actor_open(Seat *seat, gc_thread *thread, uint64_t *locals);
void actor_close(Actor *actor);
/* Only in audits. */
void actors_for_each_root(void (*visit)(Root *root));
Place pick_root(Actor *actor);
Place pick_shelf_slot(Actor *actor);
/* The end of a short random walk, which checks what it passes. */
Place pick_place(Actor *actor);
Ref pick_object(Actor *actor);
/* Puts a new object where it will last for a while. */
void keep(Actor *actor, Ref ref);

/* rounds.c */
Round round_next(Random *random);
void step(Actor *actor);
/* Runs a few steps inside another operation. */
void nest_steps(Actor *actor, unsigned most);

/* audit.c. The other threads are waiting in the native state. */
/* Checks all that is reachable, and cuts the graph down to `quota` bytes. Returns the number of
 * objects. */
size_t audit(Actor *actor, size_t quota, unsigned thinned_percent);
/* Collects until nothing dead should be left, and checks that nothing is where the stacks are
 * precise. */
void audit_deaths(Actor *actor);

/* mutation.c */
void op_allocate(Actor *actor);
void op_grow(Actor *actor);
void op_load(Actor *actor);
void op_store(Actor *actor);
void op_erase(Actor *actor);
void op_swap(Actor *actor);
void op_repaint(Actor *actor);
void op_hash(Actor *actor);
void op_clone(Actor *actor);
void op_copy(Actor *actor);
void op_compare_and_swap(Actor *actor);

/* tables.c */
void op_tabulate(Actor *actor);
void op_move_table(Actor *actor);

/* death.c */
void death_start(void);
void op_weak(Actor *actor);
void op_ephemeron(Actor *actor);
void op_intern(Actor *actor);
void op_look_up(Actor *actor);
void op_finalizable(Actor *actor);
void op_finalize(Actor *actor);
/* Runs finalizers that neither mutate nor resurrect. Returns how many ran. */
size_t finalize_quietly(Actor *actor, bool all);
void interned_for_each(Actor *actor, void (*visit)(Ref ref));
/* What a word in a weak place of the host's own refers to now, or nothing if that is dead. */
Ref revive(Actor *actor, char *object, Node *node);

/* states.c */
void op_poll(Actor *actor);
void op_native(Actor *actor);
void op_critical(Actor *actor);
void op_pin_burst(Actor *actor);

/* guests.c */
void op_visitor(Actor *actor);
void op_fiber(Actor *actor);
void fibers_finish(Actor *actor);

/* contention.c */
void contention_start(Actor *actor);
void op_race(Actor *actor);
void op_neighbour(Actor *actor);
/* Checks the boards, and returns how many objects they hold. */
size_t contention_audit(Actor *actor);
size_t contention_footprint(void);

/* pressure.c */
void op_garbage(Actor *actor);
void op_collect(Actor *actor);
void op_cycle_step(Actor *actor);
gc_outcome collect(Actor *actor, gc_cause cause);
void exhaust(Actor *actor);

/* program.c */
void program_run(const Plan *plan, Coverage *coverage);

#endif
