/* Gleaner's exported calls and types. Include <gleaner.h>, which adds the inline paths. */

#ifndef GLEANER_ABI_H
#define GLEANER_ABI_H

/* Generated from the Rust sources; `GLEANER_WRITE_HEADER=1 cargo test --test header` rewrites it. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct gc_thread;

/**
 * A slot that holds NULL, a plain reference, or an address outside the heap.
 */
#define GC_SLOT_REF 0

/**
 * A slot that holds a value as `gc_values` declares it. Its tag survives a move.
 */
#define GC_SLOT_VALUE 1

/**
 * A slot that holds NULL, an address at or inside an object, or one outside the heap. Its offset survives a move.
 */
#define GC_SLOT_INTERIOR 2

/**
 * A word that may be anything, as on a stack. What it points at, into or just past stays alive and in place, and the
 * word is never written. For roots, frames, and the visits of a layout with `GC_LAYOUT_PINS`.
 */
#define GC_SLOT_AMBIGUOUS 3

/**
 * Objects never move. They are born old, so they cost more to allocate and to reclaim.
 */
#define GC_LAYOUT_IMMOVABLE 1

/**
 * Any word of the object may point at or into an object. Needs `mode=passive,moving=off`.
 */
#define GC_LAYOUT_CONSERVATIVE 2

/**
 * The trace callback makes `GC_SLOT_AMBIGUOUS` visits, which pin their targets.
 */
#define GC_LAYOUT_PINS 4

/**
 * Words outside the slots may equal objects' addresses on purpose, so `verify=on` does not report them.
 */
#define GC_LAYOUT_HOLDS_ADDRESSES 8

/**
 * What came of `gc_collect`.
 */
enum gc_outcome
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  GC_OUTCOME_COLLECTED,
  /**
   * The GCLocker is held. The last thread to leave it runs the collection.
   */
  GC_OUTCOME_DEFERRED,
  /**
   * Another collection served the request.
   */
  GC_OUTCOME_SKIPPED,
  /**
   * `mode=epsilon` never collects.
   */
  GC_OUTCOME_IGNORED,
  /**
   * See `gc_last_error`.
   */
  GC_OUTCOME_ERROR,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum gc_outcome gc_outcome;
#else
typedef uint32_t gc_outcome;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * Why a collection is wanted. The cause decides its kind. In a heap without a young generation (`mode=passive`,
 * `moving=off`) a young collection covers the whole heap, and with `moving=off` nothing is compacted.
 */
enum gc_cause
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  /**
   * A full compaction, which also hands free memory above `min-heap` back to the OS.
   */
  GC_CAUSE_EXPLICIT,
  /**
   * A young collection.
   */
  GC_CAUSE_ALLOCATION_FAILURE,
  /**
   * A young collection.
   */
  GC_CAUSE_GC_LOCKER,
  /**
   * A young collection.
   */
  GC_CAUSE_YOUNG,
  /**
   * A young collection that starts marking the old generation, unless that is under way.
   */
  GC_CAUSE_START_MARKING,
  /**
   * A short slice of the old generation's cycle, on this thread. `GC_OUTCOME_SKIPPED` once none is under way.
   */
  GC_CAUSE_STEP,
  /**
   * The host has time to spare: a whole cycle in short pauses, after which free memory goes back to the OS.
   */
  GC_CAUSE_IDLE,
  /**
   * As `GC_CAUSE_EXPLICIT`, logged under its own name.
   */
  GC_CAUSE_MEMORY_PRESSURE,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum gc_cause gc_cause;
#else
typedef uint32_t gc_cause;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * What a JIT needs to emit the inline paths of `gleaner.h`: byte offsets into `gc_thread`, and constants.
 */
