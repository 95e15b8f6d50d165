/* Holds an old-generation cycle open after each of its steps in turn, and lets a scenario act
 * there. With workers=0 only steps advance the cycle, and with verify=on its remark is checked
 * against a second, stopped-world trace.
 *
 * The scene: a chain of links in dense regions, which marking reaches in order. Each link's `right`
 * is a box, and each box's `left` is a leaf. Boxes and leaves share sparse regions, and cards, with
 * fillers and padding that die just before the cycle. The fillers refer to regions that die whole.
 */
#ifndef HELD_CYCLE_H
#define HELD_CYCLE_H

#include "rungs.h"

#include "log_lines.h"

enum { LINKS = 4096, MAX_FILLERS = 3 * LINKS };
enum { CHAIN = ROOT_COUNT - 4, FILLERS, PADDING, CURSOR };
enum { LEAF_ID = 1 << 20, GUEST_ID = 2 << 20, FILLER_ID = 3 << 20 };

typedef struct {
    const char *options;
    void (*prepare)(void); /* Optional: runs while the fillers live, before marking starts. */
    void (*act)(void);     /* Afterwards every box has a leaf. */
    void (*check)(void);   /* Optional: runs at several points after `act`. */
} held_scenario;

/* The links in order. Not a root, which would have them all marked first, so it is valid only from
 * find_links to the next pause. */
static Node *links[LINKS];

static inline void find_links(void) {
    Node *link = roots[CHAIN];
    for (size_t index = 0; index < LINKS; link = GC_GET(self, link->left)) links[index++] = link;
}

static inline Node *box_at(size_t index) { return GC_GET(self, links[index]->right); }
static inline Node *leaf_at(size_t index) { return GC_GET(self, box_at(index)->left); }

static inline Node *take_leaf(size_t index) {
    Node *leaf = leaf_at(index);
    GC_SET(self, box_at(index)->left, NULL);
    return leaf;
}

/* Swapping an index with its mirror moves what marking has yet to see to where it has been. */
static inline size_t mirror(size_t index) { return LINKS - 1 - index; }

static inline void swap_slots(Node **first, Node **second) {
    Node *held = gc_load(self, first);
    gc_store(self, first, gc_load(self, second));
    gc_store(self, second, held);
}

/* Calls `visit` for each index with its box in roots[CURSOR], so that it may allocate. */
static inline void for_each_box(void (*visit)(size_t index)) {
    Node *link = roots[CHAIN];
    gc_frame frame;
    gc_frame_push(self, &frame, &link, 1, GC_SLOT_REF);
    for (size_t index = 0; link; link = GC_GET(self, link->left)) {
        roots[CURSOR] = GC_GET(self, link->right);
        visit(index++);
    }
    roots[CURSOR] = NULL;
    gc_frame_pop(self, &frame);
}

static inline Node *current_box(void) { return roots[CURSOR]; }

/* Gives the current box a new node, its guest, in `right`. */
static inline void add_guest(size_t index) {
    GC_SET(self, current_box()->right, new_node(GUEST_ID + index));
}

static size_t filler_count;

/* Fillers are in an array, not a list: a card's snapshot takes in its dead objects' referents too.
 */
static inline Node *add_filler(void) {
    Node *filler = new_node(FILLER_ID);
    CHECK_THAT(filler_count, <, MAX_FILLERS);
    set_element(&roots[FILLERS], filler_count++, filler);
    return filler;
}

