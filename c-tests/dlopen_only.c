/* A host that only uses dlopen. It names no symbol of the library, so it links without it, and the
 * inline paths must reach their slow paths through gc_thread. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <gleaner.h>
#include <pthread.h>
#include <stdatomic.h>

static void *library;

#define LOADED(name) ((__typeof__(&name))dlsym(library, #name))
#define gc_last_error() (library ? LOADED(gc_last_error)() : dlerror())
#include "harness.h"

typedef struct Link {
    gc_header header;
    struct Link *next;
    uint64_t id;
} Link;

static gc_heap *heap;
static atomic_bool done;

static gc_thread *load_and_attach(const char *options) {
    CHECK((library = dlopen("libgleaner.so.0", RTLD_NOW | RTLD_LOCAL)));
    CHECK((heap = LOADED(gc_heap_create)(options)));
    return LOADED(gc_thread_attach)(heap);
}

static void allocation_and_barriers_need_no_symbols(void) {
    enum { LINKS = 20000 };
    gc_thread *thread = load_and_attach("mode=concurrent,heuristics=aggressive,young=1m,verify=on");
    gc_layout_desc link_desc = {
        .size = sizeof(Link), .refs = (size_t[]){offsetof(Link, next)}, .ref_count = 1};
    gc_layout_desc text_desc = {.size = sizeof(gc_header), .element_size = 1};
    gc_layout link = LOADED(gc_layout_register_sized)(heap, &link_desc, sizeof link_desc);
    gc_layout text = LOADED(gc_layout_register_sized)(heap, &text_desc, sizeof text_desc);

    /* Appending stores young links into older ones. */
    Link *first = gc_alloc(thread, link), *last = first;
    for (uint64_t id = 1; id < LINKS; id++) {
        CHECK_THAT(gc_array_length(gc_alloc_array(thread, text, id % 1000)), ==, id % 1000);
        Link *added = gc_alloc(thread, link);
        added->id = id;
        gc_store(thread, &last->next, added);
        last = added;
        if (id == LINKS / 2) LOADED(gc_collect)(GC_CAUSE_EXPLICIT);
    }
    uint64_t id = 0;
    for (Link *at = first; at; at = gc_load(thread, &at->next)) CHECK_THAT(at->id, ==, id++);
    CHECK_THAT(id, ==, LINKS);
    CHECK_THAT(LOADED(gc_heap_stat)(heap, GC_STAT_YOUNG_COLLECTIONS), >=, 5);
    LOADED(gc_heap_destroy)(heap);
}

static void *collect_once(void *unused) {
    gc_thread *thread = LOADED(gc_thread_attach)(heap);
    CHECK_THAT(LOADED(gc_collect)(GC_CAUSE_EXPLICIT), ==, GC_OUTCOME_COLLECTED);
    LOADED(gc_thread_detach)(thread);
    done = true;
    return unused;
}

static void the_poll_needs_no_symbols(void) {
    pthread_t collector;
    gc_thread *thread = load_and_attach(NULL);
    CHECK(pthread_create(&collector, NULL, collect_once, NULL) == 0);
    while (!done) gc_safepoint(thread);
    CHECK(pthread_join(collector, NULL) == 0);
}

TEST_MAIN(CASE(allocation_and_barriers_need_no_symbols), CASE(the_poll_needs_no_symbols))