enum gc_abi
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  GC_ABI_TOP_OFFSET,
  GC_ABI_LIMIT_OFFSET,
  GC_ABI_HEAP_BASE_OFFSET,
  GC_ABI_BARRIER_SPAN_OFFSET,
  GC_ABI_CARDS_OFFSET,
  GC_ABI_POLL_OFFSET,
  GC_ABI_EVACUATING_OFFSET,
  GC_ABI_FRAMES_OFFSET,
  GC_ABI_ALLOCATE_PATH_OFFSET,
  GC_ABI_STORE_PATH_OFFSET,
  GC_ABI_LOAD_PATH_OFFSET,
  GC_ABI_LOAD_VALUE_PATH_OFFSET,
  GC_ABI_WRITE_PATH_OFFSET,
  GC_ABI_SAFEPOINT_PATH_OFFSET,
  GC_ABI_CARD_SHIFT,
  GC_ABI_CARD_ARMED,
  GC_ABI_HEADER_ARMED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum gc_abi gc_abi;
#else
typedef uint32_t gc_abi;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * A statistic. Counts and sums run from the heap's creation.
 */
enum gc_stat
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  /**
   * Young collections, full collections and marking cycles together.
   */
  GC_STAT_COLLECTIONS,
  /**
   * Young pauses, mixed ones included.
   */
  GC_STAT_YOUNG_COLLECTIONS,
  GC_STAT_FULL_COLLECTIONS,
  /**
   * Bytes in objects that have not been found dead, and in threads' buffers.
   */
  GC_STAT_USED_BYTES,
  /**
   * Heap memory taken from the OS, without side tables. At most `max-heap`.
   */
  GC_STAT_COMMITTED_BYTES,
  GC_STAT_COPIED_BYTES,
  /**
   * The part of `GC_STAT_COPIED_BYTES` that load barriers copied, up to the last pause.
   */
  GC_STAT_MUTATOR_COPIED_BYTES,
  GC_STAT_PAUSE_MAX_NS,
  GC_STAT_PAUSE_TOTAL_NS,
  GC_STAT_PAUSES,
  /**
   * Time spent waiting for threads to reach safepoints, which is not part of the pauses.
   */
  GC_STAT_SAFEPOINT_WAIT_TOTAL_NS,
  GC_STAT_MIXED_COLLECTIONS,
  /**
   * Finished cycles of old-generation marking, without those of full collections.
   */
  GC_STAT_MARKING_CYCLES,
  /**
   * 1 from the start of marking until the last mixed pause that follows from it, else 0.
   */
  GC_STAT_CYCLE_ACTIVE,
  /**
   * Finished cycles of concurrent evacuation.
   */
  GC_STAT_CONCURRENT_EVACUATIONS,
  GC_STAT_MAX_HEAP_BYTES,
  /**
   * The size that the heap keeps to at present.
   */
  GC_STAT_CAPACITY_BYTES,
  /**
   * Bytes that survived the last marking.
   */
  GC_STAT_LIVE_BYTES,
  /**
   * Bytes that became old by being copied.
   */
  GC_STAT_PROMOTED_BY_COPY_BYTES,
  GC_STAT_PROMOTED_IN_PLACE_BYTES,
  GC_STAT_BORN_OLD_BYTES,
  /**
   * Bytes handed to threads as TLABs.
   */
  GC_STAT_TLAB_BYTES,
  GC_STAT_TLAB_REFILLS,
  GC_STAT_GCLAB_REFILLS,
  /**
   * Buffer tails that were too short to use. The heuristics do not count them as garbage.
   */
  GC_STAT_BUFFER_WASTE_BYTES,
  /**
   * Bytes in old regions that were dead at the last sweep, and have not been evacuated since.
   */
  GC_STAT_OLD_GARBAGE_BYTES,
  /**
   * Objects that stayed in place because a copy found no space.
   */
  GC_STAT_FAILED_COPIES,
  /**
   * Objects that evacuating pauses left in place for a pin.
   */
  GC_STAT_PINNED_OBJECTS,
  GC_STAT_CARDS_SCANNED,
  GC_STAT_CHUNKS_CLAIMED,
  /**
   * Words of stacks and conservative ranges that pauses read.
   */
  GC_STAT_STACK_WORDS_SCANNED,
  /**
   * Visits to weak references, ephemerons and their keys.
   */
  GC_STAT_WEAK_VISITS,
  /**
   * Pauses that woke worker threads.
   */
  GC_STAT_PARALLEL_PAUSES,
  /**
   * The threads that a large pause uses.
   */
  GC_STAT_WORKERS,
  /**
   * Time that allocating threads spent helping concurrent work.
   */
  GC_STAT_ASSIST_NS,
  /**
   * Collections that the GCLocker deferred and then ran.
   */
  GC_STAT_LOCKER_COLLECTIONS,
  /**
   * Finalizers that wait for `gc_finalizers_run`.
   */
  GC_STAT_QUEUED_FINALIZERS,
  GC_STAT_EXTERNAL_BYTES,
  GC_STAT_ATTACHED_THREADS,
  /**
   * Bytes of eden that were zeroed on a spare CPU, ahead of the program.
   */
  GC_STAT_ZEROED_AHEAD_BYTES,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum gc_stat gc_stat;
