/* Starts the collector and the prelude, then runs what the command line names. */
#include "compiler.h"
#include "machine.h"
#include "primitives.h"
#include "symbols.h"
#include "text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char USAGE[] = "usage: scheme [--gc OPTIONS] (FILE | -e TEXT)...\n";

static const char PRELUDE[] = {
#include "prelude.inc"
    0};

static void define_primitives(void) {
    const Primitive *tables[] = {CONTROL_PRIMITIVES, DATA_PRIMITIVES,  NUMBER_PRIMITIVES,
                                 PORT_PRIMITIVES,    TABLE_PRIMITIVES, STRING_PRIMITIVES,
                                 TEXT_PRIMITIVES};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const Primitive *primitive = tables[i]; primitive->name; primitive++)
            define_global(intern_text(primitive->name), (Value)primitive + TAG_PRIMITIVE);
}

static const char *start(const char *options) {
    Value *stack = machine_start();
    if (!stack) return "no memory for the stack";
    for (size_t i = 0; i < ROOT_COUNT; i++) globals[i] = NIL;
    Roots roots = {globals, ROOT_COUNT, stack, &machine.top};
    const char *failure = collector_start(options, SHAPES, roots);
    if (failure) return failure;
    errors_start();
    ports_start();
    compiler_start();
    define_primitives();
    return NULL;
}

static Value evaluate_all(Value input) {
    Port *port = (Port *)input;
    for (Value form; (form = read_datum(port)) != END_OF_FILE; finalizers_run()) evaluate(form);
    close_port(port);
    return VOID;
}

static Value run_text(Value text) { return evaluate_all((Value)open_input_string(text)); }
static Value run_file(Value path) { return evaluate_all((Value)open_file(path, false)); }

static Value flush_output(Value unused) {
    flush((Port *)globals[ROOT_OUTPUT]);
    return unused;
}

static Value report(Value raised) {
    Port *port = descriptor_port(STDERR_FILENO, true);
    Value arguments[] = {raised, (Value)port};
    put_text(port, "scheme: ");
    apply(load(&((Symbol *)intern_text("display-error"))->global), make_list(arguments, 2));
    flush(port);
    return VOID;
}

/* Runs one source, and reports the error that ends it, if any. */
static bool run(Value (*runner)(Value), const char *source) {
    Value raised, failure;
    bool finished = protect(runner, make_string(source), &raised);
    if (!protect(flush_output, VOID, &failure) && finished) {
        finished = false;
        raised = failure;
    }
    if (!finished && !protect(report, raised, &failure))
        fputs("scheme: failed, and cannot show why\n", stderr);
    return finished;
}

int main(int count, char **arguments) {
    bool has_options = count > 1 && !strcmp(arguments[1], "--gc");
    int next = has_options ? 3 : 1;
    if (next >= count || !strcmp(arguments[count - 1], "-e")) {
        fputs(USAGE, stderr);
        return 2;
    }
    const char *failure = start(has_options ? arguments[2] : NULL);
    if (failure) {
        fprintf(stderr, "scheme: %s\n", failure);
        return EXIT_FAILURE;
    }
    bool ok = run(run_text, PRELUDE);
    while (ok && next < count) {
        const char *argument = arguments[next++];
        ok = strcmp(argument, "-e") ? run(run_file, argument) : run(run_text, arguments[next++]);
    }
    collector_stop();
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
