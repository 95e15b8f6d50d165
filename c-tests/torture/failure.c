/* Says as much as is known when a check fails or the program crashes. */
#include "model.h"
#include <execinfo.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>

static _Thread_local const char *present_work = "the library's own work";
static _Thread_local Place last_place;

void failure_note_work(const char *work) { present_work = work; }

/* The holder's address is left out: thread-local memory may lie within a scanned stack, and would
 * pin it. */
void failure_note_place(Place place) {
    last_place.root = place.root;
    last_place.holder.node = place.holder.node;
    last_place.index = place.index;
}

static void describe_node(const char *role, const Node *node) {
    fprintf(stderr, "  %s: %s[%zu], %zu bytes, stamp %" PRIx64 ", last audited at %p%s%s%s\n", role,
            node->shape->name, node->length, node->size, node->stamp, (void *)node->seen_at,
            node->pins ? ", held in place" : "", node->hash ? ", hashed" : "",
            node->revivable ? ", revivable" : "");
}

static void describe_context(void) {
    fprintf(stderr, "  during: %s, after %" PRIu64 " pauses\n", present_work, pauses());
    if (last_place.root)
        fprintf(stderr, "  last read: a root of kind %u%s\n", last_place.root->kind,
                last_place.root->pins ? " (a pin)" : "");
    if (!last_place.holder.node || !last_place.holder.node->shape) return;
    fprintf(stderr, "  last read: slot %zu of its holder\n", last_place.index);
    describe_node("holder", last_place.holder.node);
}

/* The first failure keeps the lock, so that later ones do not garble it. */
static void begin_report(void) {
    flockfile(stderr);
    fprintf(stderr, "torture: ");
}

void fail(Ref ref, const char *format, ...) {
    begin_report();
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\n");
    if (ref.object) fprintf(stderr, "  address: %p\n", (void *)ref.object);
    if (ref.node) describe_node("expected", ref.node);
    describe_context();
    _exit(1);
}

static void report_crash(int signal_number, siginfo_t *info, void *context) {
    (void)context;
    begin_report();
    fprintf(stderr, "%s at %p\n", strsignal(signal_number), info->si_addr);
    void *frames[32];
    backtrace_symbols_fd(frames, backtrace(frames, COUNT_OF(frames)), STDERR_FILENO);
    describe_context();
}

void failure_catch_signals(void) {
    struct sigaction action = {.sa_sigaction = report_crash, .sa_flags = SA_SIGINFO | SA_RESETHAND};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
}
