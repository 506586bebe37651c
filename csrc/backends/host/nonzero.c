/* Lists the true elements of a mask: threads count their parts of it, and then write them. */
#include <string.h>

#include "backends/host/schedule.h"
#include "base/numeric.h"
#include "base/threads.h"

enum { BLOCK = 1024, MOST_PIECES = 256, PIECES_PER_THREAD = 4 };

typedef struct {
    const uint8_t *mask;
    int64_t *out;
    int64_t length, room, per_piece;
    int64_t before[MOST_PIECES + 1]; /* The true elements before each piece. */
} listing;

static int64_t count_true(const uint8_t *mask, int64_t count) {
    int64_t found = 0;
    for (int64_t done = 0; done < count; done += 128) {
        uint8_t some = 0; /* Narrow sums fill a vector best. */
        for (int64_t i = done, end = vcl_min(done + 128, count); i < end; i++)
            some += mask[i] != 0;
        found += some;
    }
    return found;
}

static void count_piece(void *context, int64_t piece, int thread) {
    (void)thread;
    listing *l = context;
    int64_t first = piece * l->per_piece;
    l->before[piece + 1] = count_true(l->mask + first, vcl_min(l->per_piece, l->length - first));
}

static void write_piece(void *context, int64_t piece, int thread) {
    (void)thread;
    const listing *l = context;
    int64_t done = l->before[piece], limit = vcl_min(l->before[piece + 1], l->room);
    int64_t end = vcl_min((piece + 1) * l->per_piece, l->length);
    for (int64_t first = piece * l->per_piece; first < end && done < limit; first += BLOCK) {
        int64_t count = vcl_min(BLOCK, end - first);
        if (count == BLOCK && l->mask[first] == 0 &&
            memcmp(l->mask + first, l->mask + first + 1, BLOCK - 1) == 0)
            continue;
        if (done + count <= limit) {
            done += vcl_loops->list_true(l->out + done, l->mask + first, first, count);
            continue;
        }
        /* The loop writes past the last position it lists, where the next piece's may be. */
        int64_t positions[BLOCK];
        int64_t found = vcl_loops->list_true(positions, l->mask + first, first, count);
        found = vcl_min(found, limit - done);
        memcpy(l->out + done, positions, (size_t)found * sizeof *positions);
        done += found;
    }
}

vcl_status vcl_schedule_nonzero(const vcl_task *task, const vcl_memory *memory, int threads) {
    const vcl_access *mask = &task->accesses[0], *out = &task->accesses[1];
    listing l;
    l.mask = (const uint8_t *)memory[mask->buffer] + mask->offset;
    l.out = (int64_t *)memory[out->buffer] + out->offset;
    l.length = task->shape[0];
    l.room = task->buffers[out->buffer].bytes / (int64_t)sizeof *l.out - out->offset;
    int64_t pieces = threads == 1 ? 1 : vcl_min((int64_t)threads * PIECES_PER_THREAD, MOST_PIECES);
    l.per_piece = vcl_round_up(vcl_ceil_div(l.length, pieces), BLOCK);
    pieces = vcl_ceil_div(l.length, l.per_piece);

    /* Nothing comes after the last piece, so it need not be counted. */
    l.before[0] = 0;
    vcl_threads_run(count_piece, &l, pieces - 1, threads, task->may_borrow);
    for (int64_t piece = 1; piece < pieces; piece++)
        l.before[piece] += l.before[piece - 1];
    l.before[pieces] = l.room;
    vcl_threads_run(write_piece, &l, pieces, threads, task->may_borrow);
    return VCL_OK;
}
