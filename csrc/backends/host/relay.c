#include "backends/host/relay.h"

#include <string.h>

#include "base/clock.h"
#include "base/threads.h"

/* Scanning a chunk is about half of its work, so this is half the proper pace. */
enum { SCANS_PER_LAP = 4 };
static const double GRACE_SECONDS = 1e-3, WAIT_SECONDS = 300e-6;

static _Atomic int64_t breaks;

static int totals_of(const vcl_program *program) {
    return vcl_program_relayed_scan(program)->args[1];
}

static int64_t entry_bytes(const vcl_program *program) {
    return vcl_program_room_for(program, &program->values[totals_of(program)]);
}

int64_t vcl_relay_bytes(const vcl_program *program, int64_t chunks, int threads) {
    return entry_bytes(program) * (threads > 1 ? 1 + chunks : 1);
}

void vcl_relay_begin(vcl_relay *relay, const vcl_program *program, int64_t chunks_per_row,
                     int threads, char *entries) {
    *relay = (vcl_relay){.threads = threads,
                         .chunks_per_row = chunks_per_row,
                         .start = vcl_clock_seconds(),
                         .entry_bytes = entry_bytes(program)};
    relay->entries = entries;
}

static char *entry_of(const vcl_relay *relay, int64_t chunk) {
    return relay->entries + (1 + chunk) * relay->entry_bytes;
}

static bool await_turn(vcl_relay *relay, int64_t chunk, double started) {
    if (relay->turn == chunk)
        return true;
    if (relay->is_broken)
        return false;
    double now = vcl_clock_seconds(), laps = 1 + (double)chunk / relay->threads;
    double due = relay->start + GRACE_SECONDS + laps * SCANS_PER_LAP * (now - started);
    do {
        if (vcl_threads_await(&relay->turn, chunk, WAIT_SECONDS))
            return true;
    } while (!relay->is_broken && vcl_clock_seconds() < due);
    return false;
}

bool vcl_relay_pass(vcl_relay *relay, vcl_frame *frame, int64_t chunk, double started) {
    bool has_earlier = chunk % relay->chunks_per_row > 0;
    if (relay->is_mended) {
        vcl_frame_exchange_carry(frame, entry_of(relay, chunk), has_earlier);
        return true;
    }
    if (await_turn(relay, chunk, started)) {
        vcl_frame_exchange_carry(frame, relay->entries, has_earlier);
        atomic_store_explicit(&relay->turn, chunk + 1, memory_order_release);
        return true;
    }
    if (!atomic_exchange(&relay->is_broken, true))
        breaks++;
    vcl_frame_exchange_carry(frame, entry_of(relay, chunk), false);
    return false;
}

void vcl_relay_mend(vcl_relay *relay, vcl_frame *frame, int64_t chunk) {
    size_t bytes = (size_t)relay->entry_bytes;
    memcpy(frame->at[totals_of(frame->program)], entry_of(relay, chunk), bytes);
    memcpy(entry_of(relay, chunk), relay->entries, bytes);
    vcl_frame_exchange_carry(frame, relay->entries, chunk % relay->chunks_per_row > 0);
}

int64_t vcl_relay_count_breaks(void) {
    return breaks;
}
