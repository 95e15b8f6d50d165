#include "machine.h"

#include "numbers.h"
#include "primitives.h"
#include "symbols.h"

#include <stdlib.h>

enum { STACK_SLOTS = 8 << 20 };

Machine machine;
static Value *stack_end;

Value *machine_start(void) {
    /* A frame takes at least one slot, so the returns cannot overflow before the values do. */
    machine.top = malloc(STACK_SLOTS * sizeof(Value));
    machine.returns = malloc(STACK_SLOTS * sizeof(Return));
    if (!machine.top || !machine.returns) return NULL;
    stack_end = machine.top + STACK_SLOTS;
    return machine.top;
}

INLINE void check_room(const Value *top, size_t slots) {
    if (RARELY(slots >= (size_t)(stack_end - top))) fail("stack overflow", VOID);
}

static void push(Value value) {
    check_room(machine.top, 1);
    *machine.top++ = value;
}

static size_t push_arguments(Value list) {
    size_t count = 0;
    for (; list != NIL; list = cdr(list), count++) push(car(list));
    return count;
}

INLINE Value call_primitive(Value procedure, Value *args, size_t count) {
    const Primitive *primitive = primitive_of(procedure);
    if (RARELY(count < primitive->min_count || count > primitive->max_count))
        fail("wrong number of arguments to", procedure);
    return primitive->function(args, count);
}

INLINE Value bound_value(Value symbol) {
    Value value = load(&((Symbol *)symbol)->global);
    if (RARELY(value == UNBOUND)) fail("unbound variable:", symbol);
    return value;
}

INLINE Value *vector_item(Value value, Value index) {
    Vector *vector = expect(value, TYPE_VECTOR);
    return &vector->items[expect_index(index, length_of(vector))];
}

#define LABEL(name) &&name,
#define INLINED_LABEL(name, text, arity) &&name,
#define NEXT goto *labels[(uint8_t)((word = *next++) >> OPCODE_SHIFT)]
#define A (word >> A_SHIFT & OPERAND_MAX)
#define B (word >> B_SHIFT)

/* Allocation is a safepoint, so the stack's top must be written back first. After an error, a top
 * that is out of date does no harm: the slots below it were visited or written since the last
 * pause. */
#define SAVE() (machine.top = top)

