/* The instruction that makes a tile's uniforms. It jumps once for each run of neighbours. */
#include "backends/host/frame.h"
#include "backends/host/random/block.h"
#include "backends/host/random/fractions.h"

enum { SHORT_RUN = 16 };

typedef struct {
    const vcl_stream *stream;
    vcl_uint128 state;
    uint64_t first_word;
    bool is_wide;
} source;

/* Its stride counts units. */
typedef struct {
    int64_t length, stride;
} axis;

static vcl_uint128 state_at(const source *from, int64_t unit) {
    return vcl_pcg64_jump(from->stream, from->state, (uint64_t)unit >> !from->is_wide);
}

static inline void store_unit(source from, vcl_uint128 state, int64_t unit, void *out, int64_t at) {
    if (from.is_wide) {
        ((double *)out)[at] = vcl_fraction64(vcl_pcg64_word(state));
    } else {
        uint64_t word = unit < 2 ? from.first_word : vcl_pcg64_word(state);
        ((float *)out)[at] = vcl_fraction32((uint32_t)(word >> (unit & 1) * 32));
    }
}

static void make_run(const source *from, int64_t unit, int64_t count, void *out) {
    const vcl_random_loops *loops = vcl_random_loops_for_level();
    if (from->is_wide) {
        loops->uniforms[1](from->stream, state_at(from, unit), count, out);
        return;
    }
    int64_t head = unit % 2, words = (count - head) / 2;
    vcl_uint128 state = state_at(from, unit);
    if (head) {
        store_unit(*from, state, unit, out, 0);
        state = vcl_pcg64_jump(from->stream, state, 1);
    }
    loops->uniforms[0](from->stream, state, words, (float *)out + head);
    if (head + 2 * words < count)
        store_unit(*from, vcl_pcg64_jump(from->stream, state, (uint64_t)words), unit + count - 1,
                   out, count - 1);
}

/* Every other number is a whole count of words further on, so one leap serves them all. */
static void make_strided(const source *from, int64_t unit, axis line, void *out) {
    uint64_t words = (uint64_t)line.stride << from->is_wide;
    vcl_uint128 term = vcl_pcg64_jump(from->stream, 0, words);
    vcl_pcg64_leap leap = {vcl_pcg64_jump(from->stream, 1, words) - term, term};
    vcl_uint128 even = state_at(from, unit), odd = state_at(from, unit + line.stride);
    int64_t i = 0;
    for (source own = *from; i + 1 < line.length; i += 2, unit += 2 * line.stride) {
        store_unit(own, even, unit, out, i);
        store_unit(own, odd, unit + line.stride, out, i + 1);
        even = vcl_pcg64_after(even, leap);
        odd = vcl_pcg64_after(odd, leap);
    }
    if (i < line.length)
        store_unit(*from, even, unit, out, i);
}

/* Fills `out` densely, and returns its end. */
static char *make_box(const source *from, int64_t unit, const axis *axes, int last, char *out) {
    for (int64_t i = 0; last > 0 && i < axes[last].length; i++)
        out = make_box(from, unit + i * axes[last].stride, axes, last - 1, out);
    if (last > 0)
        return out;
    if (axes->length == 1)
        store_unit(*from, state_at(from, unit), unit, out, 0);
    else if (axes->stride == 1)
        make_run(from, unit, axes->length, out);
    else
        make_strided(from, unit, *axes, out);
    return out + axes->length * (from->is_wide ? 8 : 4);
}

/* The axes in the order of the draw; but the longest first, if runs would be too short to pay for
 * their jumps. */
static void choose_order(int ndim, const int64_t *shape, const int64_t *strides, int *order) {
    for (int i = 0; i < ndim; i++) {
        int place = i;
        for (; place > 0 && strides[order[place - 1]] >= strides[i]; place--)
            order[place] = order[place - 1];
        order[place] = i;
    }
    int64_t run = 1;
    int longest = 0;
    for (int i = 0; i < ndim; i++) {
        run *= strides[order[i]] == run ? shape[order[i]] : 1;
        longest = shape[order[i]] > shape[order[longest]] ? i : longest;
    }
    if (longest > 0 && run < SHORT_RUN && shape[order[longest]] > run) {
        int first = order[longest];
        order[longest] = order[0];
        order[0] = first;
    }
}

/* Lists the axes, merging those that the draw walks as one, and gives the strides of a dense box in
 * their order. Returns the number of the last. */
static int arrange(int ndim, const int64_t *shape, const int64_t *strides, axis *axes,
                   int64_t *dense) {
    int order[VCL_MAX_DIMS], last = 0;
    choose_order(ndim, shape, strides, order);
    axes[0] = (axis){1, 1};
    int64_t count = 1;
    for (int i = 0; i < ndim; i++) {
        axis next = {shape[order[i]], strides[order[i]]};
        dense[order[i]] = count;
        count *= next.length;
        if (axes[last].length == 1)
            axes[last] = next;
        else if (next.stride == axes[last].length * axes[last].stride)
            axes[last].length *= next.length;
        else
            axes[++last] = next;
    }
    return last;
}

void vcl_frame_draw(const vcl_frame *frame, const vcl_instruction *draw, int ndim,
                    const int64_t *shape, const int64_t *strides, const int64_t *out_strides) {
    const vcl_task *task = frame->program->task;
    const vcl_step *step = &task->steps[draw->step];
    uint64_t words[3];
    for (int i = 0; i < 3; i++)
        words[i] = task->scalars[task->steps[step->args[i]].slot].u64;
    vcl_start start = {{words[0], words[1]}, words[2]};
    source from = {frame->program->memory[task->accesses[draw->slot].buffer],
                   vcl_pcg64_join(start.state), start.first, step->dtype == VCL_FLOAT64};
    axis axes[VCL_MAX_DIMS];
    int64_t dense[VCL_MAX_DIMS];
    int last = arrange(ndim, shape, strides, axes, dense);
    bool is_in_place = true;
    for (int i = 0; i < ndim; i++)
        is_in_place &= shape[i] == 1 || dense[i] == out_strides[i];
    char *out = frame->at[draw->out], *made = is_in_place ? out : frame->at[draw->args[0]];
    make_box(&from, frame->origins[draw->slot] + (uint32_t)start.first, axes, last, made);
    if (!is_in_place)
        vcl_host_copy(out, out_strides, made, dense, shape, ndim, vcl_dtype_size(step->dtype));
}
