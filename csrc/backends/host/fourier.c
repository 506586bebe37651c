#include "backends/host/fourier.h"

#include <stdatomic.h>
#include <string.h>

#include "backends/host/faults.h"
#include "backends/host/territories.h"
#include "base/numeric.h"
#include "device/pool.h"
#include "ir/fourier.h"

enum {
    LEAST_SHARED_POINTS = 8192,
    /* The library plans anew for each block, which costs about as much as a line. Blocks that go
     * through scratch space are smaller, to stay in the cache. */
    DIRECT_LINES = 64,
    STAGED_LINES = 32,
    BLOCK_POINTS = 8192,
    MOST_STAGED_POINTS = 1 << 16,
    VECTOR_LINES = 4, /* The library takes up to so many at once. */
    LEAST_DIRECT_COLUMNS = 32,
    LONGEST_DIRECT_COLUMN = 256,
    CLASHING_STRIDE = 1024,
};

/* The input or the output. */
typedef struct {
    char *first;
    vcl_dtype dtype, computed;
    int64_t count, strides[3]; /* In bytes. */
    /* A block goes through scratch space, if it has to be cast or does not suit the cache. */
    bool is_staged;
    int64_t scratch_start, line_step, point_step; /* In bytes, as the library sees a block. */
} side;

typedef struct {
    vcl_strided_loop loop;
    side in, out;
    int64_t length, lines, inner;
    int64_t block, run; /* In lines. No block goes past the end of a run. */
    vcl_scalar scale;
    char *scratch;
    int64_t scratch_bytes; /* For each thread. */
    atomic_uint faults;
    atomic_bool has_failed;
} transform;

/* ---- Copies to and from scratch space ---- */

__attribute__((always_inline)) static inline void convert(const char *from, vcl_dtype source,
                                                          char *to, vcl_dtype target) {
    bool has_two = source == VCL_COMPLEX64 || source == VCL_COMPLEX128;
    bool is_single = source == VCL_FLOAT32 || source == VCL_COMPLEX64;
    if (source == target) {
        memcpy(to, from, (size_t)(is_single ? 4 : 8) << has_two);
        return;
    }
    double parts[2] = {0, 0};
    for (int i = 0; i <= has_two; i++)
        parts[i] = is_single ? ((const float *)from)[i] : ((const double *)from)[i];
    for (int i = 0; i <= (target == VCL_COMPLEX64 || target == VCL_COMPLEX128); i++) {
        if (target == VCL_FLOAT32 || target == VCL_COMPLEX64)
            ((float *)to)[i] = (float)parts[i];
        else
            ((double *)to)[i] = parts[i];
    }
}

/* `rows` runs of `count` elements. Each end has a step between runs, and then one within them. */
typedef struct {
    const char *from;
    char *to;
    int64_t rows, count, from_steps[2], to_steps[2];
} rectangle;

__attribute__((always_inline)) static inline void copy_as(rectangle r, vcl_dtype source,
                                                          vcl_dtype target) {
    enum { ROWS_AHEAD = 8, CACHE_LINE = 64, MOST_FETCHED_BYTES = 1024 };
    /* The processor does not foresee short runs that lie pages apart. */
    int64_t read = r.count * r.from_steps[1], written = r.count * r.to_steps[1];
    read = read <= MOST_FETCHED_BYTES && r.from_steps[0] > 2 * read ? read : 0;
    written = written <= MOST_FETCHED_BYTES && r.to_steps[0] > 2 * written ? written : 0;
    for (int64_t row = 0; row < r.rows; row++) {
        const char *from = r.from + row * r.from_steps[0];
        char *to = r.to + row * r.to_steps[0];
        for (int64_t at = 0; at < read && row + ROWS_AHEAD < r.rows; at += CACHE_LINE)
            __builtin_prefetch(from + ROWS_AHEAD * r.from_steps[0] + at);
        for (int64_t at = 0; at < written && row + ROWS_AHEAD < r.rows; at += CACHE_LINE)
            __builtin_prefetch(to + ROWS_AHEAD * r.to_steps[0] + at, 1);
        for (int64_t i = 0; i < r.count; i++)
            convert(from + i * r.from_steps[1], source, to + i * r.to_steps[1], target);
    }
}

