/* Replaces each run of simple instructions by one that calls an assembled loop. */
#include <string.h>

#include "backends/host/program.h"
#include "base/numeric.h"

typedef struct {
    vcl_program *program;
    int first, end; /* The instructions of the run. */
    int size;       /* Of its lanes; 0 while it has only bools. */
    int operands;   /* No fewer than it has. */
    bool writes_memory;
} run;

static void note_last_uses(vcl_program *program) {
    for (int i = 0; i < program->value_count; i++)
        program->values[i].last_use = -1;
    for (int i = 0; i < program->instruction_count; i++)
        for (int k = 0; k < 3; k++)
            if (program->instructions[i].args[k] != VCL_NO_VALUE)
                program->values[program->instructions[i].args[k]].last_use = (int16_t)i;
}

static vcl_link describe(const vcl_program *program, const vcl_instruction *loop) {
    int arity = loop->op == VCL_LINK_CAST ? 1 : vcl_ops[loop->op].arity;
    return (vcl_link){.op = loop->op,
                      .from = program->values[loop->args[arity - 1]].dtype,
                      .to = program->values[loop->out].dtype,
                      .arity = (uint8_t)arity,
                      .target = VCL_NO_OPERAND};
}

/* The link of the run that makes a value, or -1. */
static int find_maker(const run *r, int value) {
    for (int i = r->end - 1; i >= r->first; i--)
        if (r->program->instructions[i].out == value)
            return i - r->first;
    return -1;
}

static int count_live(const run *r) {
    int live = 0;
    for (int i = r->first; i < r->end; i++)
        live += r->program->values[r->program->instructions[i].out].last_use >= r->end;
    return live;
}

/* Takes in the instruction after the run, if it can. */
static bool extend(run *r) {
    const vcl_program *program = r->program;
    const vcl_instruction *next = &program->instructions[r->end];
    if (next->op == VCL_NO_OP || next->once)
        return false;
    const vcl_value *out = &program->values[next->out];
    vcl_link link = describe(program, next);
    int size = (int)vcl_max(vcl_dtype_size(link.from), vcl_dtype_size(link.to)),
        operands = r->operands;
    if (link.from == VCL_BOOL && link.to == VCL_BOOL)
        size = r->size;
    for (int k = 0; k < link.arity; k++)
        operands += find_maker(r, next->args[k]) < 0;
    operands += out->place != VCL_IN_REGISTER;
    if (out->spread != program->values[program->instructions[r->first].out].spread ||
        out->spread == VCL_UNIFORM || (r->size && size != r->size) ||
        r->end - r->first == VCL_MAX_LINKS || count_live(r) == VCL_MAX_LIVE_LINKS ||
        operands > VCL_MAX_CHAIN_OPERANDS - VCL_MAX_LIVE_LINKS ||
        !vcl_assembler_supports(&link, next->uniform))
        return false;
    r->end++;
    r->size = size;
    r->operands = operands;
    r->writes_memory |= out->place != VCL_IN_REGISTER;
    return true;
}

/* Moves the instruction after the run to before it, if neither depends on the other. So packing an
 * operand, or a call on one, does not cut the run short. */
static bool step_over(run *r) {
    vcl_program *program = r->program;
    vcl_instruction next = program->instructions[r->end];
    bool is_pure = next.action == VCL_DO_LOOP || next.action == VCL_DO_COPY ||
                   next.action == VCL_DO_INDEX || next.action == VCL_DO_DRAW;
    if (!is_pure || program->values[next.out].place != VCL_IN_REGISTER || r->writes_memory)
        return false;
    for (int k = 0; k < 3; k++)
        if (next.args[k] != VCL_NO_VALUE && find_maker(r, next.args[k]) >= 0)
            return false;
    memmove(&program->instructions[r->first + 1], &program->instructions[r->first],
            (size_t)(r->end - r->first) * sizeof next);
    program->instructions[r->first++] = next;
    r->end++;
    return true;
}

static uint8_t add_operand(vcl_chain_call *call, int value) {
    int place = 0;
    while (place < call->count && call->operands[place] != value)
        place++;
    call->count += place == call->count;
    call->operands[place] = (int16_t)value;
    return (uint8_t)place;
}

/* Makes the run's first instruction do the work of all, unless that cannot be assembled. */
static bool join(const run *r, vcl_chain_call *call) {
    vcl_program *program = r->program;
    vcl_instruction *head = &program->instructions[r->first];
    vcl_chain *chain = &call->chain;
    chain->uniform = 0;
    chain->size = (int32_t)vcl_max(r->size, 1);
    chain->count = r->end - r->first;
    call->count = 0;
    bool flat = true, watched = false;
    for (int i = 0; i < chain->count; i++) {
        vcl_link link = describe(program, &head[i]);
        for (int k = 0; k < link.arity; k++) {
            int maker = find_maker(r, head[i].args[k]);
            link.args[k] =
                maker >= 0 ? (uint8_t)(VCL_FIRST_LINK + maker) : add_operand(call, head[i].args[k]);
            if (head[i].uniform >> k & 1)
                chain->uniform |= UINT64_C(1) << link.args[k];
        }
        const vcl_value *out = &program->values[head[i].out];
        if (out->place != VCL_IN_REGISTER || out->last_use >= r->end)
            link.target = add_operand(call, head[i].out);
        chain->links[i] = link;
        call->steps[i] = head[i].step;
        flat &= head[i].flat;
        watched |= head[i].watched;
    }
    call->code = vcl_assembler_find(chain);
    if (!call->code)
        return false;
    *head = (vcl_instruction){.action = VCL_DO_CHAIN,
                              .flat = flat,
                              .watched = watched,
                              .step = head->step,
                              .out = head[chain->count - 1].out,
                              .args = {VCL_NO_VALUE, VCL_NO_VALUE, VCL_NO_VALUE},
                              .call = call};
    return true;
}

void vcl_program_join_chains(vcl_program *program) {
    note_last_uses(program);
    int kept = 0, calls = 0, body_count = program->body_count;
    for (int next = 0; next < program->instruction_count;) {
        int limit = next < body_count ? body_count : program->instruction_count;
        run r = {.program = program, .first = next, .end = next};
        while (r.end < limit && (extend(&r) || (r.end > r.first && step_over(&r))))
            continue;
        bool joined = r.end - r.first > 1 && calls < vcl_program_most_calls(program->task) &&
                      join(&r, &program->calls[calls]);
        calls += joined;
        int end = (int)vcl_max(r.end, next + 1);
        while (next < (joined ? r.first + 1 : end))
            program->instructions[kept++] = program->instructions[next++];
        next = end;
        if (next == body_count)
            program->body_count = kept;
    }
    program->instruction_count = kept;
}
