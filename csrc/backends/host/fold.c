/* Reduces the rows of a tile, and merges what several tiles reduce to. */
#include <string.h>

#include "backends/host/copy.h"
#include "backends/host/faults.h"
#include "backends/host/frame.h"

/* The reduction that finds the values, for one that wants their positions. */
static vcl_reduction on_values(vcl_reduction reduction) {
    return reduction == VCL_REDUCE_ARGMIN   ? VCL_REDUCE_MIN
           : reduction == VCL_REDUCE_ARGMAX ? VCL_REDUCE_MAX
                                            : reduction;
}

static vcl_loop combining_loop(vcl_reduction reduction, vcl_dtype dtype) {
    return vcl_loops->op[vcl_reductions[reduction].combine][dtype];
}

static void fill_ones(void *out, vcl_dtype dtype, int64_t count) {
    vcl_loops->cast[VCL_BOOL][dtype](out, (const void *[]){&(uint8_t){1}}, 1, count);
}

/* Folds groups of eight lines, or of two if there are few, into dense lines at `out`. */
static vcl_lines fold_groups(char *out, vcl_lines in, vcl_reduction reduction, vcl_dtype dtype) {
    int size = vcl_dtype_size(dtype);
    int64_t group = in.count >= 8 ? 8 : 2, groups = in.count >= 8 ? in.count / 8 : in.count / 2;
    int64_t bytes = in.width * size;
    /* Where lines follow each other, one call takes every group: each is of lines far apart. */
    bool flat = in.pitch == bytes;
    vcl_lines part = {in.start, flat ? groups * in.pitch : in.pitch, group,
                      flat ? groups * in.width : in.width};
    for (int64_t i = 0; i < (flat ? 1 : groups); i++) {
        part.start = in.start + i * group * in.pitch;
        if (group == 8)
            vcl_loops->fold_eight[reduction][dtype](out + i * bytes, &part);
        else
            vcl_loop_call2(combining_loop(reduction, dtype), out + i * bytes, part.start,
                           part.start + part.pitch, 0, part.width);
    }
    int64_t left = in.count - groups * group;
    for (int64_t i = 0; i < left; i++)
        memcpy(out + (groups + i) * bytes, in.start + (groups * group + i) * in.pitch,
               (size_t)bytes);
    return (vcl_lines){out, bytes, groups + left, in.width};
}

/* Folds lines into one, pairwise. `work` has room for all of them. */
static void fold_down(char *out, vcl_lines in, char *work, vcl_reduction reduction,
                      vcl_dtype dtype) {
    if (in.count == 1)
        memcpy(out, in.start, (size_t)(in.width * vcl_dtype_size(dtype)));
    while (in.count > 1)
        in = fold_groups(in.count == 2 || in.count == 8 ? out : work, in, reduction, dtype);
}

static void multiply_down(char *out, vcl_lines in, vcl_dtype dtype) {
    for (int64_t line = 0; line < in.count; line++)
        vcl_loop_call2(combining_loop(VCL_REDUCE_PROD, dtype), out, out, in.start + line * in.pitch,
                       0, in.width);
}

/* Whether earlier tiles have already reached this tile's one extreme, so that nobody will ask where
 * it is. That is so for all but a few tiles of a long row. */
static bool is_beaten(const vcl_frame *frame, const vcl_instruction *fold) {
    const vcl_value *value = vcl_frame_value(frame, fold->out);
    if (!frame->earlier || value->spread != VCL_UNIFORM)
        return false;
    const char *earlier = frame->earlier + value->offset;
    vcl_scalar best;
    vcl_loop_call2(combining_loop(fold->reduction, value->dtype), &best, earlier,
                   frame->at[fold->out], 0, 1);
    return memcmp(&best, earlier, value->size) == 0;
}

static void find_positions(const vcl_frame *frame, const vcl_instruction *fold, vcl_lines in) {
    vcl_dtype dtype = vcl_frame_value(frame, fold->out)->dtype;
    const char *extremes = frame->at[fold->out];
    int64_t *positions = (int64_t *)frame->at[fold->args[2]], first = vcl_frame_position(frame);
    if (frame->program->tiling.folded == VCL_VARIES_ACROSS) {
        vcl_loops->find_across[dtype](positions, &in, extremes);
        for (int64_t line = 0; line < in.count; line++)
            positions[line] += first;
        return;
    }
    /* Going up, the first line at the extreme is the last to leave its mark. */
    for (int64_t line = in.count - 1; line >= 0; line--) {
        const void *inputs[] = {in.start + line * in.pitch, extremes, &(int64_t){first + line}};
        vcl_loops->mark[dtype](positions, inputs, 4, in.width);
    }
}

