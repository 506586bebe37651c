/* The incomplete LU factorisation that keeps a matrix's own pattern. */
#pragma once

#include "base/status.h"

#include <stdbool.h>
#include <stdint.h>

/* A square CSR matrix whose rows are sorted and have no duplicates. */
typedef struct {
    int64_t rows;
    const int64_t *starts, *indices;
    double *values; /* Two for each entry if it is complex. */
    bool is_complex;
} vcl_ilu_matrix;

/* Overwrites the values with U, and below the diagonal with L, whose own diagonal is ones. */
vcl_status vcl_ilu_factor(const vcl_ilu_matrix *matrix);
