/* The compiler's second pass: turns the tree into code for the machine. */
#ifndef SCHEME_COMPILER_H
#define SCHEME_COMPILER_H

#include "value.h"

void compiler_start(void);

/* Compiles a top-level form and runs it. */
Value evaluate(Value form);

#endif
