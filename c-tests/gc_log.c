/* The GC log has the line shapes of HotSpot's unified logging, which tools parse. */
#include "capture.h"
#include "log_lines.h"

#define UPTIME "^\\[[0-9]+\\.[0-9]{3}s\\]"
#define INFO(tags) UPTIME "\\[info *\\]\\[" tags " *\\] "
#define LINE(tags) INFO(tags) "GC\\([0-9]+\\) "
#define DURATION " [0-9]+\\.[0-9]+ms$"
#define SIZES " [0-9]+M->[0-9]+M\\([0-9]+M\\)" DURATION

static void open_logged_heap(const char *options) {
    open_heap("log-file=/dev/null,workers=0,stacks=precise,young=16m,heuristics=static,%s",
              options);
    capture_log();
}

static void expect_in_order(const char *const *patterns, size_t count) {
    for (size_t index = 0, line = 0; index < count; index++)
        line = expect_log_line(line, patterns[index]) + 1;
}

static void run_every_kind_of_pause(void) {
    make_table(&roots[0], 300000);
    make_garbage(16 * MB);
    COLLECT(EXPLICIT);
    thin_table(&roots[0], 16);
    run_cycle();
}

static unsigned id_of(size_t line) {
    return (unsigned)strtoul(strstr(log_lines[line], "GC(") + 3, NULL, 10);
}

static void summaries_name_each_pause_and_cycle(void) {
    const char *patterns[] = {
        LINE("gc") "Pause Young \\(Normal\\) \\([A-Za-z1 ]+\\)" SIZES,
        LINE("gc") "Pause Full \\(System.gc\\(\\)\\)" SIZES,
        LINE("gc") "Pause Young \\(Concurrent Start\\) \\(G1 Evacuation Pause\\)" SIZES,
        LINE("gc") "Concurrent Mark Cycle$",
        LINE("gc") "Pause Remark" SIZES,
        LINE("gc") "Pause Cleanup" SIZES,
        LINE("gc") "Concurrent Mark Cycle" DURATION,
        LINE("gc") "Pause Young \\(Mixed\\) \\(G1 Evacuation Pause\\)" SIZES};
    open_logged_heap("log=gc");
    run_every_kind_of_pause();
    expect_in_order(patterns, COUNT_OF(patterns));
    CHECK_THAT(count_log_lines(UPTIME "\\[info\\]\\[gc\\] GC\\("), ==, log_line_count);
    CHECK_THAT(count_log_lines("Pause"), ==, STAT(PAUSES));

    unsigned cycle = id_of(expect_log_line(0, "Concurrent Mark Cycle"));
    CHECK_THAT(id_of(0), ==, 0);
    CHECK_THAT(id_of(expect_log_line(0, "Concurrent Start")) + 1, ==, cycle);
    CHECK_THAT(id_of(expect_log_line(0, "Pause Remark")), ==, cycle);
    CHECK_THAT(id_of(expect_log_line(0, "Pause Cleanup")), ==, cycle);
    CHECK_THAT(id_of(expect_log_line(0, "Mixed")), ==, cycle + 1);
}

static void sizes_are_whole_megabytes_before_after_and_in_all(void) {
    open_logged_heap("log=gc,min-heap=64m,max-heap=64m");
    roots[0] = new_bytes(2 * MB, 0);
    new_bytes(5 * MB, 0);
    COLLECT(ALLOCATION_FAILURE);
    expect_log_line(0, "Pause Young \\(Normal\\) \\(Allocation Failure\\) 7M->2M\\(64M\\)");
}

