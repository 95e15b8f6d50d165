/* The layouts, and the hash map that the allocating threads build. */
#include "run.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ENTRIES_PER_CHAIN = 2, MAX_DIGITS = 20 };

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fputs("FAILED: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _Exit(1);
}

void register_layouts(Run *run) {
    run->bytes = gc_layout_register(
        run->heap, &(gc_layout_desc){.name = "Bytes", .size = sizeof(Bytes), .element_size = 1});
    run->refs = gc_layout_register(run->heap, &(gc_layout_desc){.name = "Refs",
                                                                .size = sizeof(Refs),
                                                                .element_size = sizeof(void *),
                                                                .element_refs = (size_t[]){0},
                                                                .element_ref_count = 1});
    size_t entry_refs[] = {offsetof(Entry, next), offsetof(Entry, text)};
    run->entry = gc_layout_register(
        run->heap, &(gc_layout_desc){
                       .name = "Entry", .size = sizeof(Entry), .refs = entry_refs, .ref_count = 2});
    REQUIRE(run->bytes && run->refs && run->entry, "a layout was refused: %s", gc_last_error());
}

void *allocate(gc_thread *thread, gc_layout layout, size_t length) {
    void *object = gc_alloc_array(thread, layout, length);
    REQUIRE(object, "an allocation of %zu elements failed: %s", length, gc_last_error());
    return object;
}

/* Lowest digit first. */
static size_t spell(uint64_t key, uint8_t digits[MAX_DIGITS]) {
    size_t length = 0;
    do digits[length++] = (uint8_t)('0' + key % 10);
    while (key /= 10);
    return length;
}

Refs *map_build(Run *run, gc_thread *thread, uint64_t first, size_t count) {
    struct {
        Refs *map;
        Bytes *text;
    } held = {0};
    gc_frame frame;
    gc_frame_push(thread, &frame, &held, 2, GC_SLOT_REF);
    size_t chains = count / ENTRIES_PER_CHAIN;
    held.map = allocate(thread, run->refs, chains);
    for (uint64_t key = first; key < first + count; key++) {
        uint8_t digits[MAX_DIGITS];
        size_t length = spell(key, digits);
        held.text = allocate(thread, run->bytes, length);
        memcpy(held.text->at, digits, length);
        Entry *entry = allocate(thread, run->entry, 0);
        void **chain = &held.map->at[key % chains];
        entry->key = key;
        entry->text = held.text;
        entry->next = gc_load(thread, chain);
        gc_store(thread, chain, entry);
    }
    gc_frame_pop(thread, &frame);
    return held.map;
}

void map_check(gc_thread *thread, Refs *map, uint64_t first, size_t count) {
    size_t chains = count / ENTRIES_PER_CHAIN;
    REQUIRE(gc_array_length(map) == chains, "the map at %p changed its length", (void *)map);
    for (uint64_t key = first; key < first + count; key++) {
        Entry *entry = gc_load(thread, &map->at[key % chains]);
        while (entry && entry->key != key) entry = GC_GET(thread, entry->next);
        REQUIRE(entry, "the map at %p lost key %" PRIu64, (void *)map, key);
        uint8_t digits[MAX_DIGITS];
        size_t length = spell(key, digits);
        Bytes *text = GC_GET(thread, entry->text);
        REQUIRE(gc_array_length(text) == length && memcmp(text->at, digits, length) == 0,
                "the text of key %" PRIu64 " changed", key);
    }
}
