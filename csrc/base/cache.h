/* A hash table that remembers which of its entries was used longest ago.
 *
 * An entry is a field of the caller's own record, so nothing here allocates. The caller locks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const void *data;
    size_t bytes;
    uint64_t hash;
} vcl_key;

typedef struct vcl_cached {
    vcl_key key;  /* Its data lasts as long as the entry. */
    int64_t cost; /* In whatever unit the cache is bounded by. */
    struct vcl_cached *next, *older, *newer;
} vcl_cached;

enum { VCL_CACHE_BUCKETS = 2048 };

/* Start from {0}. */
typedef struct {
    int64_t cost;
    vcl_cached *oldest, *newest, *buckets[VCL_CACHE_BUCKETS];
} vcl_cache;

vcl_key vcl_key_of(const void *data, size_t bytes);

/* NULL if there is none. Finding an entry counts as using it. */
vcl_cached *vcl_cache_find(vcl_cache *cache, vcl_key key);
/* The entry's key and cost are set. */
void vcl_cache_add(vcl_cache *cache, vcl_cached *entry);
/* Removes and returns the oldest entry, or NULL if the cost is within the bound. */
vcl_cached *vcl_cache_take_excess(vcl_cache *cache, int64_t most_cost);
