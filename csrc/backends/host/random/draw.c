#include "backends/host/random/draw.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "backends/host/random/ziggurat.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/numeric.h"
#include "base/threads.h"

enum { BLOCKS_PER_THREAD = 4, KEY_BYTES = 4 * VCL_TWISTER_WORDS };

/* A block takes some microseconds, so a thread that holds up the others for this long is sharing
 * its processor. */
static const double LATE_SECONDS = 500e-6;

/* Lets the blocks use something in order. */
typedef struct {
    _Alignas(64) _Atomic int64_t block;
    double passed_at; /* 0 at the start of a round. */
} turn;

typedef struct {
    vcl_reader read;
    int64_t unit, item_size; /* In bytes. */
    bool never_rejects;      /* Each unit gives a number, so a block knows where its numbers go. */
} method;

typedef struct {
    vcl_block block;
    uint32_t twisted[VCL_TWISTER_WORDS + VCL_BLOCK_BYTES / 4];
    uint64_t numbers[VCL_BLOCK_BYTES / 4];
    bool was_late;
} scratch;

typedef struct {
    const vcl_draw *draw;
    const vcl_random_loops *loops;
    method how;
    const vcl_random_state *before;
    vcl_random_state *after;
    char *out;
    int64_t count, first_unit, end_block;
    scratch *scratches;
    _Alignas(64) _Atomic int64_t next_block;
    atomic_int workers;
    atomic_bool has_lost_a_thread; /* Then none joins the round. */
    /* Each block passes these to the next: the twister's key, */
    turn key_turn;
    uint32_t key[VCL_TWISTER_WORDS];
    /* and how many numbers are out, and how many of the next block's units they have used. */
    turn count_turn;
    int64_t done, overrun;
} job;

static method method_of(const vcl_draw *draw, const vcl_random_loops *loops) {
    int size = draw->item_size;
    switch (draw->kind) {
    case VCL_DRAW_NORMAL:
        return (method){size == 8 ? vcl_ziggurat_read64 : vcl_ziggurat_read32, size, size, false};
    case VCL_DRAW_LEGACY_UNIFORM: return (method){loops->legacy_uniform, 8, 8, true};
    case VCL_DRAW_LEGACY_NORMAL: return (method){loops->legacy_pairs, 16, 16, false};
    default: break;
    }
    bool is_power_of_two = (draw->span & (draw->span + 1)) == 0;
    if (draw->kind == VCL_DRAW_LEGACY_INTEGERS)
        return (method){size == 8 ? loops->legacy_int64 : loops->legacy_int32, 4, size,
                        is_power_of_two};
    if (size == 8 && draw->span <= UINT32_MAX)
        return (method){loops->narrow_integers, 4, 8, is_power_of_two};
    return (method){loops->integers[__builtin_ctz(size)], size, size, is_power_of_two};
}

static bool is_legacy(const vcl_draw *draw) {
    return draw->kind >= VCL_DRAW_LEGACY_UNIFORM;
}

static void await_turn(const turn *self, int64_t block) {
    for (double seconds = 1e-3; !vcl_threads_await(&self->block, block, seconds); seconds = 0)
        sched_yield();
}

static void pass_turn(turn *self, int64_t block, scratch *own) {
    double now = vcl_clock_seconds();
    own->was_late |= self->passed_at > 0 && now - self->passed_at > LATE_SECONDS;
    self->passed_at = now;
    atomic_store_explicit(&self->block, block + 1, memory_order_release);
}

static void fill(job *self, int64_t index, scratch *own) {
    if (is_legacy(self->draw)) {
        await_turn(&self->key_turn, index);
        memcpy(own->twisted, self->key, KEY_BYTES);
        self->loops->twist(own->twisted);
        memcpy(self->key, own->twisted + VCL_BLOCK_BYTES / 4, KEY_BYTES);
        pass_turn(&self->key_turn, index, own);
        self->loops->temper(&own->block, own->twisted + self->before->position);
        return;
    }
    own->block.rest = self->before->pcg;
    own->block.u64[0] = (uint64_t)self->before->half << 32;
    if (index > 0)
        vcl_pcg64_skip(&own->block.rest, index * (VCL_BLOCK_BYTES / 8) - 1);
    self->loops->fill_pcg64(&own->block, index == 0);
}

void vcl_random_advance(vcl_random_state *state, int64_t end, int64_t unit) {
    int64_t halves = vcl_ceil_div(end * unit, 4), words = vcl_ceil_div(halves, 2) - 1;
    vcl_pcg64_skip(&state->pcg, words);
    state->end = end;
    if (unit == 8)
        return;
    state->has_half = halves % 2;
    if (words > 0) /* NumPy keeps it even once it is used. */
        state->half = (uint32_t)(vcl_pcg64_word(state->pcg.state) >> 32);
}

/* The last number ended at unit `end` of this block. */
static void leave_state(const job *self, int64_t index, const scratch *own, int64_t end) {
    vcl_random_state *state = self->after;
    int64_t unit = self->how.unit;
    if (!is_legacy(self->draw)) {
        vcl_random_advance(state, index * (VCL_BLOCK_BYTES / unit) + end, unit);
        return;
    }
    int64_t position = self->before->position + vcl_ceil_div(end * unit, 4);
    int64_t key_start = (position - 1) / VCL_TWISTER_WORDS * VCL_TWISTER_WORDS;
    memcpy(state->key, own->twisted + key_start, KEY_BYTES);
    state->position = (int)(position - key_start);
}

