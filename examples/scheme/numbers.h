/* Arithmetic on 63-bit integers and boxed floats. An integer that overflows becomes a float. */
#ifndef SCHEME_NUMBERS_H
#define SCHEME_NUMBERS_H

#include "objects.h"

INLINE double expect_number(Value value) {
    if (is_fixnum(value)) return (double)fixnum_of(value);
    if (RARELY(!has_type(value, TYPE_FLONUM))) fail_type("number", value);
    return ((Flonum *)value)->number;
}

/* An integer without its tag bit is twice its number, so 64-bit overflow is 63-bit overflow. */
#define DEFINE_ARITHMETIC(name, operator, overflows, operand) \
    INLINE Value name(Value a, Value b) { \
        int64_t doubled; \
        if (!RARELY(!is_fixnum(a & b) || overflows((int64_t)(a - 1), operand, &doubled))) \
            return (Value)doubled + 1; \
        return flonum(expect_number(a) operator expect_number(b)); \
    }

#define DEFINE_COMPARISON(name, operator) \
    INLINE bool name(Value a, Value b) { \
        if (RARELY(!is_fixnum(a & b))) return expect_number(a) operator expect_number(b); \
        return (int64_t)a operator(int64_t) b; \
    }

DEFINE_ARITHMETIC(add, +, __builtin_add_overflow, (int64_t)(b - 1))
DEFINE_ARITHMETIC(subtract, -, __builtin_sub_overflow, (int64_t)(b - 1))
DEFINE_ARITHMETIC(multiply, *, __builtin_mul_overflow, fixnum_of(b))
DEFINE_COMPARISON(equals, ==)
DEFINE_COMPARISON(less, <)
DEFINE_COMPARISON(greater, >)
DEFINE_COMPARISON(at_most, <=)
DEFINE_COMPARISON(at_least, >=)

enum { NUMBER_TEXT_SIZE = 64 };

/* Returns FALSE if the string is no number. */
Value parse_number(const Bytes *string);
void format_number(Value number, char text[NUMBER_TEXT_SIZE]);

#endif