static inline void build_scene(void) {
    enum { DOOMED = 64 };
    filler_count = 0;
    roots[FILLERS] = new_refs(MAX_FILLERS);
    roots[PADDING] = new_refs(LINKS);
    grow_list(&roots[CHAIN], LINKS);
    roots[0] = new_refs(DOOMED);
    for (size_t index = 0; index < DOOMED; index++)
        set_element(&roots[0], index, new_bytes(3 * REGION_BYTES / DOOMED, 0));
    find_links();
    for (size_t index = 0; index < LINKS; index++) {
        Node *box = new_node(index), *filler = add_filler();
        GC_SET(self, links[index]->right, box);
        GC_SET(self, box->left, new_node(LEAF_ID + index));
        set_element(&roots[PADDING], index, new_bytes(184, 0));
        GC_SET(self, filler->right, element(roots[0], index * DOOMED / LINKS));
    }
    roots[0] = NULL;
    CHECK_THAT(STAT(COLLECTIONS), ==, 0);
    COLLECT(EXPLICIT);
}

static inline uint64_t fingerprint_of(Node *node, uint64_t print) {
    if (!node) return print * 31;
    CHECK_THAT(node->id, <, FILLER_ID);
    print = fingerprint_of(GC_GET(self, node->left), print * 31 + node->id + 1);
    return fingerprint_of(GC_GET(self, node->right), print);
}

/* Checks that each box and each leaf is there once, and sums up all that hangs from them. */
static inline uint64_t fingerprint_scene(void) {
    bool has_box[LINKS] = {0}, has_leaf[LINKS] = {0};
    uint64_t print = 0;
    check_list(&roots[CHAIN], LINKS);
    find_links();
    for (size_t index = 0; index < LINKS; index++) {
        CHECK(box_at(index) && leaf_at(index));
        uint64_t box = box_at(index)->id, leaf = leaf_at(index)->id - LEAF_ID;
        CHECK(box < LINKS && !has_box[box] && leaf < LINKS && !has_leaf[leaf]);
        has_box[box] = has_leaf[leaf] = true;
        print = fingerprint_of(box_at(index), print);
    }
    return print;
}

static inline bool remark_is_over(void) { return find_log_line(0, "Pause Remark") != SIZE_MAX; }

static inline void start_held_cycle(const held_scenario *test, const char *mode) {
    open_heap("mode=%s,workers=0,verify=on,stacks=precise,heuristics=static,max-heap=32m,"
              "young=8m,log=gc,log-file=/dev/null,%s",
              mode, test->options ? test->options : "");
    capture_log();
    build_scene();
    find_links();
    if (test->prepare) test->prepare();
    roots[FILLERS] = roots[PADDING] = NULL;
    COLLECT(START_MARKING);
}

static const held_scenario *held_test;
static bool pauses_after_acting;

/* Finishes the cycle, then has eden overwrite what it freed. */
static inline void act_and_finish(void) {
    uint64_t full_collections = STAT(FULL_COLLECTIONS);
    find_links();
    held_test->act();
    uint64_t print = fingerprint_scene();
    if (pauses_after_acting) COLLECT(YOUNG);
    finish_cycle();
    CHECK_THAT(STAT(MIXED_COLLECTIONS), >=, 1);
    CHECK_THAT(STAT(FULL_COLLECTIONS), ==, full_collections);
    for (int count = 0; count < 200; count++) new_bytes(5 * KB, 0x55);
    COLLECT(YOUNG);
    CHECK(fingerprint_scene() == print);
    if (held_test->check) held_test->check();
}

/* This process only steps. At each step its children act, with and without a young pause next. */
static inline void hold_in_mode(const char *mode, const held_scenario *test) {
    size_t steps = 0;
    start_held_cycle(held_test = test, mode);
    do {
        for (int pauses = 0; pauses < 2; pauses++) {
            pauses_after_acting = pauses;
            if (status_of(act_and_finish) == 0) continue;
            fprintf(stderr, "  in mode=%s, held after %zu steps, %s a young pause next\n", mode,
                    steps, pauses ? "with" : "without");
            _exit(1);
        }
        steps++;
    } while (step_cycle(1));
    CHECK_THAT(steps, >, 5);
    close_heap();
}

static inline void hold_at_every_step(held_scenario test) {
    hold_in_mode("generational", &test);
    hold_in_mode("concurrent", &test);
}

#endif
