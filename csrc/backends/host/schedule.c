#include "backends/host/schedule.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "backends/host/frame.h"
#include "backends/host/relay.h"
#include "backends/host/territories.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/numeric.h"
#include "base/threads.h"

enum {
    /* Scratch space up to this size is on each thread's stack. */
    STACK_SCRATCH_BYTES = 40 << 10,
    /* More pieces than threads let the others make up for one that is late or slow. */
    PIECES_PER_THREAD = 8,
    TILES_PER_PIECE = 16, /* But starting a piece costs about as much as a tile. */
    /* A chunk of a relay waits in the L2 cache for its turn. */
    RELAY_BYTES = 128 << 10,
    /* Nobody polls while the last pieces finish, so they must not be long. */
    MOST_TILES_PER_PIECE = 4096,
    TILES_PER_GLANCE = 256, /* At the clock. */
};

typedef struct schedule schedule;

struct schedule {
    const vcl_program *program;
    void (*work)(schedule *s, vcl_frame *frame, int64_t piece);
    int64_t pieces;
    int64_t bundles; /* Of rows. In a task without rows, each tile is one. */

    int64_t scratch_bytes; /* For each thread. */
    char *scratch;         /* NULL if that fits the stack. */
    int64_t shared_bytes;
    char *shared; /* The partial of each chunk, or the relay's entries. */

    /* Where there are too few bundles, the tiles of each are taken in chunks. */
    int64_t chunks_per_row, tiles_per_chunk;
    vcl_relay relay;

    _Atomic vcl_status status;
    /* Written all the time by thread 0, so kept away from what the others read. */
    _Alignas(64) int64_t tiles_started;
    double next_poll;
};

/* Partials are merged like the digits of a binary counter: two that cover equally many tiles become
 * one. That makes a sum pairwise. It also makes the tree over chunks of 2^n tiles, for any n, the
 * very tree over their tiles, so the bits do not depend on how rows are shared out. */

typedef struct {
    vcl_frame *frame;
    int depth;
    int64_t count;
} partial_stack;

static char *partial_at(const partial_stack *stack, int depth) {
    return stack->frame->partials + depth * stack->frame->program->partial_bytes;
}

static void merge_top(partial_stack *stack) {
    stack->depth--;
    vcl_frame_merge(stack->frame, partial_at(stack, stack->depth - 1),
                    partial_at(stack, stack->depth));
}

/* Takes in the partial that has been written just above the top. */
static void push_partial(partial_stack *stack) {
    stack->depth++;
    for (int carries = __builtin_ctzll((uint64_t)++stack->count); carries > 0; carries--)
        merge_top(stack);
}

/* Has the frame read and write the partial at a depth. */
static void select_partial(const partial_stack *stack, int depth) {
    const vcl_program *program = stack->frame->program;
    for (int i = 0; i < program->body_count; i++) {
        const vcl_instruction *fold = &program->instructions[i];
        if (fold->action != VCL_DO_FOLD)
            continue;
        const vcl_value *out = &program->values[fold->out];
        char *partial =
            partial_at(stack, vcl_reduction_needs_order(fold->reduction, out->dtype) ? 0 : depth);
        stack->frame->at[fold->out] = partial + out->offset;
        if (fold->args[2] != VCL_NO_VALUE)
            stack->frame->at[fold->args[2]] = partial + program->values[fold->args[2]].offset;
    }
}

/* Leaves the whole result in the first partial, selected. */
static void collapse(partial_stack *stack) {
    while (stack->depth > 1)
        merge_top(stack);
    select_partial(stack, 0);
}

/* Whether to start another tile. Now and then the caller's thread asks whether to give up. */
static bool goes_on(schedule *s, const vcl_frame *frame) {
    vcl_status (*poll)(void) = s->program->task->poll;
    if (!poll)
        return true;
    if (frame->thread == 0 && ++s->tiles_started % TILES_PER_GLANCE == 0 && s->status == VCL_OK) {
        double now = vcl_clock_seconds();
        if (now >= s->next_poll) {
            if (s->next_poll > 0)
                s->status = poll();
            s->next_poll = now + VCL_POLL_SECONDS;
        }
    }
    return s->status == VCL_OK;
}

