/* What compiled hosts of libgleaner.so.0 depend on. Lines may be added here, and the structs that
 * are passed with their size may grow. Any other change needs a new SONAME. */
#include "harness.h"

#define VALUE(name, value) CHECK_THAT(name, ==, value)
#define SIZE(type, bytes) VALUE(sizeof(type), bytes)
#define FIELD(type, field, offset, bytes) \
    do { \
        VALUE(offsetof(type, field), offset); \
        VALUE(sizeof(((type *)0)->field), bytes); \
    } while (0)

/* The enumerators count up from 0 in this order. */
#define SEQUENCE(type, ...) \
    do { \
        static const type values[] = {__VA_ARGS__}; \
        SIZE(type, 4); \
        for (size_t index = 0; index < sizeof values / sizeof *values; index++) \
            VALUE(values[index], index); \
    } while (0)

static void fixed_structs(void) {
    SIZE(gc_header, 8);
    FIELD(gc_header, word, 0, 8);

    SIZE(gc_frame, 24);
    FIELD(gc_frame, previous, 0, 8);
    FIELD(gc_frame, slots, 8, 8);
    FIELD(gc_frame, count, 16, 4);
    FIELD(gc_frame, kind, 20, 4);

    SIZE(gc_slow_paths, 48);
    FIELD(gc_slow_paths, allocate, 0, 8);
    FIELD(gc_slow_paths, store, 8, 8);
    FIELD(gc_slow_paths, load, 16, 8);
    FIELD(gc_slow_paths, load_value, 24, 8);
    FIELD(gc_slow_paths, write, 32, 8);
    FIELD(gc_slow_paths, safepoint, 40, 8);

    SIZE(gc_thread, 104);
    FIELD(gc_thread, top, 0, 8);
    FIELD(gc_thread, limit, 8, 8);
    FIELD(gc_thread, heap_base, 16, 8);
    FIELD(gc_thread, barrier_span, 24, 8);
    FIELD(gc_thread, cards, 32, 8);
    FIELD(gc_thread, poll, 40, 4);
    FIELD(gc_thread, evacuating, 44, 4);
    FIELD(gc_thread, frames, 48, 8);
    FIELD(gc_thread, slow, 56, 48);

    SIZE(gc_visitor, 24);
    FIELD(gc_visitor, strong, 0, 8);
    FIELD(gc_visitor, weak, 8, 8);
    FIELD(gc_visitor, ephemeron, 16, 8);

    SIZE(gc_resolver, 24);
    FIELD(gc_resolver, resolve, 0, 8);
    FIELD(gc_resolver, is_young, 8, 8);
    FIELD(gc_resolver, after_finalizers, 16, 1);
    FIELD(gc_resolver, young_only, 17, 1);

    SIZE(gc_checkpoint, 48);
}

static void structs_that_are_passed_with_their_size(void) {
    SIZE(gc_layout_desc, 96);
    FIELD(gc_layout_desc, name, 0, 8);
    FIELD(gc_layout_desc, size, 8, 8);
    FIELD(gc_layout_desc, refs, 16, 8);
    FIELD(gc_layout_desc, ref_count, 24, 8);
    FIELD(gc_layout_desc, element_size, 32, 8);
    FIELD(gc_layout_desc, element_refs, 40, 8);
    FIELD(gc_layout_desc, element_ref_count, 48, 8);
    FIELD(gc_layout_desc, alignment, 56, 8);
    FIELD(gc_layout_desc, flags, 64, 8);
    FIELD(gc_layout_desc, trace, 72, 8);
    FIELD(gc_layout_desc, release, 80, 8);
    FIELD(gc_layout_desc, host_bits, 88, 8);

    SIZE(gc_values, 40);
    FIELD(gc_values, mask, 0, 8);
    FIELD(gc_values, pattern, 8, 8);
    FIELD(gc_values, low_tags, 16, 8);
    FIELD(gc_values, offset, 24, 8);
    FIELD(gc_values, cleared, 32, 8);
}

