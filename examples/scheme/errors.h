/* Errors, which unwind with longjmp. An error object is a record of the type `error`, with a
 * message and a list of irritants. */
#ifndef SCHEME_ERRORS_H
#define SCHEME_ERRORS_H

#include "value.h"

#define RAISES _Noreturn __attribute__((cold))

void errors_start(void);

/* Sets `*result` to `body(argument)` and returns true, or to what it raised and returns false. */
bool protect(Value (*body)(Value), Value argument, Value *result);

RAISES void raise_value(Value value);
/* Raises an error object, with no irritant if that is VOID. */
RAISES void fail(const char *message, Value irritant);
RAISES void fail_type(const char *expected, Value value);

/* Raises an error when the C stack runs low. Every recursive function calls it. */
void check_recursion(void);

#endif
