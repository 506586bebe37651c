/* The loop of each row of ops.def, on one dtype. The compiler drops those that are not installed.
 */

#define VCL_OP(ID, name, numpy, arity, kinds, result, cost, ...)                                   \
    DEFINE_LOOP_##arity(TYPED(loop_##ID), RESULT_##result, TYPED(scalar_##ID), IS_SLOW(ID, cost))
#include "ir/ops.def"
#undef VCL_OP

/* AVX-512 cannot be compiled without fused multiply-adds; map_avx2.c says why that matters. */
#define WOULD_FUSE(op)                                                                             \
    (VECTOR_BYTES == 64 && KIND == KIND_COMPLEX && (op) >= VCL_OP_MULTIPLY &&                      \
     (op) <= VCL_OP_RECIPROCAL && (op) != VCL_OP_ABS)

static void TYPED(install_ops)(vcl_loop_table *table) {
    enum {
        KINDS = KIND == KIND_BOOL      ? VCL_KIND_BOOL
                : KIND == KIND_INTEGER ? VCL_KIND_INTEGER
                : KIND == KIND_REAL    ? VCL_KIND_REAL
                                       : VCL_KIND_COMPLEX,
        IS_SIGNED = DTYPE >= VCL_INT8 && DTYPE <= VCL_INT64,
    };
#define VCL_OP(ID, name, numpy, arity, kinds, result, cost, ...)                                   \
    if ((VCL_KINDS_##kinds & KINDS) && (IS_BASELINE || !IS_SLOW(ID, cost)) &&                      \
        !WOULD_FUSE(VCL_OP_##ID) && !(IS_SIGNED && VCL_IGNORES_SIGN(VCL_OP_##ID)))                 \
        table->op[VCL_OP_##ID][DTYPE] = TYPED(loop_##ID);
#include "ir/ops.def"
#undef VCL_OP
}

#include "cast_template.h"
#if KIND == KIND_INTEGER
#include "shift_template.h"

#include "division_template.h"
#elif KIND == KIND_REAL

#include "vector_math_template.h"

#include "shortcut_template.h"
#elif KIND == KIND_COMPLEX
#include "complex_template.h"
#else
static void TYPED(install_shortcuts)(vcl_loop_table *table UNUSED) {
}
#endif
