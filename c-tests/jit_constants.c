/* The constants that a JIT needs, and fast paths built from nothing else. */
#include "rungs.h"

static void constants_match_the_header(void) {
#define FIELD(name, field) \
    { GC_ABI_##name##_OFFSET, offsetof(gc_thread, field) }
    static const struct {
        gc_abi name;
        uint64_t value;
    } constants[] = {
        FIELD(TOP, top),
        FIELD(LIMIT, limit),
        FIELD(HEAP_BASE, heap_base),
        FIELD(BARRIER_SPAN, barrier_span),
        FIELD(CARDS, cards),
        FIELD(POLL, poll),
        FIELD(EVACUATING, evacuating),
        FIELD(FRAMES, frames),
        FIELD(ALLOCATE_PATH, slow.allocate),
        FIELD(STORE_PATH, slow.store),
        FIELD(LOAD_PATH, slow.load),
        FIELD(LOAD_VALUE_PATH, slow.load_value),
        FIELD(WRITE_PATH, slow.write),
        FIELD(SAFEPOINT_PATH, slow.safepoint),
        {GC_ABI_CARD_SHIFT, GC_CARD_SHIFT},
        {GC_ABI_CARD_ARMED, GC_CARD_ARMED},
        {GC_ABI_HEADER_ARMED, GC_HEADER_ARMED},
    };
    for (size_t index = 0; index < COUNT_OF(constants); index++)
        CHECK_THAT(gc_abi_constant(constants[index].name), ==, constants[index].value);
    CHECK(gc_abi_constant(1000) == UINT64_MAX && error_says("1000"));
}

static uint64_t abi[GC_ABI_HEADER_ARMED + 1];

#define AT(type, name) (*(__typeof__(type) volatile *)((char *)self + abi[GC_ABI_##name##_OFFSET]))

static Node *emitted_allocate(void) {
    uint64_t top = AT(uint64_t, TOP), end = top + (~node_layout >> 32);
    if (end > AT(uint64_t, LIMIT))
        return AT(void *(*)(gc_thread *, uint64_t, size_t), ALLOCATE_PATH)(self, node_layout, 0);
    AT(uint64_t, TOP) = end;
    *(gc_header *)top = (gc_header){(uint32_t)node_layout};
    return (Node *)top;
}

static void emitted_store(void **slot, void *value) {
    uint64_t offset = (uint64_t)slot - AT(uint64_t, HEAP_BASE);
    if (offset < AT(uint64_t, BARRIER_SPAN) &&
        AT(uint8_t *, CARDS)[offset >> abi[GC_ABI_CARD_SHIFT]] == abi[GC_ABI_CARD_ARMED])
        AT(void (*)(gc_thread *, void *, uint64_t), STORE_PATH)(self, slot, (uint64_t)value);
    *slot = value;
}

static void *emitted_load(void **slot) {
    if (!AT(uint32_t, EVACUATING)) return *slot;
    return AT(void *(*)(gc_thread *, void *), LOAD_PATH)(self, slot);
}

static void emitted_poll(void) {
    if (AT(uint32_t, POLL)) AT(void (*)(gc_thread *), SAFEPOINT_PATH)(self);
}

enum { SLOTS = 5000, ROUNDS = 80 };

static atomic_bool finished;

static void run_emitted_code(size_t who) {
    while (who > 0 && !finished) emitted_poll();
    if (who > 0) return;
    for (uint64_t step = 0; step < SLOTS * ROUNDS; step++) {
        Node *node = emitted_allocate();
        node->id = step;
        void **slot = &((Refs *)roots[0])->at[step % SLOTS];
        if (step >= SLOTS) check_node(emitted_load(slot), step - SLOTS);
        emitted_store(slot, node);
    }
    finished = true;
}

ON_RUNGS(paths_built_from_the_constants_work, ANY, "max-heap=4m,verify=on") {
    for (gc_abi name = 0; name < COUNT_OF(abi); name++) abi[name] = gc_abi_constant(name);
    roots[0] = new_refs(SLOTS);
    COLLECT(EXPLICIT);
    run_peers(2, run_emitted_code);
    CHECK_THAT(STAT(COLLECTIONS), >, 2);
}

TEST_MAIN(CASE(constants_match_the_header), CASE(paths_built_from_the_constants_work))
