/* The measurements of gleaner/, for the features that Boehm has. */
#include "measure.h"

#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <gc/gc.h>
#include <gc/gc_mark.h>

/* Boehm needs no header, so its objects are a word smaller. */
typedef struct Node {
    struct Node *left, *right;
    uint64_t id;
} Node;

static void **volatile table, **volatile links;
static Node *volatile tree;
static double worst_pause;

/* The program waits from start to end, although other threads stop only for the marking. */
static void time_pause(GC_EventType event) {
    static double start;
    if (event == GC_EVENT_START) start = now();
    if (event == GC_EVENT_END && now() - start > worst_pause) worst_pause = now() - start;
}

static void open_heap(void) {
    GC_set_all_interior_pointers(0);
    GC_set_finalize_on_demand(1);
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_allow_register_threads();
    GC_set_on_collection_event(time_pause);
}

static Node *new_node(void) {
    Node *node = GC_MALLOC(sizeof(Node));
    REQUIRE(node);
    return node;
}

static Node *new_tree(size_t count, int kind, uintptr_t tag) {
    if (count == 0) return NULL;
    Node *node = GC_generic_malloc(sizeof(Node), kind);
    node->left = new_tree(count / 2, kind, tag);
    node->right = new_tree(count - count / 2 - 1, kind, tag);
    return (Node *)((uintptr_t)node + tag);
}

static void time_tracing(size_t count, int kind, uintptr_t tag) {
    GC_disable();
    tree = new_tree(count, kind, tag);
    GC_enable();
    print_time("", best_time(3, GC_gcollect) / (double)count);
}

enum { NORMAL_KIND = 1 };

MEASUREMENT(trace_plain) {
    open_heap();
    time_tracing(count, NORMAL_KIND, 0);
}

MEASUREMENT(trace_tagged) {
    open_heap();
    GC_register_displacement(1);
    time_tracing(count, NORMAL_KIND, 1);
}

static struct GC_ms_entry *mark_node(GC_word *object, struct GC_ms_entry *top,
                                     struct GC_ms_entry *limit, GC_word environment) {
    (void)environment;
    Node *node = (Node *)object;
    top = GC_MARK_AND_PUSH(node->left, top, limit, (void **)&node->left);
    return GC_MARK_AND_PUSH(node->right, top, limit, (void **)&node->right);
}

MEASUREMENT(trace_callback) {
    open_heap();
    GC_word descriptor = GC_MAKE_PROC(GC_new_proc(mark_node), 0);
    time_tracing(count, (int)GC_new_kind(GC_new_free_list(), descriptor, 0, 1), 0);
}

MEASUREMENT(weak_references) {
    open_heap();
    double start = now();
    table = GC_MALLOC(count * sizeof(void *));
    links = GC_MALLOC(count * sizeof(void *));
    for (size_t index = 0; index < count; index++) {
        void **link = links[index] = GC_MALLOC_ATOMIC(sizeof(void *));
        *link = table[index] = new_node();
        REQUIRE(GC_general_register_disappearing_link(link, *link) == GC_SUCCESS);
    }
    for (size_t index = 1; index < count; index += 2) table[index] = NULL;
    GC_gcollect();
    size_t cleared = 0;
    for (size_t index = 0; index < count; index++) cleared += !*(void **)links[index];
    REQUIRE(cleared > count / 3);
    print_time("", time_since(start, count));
    print_time(", worst pause ", worst_pause);
}

static void do_nothing(void *object, void *data) { (void)object, (void)data; }

MEASUREMENT(finalizers) {
    open_heap();
    double start = now();
    table = GC_MALLOC(count * sizeof(void *));
    for (size_t index = 0; index < count; index++)
        GC_register_finalizer_no_order(table[index] = new_node(), do_nothing, NULL, NULL, NULL);
    for (size_t index = 0; index < count; index++) table[index] = NULL;
    GC_gcollect();
    REQUIRE((size_t)GC_invoke_finalizers() > count / 2);
    print_time("", time_since(start, count));
    print_time(", worst pause ", worst_pause);
}

static void *identity(void *argument) { return argument; }

MEASUREMENT(native_calls) {
    open_heap();
    double start = now();
    for (size_t index = 0; index < count; index++) GC_do_blocking(identity, NULL);
    print_time("", time_since(start, count));
}

static void attach(struct GC_stack_base *base) {
    REQUIRE(GC_register_my_thread(base) == GC_SUCCESS);
}

static void *attach_repeatedly(void *count) {
    struct GC_stack_base base;
    GC_get_stack_base(&base);
    for (size_t index = 0; index < *(size_t *)count; index++) {
        attach(&base);
        USE(new_node());
        GC_unregister_my_thread();
    }
    return NULL;
}

MEASUREMENT(attachments) {
    pthread_t thread;
    open_heap();
    double start = now();
    REQUIRE(pthread_create(&thread, NULL, attach_repeatedly, &count) == 0);
    pthread_join(thread, NULL);
    print_time("", time_since(start, count));
}

static void *allocate_and_park(void *unused) {
    struct GC_stack_base base;
    GC_get_stack_base(&base);
    attach(&base);
    for (size_t made = 0; made < THREAD_GARBAGE_BYTES; made += 32) USE(new_node());
    GC_do_blocking(park_thread, NULL);
    GC_unregister_my_thread();
    return unused;
}

static double parked_pause;

static void time_parked_pause(void) { parked_pause = best_time(5, GC_gcollect); }

MEASUREMENT(threads) {
    open_heap();
    double start = now();
    with_parked_threads(count, allocate_and_park, time_parked_pause);
    print_time("", time_since(start, count));
    print_time(", pause while blocked ", parked_pause);
}

MEASUREMENT(start_up) {
    size_t resident = resident_bytes();
    double start = now();
    open_heap();
    for (size_t index = 0; index < count; index++) USE(new_node());
    print_time("", now() - start);
    printf(", %.2f MB", (double)(resident_bytes() - resident) / MB);
}

MEASUREMENT(allocations) {
    open_heap();
    REQUIRE(GC_expand_hp(16 * MB));
    double start = now();
    for (size_t index = 0; index < count; index++) USE(new_node());
    print_time("", time_since(start, count));
}
