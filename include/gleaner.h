/* Gleaner, a garbage collector for language runtimes. This file holds the inline paths;
 * gleaner_abi.h declares the exported calls. Both compile as C11 and C++17, with GCC or Clang.
 *
 * Objects may move or die at each call marked "Safepoint", and nowhere else. An "object" is the
 * address of a gc_header. A "value" is a word as gc_values declares it: a plain reference, in a
 * heap that declares nothing. */
#ifndef GLEANER_H
#define GLEANER_H

#include "gleaner_abi.h"

#define GC_CARD_SHIFT 6
#define GC_CARD_ARMED 1
#define GC_HEADER_ARMED 0x40

/* Wrap an offset in gc_layout_desc.refs or .element_refs to give its slot another kind. */
#define GC_VALUE(offset) ((size_t)(offset) | (size_t)GC_SLOT_VALUE << 56)
#define GC_INTERIOR(offset) ((size_t)(offset) | (size_t)GC_SLOT_INTERIOR << 56)

#define GC_INLINE_ static inline __attribute__((always_inline, unused))
#define GC_RARELY_(condition) __builtin_expect(!!(condition), 0)

typedef uint64_t __attribute__((may_alias)) gc_word_;

GC_INLINE_ uint64_t gc_read_word_(const void *at) {
    return __atomic_load_n((const gc_word_ *)at, __ATOMIC_RELAXED);
}

/* As gc_heap_create, for a host whose values are tagged or boxed. */
GC_INLINE_ gc_heap *gc_heap_create_with_values(const char *options, const gc_values *values) {
    return gc_heap_create_sized(options, values, sizeof *values);
}

/* Registers a layout, from any thread. Returns 0 on failure. */
GC_INLINE_ gc_layout gc_layout_register(gc_heap *heap, const gc_layout_desc *desc) {
    return gc_layout_register_sized(heap, desc, sizeof *desc);
}

/* A layout's low half is the low half of the header. Its high half, inverted, is the size; or for
 * an array, the element size and the fixed size in 16 bits each. A layout that needs the slow path
 * has a size that never fits. */
GC_INLINE_ void *gc_bump_(gc_thread *thread, gc_layout layout, size_t length, size_t size) {
    size_t top = thread->top;
    if (GC_RARELY_(top + size > thread->limit))
        return thread->slow.allocate(thread, layout, length);
    thread->top = top + size;
    *(gc_word_ *)top = (uint32_t)layout | (uint64_t)length << 32;
    if (top == 0) __builtin_unreachable();
    return (void *)top;
}

/* Allocates a zeroed object. It may be filled with plain stores until this thread's next safepoint,
 * as long as no other thread has it. Returns NULL when memory is out. Safepoint. */
GC_INLINE_ void *gc_alloc(gc_thread *thread, gc_layout layout) {
    return gc_bump_(thread, layout, 0, ~layout >> 32);
}

/* As gc_alloc, with `length` trailing elements. Safepoint. */
GC_INLINE_ void *gc_alloc_array(gc_thread *thread, gc_layout layout, size_t length) {
    size_t element_size = ~layout >> 48, fixed_size = (uint16_t)(~layout >> 32);
    if (GC_RARELY_(length > UINT16_MAX || element_size == 0))
        return thread->slow.allocate(thread, layout, length);
    return gc_bump_(thread, layout, length, (fixed_size + length * element_size + 7) & ~(size_t)7);
}

/* The number of trailing elements: 0 for an object without an array. */
GC_INLINE_ size_t gc_array_length(const void *object) {
    return (size_t)(gc_read_word_(object) >> 32);
}

/* A small number, below 65536, that tells the layouts of one heap apart. They count up in order of
 * registration. */
GC_INLINE_ unsigned gc_layout_index(gc_layout layout) { return (uint16_t)(layout >> 16); }
GC_INLINE_ unsigned gc_layout_index_of(const void *object) {
    return gc_layout_index(gc_read_word_(object));
}
GC_INLINE_ bool gc_has_layout(const void *object, gc_layout layout) {
    return gc_layout_index_of(object) == gc_layout_index(layout);
}

/* Eight bits of the header belong to the host. They start as the layout says, and survive moves.
 * They are the header's second byte, and only running threads may set them. */
GC_INLINE_ uint8_t gc_host_bits(const void *object) {
    return __atomic_load_n((const uint8_t *)object + 1, __ATOMIC_RELAXED);
}
GC_INLINE_ void gc_set_host_bits(void *object, uint8_t bits) {
    __atomic_store_n((uint8_t *)object + 1, bits, __ATOMIC_RELAXED);
}

/* The barrier alone, for a host that makes the store itself. With marking=pause it may come before
 * or after the store, with no safepoint between, and only stores of references need it. Otherwise
 * use gc_store. */
