/* The shadow graph: a copy, outside the heap, of what every object and root should hold. Each
 * access to the heap goes through it, so a wrong word is caught at its first read. */
#ifndef TORTURE_MODEL_H
#define TORTURE_MODEL_H

#include "coverage.h"
#include "plan.h"
#include <stdatomic.h>

enum {
    WORD = 8,
    CARD = 1 << GC_CARD_SHIFT,
    STAMP_OFFSET = 8,
    TABLE_OFFSET = 16,
    MAX_FIELDS = 96,
    MAX_SHAPES = 64
};

typedef struct Node Node;
typedef struct Actor Actor;

/* An object and its shadow, or nothing. The address is good until the next safepoint. */
typedef struct {
    char *object;
    Node *node;
} Ref;

#define NOTHING ((Ref){NULL, NULL})

typedef struct {
    Node *target;
    /* With a target, the word minus its address: the tag, box and offset. Without, the word itself.
     */
    uint64_t bits;
} Edge;

typedef struct {
    uint32_t offset, kind;
} Field;

/* A fixed part or an element. Its fields are in address order. */
typedef struct {
    size_t size, count;
    Field fields[MAX_FIELDS];
} Record;

typedef enum {
    FORM_DESCRIBED,
    /* The elements are visited by a trace callback. */
    FORM_TRACED,
    /* The elements lie in a malloc'ed table, which a trace callback visits. */
    FORM_TABLE,
    /* The library's own weak reference or ephemeron. */
    FORM_BUILT_IN,
} Form;

/* How the elements hold their targets. Those of an ephemeron alternate between key and value. */
typedef enum { HOLD_STRONG, HOLD_WEAK, HOLD_EPHEMERON } Hold;

typedef struct {
    char name[24];
    gc_layout layout;
    Form form;
    Hold hold;
    Record fixed, element;
    size_t alignment;
    uint64_t flags;
    /* Objects too small for a stamp are known only by their layout, length, bits and edges. */
    bool stamped;
} Shape;

typedef atomic_bool Lock;

struct Node {
    uint64_t stamp;
    const Shape *shape;
    size_t length, size, edge_count;
    /* May come back from the dead. It holds only its like, so that a cleared weak reference to any
     * other node proves that node dead. */
    bool revivable;
    /* Has a finalizer that never resurrects, so it must not be seen again once that has run. */
    bool final;
    atomic_bool awaits_finalizer, awaits_release;
    /* What showed it to be dead, or NULL. */
    _Atomic(const char *) buried_by;

    /* Guards what follows and the object itself. Nobody reaches a safepoint while holding it. */
    Lock lock;
    uint8_t host_bits;
    Edge *edges;
    uint64_t fill, decoy, hash;
    /* While `pins` is not zero, the object must be at `home`. */
    unsigned pins;
    char *home;

    /* The last audit that reached it, and where it was then. */
    unsigned mark;
    char *seen_at;
};

typedef struct {
    uint64_t *word;
    Edge edge;
    uint32_t kind;
    /* The word is no root: gc_pin keeps its target. */
    bool pins;
} Root;

/* A root, or else a holder's slot by number: the fixed part's come first, then the elements'. */
typedef struct {
    Root *root;
    Ref holder;
    size_t index;
} Place;

/* A place, resolved while its holder is locked. */
typedef struct {
    uint64_t *word;
    Edge *edge;
    uint32_t kind;
    Hold hold;
    bool traced;
} Slot;

typedef struct {
    Plan plan;
    gc_heap *heap;
    gc_values values;
    Coverage *coverage;
    /* No more than this many bytes and objects are reachable. Each audit lowers them to the truth.
     */
    atomic_size_t live_bound, object_bound;
} World;

extern World world;

static inline bool enabled(Feature feature) { return world.plan.features[feature]; }
static inline void tally(Tally event) {
    atomic_fetch_add_explicit(&world.coverage->tallies[event], 1, memory_order_relaxed);
}
static inline uint64_t pauses(void) { return gc_heap_stat(world.heap, GC_STAT_PAUSES); }
static inline size_t smaller(size_t left, size_t right) { return left < right ? left : right; }
static inline Place slot_of(Ref holder, size_t index) { return (Place){NULL, holder, index}; }
static inline Place in_root(Root *root) { return (Place){.root = root}; }

