/* The interpreter's collector interface on Gleaner, loaded with dlopen. Allocation, barriers and
 * the poll are inline, and reach their slow paths through the gc_thread. */
#include <dlfcn.h>
#include <gleaner.h>

/* clang-format off */
#define GLEANER_CALLS(X) \
    X(gc_heap_create_sized) X(gc_heap_destroy) X(gc_heap_stat) X(gc_last_error) X(gc_collect) \
    X(gc_thread_attach) X(gc_layout_register_sized) X(gc_roots_add_kind) X(gc_roots_add_callback) \
    X(gc_identity_hash) X(gc_copy) X(gc_weak_hook_add) X(gc_keep_alive) \
    X(gc_finalizer_add) X(gc_finalizers_run) X(gc_checkpoint_save) X(gc_checkpoint_restore) \
    X(gc_jni_critical_enter) X(gc_jni_critical_exit) X(gc_call_native)
/* clang-format on */
#define DECLARE_CALL(name) __typeof__(name) *name;
#define LOOK_UP_CALL(name) \
    if (!(collector.name = dlsym(library, #name))) return dlerror();

typedef struct {
    gc_thread *thread;
    gc_layout layouts[TYPE_COUNT];
    gc_heap *heap;
    Roots roots;
    WeakLink *young_links, *old_links;
    GLEANER_CALLS(DECLARE_CALL)
} Collector;
extern Collector collector;

typedef gc_header Header;
#define PAIR_HEADER Header header;

INLINE void *allocate(const Shape *shape, size_t length) {
    gc_layout layout = collector.layouts[shape->type];
    return shape->element_size ? gc_alloc_array(collector.thread, layout, length)
                               : gc_alloc(collector.thread, layout);
}

INLINE Type type_of(const void *object) { return gc_host_bits(object); }
INLINE size_t length_of(const void *object) { return gc_array_length(object); }
INLINE Value load(const Value *slot) { return gc_load_value(collector.thread, (Value *)slot); }
INLINE void store(Value *slot, Value value) { gc_store_word(collector.thread, slot, value); }
INLINE void safepoint(void) { gc_safepoint(collector.thread); }

static inline void copy_values(Value *to, const Value *from, size_t count) {
    collector.gc_copy(collector.thread, to, from, count, GC_SLOT_VALUE);
}

static inline uint64_t identity_hash(void *object) {
    return collector.gc_identity_hash(collector.thread, object);
}

static inline bool collect(void) {
    gc_outcome outcome = collector.gc_collect(GC_CAUSE_EXPLICIT);
    return outcome == GC_OUTCOME_COLLECTED || outcome == GC_OUTCOME_SKIPPED;
}

static inline uint64_t collection_count(void) {
    return collector.gc_heap_stat(collector.heap, GC_STAT_COLLECTIONS);
}

static inline void weak_link_push(WeakLink **list, WeakLink *link) {
    link->next = *list;
    *list = link;
}

static inline void weak_link_set(WeakLink *link, void *object) {
    link->object = object;
    weak_link_push(&collector.young_links, link);
}

static inline void *weak_link_get(WeakLink *link) {
    return link->object ? collector.gc_keep_alive(collector.thread, link->object) : NULL;
}

static inline void resolve_links(WeakLink *links, gc_resolver *resolver) {
    for (WeakLink *link = links, *next; link; link = next) {
        next = link->next;
        link->object = gc_resolve(resolver, link->object);
        if (!link->object) continue;
        bool young = gc_resolve_is_young(resolver, link->object);
        weak_link_push(young ? &collector.young_links : &collector.old_links, link);
    }
}

/* Links to old objects have their own list, so that a young pause does not grow with them. */
static inline void weak_hook(void *unused, gc_resolver *resolver) {
    (void)unused;
    if (!resolver->after_finalizers) return;
    WeakLink *young = collector.young_links, *old = NULL;
    collector.young_links = NULL;
    if (!resolver->young_only) {
        old = collector.old_links;
        collector.old_links = NULL;
    }
    resolve_links(young, resolver);
    resolve_links(old, resolver);
}

static inline void call_finalizer(gc_thread *thread, void *object, void *finalizer) {
    (void)thread;
    ((Finalizer *)finalizer)(object);
}

static inline void finalizer_add(void *object, Finalizer *finalizer) {
    collector.gc_finalizer_add(collector.thread, object, call_finalizer, (void *)finalizer);
}

static inline void finalizers_run(void) { collector.gc_finalizers_run(collector.thread, false); }

static inline void *critical_enter(Value *root) {
    return collector.gc_jni_critical_enter(collector.thread, root);
}

static inline void critical_exit(void *object) {
    collector.gc_jni_critical_exit(collector.thread, object);
}

static inline void call_blocking(void *(*function)(void *), void *argument) {
    collector.gc_call_native(collector.thread, function, argument);
}

/* These two are always inlined, since both calls must come from the function that calls setjmp. */
typedef gc_checkpoint Checkpoint;

INLINE void checkpoint_save(Checkpoint *checkpoint) {
    collector.gc_checkpoint_save(collector.thread, checkpoint);
}

INLINE void checkpoint_restore(Checkpoint *checkpoint) {
    collector.gc_checkpoint_restore(collector.thread, checkpoint);
}

static inline gc_layout register_shape(const Shape *shape) {
    static const size_t fields[SHAPE_MAX_VALUES] = {GC_VALUE(8), GC_VALUE(16), GC_VALUE(24)};
    static const size_t element[] = {GC_VALUE(0)};
    gc_layout_desc desc = {
        .name = shape->name,
        .size = shape->size,
        .refs = fields,
        .ref_count = shape->value_count,
        .element_size = shape->element_size,
        .element_refs = element,
        .element_ref_count = shape->element_size == sizeof(Value),
        .flags = shape->immovable ? GC_LAYOUT_IMMOVABLE : 0,
        .host_bits = shape->type,
    };
    return collector.gc_layout_register_sized(collector.heap, &desc, sizeof desc);
}

static inline void visit_stack(void *data, gc_visitor *visitor) {
    const Roots *roots = data;
    gc_visit(visitor, roots->stack, (size_t)(*roots->stack_top - roots->stack), GC_SLOT_VALUE);
}

static inline const char *collector_start(const char *options, const Shape *shapes, Roots roots) {
    void *library = dlopen("libgleaner.so.0", RTLD_NOW);
    if (!library) return dlerror();
    GLEANER_CALLS(LOOK_UP_CALL)

    gc_values values = {.low_tags = 1 << TAG_OBJECT | 1 << TAG_PAIR};
    gc_heap *heap = collector.heap =
        collector.gc_heap_create_sized(options, &values, sizeof values);
    if (!heap || !(collector.thread = collector.gc_thread_attach(heap)))
        return collector.gc_last_error();
    for (Type type = 0; type < TYPE_COUNT; type++)
        if (!(collector.layouts[type] = register_shape(&shapes[type])))
            return collector.gc_last_error();

    collector.roots = roots;
    if (collector.gc_roots_add_kind(heap, roots.globals, roots.global_count, GC_SLOT_VALUE) ||
        collector.gc_roots_add_callback(heap, visit_stack, &collector.roots) ||
        collector.gc_weak_hook_add(heap, weak_hook, &collector.young_links))
        return collector.gc_last_error();
    return NULL;
}

static inline void collector_stop(void) {
    collector.gc_finalizers_run(collector.thread, true);
    collector.gc_heap_destroy(collector.heap);
}
