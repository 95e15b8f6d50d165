/* Characters, strings, symbols and bytevectors. A character is one byte. */
#include "primitives.h"
#include "symbols.h"

#include <string.h>

static Value length_value(Value value, Type type) {
    return fixnum((int64_t)length_of(expect(value, type)));
}

static uint8_t *byte_at(Value value, Type type, Value index) {
    Bytes *bytes = expect(value, type);
    return &bytes->bytes[expect_index(index, length_of(bytes))];
}

static uint8_t expect_byte(Value value) { return (uint8_t)expect_index(value, UINT8_MAX + 1); }

static Value make_filled(Type type, Value length, uint8_t fill) {
    Bytes *result = new_object(type, expect_length(length));
    memset(result->bytes, fill, length_of(result));
    return (Value)result;
}

/* Copies args[0], or its part from args[1] up to args[2]. */
static Value slice(Type from, Type to, const Value *args, size_t count) {
    Bytes *source = expect(args[0], from);
    size_t end = count > 2 ? expect_index(args[2], length_of(source) + 1) : length_of(source);
    size_t start = count > 1 ? expect_index(args[1], end + 1) : 0;
    return make_bytes(to, source->bytes + start, end - start);
}

PRIMITIVE(is_char) { return boolean(is_character(args[0])); }
PRIMITIVE(char_to_integer) { return fixnum(expect_character(args[0])); }
PRIMITIVE(integer_to_char) { return character(expect_byte(args[0])); }
PRIMITIVE(string_length) { return length_value(args[0], TYPE_STRING); }
PRIMITIVE(string_ref) { return character(*byte_at(args[0], TYPE_STRING, args[1])); }
PRIMITIVE(substring) { return slice(TYPE_STRING, TYPE_STRING, args, count); }
PRIMITIVE(string_to_bytes) { return slice(TYPE_STRING, TYPE_BYTEVECTOR, args, count); }
PRIMITIVE(bytes_to_string) { return slice(TYPE_BYTEVECTOR, TYPE_STRING, args, count); }
PRIMITIVE(bytevector_length) { return length_value(args[0], TYPE_BYTEVECTOR); }
PRIMITIVE(bytevector_ref) { return fixnum(*byte_at(args[0], TYPE_BYTEVECTOR, args[1])); }
PRIMITIVE(uninterned_symbol) { return make_symbol(slice(TYPE_STRING, TYPE_STRING, args, 1)); }
PRIMITIVE(count_symbols) { return fixnum((int64_t)symbol_count()); }

PRIMITIVE(new_string) {
    return make_filled(TYPE_STRING, args[0], count > 1 ? expect_character(args[1]) : ' ');
}

PRIMITIVE(new_bytevector) {
    return make_filled(TYPE_BYTEVECTOR, args[0], count > 1 ? expect_byte(args[1]) : 0);
}

PRIMITIVE(string_set) {
    *byte_at(args[0], TYPE_STRING, args[1]) = expect_character(args[2]);
    return VOID;
}

PRIMITIVE(bytevector_set) {
    *byte_at(args[0], TYPE_BYTEVECTOR, args[1]) = expect_byte(args[2]);
    return VOID;
}

PRIMITIVE(string_append) {
    size_t length = 0;
    for (size_t i = 0; i < count; i++) length += length_of(expect(args[i], TYPE_STRING));
    Bytes *result = new_object(TYPE_STRING, length);
    for (size_t i = 0, done = 0; i < count; i++) {
        const Bytes *piece = (Bytes *)args[i];
        memcpy(result->bytes + done, piece->bytes, length_of(piece));
        done += length_of(piece);
    }
    return (Value)result;
}

PRIMITIVE(string_less) {
    const Bytes *a = expect(args[0], TYPE_STRING), *b = expect(args[1], TYPE_STRING);
    bool is_shorter = length_of(a) < length_of(b);
    int order = memcmp(a->bytes, b->bytes, length_of(is_shorter ? a : b));
    return boolean(order ? order < 0 : is_shorter);
}

PRIMITIVE(string_to_symbol) {
    const Bytes *name = expect(args[0], TYPE_STRING);
    return intern(name->bytes, length_of(name));
}

PRIMITIVE(symbol_to_string) {
    Value name = load(&((Symbol *)expect(args[0], TYPE_SYMBOL))->name);
    return slice(TYPE_STRING, TYPE_STRING, &name, 1);
}

const Primitive STRING_PRIMITIVES[] = {
    {"char?", is_char, 1, 1},
    {"char->integer", char_to_integer, 1, 1},
    {"integer->char", integer_to_char, 1, 1},
    {"make-string", new_string, 1, 2},
    {"string-length", string_length, 1, 1},
    {"string-ref", string_ref, 2, 2},
    {"string-set!", string_set, 3, 3},
    {"substring", substring, 1, 3},
    {"string-append", string_append, 0, ANY_COUNT},
    {"string<?", string_less, 2, 2},
    {"string->utf8", string_to_bytes, 1, 3},
    {"utf8->string", bytes_to_string, 1, 3},
    {"make-bytevector", new_bytevector, 1, 2},
    {"bytevector-length", bytevector_length, 1, 1},
    {"bytevector-u8-ref", bytevector_ref, 2, 2},
    {"bytevector-u8-set!", bytevector_set, 3, 3},
    {"string->symbol", string_to_symbol, 1, 1},
    {"string->uninterned-symbol", uninterned_symbol, 1, 1},
    {"symbol->string", symbol_to_string, 1, 1},
    {"symbol-count", count_symbols, 0, 0},
    {0},
};
