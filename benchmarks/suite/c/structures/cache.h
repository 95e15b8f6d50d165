/* A least-recently-used cache with the shape of Java's access-ordered LinkedHashMap.
 * A record costs 72 bytes besides its value: a 56-byte entry and a boxed key. */
#ifndef STRUCTURES_CACHE_H
#define STRUCTURES_CACHE_H

#include "arrays.h"

typedef struct CacheEntry {
    OBJECT_HEADER
    struct CacheEntry *chain, *older, *newer;
    Box *key;
    void *value;
    uint64_t hash;
} CacheEntry;

typedef struct {
    OBJECT_HEADER
    Refs *buckets;
    CacheEntry *oldest, *newest;
    size_t size, capacity;
} Cache;

static const Layout cache_entry_layout = OBJECT_LAYOUT(
    CacheEntry, offsetof(CacheEntry, chain), offsetof(CacheEntry, older),
    offsetof(CacheEntry, newer), offsetof(CacheEntry, key), offsetof(CacheEntry, value));
static const Layout cache_layout = OBJECT_LAYOUT(Cache, offsetof(Cache, buckets),
                                                 offsetof(Cache, oldest), offsetof(Cache, newest));

static inline void cache_register(void) {
    arrays_register();
    layout_register(&cache_entry_layout);
    layout_register(&cache_layout);
}

static inline Cache *cache_new(Worker *w, size_t capacity) {
    size_t bucket_count = 1;
    while (bucket_count * 3 < (capacity + 1) * 4) bucket_count *= 2;
    Refs *buckets = refs_new(w, bucket_count);
    Cache *cache = new_object(w, &cache_layout);
    cache->buckets = buckets;
    cache->capacity = capacity;
    return cache;
}

static inline uint64_t cache_hash(uint64_t key) { return key ^ key >> 16; }

static inline void **cache_bucket(Worker *w, Cache *cache, uint64_t hash) {
    Refs *buckets = LOAD(w, cache->buckets);
    return &buckets->at[hash & (array_length(buckets) - 1)];
}

static inline void cache_unlink(Worker *w, Cache *cache, CacheEntry *entry) {
    CacheEntry *older = LOAD(w, entry->older), *newer = LOAD(w, entry->newer);
    if (older) STORE(w, older->newer, newer);
    else STORE(w, cache->oldest, newer);
    if (newer) STORE(w, newer->older, older);
    else STORE(w, cache->newest, older);
    STORE(w, entry->newer, NULL);
}

static inline void cache_append(Worker *w, Cache *cache, CacheEntry *entry) {
    CacheEntry *newest = LOAD(w, cache->newest);
    STORE(w, entry->older, newest);
    if (newest) STORE(w, newest->newer, entry);
    else STORE(w, cache->oldest, entry);
    STORE(w, cache->newest, entry);
}

static inline void cache_evict(Worker *w, Cache *cache) {
    CacheEntry *victim = LOAD(w, cache->oldest);
    void **bucket = cache_bucket(w, cache, victim->hash);
    CacheEntry *before = NULL;
    for (CacheEntry *entry = LOAD(w, *bucket); entry != victim; entry = LOAD(w, entry->chain))
        before = entry;
    if (before) STORE(w, before->chain, LOAD(w, victim->chain));
    else STORE(w, *bucket, LOAD(w, victim->chain));
    cache_unlink(w, cache, victim);
    cache->size--;
}

/* Returns NULL on a miss. A hit becomes the newest entry. */
static inline void *cache_get(Worker *w, Cache *cache, uint64_t key) {
    uint64_t hash = cache_hash(key);
    void **bucket = cache_bucket(w, cache, hash);
    for (CacheEntry *entry = LOAD(w, *bucket); entry; entry = LOAD(w, entry->chain)) {
        if (entry->hash != hash || LOAD(w, entry->key)->value != key) continue;
        cache_unlink(w, cache, entry);
        cache_append(w, cache, entry);
        return LOAD(w, entry->value);
    }
    return NULL;
}

/* `key` must be absent. */
static inline void cache_put(Worker *w, Cache *cache, uint64_t key, void *value) {
    Box *boxed = box_new(w, key);
    CacheEntry *entry = new_object(w, &cache_entry_layout);
    entry->key = boxed;
    entry->value = value;
    entry->hash = cache_hash(key);
    void **bucket = cache_bucket(w, cache, entry->hash);
    entry->chain = LOAD(w, *bucket);
    STORE(w, *bucket, entry);
    cache_append(w, cache, entry);
    if (++cache->size > cache->capacity) cache_evict(w, cache);
}

#endif
