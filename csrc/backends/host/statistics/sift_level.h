/* The loops of sift.h, compiled once for each instruction set as SIFTERS. An element is written to
 * all three parts and kept by one, which takes no branch. */
#include <string.h>

#include "backends/host/statistics/sift.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#ifdef __AVX2__
#include <immintrin.h>

static inline void store_picked(void *to, __m256i lanes, const uint8_t *picks) {
    __m256i order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)picks));
    _mm256_storeu_si256(to, _mm256_permutevar8x32_epi32(lanes, order));
}

/* An element of eight bytes is two lanes. */
#define SIFT_VECTORS(type)                                                                         \
    for (int64_t size = sizeof(type); size >= 4 && i + 32 / size <= count; i += 32 / size) {       \
        type __attribute__((vector_size(32))) lanes;                                               \
        memcpy(&lanes, x + i, sizeof lanes);                                                       \
        unsigned lesser = _mm256_movemask_ps((__m256)(lanes < low));                               \
        unsigned inner = _mm256_movemask_ps((__m256)(lanes <= high));                              \
        if (parts) {                                                                               \
            store_picked(first + below, (__m256i)lanes, sieve->picks[lesser]);                     \
            store_picked(middle + within - below, (__m256i)lanes, sieve->picks[inner ^ lesser]);   \
            store_picked(last + i - within, (__m256i)lanes, sieve->picks[inner ^ 255]);            \
        }                                                                                          \
        below += __builtin_popcount(lesser) >> (size == 8);                                        \
        within += __builtin_popcount(inner) >> (size == 8);                                        \
    }
#else
#define SIFT_VECTORS(type)
#endif

#define DEFINE_SIFTER(name, type)                                                                  \
    static vcl_sifted sift_##name(const vcl_sieve *sieve, const void *elements, int64_t count,     \
                                  vcl_parts *parts) {                                              \
        const type *x = elements, low = sieve->low.name, high = sieve->high.name;                  \
        type *first = parts ? (type *)parts->bytes[0] : NULL;                                      \
        type *middle = parts ? (type *)parts->bytes[1] : NULL;                                     \
        type *last = parts ? (type *)parts->bytes[2] : NULL;                                       \
        int64_t i = 0, below = 0, within = 0;                                                      \
        SIFT_VECTORS(type)                                                                         \
        for (; i < count; i++) {                                                                   \
            type value = x[i];                                                                     \
            if (parts)                                                                             \
                first[below] = middle[within - below] = last[i - within] = value;                  \
            below += value < low;                                                                  \
            within += value <= high;                                                               \
        }                                                                                          \
        return (vcl_sifted){below, within};                                                        \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_SIFTER(u8, uint8_t)
DEFINE_SIFTER(u16, uint16_t)
DEFINE_SIFTER(u32, uint32_t)
DEFINE_SIFTER(u64, uint64_t)
DEFINE_SIFTER(i8, int8_t)
DEFINE_SIFTER(i16, int16_t)
DEFINE_SIFTER(i32, int32_t)
DEFINE_SIFTER(i64, int64_t)
DEFINE_SIFTER(f32, float)
DEFINE_SIFTER(f64, double)

const vcl_sifter SIFTERS[VCL_DTYPE_COUNT] = {
    [VCL_UINT8] = sift_u8,    [VCL_UINT16] = sift_u16, [VCL_UINT32] = sift_u32,
    [VCL_UINT64] = sift_u64,  [VCL_INT8] = sift_i8,    [VCL_INT16] = sift_i16,
    [VCL_INT32] = sift_i32,   [VCL_INT64] = sift_i64,  [VCL_FLOAT32] = sift_f32,
    [VCL_FLOAT64] = sift_f64,
};