static void enumerations(void) {
    SEQUENCE(gc_outcome, GC_OUTCOME_COLLECTED, GC_OUTCOME_DEFERRED, GC_OUTCOME_SKIPPED,
             GC_OUTCOME_IGNORED, GC_OUTCOME_ERROR);
    SEQUENCE(gc_cause, GC_CAUSE_EXPLICIT, GC_CAUSE_ALLOCATION_FAILURE, GC_CAUSE_GC_LOCKER,
             GC_CAUSE_YOUNG, GC_CAUSE_START_MARKING, GC_CAUSE_STEP, GC_CAUSE_IDLE,
             GC_CAUSE_MEMORY_PRESSURE);
    SEQUENCE(gc_event, GC_EVENT_YOUNG_PAUSE, GC_EVENT_MIXED_PAUSE, GC_EVENT_FULL_PAUSE,
             GC_EVENT_MARKING_PAUSE, GC_EVENT_MARKING_CYCLE);
    SEQUENCE(gc_abi, GC_ABI_TOP_OFFSET, GC_ABI_LIMIT_OFFSET, GC_ABI_HEAP_BASE_OFFSET,
             GC_ABI_BARRIER_SPAN_OFFSET, GC_ABI_CARDS_OFFSET, GC_ABI_POLL_OFFSET,
             GC_ABI_EVACUATING_OFFSET, GC_ABI_FRAMES_OFFSET, GC_ABI_ALLOCATE_PATH_OFFSET,
             GC_ABI_STORE_PATH_OFFSET, GC_ABI_LOAD_PATH_OFFSET, GC_ABI_LOAD_VALUE_PATH_OFFSET,
             GC_ABI_WRITE_PATH_OFFSET, GC_ABI_SAFEPOINT_PATH_OFFSET, GC_ABI_CARD_SHIFT,
             GC_ABI_CARD_ARMED, GC_ABI_HEADER_ARMED);
    SEQUENCE(gc_stat, GC_STAT_COLLECTIONS, GC_STAT_YOUNG_COLLECTIONS, GC_STAT_FULL_COLLECTIONS,
             GC_STAT_USED_BYTES, GC_STAT_COMMITTED_BYTES, GC_STAT_COPIED_BYTES,
             GC_STAT_MUTATOR_COPIED_BYTES, GC_STAT_PAUSE_MAX_NS, GC_STAT_PAUSE_TOTAL_NS,
             GC_STAT_PAUSES, GC_STAT_SAFEPOINT_WAIT_TOTAL_NS, GC_STAT_MIXED_COLLECTIONS,
             GC_STAT_MARKING_CYCLES, GC_STAT_CYCLE_ACTIVE, GC_STAT_CONCURRENT_EVACUATIONS,
             GC_STAT_MAX_HEAP_BYTES, GC_STAT_CAPACITY_BYTES, GC_STAT_LIVE_BYTES,
             GC_STAT_PROMOTED_BY_COPY_BYTES, GC_STAT_PROMOTED_IN_PLACE_BYTES,
             GC_STAT_BORN_OLD_BYTES, GC_STAT_TLAB_BYTES, GC_STAT_TLAB_REFILLS,
             GC_STAT_GCLAB_REFILLS, GC_STAT_BUFFER_WASTE_BYTES, GC_STAT_OLD_GARBAGE_BYTES,
             GC_STAT_FAILED_COPIES, GC_STAT_PINNED_OBJECTS, GC_STAT_CARDS_SCANNED,
             GC_STAT_CHUNKS_CLAIMED, GC_STAT_STACK_WORDS_SCANNED, GC_STAT_WEAK_VISITS,
             GC_STAT_PARALLEL_PAUSES, GC_STAT_WORKERS, GC_STAT_ASSIST_NS,
             GC_STAT_LOCKER_COLLECTIONS, GC_STAT_QUEUED_FINALIZERS, GC_STAT_EXTERNAL_BYTES,
             GC_STAT_ATTACHED_THREADS, GC_STAT_ZEROED_AHEAD_BYTES);
}

static void constants(void) {
    VALUE(GC_SLOT_REF, 0);
    VALUE(GC_SLOT_VALUE, 1);
    VALUE(GC_SLOT_INTERIOR, 2);
    VALUE(GC_SLOT_AMBIGUOUS, 3);
    VALUE(GC_LAYOUT_IMMOVABLE, 1);
    VALUE(GC_LAYOUT_CONSERVATIVE, 2);
    VALUE(GC_LAYOUT_PINS, 4);
    VALUE(GC_LAYOUT_HOLDS_ADDRESSES, 8);
    VALUE(GC_CARD_SHIFT, 6);
    VALUE(GC_CARD_ARMED, 1);
    VALUE(GC_HEADER_ARMED, 0x40);
    VALUE(GC_VALUE(8), 0x0100000000000008);
    VALUE(GC_INTERIOR(8), 0x0200000000000008);
}

/* The inline paths decode these words, so their bits are compiled into hosts too. */
static void header_and_layout_words(void) {
    gc_heap *heap = gc_heap_create(NULL);
    gc_thread *thread = gc_thread_attach(heap);
    gc_layout fixed = gc_layout_register(heap, &(gc_layout_desc){.size = 24});
    gc_layout array = gc_layout_register(
        heap, &(gc_layout_desc){.size = 16, .element_size = 4, .host_bits = 0xab});
    SIZE(gc_layout, 8);
    VALUE(~fixed >> 32, 24);
    VALUE(~array >> 32, 4 << 16 | 16);
    VALUE((uint16_t)(array >> 16), (uint16_t)(fixed >> 16) + 1);
    VALUE((uint8_t)(array >> 8), 0xab);

    gc_header *object = gc_alloc_tlab(thread, array, 5);
    VALUE(object->word, 5ull << 32 | (uint32_t)array);
    gc_heap_destroy(heap);
}

TEST_MAIN(CASE(fixed_structs), CASE(structs_that_are_passed_with_their_size), CASE(enumerations),
          CASE(constants), CASE(header_and_layout_words))
