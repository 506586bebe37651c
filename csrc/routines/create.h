/* New arrays. Each fails if its shape is negative or too large. */
#pragma once

#include "graph/array.h"

/* Uninitialised, with the strides of `dense`. */
vcl_status vcl_create_empty(const vcl_layout *dense, vcl_dtype dtype, vcl_device *pin,
                            vcl_array *result);
/* `value`, broadcast and cast, in C order. Only the shape of `shape` is used. */
vcl_status vcl_create_full(const vcl_layout *shape, const vcl_array *value, vcl_dtype dtype,
                           vcl_device *pin, vcl_array *result);
/* 0, 1, 2, ... as int64. */
vcl_status vcl_create_iota(int64_t length, vcl_device *pin, vcl_array *result);
