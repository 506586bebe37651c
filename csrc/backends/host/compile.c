/* Translates a task's steps to instructions. */

#include <string.h>

#include "backends/host/program.h"
#include "base/numeric.h"
#include "ir/cheapen.h"
#include "ir/fault_log.h"

typedef struct {
    vcl_program *program;
    const vcl_task *task;
    int store_count;
    bool exceeds_cache; /* Results will have left the cache before anything reads them. */
    int16_t value_of[VCL_MAX_STEPS];
} compiler;

/* Values */

static vcl_value *value_at(const compiler *c, int index) {
    return &c->program->values[index];
}

static int add_value(compiler *c, vcl_place place, vcl_dtype dtype, unsigned spread) {
    int size = vcl_dtype_size(dtype);
    int64_t width = spread & VCL_VARIES_ACROSS ? c->program->tiling.sides[VCL_ACROSS].length : 1;
    *value_at(c, c->program->value_count) = (vcl_value){
        .place = place,
        .dtype = dtype,
        .size = (uint8_t)size,
        .spread = (uint8_t)spread,
        .planar = true,
        .expanded = VCL_NO_VALUE,
        .pitch = spread & VCL_VARIES_DOWN ? size * width : 0,
        .step = spread & VCL_VARIES_ACROSS ? size : 0,
    };
    return c->program->value_count++;
}

static int add_constant(compiler *c, vcl_dtype dtype, vcl_constant constant, int slot) {
    int index = add_value(c, VCL_IN_CONSTANT, dtype, VCL_UNIFORM);
    value_at(c, index)->constant = (uint8_t)constant;
    value_at(c, index)->slot = (uint16_t)slot;
    value_at(c, index)->lasting = true;
    return index;
}

/* Finds how an access moves along one side of the tile, and returns its stride there in bytes. */
static int64_t follow_side(const vcl_tiling *tiling, vcl_direction direction,
                           const vcl_access *access, vcl_value *value) {
    const vcl_tile_side *side = &tiling->sides[direction];
    int64_t stride = 0;
    for (int i = 0; i < side->count; i++) {
        int64_t next = access->strides[side->axes[i]];
        value->planar &= i == 0 || stride == next * tiling->extents[side->axes[i]];
        value->spread |= (next != 0) << direction;
        stride = next;
    }
    return stride * value->size;
}

static int add_memory(compiler *c, int slot, vcl_dtype dtype) {
    const vcl_tiling *tiling = &c->program->tiling;
    const vcl_access *access = &c->task->accesses[slot];
    int index = add_value(c, VCL_IN_MEMORY, dtype, VCL_UNIFORM);
    vcl_value *value = value_at(c, index);
    value->slot = (uint8_t)slot;
    value->pitch = follow_side(tiling, VCL_DOWN, access, value);
    value->step = follow_side(tiling, VCL_ACROSS, access, value);
    value->lasting = true;
    for (int i = 0; i < tiling->moving_count; i++)
        value->lasting &= access->strides[tiling->moving[i]] == 0;
    return index;
}

/* Whether loops can work on memory where it lies. */
static bool is_usable(const compiler *c, const vcl_value *value) {
    if (!value->planar || value->spread == VCL_UNIFORM)
        return value->planar;
    if (value->spread == VCL_VARIES_DOWN)
        return value->pitch == value->size;
    return value->step == value->size &&
           (!c->program->narrow || vcl_program_is_flat(c->program, value));
}

/* Instructions */

static vcl_instruction *emit(compiler *c, vcl_action action, int out, int first) {
    vcl_instruction *instruction = &c->program->instructions[c->program->instruction_count++];
    *instruction = (vcl_instruction){
        .action = action,
        .op = VCL_NO_OP,
        .out = (int16_t)out,
        .args = {(int16_t)first, VCL_NO_VALUE, VCL_NO_VALUE},
    };
    return instruction;
}

/* Emits an instruction that fills a new register, before the first tile if its inputs allow. */
static vcl_instruction *emit_pure(compiler *c, vcl_action action, vcl_dtype dtype, unsigned spread,
                                  bool inputs_last) {
    int out = add_value(c, VCL_IN_REGISTER, dtype, spread);
    vcl_instruction *instruction = emit(c, action, out, VCL_NO_VALUE);
    instruction->once = value_at(c, out)->lasting = inputs_last && c->program->tiling.tiles > 1;
    c->program->has_once |= instruction->once;
    return instruction;
}