#else
typedef uint32_t gc_stat;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * What has just ended.
 */
enum gc_event
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  GC_EVENT_YOUNG_PAUSE,
  GC_EVENT_MIXED_PAUSE,
  GC_EVENT_FULL_PAUSE,
  /**
   * A pause that moves nothing, within a marking cycle.
   */
  GC_EVENT_MARKING_PAUSE,
  GC_EVENT_MARKING_CYCLE,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum gc_event gc_event;
#else
typedef uint32_t gc_event;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * A heap, with its collector.
 */
typedef struct gc_heap gc_heap;

/**
 * A stack that the host switches to and from.
 */
typedef struct gc_fiber gc_fiber;

/**
 * A run of root slots on a shadow stack. See `gc_frame_push`.
 */
typedef struct gc_frame {
  struct gc_frame *previous;
  void *slots;
  uint32_t count;
  /**
   * A `GC_SLOT_*` kind.
   */
  uint32_t kind;
} gc_frame;

/**
 * Where the inline paths go when they cannot finish, so that a host that uses `dlopen` needs no symbols for them.
 */
typedef struct gc_slow_paths {
  void *(*allocate)(struct gc_thread *thread, uint64_t layout, size_t length);
  /**
   * Runs before a store to a slot on an armed card. It does not store.
   */
  void (*store)(struct gc_thread *thread, void *slot, uint64_t value);
  void *(*load)(struct gc_thread *thread, void *slot);
  uint64_t (*load_value)(struct gc_thread *thread, void *slot);
  void (*write)(struct gc_thread *thread, void *object);
  void (*safepoint)(struct gc_thread *thread);
} gc_slow_paths;

/**
 * A thread's attachment to a heap. The fields serve the inline paths and JITs; any call to the library may change them.
 */
typedef struct gc_thread {
  /**
   * The next free byte. Memory from here to `limit` is zero.
   */
  size_t top;
  size_t limit;
  size_t heap_base;
  /**
   * Stores to slots less than this far above `heap_base` check their card. It is 0 while no barrier is needed.
   */
  size_t barrier_span;
  const uint8_t *cards;
  /**
   * Not zero when the thread should stop at a safepoint. Other threads set it at any time.
   */
  uint32_t poll;
  /**
   * Not zero while loads need their slow path.
   */
  uint32_t evacuating;
  struct gc_frame *frames;
  struct gc_slow_paths slow;
} gc_thread;

/**
 * A registered layout, valid in one heap. Never 0.
 */
typedef uint64_t gc_layout;

/**
 * What a trace callback reports its slots to, through `gc_visit`, `gc_visit_weak` and `gc_visit_ephemeron`. A visit
 * may rewrite the slot before it returns, and does not keep the slot's address.
 */
