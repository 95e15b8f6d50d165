/* Races that take no lock, whose fences could hide a fault in the barriers. The objects here vouch
 * for themselves, and have no shadow: each is a link that counts the updates of the slot which
 * holds it. */
#include "actor.h"
#include <inttypes.h>
#include <sched.h>

enum { CONTESTED = 4, CELLS_PER_SEAT = 4, CHAIN = 4 };

typedef struct {
    gc_header header;
    uint64_t count, check, previous;
} Link;

/* Small, so that the cells of different seats share a card once they have been copied. */
typedef struct {
    gc_header header;
    uint64_t link;
} Cell;

static Shape link_shape = {.name = "link", .fixed.size = sizeof(Link)},
             cell_shape = {.name = "cell", .fixed.size = sizeof(Cell)};
/* An array of cells. All race for the first few; each of the others belongs to one seat. */
static uint64_t board;
static _Atomic uint64_t counts[CONTESTED + MAX_THREADS * CELLS_PER_SEAT];

static size_t cell_count(void) { return CONTESTED + world.plan.threads * CELLS_PER_SEAT; }
static uint64_t word_for(void *object) {
    return object ? (uint64_t)object + world.values.offset : 0;
}
static void *object_in(uint64_t word) { return word ? (void *)(word - world.values.offset) : NULL; }

static void *load(Actor *actor, uint64_t *slot) {
    uint64_t word =
        world.plan.load_barrier ? (uint64_t)gc_load(actor->thread, slot) : gc_read_word_(slot);
    atomic_thread_fence(memory_order_acquire);
    return object_in(word);
}

static uint64_t *board_slot(size_t index) {
    return (uint64_t *)((char *)object_in(board) + refs_shape->fixed.size) + index;
}
static Cell *cell_at(Actor *actor, size_t index) { return load(actor, board_slot(index)); }

static void register_layout(Shape *shape, size_t slot) {
    gc_layout_desc desc = {
        .name = shape->name, .size = shape->fixed.size, .refs = &slot, .ref_count = 1};
    CHECK((shape->layout = gc_layout_register(world.heap, &desc)));
}

void contention_start(Actor *actor) {
    register_layout(&link_shape, offsetof(Link, previous));
    register_layout(&cell_shape, offsetof(Cell, link));
    CHECK(gc_roots_add(world.heap, &board, 1) == 0);
    while (!board) board = word_for(allocate_raw(actor, refs_shape, cell_count()));
    for (size_t index = 0; index < cell_count(); index++) {
        void *cell = NULL;
        while (!cell) cell = allocate_raw(actor, &cell_shape, 0);
        store_word(actor, board_slot(index), word_for(cell), true);
    }
}

static uint64_t checked_count(Link *link, size_t index) {
    if (!link) return 0;
    EXPECT(gc_has_layout(link, link_shape.layout) && link->check == mix(link->count + index),
           ((Ref){(char *)link, NULL}),
           "cell %zu leads to the words %016" PRIx64 " %016" PRIx64
           ", which are no link of its own",
           index, link->header.word, link->count);
    return link->count;
}

static void link_after(Link *link, Link *previous, size_t index) {
    link->count = checked_count(previous, index) + 1;
    link->check = mix(link->count + index);
    link->previous = link->count % CHAIN ? word_for(previous) : 0;
}

/* Returns the length of the cell's chain. Nobody else may be updating it. */
static size_t check_cell(Actor *actor, size_t index) {
    Link *link = load(actor, &cell_at(actor, index)->link);
    size_t length = 0;
    for (uint64_t expected = counts[index]; expected > 0;
         expected--, link = load(actor, &link->previous)) {
        uint64_t count = checked_count(link, index);
        EXPECT(count == expected, NOTHING, "cell %zu has update %" PRIu64 " in place of %" PRIu64,
               index, count, expected);
        length++;
        if (expected % CHAIN == 0) break;
    }
    return length;
}

void op_race(Actor *actor) {
    Link *link = allocate_raw(actor, &link_shape, 0);
    if (!link) return;
    size_t index = below(dice(actor), CONTESTED);
    uint64_t *slot = &cell_at(actor, index)->link, expected = word_for(load(actor, slot));
    if (world.plan.threads > 1 && below(dice(actor), 500) == 0) sched_yield();
    for (;; tally(TALLY_LOST_RACE)) {
        uint64_t tried = expected;
        link_after(link, object_in(expected), index);
        if (gc_compare_and_swap(actor->thread, slot, &expected, word_for(link), GC_SLOT_REF)) break;
        EXPECT(checked_count(object_in(expected), index) > checked_count(object_in(tried), index),
               NOTHING, "compare-and-swap failed on cell %zu, which had not changed", index);
    }
    counts[index]++;
}

void op_neighbour(Actor *actor) {
    Link *link = allocate_raw(actor, &link_shape, 0);
    if (!link) return;
    size_t index =
        CONTESTED + below(dice(actor), CELLS_PER_SEAT) * world.plan.threads + actor->seat->index;
    check_cell(actor, index);
    Cell *cell = cell_at(actor, index);
    link_after(link, load(actor, &cell->link), index);
    store_word(actor, &cell->link, word_for(link), true);
    counts[index]++;
}

size_t contention_audit(Actor *actor) {
    size_t objects = 1 + cell_count();
    for (size_t index = 0; index < cell_count(); index++) {
        objects += check_cell(actor, index);
        if (world.plan.threads == 1 || index <= CONTESTED) continue;
        uintptr_t difference =
            (uintptr_t)&cell_at(actor, index)->link ^ (uintptr_t)&cell_at(actor, index - 1)->link;
        if (difference >> GC_CARD_SHIFT == 0) tally(TALLY_SHARED_CARD);
    }
    return objects;
}

size_t contention_footprint(void) {
    return cell_count() * (WORD + sizeof(Cell) + CHAIN * sizeof(Link));
}