static void fold_tiles(schedule *s, vcl_frame *frame, int64_t first, int64_t end) {
    partial_stack stack = {.frame = frame};
    bool is_decided = false;
    for (int64_t tile = first; tile < end && !is_decided && goes_on(s, frame); tile++) {
        vcl_frame_seek(frame, tile);
        select_partial(&stack, stack.depth);
        frame->earlier = stack.depth > 0 ? partial_at(&stack, 0) : NULL;
        vcl_frame_run_body(frame);
        is_decided = vcl_frame_is_decided(frame);
        push_partial(&stack);
    }
    collapse(&stack);
}

/* The kinds of piece */

static void run_bundle(schedule *s, vcl_frame *frame, int64_t bundle) {
    int64_t per_row = s->program->tiling.tiles_per_row, first = bundle * per_row;
    if (s->program->partial_bytes) {
        fold_tiles(s, frame, first, first + per_row);
        if (s->status == VCL_OK)
            vcl_frame_run_epilogue(frame);
        return;
    }
    for (int64_t tile = first; tile < first + per_row && goes_on(s, frame); tile++) {
        vcl_frame_seek(frame, tile);
        frame->resumes = tile > first;
        vcl_frame_run_body(frame);
    }
}

static void run_bundles(schedule *s, vcl_frame *frame, int64_t piece) {
    int64_t each = s->bundles / s->pieces, longer = s->bundles % s->pieces;
    int64_t first = piece * each + vcl_min(piece, longer), end = first + each + (piece < longer);
    for (int64_t bundle = first; bundle < end && s->status == VCL_OK; bundle++)
        run_bundle(s, frame, bundle);
}

static void locate_chunk(const schedule *s, int64_t chunk, int64_t *first, int64_t *end) {
    int64_t per_row = s->program->tiling.tiles_per_row;
    int64_t row_start = chunk / s->chunks_per_row * per_row;
    *first = row_start + chunk % s->chunks_per_row * s->tiles_per_chunk;
    *end = vcl_min(*first + s->tiles_per_chunk, row_start + per_row);
}

static void fold_chunk(schedule *s, vcl_frame *frame, int64_t chunk) {
    int64_t first, end, bytes = s->program->partial_bytes;
    locate_chunk(s, chunk, &first, &end);
    fold_tiles(s, frame, first, end);
    memcpy(s->shared + chunk * bytes, frame->partials, (size_t)bytes);
}

static void merge_chunks(schedule *s, vcl_frame *frame, int64_t piece) {
    (void)piece;
    int64_t bytes = s->program->partial_bytes;
    for (int64_t bundle = 0; bundle < s->bundles; bundle++) {
        vcl_frame_seek(frame, bundle * s->program->tiling.tiles_per_row);
        partial_stack stack = {.frame = frame};
        for (int64_t chunk = 0; chunk < s->chunks_per_row; chunk++) {
            const char *partial = s->shared + (bundle * s->chunks_per_row + chunk) * bytes;
            memcpy(partial_at(&stack, stack.depth), partial, (size_t)bytes);
            push_partial(&stack);
        }
        collapse(&stack);
        vcl_frame_run_epilogue(frame);
    }
}

static void relay_chunk(schedule *s, vcl_frame *frame, int64_t piece) {
    int64_t first, end, bytes = s->program->partial_bytes;
    int64_t chunk = s->relay.is_mended ? s->relay.turn + piece : piece;
    double started = vcl_clock_seconds();
    locate_chunk(s, chunk, &first, &end);
    char **scanned = &frame->at[vcl_program_relayed_scan(s->program)->out];
    for (int64_t tile = first; tile < end && goes_on(s, frame); tile++) {
        vcl_frame_seek(frame, tile);
        *scanned = frame->partials + (tile - first) * bytes;
        frame->resumes = tile > first;
        vcl_frame_run_body(frame);
    }
    bool has_earlier = chunk % s->chunks_per_row > 0;
    if (!vcl_relay_pass(&s->relay, frame, chunk, started))
        return;
    for (int64_t tile = first; tile < end && s->status == VCL_OK; tile++) {
        vcl_frame_seek(frame, tile);
        *scanned = frame->partials + (tile - first) * bytes;
        if (has_earlier)
            vcl_frame_offset_scan(frame);
        vcl_frame_run_epilogue(frame);
    }
}

static void mend_relay(schedule *s, vcl_frame *frame, int64_t piece) {
    (void)piece;
    for (int64_t chunk = s->relay.turn, first, end; chunk < s->pieces; chunk++) {
        locate_chunk(s, chunk, &first, &end);
        vcl_frame_seek(frame, first);
        vcl_relay_mend(&s->relay, frame, chunk);
    }
    s->relay.is_mended = true;
}

