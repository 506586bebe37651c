/* Joins pairs of arithmetic instructions, the first of which feeds only the second.
 *
 * An addition takes less time than storing its result, so doing two operations for each store
 * nearly halves the time of a chain. Each still rounds by itself. */
#include <string.h>

#include "backends/host/program.h"

typedef struct {
    vcl_half half;
    int16_t other; /* The operand that is not the leading one. */
} half_use;

/* How an instruction acts on its argument number `lead`; false if no pair can include it. */
static bool see_as_half(const vcl_instruction *instruction, int lead, half_use *use) {
    use->other = instruction->args[!lead];
    switch (instruction->action == VCL_DO_LOOP ? instruction->op : VCL_OP_COUNT) {
    case VCL_OP_ADD: use->half = VCL_HALF_ADD; return true;
    case VCL_OP_MULTIPLY: use->half = VCL_HALF_MULTIPLY; return true;
    case VCL_OP_SUBTRACT:
        use->half = lead ? VCL_HALF_SUBTRACT_FROM : VCL_HALF_SUBTRACT;
        return true;
    case VCL_OP_SQUARE: *use = (half_use){VCL_HALF_SQUARE, VCL_NO_VALUE}; return lead == 0;
    case VCL_OP_DIVIDE: use->half = lead ? VCL_HALF_DIVIDE_INTO : VCL_HALF_DIVIDE; return true;
    default: return false;
    }
}

static bool try_to_join(const vcl_program *program, const vcl_instruction *first,
                        vcl_instruction *second, int lead) {
    const vcl_value *between = &program->values[first->out], *out = &program->values[second->out];
    if (between->place != VCL_IN_REGISTER || between->spread != out->spread ||
        !(out->spread & VCL_VARIES_ACROSS) || first->once != second->once)
        return false;
    /* The loops take a first operand that is not uniform. */
    int leading = !(program->values[first->args[0]].spread & VCL_VARIES_ACROSS);
    half_use one, two;
    if (!see_as_half(first, leading, &one) || !see_as_half(second, lead, &two))
        return false;
    if (one.half == VCL_HALF_SQUARE)
        one = (half_use){VCL_HALF_MULTIPLY, first->args[0]};
    vcl_loop loop = vcl_loops->pair[out->dtype][one.half][two.half];
    if (!loop)
        return false;
    second->loop = loop;
    second->op = VCL_OP_COUNT;
    second->args[0] = first->args[leading];
    second->args[1] = one.other;
    second->args[2] = two.other;
    return true;
}

static void drop_instructions(vcl_program *program, const bool *dropped) {
    int kept = 0, body_count = program->body_count;
    for (int i = 0; i < program->instruction_count; i++) {
        if (!dropped[i])
            program->instructions[kept++] = program->instructions[i];
        else if (i < body_count)
            program->body_count--;
    }
    program->instruction_count = kept;
}

void vcl_program_join_pairs(vcl_program *program) {
    vcl_instruction *instructions = program->instructions;
    struct {
        int uses;
        const vcl_instruction *maker; /* NULL unless it is a single operation. */
    } values[program->value_count];
    bool dropped[program->instruction_count];
    memset(values, 0, sizeof values);
    memset(dropped, 0, sizeof dropped);
    for (int i = 0; i < program->instruction_count; i++)
        for (int k = 0; k < 3; k++)
            if (instructions[i].args[k] != VCL_NO_VALUE)
                values[instructions[i].args[k]].uses++;

    /* The first of a pair is put off until the second, and so must not pass a write to memory. */
    const vcl_instruction *barrier = instructions;
    for (int i = 0; i < program->instruction_count; i++) {
        vcl_instruction *second = &instructions[i];
        if (i > 0 && program->values[second[-1].out].place == VCL_IN_MEMORY)
            barrier = second;
        if (second->action != VCL_DO_LOOP)
            continue;
        for (int lead = 0; lead < 2 && second->op != VCL_OP_COUNT; lead++) {
            int arg = second->args[lead];
            if (arg != VCL_NO_VALUE && values[arg].uses == 1 && values[arg].maker &&
                values[arg].maker >= barrier &&
                try_to_join(program, values[arg].maker, second, lead))
                dropped[values[arg].maker - instructions] = true;
        }
        values[second->out].maker = second->op != VCL_OP_COUNT ? second : NULL;
    }
    drop_instructions(program, dropped);
}
