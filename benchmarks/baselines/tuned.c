/* The same loops on every core, in explicit vectors, with stores that bypass the cache. REAL is
 * float or double. */
#include <stdint.h>
#include <string.h>
#ifdef __AVX__
#include <immintrin.h>
#endif

typedef REAL vector __attribute__((vector_size(32)));
enum { LANES = sizeof(vector) / sizeof(REAL), BLOCK = 4096 };

static inline vector load(const REAL *from) {
    vector value;
    memcpy(&value, from, sizeof value);
    return value;
}

/* An ordinary store would first read the line that it overwrites. `to` is aligned. */
static inline void stream(REAL *to, vector value) {
#ifdef __AVX__
    _mm256_stream_si256((__m256i *)to, (__m256i)value);
#else
    memcpy(to, &value, sizeof value);
#endif
}

void arith(int64_t n, REAL *out, const REAL *a, const REAL *b, const REAL *c) {
    int64_t whole = n - n % LANES;
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < whole; i += LANES) {
        vector x = load(a + i);
        stream(out + i, 2 * x + 3 * load(b + i) * load(c + i) - x * (REAL)0.5);
    }
    for (int64_t i = whole; i < n; i++)
        out[i] = 2 * a[i] + 3 * b[i] * c[i] - a[i] * (REAL)0.5;
}

static inline REAL laplacian_at(const REAL *p, int64_t n) {
    return p[n] + p[-n] + p[1] + p[-1] - 4 * p[0];
}

void laplacian_2d(int64_t n, REAL *out, const REAL *a) {
#pragma omp parallel for schedule(static)
    for (int64_t i = 1; i < n - 1; i++) {
        const REAL *p = a + i * n + 1, *end = p + n - 2;
        REAL *to = out + (i - 1) * (n - 2);
        while (p < end && (uintptr_t)to % sizeof(vector))
            *to++ = laplacian_at(p++, n);
        for (; end - p >= LANES; p += LANES, to += LANES)
            stream(to, load(p + n) + load(p - n) + load(p + 1) + load(p - 1) - 4 * load(p));
        while (p < end)
            *to++ = laplacian_at(p++, n);
    }
}

/* Four sums hide the latency of addition. */
static double squared_error_of_block(const REAL *a, const REAL *b) {
    vector sums[4] = {{0}};
    for (int i = 0; i < BLOCK; i += 4 * LANES)
        for (int k = 0; k < 4; k++) {
            vector difference = load(a + i + k * LANES) - load(b + i + k * LANES);
            sums[k] += difference * difference;
        }
    vector sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    double total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += sum[lane];
    return total;
}

void squared_error(int64_t n, REAL *out, const REAL *a, const REAL *b) {
    int64_t whole = n - n % BLOCK;
    double total = 0;
#pragma omp parallel for schedule(static) reduction(+ : total)
    for (int64_t i = 0; i < whole; i += BLOCK)
        total += squared_error_of_block(a + i, b + i);
    for (int64_t i = whole; i < n; i++)
        total += (a[i] - b[i]) * (a[i] - b[i]);
    *out = (REAL)total;
}
