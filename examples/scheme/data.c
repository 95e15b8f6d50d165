/* Types, equality, lists, vectors and records. */
#include "objects.h"
#include "primitives.h"

#include <string.h>

static bool both_have(Type type, Value a, Value b) {
    return has_type(a, type) && has_type(b, type);
}

static bool are_equivalent(Value a, Value b) {
    return a == b ||
           (both_have(TYPE_FLONUM, a, b) && ((Flonum *)a)->number == ((Flonum *)b)->number);
}

static bool are_equal(Value a, Value b) {
    check_recursion();
    for (; a != b && is_pair(a) && is_pair(b); a = cdr(a), b = cdr(b))
        if (!are_equal(car(a), car(b))) return false;
    if (are_equivalent(a, b)) return true;
    bool are_bytes = both_have(TYPE_STRING, a, b) || both_have(TYPE_BYTEVECTOR, a, b);
    if (!are_bytes && !both_have(TYPE_VECTOR, a, b)) return false;
    size_t length = length_of((void *)a);
    if (length != length_of((void *)b)) return false;
    if (are_bytes) return !memcmp(((Bytes *)a)->bytes, ((Bytes *)b)->bytes, length);
    for (size_t i = 0; i < length; i++)
        if (!are_equal(load(&((Vector *)a)->items[i]), load(&((Vector *)b)->items[i])))
            return false;
    return true;
}

PRIMITIVE(is_eqv) { return boolean(are_equivalent(args[0], args[1])); }
PRIMITIVE(is_equal) { return boolean(are_equal(args[0], args[1])); }
PRIMITIVE(is_symbol) { return boolean(has_type(args[0], TYPE_SYMBOL)); }
PRIMITIVE(is_string) { return boolean(has_type(args[0], TYPE_STRING)); }
PRIMITIVE(is_bytevector) { return boolean(has_type(args[0], TYPE_BYTEVECTOR)); }
PRIMITIVE(is_vector) { return boolean(has_type(args[0], TYPE_VECTOR)); }
PRIMITIVE(is_procedure) { return boolean(is_primitive(*args) || has_type(*args, TYPE_CLOSURE)); }
PRIMITIVE(list) { return make_list(args, count); }
PRIMITIVE(length) { return fixnum((int64_t)list_length(args[0])); }
PRIMITIVE(vector_from_list) { return list_to_vector(args[0]); }
PRIMITIVE(vector_length) { return fixnum((int64_t)length_of(expect(args[0], TYPE_VECTOR))); }
PRIMITIVE(record) { return make_record(args[0], args + 1, count - 1); }

PRIMITIVE(is_record) {
    return boolean(has_type(args[0], TYPE_RECORD) && load(&((Record *)args[0])->type) == args[1]);
}

PRIMITIVE(append) {
    if (!count) return NIL;
    ListBuilder front = EMPTY_LIST_BUILDER;
    for (size_t i = 0; i < count - 1; i++)
        for (Value rest = args[i]; rest != NIL; rest = cdr(rest)) list_append(&front, car(rest));
    if (front.head == NIL) return args[count - 1];
    set_cdr(front.last, args[count - 1]);
    return front.head;
}

PRIMITIVE(new_vector) {
    return (Value)make_vector(expect_length(args[0]), count > 1 ? args[1] : VOID);
}

/* (vector-copy! to at from start end) */
PRIMITIVE(vector_copy) {
    Vector *to = expect(args[0], TYPE_VECTOR), *from = expect(args[2], TYPE_VECTOR);
    size_t end = expect_index(args[4], length_of(from) + 1), start = expect_index(args[3], end + 1);
    size_t at = expect_index(args[1], length_of(to) + 1);
    if (end - start > length_of(to) - at) fail("out of range:", args[4]);
    copy_values(to->items + at, from->items + start, end - start);
    return VOID;
}

const Primitive DATA_PRIMITIVES[] = {
    {"eqv?", is_eqv, 2, 2},
    {"equal?", is_equal, 2, 2},
    {"symbol?", is_symbol, 1, 1},
    {"string?", is_string, 1, 1},
    {"bytevector?", is_bytevector, 1, 1},
    {"vector?", is_vector, 1, 1},
    {"procedure?", is_procedure, 1, 1},
    {"list", list, 0, ANY_COUNT},
    {"length", length, 1, 1},
    {"append", append, 0, ANY_COUNT},
    {"list->vector", vector_from_list, 1, 1},
    {"make-vector", new_vector, 1, 2},
    {"vector-length", vector_length, 1, 1},
    {"vector-copy!", vector_copy, 5, 5},
    {"%record", record, 1, ANY_COUNT},
    {"%record?", is_record, 2, 2},
    {0},
};
