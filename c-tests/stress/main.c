/* Allocating threads against threads in critical sections, after HotSpot's
 * TestExcessGCLockerCollections and TestGCLocker. See --help. */
#define _GNU_SOURCE
#include "log_watch.h"
#include "run.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STAT(run, name) gc_heap_stat((run)->heap, GC_STAT_##name)

enum { LASTING_ENTRIES = 65536, PROGRESS_LINES = 20, GRACE_SECONDS = 120 };

typedef struct {
    pthread_t id;
    Run *run;
    void (*work)(Run *run, gc_thread *thread);
} Member;

static void *member_main(void *argument) {
    Member *member = argument;
    gc_thread *thread = gc_thread_attach(member->run->heap);
    REQUIRE(thread, "a thread could not attach: %s", gc_last_error());
    member->work(member->run, thread);
    gc_thread_detach(thread);
    return NULL;
}

static void show_progress(Run *run, const LogWatch *watch) {
    unsigned seconds = run->settings->seconds, interval = seconds / PROGRESS_LINES + 1;
    for (unsigned second = 1; second <= seconds; second++) {
        sleep(1);
        if (second % interval != 0 && second != seconds) continue;
        printf("  %4u s: %llu maps, %llu critical sections, %" PRIu64
               " collections (%lu GCLocker), %" PRIu64 " MB used\n",
               second, run->maps, run->sections, STAT(run, COLLECTIONS), watch->locker_collections,
               STAT(run, USED_BYTES) >> 20);
    }
}

static void run_threads(Run *run, const LogWatch *watch) {
    const Settings *settings = run->settings;
    unsigned count = settings->allocators + settings->critical_threads + settings->hoarders;
    Member *members = calloc(count, sizeof *members);
    REQUIRE(members, "no memory for %u threads", count);
    for (unsigned index = 0; index < count; index++) {
        Member *member = &members[index];
        member->run = run;
        if (index < settings->allocators) member->work = allocator_work;
        else if (index < count - settings->hoarders) member->work = critical_work;
        else member->work = hoarder_work;
        int error = pthread_create(&member->id, NULL, member_main, member);
        REQUIRE(error == 0, "thread %u could not start: %s", index, strerror(error));
    }
    show_progress(run, watch);
    run->stopping = true;
    for (unsigned index = 0; index < count; index++) pthread_join(members[index].id, NULL);
    free(members);
}

static void print_summary(Run *run, const LogWatch *watch) {
    printf("  checked      %llu maps, %llu hoarded bundles, %llu critical sections\n", run->maps,
           run->bundles, run->sections);
    printf("  collections  %" PRIu64 " young (%" PRIu64 " mixed), %" PRIu64 " full, %" PRIu64
           " marking cycles\n",
           STAT(run, YOUNG_COLLECTIONS), STAT(run, MIXED_COLLECTIONS), STAT(run, FULL_COLLECTIONS),
           STAT(run, MARKING_CYCLES));
    printf("  pauses       %.1f ms in all, %.1f ms at most\n", STAT(run, PAUSE_TOTAL_NS) / 1e6,
           STAT(run, PAUSE_MAX_NS) / 1e6);
    printf("  pins         %" PRIu64 " objects left in place\n", STAT(run, PINNED_OBJECTS));
    printf("  GCLocker     %lu collections, %lu on a nearly empty young generation",
           watch->locker_collections, watch->needless_collections);
    if (watch->locker_collections > 0) printf(" (the emptiest held %ld MB)", watch->least_grown_mb);
    putchar('\n');
}

/* Returns what went wrong, or NULL. */
static const char *find_fault(Run *run, const LogWatch *watch, bool locking) {
    if (run->maps == 0 || run->sections == 0) return "one kind of thread made no progress";
    if (STAT(run, COLLECTIONS) == 0) return "nothing was collected; run longer";
    if (locking && watch->locker_collections == 0) return "no GCLocker collection; run longer";
    if (!locking && watch->locker_collections > 0) return "pinning deferred a collection";
    if (watch->needless_collections > 0) return "needless GCLocker collections";
    return NULL;
}

static gc_heap *create_heap(const Settings *settings, const char *policy) {
    char *options;
    int length = asprintf(&options,
                          "min-heap=%um,max-heap=%um,young=%um,critical=%s,stacks=precise,log=gc,"
                          "log-file=/dev/null,%s",
                          settings->heap_mb, settings->heap_mb, settings->young_mb, policy,
                          settings->options);
    REQUIRE(length >= 0, "no memory for the options");
    gc_heap *heap = gc_heap_create(options);
    REQUIRE(heap, "%s", gc_last_error());
    free(options);
    return heap;
}

static bool run_policy(const Settings *settings, const char *policy) {
    printf("critical=%s: %u s, %u allocating, %u critical and %u hoarding threads, %u MB heap, "
           "%u MB young\n",
           policy, settings->seconds, settings->allocators, settings->critical_threads,
           settings->hoarders, settings->heap_mb, settings->young_mb);
    alarm(settings->seconds + GRACE_SECONDS); /* A hang is a failure too. */
    Run run = {.settings = settings, .heap = create_heap(settings, policy)};
    LogWatch watch = {.echo = settings->show_log, .nearly_empty_mb = settings->young_mb / 8};
    gc_heap_on_log(run.heap, log_watch_line, &watch);
    register_layouts(&run);

    gc_thread *thread = gc_thread_attach(run.heap);
    REQUIRE(thread, "the main thread could not attach: %s", gc_last_error());
    Refs *lasting = map_build(&run, thread, 0, LASTING_ENTRIES);
    gc_roots_add(run.heap, &lasting, 1);
    gc_native_enter(thread);
    run_threads(&run, &watch);
    gc_native_leave(thread);
    map_check(thread, lasting, 0, LASTING_ENTRIES);

    print_summary(&run, &watch);
    const char *fault = find_fault(&run, &watch, strcmp(policy, "lock") == 0);
    printf("  result       %s%s\n\n", fault ? "FAILED: " : "passed", fault ? fault : "");
    gc_heap_destroy(run.heap);
    return !fault;
}

int main(int argc, char **argv) {
    Settings settings = settings_parse(argc, argv);
    setvbuf(stdout, NULL, _IOLBF, 0);
    bool passed = true;
    if (settings.run_pin) passed &= run_policy(&settings, "pin");
    if (settings.run_lock) passed &= run_policy(&settings, "lock");
    puts(passed ? "PASSED" : "FAILED");
    return !passed;
}