static int emit_copy(compiler *c, int from, unsigned spread) {
    const vcl_value *value = value_at(c, from);
    vcl_instruction *copy = emit_pure(c, VCL_DO_COPY, value->dtype, spread, value->lasting);
    copy->args[0] = (int16_t)from;
    return copy->out;
}

static int expand(compiler *c, int index) {
    vcl_value *value = value_at(c, index);
    if (value->spread == c->program->tiling.spread)
        return index;
    if (value->expanded == VCL_NO_VALUE)
        value->expanded = (int16_t)emit_copy(c, index, c->program->tiling.spread);
    return value->expanded;
}

static int emit_loop(compiler *c, vcl_loop loop, vcl_dtype dtype, int first, int second,
                     int third) {
    int16_t args[3] = {(int16_t)first, (int16_t)second, (int16_t)third};
    unsigned spread = VCL_UNIFORM;
    bool lasting = true;
    for (int i = 0; i < 3 && args[i] != VCL_NO_VALUE; i++) {
        spread |= value_at(c, args[i])->spread;
        lasting &= value_at(c, args[i])->lasting;
    }
    for (int i = 0; c->program->narrow && spread == VCL_VARIES_BOTH && i < 3; i++)
        if (args[i] != VCL_NO_VALUE && value_at(c, args[i])->spread != VCL_UNIFORM)
            args[i] = (int16_t)expand(c, args[i]);
    vcl_instruction *instruction = emit_pure(c, VCL_DO_LOOP, dtype, spread, lasting);
    instruction->loop = loop;
    memcpy(instruction->args, args, sizeof args);
    return instruction->out;
}

static int emit_add(compiler *c, int a, int b) {
    vcl_dtype dtype = value_at(c, a)->dtype;
    return emit_loop(c, vcl_loops->op[VCL_OP_ADD][dtype], dtype, a, b, VCL_NO_VALUE);
}

/* Steps */

static int argument(const compiler *c, const vcl_step *step, int position) {
    return position < vcl_step_arity(step) ? c->value_of[step->args[position]] : VCL_NO_VALUE;
}

/* Whether some step of this kind names the same elements as access `slot`. */
static bool is_shared_with(const vcl_task *task, int slot, vcl_step_kind kind) {
    const vcl_access *access = &task->accesses[slot];
    for (int i = 0; i < task->step_count; i++)
        if (task->steps[i].kind == kind &&
            vcl_access_equal(&task->accesses[task->steps[i].slot], access, task->ndim))
            return true;
    return false;
}

/* Whether a load is stored as it is, after another store may have overwritten it, as in a swap. */
static bool must_be_saved(const compiler *c, const vcl_step *load) {
    const vcl_task *task = c->task;
    for (int i = task->step_count - c->store_count; i < task->step_count; i++)
        if (&task->steps[task->steps[i].args[0]] == load)
            return is_shared_with(task, load->slot, VCL_STEP_STORE);
    return false;
}

static int compile_load(compiler *c, const vcl_step *step) {
    int memory = add_memory(c, step->slot, step->dtype);
    if (is_usable(c, value_at(c, memory)) && !must_be_saved(c, step))
        return memory;
    return emit_copy(c, memory, value_at(c, memory)->spread);
}

static void note_step(const compiler *c, vcl_instruction *instruction, const vcl_step *step) {
    instruction->step = (uint16_t)(step - c->task->steps);
    instruction->watched = c->task->watch && c->task->watch->wanted[instruction->step];
}

static int name_last_loop(compiler *c, const vcl_step *step, int op, int out) {
    vcl_instruction *loop = &c->program->instructions[c->program->instruction_count - 1];
    loop->op = (uint8_t)op;
    note_step(c, loop, step);
    return out;
}

static int compile_cast(compiler *c, const vcl_step *step) {
    vcl_loop loop = vcl_loops->cast[c->task->steps[step->args[0]].dtype][step->dtype];
    int out = emit_loop(c, loop, step->dtype, argument(c, step, 0), VCL_NO_VALUE, VCL_NO_VALUE);
    return name_last_loop(c, step, VCL_LINK_CAST, out);
}

