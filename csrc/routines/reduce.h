/* Reductions and scans, with NumPy's result types. */
#pragma once

#include "graph/array.h"

/* The vcl_reductions, and those that are made from them. */
typedef enum {
    VCL_STATISTIC_ANY = VCL_REDUCTION_COUNT,
    VCL_STATISTIC_ALL,
    VCL_STATISTIC_MEAN,
    VCL_STATISTIC_COUNT,
} vcl_statistic;

const char *vcl_statistic_name(int statistic);

/* `dtype`, if not NULL, is the type of a sum, product or mean. */
vcl_status vcl_reduce(int statistic, const vcl_array *array, vcl_axes axes, const vcl_dtype *dtype,
                      bool keepdims, vcl_array *result);

/* The extremes of an integer array that is not empty, cast to int64. Waits for them. */
vcl_status vcl_reduce_range(const vcl_array *array, int64_t *least, int64_t *most);

vcl_status vcl_scan(vcl_reduction reduction, const vcl_array *array, int axis, vcl_dtype dtype,
                    vcl_array *result);
