/* The calls that a host makes all the time: inline, exported, and through pointers from dlsym. */
#include "host.h"

#include <dlfcn.h>

#define LOADED(name) ((__typeof__(&name))dlsym(dlopen("libgleaner.so.0", RTLD_NOW), #name))

/* Times `count` runs of a statement that may use `thread` and `index`. A tenth as many warm up. */
#define TIME_LOOP(label, statement) \
    do { \
        gc_thread *thread = self; \
        double start = 0; \
        for (size_t pass = 0; pass < 2; pass++) { \
            start = now(); \
            for (size_t index = pass ? count : count / 10; index > 0; index--) statement; \
        } \
        print_time(label, time_since(start, count)); \
    } while (0)

enum { SLOTS = 1024 };

MEASUREMENT(allocations) {
    open_heap("");
    gc_layout layout = node_layout;
    __auto_type allocate = LOADED(gc_alloc_tlab);
    TIME_LOOP("inline ", USE(gc_alloc(thread, layout)));
    TIME_LOOP(", exported ", USE(gc_alloc_tlab(thread, layout, 0)));
    TIME_LOOP(", dlsym ", USE(allocate(thread, layout, 0)));
}

static void time_stores(size_t count, bool old) {
    open_heap("");
    Table *table = new_table(SLOTS);
    Node *node = new_node();
    if (old) collect_fully();
    __auto_type store = LOADED(gc_store_call);
    TIME_LOOP("inline ", gc_store(thread, &table->at[index % SLOTS], node));
    TIME_LOOP(", exported ", gc_store_call(thread, &table->at[index % SLOTS], node));
    TIME_LOOP(", dlsym ", store(thread, &table->at[index % SLOTS], node));
}

MEASUREMENT(stores) { time_stores(count, true); }
MEASUREMENT(young_stores) { time_stores(count, false); }

MEASUREMENT(loads) {
    open_heap("mode=concurrent");
    Table *table = new_table_of_nodes(SLOTS);
    __auto_type load = LOADED(gc_load_call);
    TIME_LOOP("inline ", USE(gc_load(thread, &table->at[index % SLOTS])));
    TIME_LOOP(", exported ", USE(gc_load_call(thread, &table->at[index % SLOTS])));
    TIME_LOOP(", dlsym ", USE(load(thread, &table->at[index % SLOTS])));
}

static void *identity(void *argument) { return argument; }

MEASUREMENT(native_calls) {
    open_heap("");
    TIME_LOOP("", gc_call_native(thread, identity, NULL));
}

static void time_sections(size_t count, const char *options) {
    static void *slot;
    open_heap(options);
    REQUIRE(gc_roots_add(heap, &slot, 1) == 0);
    slot = new_node();
    TIME_LOOP("", gc_jni_critical_exit(thread, gc_jni_critical_enter(thread, &slot)));
}

MEASUREMENT(critical_pin) { time_sections(count, "critical=pin"); }
MEASUREMENT(critical_lock) { time_sections(count, "critical=lock"); }
