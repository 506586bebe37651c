/* 64-bit FNV-1a, for cache keys and checksums. It is no defence against an attacker. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define VCL_HASH_SEED UINT64_C(0xcbf29ce484222325)

static inline uint64_t vcl_hash_word(uint64_t hash, uint64_t word) {
    return (hash ^ word) * UINT64_C(0x100000001b3);
}

/* The same for words whose high bits matter, which FNV never carries down. */
static inline uint64_t vcl_hash_mix(uint64_t hash, uint64_t word) {
    return vcl_hash_word(hash ^ hash >> 29, word);
}

static inline uint64_t vcl_hash_bytes(uint64_t hash, const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        hash = vcl_hash_word(hash, ((const unsigned char *)data)[i]);
    return hash;
}
