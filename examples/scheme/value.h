/* A Scheme value is one word, told apart by its low bits:
 *
 *   xx1  a 63-bit integer          100  a primitive, which is static C data
 *   000  an object with a header   110  a character or a constant
 *   010  a pair                                                                  */
#ifndef SCHEME_VALUE_H
#define SCHEME_VALUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef uint64_t Value;

enum { TAG_OBJECT = 0, TAG_PAIR = 2, TAG_PRIMITIVE = 4, TAG_IMMEDIATE = 6, TAG_MASK = 7 };

/* The low byte of a character is TAG_IMMEDIATE alone. */
enum {
    FALSE = 1 << 3 | TAG_IMMEDIATE,
    TRUE = 2 << 3 | TAG_IMMEDIATE,
    NIL = 3 << 3 | TAG_IMMEDIATE,
    VOID = 4 << 3 | TAG_IMMEDIATE,
    END_OF_FILE = 5 << 3 | TAG_IMMEDIATE,
    UNBOUND = 6 << 3 | TAG_IMMEDIATE,
};

#define FIXNUM_MAX (INT64_MAX >> 1)
#define FIXNUM_MIN (INT64_MIN >> 1)

INLINE Value boolean(bool truth) { return truth ? TRUE : FALSE; }

INLINE Value fixnum(int64_t number) { return (Value)number << 1 | 1; }
INLINE bool is_fixnum(Value value) { return value & 1; }
INLINE int64_t fixnum_of(Value value) { return (int64_t)value >> 1; }

INLINE Value character(uint8_t byte) { return (Value)byte << 8 | TAG_IMMEDIATE; }
INLINE bool is_character(Value value) { return (uint8_t)value == TAG_IMMEDIATE; }
INLINE uint8_t character_of(Value value) { return (uint8_t)(value >> 8); }

INLINE bool is_pair(Value value) { return (value & TAG_MASK) == TAG_PAIR; }
INLINE bool is_object(Value value) { return (value & TAG_MASK) == TAG_OBJECT; }
INLINE bool is_primitive(Value value) { return (value & TAG_MASK) == TAG_PRIMITIVE; }

typedef enum {
    TYPE_PAIR,
    TYPE_FLONUM,
    TYPE_STRING,
    TYPE_BYTEVECTOR,
    TYPE_VECTOR,
    TYPE_SYMBOL,
    TYPE_BOX,
    TYPE_CODE,
    TYPE_CLOSURE,
    TYPE_RECORD,
    TYPE_TABLE,
    TYPE_PORT,
    TYPE_COUNT
} Type;

#endif