static void the_detailed_log_gives_the_phases_of_a_young_pause(void) {
    const char *patterns[] = {
        LINE("gc,start") "Pause Young \\(Normal\\) \\(G1 Evacuation Pause\\)$",
        LINE("gc,task") "Using [0-9]+ workers of [0-9]+ for evacuation$",
        LINE("gc,phases") "  Pre Evacuate Collection Set:" DURATION,
        LINE("gc,phases") "  Merge Heap Roots:" DURATION,
        LINE("gc,phases") "  Evacuate Collection Set:" DURATION,
        LINE("gc,phases") "  Post Evacuate Collection Set:" DURATION,
        LINE("gc,phases") "  Other:" DURATION,

        LINE("gc") "Pause Young \\(Normal\\) \\(G1 Evacuation Pause\\)" SIZES,
        LINE("gc,cpu") "User=[0-9.]+s Sys=[0-9.]+s Real=[0-9.]+s$"};
    open_logged_heap("log=gc*");
    roots[0] = new_tree(15);
    COLLECT(YOUNG);
    expect_in_order(patterns, COUNT_OF(patterns));
    CHECK_THAT(count_log_lines("\\[info *\\]"), ==, COUNT_OF(patterns));
}

/* Parsers lose a pause unless its start and summary have one id and one name, and cpu follows. */
static void every_detailed_pause_has_a_start_a_summary_and_a_cpu_line(void) {
    size_t pauses = 0;
    open_logged_heap("log=gc*");
    run_every_kind_of_pause();
    for (size_t start = 0; (start = find_log_line(start, LINE("gc,start"))) != SIZE_MAX; start++) {
        const char *name = strstr(log_lines[start], "GC(");
        size_t summary = expect_log_line(start, LINE("gc") "Pause .*" SIZES);
        CHECK(strstr(log_lines[summary], name));
        CHECK_THAT(expect_log_line(summary, LINE("gc,cpu")), ==, summary + 1);
        CHECK_THAT(id_of(summary + 1), ==, id_of(start));
        pauses++;
    }
    CHECK_THAT(pauses, ==, STAT(PAUSES));
}

static void failed_copies_get_a_line_before_the_summary(void) {
    const char *patterns[] = {LINE("gc") "To-space exhausted$", LINE("gc") "Pause Young .*" SIZES};
    open_logged_heap("log=gc,inject=copy");
    roots[0] = new_tree(16);
    COLLECT(YOUNG);
    expect_in_order(patterns, COUNT_OF(patterns));
}

static void each_heap_writes_its_own_lines_at_once(void) {
    const char *path = scratch_log_file();
    open_heap("log=gc,log-file=%s", path);
    gc_thread_detach(self);
    open_heap("log=off");
    COLLECT(EXPLICIT);
    read_log(path);
    CHECK_THAT(count_log_lines("Pause"), ==, 0);
    close_heap();

    open_heap("log=gc,log-file=%s", path = scratch_log_file());
    COLLECT(EXPLICIT);
    read_log(path);
    expect_log_line(0, INFO("gc") "Using ");
    CHECK_THAT(count_log_lines("GC\\(0\\) Pause Full"), ==, 1);
}

static void collect_and_make_a_mistake(void) {
    open_heap("max-heap=8m");
    COLLECT(EXPLICIT);
    gc_jni_critical_exit(self, NULL);
}

static void standard_error_gets_the_gc_log_and_warnings_apart(void) {
    CHECK(capture_stderr(collect_and_make_a_mistake) == 0);
    check_said("unbalanced");
    check_captured(!strstr(captured, "[gc]"), "no GC log by default");

    setenv("GLEANER_LOG", "off", 1);
    setenv("GLEANER_OPTIONS", "log=gc", 1);
    CHECK(capture_stderr(collect_and_make_a_mistake) == 0);
    check_said("Pause Full");
    check_captured(!strstr(captured, "unbalanced"), "no warning");
}

TEST_MAIN(CASE(summaries_name_each_pause_and_cycle),
          CASE(sizes_are_whole_megabytes_before_after_and_in_all),
          CASE(the_detailed_log_gives_the_phases_of_a_young_pause),
          CASE(every_detailed_pause_has_a_start_a_summary_and_a_cpu_line),
          CASE(failed_copies_get_a_line_before_the_summary),
          CASE(each_heap_writes_its_own_lines_at_once),
          CASE(standard_error_gets_the_gc_log_and_warnings_apart))
