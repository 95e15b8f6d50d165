/* Threads that store into old objects and exit at once, some without detaching. */
#include "rungs.h"

enum { THREADS = 300, AT_ONCE = 6, STORES = 24, TABLE = 0 };

static _Atomic size_t finalized;

static void count_finalized(gc_thread *thread, void *object, void *data) {
    (void)thread, (void)object, (void)data;
    finalized++;
}

static void *exit_natively(void *unused) { pthread_exit(unused); }

/* Each new node takes over the only reference to an old one, which marking must not miss. */
static void store_and_exit(size_t who) {
    for (size_t index = who; index < THREADS * STORES; index += THREADS) {
        Node *node = new_node(index);
        node->left = element(roots[TABLE], index);
        set_element(&roots[TABLE], index, node);
    }
    CHECK(gc_finalizer_add(self, new_node(0), count_finalized, NULL) == 0);
    gc_frame frame;
    void *local = NULL;
    if (who % 4 > 0) gc_frame_push(self, &frame, &local, 1, GC_SLOT_REF);
    if (who % 4 == 1) pthread_exit(NULL);
    if (who % 4 == 2) gc_call_native(self, exit_natively, NULL);
    if (who % 4 == 3) {
        gc_jni_critical_enter(self, NULL);
        pthread_exit(NULL);
    }
}

ON_RUNGS(nothing_is_lost_and_nothing_hangs, ANY, "verify=on") {
    make_table(&roots[TABLE], THREADS * STORES);
    COLLECT(EXPLICIT);
    for (size_t first = 0; first < THREADS; first += AT_ONCE) {
        peer peers[AT_ONCE];
        for (size_t at = 0; at < AT_ONCE; at++) start_peer(&peers[at], store_and_exit, first + at);
        gc_collect(first % 60 ? GC_CAUSE_YOUNG : GC_CAUSE_START_MARKING);
        for (size_t at = 0; at < AT_ONCE; at++) join_peer(&peers[at]);
    }
    CHECK_THAT(STAT(ATTACHED_THREADS), ==, 1);
    finish_cycle_with(NULL);
    collect(GC_CAUSE_YOUNG);
    for (size_t index = 0; index < THREADS * STORES; index++) {
        Node *node = element(roots[TABLE], index);
        check_node(node, index);
        check_node(GC_GET(self, node->left), index);
    }
    gc_finalizers_run(self, true);
    CHECK_THAT(finalized, ==, THREADS);
}

/* Nearly everything survives here, so the collector turns to allocating in the old generation. */
static void grow_and_exit(size_t who) {
    grow_list(&roots[who], 5000);
    pthread_exit(NULL);
}

static void objects_born_old_outlive_their_threads(void) {
    open_heap("max-heap=256m");
    for (int round = 0; round < 150; round++) run_peers(4, grow_and_exit);
    run_cycle_with(NULL);
    make_garbage(32 * MB);
    for (size_t who = 0; who < 4; who++) check_list(&roots[who], 150 * 5000);
}

TEST_MAIN(CASE(nothing_is_lost_and_nothing_hangs), CASE(objects_born_old_outlive_their_threads))
