/* Finds the floating-point faults of a watched task; see ir/fault_log.h.
 *
 * The processor's flags say cheaply that an instruction may have faulted. They are not proof, since
 * comparisons and vector maths raise them too, so the instruction's operands are then searched. */
#pragma once

#include "backends/host/frame.h"
#include "ir/fault_log.h"

#ifdef __x86_64__
#include <xmmintrin.h>
enum { VCL_FLAG_INVALID = 1, VCL_FLAG_DIVIDE = 4, VCL_FLAG_OVERFLOW = 8 };
#else
#include <fenv.h>
enum { VCL_FLAG_INVALID = FE_INVALID, VCL_FLAG_DIVIDE = FE_DIVBYZERO };
enum { VCL_FLAG_OVERFLOW = FE_OVERFLOW };
#endif

/* The faults that this thread has flagged since it last asked. */
static inline unsigned vcl_faults_take(void) {
    enum { ALL = VCL_FLAG_INVALID | VCL_FLAG_DIVIDE | VCL_FLAG_OVERFLOW };
#ifdef __x86_64__ /* fenv.h would also visit the x87 unit, which is slow and unused. */
    unsigned flags = _mm_getcsr();
    if (!(flags & ALL))
        return 0;
    _mm_setcsr(flags & ~(unsigned)ALL);
#else
    int flags = fetestexcept(ALL);
    if (!flags)
        return 0;
    feclearexcept(ALL);
#endif
    return (flags & VCL_FLAG_DIVIDE ? VCL_FAULT_DIVIDE : 0U) |
           (flags & VCL_FLAG_OVERFLOW ? VCL_FAULT_OVERFLOW : 0U) |
           (flags & VCL_FLAG_INVALID ? VCL_FAULT_INVALID : 0U);
}

/* Looks for witnesses in an instruction that has just run, and whose inputs are intact. */
void vcl_faults_search(const vcl_frame *frame, const vcl_instruction *instruction,
                       unsigned flagged);

/* Some loops raise no flag: those that divide integers or cast to them, and a complex power. */
static inline void vcl_faults_check(const vcl_frame *frame, const vcl_instruction *instruction) {
    unsigned flagged = vcl_faults_take();
    vcl_dtype dtype = vcl_frame_value(frame, instruction->out)->dtype;
    bool is_silent = vcl_dtype_is(dtype, VCL_KIND_INTEGER) ||
                     (instruction->op == VCL_OP_POW && vcl_dtype_is(dtype, VCL_KIND_COMPLEX));
    if (flagged || (instruction->action == VCL_DO_LOOP && is_silent))
        vcl_faults_search(frame, instruction, flagged);
}
