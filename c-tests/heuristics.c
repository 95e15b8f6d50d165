/* When each heuristic starts a cycle, and which regions it evacuates, in both evacuating modes. */
#include "fixture.h"

static const char *const MODES[] = {"generational", "concurrent"};

static void open_with(const char *heuristics, size_t mode) {
    open_heap("heuristics=%s,mode=%s,min-heap=64m,max-heap=64m,young=4m,workers=0,stacks=precise",
              heuristics, MODES[mode]);
}

/* Lets `percent` of every region die, and returns the share of the rest that a cycle then moves. */
static uint64_t percent_evacuated(const char *heuristics, size_t mode, size_t percent) {
    enum { LENGTH = 100000 };
    open_with(heuristics, mode);
    make_table(&roots[0], LENGTH);
    COLLECT(EXPLICIT);
    for (size_t index = 0; index < LENGTH; index++)
        if (index % 50 != 0 && index % 50 <= percent / 2) set_element(&roots[0], index, NULL);
    uint64_t copied = STAT(COPIED_BYTES);
    run_cycle();
    copied = STAT(COPIED_BYTES) - copied;
    check_table(&roots[0], 50);
    close_heap();
    return copied * 100 / (LENGTH / 100 * (100 - percent) * sizeof(Node));
}

static void each_has_its_threshold_of_garbage(void) {
    for (size_t mode = 0; mode < COUNT_OF(MODES); mode++) {
        CHECK_THAT(percent_evacuated("aggressive", mode, 2), >, 90);
        CHECK_THAT(percent_evacuated("compact", mode, 2), ==, 0);
        CHECK_THAT(percent_evacuated("compact", mode, 20), >, 90);
        CHECK_THAT(percent_evacuated("static", mode, 20), ==, 0);
        CHECK_THAT(percent_evacuated("static", mode, 80), >, 90);
        CHECK_THAT(percent_evacuated("adaptive", mode, 20), ==, 0);
    }
}

/* One dead node between two live ones never covers a card. */
static void adaptive_evacuates_when_the_gaps_are_too_small_to_use(void) {
    for (size_t mode = 0; mode < COUNT_OF(MODES); mode++) {
        open_heap("mode=%s,max-heap=32m,workers=0,stacks=precise,young=4m", MODES[mode]);
        make_table(&roots[0], 600000);
        COLLECT(EXPLICIT);
        thin_table(&roots[0], 2);
        uint64_t copied = STAT(COPIED_BYTES);
        run_cycle();
        CHECK_THAT(STAT(COPIED_BYTES) - copied, >, MB);
        check_table(&roots[0], 2);
        close_heap();
    }
}

/* Trees that live long enough to be tenured pass through a mostly empty heap. */
static uint64_t cycles_under(const char *heuristics, size_t mode) {
    open_with(heuristics, mode);
    for (size_t round = 0; round < 600; round++) {
        roots[round % ROOT_COUNT] = new_tree(13);
        if (round % 2) COLLECT(YOUNG);
    }
    for (size_t index = 0; index < ROOT_COUNT; index++) check_tree(roots[index], 13);
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, 0);
    uint64_t cycles = STAT(MARKING_CYCLES);
    close_heap();
    return cycles;
}

static void each_has_its_trigger(void) {
    for (size_t mode = 0; mode < COUNT_OF(MODES); mode++) {
        uint64_t adaptive = cycles_under("adaptive", mode), fixed = cycles_under("static", mode);
        uint64_t compact = cycles_under("compact", mode);
        CHECK_THAT(adaptive, >=, 1);
        CHECK_THAT(fixed, >=, 1);
        CHECK_THAT(compact, >, adaptive);
        CHECK_THAT(compact, >, fixed);
        CHECK_THAT(cycles_under("aggressive", mode), >, compact);
    }
}

static void allocate_through_cycles(uint64_t count) {
    for (uint64_t end = STAT(MARKING_CYCLES) + count; STAT(MARKING_CYCLES) < end;) make_garbage(MB);
}

/* The tree reaches its place through GCLABs, whose tails must not count as garbage, and again
 * through a full compaction. Equal work in every cycle is what keeps their times from being
 * bimodal. */
static void aggressive_leaves_an_unchanging_structure_alone(void) {
    enum { LENGTH = 20000 };
    for (size_t index = 0; index < 2 * COUNT_OF(MODES); index++) {
        open_heap("heuristics=aggressive,mode=%s,workers=%zu,young=1m,max-heap=64m,stacks=precise",
                  MODES[index / 2], index % 2 * 2);
        roots[0] = new_tree(16);
        roots[1] = new_refs(LENGTH);
        for (size_t at = 0; at < LENGTH; at++)
            set_element(&roots[1], at, new_bytes(at % 50 ? at % 100 : at % 15000, 1));
        for (int compacted = 0; compacted < 2; compacted++) {
            make_garbage(2 * MAX_AGE * MB);
            allocate_through_cycles(3);
            uint64_t copied = STAT(COPIED_BYTES);
            allocate_through_cycles(6);
            CHECK_THAT(STAT(COPIED_BYTES) - copied, <, REGION_BYTES);
            CHECK_THAT(STAT(FULL_COLLECTIONS), ==, compacted);
            COLLECT(EXPLICIT);
        }
        check_tree(roots[0], 16);
        close_heap();
    }
}

TEST_MAIN(CASE(each_has_its_threshold_of_garbage),
          CASE(adaptive_evacuates_when_the_gaps_are_too_small_to_use), CASE(each_has_its_trigger),
          CASE(aggressive_leaves_an_unchanging_structure_alone))