typedef struct gc_visitor {
  void (*strong)(struct gc_visitor *visitor, void *slots, size_t count, uint32_t kind);
  void (*weak)(struct gc_visitor *visitor, void *slot, uint32_t kind);
  void (*ephemeron)(struct gc_visitor *visitor, void *key, void *value, uint32_t kind);
} gc_visitor;

/**
 * Describes one kind of object. Zero is the default of every field but `size`.
 */
typedef struct gc_layout_desc {
  /**
   * For messages and snapshots. It is copied, as are the offsets.
   */
  const char *name;
  /**
   * Bytes in the fixed part, header included.
   */
  size_t size;
  /**
   * Byte offsets of the fixed part's slots: multiples of 8, each either bare (a `GC_SLOT_REF`) or wrapped in
   * `GC_VALUE()` or `GC_INTERIOR()`.
   */
  const size_t *refs;
  size_t ref_count;
  /**
   * Bytes in each element of a trailing array, which starts at `size`.
   */
  size_t element_size;
  /**
   * As `refs`, within one element.
   */
  const size_t *element_refs;
  size_t element_ref_count;
  /**
   * 8, 16, 32 or 64: the alignment of the header's address plus `gc_values.offset`. It survives moves.
   */
  size_t alignment;
  /**
   * `GC_LAYOUT_*` bits.
   */
  uint64_t flags;
  /**
   * Visits the slots that `refs` cannot describe, inside the object or in memory that it owns. It runs on any
   * thread, never while the object is being changed (see `gc_write`), and must accept an object that is still all
   * zero. It may read only the object and the memory that it owns, and call only the visitor. No two
   * objects may visit the same slot.
   */
  void (*trace)(void *object, struct gc_visitor *visitor);
  /**
   * Called once for each dead object, on any thread, to free what it owns outside the heap. It must accept an object
   * that is still all zero. It may not follow references, block, or make any call but `gc_heap_add_external`.
   */
  void (*release)(void *object);
  /**
   * The host bits that objects start with, up to 255: a type tag that costs nothing.
   */
  uint64_t host_bits;
} gc_layout_desc;

/**
 * What a weak hook asks about the objects in its table, through `gc_resolve` and `gc_resolve_is_young`.
 */
typedef struct gc_resolver {
  void *(*resolve)(struct gc_resolver *resolver, void *object);
  bool (*is_young)(struct gc_resolver *resolver, void *object);
  /**
   * False when finalizers may yet resurrect what is reported dead. A hook that acts only once can choose either
   * time to drop entries, but must take new addresses whenever this is true.
   */
  bool after_finalizers;
  /**
   * True when only young objects can have moved or died, so entries known to be old can be skipped.
   */
  bool young_only;
} gc_resolver;

/**
 * How a host encodes its values. A word in a `GC_SLOT_VALUE` slot is a reference when `(word & mask) == pattern` and
 * `low_tags` allows its low three bits. Its address is then in those of bits 3 to 47 that are outside `mask`.
 */
typedef struct gc_values {
  uint64_t mask;
  uint64_t pattern;
  /**
   * Bit n is set if a word whose low three bits are n can be a reference. 0 allows all.
   */
  uint64_t low_tags;
  /**
   * 0 or 8: how far past the header every reference points, plain or value. Calls that take or return an "object"
   * still use the header's address. With 8, every layout's size must be above 8.
   */
  uint64_t offset;
  /**
   * What a weak value becomes when its target dies. It must not be a reference.
   */
  uint64_t cleared;
} gc_values;

/**
 * A root slot that the library owns. It holds a value, which is a plain reference in a heap without `gc_values`.
 * Running threads may read and write it directly; the `gc_handle_*` calls work in both states, and are safepoints only
 * in the native state, except `gc_handle_alloc`.
 */
typedef uint64_t *gc_handle;

/**
 * What `gc_checkpoint_save` records. Its content is private.
 */