GC_INLINE_ void gc_barrier(gc_thread *thread, void *slot, uint64_t word) {
    size_t offset = (size_t)slot - thread->heap_base;
    if (offset < thread->barrier_span &&
        GC_RARELY_(__atomic_load_n(thread->cards + (offset >> GC_CARD_SHIFT), __ATOMIC_RELAXED) ==
                   GC_CARD_ARMED))
        thread->slow.store(thread, slot, word);
}

/* As gc_store, for a value or any other word. */
GC_INLINE_ void gc_store_word(gc_thread *thread, void *slot, uint64_t word) {
    gc_barrier(thread, slot, word);
    __atomic_store_n((gc_word_ *)slot, word, __ATOMIC_RELAXED);
}

/* Barrier and store, for every overwrite of a slot, with NULL too. A slot outside the heap gets a
 * plain store. */
GC_INLINE_ void gc_store(gc_thread *thread, void *slot, void *value) {
    gc_store_word(thread, slot, (uint64_t)value);
}

/* Loads a reference or an interior pointer, from an object or from memory that a trace callback
 * visits. Only mode=concurrent needs it. */
GC_INLINE_ void *gc_load(gc_thread *thread, void *slot) {
    if (GC_RARELY_(thread->evacuating)) return thread->slow.load(thread, slot);
    return (void *)gc_read_word_(slot);
}

/* As gc_load, for a GC_SLOT_VALUE slot. */
GC_INLINE_ uint64_t gc_load_value(gc_thread *thread, void *slot) {
    if (GC_RARELY_(thread->evacuating)) return thread->slow.load_value(thread, slot);
    return gc_read_word_(slot);
}

/* `field = value` with the barrier and the compiler's type check, for a pointer or a 64-bit
 * integer. The value is computed first, so it may allocate. */
#define GC_SET(thread, field, value) \
    do { \
        __typeof__(field) gc_new_ = (value); \
        (void)sizeof(char[sizeof gc_new_ == sizeof(uint64_t) ? 1 : -1]); \
        gc_store_word((thread), &(field), (uint64_t)gc_new_); \
    } while (0)

/* gc_load of a pointer field, keeping its type. */
#define GC_GET(thread, field) ((__typeof__(field))gc_load((thread), (void *)&(field)))

/* The barrier for an object with a trace callback. Call it before changing anything that the
 * callback reads, and finish the change before the next safepoint. With marking=pause it may come
 * after the change instead. */
GC_INLINE_ void gc_write(gc_thread *thread, void *object) {
    if (GC_RARELY_(__atomic_load_n((const gc_word_ *)object, __ATOMIC_ACQUIRE) & GC_HEADER_ARMED))
        thread->slow.write(thread, object);
}

/* Lets a waiting collection go ahead, in a loop that does not allocate. Safepoint. */
GC_INLINE_ void gc_safepoint(gc_thread *thread) {
    if (GC_RARELY_(__atomic_load_n(&thread->poll, __ATOMIC_RELAXED)))
        thread->slow.safepoint(thread);
}

/* Makes `count` initialised slots of one GC_SLOT_* kind roots until the matching pop. Running
 * threads only. */
GC_INLINE_ void gc_frame_push(gc_thread *thread, gc_frame *frame, void *slots, uint32_t count,
                              uint32_t kind) {
    frame->previous = thread->frames;
    frame->slots = slots;
    frame->count = count;
    frame->kind = kind;
    thread->frames = frame;
}

/* Pops `frame`, and any frames pushed after it. */
GC_INLINE_ void gc_frame_pop(gc_thread *thread, gc_frame *frame) {
    thread->frames = frame->previous;
}

/* Visits `count` consecutive slots of one GC_SLOT_* kind, from a trace callback. */
GC_INLINE_ void gc_visit(gc_visitor *visitor, void *slots, size_t count, uint32_t kind) {
    visitor->strong(visitor, slots, count, kind);
}

/* Visits a slot that is cleared when its target dies, before finalizers can resurrect that. The
 * host reads it through gc_keep_alive. A callback that makes weak visits runs again to have them
 * cleared, and may then drop those entries. */
GC_INLINE_ void gc_visit_weak(gc_visitor *visitor, void *slot, uint32_t kind) {
    visitor->weak(visitor, slot, kind);
}

/* Visits a value that lives as long as its key does. Both are cleared when the key dies for good,
 * after finalizers. */
GC_INLINE_ void gc_visit_ephemeron(gc_visitor *visitor, void *key, void *value, uint32_t kind) {
    visitor->ephemeron(visitor, key, value, kind);
}

/* In a weak hook: the object's address from now on, or NULL if it is dead. */
GC_INLINE_ void *gc_resolve(gc_resolver *resolver, void *object) {
    return resolver->resolve(resolver, object);
}

/* In a weak hook: whether the object at this resolved address may still be young. See
 * gc_resolver.young_only. */
GC_INLINE_ bool gc_resolve_is_young(gc_resolver *resolver, void *object) {
    return resolver->is_young(resolver, object);
}

#endif
