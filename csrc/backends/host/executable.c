/* Keeps a compiled program for the next run of its task, and binds a program to one run. */
#include <stdlib.h>
#include <string.h>

#include "backends/host/host.h"
#include "backends/host/program.h"
#include "ir/cheapen.h"

/* Its values, instructions and calls follow it. */
typedef struct {
    vcl_executable base;
    vcl_value *values;
    vcl_instruction *instructions;
    char head[offsetof(vcl_program, tables)];
} kept_program;

static const char maker;

static void find_variant(vcl_program *program) {
    const vcl_task *task = program->task;
    memset(&program->variant, 0, sizeof program->variant);
    program->variant.level = (uint64_t)vcl_host_level();
    for (int i = 0; i < task->step_count; i++)
        if (task->steps[i].kind == VCL_STEP_APPLY &&
            vcl_cheapen(task, &task->steps[i], &program->replacements[i]))
            program->variant.cheapened[i / 64] |= UINT64_C(1) << i % 64;
}

/* Not with vcl_alloc: without it only time is lost. */
static vcl_executable *keep(const vcl_program *program) {
    size_t values = (size_t)program->value_count * sizeof(vcl_value);
    size_t instructions = (size_t)program->instruction_count * sizeof(vcl_instruction);
    size_t bytes = sizeof(kept_program) + values + instructions;
    for (int i = 0; i < program->instruction_count; i++)
        bytes += program->instructions[i].action == VCL_DO_CHAIN ? sizeof(vcl_chain_call) : 0;
    kept_program *kept = malloc(bytes);
    if (!kept)
        return NULL;
    kept->base = (vcl_executable){&maker, bytes};
    memcpy(kept->head, program, sizeof kept->head);
    kept->values = memcpy(kept + 1, program->values, values);
    kept->instructions = memcpy((char *)kept->values + values, program->instructions, instructions);
    vcl_chain_call *call = (vcl_chain_call *)((char *)kept->instructions + instructions);
    for (int i = 0; i < program->instruction_count; i++)
        if (kept->instructions[i].action == VCL_DO_CHAIN)
            kept->instructions[i].call = memcpy(call++, kept->instructions[i].call, sizeof *call);
    return &kept->base;
}

static bool restore(vcl_program *program, const kept_program *kept) {
    if (!kept || kept->base.maker != &maker ||
        memcmp(kept->head + offsetof(vcl_program, variant), &program->variant,
               sizeof program->variant) != 0)
        return false;
    const vcl_task *task = program->task;
    const vcl_memory *memory = program->memory;
    vcl_value *values = program->values;
    memcpy(program, kept->head, sizeof kept->head);
    program->task = task;
    program->memory = memory;
    program->values = memcpy(values, kept->values, (size_t)program->value_count * sizeof *values);
    program->instructions = kept->instructions;
    return true;
}

/* A search has the elements that it names, and a gather or a scatter the whole buffer. */
static void bind_table(vcl_program *program, const vcl_step *step) {
    const vcl_task *task = program->task;
    const vcl_access *access = &task->accesses[step->slot];
    char *buffer = program->memory[access->buffer];
    int size = vcl_dtype_size(access->dtype);
    program->tables[step->slot] =
        step->kind == VCL_STEP_SEARCH
            ? (vcl_table){buffer + access->offset * size,
                          task->scalars[task->steps[step->args[1]].slot].i64}
            : (vcl_table){buffer, task->buffers[access->buffer].bytes / size};
}

static const void *address_of(const vcl_program *program, const vcl_value *value) {
    const vcl_task *task = program->task;
    if (value->place == VCL_IN_MEMORY)
        return program->memory[task->accesses[value->slot].buffer];
    switch (value->constant) {
    case VCL_SCALAR: return &task->scalars[value->slot];
    case VCL_REPLACEMENT: return &program->replacements[value->slot];
    case VCL_TABLE: return &program->tables[value->slot];
    default: return &vcl_sum_start;
    }
}

void vcl_program_prepare(vcl_program *program, bool exceeds_cache) {
    const vcl_task *task = program->task;
    find_variant(program);
    if (!task->executable || !restore(program, (kept_program *)*task->executable))
        vcl_program_compile(program, exceeds_cache);
    if (task->executable && !*task->executable)
        *task->executable = keep(program);
    for (int i = 0; i < program->instruction_count; i++)
        if (program->instructions[i].action == VCL_DO_CHAIN)
            vcl_assembler_note_work(program->instructions[i].call->code, vcl_task_points(task));
    for (const vcl_step *step = task->steps; step < task->steps + task->step_count; step++)
        if (step->kind == VCL_STEP_GATHER || step->kind == VCL_STEP_SCATTER ||
            step->kind == VCL_STEP_SEARCH)
            bind_table(program, step);
    for (vcl_value *value = program->values; value < program->values + program->value_count;
         value++)
        if (value->place == VCL_IN_MEMORY || value->place == VCL_IN_CONSTANT)
            value->address = address_of(program, value);
}
