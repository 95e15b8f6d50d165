/* Heap options as people type them, in the call and in GLEANER_OPTIONS. */
#include "log_lines.h"

static uint64_t stat_with(const char *options, gc_stat stat) {
    gc_heap *made = gc_heap_create(options);
    if (!made) fprintf(stderr, "refused: %s\n", options);
    CHECK(made);
    uint64_t value = gc_heap_stat(made, stat);
    gc_heap_destroy(made);
    return value;
}

static uint64_t max_heap_with(const char *options) {
    return stat_with(options, GC_STAT_MAX_HEAP_BYTES);
}

static void check_refused(const char *options, const char *key, const char *value) {
    bool refused = !gc_heap_create(options);
    if (refused && strstr(gc_last_error(), key) && strstr(gc_last_error(), value)) return;
    fprintf(stderr, "\"%s\" gave: %s\n", options, refused ? gc_last_error() : "a heap");
    CHECK(!"refused with a message that quotes the key and the value");
}

static void null_and_empty_give_the_defaults(void) {
    CHECK_THAT(max_heap_with(NULL), >=, 64 * MB);
    CHECK_THAT(max_heap_with(""), ==, max_heap_with(NULL));
    CHECK_THAT(max_heap_with("  "), ==, max_heap_with(NULL));
}

static void sizes_are_binary(void) {
    const char *spellings[] = {"64m",    "64M",    "64mb",     "64MB",     "64MiB",  "64mib",
                               "64 MiB", "65536k", "65536KiB", "67108864", "0.0625g"};
    for (size_t index = 0; index < COUNT_OF(spellings); index++) {
        char options[64];
        snprintf(options, sizeof options, "max-heap=%s", spellings[index]);
        CHECK_THAT(max_heap_with(options), ==, 64 * MB);
    }
    CHECK_THAT(max_heap_with("max-heap=2G"), ==, 2048 * MB);
    CHECK_THAT(max_heap_with("max-heap=1m"), ==, MB);
}

static void case_spaces_and_a_trailing_comma_do_not_matter(void) {
    open_heap("  MAX-HEAP = 32M , Mode=EPSILON,\tTlab =On, ");
    CHECK_THAT(STAT(MAX_HEAP_BYTES), ==, 32 * MB);
    CHECK_THAT(gc_collect(GC_CAUSE_EXPLICIT), ==, GC_OUTCOME_IGNORED);
}

static void every_documented_value_gives_a_working_heap(void) {
    const char *options[] = {"min-heap=8m",
                             "young=4m",
                             "pause-goal=20ms",
                             "pause-goal=500us",
                             "pause-goal=1s",
                             "pause-goal=1.5ms",
                             "workers=0",
                             "workers=3",
                             "mode=generational",
                             "mode=passive",
                             "mode=concurrent",
                             "mode=epsilon",
                             "moving=on",
                             "moving=off",
                             "marking=concurrent",
                             "marking=pause",
                             "stacks=conservative",
                             "stacks=precise",
                             "critical=pin",
                             "critical=lock",
                             "tlab=on",
                             "tlab=off",
                             "heuristics=static",
                             "heuristics=adaptive",
                             "heuristics=compact",
                             "verify=off",
                             "verify=on",
                             "heuristics=aggressive",
                             "stress=off",
                             "stress=1000",
                             "log=off",
                             "log=gc",
                             "log=gc*",
                             "alloc-trace=off",
                             "alloc-trace=on",
                             "idle=1s"};
    for (size_t index = 0; index < COUNT_OF(options); index++) {
        open_heap("max-heap=32m,log-file=/dev/null,%s", options[index]);
        roots[0] = new_tree(12);
        CHECK(gc_collect(GC_CAUSE_YOUNG) != GC_OUTCOME_ERROR);
        CHECK(gc_collect(GC_CAUSE_EXPLICIT) != GC_OUTCOME_ERROR);
        check_tree(roots[0], 12);
        close_heap();
    }
}

static void an_unknown_key_is_quoted(void) {
    check_refused("max-heep=64m", "max-heep", "64m");
    check_refused("max-heap=64m,colour=green", "colour", "green");
    check_refused("verbose", "verbose", "");
    check_refused("=64m", "", "64m");
}

static void a_bad_value_is_quoted(void) {
    const char *pairs[][2] = {
        {"max-heap", "lots"},    {"max-heap", "-1m"},     {"max-heap", "64q"},
        {"max-heap", ""},        {"max-heap", "1k"},      {"max-heap", "99999999999999999999g"},
        {"min-heap", "some"},    {"young", "half"},       {"pause-goal", "soon"},
        {"pause-goal", "-2ms"},  {"workers", "-1"},       {"workers", "1.5"},
        {"mode", "magic"},       {"moving", "maybe"},     {"marking", "never"},
        {"stacks", "exactly"},   {"critical", "both"},    {"tlab", "2"},
        {"heuristics", "lucky"}, {"verify", "sometimes"}, {"stress", "often"},
        {"log", "gc**"},         {"alloc-trace", "full"}, {"log-file", "/dev/null/gc.log"}};
    for (size_t index = 0; index < COUNT_OF(pairs); index++) {
        char options[128];
        snprintf(options, sizeof options, "%s=%s", pairs[index][0], pairs[index][1]);
        check_refused(options, pairs[index][0], pairs[index][1]);
    }
}

static void sizes_that_contradict_are_refused(void) {
    check_refused("min-heap=64m,max-heap=32m", "min-heap", "max-heap");
    check_refused("young=64m,max-heap=32m", "young", "max-heap");
}

