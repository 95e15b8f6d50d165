#include "objects.h"

#include <string.h>

Collector collector;
Value globals[ROOT_COUNT];

void list_append(ListBuilder *list, Value item) {
    Value pair = cons(item, NIL);
    if (list->head == NIL) list->head = pair;
    else set_cdr(list->last, pair);
    list->last = pair;
}

size_t list_length(Value list) {
    size_t length = 0;
    for (; list != NIL; list = cdr(list)) length++;
    return length;
}

Value make_list(const Value *items, size_t count) {
    Value list = NIL;
    while (count) list = cons(items[--count], list);
    return list;
}

Value list_to_vector(Value list) {
    Vector *vector = new_object(TYPE_VECTOR, list_length(list));
    for (Value *item = vector->items; list != NIL; list = cdr(list)) *item++ = car(list);
    return (Value)vector;
}

Vector *make_vector(size_t length, Value fill) {
    Vector *vector = new_object(TYPE_VECTOR, length);
    for (size_t i = 0; i < length; i++) vector->items[i] = fill;
    return vector;
}

Value make_record(Value type, const Value *fields, size_t count) {
    Record *record = new_object(TYPE_RECORD, count);
    record->type = type;
    for (size_t i = 0; i < count; i++) record->fields[i] = fields[i];
    return (Value)record;
}

Value make_bytes(Type type, const void *bytes, size_t length) {
    Bytes *result = new_object(type, length);
    memcpy(result->bytes, bytes, length);
    return (Value)result;
}

Value make_string(const char *text) { return make_bytes(TYPE_STRING, text, strlen(text)); }

bool string_to_c(const Bytes *string, char *buffer, size_t size) {
    size_t length = length_of(string);
    if (length >= size || memchr(string->bytes, 0, length)) return false;
    memcpy(buffer, string->bytes, length);
    buffer[length] = 0;
    return true;
}
