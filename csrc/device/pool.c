#include "device/pool.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/cpu.h"
#include "base/numeric.h"
#include "base/status.h"
#include "base/threads.h"

/* AddressSanitizer must be told, or it would take an idle block, or a block's slack, for valid. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define FORBID(block, bytes) __asan_poison_memory_region(block, (size_t)(bytes))
#define ALLOW(block, bytes) __asan_unpoison_memory_region(block, (size_t)(bytes))
#else
#define FORBID(block, bytes) ((void)0)
#define ALLOW(block, bytes) ((void)0)
#endif

enum {
    ALIGNMENT = 64,
    /* Blocks up to this size come from the C heap, and larger ones are mapped. */
    LARGEST_SMALL = 64 << 10,
    SMALL_CLASSES = 11, /* The powers of two from ALIGNMENT to LARGEST_SMALL. */
    IDLE_PER_CLASS = 16,
    MOST_IDLE_LARGE = 64,
    /* A multiple of every size of ordinary page. */
    MAPPING_UNIT = 64 << 10,
    HUGE_PAGE = 2 << 20,
    /* So much may always be idle. */
    IDLE_ALLOWANCE = 32 << 20,
};

typedef struct {
    void *start;
    int64_t bytes;
    double given_at;
} mapping;

static struct {
    pthread_mutex_t lock;
    vcl_pool_counters counters;
    int64_t most_live_bytes; /* Since the pool was last emptied. */
    int64_t memory_bytes;    /* 0 until it is needed. */
    struct {
        int count;
        void *blocks[IDLE_PER_CLASS];
    } small[SMALL_CLASSES];
    int large_count;
    mapping large[MOST_IDLE_LARGE]; /* Oldest first. */
    bool is_watched;
    double patience;      /* The seconds that a block may stay idle. */
    int64_t last_expired; /* The size of the latest that stayed longer. */
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .patience = 0.5};

atomic_bool vcl_pool_has_grown;

static void lock(void) {
    pthread_mutex_lock(&pool.lock);
}

static void unlock(void) {
    pthread_mutex_unlock(&pool.lock);
}

/* The size of the block that serves a request. Large ones come in eight sizes to each doubling,
 * so that arrays of nearly one size share blocks; pages that are never touched cost nothing. */
static int64_t capacity_for(int64_t bytes) {
    if (bytes <= ALIGNMENT)
        return ALIGNMENT;
    int64_t power = INT64_C(1) << (64 - __builtin_clzll((uint64_t)bytes - 1));
    return bytes <= LARGEST_SMALL ? power : vcl_round_up(bytes, vcl_max(power / 16, MAPPING_UNIT));
}

static int class_of(int64_t capacity) {
    return __builtin_ctzll((uint64_t)capacity / ALIGNMENT);
}

/* Only aligned ranges get huge pages, so this maps too much and trims both ends. */
static void *map_pages(int64_t bytes) {
    size_t slack = bytes >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *mapped = mmap(NULL, (size_t)bytes + slack, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    if (!slack)
        return mapped;
    size_t head = -(uintptr_t)mapped % HUGE_PAGE;
    if (head)
        munmap(mapped, head);
    munmap(mapped + head + bytes, slack - head);
    madvise(mapped + head, (size_t)bytes, MADV_HUGEPAGE);
    return mapped + head;
}

static void *acquire(int64_t capacity) {
    return capacity <= LARGEST_SMALL ? aligned_alloc(ALIGNMENT, (size_t)capacity)
                                     : map_pages(capacity);
}

static void release(void *block, int64_t capacity) {
    ALLOW(block, capacity);
    if (capacity <= LARGEST_SMALL)
        free(block);
    else
        munmap(block, (size_t)capacity);
}

/* The functions from here to vcl_pool_take need the lock. */

static void *remove_large(int index) {
    mapping removed = pool.large[index];
    pool.large_count--;
    memmove(&pool.large[index], &pool.large[index + 1],
            (size_t)(pool.large_count - index) * sizeof(mapping));
    pool.counters.idle_bytes -= removed.bytes;
    return removed.start;
}

static void release_oldest(void) {
    int64_t capacity = pool.large[0].bytes;
    release(remove_large(0), capacity);
}

/* The newest idle block of this size, which is the likeliest to be in a cache; or NULL. */
static void *reuse(int64_t capacity) {
    if (capacity > LARGEST_SMALL) {
        for (int i = pool.large_count - 1; i >= 0; i--)
            if (pool.large[i].bytes == capacity)
                return remove_large(i);
        return NULL;
    }
    int class = class_of(capacity);
    if (pool.small[class].count == 0)
        return NULL;
    pool.counters.idle_bytes -= capacity;
    return pool.small[class].blocks[--pool.small[class].count];
}

/* A program that repeats itself needs again about what it once held at a time. */
static int64_t idle_bound(void) {
    if (!pool.memory_bytes)
        pool.memory_bytes = vcl_cpu_memory_bytes();
    return vcl_min(pool.memory_bytes / 8, pool.most_live_bytes + IDLE_ALLOWANCE);
}

static void release_down_to(int64_t idle_bytes) {
    while (pool.large_count > 0 && pool.counters.idle_bytes > idle_bytes)
        release_oldest();
}

/* Nothing watches the idle blocks there, and they would become its own as the parent lets go. */
static void unlock_in_child(void) {
    release_down_to(0);
    pool.is_watched = false;
    unlock();
}

/* Holding the lock across a fork keeps the child from inheriting it from another thread. */
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock, unlock, unlock_in_child);
}

/* While much is idle, this thread releases what has not been used for a time, and most of the rest
 * as soon as the process grows by somebody else's memory. */
