/* The complex products of kernels/scalar_complex.h with fused multiply-adds, which map_avx2.c is
 * compiled without. */
#ifdef __x86_64__
#include <immintrin.h>
#include <string.h>

#include "backends/host/loops/table.h"

static inline __m256 times64(__m256 a, __m256 b) {
    __m256 crossed = _mm256_movehdup_ps(a) * _mm256_permute_ps(b, 0xB1);
    return _mm256_fmaddsub_ps(_mm256_moveldup_ps(a), b, crossed);
}

static inline __m256d times128(__m256d a, __m256d b) {
    __m256d crossed = _mm256_permute_pd(a, 0xF) * _mm256_permute_pd(b, 0x5);
    return _mm256_fmaddsub_pd(_mm256_movedup_pd(a), b, crossed);
}

/* The last few elements each fill a vector, so that no spare lane raises a flag. */
#define DEFINE_LOOPS(bits, VECTOR)                                                                 \
    static inline VECTOR repeated##bits(const char *element) {                                     \
        uint64_t first, last;                                                                      \
        memcpy(&first, element, 8);                                                                \
        memcpy(&last, element + (bits) / 8 - 8, 8);                                                \
        return (VECTOR)(__v4du){first, last, first, last};                                         \
    }                                                                                              \
    static void multiply##bits(void *out, const void *const *inputs, unsigned uniform,             \
                               int64_t count) {                                                    \
        const char *a = inputs[0], *b = inputs[1];                                                 \
        int64_t at = 0, bytes = count * ((bits) / 8);                                              \
        if (count == 0)                                                                            \
            return;                                                                                \
        VECTOR x = repeated##bits(a), y = repeated##bits(b), product;                              \
        for (; at + 32 <= bytes; at += 32) {                                                       \
            x = uniform & 1 ? x : (VECTOR)_mm256_loadu_si256((const void *)(a + at));              \
            y = uniform & 2 ? y : (VECTOR)_mm256_loadu_si256((const void *)(b + at));              \
            _mm256_storeu_si256((void *)((char *)out + at), (__m256i)times##bits(x, y));           \
        }                                                                                          \
        for (; at < bytes; at += (bits) / 8) {                                                     \
            product = times##bits(uniform & 1 ? x : repeated##bits(a + at),                        \
                                  uniform & 2 ? y : repeated##bits(b + at));                       \
            memcpy((char *)out + at, &product, (bits) / 8);                                        \
        }                                                                                          \
    }                                                                                              \
    static void square##bits(void *out, const void *const *inputs, unsigned uniform,               \
                             int64_t count) {                                                      \
        multiply##bits(out, (const void *[]){inputs[0], inputs[0]}, 3 * uniform, count);           \
    }
DEFINE_LOOPS(64, __m256)
DEFINE_LOOPS(128, __m256d)

void vcl_loops_complex_avx2(vcl_loop_table *table) {
    table->op[VCL_OP_MULTIPLY][VCL_COMPLEX64] = multiply64;
    table->op[VCL_OP_MULTIPLY][VCL_COMPLEX128] = multiply128;
    table->op[VCL_OP_SQUARE][VCL_COMPLEX64] = square64;
    table->op[VCL_OP_SQUARE][VCL_COMPLEX128] = square128;
}
#endif
