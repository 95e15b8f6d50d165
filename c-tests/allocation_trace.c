/* The report of alloc-trace=on has the layout of Shenandoah's allocation tracker. */
#include "trace_report.h"

enum { LARGE_OBJECTS = 10 };

static uint64_t tlab_refills, tlab_bytes, gclab_refills;

static void run_traced(const char *options) {
    const char *path = scratch_log_file();
    open_heap("young=8m,log-file=%s,%s", path, options);
    for (int index = 0; index < LARGE_OBJECTS; index++) new_bytes(MB, 0);
    roots[0] = new_tree(15);
    make_garbage(20 * MB);
    tlab_refills = STAT(TLAB_REFILLS);
    tlab_bytes = STAT(TLAB_BYTES);
    gclab_refills = STAT(GCLAB_REFILLS);
    read_log(path);
    CHECK_THAT(log_line_count, ==, 0);
    close_heap();
    read_log(path);
}

/* Checks consecutive power-of-two rows, of which the first and the last are used. */
static size_t check_histogram(size_t line) {
    size_t low = strtoul(log_lines[line], NULL, 10), totals[64], rows = 0;
    CHECK((low & (low - 1)) == 0);
    for (; line < log_line_count && *log_lines[line]; line++, rows++) {
        char label[64];
        size_t high = low ? 2 * low : 1;
        snprintf(label, sizeof label, " %9zu - %9zu:", low, high);
        CHECK(strncmp(log_lines[line], label, LABEL_WIDTH) == 0);
        totals[rows] = 0;
        for (trace_column column = 0; column < COLUMN_COUNT; column++)
            totals[rows] += report_cell(line, column);
        low = high;
    }
    CHECK(rows > 0 && totals[0] > 0 && totals[rows - 1] > 0);
    return line;
}

static void the_blocks_come_in_order_and_in_columns(void) {
    const char *opening[] = {"^ {29}Shared   Shared GC        TLAB       GCLAB$",
                             "^ Counts:$",
                             "^ {22}#( +[0-9]+){4}$",
                             "^$",
                             "^ Latency summary:$",
                             "^ {15}sum, ms:( +[0-9]+){4}$",
                             "^$",
                             "^ Sizes summary:$",
                             "^ {16}sum, M:( +[0-9]+){4}$",
                             "^$",
                             "^ Latency histogram \\(time in microseconds\\):$"};
    size_t line = 0;
    run_traced("alloc-trace=on");
    for (; line < COUNT_OF(opening); line++)
        CHECK_THAT(expect_log_line(line, opening[line]), ==, line);
    line = check_histogram(line);
    CHECK_THAT(expect_log_line(line, "^ Sizes histogram \\(size in bytes\\):$"), ==, line + 1);
    CHECK_THAT(check_histogram(line + 2), ==, log_line_count);
}

static void the_figures_agree_with_each_other_and_the_statistics(void) {
    run_traced("alloc-trace=on");
    for (trace_column column = 0; column < COLUMN_COUNT; column++) {
        CHECK_THAT(report_sizes(column, 0, SIZE_MAX), ==, report_count(column));
        CHECK_THAT(report_histogram("Latency histogram", column, 0, SIZE_MAX), ==,
                   report_count(column));
    }
    CHECK_THAT(report_count(TLAB), ==, tlab_refills);
    CHECK_THAT(report_count(GCLAB), ==, gclab_refills);
    CHECK_THAT(report_sizes(SHARED, MB, 2 * MB), ==, LARGE_OBJECTS);
    size_t sums = expect_log_line(0, "sum, M:");
    CHECK_THAT(report_cell(sums, SHARED), ==, LARGE_OBJECTS);
    CHECK_THAT(report_cell(sums, TLAB), ==, tlab_bytes / MB);
}

static void there_is_no_report_unless_asked_for(void) {
    run_traced("");
    CHECK_THAT(log_line_count, ==, 0);
}

TEST_MAIN(CASE(the_blocks_come_in_order_and_in_columns),
          CASE(the_figures_agree_with_each_other_and_the_statistics),
          CASE(there_is_no_report_unless_asked_for))