typedef struct gc_checkpoint {
  const void *thread;
  struct gc_frame *frames;
  size_t anchor;
  size_t native_argument;
  uint64_t next_section;
  uint64_t running;
} gc_checkpoint;

/**
 * The first word of every object. It belongs to the collector.
 */
typedef struct gc_header {
  uint64_t word;
} gc_header;



















#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * The exported twin of `gc_store` and `gc_store_word`.
 */
void gc_store_call(struct gc_thread *thread, void *slot, void *value);

/**
 * The exported twin of `gc_load`.
 */
void *gc_load_call(struct gc_thread *thread, void *slot);

/**
 * The exported twin of `gc_load_value`.
 */
uint64_t gc_load_value_call(struct gc_thread *thread, void *slot);

/**
 * The exported twin of `gc_write`.
 */
void gc_write_call(struct gc_thread *thread, void *object);

/**
 * Stores `desired` if the slot holds `*expected`, with barriers and sequential consistency. Otherwise it returns false
 * and leaves what the slot holds in `*expected`. `kind` is the slot's `GC_SLOT_*` kind.
 */
bool gc_compare_and_swap(struct gc_thread *thread, void *slot, uint64_t *expected, uint64_t desired, uint32_t kind);

/**
 * Copies `count` slots of one `GC_SLOT_*` kind, with barriers. The ranges may overlap, as for `memmove`, and either
 * may lie outside the heap.
 */
void gc_copy(struct gc_thread *thread, void *to, const void *from, size_t count, uint32_t kind);

/**
 * A well-mixed hash that stays the same for the object's life. Returns 0 on failure.
 */
uint64_t gc_identity_hash(struct gc_thread *thread, void *address);

/**
 * Keeps an object alive and in place until a matching `gc_unpin`, from any running thread. Returns 0 on success.
 */
int32_t gc_pin(struct gc_thread *thread, void *address);

/**
 * Undoes one `gc_pin`. Returns 0 on success.
 */
int32_t gc_unpin(struct gc_thread *thread, void *address);

/**
 * The export behind `gc_layout_register`. `size` is `sizeof *desc`. Any thread. Returns 0 on failure.
 */
gc_layout gc_layout_register_sized(struct gc_heap *heap, const struct gc_layout_desc *desc, size_t size);

/**
 * The layout that an object was allocated with, or 0 on failure. `gc_has_layout` is the inline test.
 */
gc_layout gc_layout_of(struct gc_heap *heap, const void *address);

/**
 * Allocates a zeroed object with `length` elements (0 for a layout without an array; at most 2^32 - 1). It is the
 * exported twin of `gc_alloc` and `gc_alloc_array`. Returns NULL when memory is out. Safepoint.
 */
void *gc_alloc_tlab(struct gc_thread *thread, gc_layout layout, size_t length);

/**
 * The exported twin of `gc_array_length`.
 */
size_t gc_array_length_call(const void *object);

/**
 * Collects the heap that the calling thread is running in. The cause decides the kind. Safepoint.
 */
gc_outcome gc_collect(gc_cause cause);

/**
 * Enters a critical section, in either state. `handle` is the address of a root slot. Returns the object's address;
 * the object stays alive and in place until the exit. A NULL handle takes the GCLocker and returns NULL. A slot that
 * holds no object also opens a section, and its content is returned. Sections nest. Safepoint.
 */
void *gc_jni_critical_enter(struct gc_thread *thread, void *handle);

/**
 * Leaves the critical section whose entry returned `object`, in either state. The last thread to leave the GCLocker
 * runs a deferred collection before it returns. Safepoint.
 */
void gc_jni_critical_exit(struct gc_thread *thread, void *object);

/**
 * Looks up an offset or constant, for hosts that cannot read the header. Returns `UINT64_MAX` on failure.
 */
uint64_t gc_abi_constant(gc_abi name);

