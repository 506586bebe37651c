/* Keeps each chain's code, in pages that are never writable and executable at once.
 *
 * Entries are added and never removed, so any thread may run one without a lock, in a forked child
 * too. That is why their total size is bounded. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "backends/host/assembler/listing.h"
#include "base/hash.h"
#include "base/numeric.h"

enum { PAGE_BYTES = 4096, MOST_PAGES = 4096, SLOTS = 2 * MOST_PAGES };

typedef struct {
    vcl_chain chain;
    size_t bytes; /* Of the mapping. */
    _Alignas(64) uint8_t code[];
} entry;

static entry *_Atomic slots[SLOTS];
static atomic_int pages_used;

static size_t key_bytes(const vcl_chain *chain) {
    return offsetof(vcl_chain, links) + (size_t)chain->count * sizeof(vcl_link);
}

static uint64_t hash_chain(const vcl_chain *chain) {
    uint64_t hash = VCL_HASH_SEED, word;
    for (size_t at = 0; at < key_bytes(chain); at += sizeof word) {
        memcpy(&word, (const char *)chain + at, sizeof word);
        hash = vcl_hash_word(hash ^ hash >> 32, word);
    }
    return hash ^ hash >> 32;
}

static entry *map_entry(const vcl_chain *chain, const vcl_listing *listing) {
    size_t length = vcl_listing_encode(listing, NULL, 0), bytes = sizeof(entry) + length;
    if (length == 0)
        return NULL;
    entry *made = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (made == MAP_FAILED)
        return NULL;
    memcpy(&made->chain, chain, key_bytes(chain));
    made->bytes = bytes;
    vcl_listing_encode(listing, made->code, length);
    if (mprotect(made, bytes, PROT_READ | PROT_EXEC) != 0) {
        munmap(made, bytes);
        pages_used = MOST_PAGES; /* A policy such as SELinux's would refuse every time. */
        return NULL;
    }
    pages_used += (int)vcl_ceil_div((int64_t)bytes, PAGE_BYTES);
    return made;
}

static entry *make_entry(const vcl_chain *chain) {
    /* Not vcl_alloc: the interpreter can do without a chain, so this is no error. */
    vcl_listing *listing = pages_used < MOST_PAGES ? malloc(sizeof *listing) : NULL;
    if (!listing)
        return NULL;
    vcl_listing_make(listing, chain);
    entry *made = map_entry(chain, listing);
    free(listing);
    return made;
}

vcl_chain_loop vcl_assembler_find(const vcl_chain *chain) {
    for (uint64_t place = hash_chain(chain);; place++) {
        entry *found = slots[place % SLOTS];
        if (!found) {
            entry *made = make_entry(chain);
            if (!made)
                return NULL;
            if (atomic_compare_exchange_strong(&slots[place % SLOTS], &found, made))
                found = made;
            else
                munmap(made, made->bytes);
        }
        if (memcmp(&found->chain, chain, key_bytes(chain)) == 0)
            return (vcl_chain_loop)(void *)found->code;
    }
}

int vcl_assembler_count_pages(void) {
    return pages_used;
}