static int compile_apply(compiler *c, const vcl_step *step) {
    const vcl_step *last = &c->task->steps[step->args[vcl_ops[step->op].arity - 1]];
    vcl_op op = step->op;
    int second = argument(c, step, 1);
    int number = (int)(step - c->task->steps);
    if (c->program->variant.cheapened[number / 64] >> number % 64 & 1U) {
        op = vcl_cheaper_op(c->task, step);
        second = add_constant(c, last->dtype, VCL_REPLACEMENT, number);
    }
    int out = emit_loop(c, vcl_loops->op[op][last->dtype], step->dtype, argument(c, step, 0),
                        second, argument(c, step, 2));
    return name_last_loop(c, step, op, out);
}

/* `directions` can leave out one, to get only the first position along it. */
static int compile_index(compiler *c, int slot, unsigned directions) {
    vcl_value shape = *value_at(c, add_memory(c, slot, VCL_INT64));
    c->program->value_count--;
    vcl_instruction *index =
        emit_pure(c, VCL_DO_INDEX, VCL_INT64, shape.spread & directions, shape.lasting);
    index->slot = (uint8_t)slot;
    return index->out;
}

/* The positions in its buffer that a gather or a scatter reaches. */
static int compile_positions(compiler *c, int slot, int offsets, unsigned directions) {
    const vcl_access *access = &c->task->accesses[slot];
    bool at_start = access->offset == 0;
    for (int axis = 0; axis < c->task->ndim; axis++)
        at_start &= access->strides[axis] == 0;
    return at_start ? offsets : emit_add(c, compile_index(c, slot, directions), offsets);
}

static int add_table(compiler *c, int slot) {
    return add_constant(c, c->task->accesses[slot].dtype, VCL_TABLE, slot);
}

/* Whether each line of a gather or a scatter is a run of neighbours, as in picking the rows of a
 * matrix. */
static bool moves_runs(const compiler *c, int slot, int offsets) {
    const vcl_tile_side *across = &c->program->tiling.sides[VCL_ACROSS];
    return across->count == 1 && c->task->accesses[slot].strides[across->axes[0]] == 1 &&
           !(value_at(c, offsets)->spread & VCL_VARIES_ACROSS);
}

static int compile_gather(compiler *c, const vcl_step *step) {
    int offsets = argument(c, step, 0);
    bool runs = moves_runs(c, step->slot, offsets);
    int positions =
        compile_positions(c, step->slot, offsets, runs ? VCL_VARIES_DOWN : VCL_VARIES_BOTH);
    const vcl_value *at = value_at(c, positions);
    vcl_instruction *gather = emit_pure(c, VCL_DO_LOOP, step->dtype,
                                        at->spread | (runs ? VCL_VARIES_ACROSS : 0), at->lasting);
    gather->loop = vcl_loops->gather[vcl_width_index(vcl_dtype_size(step->dtype))];
    gather->args[0] = (int16_t)positions;
    gather->args[1] = (int16_t)add_table(c, step->slot);
    return gather->out;
}

static int compile_search(compiler *c, const vcl_step *step) {
    const vcl_access *access = &c->task->accesses[step->slot];
    return emit_loop(c, vcl_loops->search[step->op][access->dtype], VCL_INT64, argument(c, step, 0),
                     add_table(c, step->slot), VCL_NO_VALUE);
}

static int compile_sparse(compiler *c, const vcl_step *step) {
    int starts = argument(c, step, 0);
    bool runs = moves_runs(c, step->slot, starts);
    int columns = compile_index(c, step->slot, runs ? VCL_VARIES_DOWN : VCL_VARIES_BOTH);
    const vcl_value *rows = value_at(c, starts), *at = value_at(c, columns);
    vcl_instruction *product = emit_pure(c, VCL_DO_SPARSE, step->dtype,
                                         rows->spread | at->spread | (runs ? VCL_VARIES_ACROSS : 0),
                                         rows->lasting && at->lasting);
    product->step = (uint16_t)(step - c->task->steps);
    product->args[0] = (int16_t)starts;
    product->args[1] = (int16_t)argument(c, step, 1);
    product->args[2] = (int16_t)columns;
    return product->out;
}

