/* One level's loops that are not elementwise: folds, scans, searches and moves. Defines
 * install_folds. */
#pragma once

#include "backends/host/loops/transpose.h"
#include "backends/host/loops/vocabulary.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define LINE(lines, index) ((const T *)((lines)->start + (index) * (lines)->pitch))

/* Positions are nearly always in range, so a branch is cheaper than two selections. */
static inline int64_t clamp_position(int64_t position, int64_t last) {
    if (__builtin_expect((uint64_t)position <= (uint64_t)last, 1))
        return position;
    return position < 0 ? 0 : last;
}

#define TEMPLATE "fold_template.h"
#include "each_dtype.h"

static void sum_bytes(void *out, const vcl_lines *lines) {
    for (int64_t line = 0; line < lines->count; line++) {
        const uint8_t *bytes = (const uint8_t *)lines->start + line * lines->pitch;
        uint64_t total = 0;
        /* 256 bytes cannot overflow 16 bits, and narrow sums fill a vector best. */
        for (int64_t done = 0; done < lines->width; done += 256) {
            uint16_t sum = 0;
            for (int64_t i = 0, count = vcl_min(256, lines->width - done); i < count; i++)
                sum += bytes[done + i];
            total += sum;
        }
        ((uint64_t *)out)[line] = total;
    }
}

static void count_from(int64_t *out, int64_t first, int64_t step, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        out[i] = first + i * step;
}

#ifdef __x86_64__
/* Streams the few bytes before or after whole vectors. An ordinary store would fetch the cache
 * line that the neighbouring tile is about to stream. */
static inline void stream_edge(char *to, const char *from, int64_t bytes) {
    if (((uintptr_t)to | (uintptr_t)bytes) % sizeof(int)) {
        memcpy(to, from, (size_t)bytes);
        return;
    }
    for (int64_t i = 0; i < bytes; i += sizeof(int)) {
        int word;
        memcpy(&word, from + i, sizeof word);
        _mm_stream_si32((int *)(to + i), word);
    }
}

static void stream(char *to, const char *from, int64_t bytes) {
    int64_t i = vcl_min(bytes, (int64_t)(-(uintptr_t)to % VECTOR_BYTES));
    stream_edge(to, from, i);
    for (; i + VECTOR_BYTES <= bytes; i += VECTOR_BYTES) {
#if VECTOR_BYTES == 64
        _mm512_stream_si512((void *)(to + i), _mm512_loadu_si512(from + i));
#elif VECTOR_BYTES == 32
        _mm256_stream_si256((void *)(to + i), _mm256_loadu_si256((const void *)(from + i)));
#else
        _mm_stream_si128((void *)(to + i), _mm_loadu_si128((const void *)(from + i)));
#endif
    }
    stream_edge(to + i, from + i, bytes - i);
}
#else
/* Arm cores notice a run of whole-line writes and stream it by themselves. */
static void stream(char *to, const char *from, int64_t bytes) {
    memcpy(to, from, (size_t)bytes);
}
#endif

/* Writes eight positions for every eight elements and advances past the true ones, so that no
 * branch depends on the mask. */
static int64_t list_true(int64_t *out, const uint8_t *mask, int64_t first, int64_t count) {
    const uint64_t ones = UINT64_C(0x0101010101010101), low_bits = 0x7f * ones;
    int64_t found = 0, i = 0;
    for (; i + 8 <= count; i += 8) {
        uint64_t word;
        memcpy(&word, mask + i, sizeof word);
        word = (((word & low_bits) + low_bits) | word) >> 7 & ones; /* Each byte as 0 or 1. */
        const uint8_t *places = vcl_set_bits[word * UINT64_C(0x0102040810204080) >> 56];
#ifdef __AVX2__
        for (int half = 0; half < 8; half += 4) {
            __m256i wide = _mm256_cvtepu8_epi64(_mm_loadu_si32(places + half));
            _mm256_storeu_si256((void *)(out + found + half),
                                _mm256_add_epi64(wide, _mm256_set1_epi64x(first + i)));
        }
#else
        FOR_EACH (place, 8)
            out[found + place] = first + i + places[place];
#endif
        found += (int64_t)(word * ones >> 56);
    }
    for (; i < count; i++) {
        out[found] = first + i;
        found += mask[i] != 0;
    }
    return found;
}

static void install_folds(vcl_loop_table *table) {
    INSTALL_EACH_DTYPE(install_folds, table);
    install_moves_uint8(table);
    install_moves_uint16(table);
    install_moves_uint32(table);
    install_moves_uint64(table);
    install_moves_complex128(table);
    install_transposes(table);
    table->sum_bytes = sum_bytes;
    table->count_from = count_from;
    table->stream = stream;
    table->list_true = list_true;
}
