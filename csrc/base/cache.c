#include "base/cache.h"

#include <string.h>

#include "base/hash.h"

/* In lanes, because each multiplication has to wait for the one before. */
vcl_key vcl_key_of(const void *data, size_t bytes) {
    enum { LANES = 4 };
    uint64_t lanes[LANES] = {0}, words[LANES], hash = VCL_HASH_SEED;
    const char *at = data, *end = at + bytes;
    for (; at + sizeof words <= end; at += sizeof words) {
        memcpy(words, at, sizeof words);
        for (int i = 0; i < LANES; i++)
            lanes[i] = vcl_hash_word(lanes[i] << 31 | lanes[i] >> 33, words[i]);
    }
    for (int i = 0; i < LANES && at != data; i++)
        hash = vcl_hash_mix(hash, lanes[i]);
    for (; at + sizeof *words <= end; at += sizeof *words) {
        memcpy(words, at, sizeof *words);
        hash = vcl_hash_mix(hash, *words);
    }
    hash = vcl_hash_bytes(hash, at, (size_t)(end - at));
    return (vcl_key){data, bytes, hash ^ hash >> 32};
}

static void unlist(vcl_cache *cache, const vcl_cached *entry) {
    *(entry->older ? &entry->older->newer : &cache->oldest) = entry->newer;
    *(entry->newer ? &entry->newer->older : &cache->newest) = entry->older;
}

static void list_as_newest(vcl_cache *cache, vcl_cached *entry) {
    entry->older = cache->newest;
    entry->newer = NULL;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = entry;
    cache->newest = entry;
}

vcl_cached *vcl_cache_find(vcl_cache *cache, vcl_key key) {
    vcl_cached *entry = cache->buckets[key.hash % VCL_CACHE_BUCKETS];
    while (entry && (entry->key.hash != key.hash || entry->key.bytes != key.bytes ||
                     memcmp(entry->key.data, key.data, key.bytes) != 0))
        entry = entry->next;
    if (entry) {
        unlist(cache, entry);
        list_as_newest(cache, entry);
    }
    return entry;
}

void vcl_cache_add(vcl_cache *cache, vcl_cached *entry) {
    vcl_cached **bucket = &cache->buckets[entry->key.hash % VCL_CACHE_BUCKETS];
    entry->next = *bucket;
    *bucket = entry;
    list_as_newest(cache, entry);
    cache->cost += entry->cost;
}

vcl_cached *vcl_cache_take_excess(vcl_cache *cache, int64_t most_cost) {
    vcl_cached *oldest = cache->oldest;
    if (!oldest || cache->cost <= most_cost)
        return NULL;
    vcl_cached **link = &cache->buckets[oldest->key.hash % VCL_CACHE_BUCKETS];
    while (*link != oldest)
        link = &(*link)->next;
    *link = oldest->next;
    unlist(cache, oldest);
    cache->cost -= oldest->cost;
    return oldest;
}