static void copy(rectangle r, vcl_dtype source, vcl_dtype target) {
#define PAIR(a, b)                                                                                 \
    case VCL_##a *VCL_DTYPE_COUNT + VCL_##b: copy_as(r, VCL_##a, VCL_##b); break
    switch (source * VCL_DTYPE_COUNT + target) {
        PAIR(FLOAT32, FLOAT32);
        PAIR(FLOAT32, FLOAT64);
        PAIR(FLOAT32, COMPLEX64);
        PAIR(FLOAT32, COMPLEX128);
        PAIR(FLOAT64, FLOAT32);
        PAIR(FLOAT64, FLOAT64);
        PAIR(FLOAT64, COMPLEX128);
        PAIR(COMPLEX64, COMPLEX64);
        PAIR(COMPLEX64, COMPLEX128);
        PAIR(COMPLEX128, COMPLEX64);
        PAIR(COMPLEX128, COMPLEX128);
    default: break;
    }
#undef PAIR
}

static char *line_at(const transform *self, const side *end, int64_t line) {
    return end->first + line / self->inner * end->strides[0] + line % self->inner * end->strides[2];
}

/* Copies the input's lines to scratch space, or the output's from it. */
static void stage(const transform *self, const side *end, int64_t first, int64_t lines,
                  char *scratch) {
    bool are_columns = self->inner > 1;
    int64_t far[2], near[2];
    far[are_columns] = end->strides[are_columns ? 2 : 0];
    far[!are_columns] = end->strides[1];
    near[are_columns] = end->line_step;
    near[!are_columns] = end->point_step;
    for (int64_t done = 0, run; done < lines; done += run) {
        run =
            are_columns ? vcl_min(lines - done, self->inner - (first + done) % self->inner) : lines;
        char *own = line_at(self, end, first + done), *staged = scratch + done * end->line_step;
        int64_t rows = are_columns ? end->count : run, count = are_columns ? run : end->count;
        if (end == &self->in)
            copy((rectangle){own, staged, rows, count, {far[0], far[1]}, {near[0], near[1]}},
                 end->dtype, end->computed);
        else
            copy((rectangle){staged, own, rows, count, {near[0], near[1]}, {far[0], far[1]}},
                 end->computed, end->dtype);
    }
}

/* ---- Blocks of lines ---- */

static char *block_at(const transform *self, const side *end, int64_t first, int thread) {
    return end->is_staged ? self->scratch + thread * self->scratch_bytes + end->scratch_start
                          : line_at(self, end, first);
}

static void run_block(void *context, int64_t piece, int thread) {
    /* A signalling NaN in either precision. Only a line of one point could pass it on. */
    static const uint32_t unwritten[2] = {0x7fa5c3e1, 0x7ff5c3e1};
    transform *self = context;
    const side *in = &self->in, *out = &self->out;
    int64_t blocks = vcl_ceil_div(self->run, self->block), within = piece % blocks * self->block;
    int64_t first = piece / blocks * self->run + within;
    int64_t lines = vcl_min(self->block, self->run - within);
    char *from = block_at(self, in, first, thread), *to = block_at(self, out, first, thread);
    char *last = to + (lines - 1) * out->line_step;
    size_t marked = out->computed == VCL_FLOAT32 ? 4 : 8;
    vcl_faults_take();
    if (in->is_staged)
        stage(self, in, first, lines, from);
    memcpy(last, unwritten, marked);
    self->loop.run((char *[]){from, (char *)&self->scale, to},
                   (intptr_t[]){lines, in->count, out->count},
                   (intptr_t[]){in->line_step, 0, out->line_step, in->point_step, out->point_step},
                   self->loop.data);
    if (memcmp(last, unwritten, marked) == 0 && self->length > 1)
        self->has_failed = true;
    else if (out->is_staged)
        stage(self, out, first, lines, to);
    self->faults |= vcl_faults_take();
}

static vcl_fourier_lines lines_of(const vcl_fourier_step *step) {
    bool is_inverse = step->option & VCL_FOURIER_INVERSE;
    if (!(step->option & VCL_FOURIER_HALF))
        return is_inverse ? VCL_LINES_INVERSE : VCL_LINES_FORWARD;
    if (is_inverse)
        return VCL_LINES_FROM_HALF;
    return step->shape[1] % 2 ? VCL_LINES_TO_HALF_ODD : VCL_LINES_TO_HALF_EVEN;
}

/* The library walks down a few columns at a time. Their neighbours find the cache lines still there
 * unless the columns are long, or so far apart that they all fall in the same few sets. With only a
 * few columns there are no neighbours to lose, and a copy pays only by making larger blocks. */
static bool suits_cache(const vcl_fourier_step *step, const side *end) {
    if (step->shape[2] <= VECTOR_LINES)
        return end->count > LONGEST_DIRECT_COLUMN;
    return step->shape[2] >= LEAST_DIRECT_COLUMNS && end->count <= LONGEST_DIRECT_COLUMN &&
           end->strides[1] % CLASHING_STRIDE != 0;
}

