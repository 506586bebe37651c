/* Runs the maps of one pass side by side: each piece of the work is the same share of every one.
 *
 * Regions that the seams of a short last axis cut apart share their cache lines, so one after the
 * other they would each read and write all of the memory. */
#include <stdatomic.h>
#include <stdlib.h>

#include "backends/host/frame.h"
#include "backends/host/schedule.h"
#include "backends/host/territories.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/numeric.h"

/* What a piece moves stays in the L2 cache. */
enum { PIECE_BYTES = 256 << 10, PIECES_PER_THREAD = 2 };

typedef struct {
    vcl_program *const *programs;
    int count;
    int64_t pieces, scratch_bytes;
    char *scratch;
    _Atomic vcl_status status;
    double next_poll;
} schedule;

static void poll_if_due(schedule *s) {
    vcl_status (*poll)(void) = s->programs[0]->task->poll;
    double now = poll ? vcl_clock_seconds() : 0;
    if (now > s->next_poll) {
        if (s->next_poll > 0)
            s->status = poll();
        s->next_poll = now + VCL_POLL_SECONDS;
    }
}

static void run_share(const schedule *s, const vcl_program *program, int64_t piece, int thread) {
    int64_t tiles = program->tiling.tiles;
    int64_t first = (int64_t)((__int128)tiles * piece / s->pieces);
    int64_t end = (int64_t)((__int128)tiles * (piece + 1) / s->pieces);
    if (first == end)
        return;
    char *at[program->value_count];
    vcl_frame frame;
    vcl_frame_open(&frame, program, at, s->scratch + thread * s->scratch_bytes);
    for (int64_t tile = first; tile < end; tile++) {
        vcl_frame_seek(&frame, tile);
        vcl_frame_run_body(&frame);
    }
    if (program->streams)
        vcl_loops_finish_streams();
}

static void run_piece(void *context, int64_t piece, int thread) {
    schedule *s = context;
    if (thread == 0 && s->status == VCL_OK)
        poll_if_due(s);
    for (int i = 0; i < s->count && s->status == VCL_OK; i++)
        run_share(s, s->programs[i], piece, thread);
}

vcl_status vcl_schedule_together(vcl_program *const *maps, int count, int64_t bytes, int threads) {
    schedule s = {maps, count, .scratch_bytes = 64};
    s.pieces = vcl_max(bytes / PIECE_BYTES, threads > 1 ? threads * PIECES_PER_THREAD : 1);
    for (int i = 0; i < count; i++)
        s.scratch_bytes = vcl_max(s.scratch_bytes, maps[i]->register_bytes);
    s.scratch = vcl_alloc_aligned(64, (size_t)(threads * s.scratch_bytes));
    if (!s.scratch)
        return VCL_MEMORY_ERROR;
    vcl_territories_run(run_piece, &s, s.pieces, threads, maps[0]->task->may_borrow);
    free(s.scratch);
    return s.status;
}
