/* Storage for shadow nodes. Any thread takes them; only audits give them back. */
#include "model.h"
#include <sched.h>

enum { INDEX_BITS = 22, MAX_NODES = 1 << INDEX_BITS, BUILT_IN_SIZE = 32 };

/* No address and no poison looks like a stamp. */
#define STAMP_TAG ((uint64_t)0x57 << 56)

static Node *nodes;
static uint32_t *free_indices;
static atomic_long free_count, used_count;

void nodes_start(void) {
    nodes = calloc(MAX_NODES, sizeof *nodes);
    free_indices = calloc(MAX_NODES, sizeof *free_indices);
    CHECK(nodes && free_indices);
}

static size_t take_index(void) {
    long count = atomic_load(&free_count);
    while (count > 0)
        if (atomic_compare_exchange_weak(&free_count, &count, count - 1))
            return free_indices[count - 1];
    long index = atomic_fetch_add(&used_count, 1);
    CHECK(index < MAX_NODES);
    return (size_t)index;
}

Node *node_create(Random *random, const Shape *shape, size_t length) {
    size_t index = take_index(), edge_count = shape->fixed.count + length * shape->element.count;
    nodes[index] = (Node){.stamp = STAMP_TAG | draw(random) >> 44 << INDEX_BITS | index,
                          .shape = shape,
                          .length = length,
                          .size = shape_size(shape, length),
                          .edge_count = edge_count,
                          .edges = edge_count ? calloc(edge_count, sizeof(Edge)) : NULL};
    return &nodes[index];
}

Node *node_with_stamp(uint64_t stamp) {
    Node *node = &nodes[stamp % MAX_NODES];
    return node->shape && node->stamp == stamp ? node : NULL;
}

void nodes_for_each(void (*visit)(Node *node)) {
    for (Node *node = nodes, *end = nodes + used_count; node < end; node++)
        if (node->shape) visit(node);
}

void node_free(Node *node) {
    free(node->edges);
    node->edges = NULL;
    node->edge_count = 0;
    node->buried_by = "an audit";
    if (node->awaits_release) return;
    node->shape = NULL;
    free_indices[free_count++] = (uint32_t)(node - nodes);
}

/* Counts padding, and a word for a hash. */
size_t node_footprint(const Node *node) {
    return (node->shape->form == FORM_BUILT_IN ? BUILT_IN_SIZE : node->size) +
           node->shape->alignment;
}

void node_found_dead(Node *node, const char *witness) {
    if (!node->revivable && !world.plan.revives_guesses) node->buried_by = witness;
}

bool may_hold(const Node *holder, const Node *target) {
    return !holder || !target || !holder->revivable || target->revivable;
}

/* A weak reference that is itself dead is cleared only after resurrection, so it could outlast its
 * target's finalizer. */
bool may_hold_weakly(const Node *holder, const Node *target) {
    return !target || !holder->revivable || !target->final;
}

void lock(Lock *lock) {
    while (atomic_exchange_explicit(lock, true, memory_order_acquire)) sched_yield();
}

void unlock(Lock *lock) { atomic_store_explicit(lock, false, memory_order_release); }
