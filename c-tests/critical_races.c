/* Critical sections that race with allocation and collection, under both policies. */
#include "rungs.h"

enum { HOLDERS = 8, ALLOCATORS = 2, LIVE = ROOT_COUNT - 1 };

static atomic_int allocators_done;
static _Atomic size_t sections[HOLDERS];

static void under_both_policies(const char *options, void (*body)(void)) {
    static const char *const variants[] = {"critical=pin", "critical=lock",
                                           "critical=pin,mode=concurrent,heuristics=aggressive",
                                           "critical=lock,mode=concurrent,heuristics=aggressive"};
    for (size_t index = 0; index < COUNT_OF(variants); index++) {
        open_heap("%s,stacks=precise,%s", variants[index], options);
        allocators_done = 0;
        body();
        close_heap();
    }
}

static void hold_or_allocate(size_t who) {
    if (who >= HOLDERS) {
        make_garbage(96 * MB);
        allocators_done++;
        return;
    }
    /* Each holder stays until it has got through several sections, so starving one would hang. */
    for (sections[who] = 0; allocators_done < ALLOCATORS || sections[who] < 5; sections[who]++) {
        roots[who] = new_bytes(100, (uint8_t)who);
        Bytes *bytes = gc_jni_critical_enter(self, &roots[who]);
        nap(1);
        CHECK(bytes == roots[who]);
        check_bytes(bytes, 100, (uint8_t)who);
        gc_jni_critical_exit(self, bytes);
    }
}

static void overlap_sections(void) {
    grow_list(&roots[LIVE], 16 * MB / 10 / sizeof(Node));
    run_peers(HOLDERS + ALLOCATORS, hold_or_allocate);
    check_list(&roots[LIVE], 16 * MB / 10 / sizeof(Node));
}

static void overlapping_sections_starve_nobody(void) {
    under_both_policies("max-heap=16m", overlap_sections);
}

static void enter_or_collect(size_t who) {
    if (who == 1) {
        while (!allocators_done) CHECK(gc_collect(GC_CAUSE_YOUNG) != GC_OUTCOME_ERROR);
        return;
    }
    for (uint64_t round = 0; round < 100000; round++) {
        bool natively = round % 4 == 0;
        roots[0] = new_node(round);
        if (natively) CHECK(gc_native_enter(self) == 0);
        Node *node = gc_jni_critical_enter(self, &roots[0]);
        if (natively) CHECK(gc_native_leave(self) == 0);
        gc_safepoint(self);
        CHECK(node == roots[0]);
        check_node(node, round);
        gc_jni_critical_exit(self, node);
    }
    allocators_done = 1;
}

static void race_entries(void) { run_peers(2, enter_or_collect); }

static void nothing_moves_once_enter_has_returned(void) {
    under_both_policies("max-heap=8m", race_entries);
}

/* The second thread leaves its section only by exiting. */
static void fill_the_heap_inside_a_section(size_t who) {
    roots[who] = new_node(who);
    Node *held = gc_jni_critical_enter(self, &roots[who]);
    for (Node *node; (node = gc_alloc(self, node_layout)); roots[LIVE] = node)
        node->left = roots[LIVE];
    CHECK(error_says("gc_alloc") && held == roots[who]);
    roots[LIVE] = NULL;
    if (who == 1) pthread_exit(NULL);
    gc_jni_critical_exit(self, held);
}

static void fill_then_recover(void) {
    for (size_t who = 0; who < 2; who++) {
        peer filler;
        start_peer(&filler, fill_the_heap_inside_a_section, who);
        join_peer(&filler);
        make_garbage(16 * MB);
        COLLECT(EXPLICIT);
    }
}

static void filling_the_heap_or_exiting_inside_a_section_never_hangs(void) {
    under_both_policies("max-heap=8m", fill_then_recover);
}

TEST_MAIN(CASE(overlapping_sections_starve_nobody), CASE(nothing_moves_once_enter_has_returned),
          CASE(filling_the_heap_or_exiting_inside_a_section_never_hangs))