static int compile_uniform(compiler *c, const vcl_step *step) {
    vcl_value shape = *value_at(c, add_memory(c, step->slot, step->dtype));
    c->program->value_count--;
    vcl_instruction *draw = emit_pure(c, VCL_DO_DRAW, step->dtype, shape.spread, shape.lasting);
    draw->slot = (uint8_t)step->slot;
    draw->step = (uint16_t)(step - c->task->steps);
    draw->args[0] = (int16_t)add_value(c, VCL_IN_REGISTER, step->dtype, shape.spread);
    return draw->out;
}

static void compile_scatter(compiler *c, const vcl_step *step) {
    int offsets = argument(c, step, 1);
    int positions = moves_runs(c, step->slot, offsets)
                        ? compile_positions(c, step->slot, offsets, VCL_VARIES_DOWN)
                        : expand(c, compile_positions(c, step->slot, offsets, VCL_VARIES_BOTH));
    int values = expand(c, argument(c, step, 0));
    vcl_instruction *scatter = emit(c, VCL_DO_SCATTER, VCL_NO_VALUE, values);
    scatter->args[1] = (int16_t)positions;
    scatter->args[2] = (int16_t)add_table(c, step->slot);
}

/* The steps whose values a REDUCE reads, which are one unless it multiplies. Folding across widens
 * bytes, and multiplies, by itself. */
typedef struct {
    int first, second;
    bool multiplies;
} fold_inputs;

static fold_inputs inputs_of_fold(const compiler *c, const vcl_step *step) {
    const vcl_step *term = &c->task->steps[step->args[0]];
    bool is_across = c->program->tiling.folded == VCL_VARIES_ACROSS;
    if (is_across && vcl_step_sums_products(c->task, step))
        return (fold_inputs){term->args[0], term->args[1], true};
    int input = is_across && vcl_step_sums_bytes(c->task, step) ? term->args[0] : step->args[0];
    return (fold_inputs){input, input, false};
}

static int add_partial(compiler *c, vcl_dtype dtype, unsigned spread) {
    int index = add_value(c, VCL_IN_PARTIAL, dtype, spread);
    value_at(c, index)->offset = c->program->partial_bytes;
    c->program->partial_bytes += vcl_program_room_for(c->program, value_at(c, index));
    return index;
}

static int add_row_results(compiler *c, vcl_dtype dtype) {
    const vcl_tiling *tiling = &c->program->tiling;
    unsigned spread = tiling->spread & ~tiling->folded;
    return tiling->tiles_per_row > 1 ? add_partial(c, dtype, spread)
                                     : add_value(c, VCL_IN_REGISTER, dtype, spread);
}

static int compile_fold(compiler *c, const vcl_step *step) {
    const vcl_tiling *tiling = &c->program->tiling;
    vcl_dtype dtype = c->task->steps[step->args[0]].dtype;
    fold_inputs inputs = inputs_of_fold(c, step);
    int input = expand(c, c->value_of[inputs.first]),
        factor = expand(c, c->value_of[inputs.second]);
    vcl_instruction *fold = emit(c, VCL_DO_FOLD, add_row_results(c, dtype), input);
    fold->reduction = step->op;
    fold->multiplies = inputs.multiplies;
    if (inputs.multiplies)
        fold->args[1] = (int16_t)factor;
    note_step(c, fold, step);
    if (tiling->folded & VCL_VARIES_DOWN)
        fold->args[1] = (int16_t)add_value(c, VCL_IN_REGISTER, dtype, tiling->spread);
    if (!vcl_reduction_gives_position(step->op))
        return fold->out;
    fold->args[2] = (int16_t)add_row_results(c, VCL_INT64);
    return fold->args[2];
}

static int finish_fold(compiler *c, const vcl_step *step, int folded) {
    if (step->op != VCL_REDUCE_SUM || !vcl_dtype_is(step->dtype, VCL_KIND_FLOATING))
        return folded;
    return emit_add(c, folded, add_constant(c, step->dtype, VCL_ZERO, 0));
}