/* Reads straight into the result, of which `done` numbers come before. */
static vcl_reading read_in_place(job *self, int64_t index, const scratch *own, int64_t start,
                                 int64_t done) {
    vcl_reading got = self->how.read(self->draw, &own->block, start, self->count - done,
                                     self->out + done * self->how.item_size);
    if (done + got.count == self->count)
        leave_state(self, index, own, got.end);
    return got;
}

static void pass_on(job *self, int64_t index, scratch *own, int64_t done, int64_t end) {
    self->done = done;
    self->overrun = end - VCL_BLOCK_BYTES / self->how.unit;
    pass_turn(&self->count_turn, index, own);
}

/* Reads the block on the guess that a number begins where it does, and then finds its place. */
static void read_ahead(job *self, int64_t index, scratch *own) {
    vcl_reading got = self->how.read(self->draw, &own->block, 0, INT64_MAX, own->numbers);
    await_turn(&self->count_turn, index);
    int64_t done = self->done, start = self->overrun, size = self->how.item_size;
    if (start <= got.plain && done + got.count - start < self->count) {
        pass_on(self, index, own, done + got.count - start, got.end);
        memcpy(self->out + done * size, (char *)own->numbers + start * size,
               (got.count - start) * size);
    } else {
        got = read_in_place(self, index, own, start, done);
        pass_on(self, index, own, done + got.count, got.end);
    }
}

static void run_block(job *self, int64_t index, scratch *own) {
    int64_t start = index ? 0 : self->first_unit;
    fill(self, index, own);
    if (self->how.never_rejects) {
        int64_t unit = index * (VCL_BLOCK_BYTES / self->how.unit) + start;
        read_in_place(self, index, own, start, unit - self->first_unit);
    } else if (self->workers == 1 || index == 0) {
        await_turn(&self->count_turn, index);
        int64_t done = self->done;
        vcl_reading got = read_in_place(self, index, own, self->overrun, done);
        pass_on(self, index, own, done + got.count, got.end);
    } else {
        read_ahead(self, index, own);
    }
}

/* A thread that was late leaves the blocks to the others, as it would soon be late again. */
static void run_blocks(void *context, int64_t piece, int thread) {
    (void)piece;
    job *self = context;
    scratch *own = &self->scratches[thread];
    if (self->has_lost_a_thread)
        return;
    self->workers++;
    own->was_late = false;
    for (int64_t index; (index = self->next_block++) < self->end_block;) {
        run_block(self, index, own);
        if (own->was_late && self->workers-- > 1) {
            self->has_lost_a_thread = true;
            return;
        }
        self->workers += own->was_late;
        own->was_late = false;
    }
}

static int64_t blocks_for(const job *self, int64_t units) {
    return vcl_ceil_div(units, VCL_BLOCK_BYTES / self->how.unit);
}

static int threads_for(int64_t blocks, int limit) {
    return (int)vcl_max(vcl_min(limit, blocks / BLOCKS_PER_THREAD), 1);
}

/* Each round takes the blocks that would be needed if nothing more were rejected, so none is made
 * in vain. */
static vcl_status draw_items(const vcl_draw *draw, vcl_random_state *state, void *out,
                             int64_t count, int limit, bool may_borrow) {
    vcl_random_state before = *state;
    job self = {draw, vcl_random_loops_for_level(), .before = &before, state, out, count};
    self.how = method_of(draw, self.loops);
    if (!is_legacy(draw))
        self.first_unit = vcl_random_first_unit(&before, self.how.unit);
    self.overrun = self.first_unit;
    memcpy(self.key, before.key, KEY_BYTES);
    int most_threads = threads_for(blocks_for(&self, count + self.first_unit), limit);
    self.scratches = vcl_alloc_aligned(_Alignof(scratch), most_threads * sizeof(scratch));
    if (!self.scratches)
        return VCL_MEMORY_ERROR;
    do {
        int64_t blocks = blocks_for(&self, count - self.done + self.overrun);
        int threads = threads_for(blocks, most_threads);
        self.next_block = self.end_block;
        self.end_block += blocks;
        self.workers = 0;
        self.has_lost_a_thread = false;
        self.key_turn.passed_at = self.count_turn.passed_at = 0;
        vcl_threads_run(run_blocks, &self, threads, threads, may_borrow);
    } while (!self.how.never_rejects && self.done < count);
    free(self.scratches);
    return VCL_OK;
}

/* They come in pairs, and the state keeps the second of the last, unscaled, if it is left over. */
static vcl_status draw_legacy_normals(const vcl_draw *draw, vcl_random_state *state, double *out,
                                      int64_t count, int limit, bool may_borrow) {
    if (state->has_normal) {
        *out++ = draw->shift + draw->scale * state->normal;
        count--;
        state->has_normal = false;
        state->normal = 0;
    }
    if (count > 1)
        VCL_TRY(draw_items(draw, state, out, count / 2, limit, may_borrow));
    if (count % 2) {
        double pair[2] = {0};
        vcl_draw unscaled = {draw->kind, draw->item_size, .shift = -0.0, .scale = 1};
        VCL_TRY(draw_items(&unscaled, state, pair, 1, 1, false));
        out[count - 1] = draw->shift + draw->scale * pair[0];
        state->has_normal = true;
        state->normal = pair[1];
    } else if (count > 0) {
        state->normal = 0;
    }
    return VCL_OK;
}

vcl_status vcl_random_draw(const vcl_draw *draw, vcl_random_state *state, void *out, int64_t count,
                           int threads, bool may_borrow) {
    return draw->kind == VCL_DRAW_LEGACY_NORMAL
               ? draw_legacy_normals(draw, state, out, count, threads, may_borrow)
               : draw_items(draw, state, out, count, threads, may_borrow);
}
