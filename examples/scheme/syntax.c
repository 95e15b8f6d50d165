/* A `scope` is a list of the variables in sight, innermost first. */
#include "syntax.h"

#include "machine.h"
#include "symbols.h"

typedef enum { NO_KEYWORD, QUOTE, IF, OR, BEGIN, DEFINE, SET, LAMBDA, LET, KEYWORD_COUNT } Keyword;

static const struct {
    const char *name;
    size_t min_operands, max_operands;
} KEYWORDS[KEYWORD_COUNT] = {
    [QUOTE] = {"quote", 1, 1},          [IF] = {"if", 2, 3},
    [OR] = {"or", 0, SIZE_MAX},         [BEGIN] = {"begin", 0, SIZE_MAX},
    [DEFINE] = {"define", 2, SIZE_MAX}, [SET] = {"set!", 2, 2},
    [LAMBDA] = {"lambda", 2, SIZE_MAX}, [LET] = {"let", 2, SIZE_MAX},
};

#define NODE(kind, ...) \
    make_record(fixnum(kind), (Value[]){__VA_ARGS__}, COUNT_OF(((Value[]){__VA_ARGS__})))

static Value analyze(Value form, Value scope);

void syntax_start(void) {
    for (Keyword keyword = QUOTE; keyword < KEYWORD_COUNT; keyword++)
        keep_symbol(intern_text(KEYWORDS[keyword].name))->keyword = keyword;
}

static Value make_variable(Value name) {
    expect(name, TYPE_SYMBOL);
    return NODE(NODE_LOCAL, name, FALSE, fixnum(0), fixnum(0));
}

static Value look_up(Value name, Value scope) {
    for (; scope != NIL; scope = cdr(scope))
        if (part(car(scope), VARIABLE_NAME) == name) return car(scope);
    return FALSE;
}

static Value extend(Value scope, Value variables) {
    for (; variables != NIL; variables = cdr(variables)) scope = cons(car(variables), scope);
    return scope;
}

/* The symbol that heads a form, unless a variable hides it. */
static Symbol *head_of(Value form, Value scope) {
    if (!is_pair(form) || !has_type(car(form), TYPE_SYMBOL)) return NULL;
    return look_up(car(form), scope) == FALSE ? (Symbol *)car(form) : NULL;
}

static Keyword keyword_of(Value form, Value scope) {
    Symbol *head = head_of(form, scope);
    if (!head || !head->keyword) return NO_KEYWORD;
    size_t count = list_length(cdr(form));
    if (count < KEYWORDS[head->keyword].min_operands ||
        count > KEYWORDS[head->keyword].max_operands)
        fail("bad syntax:", form);
    return head->keyword;
}

static Value expand(Value form, Value scope) {
    for (Symbol *head; (head = head_of(form, scope)) && load(&head->macro) != FALSE;)
        form = apply(load(&head->macro), cdr(form));
    return form;
}

static Value analyze_each(Value forms, Value scope) {
    ListBuilder nodes = EMPTY_LIST_BUILDER;
    for (; forms != NIL; forms = cdr(forms)) list_append(&nodes, analyze(car(forms), scope));
    return nodes.head;
}

static Value defined_name(Value operands) {
    Value target = car(operands), name = is_pair(target) ? car(target) : target;
    return (Value)expect(name, TYPE_SYMBOL);
}

/* Expands the forms of a body and splices its `begin`s, to find what it defines. */
static void scan_body(Value body, Value *scope, ListBuilder *forms, ListBuilder *variables) {
    check_recursion();
    for (; body != NIL; body = cdr(body)) {
        Value form = expand(car(body), *scope);
        Keyword keyword = keyword_of(form, *scope);
        if (keyword == BEGIN) scan_body(cdr(form), scope, forms, variables);
        else list_append(forms, form);
        if (keyword != DEFINE) continue;
        Value variable = make_variable(defined_name(cdr(form)));
        list_append(variables, variable);
        *scope = cons(variable, *scope);
    }
}

/* A body is a `let` of the names that it defines, in which each `define` assigns. */
static Value analyze_body(Value body, Value scope) {
    ListBuilder forms = EMPTY_LIST_BUILDER, variables = EMPTY_LIST_BUILDER;
    scan_body(body, &scope, &forms, &variables);
    Value sequence = NODE(NODE_SEQUENCE, analyze_each(forms.head, scope)), values = NIL;
    for (size_t i = list_length(variables.head); i > 0; i--)
        values = cons(NODE(NODE_CONSTANT, VOID), values);
    return NODE(NODE_LET, variables.head, values, sequence);
}

