/* Loading and unloading the library. The program names none of its symbols, so that the linker
 * drops it and dlclose releases the last reference. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <gleaner.h>
#include <malloc.h>
#include <pthread.h>

#define gc_last_error() "unknown, with the library unloaded"
#include "usage.h"

#define LOADED(name) ((__typeof__(&name))dlsym(library, #name))

static void *load(void) {
    void *library = dlopen("libgleaner.so.0", RTLD_NOW | RTLD_LOCAL);
    CHECK(library != NULL);
    return library;
}

static void use(void *library, gc_heap *heap) {
    gc_thread *thread = LOADED(gc_thread_attach)(heap);
    gc_layout_desc desc = {.size = 64};
    gc_layout layout = LOADED(gc_layout_register_sized)(heap, &desc, sizeof desc);
    for (int count = 0; count < 100; count++) CHECK(gc_alloc(thread, layout) != NULL);
    CHECK(LOADED(gc_collect)(GC_CAUSE_START_MARKING) != GC_OUTCOME_ERROR);
    /* The message lives in thread-local storage, which has a destructor. */
    CHECK(LOADED(gc_heap_create)("no such option") == NULL);
}

static void *use_own_heap(void *unused) {
    void *library = load();
    gc_heap *heap = LOADED(gc_heap_create)("max-heap=8m,workers=2");
    CHECK(heap != NULL);
    use(library, heap);
    LOADED(gc_heap_destroy)(heap);
    CHECK(dlclose(library) == 0);
    return unused;
}

static void run_threads(int count, void *(*body)(void *), void *argument) {
    while (count--) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, body, argument) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    }
}

static void thousands_of_threads_load_use_unload_and_exit(void) {
    run_threads(200, use_own_heap, NULL);
    size_t resident = resident_bytes(), mappings = mapping_count(), held = mallinfo2().uordblks;
    run_threads(2000, use_own_heap, NULL);
    CHECK_THAT(resident_bytes(), <, resident + (2 << 20));
    CHECK_THAT(mapping_count(), <, mappings + 16);
    CHECK_THAT(mallinfo2().uordblks, <, held + 2000 * 16);
}

static void *unload_while_attached(void *heap_out) {
    void *library = load();
    use(library, *(gc_heap **)heap_out = LOADED(gc_heap_create)("workers=2"));
    CHECK(dlclose(library) == 0);
    return NULL;
}

static void a_thread_may_exit_attached_after_the_unload(void) {
    gc_heap *heap;
    run_threads(1, unload_while_attached, &heap);
    void *library = load();
    CHECK_THAT(LOADED(gc_heap_stat)(heap, GC_STAT_ATTACHED_THREADS), ==, 0);
    LOADED(gc_heap_destroy)(heap);
}

TEST_MAIN(CASE(thousands_of_threads_load_use_unload_and_exit),
          CASE(a_thread_may_exit_attached_after_the_unload))
