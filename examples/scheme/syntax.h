/* The compiler's first pass: expands macros and resolves names. Its tree is made of records in the
 * heap, so a syntax error leaks nothing. */
#ifndef SCHEME_SYNTAX_H
#define SCHEME_SYNTAX_H

#include "objects.h"

/* Each kind of node, with its parts. */
typedef enum {
    NODE_CONSTANT,   /* value */
    NODE_GLOBAL,     /* symbol */
    NODE_LOCAL,      /* see VARIABLE_*; all uses of a variable share one node */
    NODE_DEFINE,     /* symbol, value */
    NODE_SET_GLOBAL, /* symbol, value */
    NODE_SET_LOCAL,  /* variable, value */
    NODE_IF,         /* test, consequent, alternative */
    NODE_OR,         /* first, second */
    NODE_SEQUENCE,   /* list of nodes */
    NODE_LET,        /* list of variables, list of values, body */
    NODE_LAMBDA,     /* see LAMBDA_* */
    NODE_CALL,       /* procedure, list of arguments */
} NodeKind;

/* The second pass fills in the level (how many lambdas enclose the variable) and the slot. */
enum { VARIABLE_NAME, VARIABLE_IS_ASSIGNED, VARIABLE_LEVEL, VARIABLE_SLOT };
/* LAMBDA_SELF is a variable that holds the closure itself, and gives it its name. */
enum { LAMBDA_SELF, LAMBDA_PARAMETERS, LAMBDA_HAS_REST, LAMBDA_BODY };

INLINE NodeKind kind_of(Value node) { return fixnum_of(load(&((Record *)node)->type)); }
INLINE Value part(Value node, size_t index) { return load(&((Record *)node)->fields[index]); }

INLINE void set_part(Value node, size_t index, Value value) {
    store(&((Record *)node)->fields[index], value);
}

void syntax_start(void);

/* Turns a top-level form into a lambda without parameters. */
Value analyze_top_level(Value form);

#endif
