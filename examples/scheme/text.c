#include "text.h"

#include "numbers.h"
#include "primitives.h"
#include "symbols.h"

#include <ctype.h>
#include <string.h>

static const struct {
    Value value;
    const char *text;
} NAMED_VALUES[] = {
    {TRUE, "#t"},
    {FALSE, "#f"},
    {NIL, "()"},
    {VOID, "#!void"},
    {END_OF_FILE, "#!eof"},
    {' ' << 8 | TAG_IMMEDIATE, "#\\space"},
    {'\n' << 8 | TAG_IMMEDIATE, "#\\newline"},
    {'\t' << 8 | TAG_IMMEDIATE, "#\\tab"},
};

/* In a string, a backslash and a byte of the first stand for the same byte of the second. */
static const char ESCAPES[] = "nt\"\\", ESCAPED[] = "\n\t\"\\";

static const char *find(const char *set, int byte) { return byte > 0 ? strchr(set, byte) : NULL; }

/* Returns the next byte, without taking it. */
static int skip_space(Port *port) {
    for (bool in_comment = false;; get_byte(port)) {
        int byte = peek_byte(port);
        in_comment = byte == ';' || (in_comment && byte != '\n');
        if (byte == NO_MORE_BYTES || (!in_comment && !isspace(byte))) return byte;
    }
}

static uint8_t require_byte(Port *port) {
    int byte = get_byte(port);
    if (byte == NO_MORE_BYTES) fail("unexpected end of input", VOID);
    return (uint8_t)byte;
}

static bool at_delimiter(Port *port) {
    int byte = peek_byte(port);
    return byte == NO_MORE_BYTES || isspace(byte) || find("()\";'`,", byte);
}

static Value read_string(Port *port) {
    Port *string = open_output_string();
    for (uint8_t byte; (byte = require_byte(port)) != '"'; put_byte(string, byte)) {
        if (byte != '\\') continue;
        const char *escape = find(ESCAPES, byte = require_byte(port));
        if (!escape) fail("unknown escape:", character(byte));
        byte = (uint8_t)ESCAPED[escape - ESCAPES];
    }
    return output_string(string);
}

static Value require_datum(Port *port);

static Value read_list(Port *port) {
    ListBuilder list = EMPTY_LIST_BUILDER;
    while (skip_space(port) != ')') {
        bool starts_with_dot = peek_byte(port) == '.';
        Value item = require_datum(port);
        if (starts_with_dot && item == intern_text(".")) {
            set_cdr(list.last, require_datum(port));
            if (skip_space(port) != ')') fail("too much after a dot in", list.head);
        } else {
            list_append(&list, item);
        }
    }
    get_byte(port);
    return list.head;
}

static Value parse_hash_token(const Bytes *token) {
    size_t length = length_of(token);
    if (length == 3 && token->bytes[1] == '\\') return character(token->bytes[2]);
    for (size_t i = 0; i < COUNT_OF(NAMED_VALUES); i++)
        if (strlen(NAMED_VALUES[i].text) == length &&
            !memcmp(NAMED_VALUES[i].text, token->bytes, length))
            return NAMED_VALUES[i].value;
    fail("unknown token:", (Value)token);
}

static Value read_atom(Port *port, uint8_t first) {
    Port *text = open_output_string();
    put_byte(text, first);
    if (first == '#' && peek_byte(port) == '\\') { /* The character may be a delimiter. */
        put_byte(text, require_byte(port));
        put_byte(text, require_byte(port));
    }
    while (!at_delimiter(port)) put_byte(text, require_byte(port));
    const Bytes *token = (Bytes *)output_string(text);
    if (first == '#') return parse_hash_token(token);
    Value number = parse_number(token);
    return number != FALSE ? number : intern(token->bytes, length_of(token));
}

static Value read_quotation(Port *port, const char *name) {
    return cons(intern_text(name), cons(require_datum(port), NIL));
}

static Value require_datum(Port *port) {
    check_recursion();
    skip_space(port);
    uint8_t first = require_byte(port);
    if (first == '(') return read_list(port);
    if (first == ')') fail("unexpected )", VOID);
    if (first == '"') return read_string(port);
    if (first == '\'') return read_quotation(port, "quote");
    if (first == '`') return read_quotation(port, "quasiquote");
    if (first == '#' && peek_byte(port) == '(') return list_to_vector(require_datum(port));
    if (first != ',') return read_atom(port, first);
    if (peek_byte(port) != '@') return read_quotation(port, "unquote");
    get_byte(port);
    return read_quotation(port, "unquote-splicing");
}

