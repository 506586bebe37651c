/* Elementwise operations, copies and assignment, with NumPy's broadcasting and type rules.
 *
 * Throughout routines/, a `result` is uninitialised on entry, and the caller's to release after a
 * success. A failure leaves every array as it was. */
#pragma once

#include "graph/array.h"

/* `dtype`, if not NULL, is the type to compute in. */
vcl_status vcl_map(vcl_op op, const vcl_array *const *operands, const vcl_dtype *dtype,
                   vcl_array *result);
vcl_status vcl_map_into(vcl_op op, const vcl_array *const *operands, const vcl_dtype *dtype,
                        const vcl_array *out);

/* A shortcut for arithmetic on single elements, which loops do by the million: two unpinned lone
 * elements of one type, or a float64 and a Python number. False if it does not apply. */
bool vcl_map_lone_elements(vcl_op op, const vcl_array *a, const vcl_array *b, vcl_array *result);

/* Replaces `array` by `op` of it and `other`. It is released even on failure. */
vcl_status vcl_map_update(vcl_op op, vcl_array *array, const vcl_array *other);

/* Whether NumPy computes this in float16, where we have only float32. */
bool vcl_map_lacks_half(vcl_op op, const vcl_array *const *operands);

/* The type that operands promote to, Python scalars among them. */
vcl_dtype vcl_common_dtype(const vcl_array *const *operands, int count);
/* Fails if a Python integer is outside the range of `dtype`. */
vcl_status vcl_check_weak_fits(const vcl_array *operand, vcl_dtype dtype);
/* A Python integer. */
void vcl_weak_integer(int64_t value, vcl_array *result);

/* The last two follow the operands, by the rules of order.h for a copy and for a ufunc. */
typedef enum { VCL_ORDER_C, VCL_ORDER_F, VCL_ORDER_KEEP, VCL_ORDER_UFUNC } vcl_order;

/* Whether an array is dense in C's or Fortran's order. It is always in the others. */
bool vcl_is_in_order(const vcl_array *array, vcl_order order);

/* An independent array, cast as astype does. */
vcl_status vcl_copy_array(const vcl_array *from, vcl_dtype dtype, vcl_order order,
                          vcl_array *result);
/* `from` itself if it is already in C order, of that type, and more than a lone element. */
vcl_status vcl_as_contiguous(const vcl_array *from, vcl_dtype dtype, vcl_array *result);

/* `to[...] = value` */
vcl_status vcl_assign(const vcl_array *to, const vcl_array *value);
vcl_status vcl_check_writable(const vcl_array *to);