/* Calls a procedure with the top `count` values of the stack, and pops them. */
/* clang-format off */
static Value execute(Value procedure, size_t count) {
    static const void *const labels[] = {MACHINE_OPCODES(LABEL) INLINED_OPCODES(INLINED_LABEL)};
    static const Value halt = INSTRUCTION(OP_HALT, 0, 0);
    check_recursion();
    Value accumulator = procedure, word = 0, *top = machine.top, *frame = NULL;
    Return *returns = machine.returns;
    const Value *next = &halt;
    goto call;

HALT:          machine = (Machine){top, returns}; return accumulator;
CONSTANT:      accumulator = load(next++); NEXT;
LOCAL:         accumulator = frame[A]; NEXT;
CAPTURED:      accumulator = load(&((Closure *)frame[B])->captured[A]); NEXT;
GLOBAL:        accumulator = bound_value(load(next++)); NEXT;
UNBOX:         accumulator = load(&((Box *)accumulator)->content); NEXT;
PUSH:          *top++ = accumulator; NEXT;
PUSH_LOCAL:    *top++ = frame[A]; NEXT;
DROP:          top -= A; NEXT;
SET_BOX:       store(&((Box *)*--top)->content, accumulator); goto unspecified;
SET_GLOBAL:    bound_value(load(next)); goto DEFINE;
DEFINE:        SAVE(); define_global(load(next++), accumulator); goto unspecified;
JUMP:          next += A; NEXT;
JUMP_IF_FALSE: if (accumulator == FALSE) next += A; NEXT;
JUMP_IF_TRUE:  if (accumulator != FALSE) next += A; NEXT;
CALL:          count = A; goto call;
RETURN:        top = frame; returns--; next = returns->next; frame = returns->frame; NEXT;

ADD:           SAVE(); accumulator = add(*--top, accumulator); NEXT;
SUBTRACT:      SAVE(); accumulator = subtract(*--top, accumulator); NEXT;
MULTIPLY:      SAVE(); accumulator = multiply(*--top, accumulator); NEXT;
EQUALS:        accumulator = boolean(equals(*--top, accumulator)); NEXT;
LESS:          accumulator = boolean(less(*--top, accumulator)); NEXT;
GREATER:       accumulator = boolean(greater(*--top, accumulator)); NEXT;
AT_MOST:       accumulator = boolean(at_most(*--top, accumulator)); NEXT;
AT_LEAST:      accumulator = boolean(at_least(*--top, accumulator)); NEXT;
IS_SAME:       accumulator = boolean(*--top == accumulator); NEXT;
NOT:           accumulator = boolean(accumulator == FALSE); NEXT;
IS_NULL:       accumulator = boolean(accumulator == NIL); NEXT;
IS_PAIR:       accumulator = boolean(is_pair(accumulator)); NEXT;
CONS:          SAVE(); accumulator = cons(*--top, accumulator); NEXT;
CAR:           accumulator = car(accumulator); NEXT;
CDR:           accumulator = cdr(accumulator); NEXT;
SET_CAR:       set_car(*--top, accumulator); goto unspecified;
SET_CDR:       set_cdr(*--top, accumulator); goto unspecified;
VECTOR_REF:    accumulator = load(vector_item(*--top, accumulator)); NEXT;
VECTOR_SET:    top -= 2; store(vector_item(top[0], top[1]), accumulator); goto unspecified;
RECORD_REF:    top -= 2; accumulator = load(record_field(top[0], top[1], accumulator)); NEXT;
RECORD_SET:    top -= 3; store(record_field(top[0], top[1], top[2]), accumulator); goto unspecified;
unspecified:   accumulator = VOID; NEXT;

BOX: {
    SAVE();
    Box *box = new_object(TYPE_BOX, 0);
    box->content = frame[A];
    frame[A] = (Value)box;
    NEXT;
}

CLOSURE: {
    SAVE();
    Closure *closure = new_object(TYPE_CLOSURE, A);
    closure->code = load(next++);
    for (size_t i = A; i > 0; i--) closure->captured[i - 1] = *--top;
    accumulator = (Value)closure;
    NEXT;
}

APPLY:
    procedure = *--top;
    SAVE();
    count = push_arguments(accumulator);
    top += count;
    accumulator = procedure;
    goto call;

    /* Calls the accumulator with the top `count` values. A RETURN follows every tail call. */
call: {
    Value *args = top - count;
    if (is_primitive(accumulator)) {
        machine = (Machine){top, returns};
        accumulator = call_primitive(accumulator, args, count);
        top = args;
        NEXT;
    }
    const Code *code = (Code *)load(&((Closure *)expect(accumulator, TYPE_CLOSURE))->code);
    check_room(args, code->frame_size);
    if (RARELY(count != code->required || code->has_rest)) {
        if (count < code->required || !code->has_rest)
            fail("wrong number of arguments to", accumulator);
        SAVE();
        args[code->required] = make_list(args + code->required, count - code->required);
        count = code->required + 1;
    }
    if (B) {
        for (size_t i = 0; i < count; i++) frame[i] = args[i];
    } else {
        *returns++ = (Return){next, frame};
        frame = args;
    }
    top = frame + count;
    *top++ = accumulator;
    next = code->words;
    SAVE();
    safepoint(); /* Every loop is a call. */
    NEXT;
}
}
/* clang-format on */

Value apply(Value procedure, Value arguments) {
    return execute(procedure, push_arguments(arguments));
}

Value apply_to_one(Value procedure, Value argument) {
    push(argument);
    return execute(procedure, 1);
}