static void a_given_young_size_is_kept_to(void) {
    for (size_t young_mb = 2; young_mb <= 32; young_mb *= 4) {
        open_heap("max-heap=256m,young=%zum", young_mb);
        make_garbage(20 * young_mb * MB);
        CHECK_THAT(STAT(YOUNG_COLLECTIONS), >=, 19);
        CHECK_THAT(STAT(YOUNG_COLLECTIONS), <=, 27);
        close_heap();
    }
}

static void stress_collects_every_n_allocations(void) {
    open_heap("stress=100,workers=0");
    grow_list(&roots[0], 5000);
    CHECK_THAT(STAT(YOUNG_COLLECTIONS) + STAT(FULL_COLLECTIONS), >=, 49);
    CHECK_THAT(STAT(YOUNG_COLLECTIONS) + STAT(FULL_COLLECTIONS), <=, 60);
    check_list(&roots[0], 5000);
}

static void the_environment_is_applied_on_top(void) {
    setenv("GLEANER_OPTIONS", " Max-Heap=48M, ", 1);
    CHECK_THAT(max_heap_with(NULL), ==, 48 * MB);
    open_heap("max-heap=16m,mode=epsilon");
    CHECK_THAT(STAT(MAX_HEAP_BYTES), ==, 48 * MB);
    CHECK_THAT(gc_collect(GC_CAUSE_EXPLICIT), ==, GC_OUTCOME_IGNORED);
}

static void a_mistake_in_the_environment_says_where_it_is(void) {
    setenv("GLEANER_OPTIONS", "young=tiny", 1);
    check_refused(NULL, "young", "tiny");
    CHECK(strstr(gc_last_error(), "GLEANER_OPTIONS"));
}

static void the_environment_cannot_claim_a_promise(void) {
    const char *claims[][3] = {{"", "mode", "concurrent"},
                               {"", "stacks", "precise"},
                               {"moving=off", "moving", "on"},
                               {"mode=passive,moving=off", "moving", "on"},
                               {"mode=passive", "mode", "generational"},
                               {"mode=passive", "mode", "concurrent"},
                               {"mode=epsilon", "mode", "passive"},
                               {"marking=pause", "marking", "concurrent"}};
    for (size_t index = 0; index < COUNT_OF(claims); index++) {
        char claim[64];
        snprintf(claim, sizeof claim, "%s=%s", claims[index][1], claims[index][2]);
        setenv("GLEANER_OPTIONS", claim, 1);
        check_refused(claims[index][0], claims[index][1], claims[index][2]);
    }
}

static void the_environment_may_repeat_or_waive_a_promise(void) {
    const char *pairs[][2] = {{"mode=concurrent", "mode=concurrent"},
                              {"mode=concurrent", "mode=generational"},
                              {"stacks=precise", "stacks=precise"},
                              {"stacks=precise", "stacks=conservative"},
                              {"", "marking=pause"},
                              {"", "mode=passive,moving=off"},
                              {"", "moving=on"},
                              {"mode=passive,moving=off", "mode=epsilon"}};
    for (size_t index = 0; index < COUNT_OF(pairs); index++) {
        setenv("GLEANER_OPTIONS", pairs[index][1], 1);
        CHECK_THAT(max_heap_with(pairs[index][0]), >, 0);
    }
    setenv("GLEANER_OPTIONS", "mode=passive", 1);
    open_heap("mode=generational");
    COLLECT(YOUNG);
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 1);
}

static void a_path_keeps_its_letter_case(void) {
    char path[] = P_tmpdir "/Gleaner-Log-XXXXXX";
    CHECK(mkstemp(path) >= 0);
    open_heap("LOG=GC, LOG-FILE = %s ,", path);
    COLLECT(EXPLICIT);
    read_log(path);
    unlink(path);
    expect_log_line(0, "Pause Full");
}

static void heaps_that_are_given_one_file_each_get_their_own(void) {
    char folder[] = "/tmp/gleaner-XXXXXX", path[64], options[128];
    CHECK(mkdtemp(folder));
    snprintf(options, sizeof options, "log=gc,log-file=%s/log", folder);
    gc_heap *first = gc_heap_create(options), *second = gc_heap_create(options);
    CHECK(first && second);
    gc_heap_destroy(first);
    CHECK(gc_heap_create(options));
    const char *names[] = {"log", "log.1"};
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        char text[256] = "";
        snprintf(path, sizeof path, "%s/%s", folder, names[index]);
        FILE *file = fopen(path, "r");
        CHECK(file && fread(text, 1, sizeof text - 1, file) > 0 && fclose(file) == 0);
        CHECK(strstr(text, "Using Gleaner") && strchr(text, '\n')[1] == '\0');
        CHECK(unlink(path) == 0);
    }
    CHECK(rmdir(folder) == 0);
}

static void options_that_are_not_utf8_are_refused(void) {
    check_refused("log-file=/dev/null/\xff", "log-file", "UTF-8");
}

TEST_MAIN(CASE(null_and_empty_give_the_defaults), CASE(sizes_are_binary),
          CASE(case_spaces_and_a_trailing_comma_do_not_matter),
          CASE(every_documented_value_gives_a_working_heap), CASE(an_unknown_key_is_quoted),
          CASE(a_bad_value_is_quoted), CASE(sizes_that_contradict_are_refused),
          CASE(a_given_young_size_is_kept_to), CASE(stress_collects_every_n_allocations),
          CASE(the_environment_is_applied_on_top),
          CASE(a_mistake_in_the_environment_says_where_it_is),
          CASE(the_environment_cannot_claim_a_promise),
          CASE(the_environment_may_repeat_or_waive_a_promise), CASE(a_path_keeps_its_letter_case),
          CASE(heaps_that_are_given_one_file_each_get_their_own),
          CASE(options_that_are_not_utf8_are_refused))
