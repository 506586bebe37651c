/* The loops of our own matrix product, compiled once for each instruction set. */
#pragma once

#include "ir/product.h"

/* The same part of `count` products. Strides count elements, and may be anything. */
typedef struct {
    int64_t count, m, n, k;
    vcl_product_mode mode;
    const void *a, *b;
    void *c;
    int64_t a_next, a_row, a_column, b_next, b_row, b_column, c_next, c_row, c_column;
} vcl_block;

enum { VCL_PANEL_DEPTH = 256 };

typedef struct {
    /* Holds tiles of c in registers, with vectors along its rows. k is at most VCL_PANEL_DEPTH. */
    void (*by_panels)(const vcl_block *block);
    /* Makes each element of c in turn, with vectors along k where both operands are dense. */
    void (*by_dots)(const vcl_block *block);
} vcl_product_loops;

/* By dtype. The last two exist on x86-64 only. */
extern const vcl_product_loops vcl_product_loops_baseline[VCL_DTYPE_COUNT];
extern const vcl_product_loops vcl_product_loops_avx2[VCL_DTYPE_COUNT];
extern const vcl_product_loops vcl_product_loops_avx512[VCL_DTYPE_COUNT];
