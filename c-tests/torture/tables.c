/* Objects with trace callbacks, whose slots lie inside them or in a malloc'ed table. */
#include "actor.h"

typedef struct {
    /* Set while a mutator changes the table, which no callback may overlap. */
    atomic_bool changing;
    size_t count;
    uint64_t words[];
} Table;

static atomic_size_t allocated_count, released_count;

static Table **table_field(void *object) { return (Table **)((char *)object + TABLE_OFFSET); }

static void visit_words(const Shape *shape, uint64_t *words, size_t count, gc_visitor *visitor) {
    uint32_t kind = shape->element.fields[0].kind;
    if (shape->hold == HOLD_STRONG) {
        gc_visit(visitor, words, count / 2, kind);
        /* A copy on the stack shows that a visit does not keep the slot's address. */
        for (size_t index = count / 2; index < count; index++) {
            uint64_t before = gc_read_word_(&words[index]), word = before;
            gc_visit(visitor, &word, 1, kind);
            if (word != before) words[index] = word;
        }
    } else if (shape->hold == HOLD_WEAK) {
        for (size_t index = 0; index < count; index++) gc_visit_weak(visitor, &words[index], kind);
    } else {
        for (size_t index = 0; index < count; index += 2)
            gc_visit_ephemeron(visitor, &words[index], &words[index + 1], kind);
    }
}

static void trace_inside(void *object, gc_visitor *visitor) {
    const Shape *shape = shape_of(object);
    visit_words(shape, (uint64_t *)((char *)object + shape->fixed.size), gc_array_length(object),
                visitor);
}

static void trace_table(void *object, gc_visitor *visitor) {
    Table *table = *table_field(object);
    if (!table) return;
    bool overlapped = table->changing;
    visit_words(shape_of(object), table->words, table->count, visitor);
    overlapped |= table->changing || table != *table_field(object);
    EXPECT(!overlapped, ((Ref){object, NULL}),
           "a trace callback overlapped a change to its object");
}

static void release_table(void *object) {
    released_count++;
    uint64_t stamp = gc_read_word_((char *)object + STAMP_OFFSET);
    if (stamp == 0) return;
    Ref ref = {object, node_with_stamp(stamp)};
    EXPECT(ref.node && ref.node->awaits_release, ref,
           "an object was released twice, or after it was overwritten");
    free(*table_field(object));
    tally(TALLY_RELEASED);
    ref.node->buried_by = "its release callback";
    ref.node->awaits_release = false;
}

void table_describe(const Shape *shape, gc_layout_desc *desc) {
    if (shape->form == FORM_TRACED) desc->trace = trace_inside;
    if (shape->form != FORM_TABLE) return;
    desc->trace = trace_table;
    desc->release = release_table;
}

static Table *table_create(size_t count) {
    Table *table = calloc(1, sizeof *table + count * WORD);
    CHECK(table);
    table->count = count;
    return table;
}

void table_attach(Ref ref) {
    ref.node->awaits_release = true;
    *table_field(ref.object) = table_create(ref.node->length);
}

uint64_t *table_words(Ref ref) { return (*table_field(ref.object))->words; }

static void set_changing(Ref ref, bool changing) {
    if (ref.node->shape->form == FORM_TABLE) (*table_field(ref.object))->changing = changing;
}

/* With marking=pause the barrier may come on either side; each object keeps to one. */
static bool barrier_follows(Ref ref) {
    return world.plan.barrier == BARRIER_EITHER_SIDE && ref.node->stamp % 2;
}

void table_begin_change(Actor *actor, Ref ref, bool fresh) {
    if (!fresh && world.plan.barrier != BARRIER_NONE && !barrier_follows(ref))
        gc_write(actor->thread, ref.object);
    set_changing(ref, true);
}

void table_end_change(Actor *actor, Ref ref, bool fresh) {
    set_changing(ref, false);
    if (!fresh && barrier_follows(ref)) gc_write_call(actor->thread, ref.object);
}

static Ref pick_traced(Actor *actor) {
    for (int tries = 0; tries < 8; tries++) {
        Ref ref = pick_object(actor);
        Form form = ref.node ? ref.node->shape->form : FORM_DESCRIBED;
        if ((form == FORM_TRACED || form == FORM_TABLE) && ref.node->length > 0) return ref;
    }
    return NOTHING;
}

/* Adds an entry whose value nothing else holds, so that only the callback's visit can keep it. */
void op_tabulate(Actor *actor) {
    Ref value = allocate(actor, pair_shape, 0), table = pick_traced(actor);
    if (!table.node) return;
    size_t first = table.node->shape->fixed.count, entry = below(dice(actor), table.node->length);
    if (table.node->shape->hold == HOLD_EPHEMERON) {
        entry |= 1;
        put(actor, slot_of(table, first + entry - 1), pick_object(actor));
    }
    put(actor, slot_of(table, first + entry), value);
}

/* As a host's table does when it grows. The old one is wiped, for a collector that still reads it.
 */
void op_move_table(Actor *actor) {
    Ref ref = pick_traced(actor);
    if (!ref.node || ref.node->shape->form != FORM_TABLE) return;
    lock(&ref.node->lock);
    table_begin_change(actor, ref, false);
    Table *old = *table_field(ref.object), *table = table_create(old->count);
    memcpy(table->words, old->words, old->count * WORD);
    *table_field(ref.object) = table;
    explicit_bzero(old->words, old->count * WORD);
    free(old);
    table_end_change(actor, ref, false);
    unlock(&ref.node->lock);
}

void table_count_allocation(void) { allocated_count++; }

void tables_check_all_released(void) {
    EXPECT(released_count == allocated_count, NOTHING,
           "%zu objects with a release callback had %zu releases", (size_t)allocated_count,
           (size_t)released_count);
}
