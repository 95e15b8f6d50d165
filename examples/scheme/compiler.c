#include "compiler.h"

#include "machine.h"
#include "symbols.h"
#include "syntax.h"

/* The lambda being compiled. It lives on the C stack, which keeps its values alive. */
typedef struct {
    int64_t level;
    Vector *words;
    size_t word_count;
    ListBuilder captured; /* The variables of enclosing lambdas that it uses. */
    size_t self_slot;
    size_t depth, max_depth; /* Slots in use in its frame. */
} Unit;

static void compile(Unit *unit, Value node, bool tail);

static void inline_as(const char *name, Opcode opcode, uint8_t arity) {
    Symbol *symbol = keep_symbol(intern_text(name));
    symbol->opcode = opcode;
    symbol->opcode_arity = arity;
}

#define INLINE_AS(name, text, arity) inline_as(text, OP_##name, arity);

void compiler_start(void) {
    syntax_start();
    INLINED_OPCODES(INLINE_AS)
}

static void emit_word(Unit *unit, Value word) {
    if (unit->word_count == length_of(unit->words)) {
        Vector *longer = make_vector(2 * unit->word_count, VOID);
        copy_values(longer->items, unit->words->items, unit->word_count);
        unit->words = longer;
    }
    store(&unit->words->items[unit->word_count++], word);
}

static Value instruction(Opcode opcode, size_t a, size_t b) {
    if (a > OPERAND_MAX || b > OPERAND_MAX) fail("procedure too large", VOID);
    return INSTRUCTION(opcode, a, b);
}

static void emit(Unit *unit, Opcode opcode, size_t a, size_t b) {
    emit_word(unit, instruction(opcode, a, b));
}

static void emit_with_constant(Unit *unit, Opcode opcode, size_t a, Value constant) {
    emit(unit, opcode, a, 0);
    emit_word(unit, constant);
}

/* Leaves room for a jump, which `land` fills in. */
static size_t reserve_jump(Unit *unit) {
    emit_word(unit, VOID);
    return unit->word_count - 1;
}

static void land(Unit *unit, size_t jump, Opcode opcode) {
    store(&unit->words->items[jump], instruction(opcode, unit->word_count - jump - 1, 0));
}

static void take_slot(Unit *unit) {
    if (++unit->depth > unit->max_depth) unit->max_depth = unit->depth;
}

static bool is_boxed(Value variable) { return part(variable, VARIABLE_IS_ASSIGNED) == TRUE; }
static size_t slot_of(Value variable) { return (size_t)fixnum_of(part(variable, VARIABLE_SLOT)); }

static bool is_own(const Unit *unit, Value variable) {
    return part(variable, VARIABLE_LEVEL) == fixnum(unit->level);
}

static void bind(Unit *unit, Value variable, size_t slot) {
    set_part(variable, VARIABLE_LEVEL, fixnum(unit->level));
    set_part(variable, VARIABLE_SLOT, fixnum((int64_t)slot));
    if (is_boxed(variable)) emit(unit, OP_BOX, slot, 0);
}

static void bind_each(Unit *unit, Value variables, size_t slot) {
    for (; variables != NIL; variables = cdr(variables)) bind(unit, car(variables), slot++);
}

static size_t capture(Unit *unit, Value variable) {
    size_t index = 0;
    for (Value rest = unit->captured.head; rest != NIL; rest = cdr(rest), index++)
        if (car(rest) == variable) return index;
    list_append(&unit->captured, variable);
    return index;
}

/* For an assigned variable, this and push_variable yield its box. */
static void load_variable(Unit *unit, Value variable) {
    if (is_own(unit, variable)) emit(unit, OP_LOCAL, slot_of(variable), 0);
    else emit(unit, OP_CAPTURED, capture(unit, variable), unit->self_slot);
}

static void push_variable(Unit *unit, Value variable) {
    if (is_own(unit, variable)) {
        emit(unit, OP_PUSH_LOCAL, slot_of(variable), 0);
    } else {
        load_variable(unit, variable);
        emit(unit, OP_PUSH, 0, 0);
    }
    take_slot(unit);
}

/* Pushes the values of the first `count` nodes, and returns the nodes that are left. */
static Value push_each(Unit *unit, Value nodes, size_t count) {
    for (; count > 0; count--, nodes = cdr(nodes)) {
        Value node = car(nodes);
        if (kind_of(node) == NODE_LOCAL && !is_boxed(node)) {
            push_variable(unit, node);
        } else {
            compile(unit, node, false);
            emit(unit, OP_PUSH, 0, 0);
            take_slot(unit);
        }
    }
    return nodes;
}