Value read_datum(Port *port) {
    return skip_space(port) == NO_MORE_BYTES ? END_OF_FILE : require_datum(port);
}

static void print_string(Port *port, const Bytes *string, bool quoted) {
    if (quoted) put_byte(port, '"');
    for (size_t i = 0; i < length_of(string); i++) {
        const char *escaped = quoted ? find(ESCAPED, string->bytes[i]) : NULL;
        if (escaped) put_byte(port, '\\');
        put_byte(port, escaped ? (uint8_t)ESCAPES[escaped - ESCAPED] : string->bytes[i]);
    }
    if (quoted) put_byte(port, '"');
}

static void print_list(Port *port, Value list, bool quoted) {
    for (uint8_t before = '('; is_pair(list); list = cdr(list), before = ' ') {
        put_byte(port, before);
        print(port, car(list), quoted);
    }
    if (list != NIL) {
        put_text(port, " . ");
        print(port, list, quoted);
    }
    put_byte(port, ')');
}

static void print_array(Port *port, Value array, bool quoted) {
    bool is_vector = has_type(array, TYPE_VECTOR);
    put_text(port, is_vector ? "#(" : "#u8(");
    for (size_t i = 0; i < length_of((void *)array); i++) {
        if (i) put_byte(port, ' ');
        if (is_vector) print(port, load(&((Vector *)array)->items[i]), quoted);
        else print(port, fixnum(((Bytes *)array)->bytes[i]), quoted);
    }
    put_byte(port, ')');
}

static void print_immediate(Port *port, Value value, bool quoted) {
    if (quoted || !is_character(value)) {
        for (size_t i = 0; i < COUNT_OF(NAMED_VALUES); i++) {
            if (NAMED_VALUES[i].value != value) continue;
            put_text(port, NAMED_VALUES[i].text);
            return;
        }
        put_text(port, "#\\");
    }
    put_byte(port, character_of(value));
}

static void print_opaque(Port *port, Value value) {
    Value name = FALSE;
    if (is_primitive(value)) name = make_string(primitive_of(value)->name);
    if (has_type(value, TYPE_RECORD)) name = load(&((Record *)value)->type);
    if (has_type(value, TYPE_CLOSURE))
        name = load(&((Code *)load(&((Closure *)value)->code))->name);
    put_text(port, "#<");
    put_text(port, SHAPES[is_primitive(value) ? TYPE_CLOSURE : type_of((void *)value)].name);
    if (name != FALSE) {
        put_byte(port, ' ');
        print(port, name, false);
    }
    put_byte(port, '>');
}

void print(Port *port, Value value, bool quoted) {
    check_recursion();
    if (is_fixnum(value) || has_type(value, TYPE_FLONUM)) {
        char text[NUMBER_TEXT_SIZE];
        format_number(value, text);
        put_text(port, text);
    } else if (is_pair(value)) print_list(port, value, quoted);
    else if ((value & TAG_MASK) == TAG_IMMEDIATE) print_immediate(port, value, quoted);
    else if (has_type(value, TYPE_STRING)) print_string(port, (Bytes *)value, quoted);
    else if (has_type(value, TYPE_SYMBOL)) print(port, load(&((Symbol *)value)->name), false);
    else if (has_type(value, TYPE_VECTOR) || has_type(value, TYPE_BYTEVECTOR))
        print_array(port, value, quoted);
    else print_opaque(port, value);
}

static Value print_argument(const Value *args, size_t count, bool quoted) {
    print(port_argument(args, count, 1, true), args[0], quoted);
    return VOID;
}

PRIMITIVE(read_any) { return read_datum(port_argument(args, count, 0, false)); }
PRIMITIVE(write_any) { return print_argument(args, count, true); }
PRIMITIVE(display) { return print_argument(args, count, false); }

const Primitive TEXT_PRIMITIVES[] = {
    {"read", read_any, 0, 1},
    {"write", write_any, 1, 2},
    {"display", display, 1, 2},
    {0},
};
