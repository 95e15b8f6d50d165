/* Plants each mistake that verify=on should find, and checks what it says. */
#include "capture.h"
#include "tables.h"

#include <sys/mman.h>

enum { HOLDER = 0, TARGET = 1, OTHER = 2 };

/* The child leaves here the addresses that its message should name. */
static struct {
    void *holder, *target;
} *planted;

static const char *mode;

static void open_verified(void) { open_heap("%s,verify=on,stacks=precise,workers=0", mode); }

static void check_named_address(const void *address) {
    char digits[32];
    snprintf(digits, sizeof digits, "%tx", (uintptr_t)address);
    if (address) check_said(digits);
}

static void check_report(void (*plant)(void), const char *phrase, const char *layout, int offset) {
    planted =
        mmap(NULL, sizeof *planted, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(planted != MAP_FAILED);
    check_aborts(plant);
    check_said(phrase);
    if (layout) check_said(layout);
    char text[32];
    snprintf(text, sizeof text, "offset %d", offset);
    if (offset >= 0) check_said(text);
    check_named_address(planted->holder);
    check_named_address(planted->target);
}

static const char *const generational[] = {"mode=generational", "marking=pause", "mode=concurrent"};

#define IN_MODES(modes) for (size_t at_ = 0; at_ < COUNT_OF(modes) && (mode = modes[at_]); at_++)

static void *old_object(void *object) {
    roots[HOLDER] = object;
    COLLECT(EXPLICIT);
    return planted->holder = roots[HOLDER];
}

static void plant_plain_store(void) {
    open_verified();
    Node *holder = old_object(new_node(1));
    holder->right = planted->target = new_bytes(5, 0);
    COLLECT(YOUNG);
}

static void plant_plain_store_in_array(void) {
    open_verified();
    Refs *holder = old_object(new_refs(10000));
    holder->at[9000] = planted->target = new_node(2);
    make_garbage(256 * MB);
}

static void a_store_without_its_barrier(void) {
    IN_MODES(generational) {
        check_report(plant_plain_store, "skipped the barrier", "\"Node\"", offsetof(Node, right));
        check_said("\"Bytes\"");
        check_said("gc_store");
        check_report(plant_plain_store_in_array, "skipped the barrier", "\"Refs\"",
                     offsetof(Refs, at[9000]));
    }
}

static void trace_table(void *object, gc_visitor *visitor) {
    gc_visit(visitor, ((Table *)object)->slots, ((Table *)object)->count, GC_SLOT_REF);
}

static void plant_change_without_write(void) {
    open_verified();
    Table *holder = old_object(new_table(define_table(trace_table, 0), 4));
    holder->slots[2] = planted->target = new_node(2);
    COLLECT(YOUNG);
}

static void a_change_without_gc_write(void) {
    IN_MODES(generational) {
        check_report(plant_change_without_write, "skipped the barrier", "\"Table\"", -1);
        check_said("gc_write");
    }
}

/* The only reference moves into an object that marking will not scan. */
static void plant_plain_deletion(void) {
    open_verified();
    roots[OTHER] = new_node(1);
    Node *target = new_node(2);
    GC_SET(self, ((Node *)roots[OTHER])->left, target);
    COLLECT(EXPLICIT);
    CHECK(gc_heap_stop_collecting(heap) == 0); /* Or allocation would help the marking along. */
    COLLECT(START_MARKING);
    Node *holder = planted->holder = roots[HOLDER] = new_node(3), *source = roots[OTHER];
    CHECK(gc_pin(self, holder) == 0);
    holder->right = planted->target = source->left;
    source->left = NULL;
    finish_cycle_with(NULL);
}

static void a_deletion_that_marking_missed(void) {
    static const char *const concurrent_marking[] = {"mode=generational", "mode=concurrent"};
    IN_MODES(concurrent_marking)
    check_report(plant_plain_deletion, "marking missed", "\"Node\"", offsetof(Node, right));
}

static const char *const all_modes[] = {"mode=generational", "mode=concurrent", "mode=passive",
                                        "mode=passive,moving=off"};

static void plant_pointer_into_an_object(void) {
    open_verified();
    roots[TARGET] = new_node(2);
    Node *holder = planted->holder = roots[HOLDER] = new_node(1);
    gc_store(self, &holder->left, planted->target = &((Node *)roots[TARGET])->id);
    COLLECT(YOUNG);
}

/* The root that should have held the target was missing. */
static void plant_pointer_to_a_dead_object(void) {
    open_verified();
    roots[HOLDER] = new_node(1);
    make_garbage(64 * KB);
    planted->target = new_node(2);
    Node *holder = old_object(roots[HOLDER]);
    gc_store(self, &holder->left, planted->target);
    COLLECT(EXPLICIT);
}

static void plant_bad_root(void) {
    open_verified();
    roots[HOLDER] = planted->target = &new_node(1)->id;
    COLLECT(YOUNG);
}

static void a_slot_that_holds_a_bad_pointer(void) {
    IN_MODES(all_modes) {
        check_report(plant_pointer_into_an_object, "bad pointer", "\"Node\"", offsetof(Node, left));
        check_report(plant_pointer_to_a_dead_object, "bad pointer", "\"Node\"",
                     offsetof(Node, left));
        check_report(plant_bad_root, "bad pointer", "root", -1);
    }
}

static void plant_unlisted_field_with(uint64_t flags) {
    open_verified();
    gc_layout forgetful = define_layout((gc_layout_desc){.name = "Forgetful",
                                                         .size = sizeof(Node),
                                                         .refs = (size_t[]){offsetof(Node, left)},
                                                         .ref_count = 1,
                                                         .flags = flags});
    Node *holder = planted->holder = roots[HOLDER] = new_object(forgetful);
    gc_store(self, &holder->right, planted->target = new_node(2));
    COLLECT(YOUNG);
}

static void plant_unlisted_field(void) { plant_unlisted_field_with(0); }
static void hold_an_address_on_purpose(void) {
    plant_unlisted_field_with(GC_LAYOUT_HOLDS_ADDRESSES);
}

static void a_field_left_out_of_its_layout(void) {
    IN_MODES(all_modes) {
        check_report(plant_unlisted_field, "not listed in its layout", "\"Forgetful\"",
                     offsetof(Node, right));
        CHECK_THAT(status_of(hold_an_address_on_purpose), ==, 0);
    }
}

static bool overrun_when_old;
static int overrun_byte;

static void plant_overrun(void) {
    open_verified();
    roots[HOLDER] = new_bytes(24, 0);
    roots[TARGET] = new_node(2);
    if (overrun_when_old) COLLECT(EXPLICIT);
    Bytes *bytes = planted->holder = roots[HOLDER];
    CHECK((planted->target = roots[TARGET]) == bytes->at + 24);
    memset(bytes->at, overrun_byte, 24 + sizeof(gc_header));
    COLLECT(YOUNG);
}

static void a_header_overwritten_from_the_object_before(void) {
    IN_MODES(all_modes) {
        for (int variant = 0; variant < 4; variant++) {
            overrun_when_old = variant % 2;
            overrun_byte = variant / 2 ? 'A' : 0;
            check_report(plant_overrun, "overwritten header", "\"Bytes\"", -1);
        }
    }
}

static void check_poisoned(const Node *stale) {
    CHECK_THAT(stale->id, ==, UINT64_C(0xdbdbdbdbdbdbdbdb));
    CHECK_THAT(stale->left, ==, stale->id);
}

/* An explicit collection may hand the memory back to the OS, which min-heap prevents. */
ON_RUNGS(freed_memory_is_poisoned, PRECISE, "verify=on,min-heap=16m") {
    static const gc_cause causes[] = {GC_CAUSE_YOUNG, GC_CAUSE_START_MARKING, GC_CAUSE_EXPLICIT};
    for (size_t index = 0; index < COUNT_OF(causes); index++) {
        if (causes[index] == GC_CAUSE_YOUNG && !rung_is(HAS_YOUNG)) continue;
        roots[HOLDER] = new_node(1);
        roots[TARGET] = new_node(2);
        roots[OTHER] = new_refs(10000);
        if (causes[index] != GC_CAUSE_YOUNG) COLLECT(EXPLICIT);
        Node *small = roots[TARGET], *large = roots[OTHER];
        roots[TARGET] = roots[OTHER] = NULL;
        collect(causes[index]);
        finish_cycle_with(NULL);
        check_poisoned(small);
        check_poisoned(large);
    }
}

ON_RUNGS(moved_from_memory_is_poisoned, PRECISE | MOVES, "verify=on,min-heap=16m") {
    make_garbage(KB);
    Node *stale = roots[HOLDER] = new_node(1);
    collect(rung_is(HAS_YOUNG) ? GC_CAUSE_YOUNG : GC_CAUSE_EXPLICIT);
    check_poisoned(stale);
}

static void plant_plain_store_under_the_environment(void) {
    setenv("GLEANER_OPTIONS", "verify=on", 1);
    open_heap("mode=generational");
    Node *holder = old_object(new_node(1));
    holder->left = planted->target = new_node(2);
    COLLECT(YOUNG);
}

static void the_environment_turns_the_checks_on(void) {
    check_report(plant_plain_store_under_the_environment, "skipped the barrier", "\"Node\"",
                 offsetof(Node, left));
}

TEST_MAIN(CASE(a_store_without_its_barrier), CASE(a_change_without_gc_write),
          CASE(a_deletion_that_marking_missed), CASE(a_slot_that_holds_a_bad_pointer),
          CASE(a_field_left_out_of_its_layout), CASE(a_header_overwritten_from_the_object_before),
          CASE(freed_memory_is_poisoned), CASE(moved_from_memory_is_poisoned),
          CASE(the_environment_turns_the_checks_on))
