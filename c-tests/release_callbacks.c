/* Per-layout release callbacks, and the memory outside the heap that they free. */
#include "each_collection.h"

enum { COUNT = 3000, KEPT = 0 };

typedef struct {
    gc_header header;
    _Atomic unsigned *releases;
    int64_t external_bytes;
    uint8_t padding[];
} Owner;

static gc_layout owner_layout;
static _Atomic unsigned releases[COUNT];

static void release_owner(void *object) {
    Owner *owner = object;
    if (owner->releases) ++*owner->releases;
    CHECK(gc_heap_add_external(heap, -owner->external_bytes) == 0);
}

static void define_owner(uint64_t flags) {
    owner_layout = define_layout((gc_layout_desc){.name = "Owner",
                                                  .size = sizeof(Owner),
                                                  .element_size = 1,
                                                  .flags = flags,
                                                  .release = release_owner});
}

static Owner *new_owner(size_t index) {
    Owner *owner = new_array(owner_layout, index % 101 == 100 ? 20000 : index % 9);
    owner->releases = &releases[index];
    return owner;
}

static void check_releases(unsigned even, unsigned odd) {
    for (size_t index = 0; index < COUNT; index++)
        CHECK_THAT(releases[index], ==, index % 2 ? odd : even);
}

static void build_owners(void) {
    roots[KEPT] = new_refs(COUNT);
    roots[DOOMED] = new_refs(COUNT);
    for (size_t index = 0; index < COUNT; index++) {
        releases[index] = 0;
        set_element(&roots[index % 2 ? DOOMED : KEPT], index, new_owner(index));
        add_spacer();
    }
}

static void check_owners(void) {
    check_releases(0, 1);
    roots[KEPT] = NULL;
    collect(GC_CAUSE_EXPLICIT);
    check_releases(1, 1);
}

ON_RUNGS(each_dead_object_is_released_once, PRECISE, "verify=on") {
    define_owner(0);
    through_each_collection((scenario){build_owners, NULL, check_owners});
}

ON_RUNGS(immovable_objects_are_released_too, PRECISE, "verify=on") {
    define_owner(GC_LAYOUT_IMMOVABLE);
    build_owners();
    roots[DOOMED] = NULL;
    run_cycle_with(NULL);
    check_owners();
}

static void make_owners(size_t who) {
    for (size_t index = who; index < COUNT; index += 3) {
        set_element(&roots[KEPT], index % 300, new_owner(index));
        make_garbage(8 << 10);
    }
}

static void release_the_rest_at_destruction(void) {
    define_owner(0);
    roots[KEPT] = new_refs(300);
    run_peers(3, make_owners);
    new_array(owner_layout, 0); /* Still all zero. */
    close_heap();
    check_releases(1, 1);
}

static void destroying_the_heap_releases_the_rest(void) {
    on_rungs(ANY, "max-heap=8m", release_the_rest_at_destruction);
    open_heap("mode=epsilon");
    release_the_rest_at_destruction();
}

static void check_unreleased(gc_thread *thread, void *object, void *data) {
    (void)thread, (void)data;
    CHECK_THAT(*((Owner *)object)->releases, ==, 0);
}

ON_RUNGS(release_waits_for_the_finalizer, PRECISE, "verify=on") {
    define_owner(0);
    CHECK(gc_finalizer_add(self, new_owner(0), check_unreleased, NULL) == 0);
    collect(GC_CAUSE_YOUNG);
    collect(GC_CAUSE_EXPLICIT);
    CHECK_THAT(gc_finalizers_run(self, false), ==, 1);
    collect(GC_CAUSE_EXPLICIT);
    CHECK_THAT(releases[0], ==, 1);
}

/* Each owner lives for the next `kept` allocations, so with enough of them it dies old. */
static void own_ten_megabytes_each(size_t kept) {
    roots[KEPT] = new_refs(kept);
    uint64_t peak = 0;
    for (size_t index = 0; index < 1500; index++) {
        Owner *owner = new_array(owner_layout, 0);
        CHECK(gc_heap_add_external(heap, owner->external_bytes = 10 * MB) == 0);
        set_element(&roots[KEPT], index % kept, owner);
        if (STAT(EXTERNAL_BYTES) > peak) peak = STAT(EXTERNAL_BYTES);
        usleep(20); /* The time that filling the memory would take. */
    }
    CHECK_THAT(peak / MB, <, 1000 + 40 * kept);
    roots[KEPT] = NULL;
    collect(GC_CAUSE_EXPLICIT);
    if (rung_is(PRECISE)) CHECK_THAT(STAT(EXTERNAL_BYTES), ==, 0);
}

ON_RUNGS(reported_bytes_trigger_collections, ADAPTIVE, "") {
    define_owner(0);
    own_ten_megabytes_each(1);
    own_ten_megabytes_each(50);
}

static void *report_unattached(void *argument) {
    for (int count = 0; count < 1000; count++) CHECK(gc_heap_add_external(heap, 10 * MB) == 0);
    return argument;
}

/* Runs inside a pause, and waits for a thread that would wait for the pause if reporting blocked.
 */
static void report_during_pause(void *data, gc_visitor *visitor) {
    (void)visitor;
    pthread_t reporter;
    if (atomic_exchange((atomic_bool *)data, true)) return;
    CHECK(pthread_create(&reporter, NULL, report_unattached, NULL) == 0);
    join_natively(&reporter);
}

ON_RUNGS(reporting_never_blocks, ANY, "") {
    static atomic_bool reported;
    CHECK(gc_roots_add_callback(heap, report_during_pause, &reported) == 0);
    collect(GC_CAUSE_EXPLICIT);
    CHECK_THAT(STAT(EXTERNAL_BYTES), ==, 10000 * MB);
}

TEST_MAIN(CASE(each_dead_object_is_released_once), CASE(immovable_objects_are_released_too),
          CASE(destroying_the_heap_releases_the_rest), CASE(release_waits_for_the_finalizer),
          CASE(reported_bytes_trigger_collections), CASE(reporting_never_blocks))
