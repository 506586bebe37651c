/* Transposes through 16-byte vectors, for a source that is dense down its lines and a target that
 * is dense across them. Defines install_transposes. */
#pragma once

#include "backends/host/loops/table.h"

#ifdef __SSE2__
#include <emmintrin.h>

#define ZIP(half, size, a, b)                                                                      \
    ((size) == 1   ? _mm_unpack##half##_epi8(a, b)                                                 \
     : (size) == 2 ? _mm_unpack##half##_epi16(a, b)                                                \
     : (size) == 4 ? _mm_unpack##half##_epi32(a, b)                                                \
                   : _mm_unpack##half##_epi64(a, b))

/* Interleaving the first half of the vectors with the second, log2(side) times, transposes them. */
__attribute__((always_inline)) static inline void
transpose_square(char *to, int64_t to_pitch, const char *from, int64_t from_step, int size) {
    const int side = VCL_TRANSPOSE_BYTES / size;
    __m128i vectors[2][VCL_TRANSPOSE_BYTES];
    for (int i = 0; i < side; i++)
        vectors[0][i] = _mm_loadu_si128((const void *)(from + i * from_step));
    int now = 0;
#pragma GCC unroll 4
    for (int span = 1; span < side; span *= 2, now = !now) {
        for (int i = 0; i < side / 2; i++) {
            vectors[!now][2 * i] = ZIP(lo, size, vectors[now][i], vectors[now][i + side / 2]);
            vectors[!now][2 * i + 1] = ZIP(hi, size, vectors[now][i], vectors[now][i + side / 2]);
        }
    }
    for (int i = 0; i < side; i++)
        _mm_storeu_si128((void *)(to + i * to_pitch), vectors[now][i]);
}

#define DEFINE_TRANSPOSE(size)                                                                     \
    static void transpose_##size(const vcl_plane *to, const vcl_plane *from, int64_t lines,        \
                                 int64_t width) {                                                  \
        const vcl_plane target = *to, source = *from;                                              \
        for (int64_t line = 0; line < lines; line += VCL_TRANSPOSE_BYTES / (size))                 \
            for (int64_t column = 0; column < width; column += VCL_TRANSPOSE_BYTES / (size))       \
                transpose_square(                                                                  \
                    target.start + line * target.pitch + column * (size), target.pitch,            \
                    source.start + line * (size) + column * source.step, source.step, size);       \
    }
DEFINE_TRANSPOSE(1)
DEFINE_TRANSPOSE(2)
DEFINE_TRANSPOSE(4)
DEFINE_TRANSPOSE(8)

static void install_transposes(vcl_loop_table *table) {
    table->transpose[0] = transpose_1;
    table->transpose[1] = transpose_2;
    table->transpose[2] = transpose_4;
    table->transpose[3] = transpose_8;
}
#else
static void install_transposes(vcl_loop_table *table) {
    (void)table;
}
#endif