/**
 * Allocates a weak reference to the value `target`. It is cleared when the target dies, before finalizers can
 * resurrect that, if the reference itself is reachable. Returns NULL when memory is out. Safepoint.
 */
void *gc_weak_create(struct gc_thread *thread, uint64_t target);

/**
 * Allocates an ephemeron, which keeps `value` alive while something else keeps `key` alive. Both are cleared when the
 * key dies for good, after finalizers. Returns NULL when memory is out. Safepoint.
 */
void *gc_ephemeron_create(struct gc_thread *thread, uint64_t key, uint64_t value);

/**
 * Returns a weak reference's target or an ephemeron's key, or `gc_values.cleared` (0 by default) once it has died.
 * Unless `value` is NULL, it receives the ephemeron's value, or `gc_values.cleared`. A failure returns 0, and leaves
 * `value` as it was.
 */
uint64_t gc_weak_get(struct gc_thread *thread, void *weak, uint64_t *value);

/**
 * Makes an object that the host found in a weak place of its own (a weak hook's table, a weak or ephemeron visit)
 * safe to use. Returns its current address, or NULL if it has already been found dead: treat that as a miss. An
 * address outside the heap is returned as it is.
 */
void *gc_keep_alive(struct gc_thread *thread, void *address);

/**
 * Adds a hook that updates the host's own weak table. It runs in every pause that moves or frees objects, on any
 * thread: once before finalizers resurrect objects, and once or more after. Each time, it resolves each entry once. It
 * may call only the resolver, and must not read objects. `gc_roots_remove(heap, data)` removes it. Returns 0 on success.
 */
int32_t gc_weak_hook_add(struct gc_heap *heap,
                         void (*hook)(void *data, struct gc_resolver *resolver),
                         void *data);

/**
 * Queues `finalizer` when the object becomes unreachable, and keeps the object alive until it has run. It runs once, from
 * `gc_finalizers_run`, with the object pinned, and may allocate, collect and resurrect. Returns 0 on success.
 */
int32_t gc_finalizer_add(struct gc_thread *thread,
                         void *address,
                         void (*finalizer)(struct gc_thread *thread, void *object, void *data),
                         void *data);

/**
 * Runs the queued finalizers on this thread, in no set order, and returns how many ran. With `all`, for shutdown, it
 * first queues those of live objects too. A finalizer may leave by `longjmp` or `throw` to a checkpoint, which unpins
 * its object; the rest stay queued. Safepoint.
 */
size_t gc_finalizers_run(struct gc_thread *thread, bool all);

/**
 * Makes a heap from comma-separated `key=value` options. NULL or "" gives the defaults, and `GLEANER_OPTIONS` in the
 * environment is applied on top. Returns NULL on failure.
 */
struct gc_heap *gc_heap_create(const char *options);

/**
 * The export behind `gc_heap_create_with_values`. `size` is `sizeof *values`.
 */
struct gc_heap *gc_heap_create_sized(const char *options, const struct gc_values *values, size_t size);

/**
 * Detaches the calling thread, runs the release callbacks of all remaining objects, joins the workers and unmaps
 * everything. While another thread is attached that is misuse, and the heap is left alone. NULL is ignored.
 */
void gc_heap_destroy(struct gc_heap *heap);

/**
 * Why this thread's last failing call failed, or "". Valid until its next failure.
 */
const char *gc_last_error(void);

/**
 * Reads a statistic, from any thread, attached or not. Returns 0 on failure.
 */
uint64_t gc_heap_stat(struct gc_heap *heap, gc_stat stat);

/**
 * Reports memory outside the heap that objects own: positive when taken, negative when freed. Growth brings the next
 * collection forward. Never blocks; any thread may call it, and so may a release callback. Returns 0 on success.
 */
int32_t gc_heap_add_external(struct gc_heap *heap, int64_t bytes);

