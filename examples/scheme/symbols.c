#include "symbols.h"

#include <stdlib.h>
#include <string.h>

enum { MIN_BUCKETS = 512 };

typedef struct Entry {
    WeakLink symbol;
    uint64_t hash;
    struct Entry *next;
} Entry;

static Entry **buckets;
static size_t bucket_count, entry_count;

/* FNV-1a. */
static uint64_t hash_name(const uint8_t *name, size_t length) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++) hash = (hash ^ name[i]) * 0x100000001b3;
    return hash;
}

static void *allocate_off_heap(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) raise_value(globals[ROOT_OUT_OF_MEMORY]);
    return memory;
}

static void insert(Entry *entry) {
    Entry **bucket = &buckets[entry->hash & (bucket_count - 1)];
    entry->next = *bucket;
    *bucket = entry;
    entry_count++;
}

size_t symbol_count(void) {
    size_t count = 0;
    for (size_t i = 0; i < bucket_count; i++)
        for (Entry *entry = buckets[i]; entry; entry = entry->next) count += !!entry->symbol.object;
    return count;
}

/* Frees the entries of dead symbols, and leaves the table at most half full. */
static void rebuild(void) {
    Entry **old = buckets;
    size_t old_count = bucket_count, new_count = MIN_BUCKETS, live = symbol_count();
    while (new_count < 2 * live) new_count *= 2;
    buckets = allocate_off_heap(new_count, sizeof *buckets);
    bucket_count = new_count;
    entry_count = 0;
    for (size_t i = 0; i < old_count; i++) {
        for (Entry *entry = old[i], *next; entry; entry = next) {
            next = entry->next;
            if (entry->symbol.object) insert(entry);
            else free(entry);
        }
    }
    free(old);
}

static bool has_name(const Symbol *symbol, const void *name, size_t length) {
    const Bytes *own = (Bytes *)load(&symbol->name);
    return length_of(own) == length && !memcmp(own->bytes, name, length);
}

Value make_symbol(Value name) {
    Symbol *symbol = new_object(TYPE_SYMBOL, 0);
    symbol->name = name;
    symbol->global = UNBOUND;
    symbol->macro = FALSE;
    return (Value)symbol;
}

Value intern(const void *name, size_t length) {
    if (entry_count >= bucket_count) rebuild();
    uint64_t hash = hash_name(name, length);
    for (Entry *entry = buckets[hash & (bucket_count - 1)]; entry; entry = entry->next) {
        Symbol *found = entry->hash == hash ? weak_link_get(&entry->symbol) : NULL;
        if (found && has_name(found, name, length)) return (Value)found;
    }
    Value symbol = make_symbol(make_bytes(TYPE_STRING, name, length));
    Entry *entry = allocate_off_heap(1, sizeof *entry);
    entry->hash = hash;
    weak_link_set(&entry->symbol, (void *)symbol);
    insert(entry);
    return symbol;
}

Value intern_text(const char *name) { return intern(name, strlen(name)); }

Symbol *keep_symbol(Value value) {
    Symbol *symbol = expect(value, TYPE_SYMBOL);
    if (load(&symbol->global) == UNBOUND)
        globals[ROOT_KEPT_SYMBOLS] = cons(value, globals[ROOT_KEPT_SYMBOLS]);
    return symbol;
}

void define_global(Value symbol, Value value) { store(&keep_symbol(symbol)->global, value); }
