/* Gleaner's set-up and slow calls, either linked or looked up with dlsym. */
#include "../backend.h"
#include "../fail.h"

#include <inttypes.h>
#include <stdio.h>

#ifdef BACKEND_DLOPEN
#include <dlfcn.h>

static void *library_symbol(const char *name) {
    static void *library; /* Set by backend_start, before there is a second thread. */
    if (!library) library = dlopen("libgleaner.so.0", RTLD_NOW);
    void *symbol = library ? dlsym(library, name) : NULL;
    if (!symbol) fail("%s", dlerror());
    return symbol;
}

#define API(function) ((__typeof__(&function))library_symbol(#function))
#else
#define API(function) function
#endif

static gc_heap *heap;

void backend_start(const char *options) {
    heap = API(gc_heap_create)(options);
    if (!heap) fail("%s", API(gc_last_error)());
}

void backend_stop(void) { API(gc_heap_destroy)(heap); }

void backend_print_stats(void) {
    __typeof__(&gc_heap_stat) stat = API(gc_heap_stat);
    printf(" collections=%" PRIu64 " young_collections=%" PRIu64 " full_collections=%" PRIu64
           " copied_bytes=%" PRIu64 " pause_max_ms=%.3f pause_total_ms=%.3f",
           stat(heap, GC_STAT_COLLECTIONS), stat(heap, GC_STAT_YOUNG_COLLECTIONS),
           stat(heap, GC_STAT_FULL_COLLECTIONS), stat(heap, GC_STAT_COPIED_BYTES),
           stat(heap, GC_STAT_PAUSE_MAX_NS) / 1e6, stat(heap, GC_STAT_PAUSE_TOTAL_NS) / 1e6);
}

void layout_register(const Layout *layout) {
    static const size_t whole_element[] = {0};
    if (*layout->id) return;
    gc_layout_desc desc = {
        .name = layout->name,
        .size = layout->size,
        .refs = layout->refs,
        .ref_count = layout->ref_count,
        .element_size = layout->element_size,
        .element_refs = layout->elements_are_refs ? whole_element : NULL,
        .element_ref_count = layout->elements_are_refs ? 1 : 0,
    };
    *layout->id = API(gc_layout_register_sized)(heap, &desc, sizeof desc);
    if (!*layout->id) fail("%s", API(gc_last_error)());
}

void mutator_attach(Mutator *mutator) {
    mutator->thread = API(gc_thread_attach)(heap);
    if (!mutator->thread) fail("%s", API(gc_last_error)());
}

void mutator_detach(Mutator *mutator) { API(gc_thread_detach)(mutator->thread); }

void mutator_block(Mutator *mutator, void *(*call)(void *), void *argument) {
    API(gc_call_native)(mutator->thread, call, argument);
}