/**
 * Stops collections that the host does not ask for. Allocation goes on up to `max-heap`, then returns NULL. Calls
 * nest. Returns 0 on success.
 */
int32_t gc_heap_stop_collecting(struct gc_heap *heap);

/**
 * Undoes one `gc_heap_stop_collecting`. Returns 0 on success.
 */
int32_t gc_heap_restart_collecting(struct gc_heap *heap);

/**
 * Calls `visit` for each reachable object, while every other thread is stopped. It may read the object, but makes no
 * call to the library. Returns 0 on success. Safepoint.
 */
int32_t gc_heap_walk(struct gc_thread *thread,
                     void (*visit)(void *data, void *object, uint64_t layout, size_t bytes),
                     void *data);

/**
 * Calls `row` for each layout that has reachable objects, most bytes first. Returns 0 on success. Safepoint.
 */
int32_t gc_heap_census(struct gc_thread *thread, void (*row)(void *data,
                                                             const char *name,
                                                             uint64_t objects,
                                                             uint64_t bytes), void *data);

/**
 * Writes the reachable objects to `path` in V8's `.heapsnapshot` format. Returns 0 on success. Safepoint.
 */
int32_t gc_heap_snapshot(struct gc_thread *thread, const char *path);

/**
 * The pause time in nanoseconds that `percent` (0 to 100) of all pauses kept to, within 1%. Any thread.
 */
uint64_t gc_heap_pause_percentile(struct gc_heap *heap, double percent);

/**
 * Sets the callback that hears of each pause and marking cycle as it ends; NULL removes it. It runs on any thread,
 * while the others are stopped, and may call only `gc_heap_stat`. Returns 0 on success.
 */
int32_t gc_heap_on_event(struct gc_heap *heap,
                         void (*listener)(void *data, gc_event event, uint64_t nanoseconds),
                         void *data);

/**
 * Sends the lines of the GC log, without their newline, to a callback instead of `log-file`; NULL undoes that. The
 * `log` option still sets the detail. It runs on any thread, one call at a time, and makes no call to the library.
 * Returns 0 on success.
 */
int32_t gc_heap_on_log(struct gc_heap *heap, void (*listener)(void *data, const char *line), void *data);

/**
 * Registers `count` reference slots outside the heap. They are updated when objects move and need no barrier; only
 * running threads may touch them. Any thread may register them. Returns 0 on success.
 */
int32_t gc_roots_add(struct gc_heap *heap, void *slots, size_t count);

/**
 * As `gc_roots_add`, for slots of any `GC_SLOT_*` kind. `GC_SLOT_AMBIGUOUS` makes a conservative range.
 */
int32_t gc_roots_add_kind(struct gc_heap *heap, void *slots, size_t count, uint32_t kind);

/**
 * Registers a callback that visits roots, such as an interpreter's value stack. It runs in pauses, on any thread, more
 * than once in each, and may call only the visitor. All its visits are strong. Returns 0 on success.
 */
int32_t gc_roots_add_callback(struct gc_heap *heap, void (*trace)(void *data, struct gc_visitor *visitor), void *data);

/**
 * Removes the roots that were registered with this `slots` or `data`. Returns 0 on success.
 */
int32_t gc_roots_remove(struct gc_heap *heap, void *slots);

/**
 * Makes a handle that holds `value`. A native thread can pass only a value that is no reference, such as 0.
 */
gc_handle gc_handle_create(struct gc_thread *thread, uint64_t value);

/**
 * Frees a handle. Returns 0 on success.
 */
int32_t gc_handle_destroy(struct gc_thread *thread, gc_handle handle);

/**
 * Allocates into a handle, which keeps its value if memory is out. Returns 0 on success. Safepoint.
 */
int32_t gc_handle_alloc(struct gc_thread *thread, gc_handle to, uint64_t layout, size_t length);

/**
 * Loads the slot at byte `offset` of `object` into the handle `to`. Returns 0 on success.
 */
