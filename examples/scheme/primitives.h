/* Procedures written in C. Each file lists its own in a table that ends with an empty row. */
#ifndef SCHEME_PRIMITIVES_H
#define SCHEME_PRIMITIVES_H

#include "value.h"

/* `args` points into the machine's stack, whose slots are roots. */
#define PRIMITIVE(name) \
    static Value name(__attribute__((unused)) Value *args, __attribute__((unused)) size_t count)

#define ANY_COUNT SIZE_MAX

typedef struct {
    const char *name;
    Value (*function)(Value *args, size_t count);
    size_t min_count, max_count;
} Primitive;

INLINE const Primitive *primitive_of(Value value) { return (Primitive *)(value - TAG_PRIMITIVE); }

extern const Primitive CONTROL_PRIMITIVES[], DATA_PRIMITIVES[], NUMBER_PRIMITIVES[],
    PORT_PRIMITIVES[], STRING_PRIMITIVES[], TABLE_PRIMITIVES[], TEXT_PRIMITIVES[];

#endif
