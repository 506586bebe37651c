/* Products of a CSR matrix: their loops, and the worker of the kind. A row's terms are added in
 * order, as SciPy adds them, so the bits are SciPy's. */
#pragma once

#include "device/device.h"
#include "ir/kinds/sparse.h"

typedef struct vcl_sparse_product_loops vcl_sparse_product_loops;

/* The tables of one product. */
typedef struct {
    const vcl_sparse_product_loops *loops;
    const char *dense, *indices, *values; /* The first is the start of its buffer. */
    int64_t dense_count, entries;
    int64_t pitch; /* From one row of the dense matrix to the next, in elements. */
} vcl_sparse_tables;

/* `count` neighbouring results. Each array here moves by its step, which is 0 or 1. */
typedef struct {
    char *out;
    const char *starts, *ends;
    const int64_t *columns; /* Where in the dense buffer a result's column begins. */
    int row_step, column_step;
    int64_t count;
} vcl_sparse_line;

struct vcl_sparse_product_loops {
    void (*any)(const vcl_sparse_tables *tables, const vcl_sparse_line *line);
    /* For results of one row, whose columns go on from the first. */
    void (*across)(const vcl_sparse_tables *tables, const vcl_sparse_line *line);
};

/* `slot` is that of the first access. */
vcl_sparse_tables vcl_sparse_tables_of(const vcl_task *task, const vcl_memory *memory, int slot,
                                       int64_t pitch);

void vcl_host_sparse_register(void);
