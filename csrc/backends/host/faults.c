#include "backends/host/faults.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/numeric.h"

enum {
    BLOCK = 64, /* The elements of a chain that are computed again at a time. */
    /* Data full of NaN raises a flag in every tile. After so many searches that found nothing new,
     * only a flag that the instruction has not raised before starts another, unless it is slow
     * enough for a search to cost little beside it. */
    MOST_SEARCHES = 4,
};

/* One operation over dense runs; see vcl_loop. */
typedef struct {
    int step, op, arity;
    vcl_dtype from, to;
    const void *inputs[3];
    unsigned uniform;
    const char *out;
} operation;

/* The number of real parts. */
static int read_parts(const char *element, vcl_dtype dtype, double *parts) {
    int count = vcl_dtype_is(dtype, VCL_KIND_COMPLEX) ? 2 : 1;
    for (int i = 0; i < count; i++)
        parts[i] = vcl_dtype_real(dtype) == VCL_FLOAT32 ? ((const float *)element)[i]
                                                        : ((const double *)element)[i];
    return count;
}

/* A result that is NaN or infinite, where no operand was. */
static unsigned fault_of_reals(const operation *o, const char *const *operands, const char *out) {
    double parts[2];
    bool is_nan = false, is_infinite = false, has_zero = false;
    for (int i = read_parts(out, o->to, parts) - 1; i >= 0; i--) {
        is_nan |= isnan(parts[i]) != 0;
        is_infinite |= isinf(parts[i]) != 0;
    }
    for (int k = 0; k < o->arity && (is_nan || is_infinite); k++) {
        int count = read_parts(operands[k], o->from, parts);
        if (isnan(parts[0]) || isnan(parts[count - 1]))
            return 0;
        is_infinite &= !isinf(parts[0]) && !isinf(parts[count - 1]);
        has_zero |= parts[0] == 0 && parts[count - 1] == 0;
    }
    bool is_pole = has_zero || o->op == VCL_OP_LOG1P || o->op == VCL_OP_ATANH;
    return is_nan        ? VCL_FAULT_INVALID
           : is_infinite ? (is_pole ? VCL_FAULT_DIVIDE : VCL_FAULT_OVERFLOW)
                         : 0;
}

static unsigned fault_of_division(const operation *o, const char *const *operands) {
    uint64_t dividend = 0, divisor = 0;
    int size = vcl_dtype_size(o->from);
    memcpy(&dividend, operands[0], (size_t)size);
    memcpy(&divisor, operands[1], (size_t)size);
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    if (divisor == 0)
        return VCL_FAULT_DIVIDE;
    return dividend == sign && divisor == sign + (sign - 1) ? VCL_FAULT_OVERFLOW : 0;
}

static bool divides(int op) {
    return op == VCL_OP_FLOOR_DIVIDE || op == VCL_OP_REMAINDER || op == VCL_OP_FMOD;
}

static unsigned fault_of(const operation *o, const char *const *operands, const char *out) {
    if (!vcl_dtype_is(o->from, VCL_KIND_FLOATING))
        return divides(o->op) ? fault_of_division(o, operands) : 0;
    if (vcl_dtype_is(o->to, VCL_KIND_FLOATING))
        return fault_of_reals(o, operands, out);
    double parts[2];
    read_parts(operands[0], o->from, parts);
    return fabs(parts[0]) < (vcl_dtype_size(o->to) == 8 ? 0x1p63 : 0x1p31) ? 0 : VCL_FAULT_INVALID;
}

static unsigned still_wanted(const vcl_fault_log *watch, int step) {
    return watch->wanted[step] & ~watch->found[step];
}

/* Room for a witness, unless another thread has found that fault meanwhile. */
static vcl_witness *add_witness(vcl_fault_log *watch, int step, vcl_fault fault) {
    if (atomic_fetch_or(&watch->found[step], fault) & fault)
        return NULL;
    int place = watch->count++;
    if (place >= VCL_MAX_WITNESSES)
        return NULL;
    watch->witnesses[place] = (vcl_witness){.step = step, .fault = fault};
    return &watch->witnesses[place];
}

