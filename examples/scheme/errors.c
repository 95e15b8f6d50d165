#include "errors.h"

#include "machine.h"
#include "symbols.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { MAX_C_STACK_BYTES = 8 << 20 };

static jmp_buf *handler;
static uintptr_t c_stack_limit;

static Value make_error(const char *message, Value irritant) {
    Value fields[] = {make_string(message), irritant == VOID ? NIL : cons(irritant, NIL)};
    return make_record(intern_text("error"), fields, COUNT_OF(fields));
}

void errors_start(void) {
    struct rlimit stack;
    if (getrlimit(RLIMIT_STACK, &stack) || stack.rlim_cur > MAX_C_STACK_BYTES)
        stack.rlim_cur = MAX_C_STACK_BYTES;
    c_stack_limit = (uintptr_t)__builtin_frame_address(0) - stack.rlim_cur / 2;
    globals[ROOT_OUT_OF_MEMORY] = make_error("out of memory", VOID);
}

bool protect(Value (*body)(Value), Value argument, Value *result) {
    jmp_buf here, *outer = handler;
    Machine saved = machine;
    Checkpoint checkpoint;
    checkpoint_save(&checkpoint);
    if (setjmp(here)) {
        /* This leaves the critical sections that the error cut short. */
        checkpoint_restore(&checkpoint);
        handler = outer;
        machine = saved;
        *result = globals[ROOT_RAISED];
        globals[ROOT_RAISED] = VOID;
        return false;
    }
    handler = &here;
    *result = body(argument);
    handler = outer;
    return true;
}

void raise_value(Value value) {
    if (!handler) {
        fputs("scheme: an error was raised outside any program\n", stderr);
        exit(EXIT_FAILURE);
    }
    globals[ROOT_RAISED] = value;
    longjmp(*handler, 1);
}

void fail(const char *message, Value irritant) { raise_value(make_error(message, irritant)); }

void fail_type(const char *expected, Value value) {
    char message[64];
    snprintf(message, sizeof message, "not a %s:", expected);
    fail(message, value);
}

void check_recursion(void) {
    if ((uintptr_t)__builtin_frame_address(0) < c_stack_limit) fail("nested too deeply", VOID);
}
