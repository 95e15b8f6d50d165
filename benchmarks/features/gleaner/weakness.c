/* Weak references, ephemerons and finalizers, from creation to death, with the default options. */
#include "host.h"

static void time_clearing(size_t count, void *(*make)(void *target)) {
    open_heap("");
    double start = now();
    Table *volatile targets = new_table(count), *weaks = new_table(count);
    for (size_t index = 0; index < count; index++) {
        gc_store(self, &targets->at[index], new_node());
        gc_store(self, &weaks->at[index], make(targets->at[index]));
    }
    for (size_t index = 1; index < count; index += 2) gc_store(self, &targets->at[index], NULL);
    run_cycle();
    size_t cleared = 0;
    for (size_t index = 0; index < count; index++)
        cleared += !gc_weak_get(self, weaks->at[index], NULL);
    REQUIRE(targets && cleared > count / 3 && cleared <= count / 2);
    print_time("", time_since(start, count));
    print_worst_pause();
}

static void *make_weak(void *target) { return gc_weak_create(self, (uint64_t)target); }

static void *make_ephemeron(void *key) {
    return gc_ephemeron_create(self, (uint64_t)key, (uint64_t)new_node());
}

MEASUREMENT(weak_references) { time_clearing(count, make_weak); }
MEASUREMENT(ephemerons) { time_clearing(count, make_ephemeron); }

MEASUREMENT(ephemeron_chain) {
    open_heap("");
    Table *links = new_table(count);
    Node *volatile head = new_node(), *key = head;
    for (size_t index = 0; index < count; index++) {
        Node *value = new_node();
        void *link = gc_ephemeron_create(self, (uint64_t)key, (uint64_t)value);
        size_t other = next_random() % (index + 1);
        gc_store(self, &links->at[index], links->at[other]);
        gc_store(self, &links->at[other], link);
        key = value;
    }
    print_time("", best_time(1, run_cycle) / (double)count);
    print_worst_pause();
    REQUIRE(head && gc_weak_get(self, links->at[0], NULL));
}

static void do_nothing(gc_thread *thread, void *object, void *data) {
    (void)thread, (void)object, (void)data;
}

MEASUREMENT(finalizers) {
    open_heap("");
    double start = now();
    Table *nodes = new_table(count);
    for (size_t index = 0; index < count; index++) {
        gc_store(self, &nodes->at[index], new_node());
        gc_finalizer_add(self, nodes->at[index], do_nothing, NULL);
    }
    for (size_t index = 0; index < count; index++) gc_store(self, &nodes->at[index], NULL);
    run_cycle();
    REQUIRE(gc_finalizers_run(self, false) > count / 2);
    print_time("", time_since(start, count));
    print_worst_pause();
}
