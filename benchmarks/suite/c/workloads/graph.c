/* A random graph under constant rewiring, with no locality for a collector to find.
 * Live: 578,500 vertices * (24 + a slot + a 56-byte array + 6 edges * 24 bytes) = 128 MiB. */
#include "../structures/arrays.h"
#include "../workload.h"

enum { VERTICES = 578500, REWIRINGS = 3000000 };

typedef struct {
    OBJECT_HEADER
    Refs *edges;
    uint64_t id;
} Vertex;

typedef struct {
    OBJECT_HEADER
    Vertex *target;
    uint64_t weight;
} Edge;

static const Layout vertex_layout = OBJECT_LAYOUT(Vertex, offsetof(Vertex, edges));
static const Layout edge_layout = OBJECT_LAYOUT(Edge, offsetof(Edge, target));

static Vertex *random_vertex(Worker *w, Refs *vertices) {
    size_t index = random_below(w, array_length(vertices));
    return LOAD(w, vertices->at[index]);
}

static Edge *random_edge(Worker *w, Refs *vertices) {
    Vertex *target = random_vertex(w, vertices);
    Edge *edge = new_object(w, &edge_layout);
    edge->target = target;
    edge->weight = random_below(w, 1000);
    return edge;
}

static void connect_afresh(Worker *w, Refs *vertices, Vertex *vertex) {
    size_t degree = 3 + random_below(w, 7);
    Refs *edges = refs_new(w, degree);
    for (size_t i = 0; i < degree; i++) STORE(w, edges->at[i], random_edge(w, vertices));
    STORE(w, vertex->edges, edges);
}

/* Follows one edge, then replaces it, trades it with one of its target's, or replaces them all. */
static uint64_t rewire(Worker *w, Refs *vertices) {
    Vertex *vertex = random_vertex(w, vertices);
    Refs *edges = LOAD(w, vertex->edges);
    size_t index = random_below(w, array_length(edges));
    Edge *edge = LOAD(w, edges->at[index]);
    Vertex *target = LOAD(w, edge->target);
    size_t roll = random_below(w, 4);
    if (roll == 0) {
        STORE(w, edges->at[index], random_edge(w, vertices));
    } else if (roll == 1) {
        Refs *others = LOAD(w, target->edges);
        size_t other = random_below(w, array_length(others));
        STORE(w, edges->at[index], LOAD(w, others->at[other]));
        STORE(w, others->at[other], edge);
    } else {
        connect_afresh(w, vertices, vertex);
    }
    return edge->weight + target->id;
}

uint64_t graph_run(Worker *w, const Params *params) {
    arrays_register();
    layout_register(&vertex_layout);
    layout_register(&edge_layout);
    size_t count = live_count(params, VERTICES);
    Refs *vertices = refs_new(w, count);
    for (size_t i = 0; i < count; i++) {
        Vertex *vertex = new_object(w, &vertex_layout);
        vertex->id = i;
        STORE(w, vertices->at[i], vertex);
        advance(w, 1);
    }
    for (size_t i = 0; i < count; i++) {
        connect_afresh(w, vertices, LOAD(w, vertices->at[i]));
        advance(w, 12);
    }
    uint64_t checksum = 0;
    for (size_t left = work_count(params, REWIRINGS); left > 0; left--) {
        checksum = fold(checksum, rewire(w, vertices));
        advance(w, 12);
    }
    return checksum;
}