static Value analyze_lambda(Value self, Value names, Value body, Value scope) {
    ListBuilder parameters = EMPTY_LIST_BUILDER;
    for (; is_pair(names); names = cdr(names)) list_append(&parameters, make_variable(car(names)));
    if (names != NIL) list_append(&parameters, make_variable(names));
    body = analyze_body(body, extend(scope, parameters.head));
    return NODE(NODE_LAMBDA, self, parameters.head, boolean(names != NIL), body);
}

/* A named let is a call to a lambda that can see itself. */
static Value analyze_let(Value operands, Value scope) {
    Value self = has_type(car(operands), TYPE_SYMBOL) ? make_variable(car(operands)) : FALSE;
    if (self != FALSE) operands = cdr(operands);
    ListBuilder names = EMPTY_LIST_BUILDER, values = EMPTY_LIST_BUILDER;
    for (Value bindings = car(operands); bindings != NIL; bindings = cdr(bindings)) {
        Value binding = car(bindings);
        if (list_length(binding) != 2) fail("bad binding:", binding);
        list_append(&names, car(binding));
        list_append(&values, analyze(car(cdr(binding)), scope));
    }
    Value inner = self == FALSE ? scope : cons(self, scope);
    Value lambda = analyze_lambda(self, names.head, cdr(operands), inner);
    if (self == FALSE)
        return NODE(NODE_LET, part(lambda, LAMBDA_PARAMETERS), values.head,
                    part(lambda, LAMBDA_BODY));
    if (part(self, VARIABLE_IS_ASSIGNED) == TRUE)
        fail("cannot assign to a named let:", part(self, VARIABLE_NAME));
    return NODE(NODE_CALL, lambda, values.head);
}

static Value assignment(NodeKind global_kind, Value name, Value value, Value scope) {
    Value variable = look_up(name, scope);
    if (variable != FALSE) {
        set_part(variable, VARIABLE_IS_ASSIGNED, TRUE);
        return NODE(NODE_SET_LOCAL, variable, value);
    }
    Symbol *symbol = expect(name, TYPE_SYMBOL);
    if (load(&symbol->global) != UNBOUND) symbol->opcode = 0; /* No longer the built-in one. */
    return NODE(global_kind, name, value);
}

static Value analyze_define(Value operands, Value scope) {
    Value name = defined_name(operands), target = car(operands);
    if (scope != NIL && look_up(name, scope) == FALSE) fail("misplaced definition of", name);
    Value value = is_pair(target)
                      ? analyze_lambda(make_variable(name), cdr(target), cdr(operands), scope)
                      : analyze(car(cdr(operands)), scope);
    return assignment(NODE_DEFINE, name, value, scope);
}

static Value analyze_or(Value operands, Value scope) {
    if (operands == NIL) return NODE(NODE_CONSTANT, FALSE);
    Value first = analyze(car(operands), scope);
    return cdr(operands) == NIL ? first : NODE(NODE_OR, first, analyze_or(cdr(operands), scope));
}

static Value analyze_if(Value operands, Value scope) {
    Value nodes = analyze_each(operands, scope), rest = cdr(cdr(nodes));
    Value alternative = rest == NIL ? NODE(NODE_CONSTANT, VOID) : car(rest);
    return NODE(NODE_IF, car(nodes), car(cdr(nodes)), alternative);
}

static Value analyze(Value form, Value scope) {
    check_recursion();
    form = expand(form, scope);
    if (has_type(form, TYPE_SYMBOL)) {
        Value variable = look_up(form, scope);
        return variable != FALSE ? variable : NODE(NODE_GLOBAL, form);
    }
    if (!is_pair(form)) return NODE(NODE_CONSTANT, form);
    Value operands = cdr(form);
    switch (keyword_of(form, scope)) {
    case QUOTE:
        return NODE(NODE_CONSTANT, car(operands));
    case IF:
        return analyze_if(operands, scope);
    case OR:
        return analyze_or(operands, scope);
    case BEGIN:
        return NODE(NODE_SEQUENCE, analyze_each(operands, scope));
    case DEFINE:
        return analyze_define(operands, scope);
    case SET:
        return assignment(NODE_SET_GLOBAL, car(operands), analyze(car(cdr(operands)), scope),
                          scope);
    case LAMBDA:
        return analyze_lambda(FALSE, car(operands), cdr(operands), scope);
    case LET:
        return analyze_let(operands, scope);
    default:
        return NODE(NODE_CALL, analyze(car(form), scope), analyze_each(operands, scope));
    }
}

Value analyze_top_level(Value form) {
    return NODE(NODE_LAMBDA, FALSE, NIL, FALSE, analyze(form, NIL));
}