int32_t gc_handle_load(struct gc_thread *thread, gc_handle object, size_t offset, gc_handle to);

/**
 * Stores the content of the handle `from` in the slot at byte `offset` of `object`. Returns 0 on success.
 */
int32_t gc_handle_store(struct gc_thread *thread, gc_handle object, size_t offset, gc_handle from);

/**
 * Attaches the calling thread, in the running state. Fails with NULL while the thread is running in another heap, or
 * is already attached to this one. Safepoint.
 */
struct gc_thread *gc_thread_attach(struct gc_heap *heap);

/**
 * Detaches the calling thread, and leaves its critical sections. A thread that exits is detached without this call.
 * NULL is ignored. Safepoint.
 */
void gc_thread_detach(struct gc_thread *thread);

/**
 * Names the thread in warnings and timelines. The name is copied. Returns 0 on success.
 */
int32_t gc_thread_set_name(struct gc_thread *thread, const char *name);

/**
 * The exported twin of `gc_safepoint`. Safepoint.
 */
void gc_safepoint_call(struct gc_thread *thread);

/**
 * Returns `function(argument)`, run in the native state, where collections go ahead without this thread. Use it for
 * anything that blocks. The function may touch only pinned objects and those that the caller's locals keep in place,
 * and no reference slots. `errno` is preserved. It may leave by `throw`, or by `gc_native_leave` and then `longjmp`, to
 * a checkpoint. Safepoint.
 */
void *gc_call_native(struct gc_thread *thread, void *(*function)(void *argument), void *argument);

/**
 * Returns `function(argument)`, run in the running state of `thread`'s heap. It calls back from native code, and it
 * switches heaps: if the caller is running in another heap, it is native there meanwhile. Safepoint.
 */
void *gc_call_running(struct gc_thread *thread, void *(*function)(void *argument), void *argument);

/**
 * Enters the native state until `gc_native_leave`. Unlike `gc_call_native`, it does not keep what locals point at
 * alive: it is for hosts that hold their references in roots. Returns 0 on success. Safepoint.
 */
int32_t gc_native_enter(struct gc_thread *thread);

/**
 * Returns to the running state. Fails while the thread is running in any heap. Returns 0 on success. Safepoint.
 */
int32_t gc_native_leave(struct gc_thread *thread);

/**
 * Records the thread's state, frames and critical sections, before `setjmp` or `try`. Returns 0 on success.
 */
int32_t gc_checkpoint_save(struct gc_thread *thread, struct gc_checkpoint *checkpoint);

/**
 * Unwinds to a checkpoint. Call it first thing after `longjmp` or in `catch`, from the function that saved it.
 * Returns 0 on success. Safepoint.
 */
int32_t gc_checkpoint_restore(struct gc_thread *thread, const struct gc_checkpoint *checkpoint);

/**
 * Registers the stack of a fiber that has not started. Returns NULL on failure.
 */
struct gc_fiber *gc_fiber_create(struct gc_thread *thread, void *stack, size_t size);

/**
 * Forgets a fiber that is parked, finished or not started. Returns 0 on success.
 */
int32_t gc_fiber_destroy(struct gc_thread *thread, struct gc_fiber *fiber);

/**
 * Parks the current stack with its frames, makes `to` current (NULL is the thread's own stack), and calls
 * `swap(argument)`, which must switch stacks at once, as `swapcontext` does. It returns 0 when this stack is resumed
 * through another `gc_fiber_switch`, perhaps on another thread, whose `gc_thread` it must use from then on. A fiber
 * ends by switching away for good. It cannot change threads inside `gc_call_native`, `gc_call_running` or a finalizer.
 * Nothing may store a reference in a parked fiber's stack or frames: pass it through an object or a handle.
 * Safepoint.
 */
int32_t gc_fiber_switch(struct gc_thread *thread, struct gc_fiber *to, void (*swap)(void *argument), void *argument);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* GLEANER_ABI_H */
