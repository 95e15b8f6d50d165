/* The heap that a measurement runs in. */
#ifndef HOST_H
#define HOST_H

#include "../measure.h"

#include <gleaner.h>

typedef struct Node {
    gc_header header;
    struct Node *left, *right;
    uint64_t id;
} Node;

typedef struct {
    gc_header header;
    void *at[];
} Table;

extern gc_heap *heap;
extern gc_thread *self;
extern gc_layout node_layout, table_layout;
extern const gc_layout_desc node_desc;

Table *new_table(size_t length);
Table *new_table_of_nodes(size_t length);

void open_heap(const char *options);
void open_heap_with_values(const char *options, const gc_values *values);

/* A balanced tree whose references carry `tag`. */
Node *new_tree(size_t count, gc_layout layout, uintptr_t tag);

void collect_young(void);
void collect_fully(void);

/* A whole marking cycle that starts after this call does. */
void run_cycle(void);

void print_worst_pause(void);

static inline Node *new_node(void) {
    Node *node = gc_alloc(self, node_layout);
    REQUIRE(node);
    return node;
}

#endif
