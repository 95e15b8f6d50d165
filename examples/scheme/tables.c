/* Hash tables keyed by identity. An object's hash survives moves, so a collection rehashes nothing.
 */
#include "objects.h"
#include "primitives.h"

enum { FIRST_BUCKET_COUNT = 8 };

static uint64_t hash_of(Value key) {
    if (is_object(key) || is_pair(key)) return identity_hash((void *)(key & ~(Value)TAG_MASK));
    return key * 0x9e3779b97f4a7c15 >> 32;
}

static Vector *buckets_of(const Table *table) { return (Vector *)load(&table->buckets); }

static Value *bucket_for(Vector *buckets, Value key) {
    return &buckets->items[hash_of(key) & (length_of(buckets) - 1)];
}

/* The slot that holds the list cell of the key's entry, or the NIL at the end of its bucket. */
static Value *find(const Table *table, Value key) {
    Value *slot = bucket_for(buckets_of(table), key);
    for (Value cell; (cell = load(slot)) != NIL && car(car(cell)) != key;)
        slot = &expect_pair(cell)->cdr;
    return slot;
}

static void grow(Table *table) {
    Vector *old = buckets_of(table), *buckets = make_vector(2 * length_of(old), NIL);
    for (size_t i = 0; i < length_of(old); i++) {
        for (Value cell = load(&old->items[i]), next; cell != NIL; cell = next) {
            Value *bucket = bucket_for(buckets, car(car(cell)));
            next = cdr(cell);
            set_cdr(cell, load(bucket));
            store(bucket, cell);
        }
    }
    store(&table->buckets, (Value)buckets);
}

PRIMITIVE(make_table) {
    Vector *buckets = make_vector(FIRST_BUCKET_COUNT, NIL);
    Table *table = new_object(TYPE_TABLE, 0);
    table->buckets = (Value)buckets;
    return (Value)table;
}

PRIMITIVE(table_ref) {
    Value cell = load(find(expect(args[0], TYPE_TABLE), args[1]));
    return cell == NIL ? args[2] : cdr(car(cell));
}

PRIMITIVE(table_set) {
    Table *table = expect(args[0], TYPE_TABLE);
    Value *slot = find(table, args[1]), cell = load(slot);
    if (cell != NIL) {
        set_cdr(car(cell), args[2]);
        return VOID;
    }
    /* `slot` points into an object, which keeps that in place across these allocations. */
    store(slot, cons(cons(args[1], args[2]), NIL));
    if (++table->count > length_of(buckets_of(table))) grow(table);
    return VOID;
}

PRIMITIVE(table_delete) {
    Table *table = expect(args[0], TYPE_TABLE);
    Value *slot = find(table, args[1]), cell = load(slot);
    if (cell == NIL) return VOID;
    store(slot, cdr(cell));
    table->count--;
    return VOID;
}

PRIMITIVE(table_count) { return fixnum((int64_t)((Table *)expect(args[0], TYPE_TABLE))->count); }

PRIMITIVE(table_to_list) {
    Vector *buckets = buckets_of(expect(args[0], TYPE_TABLE));
    Value list = NIL;
    for (size_t i = 0; i < length_of(buckets); i++)
        for (Value cell = load(&buckets->items[i]); cell != NIL; cell = cdr(cell))
            list = cons(cons(car(car(cell)), cdr(car(cell))), list);
    return list;
}

const Primitive TABLE_PRIMITIVES[] = {
    {"make-hash-table", make_table, 0, 0},
    {"hash-table-ref/default", table_ref, 3, 3},
    {"hash-table-set!", table_set, 3, 3},
    {"hash-table-delete!", table_delete, 2, 2},
    {"hash-table-count", table_count, 1, 1},
    {"hash-table->alist", table_to_list, 1, 1},
    {0},
};