/* Compiles a lambda's body into `unit`, and returns its code. */
static Value assemble(Unit *unit, Value lambda) {
    Value self = part(lambda, LAMBDA_SELF), parameters = part(lambda, LAMBDA_PARAMETERS);
    bool has_rest = part(lambda, LAMBDA_HAS_REST) == TRUE;
    unit->words = make_vector(16, VOID);
    unit->captured = (ListBuilder)EMPTY_LIST_BUILDER;
    unit->self_slot = unit->depth = list_length(parameters);
    take_slot(unit);
    bind_each(unit, parameters, 0);
    if (self != FALSE) bind(unit, self, unit->self_slot);
    compile(unit, part(lambda, LAMBDA_BODY), true);
    emit(unit, OP_RETURN, 0, 0);

    Code *code = new_object(TYPE_CODE, unit->word_count);
    code->name = self == FALSE ? FALSE : part(self, VARIABLE_NAME);
    code->required = (uint32_t)(unit->self_slot - has_rest);
    code->has_rest = has_rest;
    code->frame_size = unit->max_depth;
    copy_values(code->words, unit->words->items, unit->word_count);
    return (Value)code;
}

static Value close_over_nothing(Value code) {
    Closure *closure = new_object(TYPE_CLOSURE, 0);
    closure->code = code;
    return (Value)closure;
}

static void compile_lambda(Unit *unit, Value lambda) {
    Unit inner = {.level = unit->level + 1};
    Value code = assemble(&inner, lambda), captured = inner.captured.head;
    size_t count = list_length(captured);
    for (; captured != NIL; captured = cdr(captured)) push_variable(unit, car(captured));
    if (count) emit_with_constant(unit, OP_CLOSURE, count, code);
    else emit_with_constant(unit, OP_CONSTANT, 0, close_over_nothing(code));
}

static void compile_call(Unit *unit, Value procedure, Value arguments, bool tail) {
    size_t count = list_length(arguments);
    const Symbol *name = kind_of(procedure) == NODE_GLOBAL ? (Symbol *)part(procedure, 0) : NULL;
    if (name && name->opcode && name->opcode_arity == count) {
        compile(unit, car(push_each(unit, arguments, count - 1)), false);
        emit(unit, name->opcode, 0, tail);
    } else {
        push_each(unit, arguments, count);
        compile(unit, procedure, false);
        emit(unit, OP_CALL, count, tail);
    }
}

static void compile_if(Unit *unit, Value node, bool tail) {
    compile(unit, part(node, 0), false);
    size_t to_alternative = reserve_jump(unit);
    compile(unit, part(node, 1), tail);
    size_t to_end = reserve_jump(unit);
    land(unit, to_alternative, OP_JUMP_IF_FALSE);
    compile(unit, part(node, 2), tail);
    land(unit, to_end, tail ? OP_RETURN : OP_JUMP);
}

static void compile_or(Unit *unit, Value node, bool tail) {
    compile(unit, part(node, 0), false);
    size_t to_end = reserve_jump(unit);
    compile(unit, part(node, 1), tail);
    land(unit, to_end, OP_JUMP_IF_TRUE);
}

static void compile_let(Unit *unit, Value node, bool tail) {
    size_t count = list_length(part(node, 0));
    push_each(unit, part(node, 1), count);
    bind_each(unit, part(node, 0), unit->depth - count);
    compile(unit, part(node, 2), tail);
    if (count && !tail) emit(unit, OP_DROP, count, 0);
}

static void compile_sequence(Unit *unit, Value nodes, bool tail) {
    if (nodes == NIL) emit_with_constant(unit, OP_CONSTANT, 0, VOID);
    for (; nodes != NIL; nodes = cdr(nodes)) compile(unit, car(nodes), tail && cdr(nodes) == NIL);
}

/* The code leaves the node's value in the accumulator, and the stack as it found it. */
static void compile(Unit *unit, Value node, bool tail) {
    check_recursion();
    size_t depth = unit->depth;
    NodeKind kind = kind_of(node);
    switch (kind) {
    case NODE_CONSTANT:
    case NODE_GLOBAL:
        emit_with_constant(unit, kind == NODE_GLOBAL ? OP_GLOBAL : OP_CONSTANT, 0, part(node, 0));
        break;
    case NODE_LOCAL:
        load_variable(unit, node);
        if (is_boxed(node)) emit(unit, OP_UNBOX, 0, 0);
        break;
    case NODE_DEFINE:
    case NODE_SET_GLOBAL:
        compile(unit, part(node, 1), false);
        emit_with_constant(unit, kind == NODE_DEFINE ? OP_DEFINE : OP_SET_GLOBAL, 0, part(node, 0));
        break;
    case NODE_SET_LOCAL:
        push_variable(unit, part(node, 0));
        compile(unit, part(node, 1), false);
        emit(unit, OP_SET_BOX, 0, 0);
        break;
    case NODE_IF:
        compile_if(unit, node, tail);
        break;
    case NODE_OR:
        compile_or(unit, node, tail);
        break;
    case NODE_SEQUENCE:
        compile_sequence(unit, part(node, 0), tail);
        break;
    case NODE_LET:
        compile_let(unit, node, tail);
        break;
    case NODE_LAMBDA:
        compile_lambda(unit, node);
        break;
    case NODE_CALL:
        compile_call(unit, part(node, 0), part(node, 1), tail);
        break;
    }
    unit->depth = depth;
}

Value evaluate(Value form) {
    Unit unit = {0};
    return apply(close_over_nothing(assemble(&unit, analyze_top_level(form))), NIL);
}
