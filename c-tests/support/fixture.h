/* One heap with three layouts and a few roots, and ways to fill and check it. Everything here is
 * safe with precise stacks and in mode=concurrent. Include it first, in place of harness.h. */
#ifndef FIXTURE_H
#define FIXTURE_H

#include "harness.h"
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdatomic.h>

#define KB ((size_t)1 << 10)
#define MB ((size_t)1 << 20)
#define REGION_BYTES (256 * KB)
#define CARD_BYTES ((size_t)1 << GC_CARD_SHIFT)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define STAT(name) gc_heap_stat(heap, GC_STAT_##name)
#define COLLECT(cause) CHECK_THAT(gc_collect(GC_CAUSE_##cause), ==, GC_OUTCOME_COLLECTED)
/* For a function whose locals must be gone from the stack and the registers once it returns. */
#define OWN_FRAME static __attribute__((noinline, unused))

enum { ROOT_COUNT = 16, MAX_AGE = 4 };

typedef struct Node {
    gc_header header;
    struct Node *left, *right;
    uint64_t id;
} Node;

typedef struct {
    gc_header header;
    void *at[];
} Refs;

typedef struct {
    gc_header header;
    uint8_t at[];
} Bytes;

static gc_heap *heap;
static _Thread_local gc_thread *self;
static gc_layout node_layout, refs_layout, bytes_layout;
static void *roots[ROOT_COUNT];

static inline gc_layout register_node(gc_heap *in, uint64_t flags) {
    size_t refs[] = {offsetof(Node, left), offsetof(Node, right)};
    gc_layout layout = gc_layout_register(
        in,
        &(gc_layout_desc){
            .name = "Node", .size = sizeof(Node), .refs = refs, .ref_count = 2, .flags = flags});
    CHECK(layout);
    return layout;
}