static int compile_scan(compiler *c, const vcl_step *step) {
    const vcl_tiling *tiling = &c->program->tiling;
    int input = expand(c, argument(c, step, 0));
    int out = c->program->relays ? add_partial(c, step->dtype, tiling->spread)
                                 : add_value(c, VCL_IN_REGISTER, step->dtype, tiling->spread);
    vcl_instruction *scan = emit(c, VCL_DO_SCAN, out, input);
    scan->reduction = step->op;
    note_step(c, scan, step);
    for (int i = 1; i <= 2 && tiling->tiles_per_row > 1; i++) {
        int index = add_value(c, VCL_IN_REGISTER, step->dtype, tiling->spread & ~tiling->folded);
        value_at(c, index)->lasting = true;
        scan->args[i] = (int16_t)index;
    }
    return out;
}

static bool reads_from(const compiler *c, const vcl_instruction *instruction, int slot) {
    const vcl_access *accesses = c->task->accesses;
    for (int i = 0; i < 3 && instruction->args[i] != VCL_NO_VALUE; i++) {
        const vcl_value *arg = value_at(c, instruction->args[i]);
        if (arg->place == VCL_IN_MEMORY &&
            vcl_access_equal(&accesses[arg->slot], &accesses[slot], c->task->ndim))
            return true;
    }
    return false;
}

/* Whether the instruction that makes a value could write it straight to `target` instead, with no
 * later one, and no search for faults, wanting what was there. */
static bool can_redirect(const compiler *c, int index, const vcl_value *target) {
    const vcl_value *value = value_at(c, index);
    if (value->place != VCL_IN_REGISTER || value->lasting || value->spread != target->spread ||
        !is_usable(c, target) ||
        (c->task->watch && is_shared_with(c->task, target->slot, VCL_STEP_LOAD)))
        return false;
    const vcl_instruction *maker = &c->program->instructions[c->program->instruction_count - 1];
    for (; maker->out != index && maker->args[2] != index; maker--)
        if (reads_from(c, maker, target->slot))
            return false;
    return maker->out == index && maker->action != VCL_DO_FOLD && maker->action != VCL_DO_INDEX;
}

static void compile_store(compiler *c, const vcl_step *step) {
    int value = argument(c, step, 0), memory = add_memory(c, step->slot, step->dtype);
    vcl_value *target = value_at(c, memory);
    target->stored = true;
    c->program->body_stores |= !step->per_row;
    /* Streaming saves reading the target before overwriting it, unless it is read anyway. */
    if (c->exceeds_cache && !is_shared_with(c->task, step->slot, VCL_STEP_LOAD) && !step->per_row &&
        is_usable(c, target) && target->spread == c->program->tiling.spread &&
        (target->spread & VCL_VARIES_ACROSS)) {
        emit(c, VCL_DO_STREAM, memory, expand(c, value));
        c->program->streams = true;
    } else if (can_redirect(c, value, target)) {
        *value_at(c, value) = *target;
        c->program->value_count--;
    } else {
        emit(c, VCL_DO_COPY, memory, value);
    }
}

static int compile_step(compiler *c, const vcl_step *step) {
    switch (step->kind) {
    case VCL_STEP_LOAD: return compile_load(c, step);
    case VCL_STEP_SCALAR: return add_constant(c, step->dtype, VCL_SCALAR, step->slot);
    case VCL_STEP_INDEX: return compile_index(c, step->slot, VCL_VARIES_BOTH);
    case VCL_STEP_CAST: return compile_cast(c, step);
    case VCL_STEP_APPLY: return compile_apply(c, step);
    case VCL_STEP_GATHER: return compile_gather(c, step);
    case VCL_STEP_SEARCH: return compile_search(c, step);
    case VCL_STEP_SPARSE: return compile_sparse(c, step);
    case VCL_STEP_UNIFORM: return compile_uniform(c, step);
    case VCL_STEP_SCAN: return compile_scan(c, step);
    case VCL_STEP_STORE: compile_store(c, step); return VCL_NO_VALUE;
    default: compile_scatter(c, step); return VCL_NO_VALUE;
    }
}

/* Sections */

typedef enum { WHOLE, BODY, EPILOGUE } section;

/* Marks the steps that a section has to compute. The body and the epilogue meet at the REDUCE
 * steps, and each computes for itself any other step that both use. */
