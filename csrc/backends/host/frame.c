/* Walks the tiles, and runs the instructions on each. */
#include "backends/host/frame.h"

#include "backends/host/copy.h"
#include "backends/host/faults.h"
#include "base/numeric.h"

/* Walking */

static int64_t side_length(const vcl_frame *frame, vcl_direction direction) {
    const vcl_tiling *tiling = &frame->program->tiling;
    const vcl_tile_side *side = &tiling->sides[direction];
    if (side->count == 0)
        return 1;
    int axis = side->axes[0];
    int64_t left = frame->program->task->shape[axis] - frame->starts[axis];
    return vcl_min(side->length, left * side->per_index);
}

static void move_along(vcl_frame *frame, int axis, int64_t start) {
    const vcl_task *task = frame->program->task;
    int64_t distance = start - frame->starts[axis];
    frame->starts[axis] = start;
    for (int i = 0; i < task->access_count; i++)
        frame->origins[i] += distance * task->accesses[i].strides[axis];
}

static void arrive(vcl_frame *frame) {
    const vcl_program *program = frame->program;
    frame->lines = side_length(frame, VCL_DOWN);
    frame->width = side_length(frame, VCL_ACROSS);
    for (int i = program->first_in_memory; i != VCL_NO_VALUE;
         i = program->values[i].next_in_memory) {
        const vcl_value *value = &program->values[i];
        frame->at[i] = (char *)value->address + frame->origins[value->slot] * value->size;
    }
}

void vcl_frame_seek(vcl_frame *frame, int64_t tile) {
    const vcl_tiling *tiling = &frame->program->tiling;
    if (tile == frame->tile)
        return;
    bool is_next = tile == frame->tile + 1;
    frame->tile = tile;
    for (int i = tiling->moving_count - 1; i >= 0; i--) {
        int axis = tiling->moving[i];
        if (is_next) {
            int64_t start = frame->starts[axis] + tiling->extents[axis];
            bool wraps = start >= frame->program->task->shape[axis];
            move_along(frame, axis, wraps ? 0 : start);
            if (!wraps)
                break;
        } else {
            move_along(frame, axis, tile % tiling->tiles_along[i] * tiling->extents[axis]);
            tile /= tiling->tiles_along[i];
        }
    }
    arrive(frame);
}

int64_t vcl_frame_position(const vcl_frame *frame) {
    const vcl_task *task = frame->program->task;
    int64_t position = 0;
    for (int axis = 0; axis < task->ndim; axis++)
        if (vcl_axes_has(task->reduced, axis))
            position = position * task->shape[axis] + frame->starts[axis];
    return position;
}

/* Boxes: the axes of a tile one by one, for an access that does not walk it as a plane. */

typedef struct {
    int ndim;
    int64_t shape[VCL_MAX_DIMS];
    int64_t strides[2][VCL_MAX_DIMS]; /* Of the access, and of the value beside it. */
} box;

static void describe_box(box *b, const vcl_frame *frame, int slot, const vcl_value *value,
                         unsigned spread) {
    const vcl_tiling *tiling = &frame->program->tiling;
    const vcl_task *task = frame->program->task;
    b->ndim = 0;
    for (int direction = VCL_DOWN; direction <= VCL_ACROSS; direction++) {
        const vcl_tile_side *side = &tiling->sides[direction];
        int count = spread >> direction & 1 ? side->count : 0;
        int64_t stride = (direction == VCL_DOWN ? value->pitch : value->step) / value->size;
        for (int i = count - 1; i >= 0; i--) {
            int axis = side->axes[i], place = b->ndim + i;
            b->shape[place] =
                vcl_min(tiling->extents[axis], task->shape[axis] - frame->starts[axis]);
            b->strides[0][place] = task->accesses[slot].strides[axis];
            b->strides[1][place] = stride;
            stride *= tiling->extents[axis];
        }
        b->ndim += count;
    }
}

static void count_box(int64_t *out, int64_t first, const box *b, int axis) {
    if (axis == b->ndim - 1) {
        vcl_loops->count_from(out, first, b->strides[0][axis], b->shape[axis]);
        return;
    }
    for (int64_t i = 0; i < b->shape[axis]; i++)
        count_box(out + i * b->strides[1][axis], first + i * b->strides[0][axis], b, axis + 1);
}

/* Instructions */

static void run_index(const vcl_frame *frame, const vcl_instruction *index) {
    const vcl_value *out = vcl_frame_value(frame, index->out);
    int64_t *positions = (int64_t *)frame->at[index->out];
    box b;
    describe_box(&b, frame, index->slot, out, out->spread);
    if (b.ndim == 0)
        *positions = frame->origins[index->slot];
    else
        count_box(positions, frame->origins[index->slot], &b, 0);
}

static void run_draw(const vcl_frame *frame, const vcl_instruction *draw) {
    const vcl_value *out = vcl_frame_value(frame, draw->out);
    box b;
    describe_box(&b, frame, draw->slot, out, out->spread);
    vcl_frame_draw(frame, draw, b.ndim, b.shape, b.strides[0], b.strides[1]);
}

static void run_copy(const vcl_frame *frame, const vcl_instruction *copy) {
    const vcl_value *to = vcl_frame_value(frame, copy->out);
    const vcl_value *from = vcl_frame_value(frame, copy->args[0]);
    if (to->planar && from->planar) {
        vcl_lines lines = vcl_frame_lines(frame, copy->out);
        vcl_host_copy_plane(vcl_frame_plane(frame, copy->out),
                            vcl_frame_plane(frame, copy->args[0]), lines.count, lines.width,
                            to->size);
        return;
    }
    box b;
    describe_box(&b, frame, to->planar ? from->slot : to->slot, to->planar ? to : from, to->spread);
    vcl_host_copy(frame->at[copy->out], b.strides[to->planar], frame->at[copy->args[0]],
                  b.strides[from->planar], b.shape, b.ndim, to->size);
}

