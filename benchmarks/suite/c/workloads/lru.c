/* A cache with a hit rate of a half. Hits write all over the old generation; misses turn it over.
 * Live: 1,000,000 records * (72 + 288 bytes on average) + 16 MiB of buckets = 360 MiB. */
#include "../structures/cache.h"
#include "../workload.h"

enum { RECORDS = 1000000, OPERATIONS = 4000000 };

static Words *insert(Worker *w, Cache *cache, uint64_t key) {
    Words *value = words_new(w, 20 + random_below(w, 31), key);
    cache_put(w, cache, key, value);
    return value;
}

uint64_t lru_run(Worker *w, const Params *params) {
    cache_register();
    size_t records = live_count(params, RECORDS);
    Cache *cache = cache_new(w, records);
    for (size_t key = 0; key < records; key++) {
        insert(w, cache, key);
        advance(w, 8);
    }
    uint64_t checksum = 0;
    for (size_t left = work_count(params, OPERATIONS); left > 0; left--) {
        uint64_t key = random_below(w, 2 * records);
        Words *value = cache_get(w, cache, key);
        if (!value) value = insert(w, cache, key);
        checksum = fold(checksum, words_digest(value));
        advance(w, 8);
    }
    return checksum;
}
