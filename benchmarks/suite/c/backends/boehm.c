/* Boehm's set-up. Its one option is `heap=Nm`, a heap of fixed size. */
#include "../backend.h"
#include "../fail.h"

#include <gc/gc_mark.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t parse_heap_bytes(const char *options) {
    size_t mebibytes = 0;
    int end = 0;
    if (!*options) return 0;
    if (sscanf(options, "heap=%zum%n", &mebibytes, &end) != 1 || !end || options[end])
        fail("Boehm takes only heap=Nm, not \"%s\"", options);
    return mebibytes << 20;
}

/* Boehm counts the machine's CPUs, not those that the process may use. */
static void use_one_marker_per_cpu(void) {
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) GC_set_markers_count(CPU_COUNT(&cpus));
}

/* The bounds are loose, so the call reports holes; it still applies to all that is mapped. */
static void GC_CALLBACK advise_huge_pages(GC_word heap_bytes) {
    (void)heap_bytes;
    uintptr_t start = (uintptr_t)GC_least_plausible_heap_addr & -(uintptr_t)getpagesize();
    madvise((void *)start, (uintptr_t)GC_greatest_plausible_heap_addr - start, MADV_HUGEPAGE);
}

void backend_start(const char *options) {
    size_t heap_bytes = parse_heap_bytes(options);
    if (heap_bytes) setenv("GC_UNMAP_THRESHOLD", "0", 0); /* A fixed heap keeps its pages. */
    /* Otherwise every object gains a byte, and often a granule. Stacks may still point inside. */
    GC_set_all_interior_pointers(0);
    use_one_marker_per_cpu();
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_start_mark_threads();
    GC_set_on_heap_resize(advise_huge_pages);
    if (!heap_bytes) return;
    size_t present = GC_get_heap_size();
    if (heap_bytes > present && !GC_expand_hp(heap_bytes - present)) fail_out_of_memory();
    GC_set_max_heap_size(heap_bytes);
    GC_set_max_retries(2); /* By default a capped heap gives up without a last collection. */
}

void backend_stop(void) {}

void backend_print_stats(void) { printf(" collections=%lu", (unsigned long)GC_get_gc_no()); }

void layout_register(const Layout *layout) { (void)layout; }

void mutator_attach(Mutator *mutator) { *mutator = (Mutator){0}; }

void mutator_detach(Mutator *mutator) { (void)mutator; }

void mutator_block(Mutator *mutator, void *(*call)(void *), void *argument) {
    (void)mutator;
    call(argument);
}
