/* The interpreter's collector interface on the Boehm collector, set up for speed: pairs without a
 * header, no padding for interior pointers, inline free lists, unscanned strings, parallel marking
 * and no barriers. */
#define GC_THREADS
#include <gc/gc.h>
#include <gc/gc_mark.h>
#include <gc/javaxfc.h>
#include <string.h>

enum { GRANULE_BYTES = 16, FREE_LIST_COUNT = 17 };

/* Boehm scans static data, which keeps the free lists and the interpreter's globals alive. */
typedef struct {
    void *free_lists[FREE_LIST_COUNT]; /* By size in granules. */
    Roots roots;
    GC_push_other_roots_proc push_thread_stacks;
} Collector;
extern Collector collector;

/* The type is in the top byte, so that a header never looks like an address. */
typedef uint64_t Header;
#define PAIR_HEADER
enum { TYPE_SHIFT = 56 };

INLINE void *allocate_scanned(size_t size) {
    size_t granules = (size + GRANULE_BYTES - 1) / GRANULE_BYTES;
    if (granules >= FREE_LIST_COUNT) return GC_malloc(size);
    void *object = collector.free_lists[granules];
    if (RARELY(!object) && !(object = GC_malloc_many(granules * GRANULE_BYTES))) return NULL;
    memcpy(&collector.free_lists[granules], object, sizeof(void *));
    memset(object, 0, sizeof(void *));
    return object;
}

INLINE void *allocate(const Shape *shape, size_t length) {
    size_t size = shape->size + length * shape->element_size;
    Header *object = shape->element_size == 1 ? GC_malloc_atomic(size) : allocate_scanned(size);
    if (object && shape->type != TYPE_PAIR) *object = (Header)shape->type << TYPE_SHIFT | length;
    return object;
}

INLINE Type type_of(const void *object) { return *(const Header *)object >> TYPE_SHIFT; }
INLINE size_t length_of(const void *object) { return (uint32_t)(*(const Header *)object); }
INLINE Value load(const Value *slot) { return *slot; }
INLINE void store(Value *slot, Value value) { *slot = value; }
INLINE void safepoint(void) {}

static inline void copy_values(Value *to, const Value *from, size_t count) {
    memmove(to, from, count * sizeof(Value));
}

static inline uint64_t identity_hash(void *object) { return (uint64_t)object / GRANULE_BYTES; }

static inline bool collect(void) {
    GC_gcollect();
    return true;
}

static inline uint64_t collection_count(void) { return GC_get_gc_no(); }

static inline void weak_link_set(WeakLink *link, void *object) {
    link->object = object;
    GC_register_long_link(&link->object, object);
}

static inline void *weak_link_get(WeakLink *link) { return link->object; }

static inline void call_finalizer(void *object, void *finalizer) {
    ((Finalizer *)finalizer)(object);
}

static inline void finalizer_add(void *object, Finalizer *finalizer) {
    GC_register_finalizer_no_order(object, call_finalizer, (void *)finalizer, NULL, NULL);
}

static inline void finalizers_run(void) { GC_invoke_finalizers(); }
static inline void *critical_enter(Value *root) { return (void *)*root; }
static inline void critical_exit(void *object) { GC_reachable_here(object); }
static inline void call_blocking(void *(*function)(void *), void *argument) { function(argument); }

typedef char Checkpoint;
INLINE void checkpoint_save(Checkpoint *checkpoint) { (void)checkpoint; }
INLINE void checkpoint_restore(Checkpoint *checkpoint) { (void)checkpoint; }

static inline void push_roots(void) {
    GC_push_all(collector.roots.stack, *collector.roots.stack_top);
    collector.push_thread_stacks();
}

static inline const char *collector_start(const char *options, const Shape *shapes, Roots roots) {
    (void)shapes;
    if (options) return "Boehm takes its options from the environment";
    GC_set_all_interior_pointers(0);
    GC_set_finalize_on_demand(1);
    GC_INIT();
    GC_register_displacement(TAG_PAIR);
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_start_mark_threads();
    collector.roots = roots;
    collector.push_thread_stacks = GC_get_push_other_roots();
    GC_set_push_other_roots(push_roots);
    return NULL;
}

static inline void collector_stop(void) { GC_finalize_all(); }
