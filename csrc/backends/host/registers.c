/* Places a program's registers in as little scratch space as their lifetimes allow. */
#include "backends/host/program.h"
#include "base/numeric.h"

enum { UNPLACED = -1, CACHE_LINE = 64 };

/* Registers that come and go share slots of one size. The slot freed last is taken first, while it
 * is still in the L1 cache. */
typedef struct {
    vcl_program *program;
    int64_t slot_bytes;
    int free_count;
    int64_t *free_offsets;
} allocator;

typedef struct {
    const int16_t *values;
    int count;
} operands;

static operands operands_of(const vcl_instruction *instruction) {
    if (instruction->action == VCL_DO_CHAIN)
        return (operands){instruction->call->operands, instruction->call->count};
    return (operands){instruction->args, VCL_COUNT_OF(instruction->args)};
}

static vcl_value *register_at(const vcl_program *program, int index) {
    bool is_register = index != VCL_NO_VALUE && program->values[index].place == VCL_IN_REGISTER;
    return is_register ? &program->values[index] : NULL;
}

static void note_use(allocator *a, int index, int instruction) {
    vcl_value *value = register_at(a->program, index);
    if (!value)
        return;
    value->last_use = (int16_t)instruction;
    value->offset = UNPLACED;
    if (!value->lasting)
        a->slot_bytes = vcl_max(a->slot_bytes, vcl_program_room_for(a->program, value));
}

static void place(allocator *a, int index) {
    vcl_value *value = register_at(a->program, index);
    if (!value || value->offset != UNPLACED)
        return;
    if (!value->lasting && a->free_count > 0) {
        value->offset = a->free_offsets[--a->free_count];
    } else {
        value->offset = a->program->register_bytes;
        a->program->register_bytes +=
            value->lasting ? vcl_program_room_for(a->program, value) : a->slot_bytes;
    }
}

static void release_if_dead(allocator *a, int index, int instruction) {
    vcl_value *value = register_at(a->program, index);
    if (value && !value->lasting && value->last_use == instruction) {
        a->free_offsets[a->free_count++] = value->offset;
        value->last_use = -1; /* It may be two of the arguments. */
    }
}

/* A loop may overwrite an input whose elements lie exactly where the output's will. */
static bool may_overwrite(const vcl_program *program, const vcl_instruction *instruction, int arg) {
    if ((instruction->action != VCL_DO_LOOP && instruction->action != VCL_DO_SCAN) ||
        arg == VCL_NO_VALUE || instruction->watched)
        return false;
    const vcl_value *in = &program->values[arg], *out = &program->values[instruction->out];
    return in->size == out->size && in->spread == out->spread;
}

static void place_operands(allocator *a, int index) {
    const vcl_instruction *instruction = &a->program->instructions[index];
    operands all = operands_of(instruction);
    for (int i = 0; i < all.count; i++)
        place(a, all.values[i]);
    for (int i = 0; i < all.count; i++)
        if (may_overwrite(a->program, instruction, all.values[i]))
            release_if_dead(a, all.values[i], index);
    place(a, instruction->out);
    for (int i = 0; i < all.count; i++)
        release_if_dead(a, all.values[i], index);
    release_if_dead(a, instruction->out, index);
}

void vcl_program_place_registers(vcl_program *program) {
    int64_t free_offsets[program->value_count];
    allocator a = {.program = program, .free_offsets = free_offsets};
    for (int i = 0; i < program->instruction_count; i++) {
        operands all = operands_of(&program->instructions[i]);
        note_use(&a, program->instructions[i].out, i);
        for (int k = 0; k < all.count; k++)
            note_use(&a, all.values[k], i);
    }
    /* Slots a whole page apart would compete for the same few lines of the L1 cache. */
    a.slot_bytes |= CACHE_LINE;
    program->register_bytes = 0;
    for (int i = 0; i < program->instruction_count; i++)
        place_operands(&a, i);
}
