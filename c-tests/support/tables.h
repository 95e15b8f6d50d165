/* An object that owns a malloc'ed table of words, for tests of trace callbacks. */
#ifndef TABLES_H
#define TABLES_H

#include "rungs.h"

typedef struct {
    gc_header header;
    void **slots;
    size_t count;
} Table;

static inline void release_table(void *object) { free(((Table *)object)->slots); }

static inline gc_layout define_table(void (*trace)(void *, gc_visitor *), uint64_t flags) {
    return define_layout((gc_layout_desc){.name = "Table",
                                          .size = sizeof(Table),
                                          .flags = flags,
                                          .trace = trace,
                                          .release = release_table});
}

static inline Table *new_table(gc_layout layout, size_t count) {
    Table *table = new_object(layout);
    CHECK((table->slots = calloc(count, sizeof(void *))) != NULL);
    table->count = count;
    return table;
}

/* The root is read last, so the arguments may allocate. */
static inline void set_entry(int table, size_t index, void *value) {
    gc_write(self, roots[table]);
    ((Table *)roots[table])->slots[index] = value;
}

static inline void *entry(int table, size_t index) {
    return gc_load(self, &((Table *)roots[table])->slots[index]);
}

#endif