/* failure.c */
#define EXPECT(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))
/* Describes `ref`, if it is anything, after the message, and exits. */
_Noreturn void fail(Ref ref, const char *format, ...) __attribute__((format(printf, 2, 3)));
void failure_catch_signals(void);
/* Name the calling thread's present work, and the slot it is reading, in failure messages. */
void failure_note_work(const char *work);
void failure_note_place(Place place);

/* values.c */
uint64_t encode(Random *random, Ref ref, uint32_t kind);
/* A word that refers to nothing. Where `kind` allows, its bits may resemble the address `decoy`. */
uint64_t non_reference(Random *random, uint32_t kind, const void *decoy);
uint64_t cleared_word(uint32_t kind);

/* shapes.c */
extern Shape weak_shape, ephemeron_shape;
extern Shape *bytes_shape, *refs_shape, *pair_shape, *leaf_shape;
void shapes_register(void);
const Shape *shape_pick(Random *random, size_t max_size);
const Shape *shape_of(const void *object);
size_t shape_size(const Shape *shape, size_t length);
size_t shape_pick_length(const Shape *shape, Random *random, size_t max_size,
                         unsigned large_permille);

/* nodes.c */
void nodes_start(void);
Node *node_create(Random *random, const Shape *shape, size_t length);
Node *node_with_stamp(uint64_t stamp);
void nodes_for_each(void (*visit)(Node *node));
/* Only in audits. */
void node_free(Node *node);
size_t node_footprint(const Node *node);
/* Records that the collector has called the node dead, unless a finalizer may yet change that. */
void node_found_dead(Node *node, const char *witness);
bool may_hold(const Node *holder, const Node *target);
bool may_hold_weakly(const Node *holder, const Node *target);
void lock(Lock *lock);
void unlock(Lock *lock);

/* objects.c */
/* Judges a NULL, and checks a new object. Safepoint. */
void *allocate_raw(Actor *actor, const Shape *shape, size_t length);
/* An object with a shadow and a payload, or nothing if memory or the round's allowance is out.
 * Safepoint. */
Ref allocate(Actor *actor, const Shape *shape, size_t length);
/* Gives a new object its shadow. */
Ref adopt(Actor *actor, void *object, const Shape *shape, size_t length);
void count_live(size_t bytes);
/* Fails unless at least half of the heap may be live. */
void judge_refusal(Actor *actor, size_t size);
/* Checks what never changes, without the lock. */
void check_identity(Ref ref);
/* Also checks the rest: the whole payload, or if that is large and not `thorough`, its ends. */
void inspect(Actor *actor, Ref ref, bool thorough);
void repaint(Random *random, Ref ref);
/* Bracket a time in which the object must not move. */
void expect_still(Ref ref);
void expect_free(Ref ref);

/* slots.c */
Slot slot_resolve(Place place);
Ref slot_read(Actor *actor, Place place);
/* The barrier that the rung promises, and the store. */
void store_word(Actor *actor, uint64_t *slot, uint64_t word, bool is_reference);
Ref get(Actor *actor, Place place);
/* Stores `value`, or a non-reference for nothing, with the barrier that the rung promises. Does
 * nothing where the place may not hold the value. */
void put(Actor *actor, Place place, Ref value);
/* As `put`, without a barrier, into an empty slot of the latest allocation. */
void fill(Actor *actor, Place place, Ref value);
/* The word for `value`, and the edge that shadows it. */
uint64_t edge_make(Actor *actor, Edge *edge, Ref value, uint32_t kind);

/* tables.c */
void table_describe(const Shape *shape, gc_layout_desc *desc);
void table_attach(Ref ref);
uint64_t *table_words(Ref ref);
/* Bracket a change to what a trace callback reads. */
void table_begin_change(Actor *actor, Ref ref, bool fresh);
void table_end_change(Actor *actor, Ref ref, bool fresh);
void table_count_allocation(void);
void tables_check_all_released(void);

#endif
