/* The bytecode machine: an accumulator and a stack of values. A call's frame holds its arguments,
 * then its closure, then its `let` variables and temporaries. */
#ifndef SCHEME_MACHINE_H
#define SCHEME_MACHINE_H

#include "objects.h"

/* An instruction has two operands, `a` and `b`. Those marked K are followed by a constant.
 * OP_HALT comes first, so that 0 can stand for no instruction. */
/* clang-format off */
#define MACHINE_OPCODES(X) \
    X(HALT) \
    X(CONSTANT)      /* K */ \
    X(LOCAL)         /* slot a of the frame */ \
    X(CAPTURED)      /* variable a of the closure in slot b */ \
    X(GLOBAL)        /* K, a symbol */ \
    X(UNBOX) \
    X(PUSH) \
    X(PUSH_LOCAL)    /* slot a */ \
    X(DROP)          /* a slots */ \
    X(BOX)           /* puts slot a in a box */ \
    X(SET_BOX)       /* pops the box */ \
    X(SET_GLOBAL)    /* K */ \
    X(DEFINE)        /* K */ \
    X(CLOSURE)       /* K, the code; pops a variables */ \
    X(JUMP)          /* skips a words */ \
    X(JUMP_IF_FALSE) \
    X(JUMP_IF_TRUE) \
    X(CALL)          /* with a arguments; a tail call if b */ \
    X(RETURN)

/* Procedures that compile to one instruction, with their arity. The last argument is in the
 * accumulator, the others are on the stack, and b says whether the call is in tail position. */
#define INLINED_OPCODES(X) \
    X(ADD, "+", 2) X(SUBTRACT, "-", 2) X(MULTIPLY, "*", 2) X(EQUALS, "=", 2) \
    X(LESS, "<", 2) X(GREATER, ">", 2) X(AT_MOST, "<=", 2) X(AT_LEAST, ">=", 2) \
    X(IS_SAME, "eq?", 2) X(NOT, "not", 1) X(IS_NULL, "null?", 1) X(IS_PAIR, "pair?", 1) \
    X(CONS, "cons", 2) X(CAR, "car", 1) X(CDR, "cdr", 1) \
    X(SET_CAR, "set-car!", 2) X(SET_CDR, "set-cdr!", 2) \
    X(VECTOR_REF, "vector-ref", 2) X(VECTOR_SET, "vector-set!", 3) \
    X(RECORD_REF, "%record-ref", 3) X(RECORD_SET, "%record-set!", 4) X(APPLY, "%apply", 2)
/* clang-format on */

#define OPCODE(name) OP_##name,
#define INLINED_OPCODE(name, text, arity) OP_##name,
typedef enum { MACHINE_OPCODES(OPCODE) INLINED_OPCODES(INLINED_OPCODE) } Opcode;

enum { OPERAND_BITS = 24, OPERAND_MAX = (1 << OPERAND_BITS) - 1 };
enum { OPCODE_SHIFT = 8, A_SHIFT = 16, B_SHIFT = A_SHIFT + OPERAND_BITS };

/* The low bit makes it an integer to the collector. */
#define INSTRUCTION(opcode, a, b) \
    ((Value)(b) << B_SHIFT | (Value)(a) << A_SHIFT | (Value)(opcode) << OPCODE_SHIFT | 1)

/* Where a call returns to. The closure in the caller's frame keeps that code alive. */
typedef struct {
    const Value *next;
    Value *frame;
} Return;

/* The running machine keeps these in registers, and writes them back before it calls out. */
typedef struct {
    Value *top; /* The collector visits the stack up to here. */
    Return *returns;
} Machine;
extern Machine machine;

/* Returns the bottom of the stack, or NULL if there is no memory for it. */
Value *machine_start(void);

/* Calls a procedure with a list of arguments. */
Value apply(Value procedure, Value arguments);
/* It does not allocate, so an error handler can start while memory is out. */
Value apply_to_one(Value procedure, Value argument);

#endif
