/* Keeps each chain's code, in pages that are never writable and executable at once.
 *
 * Entries are added and never removed, so any thread may run one at any time. That is why their
 * total size is bounded. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "backends/host/assembler/listing.h"
#include "base/cache.h"
#include "base/compiler.h"
#include "base/numeric.h"

enum { PAGE_BYTES = 4096, MOST_PAGES = 4096 };
/* The compiler does no better on a shorter chain. It is started after about as long as it takes,
 * and asked every few milliseconds. */
enum { LEAST_COMPILED_LINKS = 24, WORK_TO_COMPILE = 400000000, WORK_TO_ASK = 20000000 };

typedef struct {
    vcl_cached cached;
    vcl_chain_code code;
    _Atomic int64_t work_left; /* Operations until the compiler is next asked. */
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
static entry *add_entry(const vcl_chain *chain, vcl_key key) {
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
    made->code.loop = loop;
    bool is_long = chain->count >= LEAST_COMPILED_LINKS && vcl_chain_has_source(chain);
    made->work_left = is_long ? WORK_TO_COMPILE : INT64_MAX;
    vcl_cache_add(&entries, &made->cached);
    return made;
}

vcl_chain_code *vcl_assembler_find(const vcl_chain *chain) {
    vcl_key key = vcl_key_of(chain, key_bytes(chain));
    take_lock();
    entry *found = (entry *)vcl_cache_find(&entries, key);
    found = found ? found : add_entry(chain, key);
    drop_lock();
    return found ? &found->code : NULL;
}

void vcl_assembler_note_work(vcl_chain_code *code, int64_t points) {
    entry *self = (entry *)((char *)code - offsetof(entry, code));
    int64_t work = vcl_min(points, WORK_TO_COMPILE) * self->chain.count;
    if (atomic_load(&self->work_left) > WORK_TO_COMPILE ||
        atomic_fetch_sub(&self->work_left, work) > work)
        return;
    self->work_left = INT64_MAX;
    vcl_text source = {0};
    void *loop = NULL;
    vcl_chain_write_source(&self->chain, &source);
    vcl_build_state state = source.failed ? VCL_BUILD_FAILED : vcl_compiler_ask(source.data, &loop);
    vcl_text_free(&source);
    if (state == VCL_BUILD_READY)
        code->loop = (vcl_chain_loop)loop;
    else if (state == VCL_BUILD_WAITING)
        self->work_left = WORK_TO_ASK;
}

int vcl_assembler_count_pages(void) {
    return pages_used;
}
