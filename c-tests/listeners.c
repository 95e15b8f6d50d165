/* The event and log callbacks, and pause percentiles. */
#include "capture.h"
#include "log_lines.h"

#include <math.h>

enum { MAX_PAUSES = 1 << 16 };

static uint64_t events[GC_EVENT_MARKING_CYCLE + 1], pauses[MAX_PAUSES];
static size_t pause_count;

static void record_event(void *data, gc_event event, uint64_t nanoseconds) {
    CHECK(data == events && event < COUNT_OF(events) && pause_count < MAX_PAUSES);
    events[event]++;
    if (event == GC_EVENT_MARKING_CYCLE) return;
    pauses[pause_count++] = nanoseconds;
    CHECK_THAT(STAT(PAUSES), ==, pause_count);
}

static void cause_every_kind_of_pause(void) {
    for (int round = 0; round < 3; round++) {
        make_table(&roots[0], 50000);
        collect(GC_CAUSE_YOUNG);
        COLLECT(EXPLICIT);
        thin_table(&roots[0], 10);
        run_cycle_with(NULL);
    }
    CHECK(gc_heap_stop_collecting(heap) == 0);
    finish_cycle_with(NULL);
}

ON_RUNGS(events_agree_with_the_statistics, ANY, "") {
    CHECK(gc_heap_on_event(heap, record_event, events) == 0);
    cause_every_kind_of_pause();
    CHECK_THAT(events[GC_EVENT_FULL_PAUSE], ==, STAT(FULL_COLLECTIONS));
    CHECK_THAT(events[GC_EVENT_MIXED_PAUSE], ==, STAT(MIXED_COLLECTIONS));
    CHECK_THAT(events[GC_EVENT_YOUNG_PAUSE] + events[GC_EVENT_MIXED_PAUSE], ==,
               STAT(YOUNG_COLLECTIONS));
    CHECK_THAT(events[GC_EVENT_MARKING_CYCLE], ==, STAT(MARKING_CYCLES));
    if (rung_is(STEPPED)) CHECK_THAT(events[GC_EVENT_MARKING_PAUSE], >=, 3);
    uint64_t total = 0;
    for (size_t index = 0; index < pause_count; index++) total += pauses[index];
    CHECK_THAT(total, ==, STAT(PAUSE_TOTAL_NS));

    CHECK(gc_heap_on_event(heap, NULL, NULL) == 0);
    COLLECT(EXPLICIT);
    CHECK_THAT(STAT(PAUSES), >, pause_count);
}

static int by_value(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void percentiles_match_the_pauses_within_one_percent(void) {
    open_heap("workers=0,young=16m");
    CHECK_THAT(gc_heap_pause_percentile(heap, 50), ==, 0);
    CHECK(gc_heap_on_event(heap, record_event, events) == 0);
    for (unsigned round = 0; pause_count < 101; round++) {
        roots[0] = new_tree(round % 14);
        COLLECT(YOUNG);
    }
    qsort(pauses, pause_count, sizeof *pauses, by_value);
    static const double percents[] = {0, 10, 50, 90, 99, 100};
    for (size_t index = 0; index < COUNT_OF(percents); index++) {
        size_t rank = (size_t)fmax(1, ceil(percents[index] / 100 * (double)pause_count));
        uint64_t exact = pauses[rank - 1], given = gc_heap_pause_percentile(heap, percents[index]);
        CHECK_THAT(given, >=, exact - exact / 100);
        CHECK_THAT(given, <=, exact + exact / 100);
    }
    CHECK_THAT(pauses[pause_count - 1], ==, STAT(PAUSE_MAX_NS));
    CHECK(gc_heap_pause_percentile(heap, 100.5) == 0 && error_says("100.5"));
    CHECK(gc_heap_pause_percentile(heap, -1) == 0 && gc_heap_pause_percentile(heap, NAN) == 0);
}

static void keep_line_alone(void *data, const char *line) {
    CHECK(!atomic_exchange((atomic_bool *)data, true) && "one call at a time");
    CHECK(line[0] == '[' && !strchr(line, '\n'));
    keep_log_line(NULL, line);
    *(atomic_bool *)data = false;
}

ON_RUNGS(the_log_callback_gets_whole_lines_one_at_a_time, ANY, "log=gc*,log-file=/dev/null") {
    static atomic_bool inside;
    CHECK(gc_thread_set_name(self, "two\nlines \"\xff") == 0);
    CHECK(gc_heap_on_log(heap, keep_line_alone, &inside) == 0);
    cause_every_kind_of_pause();
    CHECK_THAT(count_log_lines("\\[gc *\\] GC\\([0-9]+\\) Pause Full .*ms$"), ==,
               STAT(FULL_COLLECTIONS));
}

static void log_to_the_callback_then_to_stderr(void) {
    open_heap("log=gc");
    capture_log();
    COLLECT(EXPLICIT);
    CHECK(gc_heap_on_log(heap, NULL, NULL) == 0);
    COLLECT(YOUNG);
    CHECK(count_log_lines("Pause Full") == 1 && count_log_lines("Pause Young") == 0);
}

static void the_log_callback_replaces_the_file_until_it_is_removed(void) {
    check_captured(capture_stderr(log_to_the_callback_then_to_stderr) == 0, "success");
    check_said("Pause Young");
    check_captured(!strstr(captured, "Pause Full"), "no line twice");
}

static void the_log_option_still_sets_the_detail(void) {
    open_heap("log=off");
    capture_log();
    COLLECT(EXPLICIT);
    CHECK_THAT(log_line_count, ==, 0);
}

TEST_MAIN(CASE(events_agree_with_the_statistics),
          CASE(percentiles_match_the_pauses_within_one_percent),
          CASE(the_log_callback_gets_whole_lines_one_at_a_time),
          CASE(the_log_callback_replaces_the_file_until_it_is_removed),
          CASE(the_log_option_still_sets_the_detail))
