/* What a workload needs from a collector. The build picks one back end, whose header supplies
 * `Mutator`, `OBJECT_HEADER`, `ARRAY_HEADER` and the inline paths. */
#ifndef BACKEND_H
#define BACKEND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Declared `static const`, so that a back end's tests of these fields fold away. */
typedef struct {
    const char *name;
    size_t size;
    const size_t *refs;
    size_t ref_count;
    size_t element_size;
    bool elements_are_refs;
    uint64_t *id; /* Where the back end keeps its own name for the layout. */
} Layout;

/* The arguments after the type are the offsets of its references. */
#define OBJECT_LAYOUT(Type, ...) \
    {.name = #Type, \
     .size = sizeof(Type), \
     .refs = (const size_t[]){__VA_ARGS__}, \
     .ref_count = sizeof((const size_t[]){__VA_ARGS__}) / sizeof(size_t), \
     .id = &(uint64_t){0}}
#define LEAF_LAYOUT(Type) {.name = #Type, .size = sizeof(Type), .id = &(uint64_t){0}}
#define ARRAY_LAYOUT(Type, Element, are_refs) \
    {.name = #Type, \
     .size = sizeof(Type), \
     .element_size = sizeof(Element), \
     .elements_are_refs = (are_refs), \
     .id = &(uint64_t){0}}

#ifdef BACKEND_BOEHM
#include "backends/boehm.h"
#else
#include "backends/gleaner.h"
#endif

/* Exits with a message if `options` are refused. */
void backend_start(const char *options);
void backend_stop(void);
/* Appends the collector's own counters to the result line. */
void backend_print_stats(void);
/* Does nothing if the layout is registered already. Not thread-safe. */
void layout_register(const Layout *layout);

void mutator_attach(Mutator *mutator);
void mutator_detach(Mutator *mutator);
/* Runs a call that may block, and lets collections go ahead meanwhile. */
void mutator_block(Mutator *mutator, void *(*call)(void *), void *argument);

#endif
