/* How threads share the rows of a scan and still read memory once.
 *
 * A thread scans a chunk as if it began its row, waits for the totals of the chunks before it,
 * passes on its own, and only then finishes and stores it. Where threads have to share processors,
 * each turn could wait for a time slice. So a relay that falls behind breaks: the remaining chunks
 * only note their totals, and are done again once those have been joined. The arithmetic is the
 * same either way, and on one thread, so the bits are too. */
#pragma once

#include <stdatomic.h>

#include "backends/host/frame.h"

typedef struct {
    int threads;
    int64_t chunks_per_row;
    double start;
    /* The totals so far, and then an entry for each chunk that is left over: its own totals, and
     * once it is mended, those before it. */
    char *entries;
    int64_t entry_bytes;
    _Atomic int64_t turn; /* The first chunk that has not passed on its totals. */
    atomic_bool is_broken;
    bool is_mended;
} vcl_relay;

/* The memory that `entries` needs. */
int64_t vcl_relay_bytes(const vcl_program *program, int64_t chunks, int threads);
void vcl_relay_begin(vcl_relay *relay, const vcl_program *program, int64_t chunks_per_row,
                     int threads, char *entries);

/* For a chunk that the frame has scanned since `started`. Gives the frame the totals before it, or
 * returns false and leaves the chunk over. */
bool vcl_relay_pass(vcl_relay *relay, vcl_frame *frame, int64_t chunk, double started);

/* Call on one thread for each chunk that was left over, in order, with the frame at one of its
 * tiles. Then set `is_mended`. */
void vcl_relay_mend(vcl_relay *relay, vcl_frame *frame, int64_t chunk);

/* How many have broken, for tests. */
int64_t vcl_relay_count_breaks(void);
