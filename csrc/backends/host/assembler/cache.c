/* Keeps each chain's code, in pages that are never writable and executable at once.
 *
 * Entries are added and never removed, so any thread may run one at any time. That is why their
 * total size is bounded. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "backends/host/assembler/listing.h"
#include "base/cache.h"
#include "base/numeric.h"

enum { PAGE_BYTES = 4096, MOST_PAGES = 4096 };

typedef struct {
    vcl_cached cached;
    vcl_chain_loop loop;
    vcl_chain chain;
} entry;

static vcl_cache entries;
static _Atomic int pages_used;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void drop_lock(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

static size_t key_bytes(const vcl_chain *chain) {
    return offsetof(vcl_chain, links) + (size_t)chain->count * sizeof(vcl_link);
}

static vcl_chain_loop map_code(const vcl_listing *listing) {
    size_t bytes = vcl_listing_encode(listing, NULL, 0);
    if (bytes == 0)
        return NULL;
    void *code = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED)
        return NULL;
    vcl_listing_encode(listing, code, bytes);
    if (mprotect(code, bytes, PROT_READ | PROT_EXEC) != 0) {
        munmap(code, bytes);
        pages_used = MOST_PAGES; /* A policy such as SELinux's would refuse every time. */
        return NULL;
    }
    pages_used += (int)vcl_ceil_div((int64_t)bytes, PAGE_BYTES);
    return (vcl_chain_loop)code;
}

/* Not with vcl_alloc: the interpreter can do without a chain, so failure is no error. */
static vcl_chain_loop add_entry(const vcl_chain *chain, vcl_key key) {
    vcl_listing *listing = pages_used < MOST_PAGES ? malloc(sizeof *listing) : NULL;
    entry *made = listing ? malloc(sizeof *made) : NULL;
    if (made)
        vcl_listing_make(listing, chain);
    vcl_chain_loop loop = made ? map_code(listing) : NULL;
    free(listing);
    if (!loop) {
        free(made);
        return NULL;
    }
    key.data = memcpy(&made->chain, chain, key.bytes);
    made->cached = (vcl_cached){.key = key};
    made->loop = loop;
    vcl_cache_add(&entries, &made->cached);
    return loop;
}

vcl_chain_loop vcl_assembler_find(const vcl_chain *chain) {
    vcl_key key = vcl_key_of(chain, key_bytes(chain));
    take_lock();
    const entry *found = (entry *)vcl_cache_find(&entries, key);
    vcl_chain_loop loop = found ? found->loop : add_entry(chain, key);
    drop_lock();
    return loop;
}

int vcl_assembler_count_pages(void) {
    return pages_used;
}