static void run_stream(const vcl_frame *frame, const vcl_instruction *stream) {
    vcl_plane to = vcl_frame_plane(frame, stream->out);
    vcl_plane from = vcl_frame_plane(frame, stream->args[0]);
    int64_t lines = frame->lines, bytes = frame->width * to.step;
    if (to.pitch == bytes && from.pitch == bytes) {
        bytes *= lines;
        lines = 1;
    }
    for (int64_t line = 0; line < lines; line++)
        vcl_loops->stream(to.start + line * to.pitch, from.start + line * from.pitch, bytes);
}

static void run_scatter(const vcl_frame *frame, const vcl_instruction *scatter) {
    vcl_plane values = vcl_frame_plane(frame, scatter->args[0]);
    vcl_plane positions = vcl_frame_plane(frame, scatter->args[1]);
    int size = vcl_frame_value(frame, scatter->args[0])->size;
    for (int64_t line = 0; line < frame->lines; line++)
        vcl_loops->scatter[vcl_width_index(size)](
            (const vcl_table *)frame->at[scatter->args[2]],
            (const int64_t *)(positions.start + line * positions.pitch), positions.step == 0,
            values.start + line * values.pitch, frame->width);
}

static void run_loop(const vcl_frame *frame, const vcl_instruction *loop) {
    const void *inputs[3];
    int arity = 0;
    for (; arity < 3 && loop->args[arity] != VCL_NO_VALUE; arity++)
        inputs[arity] = frame->at[loop->args[arity]];
    char *out = frame->at[loop->out];
    vcl_lines lines = vcl_frame_calls(frame, loop);
    for (int64_t line = 0;; out += lines.pitch) {
        loop->loop(out, inputs, loop->uniform, lines.width);
        if (++line == lines.count)
            return;
        for (int i = 0; i < arity; i++)
            inputs[i] = (const char *)inputs[i] + vcl_frame_value(frame, loop->args[i])->pitch;
    }
}

static void run_chain(const vcl_frame *frame, const vcl_instruction *chain) {
    const vcl_chain_call *call = chain->call;
    vcl_chain_loop loop = call->code->loop;
    char *operands[VCL_MAX_CHAIN_OPERANDS];
    for (int i = 0; i < call->count; i++)
        operands[i] = frame->at[call->operands[i]];
    vcl_lines lines = vcl_frame_calls(frame, chain);
    for (int64_t line = 0;;) {
        loop(operands, lines.width);
        if (++line == lines.count)
            return;
        for (int i = 0; i < call->count; i++)
            operands[i] += vcl_frame_value(frame, call->operands[i])->pitch;
    }
}

static void run_instructions(vcl_frame *frame, int first, int end, bool once) {
    for (int i = first; i < end; i++) {
        const vcl_instruction *instruction = &frame->program->instructions[i];
        if (frame->program->prefetch_count && first == 0 && !once)
            vcl_frame_prefetch(frame, i);
        if (instruction->once != once)
            continue;
        /* Other instructions' flags would be taken for a fold's, which are trusted. */
        if (instruction->watched && instruction->action >= VCL_DO_FOLD)
            vcl_faults_take();
        switch (instruction->action) {
        case VCL_DO_LOOP: run_loop(frame, instruction); break;
        case VCL_DO_CHAIN: run_chain(frame, instruction); break;
        case VCL_DO_COPY: run_copy(frame, instruction); break;
        case VCL_DO_STREAM: run_stream(frame, instruction); break;
        case VCL_DO_INDEX: run_index(frame, instruction); break;
        case VCL_DO_SPARSE: vcl_frame_sparse(frame, instruction); break;
        case VCL_DO_DRAW: run_draw(frame, instruction); break;
        case VCL_DO_FOLD: vcl_frame_fold(frame, instruction); break;
        case VCL_DO_SCAN: vcl_frame_scan(frame, instruction); break;
        default: run_scatter(frame, instruction);
        }
        if (instruction->watched)
            vcl_faults_check(frame, instruction);
    }
}

void vcl_frame_run_body(vcl_frame *frame) {
    run_instructions(frame, 0, frame->program->body_count, false);
}

void vcl_frame_run_epilogue(vcl_frame *frame) {
    run_instructions(frame, frame->program->body_count, frame->program->instruction_count, false);
}

void vcl_frame_open(vcl_frame *frame, const vcl_program *program, char **at, char *scratch) {
    const vcl_task *task = program->task;
    frame->program = program;
    frame->at = at;
    frame->partials = scratch + program->register_bytes;
    frame->earlier = NULL;
    frame->resumes = false;
    frame->tile = 0;
    for (int axis = 0; axis < task->ndim; axis++)
        frame->starts[axis] = 0;
    for (int i = 0; i < task->access_count; i++)
        frame->origins[i] = task->accesses[i].offset;
    for (int i = 0; i < program->value_count; i++) {
        const vcl_value *value = &program->values[i];
        if (value->place == VCL_IN_REGISTER)
            at[i] = scratch + value->offset;
        else if (value->place == VCL_IN_CONSTANT)
            at[i] = (char *)value->address;
    }
    arrive(frame);
    if (task->watch)
        vcl_faults_take();
    /* The first tile is a whole one, so what is computed on it serves any other. */
    if (program->has_once)
        run_instructions(frame, 0, program->instruction_count, true);
}
