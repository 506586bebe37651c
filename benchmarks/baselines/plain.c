/* The obvious loops, on one thread. REAL is float or double. */
#include <stdint.h>

void arith(int64_t n, REAL *out, const REAL *a, const REAL *b, const REAL *c) {
    for (int64_t i = 0; i < n; i++)
        out[i] = 2 * a[i] + 3 * b[i] * c[i] - a[i] * (REAL)0.5;
}

void laplacian_2d(int64_t n, REAL *out, const REAL *a) {
    for (int64_t i = 1; i < n - 1; i++)
        for (int64_t j = 1; j < n - 1; j++) {
            const REAL *p = a + i * n + j;
            *out++ = p[n] + p[-n] + p[1] + p[-1] - 4 * p[0];
        }
}

void squared_error(int64_t n, REAL *out, const REAL *a, const REAL *b) {
    double total = 0;
    for (int64_t i = 0; i < n; i++)
        total += (a[i] - b[i]) * (a[i] - b[i]);
    *out = (REAL)total;
}
