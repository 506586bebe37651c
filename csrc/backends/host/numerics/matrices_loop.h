/* Batches of small matrices, with one in each lane of a vector. */

enum { SIDE = VCL_MATRICES_MOST_ROWS, MATRIX_LANES = VECTOR_BYTES / sizeof(double) };

typedef double V __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t lane_bits __attribute__((vector_size(VECTOR_BYTES)));

#define SPLAT(x) ((double)(x) - (V){0})
#define ABS(x) ((V)((lane_bits)(x)&INT64_MAX))
#define PICK(c, a, b) pick((lane_bits)(c), a, b)
#define ROOT square_roots

INLINE V pick(lane_bits mask, V a, V b) {
#ifdef __x86_64__
    __asm__("" : "+x"(mask)); /* GCC 12 crashes if it sees where the mask came from. */
#endif
#ifdef __AVX2__
    return __builtin_ia32_blendvpd256(b, a, (V)mask);
#else
    return (V)((mask & (lane_bits)a) | (~mask & (lane_bits)b));
#endif
}

INLINE V square_roots(V x) {
    for (int lane = 0; lane < MATRIX_LANES; lane++)
        x[lane] = sqrt(x[lane]);
    return x;
}

#include "kernels/matrices.h"

/* `steps` are between matrices, rows and columns. Lanes past `count` repeat the last matrix. */
INLINE void load_matrices(V to[SIDE][SIDE], const double *from, const int64_t steps[3], int rows,
                          int columns, int64_t count) {
    const double *starts[MATRIX_LANES];
    for (int lane = 0; lane < MATRIX_LANES; lane++)
        starts[lane] = from + vcl_min(lane, count - 1) * steps[0];
    for (int i = 0; i < rows; i++) {
        for (int j = 0; j < columns; j++) {
            V element = {0};
            for (int lane = 0; lane < MATRIX_LANES; lane++)
                element[lane] = starts[lane][i * steps[1] + j * steps[2]];
            to[i][j] = element;
        }
    }
}

INLINE void store_matrices(double *to, V from[SIDE][SIDE], int rows, int columns, int64_t count) {
    for (int lane = 0; lane < MATRIX_LANES && lane < count; lane++)
        for (int i = 0; i < rows; i++)
            for (int j = 0; j < columns; j++)
                *to++ = from[i][j][lane];
}

INLINE void matrices_of_size(const vcl_task *task, void *const *data, int64_t first, int64_t end,
                             int n) {
    const int64_t *strides = task->accesses[0].strides, *side_steps = task->accesses[1].strides;
    const int64_t steps[] = {strides[0], strides[1], strides[3]};
    int operation = task->option % VCL_MATRICES_NARROW, columns = (int)task->shape[2];
    double limit = vcl_matrices_limit(task), *out = data[task->access_count - 1];
    V a[SIDE][SIDE] = {0}, b[SIDE][SIDE] = {0};
    for (; first < end; first += MATRIX_LANES) {
        int64_t count = end - first;
        load_matrices(a, (const double *)data[0] + first * steps[0], steps, n, n, count);
        if (operation == VCL_MATRICES_SOLVE) {
            const double *sides = (const double *)data[1] + first * side_steps[0];
            load_matrices(b, sides, side_steps, n, columns, count);
            if (columns == 1)
                solve(a, b, n, 1, limit);
            else
                solve(a, b, n, columns, limit);
            store_matrices(out + first * n * columns, b, n, columns, count);
        } else if (operation == VCL_MATRICES_DETERMINANT) {
            find_determinant(a, b, n, limit);
            store_matrices(out + first, b, 1, 1, count);
        } else {
            if (operation == VCL_MATRICES_INVERT)
                invert(a, b, n, limit);
            else
                find_cholesky(a, b, n);
            store_matrices(out + first * n * n, b, n, n, count);
        }
    }
}

/* The commonest sizes get loops that are unrolled. */
static void matrices(const vcl_task *task, void *const *data, int64_t first, int64_t end) {
    switch (task->shape[1]) {
    case 2: matrices_of_size(task, data, first, end, 2); break;
    case 3: matrices_of_size(task, data, first, end, 3); break;
    case 4: matrices_of_size(task, data, first, end, 4); break;
    default: matrices_of_size(task, data, first, end, (int)vcl_min(task->shape[1], SIDE));
    }
}