/* A cast to integers is searched in every tile, so these are loops that the compiler vectorises.
 * From 2^31 up, the sum carries out of the exponent into the sign's bit. */
static bool are_all_small(const operation *o, int64_t count) {
    const char *input = o->inputs[0];
    int64_t bytes = (o->uniform ? 1 : count) * vcl_dtype_size(o->from);
    uint64_t doubles = 0;
    uint32_t floats = 0;
    if (vcl_dtype_real(o->from) == VCL_FLOAT64) {
        for (int64_t at = 0; at < bytes; at += 8) {
            uint64_t bits;
            memcpy(&bits, input + at, 8);
            doubles |= (bits & INT64_MAX) + ((UINT64_C(2048) - (1023 + 31)) << 52);
        }
    } else {
        for (int64_t at = 0; at < bytes; at += 4) {
            uint32_t bits;
            memcpy(&bits, input + at, 4);
            floats |= (bits & INT32_MAX) + ((256U - (127 + 31)) << 23);
        }
    }
    return doubles >> 63 == 0 && floats >> 31 == 0;
}

/* Whether a result is further from finite than its operands, NaN being further than infinity. */
#define DEFINE_HAS_NEW_SPECIAL(name, T)                                                            \
    static bool name(const operation *o, int64_t count) {                                          \
        enum { LANES = 16 / sizeof(T) };                                                           \
        typedef T vector __attribute__((vector_size(16), aligned(sizeof(T)), may_alias));          \
        const T *out = (const T *)o->out, *in[] = {o->inputs[0], o->inputs[o->arity - 1]};         \
        bool moves[] = {!(o->uniform & 1), !(o->uniform >> (o->arity - 1) & 1)};                   \
        const vector zero = {0}, same[] = {zero + *in[0], zero + *in[1]};                          \
        __typeof__(zero == zero) found = zero != zero;                                             \
        for (int64_t next = 0; count >= LANES && next < count; next += LANES) {                    \
            int64_t i = vcl_min(next, count - LANES);                                              \
            vector a = moves[0] ? *(const vector *)(in[0] + i) : same[0];                          \
            vector b = moves[1] ? *(const vector *)(in[1] + i) : same[1];                          \
            vector result = *(const vector *)(out + i);                                            \
            found |= ((result != result) & (a == a) & (b == b)) |                                  \
                     ((result * 0 != 0) & (a * 0 == b * 0));                                       \
        }                                                                                          \
        bool is_found = count < LANES;                                                             \
        for (int lane = 0; lane < LANES; lane++)                                                   \
            is_found |= found[lane] != 0;                                                          \
        return is_found;                                                                           \
    }
DEFINE_HAS_NEW_SPECIAL(has_new_special_float, float)
DEFINE_HAS_NEW_SPECIAL(has_new_special_double, double)

/* Spares most loops the search of each element. */
static bool may_fault(const operation *o, int64_t count) {
    if (o->from == o->to && vcl_dtype_is(o->to, VCL_KIND_REAL) && o->arity < 3)
        return (o->to == VCL_FLOAT32 ? has_new_special_float : has_new_special_double)(o, count);
    if (!vcl_dtype_is(o->to, VCL_KIND_INTEGER))
        return true;
    if (o->op == VCL_LINK_CAST)
        return vcl_dtype_is(o->from, VCL_KIND_FLOATING) && !are_all_small(o, count);
    if (!divides(o->op))
        return false;
    int64_t divisor = 0;
    if (o->uniform & 2)
        vcl_loops->cast[o->from][VCL_INT64](&divisor, &o->inputs[1], 1, 1);
    return divisor == 0 || divisor == -1;
}

