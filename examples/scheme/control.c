/* Primitives that reach the compiler, the error handlers and the collector. */
#include "compiler.h"
#include "machine.h"
#include "primitives.h"
#include "symbols.h"

static Value call_thunk(Value thunk) { return apply(thunk, NIL); }

PRIMITIVE(eval) { return evaluate(args[0]); }
PRIMITIVE(raise_any) { raise_value(args[0]); }
PRIMITIVE(count_collections) { return fixnum((int64_t)collection_count()); }

/* (%catch thunk handler) */
PRIMITIVE(catch_raised) {
    Value result;
    return protect(call_thunk, args[0], &result) ? result : apply_to_one(args[1], result);
}

PRIMITIVE(set_macro) {
    Symbol *symbol = keep_symbol(args[0]);
    store(&symbol->macro, args[1]);
    return VOID;
}

PRIMITIVE(collect_garbage) {
    bool collected = collect();
    finalizers_run();
    return boolean(collected);
}

const Primitive CONTROL_PRIMITIVES[] = {
    {"eval", eval, 1, 1},
    {"raise", raise_any, 1, 1},
    {"%catch", catch_raised, 2, 2},
    {"%set-macro!", set_macro, 2, 2},
    {"collect", collect_garbage, 0, 0},
    {"collection-count", count_collections, 0, 0},
    {0},
};
