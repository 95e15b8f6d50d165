/* The objects in the heap: their C structs, their shapes, and how to make and read them. */
#ifndef SCHEME_OBJECTS_H
#define SCHEME_OBJECTS_H

#include "collector.h"
#include "errors.h"

typedef struct {
    PAIR_HEADER
    Value car, cdr;
} Pair;

typedef struct {
    Header header;
    double number;
} Flonum;

/* A string or a bytevector. */
typedef struct {
    Header header;
    uint8_t bytes[];
} Bytes;

typedef struct {
    Header header;
    Value items[];
} Vector;

typedef struct {
    Header header;
    Value name;
    Value global;         /* Its value at top level, or UNBOUND. */
    Value macro;          /* A procedure from operands to a form, or FALSE. */
    uint8_t keyword;      /* The special form that it names, or 0. */
    uint8_t opcode;       /* The instruction that replaces calls to it, or 0... */
    uint8_t opcode_arity; /* ...when they have this many operands. */
} Symbol;

/* Holds a variable that is assigned, so that closures can copy it and still share it. */
typedef struct {
    Header header;
    Value content;
} Box;

/* It never moves, so the machine keeps plain pointers into it. */
typedef struct {
    Header header;
    Value name;
    uint32_t required; /* Parameters, not counting the rest parameter. */
    uint32_t has_rest;
    size_t frame_size; /* The most stack slots that one call uses. */
    Value words[];     /* Instructions, which look like integers, and their constants. */
} Code;

typedef struct {
    Header header;
    Value code;
    Value captured[];
} Closure;

typedef struct {
    Header header;
    Value type;
    Value fields[];
} Record;

typedef struct {
    Header header;
    Value buckets; /* A vector of association lists. Its length is a power of two. */
    size_t count;
} Table;

typedef struct {
    Header header;
    Value buffer;
    size_t position; /* The next byte to read or write. */
    size_t limit;    /* The end of the bytes that have been read. */
    int descriptor;  /* -1 for a string port. */
    bool is_output, is_closed;
} Port;

static const Shape SHAPES[TYPE_COUNT] = {
    {TYPE_PAIR, "pair", sizeof(Pair), .value_count = 2},
    {TYPE_FLONUM, "float", sizeof(Flonum), .value_count = 0},
    {TYPE_STRING, "string", sizeof(Bytes), .element_size = 1},
    {TYPE_BYTEVECTOR, "bytevector", sizeof(Bytes), .element_size = 1},
    {TYPE_VECTOR, "vector", sizeof(Vector), .element_size = sizeof(Value)},
    {TYPE_SYMBOL, "symbol", sizeof(Symbol), .value_count = 3},
    {TYPE_BOX, "box", sizeof(Box), .value_count = 1},
    {TYPE_CODE, "code", sizeof(Code), .value_count = 1, sizeof(Value), .immovable = true},
    {TYPE_CLOSURE, "procedure", sizeof(Closure), .value_count = 1, sizeof(Value)},
    {TYPE_RECORD, "record", sizeof(Record), .value_count = 1, sizeof(Value)},
    {TYPE_TABLE, "hash-table", sizeof(Table), .value_count = 1},
    {TYPE_PORT, "port", sizeof(Port), .value_count = 1},
};

/* The values that C keeps for good. */
enum { ROOT_KEPT_SYMBOLS, ROOT_RAISED, ROOT_OUT_OF_MEMORY, ROOT_INPUT, ROOT_OUTPUT, ROOT_COUNT };
extern Value globals[ROOT_COUNT];

INLINE void *new_object(Type type, size_t length) {
    void *object = RARELY(length > UINT32_MAX) ? NULL : allocate(&SHAPES[type], length);
    if (RARELY(!object)) raise_value(globals[ROOT_OUT_OF_MEMORY]);
    return object;
}

INLINE bool has_type(Value value, Type type) {
    return is_object(value) && type_of((void *)value) == type;
}

/* The object behind a value, or an error if it is of another type. */
INLINE void *expect(Value value, Type type) {
    if (RARELY(!has_type(value, type))) fail_type(SHAPES[type].name, value);
    return (void *)value;
}

INLINE Pair *expect_pair(Value value) {
    if (RARELY(!is_pair(value))) fail_type("pair", value);
    return (Pair *)(value - TAG_PAIR);
}

/* An integer from 0 up to but not including `end`. */
INLINE size_t expect_index(Value value, size_t end) {
    if (RARELY(!is_fixnum(value) || (size_t)fixnum_of(value) >= end)) fail("out of range:", value);
    return (size_t)fixnum_of(value);
}

INLINE size_t expect_length(Value value) { return expect_index(value, FIXNUM_MAX); }

INLINE uint8_t expect_character(Value value) {
    if (!is_character(value)) fail_type("character", value);
    return character_of(value);
}

INLINE Value cons(Value car, Value cdr) {
    Pair *pair = new_object(TYPE_PAIR, 0);
    pair->car = car;
    pair->cdr = cdr;
    return (Value)pair + TAG_PAIR;
}

INLINE Value car(Value pair) { return load(&expect_pair(pair)->car); }
INLINE Value cdr(Value pair) { return load(&expect_pair(pair)->cdr); }
INLINE void set_car(Value pair, Value value) { store(&expect_pair(pair)->car, value); }
INLINE void set_cdr(Value pair, Value value) { store(&expect_pair(pair)->cdr, value); }

INLINE Value flonum(double number) {
    Flonum *result = new_object(TYPE_FLONUM, 0);
    result->number = number;
    return (Value)result;
}

/* The address of a field in a record, which must be of this type. */
INLINE Value *record_field(Value value, Value type, Value index) {
    Record *record = expect(value, TYPE_RECORD);
    if (RARELY(load(&record->type) != type)) fail("wrong type of record:", value);
    return &record->fields[expect_index(index, length_of(record))];
}

/* Builds a list from its front. */
typedef struct {
    Value head, last;
} ListBuilder;
#define EMPTY_LIST_BUILDER {NIL, NIL}

void list_append(ListBuilder *list, Value item);
size_t list_length(Value list);
Value make_list(const Value *items, size_t count);
Value list_to_vector(Value list);
Vector *make_vector(size_t length, Value fill);
Value make_record(Value type, const Value *fields, size_t count);
Value make_bytes(Type type, const void *bytes, size_t length);
Value make_string(const char *text);
/* Copies a string with a terminator. Returns false if it does not fit or holds a zero byte. */
bool string_to_c(const Bytes *string, char *buffer, size_t size);

#endif