static void search_elements(vcl_fault_log *watch, const operation *o, int64_t count) {
    if (!may_fault(o, count))
        return;
    int size = vcl_dtype_size(o->from);
    unsigned wanted = o->arity < 3 && o->to != VCL_BOOL ? still_wanted(watch, o->step) : 0;
    for (int64_t i = 0; i < count && wanted; i++) {
        const char *operands[2];
        for (int k = 0; k < o->arity; k++)
            operands[k] = (const char *)o->inputs[k] + (o->uniform >> k & 1 ? 0 : i * size);
        vcl_fault fault = fault_of(o, operands, o->out + i * vcl_dtype_size(o->to)) & wanted;
        vcl_witness *witness = fault ? add_witness(watch, o->step, fault) : NULL;
        wanted &= ~fault;
        if (!witness)
            continue;
        witness->kind = o->op == VCL_LINK_CAST ? VCL_STEP_CAST : VCL_STEP_APPLY;
        witness->op = o->op;
        witness->from = o->from;
        witness->to = o->to;
        for (int k = 0; k < o->arity; k++)
            memcpy(&witness->operands[k], operands[k], (size_t)size);
    }
}

static const char *line_of(const vcl_frame *frame, int value, int64_t line) {
    return frame->at[value] + line * vcl_frame_value(frame, value)->pitch;
}

static void search_loop(const vcl_frame *frame, const vcl_instruction *loop) {
    operation o = {.step = loop->step, .op = loop->op, .uniform = loop->uniform};
    o.arity = loop->op == VCL_LINK_CAST ? 1 : vcl_ops[loop->op].arity;
    o.from = vcl_frame_value(frame, loop->args[o.arity - 1])->dtype;
    o.to = vcl_frame_value(frame, loop->out)->dtype;
    vcl_lines lines = vcl_frame_calls(frame, loop);
    for (int64_t line = 0; line < lines.count; line++) {
        for (int k = 0; k < o.arity; k++)
            o.inputs[k] = line_of(frame, loop->args[k], line);
        o.out = line_of(frame, loop->out, line);
        search_elements(frame->program->task->watch, &o, lines.width);
    }
}

/* With every bit of the exponent set, the sum carries into the sign's bit. */
#define DEFINE_ARE_FINITE(name, T, FRACTION_BITS)                                                  \
    static bool name(const char *reals, int64_t bytes) {                                           \
        T sums = 0;                                                                                \
        for (int64_t at = 0; at < bytes; at += (int64_t)sizeof(T)) {                               \
            T bits;                                                                                \
            memcpy(&bits, reals + at, sizeof bits);                                                \
            sums |= (bits & (T)-1 >> 1) + ((T)1 << (FRACTION_BITS));                               \
        }                                                                                          \
        return sums >> (8 * sizeof(T) - 1) == 0;                                                   \
    }
DEFINE_ARE_FINITE(are_finite_floats, uint32_t, 23)
DEFINE_ARE_FINITE(are_finite_doubles, uint64_t, 52)

/* A vector loop takes both branches of a complex division, so ordinary numbers raise flags too. */
static bool gave_finite_complex(const vcl_frame *frame, const vcl_instruction *loop) {
    const vcl_value *out = vcl_frame_value(frame, loop->out);
    vcl_lines lines = vcl_frame_calls(frame, loop);
    bool is_finite = vcl_dtype_is(out->dtype, VCL_KIND_COMPLEX);
    for (int64_t line = 0; line < lines.count && is_finite; line++)
        is_finite = (out->dtype == VCL_COMPLEX64 ? are_finite_floats : are_finite_doubles)(
            line_of(frame, loop->out, line), lines.width * out->size);
    return is_finite;
}

