/* HotSpot's BigRAMTester (JDK-8152438): a cache of linked lists of boxed integers, 90% hits.
 * Live: 514,000 records * (72 + 32 + 14.5 * 48 bytes) + 8 MiB of buckets = 400 MiB. */
#include "../structures/cache.h"
#include "../workload.h"

enum { RECORDS = 514000, OPERATIONS = 8000000, LIST_LIMIT = 30 };

typedef struct Link {
    OBJECT_HEADER
    Box *item;
    struct Link *next, *previous;
} Link;

typedef struct {
    OBJECT_HEADER
    Link *first, *last;
    size_t size;
} List;

static const Layout link_layout =
    OBJECT_LAYOUT(Link, offsetof(Link, item), offsetof(Link, next), offsetof(Link, previous));
static const Layout list_layout = OBJECT_LAYOUT(List, offsetof(List, first), offsetof(List, last));

static void list_add(Worker *w, List *list, Box *item) {
    Link *last = LOAD(w, list->last);
    Link *link = new_object(w, &link_layout);
    link->item = item;
    link->previous = last;
    STORE(w, list->last, link);
    if (last) STORE(w, last->next, link);
    else STORE(w, list->first, link);
    list->size++;
}

static uint64_t list_sum(Worker *w, List *list) {
    uint64_t sum = 0;
    for (Link *link = LOAD(w, list->first); link; link = LOAD(w, link->next))
        sum += LOAD(w, link->item)->value;
    return sum;
}

static List *insert(Worker *w, Cache *cache, uint64_t key) {
    List *list = new_object(w, &list_layout);
    for (size_t left = random_below(w, LIST_LIMIT); left > 0; left--)
        list_add(w, list, box_new(w, random_below(w, INT32_MAX)));
    cache_put(w, cache, key, list);
    return list;
}

uint64_t bigram_run(Worker *w, const Params *params) {
    cache_register();
    layout_register(&link_layout);
    layout_register(&list_layout);
    size_t records = live_count(params, RECORDS);
    Cache *cache = cache_new(w, records);
    for (size_t key = 0; key < records; key++) {
        insert(w, cache, key);
        advance(w, 32);
    }
    uint64_t checksum = 0;
    for (size_t left = work_count(params, OPERATIONS); left > 0; left--) {
        uint64_t key = random_below(w, records * 100 / 90);
        List *list = cache_get(w, cache, key);
        if (!list) list = insert(w, cache, key);
        checksum = fold(checksum, list_sum(w, list));
        advance(w, 32);
    }
    return checksum;
}
