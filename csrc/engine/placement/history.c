#include "engine/placement/history.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"

enum {
    SLOT_COUNT = 2048,
    PROBES = 4,
    /* A task teaches the prices this many times, so that no one loop comes to set them. */
    MOST_LESSONS = 8,
    EARLY_TIMED_RUNS = VCL_HISTORY_SAMPLES,
    RUNS_BETWEEN_TIMINGS = 256,
    /* Shorter transfers show the wait rather than the speed of the bus. */
    LEAST_TELLING_BYTES = 8 << 20,
};

static vcl_history slots[SLOT_COUNT];
static uint64_t ticks, last_misses[VCL_MAX_DEVICES];
static double loaded_at;
static _Atomic double fake_step = -1;
static atomic_llong fake_nanoseconds;

static uint64_t key_of(int device, uint64_t signature) {
    return vcl_hash_word(signature ^ signature >> 31, (uint64_t)device) | 1;
}

/* The key's own slot, or else the one near it that was used least recently. */
static vcl_history *slot_for(uint64_t key) {
    vcl_history *oldest = NULL;
    for (int i = 0; i < PROBES; i++) {
        vcl_history *slot = &slots[((key >> 32) + i) % SLOT_COUNT];
        if (slot->key == key)
            return slot;
        if (!oldest || slot->last_use < oldest->last_use)
            oldest = slot;
    }
    return oldest;
}

const vcl_history *vcl_history_find(int device, uint64_t signature) {
    uint64_t key = key_of(device, signature);
    const vcl_history *slot = slot_for(key);
    return slot->key == key ? slot : NULL;
}

vcl_history *vcl_history_enter(int device, uint64_t signature) {
    uint64_t key = key_of(device, signature);
    vcl_history *slot = slot_for(key);
    if (slot->key != key)
        *slot = (vcl_history){.key = key};
    slot->last_use = vcl_history_tick();
    return slot;
}

uint64_t vcl_history_tick(void) {
    return ++ticks;
}

void vcl_history_clear(void) {
    memset(slots, 0, sizeof slots);
    memset(last_misses, 0, sizeof last_misses);
}

void vcl_history_note_wish(int device, uint64_t signature, bool lacked) {
    vcl_history *history = vcl_history_enter(device, signature);
    history->last_wish = history->last_use;
    history->wishes++;
    if (lacked)
        last_misses[device] = history->last_wish;
}

bool vcl_history_has_missed_since(int device, uint64_t signature, uint64_t otherwise) {
    const vcl_history *history = vcl_history_find(device, signature);
    return last_misses[device] > (history && history->wishes ? history->last_wish : otherwise);
}

static bool is_measured(const vcl_history *history) {
    return history && history->timed_runs >= 2;
}

/* Noise adds time, and the first runs after a pause pay for fresh pages and sleeping threads. So
 * this is the least sample, or the next least once there are enough to spare one. */
static double pace_of(const vcl_history *history) {
    double least = INFINITY, next = INFINITY;
    for (uint64_t i = 0; i < history->timed_runs && i < VCL_HISTORY_SAMPLES; i++) {
        double pace = history->paces[i];
        next = pace < least ? least : pace < next ? pace : next;
        least = pace < least ? pace : least;
    }
    return history->timed_runs < VCL_HISTORY_SAMPLES ? least : next;
}

/* Says whether the pace is now a lesson for the prices. */
static bool add_sample(vcl_history *history, double pace) {
    if (!(pace > 0))
        return false;
    history->paces[history->timed_runs++ % VCL_HISTORY_SAMPLES] = pace;
    return is_measured(history) && history->timed_runs <= MOST_LESSONS;
}

bool vcl_history_is_measured(int device, const vcl_demand *demand) {
    return is_measured(vcl_history_find(device, demand->signature));
}

double vcl_history_task_seconds(int device, const vcl_demand *demand) {
    const vcl_history *history = vcl_history_find(device, demand->signature);
    return is_measured(history) ? pace_of(history) * demand->points
                                : vcl_prices_predict(device, demand);
}

bool vcl_history_wants_time(int device, const vcl_demand *demand) {
    uint64_t runs = ++vcl_history_enter(device, demand->signature)->runs;
    return runs <= EARLY_TIMED_RUNS || runs % RUNS_BETWEEN_TIMINGS == 0 || !(runs & (runs - 1));
}

void vcl_history_add_task(int device, const vcl_demand *demand, double seconds) {
    vcl_history *history = vcl_history_enter(device, demand->signature);
    if (add_sample(history, seconds / demand->points))
        vcl_prices_learn_task(device, demand, pace_of(history) * demand->points);
}

static uint64_t transfer_signature(vcl_price way, int64_t bytes) {
    return vcl_hash_word(vcl_hash_word(VCL_HASH_SEED, way), vcl_size_class(bytes));
}

double vcl_history_transfer_seconds(int device, vcl_price way, int64_t bytes) {
    const vcl_history *history = vcl_history_find(device, transfer_signature(way, bytes));
    const double *prices = vcl_prices_of(device)->seconds;
    return is_measured(history) ? pace_of(history) * (double)bytes
                                : prices[VCL_PRICE_WAIT] + prices[way] * (double)bytes;
}

void vcl_history_add_transfer(int device, vcl_price way, int64_t bytes, double seconds) {
    vcl_history *history = vcl_history_enter(device, transfer_signature(way, bytes));
    if (add_sample(history, seconds / (double)bytes) && bytes >= LEAST_TELLING_BYTES)
        vcl_prices_learn(device, way, pace_of(history));
}

__attribute__((constructor)) static void start_clock(void) {
    loaded_at = vcl_clock_seconds();
}

double vcl_history_now(void) {
    double step = fake_step;
    if (step < 0)
        return vcl_clock_seconds() - loaded_at;
    long long advance = (long long)(1e9 * step);
    return 1e-9 * (double)(atomic_fetch_add(&fake_nanoseconds, advance) + advance);
}

void vcl_history_fake_clock(double step, double skip) {
    fake_step = step;
    fake_nanoseconds += (long long)(1e9 * skip);
}
