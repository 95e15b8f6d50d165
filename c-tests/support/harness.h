/* Runs each case of a test program in a child process under a watchdog, since many faults show as
 * hangs or aborts. Include it first. With arguments, a program runs only the named cases, in its
 * own process, for a debugger. */
#ifndef HARNESS_H
#define HARNESS_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <gleaner.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WATCHDOG_SECONDS = 120 };

typedef struct {
    const char *name;
    void (*run)(void);
} test_case;

#define CASE(function) {#function, function}

#define CHECK(condition) \
    do { \
        if (!(condition)) { \
            fprintf(stderr, "%s:%d: %s is false (last error: %s)\n", __FILE__, __LINE__, \
                    #condition, gc_last_error()); \
            _exit(1); \
        } \
    } while (0)

/* Compares two integers, and prints both on failure. */
#define CHECK_THAT(left, relation, right) \
    do { \
        long long left_ = (long long)(left), right_ = (long long)(right); \
        if (!(left_ relation right_)) { \
            fprintf(stderr, "%s:%d: %s %s %s is false: %lld against %lld\n", __FILE__, __LINE__, \
                    #left, #relation, #right, left_, right_); \
            _exit(1); \
        } \
    } while (0)

static inline int run_in_child(const test_case *test) {
    fflush(NULL);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(WATCHDOG_SECONDS);
        test->run();
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    if (WIFSIGNALED(status)) fprintf(stderr, "%s: %s\n", test->name, strsignal(WTERMSIG(status)));
    printf("%s %s\n", status == 0 ? "ok    " : "FAILED", test->name);
    return status == 0;
}

static inline int run_cases(const test_case *cases, size_t count, int argc, char **argv) {
    for (int named = 1; named < argc; named++) {
        size_t index = 0;
        while (index < count && strcmp(cases[index].name, argv[named]) != 0) index++;
        CHECK(index < count && "no case has this name");
        cases[index].run();
    }
    if (argc > 1) return 0;
    size_t passed = 0;
    for (size_t index = 0; index < count; index++) passed += (size_t)run_in_child(&cases[index]);
    printf("%zu passed, %zu failed\n", passed, count - passed);
    return passed != count;
}

#define TEST_MAIN(...) \
    int main(int argc, char **argv) { \
        static const test_case cases[] = {__VA_ARGS__}; \
        return run_cases(cases, sizeof cases / sizeof *cases, argc, argv); \
    }

#endif