static side side_of(const vcl_fourier_step *step, const vcl_memory *memory, int slot,
                    vcl_dtype real) {
    const vcl_access *access = &step->accesses[slot];
    int64_t size = vcl_dtype_size(access->dtype);
    bool is_real = step->option & VCL_FOURIER_HALF && vcl_dtype_is(access->dtype, VCL_KIND_REAL);
    side end = {
        .first = (char *)memory[access->buffer] + access->offset * size,
        .dtype = access->dtype,
        .computed = is_real ? real : vcl_dtype_promote(real, VCL_COMPLEX64),
        .count = vcl_fourier_count(step->option, step->shape[1], slot),
    };
    for (int axis = 0; axis < 3; axis++)
        end.strides[axis] = access->strides[axis] * size;
    end.is_staged = end.computed != end.dtype || (step->shape[2] > 1 && !suits_cache(step, &end));
    return end;
}

static int64_t lines_per_block(const transform *self, int threads) {
    int64_t lines = DIRECT_LINES;
    if (self->in.is_staged || self->out.is_staged)
        lines = vcl_max(vcl_min(STAGED_LINES, MOST_STAGED_POINTS / self->length), VECTOR_LINES);
    lines = vcl_max(lines, BLOCK_POINTS / self->length);
    int64_t sharers = vcl_ceil_div(threads, self->lines / self->run);
    lines = vcl_ceil_div(self->run, vcl_round_up(vcl_ceil_div(self->run, lines), sharers));
    return lines > VECTOR_LINES ? vcl_round_up(lines, VECTOR_LINES) : lines;
}

/* In scratch space, columns have an odd pitch, which spreads them over the cache. */
static void lay_out(transform *self, side *end) {
    int64_t size = vcl_dtype_size(end->computed);
    end->line_step = end->strides[self->inner > 1 ? 2 : 0];
    end->point_step = end->strides[1];
    if (!end->is_staged)
        return;
    bool are_columns = self->inner > 1;
    int64_t pitch = are_columns && self->block > VECTOR_LINES ? self->block | 1 : self->block;
    end->line_step = are_columns ? size : size * end->count;
    end->point_step = are_columns ? size * pitch : size;
    end->scratch_start = self->scratch_bytes;
    self->scratch_bytes += vcl_round_up(size * end->count * pitch, 64);
}

static vcl_status run_step(const vcl_fourier_library *library, const vcl_fourier_step *step,
                           const vcl_memory *memory, int threads, unsigned *faults) {
    vcl_dtype real =
        step->option & VCL_FOURIER_WIDENS ? VCL_FLOAT64 : vcl_dtype_real(step->accesses[1].dtype);
    transform self = {
        .loop = library->loops[lines_of(step)][real == VCL_FLOAT64],
        .in = side_of(step, memory, 0, real),
        .out = side_of(step, memory, 1, real),
        .length = step->shape[1],
        .lines = step->shape[0] * step->shape[2],
        .inner = step->shape[2],
    };
    if (real == VCL_FLOAT64)
        self.scale.f64 = step->scale;
    else
        self.scale.f32 = (float)step->scale;
    threads = (int)vcl_min(vcl_min(threads, self.lines),
                           vcl_max(self.lines * self.length / LEAST_SHARED_POINTS, 1));
    self.out.is_staged |= self.in.first == self.out.first; /* The mark would spoil the input. */
    bool has_direct_columns = self.inner > 1 && !(self.in.is_staged && self.out.is_staged);
    self.run = has_direct_columns ? self.inner : self.lines;
    self.block = lines_per_block(&self, threads);
    lay_out(&self, &self.in);
    lay_out(&self, &self.out);
    int64_t bytes = self.scratch_bytes * threads;
    if (bytes && !(self.scratch = vcl_pool_take(bytes)))
        return VCL_MEMORY_ERROR;
    vcl_territories_run(run_block, &self,
                        self.lines / self.run * vcl_ceil_div(self.run, self.block), threads, false);
    if (bytes)
        vcl_pool_give(self.scratch, bytes);
    *faults |= self.faults;
    return self.has_failed
               ? vcl_fail(VCL_MEMORY_ERROR, "there is not enough memory for a Fourier transform")
               : VCL_OK;
}

vcl_status vcl_host_fourier(const vcl_fourier_library *library, const vcl_task *task,
                            const vcl_memory *memory, int threads, unsigned *faults) {
    for (int i = 0; i < vcl_fourier_step_count(task); i++) {
        vcl_fourier_step step;
        vcl_fourier_step_of(task, i, &step);
        VCL_TRY(run_step(library, &step, memory, threads, faults));
    }
    return VCL_OK;
}
