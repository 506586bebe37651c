/* Scalar operations as OpenCL C text, from the expressions in ops.def.
 *
 * A value is a scalar or a vector of `width` lanes: 1, 2, 4, 8 or 16. A bool is a uchar, 0 or 1. A
 * complex number is a float2 or a double2, and has width 1 only. Operands are the names of
 * variables, since an expression may repeat them. */
#pragma once

#include "backends/opencl/context.h"
#include "base/text.h"
#include "ir/task.h"

const char *vcl_cl_type(vcl_dtype dtype, int width);
/* The signed integer type of the same size as a real or integer type. */
vcl_dtype vcl_cl_signed(vcl_dtype dtype);
/* ".s3", or "" if the width is 1. */
const char *vcl_cl_lane(int lane, int width);

/* What a task's source begins with: no contraction, float64 if the task needs it, the macros of
 * vcl_cl_launch, and the helper functions that its steps call. */
void vcl_cl_render_prelude(vcl_text *out, const vcl_task *task, const vcl_cl_limits *limits);
/* The types and functions of PCG64. */
void vcl_cl_render_pcg64(vcl_text *out);

/* Whether the operation's expression calls a helper function. */
bool vcl_cl_op_has_helper(vcl_op op, vcl_dtype dtype);
/* Whether it uses DIVIDE or ROOT, which stand for float32's correctly rounded / and sqrt. */
bool vcl_cl_op_divides(vcl_op op, vcl_dtype dtype);
/* Whether its vector form may go through kernels/pocl.cl. */
bool vcl_cl_op_trips_pocl(vcl_op op, vcl_dtype dtype);

/* An expression. `dtype` is the type that the operation computes in. */
void vcl_cl_render_op(vcl_text *out, vcl_op op, vcl_dtype dtype, int width,
                      const char *const *operands);
void vcl_cl_render_cast(vcl_text *out, vcl_dtype from, vcl_dtype to, int width,
                        const char *operand);
/* The expression for a CAST or APPLY step, in which the value of step N is called vN. */
void vcl_cl_render_step(vcl_text *out, const vcl_task *task, int step, int width);
/* The same, with another letter than v. */
void vcl_cl_render_step_named(vcl_text *out, const vcl_task *task, int step, int width,
                              char letter);

/* The type that a sparse product is computed in. Only unsigned integers wrap. */
static inline vcl_dtype vcl_cl_sparse_dtype(vcl_dtype dtype) {
    return dtype == VCL_INT64 ? VCL_UINT64 : dtype;
}
