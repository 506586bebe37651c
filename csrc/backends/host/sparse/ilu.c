#include "backends/host/sparse/ilu.h"

#include <complex.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"

static double complex get(const vcl_ilu_matrix *matrix, int64_t entry) {
    return matrix->is_complex ? ((double complex *)matrix->values)[entry] : matrix->values[entry];
}

/* The first entry from `low` on, and before `high`, whose column is at least `column`. */
static int64_t search(const int64_t *indices, int64_t low, int64_t high, int64_t column) {
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (indices[middle] < column)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void divide(const vcl_ilu_matrix *matrix, int64_t entry, int64_t pivot) {
    if (matrix->is_complex)
        ((double complex *)matrix->values)[entry] /= get(matrix, pivot);
    else
        matrix->values[entry] /= matrix->values[pivot];
}

static void subtract_product(const vcl_ilu_matrix *matrix, int64_t entry, int64_t a, int64_t b) {
    if (matrix->is_complex)
        ((double complex *)matrix->values)[entry] -= get(matrix, a) * get(matrix, b);
    else
        matrix->values[entry] -= matrix->values[a] * matrix->values[b];
}

/* Clears `entry` with the row of `pivot`, changing only the columns that both rows have. Each skips
 * ahead to the other by a search, so that one long row does not make this quadratic. */
static void eliminate(const vcl_ilu_matrix *matrix, int64_t entry, int64_t end, int64_t pivot) {
    const int64_t *indices = matrix->indices;
    int64_t pivot_end = matrix->starts[indices[entry] + 1];
    divide(matrix, entry, pivot);
    for (int64_t own = entry + 1, other = pivot + 1; own < end && other < pivot_end;) {
        if (indices[own] < indices[other])
            own = search(indices, own + 1, end, indices[other]);
        else if (indices[other] < indices[own])
            other = search(indices, other + 1, pivot_end, indices[own]);
        else
            subtract_product(matrix, own++, entry, other++);
    }
}

static vcl_status factor_row(const vcl_ilu_matrix *matrix, int64_t row, int64_t *pivots) {
    int64_t entry = matrix->starts[row], end = matrix->starts[row + 1];
    for (; entry < end && (uint64_t)matrix->indices[entry] < (uint64_t)row; entry++)
        eliminate(matrix, entry, end, pivots[matrix->indices[entry]]);
    pivots[row] = entry;
    double complex pivot = entry < end && matrix->indices[entry] == row ? get(matrix, entry) : 0;
    if (pivot == 0 || !isfinite(creal(pivot)) || !isfinite(cimag(pivot)))
        return vcl_fail(VCL_VALUE_ERROR, "ilu0 broke down: the pivot of row %" PRId64 " is %s", row,
                        pivot == 0 ? "zero" : "not finite");
    return VCL_OK;
}

vcl_status vcl_ilu_factor(const vcl_ilu_matrix *matrix) {
    int64_t *pivots = vcl_alloc((size_t)(matrix->rows + 1) * sizeof *pivots);
    vcl_status status = pivots ? VCL_OK : VCL_MEMORY_ERROR;
    for (int64_t row = 0; row < matrix->rows && status == VCL_OK; row++)
        status = factor_row(matrix, row, pivots);
    free(pivots);
    return status;
}
