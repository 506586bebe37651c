/* One elementwise step whose types are settled, and the three ways to take it: on the spot for
 * small arrays, recorded as a new array, or written to an existing one. */
#pragma once

#include "engine/record.h"
#include "routines/elementwise.h"

typedef struct {
    vcl_recipe_kind kind; /* A MAP, or a COPY. */
    vcl_op op;
    vcl_dtype computed;
    int count;
    const vcl_array *operands[4]; /* With room for a destination. */
} vcl_application;

static inline vcl_dtype vcl_application_operand(const vcl_application *step, int position) {
    return step->kind == VCL_RECIPE_MAP ? vcl_op_operand(step->op, step->computed, position)
                                        : step->computed;
}

static inline vcl_dtype vcl_application_result(const vcl_application *step) {
    return step->kind == VCL_RECIPE_MAP ? vcl_op_result(step->op, step->computed) : step->computed;
}

vcl_status vcl_apply(const vcl_application *step, vcl_order order, vcl_array *result);
vcl_status vcl_apply_into(const vcl_application *step, const vcl_array *out);
