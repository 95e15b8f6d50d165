/* All that the interpreter asks of a garbage collector. One file provides it: collector_gleaner.h,
 * or the file that the macro COLLECTOR names. That file also defines:
 *
 *   Collector    its state
 *   Header       the first word of an object
 *   PAIR_HEADER  a pair's header field, if it needs one; the tag already says what a pair is
 *   Checkpoint   what it must restore after a longjmp
 *
 * C locals keep objects alive and in place, so the interpreter never registers them. */
#ifndef SCHEME_COLLECTOR_H
#define SCHEME_COLLECTOR_H

#include "value.h"

/* An object is its header, `value_count` values, plain data up to `size`, then its elements. */
typedef struct {
    Type type;
    const char *name;
    size_t size;
    size_t value_count;
    size_t element_size; /* 1 for bytes, sizeof(Value) for values, 0 for no elements. */
    bool immovable;
} Shape;

enum { SHAPE_MAX_VALUES = 3 };

/* The values outside the heap and the C stack. */
typedef struct {
    Value *globals;
    size_t global_count;
    Value *stack;
    Value *const *stack_top;
} Roots;

/* A reference from malloc memory that does not keep its object alive. */
typedef struct WeakLink {
    void *object; /* NULL once the collector is done with the link, which may then be freed. */
    struct WeakLink *next;
} WeakLink;

/* Returns NULL, or a message if it fails. */
static inline const char *collector_start(const char *options, const Shape *shapes, Roots roots);
/* Runs the finalizers of all objects, dead or alive, and shuts down. */
static inline void collector_stop(void);
/* Collects the whole heap, and returns whether that took place. */
static inline bool collect(void);
static inline uint64_t collection_count(void);
/* Lets the collector's own threads stop this one, in code that might not allocate. */
INLINE void safepoint(void);

/* Returns NULL when memory is out. The newest object may be filled with plain stores. */
INLINE void *allocate(const Shape *shape, size_t length);
INLINE Type type_of(const void *object);
INLINE size_t length_of(const void *object);
static inline uint64_t identity_hash(void *object);

/* Every other access to a value inside an object goes through one of these. */
INLINE Value load(const Value *slot);
INLINE void store(Value *slot, Value value);
static inline void copy_values(Value *to, const Value *from, size_t count);

static inline void weak_link_set(WeakLink *link, void *object);
/* Returns NULL if the object has died. */
static inline void *weak_link_get(WeakLink *link);

typedef void Finalizer(void *object);
static inline void finalizer_add(void *object, Finalizer *finalizer);
static inline void finalizers_run(void);

/* The object in `*root` stays at the returned address until critical_exit. */
static inline void *critical_enter(Value *root);
static inline void critical_exit(void *object);
/* Calls a function that may block, and that touches only objects in critical sections. */
static inline void call_blocking(void *(*function)(void *), void *argument);

#ifndef COLLECTOR
#define COLLECTOR "collector_gleaner.h"
#endif
#include COLLECTOR

#endif
