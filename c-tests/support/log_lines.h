/* Keeps the lines of the fixture heap's GC log, to be searched with extended regular expressions.
 */
#ifndef LOG_LINES_H
#define LOG_LINES_H

#include "fixture.h"
#include <regex.h>

enum { MAX_LOG_LINES = 1 << 16 };

static char *log_lines[MAX_LOG_LINES];
static _Atomic size_t log_line_count;

static inline void keep_log_line(void *unused, const char *line) {
    (void)unused;
    CHECK(log_line_count < MAX_LOG_LINES);
    log_lines[log_line_count] = strdup(line);
    log_line_count++;
}

static inline void forget_log(void) {
    while (log_line_count > 0) free(log_lines[--log_line_count]);
}

static inline void capture_log(void) {
    forget_log();
    CHECK(gc_heap_on_log(heap, keep_log_line, NULL) == 0);
}

/* Takes the lines from a file instead. */
static inline void read_log(const char *path) {
    char line[1024];
    FILE *file = fopen(path, "r");
    CHECK(file);
    forget_log();
    while (fgets(line, sizeof line, file)) {
        CHECK(strchr(line, '\n'));
        *strchr(line, '\n') = '\0';
        keep_log_line(NULL, line);
    }
    fclose(file);
}

/* The path of an empty file that goes away with the process. */
static inline const char *scratch_log_file(void) {
    static char path[64];
    FILE *file = tmpfile();
    CHECK(file);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    return path;
}

/* The index of the first matching line at or after `from`, or SIZE_MAX. */
static inline size_t find_log_line(size_t from, const char *pattern) {
    regex_t compiled;
    size_t count = log_line_count;
    CHECK(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) == 0);
    while (from < count && regexec(&compiled, log_lines[from], 0, NULL, 0) != 0) from++;
    regfree(&compiled);
    return from < count ? from : SIZE_MAX;
}

static inline size_t count_log_lines(const char *pattern) {
    size_t count = 0;
    for (size_t at = 0; (at = find_log_line(at, pattern)) != SIZE_MAX; at++) count++;
    return count;
}

/* As find_log_line, but a miss prints the log and fails. */
static inline size_t expect_log_line(size_t from, const char *pattern) {
    size_t found = find_log_line(from, pattern);
    if (found != SIZE_MAX) return found;
    for (size_t at = 0; at < log_line_count; at++) fprintf(stderr, "%3zu %s\n", at, log_lines[at]);
    fprintf(stderr, "no line from %zu on matches: %s\n", from, pattern);
    _exit(1);
}

#endif