/* A chain keeps its intermediate values in registers, so they are computed again. */
static void search_block(const vcl_frame *frame, const vcl_chain_call *call, int64_t line,
                         int64_t first, int64_t count) {
    const vcl_chain *chain = &call->chain;
    double results[chain->count][BLOCK];
    for (int i = 0; i < chain->count; i++) {
        const vcl_link *link = &chain->links[i];
        operation o = {call->steps[i], link->op, link->arity, link->from, link->to, .uniform = 0};
        for (int k = 0; k < link->arity; k++) {
            int arg = link->args[k];
            if (arg >= VCL_FIRST_LINK) {
                o.inputs[k] = results[arg - VCL_FIRST_LINK];
                continue;
            }
            bool is_uniform = chain->uniform >> arg & 1;
            int size = vcl_frame_value(frame, call->operands[arg])->size;
            o.uniform |= (unsigned)is_uniform << k;
            o.inputs[k] =
                line_of(frame, call->operands[arg], line) + (is_uniform ? 0 : first * size);
        }
        vcl_loop loop = link->op == VCL_LINK_CAST ? vcl_loops->cast[link->from][link->to]
                                                  : vcl_loops->op[link->op][link->from];
        loop(results[i], o.inputs, o.uniform, count);
        o.out = (const char *)results[i];
        if (vcl_faults_take())
            search_elements(frame->program->task->watch, &o, count);
    }
}

static void search_chain(const vcl_frame *frame, const vcl_instruction *chain) {
    vcl_lines lines = vcl_frame_calls(frame, chain);
    for (int64_t line = 0; line < lines.count; line++)
        for (int64_t first = 0; first < lines.width; first += BLOCK)
            search_block(frame, chain->call, line, first, vcl_min(BLOCK, lines.width - first));
}

/* Sums and products only add and multiply, so their flags are true. */
static void note_fold(vcl_fault_log *watch, const vcl_instruction *fold, unsigned flagged) {
    for (vcl_fault fault = VCL_FAULT_OVERFLOW; fault <= VCL_FAULT_INVALID; fault *= 2) {
        bool is_new = fold->reduction <= VCL_REDUCE_PROD &&
                      (flagged & still_wanted(watch, fold->step) & fault);
        vcl_witness *witness = is_new ? add_witness(watch, fold->step, fault) : NULL;
        if (witness)
            witness->kind = fold->action == VCL_DO_FOLD ? VCL_STEP_REDUCE : VCL_STEP_SCAN;
    }
}

/* The faults that its divisions, roots and slower functions have yet to be warned of. */
static unsigned wanted_of_slow(const vcl_frame *frame, const vcl_instruction *instruction) {
    const vcl_fault_log *watch = frame->program->task->watch;
    if (instruction->action == VCL_DO_CHAIN) {
        const vcl_chain_call *call = instruction->call;
        unsigned wanted = 0;
        for (int i = 0; i < call->chain.count; i++)
            if (call->chain.links[i].op == VCL_OP_SQRT || call->chain.links[i].op == VCL_OP_DIVIDE)
                wanted |= still_wanted(watch, call->steps[i]);
        return wanted;
    }
    bool is_slow = instruction->action == VCL_DO_LOOP && instruction->op < VCL_OP_COUNT &&
                   vcl_ops[instruction->op].cost >= vcl_ops[VCL_OP_SQRT].cost &&
                   vcl_dtype_is(vcl_frame_value(frame, instruction->out)->dtype, VCL_KIND_REAL);
    return is_slow ? still_wanted(watch, instruction->step) : 0;
}

void vcl_faults_search(const vcl_frame *frame, const vcl_instruction *instruction,
                       unsigned flagged) {
    vcl_fault_log *watch = frame->program->task->watch;
    int step = instruction->step, before = watch->count;
    if (instruction->action == VCL_DO_FOLD || instruction->action == VCL_DO_SCAN) {
        note_fold(watch, instruction, flagged);
        return;
    }
    if (instruction->action == VCL_DO_LOOP && gave_finite_complex(frame, instruction))
        return;
    if (flagged && watch->searches[step] >= MOST_SEARCHES && !(flagged & ~watch->suspected[step]) &&
        !(flagged & wanted_of_slow(frame, instruction)))
        return;
    if (instruction->action == VCL_DO_CHAIN)
        search_chain(frame, instruction);
    else
        search_loop(frame, instruction);
    if (flagged) {
        watch->suspected[step] |= flagged;
        watch->searches[step] += watch->count == before && watch->searches[step] < MOST_SEARCHES;
    }
    vcl_faults_take();
}
