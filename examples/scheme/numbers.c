#include "numbers.h"

#include "primitives.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Value parse_number(const Bytes *string) {
    char text[NUMBER_TEXT_SIZE], *end;
    if (!string_to_c(string, text, sizeof text) || !*text || text[strspn(text, "+-.0123456789e")])
        return FALSE;
    int64_t integer = strtoll(text, &end, 10);
    if (!*end && integer >= FIXNUM_MIN && integer <= FIXNUM_MAX) return fixnum(integer);
    double number = strtod(text, &end);
    return *end ? FALSE : flonum(number);
}

void format_number(Value value, char text[NUMBER_TEXT_SIZE]) {
    if (is_fixnum(value)) {
        snprintf(text, NUMBER_TEXT_SIZE, "%" PRId64, fixnum_of(value));
        return;
    }
    double number = expect_number(value);
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, NUMBER_TEXT_SIZE, "%.*g", digits, number);
        if (strtod(text, NULL) == number) break;
    }
    if (isfinite(number) && !strpbrk(text, ".e")) strcat(text, ".0");
}

static int64_t expect_integer(Value value) {
    if (!is_fixnum(value)) fail_type("whole number", value);
    return fixnum_of(value);
}

static int64_t expect_divisor(Value value) {
    if (value == fixnum(0)) fail("division by zero", VOID);
    return expect_integer(value);
}

static Value integer_quotient(Value a, Value b) {
    if (b == fixnum(-1)) return subtract(fixnum(0), fixnum(expect_integer(a))); /* May overflow. */
    return fixnum(expect_integer(a) / expect_divisor(b));
}

static Value divide(Value a, Value b) {
    if (is_fixnum(a & b) && fixnum_of(a) % expect_divisor(b) == 0) return integer_quotient(a, b);
    return flonum(expect_number(a) / expect_number(b));
}

/* With fewer than two arguments it starts from `identity`, so (- x) negates. */
INLINE Value fold(Value (*operation)(Value, Value), int identity, Value *args, size_t count) {
    size_t i = 0;
    Value result = count < 2 ? fixnum(identity) : args[i++];
    while (i < count) result = operation(result, args[i++]);
    return result;
}

INLINE Value chain(bool (*holds)(Value, Value), Value *args, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (!holds(args[i - 1], args[i])) return FALSE;
    return TRUE;
}

PRIMITIVE(sum) { return fold(add, 0, args, count); }
PRIMITIVE(difference) { return fold(subtract, 0, args, count); }
PRIMITIVE(product) { return fold(multiply, 1, args, count); }
PRIMITIVE(ratio) { return fold(divide, 1, args, count); }
PRIMITIVE(all_equal) { return chain(equals, args, count); }
PRIMITIVE(increasing) { return chain(less, args, count); }
PRIMITIVE(decreasing) { return chain(greater, args, count); }
PRIMITIVE(never_decreasing) { return chain(at_most, args, count); }
PRIMITIVE(never_increasing) { return chain(at_least, args, count); }
PRIMITIVE(quotient) { return integer_quotient(args[0], args[1]); }
PRIMITIVE(remainder_of) { return fixnum(expect_integer(args[0]) % expect_divisor(args[1])); }
PRIMITIVE(square_root) { return flonum(sqrt(expect_number(args[0]))); }
PRIMITIVE(round_down) { return is_fixnum(*args) ? *args : flonum(floor(expect_number(*args))); }
PRIMITIVE(inexact) { return flonum(expect_number(args[0])); }
PRIMITIVE(is_exact) { return boolean(is_fixnum(args[0])); }
PRIMITIVE(is_number) { return boolean(is_fixnum(args[0]) || has_type(args[0], TYPE_FLONUM)); }
PRIMITIVE(string_to_number) { return parse_number(expect(args[0], TYPE_STRING)); }

PRIMITIVE(modulo) {
    int64_t divisor = expect_divisor(args[1]), rest = expect_integer(args[0]) % divisor;
    return fixnum(rest && (rest < 0) != (divisor < 0) ? rest + divisor : rest);
}

PRIMITIVE(exact) {
    if (is_fixnum(args[0])) return args[0];
    double number = expect_number(args[0]);
    if (number != floor(number) || fabs(number) >= 0x1p62) fail("no exact form:", args[0]);
    return fixnum((int64_t)number);
}

PRIMITIVE(number_to_string) {
    char text[NUMBER_TEXT_SIZE];
    format_number(args[0], text);
    return make_string(text);
}

const Primitive NUMBER_PRIMITIVES[] = {
    {"+", sum, 0, ANY_COUNT},
    {"-", difference, 1, ANY_COUNT},
    {"*", product, 0, ANY_COUNT},
    {"/", ratio, 1, ANY_COUNT},
    {"=", all_equal, 2, ANY_COUNT},
    {"<", increasing, 2, ANY_COUNT},
    {">", decreasing, 2, ANY_COUNT},
    {"<=", never_decreasing, 2, ANY_COUNT},
    {">=", never_increasing, 2, ANY_COUNT},
    {"quotient", quotient, 2, 2},
    {"remainder", remainder_of, 2, 2},
    {"modulo", modulo, 2, 2},
    {"sqrt", square_root, 1, 1},
    {"floor", round_down, 1, 1},
    {"exact", exact, 1, 1},
    {"inexact", inexact, 1, 1},
    {"exact-integer?", is_exact, 1, 1},
    {"number?", is_number, 1, 1},
    {"string->number", string_to_number, 1, 1},
    {"number->string", number_to_string, 1, 1},
    {0},
};