void vcl_frame_fold(vcl_frame *frame, const vcl_instruction *fold) {
    vcl_dtype dtype = vcl_frame_value(frame, fold->out)->dtype;
    vcl_reduction reduction = on_values(fold->reduction);
    vcl_spread folded = frame->program->tiling.folded;
    vcl_lines in = vcl_frame_lines(frame, fold->args[0]);
    char *out = frame->at[fold->out];
    bool in_order = vcl_reduction_needs_order(reduction, dtype);
    if (in_order && vcl_frame_position(frame) == 0)
        fill_ones(out, dtype, vcl_frame_count(frame, fold->out));

    if (fold->multiplies) {
        vcl_lines factors = vcl_frame_lines(frame, fold->args[1]);
        vcl_loops->sum_products[dtype](out, &in, &factors);
    } else if (vcl_frame_value(frame, fold->args[0])->dtype != dtype) {
        vcl_loops->sum_bytes(out, &in);
    } else if (folded == VCL_VARIES_ACROSS) {
        vcl_loops->fold_across[reduction][dtype](out, &in);
    } else if (in_order) {
        multiply_down(out, in, dtype);
    } else if (folded == VCL_VARIES_DOWN) {
        fold_down(out, in, frame->at[fold->args[1]], reduction, dtype);
    } else {
        char *work = frame->at[fold->args[1]];
        vcl_loops->fold_across[reduction][dtype](work, &in);
        vcl_loops->fold_across[reduction][dtype](out, &(vcl_lines){work, 0, 1, in.count});
    }
    if (fold->args[2] != VCL_NO_VALUE && !is_beaten(frame, fold))
        find_positions(frame, fold, in);
}

bool vcl_frame_is_decided(const vcl_frame *frame) {
    const vcl_program *program = frame->program;
    if (program->body_stores)
        return false;
    for (int i = program->body_count - 1; i >= 0; i--) {
        const vcl_instruction *instruction = &program->instructions[i];
        if (instruction->action != VCL_DO_FOLD)
            continue;
        const vcl_value *out = vcl_frame_value(frame, instruction->out);
        vcl_reduction reduction = on_values(instruction->reduction);
        bool decisive = reduction == VCL_REDUCE_MAX || reduction == VCL_REDUCE_SUM;
        if (out->dtype != VCL_BOOL || out->spread != VCL_UNIFORM ||
            (*frame->at[instruction->out] != 0) != decisive)
            return false;
    }
    return true;
}

static void merge_fold(const vcl_frame *frame, const vcl_instruction *fold, char *earlier,
                       char *later) {
    const vcl_value *value = vcl_frame_value(frame, fold->out);
    if (vcl_reduction_needs_order(fold->reduction, value->dtype))
        return; /* It has gone on in the first partial all along. */
    vcl_loop combine = combining_loop(fold->reduction, value->dtype);
    int64_t count = vcl_frame_count(frame, fold->out);
    char *old = earlier + value->offset, *new = later + value->offset;
    if (fold->args[2] == VCL_NO_VALUE) {
        if (fold->watched)
            vcl_faults_take();
        vcl_loop_call2(combine, old, old, new, 0, count);
        if (fold->watched)
            vcl_faults_check(frame, fold);
        return;
    }
    /* An earlier position stands wherever its value is still at the extreme. */
    int64_t positions = vcl_frame_value(frame, fold->args[2])->offset;
    vcl_loop_call2(combine, new, old, new, 0, count);
    vcl_loops->mark[value->dtype](later + positions,
                                  (const void *[]){old, new, earlier + positions}, 0, count);
    memcpy(old, new, (size_t)(count * value->size));
    memcpy(earlier + positions, later + positions, (size_t)count * sizeof(int64_t));
}

void vcl_frame_merge(const vcl_frame *frame, char *earlier, char *later) {
    const vcl_program *program = frame->program;
    for (int i = 0; i < program->body_count; i++)
        if (program->instructions[i].action == VCL_DO_FOLD)
            merge_fold(frame, &program->instructions[i], earlier, later);
}

void vcl_host_fold(vcl_reduction reduction, vcl_dtype dtype, const void *input, int64_t count,
                   vcl_scalar *result) {
    vcl_lines line = {input, 0, 1, count};
    if (vcl_reduction_needs_order(reduction, dtype))
        fill_ones(result, dtype, 1);
    vcl_loops->fold_across[on_values(reduction)][dtype](result, &line);
    if (vcl_reduction_gives_position(reduction)) {
        vcl_scalar extreme = *result;
        vcl_loops->find_across[dtype](&result->i64, &line, &extreme);
    } else if (reduction == VCL_REDUCE_SUM && vcl_dtype_is(dtype, VCL_KIND_FLOATING)) {
        vcl_loop_call2(combining_loop(reduction, dtype), result, result, &vcl_sum_start, 0, 1);
    }
}

const vcl_scalar vcl_sum_start = {.c128 = {0, 0}};
