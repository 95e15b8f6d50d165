/* Writes a snapshot of a known graph, and a timeline with every kind of event.
 *
 *   root -> Registry -> Owner -> Refs -> 1000 Leaf       Owner also holds Shared
 *                    -> Table (a trace callback) -> Shared, and the object with a hostile name
 *   root -> a weak reference to one Leaf                 root -> Upvalue -> inside a Captured */
#include "tables.h"

enum { REGISTRY = 0, OWNER = 1, LEAVES = 2, TABLE = 3, WEAK = 4, UPVALUE = 5, LEAF_COUNT = 1000 };

/* Ends in a byte that is not UTF-8. */
static const char hostile_name[] = "\"quoted\" back\\slash\nline\ttab\x01 \xc3\xa9 \xff";

static gc_layout named_node(const char *name) {
    size_t refs[] = {offsetof(Node, left), offsetof(Node, right)};
    return define_layout(
        (gc_layout_desc){.name = name, .size = sizeof(Node), .refs = refs, .ref_count = 2});
}

static void trace_table(void *object, gc_visitor *visitor) {
    gc_visit(visitor, ((Table *)object)->slots, ((Table *)object)->count, GC_SLOT_REF);
}

static Node *new_parent(const char *name, int left, void *const *right) {
    Node *node = new_object(named_node(name));
    node->left = roots[left];
    node->right = *right;
    return node;
}

static void build_graph(void) {
    gc_layout leaf = named_node("Leaf");
    roots[LEAVES] = new_refs(LEAF_COUNT);
    for (size_t index = 0; index < LEAF_COUNT; index++)
        set_element(&roots[LEAVES], index, new_object(leaf));
    roots[WEAK] = gc_weak_create(self, (uint64_t)element(roots[LEAVES], 0));
    roots[TABLE] = new_table(define_table(trace_table, 0), 2);
    set_entry(TABLE, 0, new_object(named_node("Shared")));
    set_entry(TABLE, 1, new_object(named_node(hostile_name)));
    roots[OWNER] = new_parent("Owner", LEAVES, ((Table *)roots[TABLE])->slots);
    roots[REGISTRY] = new_parent("Registry", OWNER, &roots[TABLE]);
    roots[OWNER] = roots[LEAVES] = roots[TABLE] = NULL;

    roots[UPVALUE] = new_object(define_layout((gc_layout_desc){
        .name = "Upvalue", .size = 16, .refs = (size_t[]){GC_INTERIOR(8)}, .ref_count = 1}));
    Node *captured = new_object(named_node("Captured"));
    gc_store(self, &((Node *)roots[UPVALUE])->left, &captured->id);
    new_object(named_node("Garbage"));
}

static sem_t locked;

static void hold_the_gclocker(size_t who) {
    (void)who;
    gc_jni_critical_enter(self, NULL);
    sem_post(&locked);
    nap(300);
    gc_jni_critical_exit(self, NULL);
}

static void fill_the_timeline(void) {
    roots[0] = new_tree(20);
    collect(GC_CAUSE_YOUNG);
    /* On a busy machine, a worker may wake too late for any one pause. */
    for (int round = 0; round < 30; round++) COLLECT(EXPLICIT);
    collect(GC_CAUSE_START_MARKING);
    while (STAT(CYCLE_ACTIVE)) {
        nap(5);
        make_garbage(MB);
    }

    /* With a collection pending, the second entry has to wait. */
    peer holder;
    CHECK(sem_init(&locked, 0, 0) == 0);
    start_peer(&holder, hold_the_gclocker, 0);
    await(&locked);
    gc_collect(GC_CAUSE_YOUNG);
    gc_jni_critical_exit(self, gc_jni_critical_enter(self, NULL));
    join_peer(&holder);
    roots[0] = NULL;
}

int main(int argc, char **argv) {
    CHECK(argc == 4 && "usage: host MODE SNAPSHOT TIMELINE");
    alarm(WATCHDOG_SECONDS);
    open_heap("mode=%s,stacks=precise,workers=2,timeline=%s", argv[1], argv[3]);
    CHECK(gc_thread_set_name(self, hostile_name) == 0);
    fill_the_timeline();
    build_graph();
    CHECK(gc_heap_snapshot(self, argv[2]) == 0);
    close_heap();
}
