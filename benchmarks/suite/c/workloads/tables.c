/* Hash tables that grow by doubling and are dropped when full, out of step with each other.
 * Live: 8 tables at 1/8 to 8/8 of 393,216 entries * 48 bytes + 23 MiB of buckets = 104 MiB. */
#include "../structures/arrays.h"
#include "../workload.h"

enum { TABLES = 8, FULL_SIZE = 393216, FIRST_BUCKETS = 16, INSERTIONS = 5000000 };

typedef struct Entry {
    OBJECT_HEADER
    struct Entry *chain;
    Box *value;
    uint64_t key;
} Entry;

/* Holds the keys scramble(0) to scramble(size - 1). */
typedef struct {
    OBJECT_HEADER
    Refs *buckets;
    size_t size, limit;
} Table;

static const Layout entry_layout =
    OBJECT_LAYOUT(Entry, offsetof(Entry, chain), offsetof(Entry, value));
static const Layout table_layout = OBJECT_LAYOUT(Table, offsetof(Table, buckets));

static Table *table_new(Worker *w, size_t limit) {
    Refs *buckets = refs_new(w, FIRST_BUCKETS);
    Table *table = new_object(w, &table_layout);
    table->buckets = buckets;
    table->limit = limit;
    return table;
}

static size_t bucket_index(Refs *buckets, uint64_t key) {
    return key & (array_length(buckets) - 1);
}

static void link_entry(Worker *w, Refs *buckets, Entry *entry) {
    size_t index = bucket_index(buckets, entry->key);
    STORE(w, entry->chain, LOAD(w, buckets->at[index]));
    STORE(w, buckets->at[index], entry);
}

static void table_grow(Worker *w, Table *table) {
    Refs *old = LOAD(w, table->buckets);
    Refs *buckets = refs_new(w, 2 * array_length(old));
    for (size_t i = 0; i < array_length(old); i++) {
        for (Entry *entry = LOAD(w, old->at[i]), *next; entry; entry = next) {
            next = LOAD(w, entry->chain);
            link_entry(w, buckets, entry);
        }
        advance(w, 2);
    }
    STORE(w, table->buckets, buckets);
}

static void table_add(Worker *w, Table *table, uint64_t value) {
    if (table->size * 4 >= array_length(LOAD(w, table->buckets)) * 3) table_grow(w, table);
    Box *box = box_new(w, value);
    Entry *entry = new_object(w, &entry_layout);
    entry->value = box;
    entry->key = scramble(table->size++);
    link_entry(w, LOAD(w, table->buckets), entry);
}

static uint64_t table_increment(Worker *w, Table *table, uint64_t key) {
    Refs *buckets = LOAD(w, table->buckets);
    Entry *entry = LOAD(w, buckets->at[bucket_index(buckets, key)]);
    while (entry->key != key) entry = LOAD(w, entry->chain);
    uint64_t value = LOAD(w, entry->value)->value + 1;
    STORE(w, entry->value, box_new(w, value));
    return value;
}

uint64_t tables_run(Worker *w, const Params *params) {
    arrays_register();
    layout_register(&entry_layout);
    layout_register(&table_layout);
    size_t full_size = live_count(params, FULL_SIZE);
    Refs *tables = refs_new(w, TABLES);
    for (size_t i = 0; i < TABLES; i++)
        STORE(w, tables->at[i], table_new(w, full_size * (i + 1) / TABLES));
    uint64_t checksum = 0;
    for (size_t left = work_count(params, INSERTIONS); left > 0; left--) {
        Table *table = LOAD(w, tables->at[left % TABLES]);
        table_add(w, table, left);
        uint64_t key = scramble(random_below(w, table->size));
        checksum = fold(checksum, table_increment(w, table, key));
        if (table->size >= table->limit)
            STORE(w, tables->at[left % TABLES], table_new(w, full_size));
        advance(w, 8);
    }
    return checksum;
}