static void *watch_idle_blocks(void *unused) {
    int64_t peak = vcl_cpu_peak_bytes();
    lock();
    while (pool.counters.idle_bytes > IDLE_ALLOWANCE && pool.large_count > 0) {
        int64_t fresh_takes = pool.counters.fresh_takes, before = peak;
        unlock();
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
        peak = vcl_cpu_peak_bytes();
        double expiry = vcl_clock_seconds();
        lock();
        if (peak > before && fresh_takes == pool.counters.fresh_takes)
            release_down_to(vcl_max(2 * IDLE_ALLOWANCE, peak / 6));
        while (pool.large_count > 0 && pool.large[0].given_at + pool.patience < expiry) {
            pool.last_expired = pool.large[0].bytes;
            release_oldest();
        }
    }
    pool.is_watched = false;
    unlock();
    return unused;
}

/* Before a new block is mapped, so that the pool's peak stays near that of its live blocks. Returns
 * a larger idle one, cut to size, if that would have had to go. */
static void *make_room(int64_t capacity) {
    enum { LONGEST_PATIENCE = 8 };
    if (capacity == pool.last_expired && pool.patience < LONGEST_PATIENCE)
        pool.patience *= 2;
    pool.last_expired = 0;
    int64_t live = pool.counters.live_bytes + capacity, most = vcl_max(pool.most_live_bytes, live);
    int64_t room = most - live + vcl_max(2 * IDLE_ALLOWANCE, most / 8);
    for (int i = 0; i < pool.large_count && pool.counters.idle_bytes > room; i++) {
        int64_t surplus = pool.large[i].bytes - capacity;
        if (surplus > 0) {
            char *block = remove_large(i);
            ALLOW(block + capacity, surplus);
            munmap(block + capacity, (size_t)surplus);
            return block;
        }
    }
    release_down_to(room);
    return NULL;
}

static bool keep(void *block, int64_t capacity) {
    if (capacity > LARGEST_SMALL) {
        int64_t room = idle_bound() - capacity;
        if (room < 0)
            return false;
        if (pool.large_count == MOST_IDLE_LARGE)
            release_oldest();
        release_down_to(room);
        pool.large[pool.large_count++] = (mapping){block, capacity, vcl_clock_seconds()};
    } else {
        int class = class_of(capacity);
        if (pool.small[class].count == IDLE_PER_CLASS)
            return false;
        pool.small[class].blocks[pool.small[class].count++] = block;
    }
    pool.counters.idle_bytes += capacity;
    if (pool.counters.idle_bytes > IDLE_ALLOWANCE) {
        vcl_pool_has_grown = true;
        pool.is_watched = pool.is_watched ||
                          vcl_threads_start("pyvcl memory", 256 << 10, watch_idle_blocks, NULL);
    }
    return true;
}

static void count_take(int64_t bytes) {
    pool.counters.takes++;
    pool.counters.live_bytes += bytes;
    pool.counters.peak_bytes = vcl_max(pool.counters.peak_bytes, pool.counters.live_bytes);
    pool.most_live_bytes = vcl_max(pool.most_live_bytes, pool.counters.live_bytes);
}

static void *take_fresh(int64_t bytes, int64_t capacity) {
    void *block = acquire(capacity);
    if (!block) {
        vcl_pool_empty();
        block = acquire(capacity);
    }
    if (block) {
        FORBID(block, capacity);
        lock();
        count_take(bytes);
        pool.counters.fresh_takes++;
        unlock();
    }
    return block;
}

void *vcl_pool_take(int64_t bytes) {
    void *block = NULL;
    if (bytes <= INT64_MAX / 4 && !vcl_alloc_must_fail()) {
        int64_t capacity = capacity_for(bytes);
        lock();
        block = reuse(capacity);
        if (!block && capacity > LARGEST_SMALL)
            block = make_room(capacity);
        if (block)
            count_take(bytes);
        unlock();
        if (!block)
            block = take_fresh(bytes, capacity);
    }
    if (!block) {
        vcl_status_describe("cannot allocate %" PRId64 " bytes for an array", bytes);
        return NULL;
    }
    ALLOW(block, bytes);
    return block;
}

void *vcl_pool_take_untouched(int64_t bytes) {
    if (bytes <= LARGEST_SMALL || bytes > INT64_MAX / 4)
        return NULL;
    int64_t capacity = capacity_for(bytes);
    bool has_idle = false;
    lock();
    for (int i = 0; i < pool.large_count; i++)
        has_idle |= pool.large[i].bytes == capacity;
    unlock();
    void *block = has_idle ? NULL : take_fresh(bytes, capacity);
    if (block)
        ALLOW(block, bytes);
    return block;
}

void vcl_pool_give(void *block, int64_t bytes) {
    if (!block)
        return;
    int64_t capacity = capacity_for(bytes);
    FORBID(block, capacity);
    lock();
    pool.counters.live_bytes -= bytes;
    bool kept = keep(block, capacity);
    unlock();
    if (!kept)
        release(block, capacity);
}

void vcl_pool_empty(void) {
    lock();
    while (pool.large_count > 0)
        release_oldest();
    for (int64_t capacity = ALIGNMENT; capacity <= LARGEST_SMALL; capacity *= 2)
        for (void *block; (block = reuse(capacity));)
            release(block, capacity);
    pool.most_live_bytes = pool.counters.live_bytes;
    unlock();
}

void vcl_pool_empty_if_limited(void) {
    vcl_pool_has_grown = false;
    if (vcl_cpu_limits_memory())
        vcl_pool_empty();
}

vcl_pool_counters vcl_pool_read_counters(void) {
    lock();
    vcl_pool_counters counters = pool.counters;
    pool.counters.peak_bytes = counters.live_bytes;
    unlock();
    return counters;
}
