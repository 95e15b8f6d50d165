/* Reads the report of alloc-trace=on from the captured log. */
#ifndef TRACE_REPORT_H
#define TRACE_REPORT_H

#include "log_lines.h"

typedef enum { SHARED, SHARED_GC, TLAB, GCLAB, COLUMN_COUNT } trace_column;

enum { LABEL_WIDTH = 23, COLUMN_WIDTH = 12 };

static inline size_t report_cell(size_t line, trace_column column) {
    CHECK_THAT(strlen(log_lines[line]), ==, LABEL_WIDTH + COLUMN_COUNT * COLUMN_WIDTH);
    return strtoul(log_lines[line] + LABEL_WIDTH + column * COLUMN_WIDTH, NULL, 10);
}

static inline size_t report_count(trace_column column) {
    return report_cell(expect_log_line(0, "^ +# "), column);
}

/* Sums the rows under `title` whose lower bound is at least `least` and below `limit`. */
static inline size_t report_histogram(const char *title, trace_column column, size_t least,
                                      size_t limit) {
    size_t sum = 0, low, high;
    for (size_t line = expect_log_line(0, title) + 1;
         line < log_line_count && sscanf(log_lines[line], "%zu - %zu:", &low, &high) == 2; line++)
        if (low >= least && low < limit) sum += report_cell(line, column);
    return sum;
}

static inline size_t report_sizes(trace_column column, size_t least, size_t limit) {
    return report_histogram("Sizes histogram", column, least, limit);
}

#endif