static void run_piece(void *context, int64_t piece, int thread) {
    schedule *s = context;
    /* A relay's turn has to be passed on whatever happens. */
    if (s->status != VCL_OK && s->work != relay_chunk)
        return;
    char local[s->scratch ? 1 : s->scratch_bytes + 64];
    char *scratch =
        s->scratch ? s->scratch + thread * s->scratch_bytes : local + -(uintptr_t)local % 64;
    char *at[s->program->value_count];
    vcl_frame frame;
    vcl_frame_open(&frame, s->program, at, scratch);
    frame.thread = thread;
    s->work(s, &frame, piece);
    if (s->program->streams)
        vcl_loops_finish_streams();
}

static void cut_into_chunks(schedule *s, int64_t tiles_per_chunk) {
    s->tiles_per_chunk = tiles_per_chunk;
    s->chunks_per_row = vcl_ceil_div(s->program->tiling.tiles_per_row, tiles_per_chunk);
    s->pieces = s->bundles * s->chunks_per_row;
}

/* Decides what a piece is, and how much memory that takes. */
static void divide(schedule *s, int threads) {
    const vcl_program *program = s->program;
    const vcl_tiling *tiling = &program->tiling;
    int64_t partials = 65 - __builtin_clzll((uint64_t)tiling->tiles_per_row), wanted = 1;
    if (threads > 1) {
        int64_t each = vcl_min(PIECES_PER_THREAD, tiling->tiles / TILES_PER_PIECE / threads);
        wanted = threads * vcl_max(each, 1);
    }
    if (program->relays) {
        partials = vcl_ceil_div(RELAY_BYTES, program->partial_bytes);
        cut_into_chunks(s, partials);
        s->work = relay_chunk;
        s->shared_bytes = vcl_relay_bytes(program, s->pieces, threads);
    } else if (program->partial_bytes && !program->in_order && s->bundles < wanted) {
        int64_t most = vcl_max(tiling->tiles / wanted, 1);
        cut_into_chunks(s, INT64_C(1) << (63 - __builtin_clzll((uint64_t)most)));
        s->work = fold_chunk;
        s->shared_bytes = s->pieces * program->partial_bytes;
    } else {
        s->work = run_bundles;
        s->pieces = vcl_min(s->bundles, vcl_max(wanted, tiling->tiles / MOST_TILES_PER_PIECE));
    }
    s->scratch_bytes = program->register_bytes + partials * program->partial_bytes;
}

vcl_status vcl_schedule_program(const vcl_program *program, int threads) {
    const vcl_tiling *tiling = &program->tiling;
    schedule s = {.program = program, .bundles = tiling->tiles / tiling->tiles_per_row};
    bool is_serial = program->task->kind == VCL_TASK_SCATTER && program->in_order;
    divide(&s, is_serial ? 1 : threads);
    threads = is_serial ? 1 : (int)vcl_min(threads, s.pieces);

    int64_t own_bytes = s.scratch_bytes > STACK_SCRATCH_BYTES ? threads * s.scratch_bytes : 0;
    char *heap = NULL;
    if (own_bytes + s.shared_bytes > 0) {
        heap = vcl_alloc_aligned(64, (size_t)(own_bytes + s.shared_bytes));
        if (!heap)
            return VCL_MEMORY_ERROR;
        s.scratch = own_bytes ? heap : NULL;
        s.shared = heap + own_bytes;
    }
    if (program->relays) {
        vcl_relay_begin(&s.relay, program, s.chunks_per_row, threads, s.shared);
        vcl_threads_run(run_piece, &s, s.pieces, threads, program->task->may_borrow);
    } else {
        vcl_territories_run(run_piece, &s, s.pieces, threads, program->task->may_borrow);
    }
    if (s.relay.is_broken && s.status == VCL_OK) {
        s.work = mend_relay;
        run_piece(&s, 0, 0);
        s.work = relay_chunk;
        vcl_threads_run(run_piece, &s, s.pieces - s.relay.turn, threads, program->task->may_borrow);
    }
    if (s.work == fold_chunk && s.status == VCL_OK) {
        s.work = merge_chunks;
        run_piece(&s, 0, 0);
    }
    free(heap);
    return s.status;
}
