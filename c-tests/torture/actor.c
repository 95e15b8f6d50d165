/* An actor's roots, of every sort that a host can have, and its random walks from them. */
#include "actor.h"

enum { MAX_ACTORS = 4 * MAX_THREADS };

Seat seats[MAX_THREADS];
static _Atomic(Actor *) actors[MAX_ACTORS];

static void replace_actor(Actor *old, Actor *new) {
    for (size_t index = 0;; index = (index + 1) % MAX_ACTORS) {
        Actor *expected = old;
        if (atomic_compare_exchange_strong(&actors[index], &expected, new)) return;
    }
}

static uint64_t *add_bank(Actor *actor, uint64_t *words, uint32_t kind) {
    if (!words) words = &actor->words[actor->root_count];
    for (size_t index = 0; index < BANK_SIZE; index++)
        actor->roots[actor->root_count++] = (Root){.word = &words[index], .kind = kind};
    return words;
}

static Root *last_bank(Actor *actor) { return &actor->roots[actor->root_count - BANK_SIZE]; }

static uint32_t pick_root_kind(Actor *actor) {
    uint32_t kind = (uint32_t)below(dice(actor), SLOT_KINDS);
    bool refused = (kind == GC_SLOT_INTERIOR && !enabled(FEATURE_INTERIOR)) ||
                   (kind == GC_SLOT_AMBIGUOUS && !enabled(FEATURE_AMBIGUOUS));
    return refused ? GC_SLOT_REF : kind;
}

static void visit_bank(void *data, gc_visitor *visitor) {
    Actor *actor = data;
    gc_visit(visitor, actor->visited, BANK_SIZE, actor->visited_kind);
}

static void add_bookmarks(Actor *actor) {
    actor->bookmarked = add_bank(actor, NULL, GC_SLOT_REF);
    Root *holders = last_bank(actor);
    add_bank(actor, NULL, GC_SLOT_REF);
    for (size_t index = 0; index < BANK_SIZE; index++)
        actor->bookmarks[index] = (Bookmark){&holders[index], &last_bank(actor)[index], 0};
    CHECK(gc_roots_add(world.heap, actor->bookmarked, 2 * BANK_SIZE) == 0);
}

/* The handles come first, where `actor_close` finds them. */
Actor *actor_open(Seat *seat, gc_thread *thread, uint64_t *locals) {
    Actor *actor = calloc(1, sizeof *actor);
    CHECK(actor);
    actor->seat = seat;
    actor->thread = thread;
    add_bank(actor, NULL, GC_SLOT_VALUE);
    for (size_t index = 0; index < BANK_SIZE; index++)
        CHECK((actor->roots[index].word = gc_handle_create(thread, 0)));
    for (size_t index = 0; index < SLOT_KINDS; index++) {
        uint32_t kind = pick_root_kind(actor);
        gc_frame_push(thread, &actor->frames[index], add_bank(actor, NULL, kind), BANK_SIZE, kind);
    }
    uint32_t range_kind = pick_root_kind(actor);
    actor->range = add_bank(actor, NULL, range_kind);
    CHECK(gc_roots_add_kind(world.heap, actor->range, BANK_SIZE, range_kind) == 0);
    actor->visited_kind = pick_root_kind(actor) % GC_SLOT_AMBIGUOUS;
    actor->visited = add_bank(actor, NULL, actor->visited_kind);
    CHECK(gc_roots_add_callback(world.heap, visit_bank, actor) == 0);
    if (!world.plan.precise && enabled(FEATURE_AMBIGUOUS))
        add_bank(actor, locals, GC_SLOT_AMBIGUOUS);
    if (enabled(FEATURE_PINS)) {
        add_bank(actor, NULL, GC_SLOT_REF);
        for (size_t index = 0; index < BANK_SIZE; index++) last_bank(actor)[index].pins = true;
    }
    actor->pickable_count = actor->root_count;
    add_bookmarks(actor);
    replace_actor(NULL, actor);
    return actor;
}

void actor_close(Actor *actor) {
    replace_actor(actor, NULL);
    for (size_t index = 0; index < actor->root_count; index++) {
        get(actor, in_root(&actor->roots[index]));
        put(actor, in_root(&actor->roots[index]), NOTHING);
    }
    failure_note_place((Place){0});
    for (size_t index = 0; index < BANK_SIZE; index++)
        CHECK(gc_handle_destroy(actor->thread, actor->roots[index].word) == 0);
    gc_frame_pop(actor->thread, &actor->frames[0]);
    CHECK(gc_roots_remove(world.heap, actor->range) == 0);
    CHECK(gc_roots_remove(world.heap, actor->bookmarked) == 0);
    CHECK(gc_roots_remove(world.heap, actor) == 0);
    free(actor);
}

void actors_for_each_root(void (*visit)(Root *root)) {
    for (size_t index = 0; index < MAX_ACTORS; index++) {
        Actor *actor = actors[index];
        for (size_t root = 0; actor && root < actor->root_count; root++) visit(&actor->roots[root]);
    }
}

Place pick_root(Actor *actor) {
    return in_root(&actor->roots[below(dice(actor), actor->pickable_count)]);
}

static Place pick_slot(Actor *actor, Ref holder) {
    size_t count = holder.node->edge_count;
    /* A long array's ends get their share, and so are read back as well as written. */
    if (count > 64 && chance(dice(actor), 20))
        return slot_of(holder, (count - 4 + below(dice(actor), 8)) % count);
    return slot_of(holder, below(dice(actor), count));
}

Place pick_shelf_slot(Actor *actor) {
    bool shared = chance(dice(actor), actor->seat->round->shared_percent);
    Seat *owner = shared ? &seats[below(dice(actor), world.plan.threads)] : actor->seat;
    Ref shelf = get(actor, in_root(&owner->shelf));
    return slot_of(shelf, below(dice(actor), shelf.node->edge_count));
}

Place pick_place(Actor *actor) {
    Place place = chance(dice(actor), 45) ? pick_root(actor) : pick_shelf_slot(actor);
    while (chance(dice(actor), 70)) {
        Ref next = get(actor, place);
        if (!next.node || next.node->edge_count == 0) break;
        place = pick_slot(actor, next);
    }
    return place;
}

Ref pick_object(Actor *actor) {
    for (int tries = 0; tries < 4; tries++) {
        Ref ref = get(actor, pick_place(actor));
        if (ref.node) return ref;
    }
    return NOTHING;
}

void keep(Actor *actor, Ref ref) {
    put(actor, chance(dice(actor), 30) ? pick_root(actor) : pick_place(actor), ref);
}