static void mark_needed(const compiler *c, section part, bool *needed) {
    const vcl_task *task = c->task;
    memset(needed, 0, (size_t)task->step_count);
    for (int i = task->step_count - 1; i >= 0; i--) {
        const vcl_step *step = &task->steps[i];
        if (step->kind == VCL_STEP_REDUCE) {
            needed[i] = true;
            needed[inputs_of_fold(c, step).first] |= part != EPILOGUE;
            needed[inputs_of_fold(c, step).second] |= part != EPILOGUE;
            continue;
        }
        if (step->kind == VCL_STEP_STORE || step->kind == VCL_STEP_SCATTER)
            needed[i] = part == WHOLE || step->per_row == (part == EPILOGUE);
        for (int k = needed[i] ? vcl_step_arity(step) : 0; k > 0; k--)
            needed[step->args[k - 1]] = true;
    }
}

static void compile_section(compiler *c, section part) {
    bool needed[VCL_MAX_STEPS];
    mark_needed(c, part, needed);
    for (int i = 0; i < c->task->step_count; i++) {
        const vcl_step *step = &c->task->steps[i];
        if (step->kind == VCL_STEP_REDUCE) {
            int folded = part == EPILOGUE ? c->value_of[i] : compile_fold(c, step);
            c->value_of[i] = (int16_t)(part == BODY ? folded : finish_fold(c, step, folded));
        } else if (needed[i]) {
            c->value_of[i] = (int16_t)compile_step(c, step);
        }
    }
}

static void choose_call(const vcl_program *program, vcl_instruction *loop) {
    const vcl_value *out = &program->values[loop->out];
    unsigned along = out->spread == VCL_VARIES_DOWN ? VCL_VARIES_DOWN : VCL_VARIES_ACROSS;
    loop->flat = vcl_program_is_flat(program, out);
    for (int i = 0; i < 3 && loop->args[i] != VCL_NO_VALUE; i++) {
        const vcl_value *arg = &program->values[loop->args[i]];
        if (out->spread != VCL_UNIFORM && !(arg->spread & along))
            loop->uniform |= 1U << i;
        if (arg->spread != VCL_UNIFORM)
            loop->flat &= arg->spread == out->spread && vcl_program_is_flat(program, arg);
    }
}

static void list_values_in_memory(vcl_program *program) {
    program->first_in_memory = VCL_NO_VALUE;
    for (int i = 0; i < program->value_count; i++) {
        if (program->values[i].place == VCL_IN_MEMORY) {
            program->values[i].next_in_memory = (int16_t)program->first_in_memory;
            program->first_in_memory = i;
        }
    }
}

void vcl_program_compile(vcl_program *program, bool exceeds_cache) {
    const vcl_task *task = program->task;
    program->value_count = program->instruction_count = program->prefetch_count = 0;
    program->partial_bytes = 0;
    program->has_once = program->streams = program->body_stores = false;
    vcl_program_choose_tiling(program, exceeds_cache);

    compiler c; /* `value_of` is long, and filled as the steps go by. */
    c.program = program;
    c.task = task;
    c.exceeds_cache = exceeds_cache;
    c.store_count = 0;
    for (int i = task->step_count - 1; i >= 0 && task->steps[i].kind == VCL_STEP_STORE; i--)
        c.store_count++;

    bool has_epilogue = task->kind == VCL_TASK_REDUCE && program->tiling.tiles_per_row > 1;
    compile_section(&c, has_epilogue ? BODY : WHOLE);
    program->body_count = program->instruction_count;
    if (has_epilogue)
        compile_section(&c, EPILOGUE);
    if (program->relays)
        program->body_count--; /* The store. */
    for (int i = 0; i < program->instruction_count; i++)
        if (program->instructions[i].action == VCL_DO_LOOP)
            choose_call(program, &program->instructions[i]);
    /* Every level above the baseline has AVX2. */
    if (program->tiling.tiles > 1 && vcl_host_level() > 0)
        vcl_program_join_chains(program);
    vcl_program_place_registers(program);
    list_values_in_memory(program);
    if (exceeds_cache && program->fits_l1)
        vcl_program_plan_prefetches(program);
}