__attribute__((format(printf, 1, 2))) static inline void open_heap(const char *format, ...) {
    char options[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(options, sizeof options, format, arguments);
    va_end(arguments);
    CHECK((heap = gc_heap_create(options)));
    CHECK((self = gc_thread_attach(heap)));
    node_layout = register_node(heap, 0);
    refs_layout = gc_layout_register(heap, &(gc_layout_desc){.name = "Refs",
                                                             .size = sizeof(Refs),
                                                             .element_size = sizeof(void *),
                                                             .element_refs = (size_t[]){0},
                                                             .element_ref_count = 1});
    bytes_layout = gc_layout_register(
        heap, &(gc_layout_desc){.name = "Bytes", .size = sizeof(Bytes), .element_size = 1});
    CHECK(refs_layout && bytes_layout);
    memset(roots, 0, sizeof roots);
    CHECK(gc_roots_add(heap, roots, ROOT_COUNT) == 0);
}

static inline void close_heap(void) {
    gc_heap_destroy(heap);
    heap = NULL;
    self = NULL;
}

static inline Node *new_node_of(gc_layout layout, uint64_t id) {
    Node *node = gc_alloc(self, layout);
    CHECK(node);
    node->id = id;
    return node;
}

static inline Node *new_node(uint64_t id) { return new_node_of(node_layout, id); }

static inline Refs *new_refs(size_t length) {
    Refs *refs = gc_alloc_array(self, refs_layout, length);
    CHECK(refs);
    return refs;
}

/* Bytes that check_bytes knows by their seed, which must be below 0xdb, the poison. */
static inline Bytes *new_bytes(size_t length, uint8_t seed) {
    Bytes *bytes = gc_alloc_array(self, bytes_layout, length);
    CHECK(bytes);
    memset(bytes->at, seed, length);
    return bytes;
}

static inline void check_bytes(const Bytes *bytes, size_t length, uint8_t seed) {
    CHECK(bytes && gc_has_layout(bytes, bytes_layout));
    CHECK_THAT(gc_array_length(bytes), ==, length);
    if (length == 0) return;
    CHECK_THAT(bytes->at[0], ==, seed);
    CHECK(memcmp(bytes->at, bytes->at + 1, length - 1) == 0);
}

static inline void check_node(const Node *node, uint64_t id) {
    CHECK(node);
    CHECK_THAT(node->id, ==, id);
}

static inline void *element(void *refs, size_t index) {
    return gc_load(self, &((Refs *)refs)->at[index]);
}

/* Takes the array's root, since computing `value` may have moved the array. */
static inline void set_element(void **root, size_t index, void *value) {
    gc_store(self, &((Refs *)*root)->at[index], value);
}

/* Prepends nodes to a list that runs through `left`, and whose ids count down to 0. */
OWN_FRAME void grow_list(void **root, size_t count) {
    while (count--) {
        Node *node = new_node(*root ? ((Node *)*root)->id + 1 : 0);
        node->left = *root;
        *root = node;
    }
}

OWN_FRAME void check_list(void **root, size_t count) {
    Node *node = *root;
    for (; count--; node = GC_GET(self, node->left)) check_node(node, count);
    CHECK(!node);
}

/* An array of nodes whose ids are their indexes. */
OWN_FRAME void make_table(void **root, size_t length) {
    *root = new_refs(length);
    for (size_t index = 0; index < length; index++) set_element(root, index, new_node(index));
}

/* Clears all but every `stride`th element. */
OWN_FRAME void thin_table(void **root, size_t stride) {
    for (size_t index = 0; index < gc_array_length(*root); index++)
        if (index % stride) set_element(root, index, NULL);
}

OWN_FRAME void check_table(void **root, size_t stride) {
    for (size_t index = 0; index < gc_array_length(*root); index += stride)
        check_node(element(*root, index), index);
}

/* A full binary tree of 2^depth - 1 nodes, whose ids are their heights. */
OWN_FRAME Node *new_tree(unsigned depth) {
    if (depth == 0) return NULL;
    Node *children[2] = {0};
    gc_frame frame;
    gc_frame_push(self, &frame, children, 2, GC_SLOT_REF);
    children[0] = new_tree(depth - 1);
    children[1] = new_tree(depth - 1);
    Node *node = new_node(depth);
    node->left = children[0];
    node->right = children[1];
    gc_frame_pop(self, &frame);
    return node;
}

OWN_FRAME void check_tree(Node *node, unsigned depth) {
    if (depth == 0) {
        CHECK(!node);
        return;
    }
    check_node(node, depth);
    check_tree(GC_GET(self, node->left), depth - 1);
    check_tree(GC_GET(self, node->right), depth - 1);
}

OWN_FRAME void make_garbage(size_t bytes) {
    for (size_t count = bytes / sizeof(Node); count > 0; count--) new_node(UINT32_MAX);
}

static inline void collect_young(unsigned times) {
    while (times--) COLLECT(YOUNG);
}

/* Takes up to `limit` steps of the cycle under way, and returns how many there were. */
static inline size_t step_cycle(size_t limit) {
    size_t steps = 0;
    for (; steps < limit && STAT(CYCLE_ACTIVE); steps++)
        CHECK(gc_collect(GC_CAUSE_STEP) != GC_OUTCOME_ERROR);
    return steps;
}

static inline void finish_cycle(void) { step_cycle(SIZE_MAX); }

static inline void run_cycle(void) {
    finish_cycle();
    COLLECT(START_MARKING);
    finish_cycle();
}

/* An address in a form that no conservative scan takes for one. */
OWN_FRAME uintptr_t disguised(void *const *slot) { return ~(uintptr_t)*slot; }

/* Overwrites what returned calls have left below the stack pointer. */
OWN_FRAME void scrub_stack(void) {
    char area[32 * KB];
    explicit_bzero(area, sizeof area);
}

/* Peer threads, attached to the same heap. */

typedef struct {
    pthread_t thread;
    void (*run)(size_t index);
    size_t index;
} peer;

static inline void *peer_main(void *argument) {
    peer *me = argument;
    CHECK((self = gc_thread_attach(heap)));
    me->run(me->index);
    gc_thread_detach(self);
    return NULL;
}

/* Peers have the smallest stack that the interface promises to work on. */
static inline void start_peer(peer *it, void (*run)(size_t index), size_t index) {
    pthread_attr_t attributes;
    *it = (peer){.run = run, .index = index};
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, 128 * KB) == 0);
    CHECK(pthread_create(&it->thread, &attributes, peer_main, it) == 0);
    pthread_attr_destroy(&attributes);
}

static inline void *join_natively(void *thread) {
    CHECK(pthread_join(*(pthread_t *)thread, NULL) == 0);
    return NULL;
}

static inline void join_peer(peer *it) { gc_call_native(self, join_natively, &it->thread); }

static inline void run_peers(size_t count, void (*run)(size_t index)) {
    peer peers[count];
    for (size_t index = 0; index < count; index++) start_peer(&peers[index], run, index);
    for (size_t index = 0; index < count; index++) join_peer(&peers[index]);
}

static inline void *wait_natively(void *semaphore) {
    CHECK(sem_wait(semaphore) == 0);
    return NULL;
}

static inline void await(sem_t *semaphore) { gc_call_native(self, wait_natively, semaphore); }

static inline void *sleep_natively(void *milliseconds) {
    usleep((useconds_t)(uintptr_t)milliseconds * 1000);
    return NULL;
}

static inline void nap(uintptr_t milliseconds) {
    gc_call_native(self, sleep_natively, (void *)milliseconds);
}

#endif
