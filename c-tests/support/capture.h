/* Runs a child and checks what it wrote to standard error. */
#ifndef CAPTURE_H
#define CAPTURE_H

#include "rungs.h"

#include <signal.h>

static char captured[1 << 16];

/* Runs `body` in a child and leaves its standard error in `captured`. Returns the wait status. */
static inline int capture_stderr(void (*body)(void)) {
    FILE *file = tmpfile();
    int saved = dup(STDERR_FILENO);
    CHECK(file != NULL && saved >= 0 && dup2(fileno(file), STDERR_FILENO) >= 0);
    int status = status_of(body);
    CHECK(dup2(saved, STDERR_FILENO) >= 0 && close(saved) == 0);
    rewind(file);
    captured[fread(captured, 1, sizeof captured - 1, file)] = '\0';
    fclose(file);
    return status;
}

static inline void check_captured(bool holds, const char *expectation) {
    if (holds) return;
    fprintf(stderr, "expected %s, from a child that wrote:\n%s\n", expectation, captured);
    _exit(1);
}

static inline void check_said(const char *text) {
    check_captured(strstr(captured, text) != NULL, text);
}

static inline void check_aborts(void (*body)(void)) {
    int status = capture_stderr(body);
    check_captured(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT, "an abort");
    check_said("gleaner: fatal:");
}

#endif
