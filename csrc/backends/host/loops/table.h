/* The table of inner loops: all the code of the host engine that touches elements.
 *
 * The loops are written once, as the templates in this folder, and compiled for each instruction
 * set by the files named after it. The table is filled with the baseline's loops, and a higher
 * level then overrides those that vectors help. */
#pragma once

#include "backends/host/host.h"

/* The reductions that combine values, and can be scanned. */
enum { VCL_FOLD_COUNT = VCL_REDUCE_MAX + 1 };
/* Elements have 1, 2, 4, 8 or 16 bytes. */
enum { VCL_SIZE_COUNT = 5 };
enum { VCL_TRANSPOSE_BYTES = 16 };

static inline int vcl_width_index(int size) {
    return __builtin_ctz((unsigned)size);
}

/* `count` lines of `width` dense elements, each line `pitch` bytes after the one before. */
typedef struct {
    const char *start;
    int64_t pitch, count, width;
} vcl_lines;

/* Where the elements of a rectangle lie, in bytes from `start`. */
typedef struct {
    char *start;
    int64_t pitch, step; /* To the next line, and to the next element of a line. */
} vcl_plane;

/* The dense elements that a gather, scatter or search reaches. */
typedef struct {
    char *start;
    int64_t count;
} vcl_table;

typedef struct {
    vcl_loop op[VCL_OP_COUNT][VCL_DTYPE_COUNT];
    vcl_loop cast[VCL_DTYPE_COUNT][VCL_DTYPE_COUNT];

    /* Folds each line into one element of `out`. Sums are pairwise. A floating product instead
     * multiplies its line, in order, into what `out` already holds. */
    void (*fold_across[VCL_FOLD_COUNT][VCL_DTYPE_COUNT])(void *out, const vcl_lines *lines);
    /* Folds eight lines into one, pairwise. `out` may be the first. */
    void (*fold_eight[VCL_FOLD_COUNT][VCL_DTYPE_COUNT])(void *out, const vcl_lines *lines);
    /* Sums the products of each pair of lines, pairwise. Only for real dtypes. */
    void (*sum_products[VCL_DTYPE_COUNT])(void *out, const vcl_lines *a, const vcl_lines *b);
    /* Sums each line of unsigned bytes into one 64-bit element. */
    void (*sum_bytes)(void *out, const vcl_lines *lines);
    /* Scans each line, starting from its element of `carry` unless that is NULL. */
    void (*scan_across[VCL_FOLD_COUNT][VCL_DTYPE_COUNT])(vcl_plane out, const vcl_lines *lines,
                                                         const void *carry);

    /* A value is at its extreme if it equals it or is NaN. */

    /* Finds the first element of each line that is at the line's extreme. */
    void (*find_across[VCL_DTYPE_COUNT])(int64_t *positions, const vcl_lines *lines,
                                         const void *extremes);
    /* Inputs are values, extremes, and int64 marks, which alone may be uniform. Writes the mark
     * where the value is at its extreme, and leaves the rest of `out` as it is. */
    vcl_loop mark[VCL_DTYPE_COUNT];

    /* Inputs are keys and a vcl_table. The first index says on which side of equal elements. */
    vcl_loop search[2][VCL_DTYPE_COUNT];
    /* Inputs are int64 positions and a vcl_table. A uniform position is the first of a run. */
    vcl_loop gather[VCL_SIZE_COUNT];
    void (*scatter[VCL_SIZE_COUNT])(const vcl_table *table, const int64_t *positions, bool is_run,
                                    const void *values, int64_t count);
    /* Copies a rectangle whose two places are the same or do not overlap. */
    void (*copy[VCL_SIZE_COUNT])(const vcl_plane *to, const vcl_plane *from, int64_t lines,
                                 int64_t width);
    /* The same, or NULL, where `from` is dense down its lines and `to` across them. Both sides are
     * multiples of VCL_TRANSPOSE_BYTES long. */
    void (*transpose[VCL_SIZE_COUNT])(const vcl_plane *to, const vcl_plane *from, int64_t lines,
                                      int64_t width);
    /* Writes first, first + step, ... */
    void (*count_from)(int64_t *out, int64_t first, int64_t step, int64_t count);
    /* Copies bytes past the caches. Other threads see them after vcl_loops_finish_streams. */
    void (*stream)(char *to, const char *from, int64_t bytes);
    /* Lists `first` plus the position of each true element, and returns their number. `out` has
     * room for `count` of them. */
    int64_t (*list_true)(int64_t *out, const uint8_t *mask, int64_t first, int64_t count);
} vcl_loop_table;

/* The loops of the level in use. */
extern const vcl_loop_table *vcl_loops;

/* Finds the levels that this CPU has, and uses the highest. */
void vcl_loops_start(void);
void vcl_loops_finish_streams(void);

/* The rest is for the templates. */

/* Whether an operation gives the same bits on signed and unsigned integers. Only the unsigned loop
 * is compiled then, and it serves both. */
#define VCL_IGNORES_SIGN(op)                                                                       \
    ((op) == VCL_OP_ADD || (op) == VCL_OP_SUBTRACT || (op) == VCL_OP_MULTIPLY ||                   \
     (op) == VCL_OP_NEGATIVE || (op) == VCL_OP_SQUARE || (op) == VCL_OP_WHERE ||                   \
     (op) == VCL_OP_EQUAL || (op) == VCL_OP_NOT_EQUAL || (op) == VCL_OP_POSITIVE ||                \
     ((op) >= VCL_OP_REAL && (op) <= VCL_OP_CONJ) ||                                               \
     ((op) >= VCL_OP_CEIL && (op) <= VCL_OP_TRUNC) ||                                              \
     ((op) >= VCL_OP_ISNAN && (op) <= VCL_OP_LEFT_SHIFT))

/* The positions of the set bits of each byte, lowest first. */
extern uint8_t vcl_set_bits[256][8];

/* libmvec's version of a real function for vectors of `lanes` elements, or NULL. `isa` is the
 * letter that the vector ABI gives the instruction set. */
void *vcl_loops_find_vector_math(const char *name, int arity, vcl_dtype dtype, char isa, int lanes);

/* Whether a loop over a real function gives the bits of a trusted one wherever those are exact. On
 * aarch64, glibc 2.39's vector cos(0) is just under 1, and its sin(-0.0) is +0. */
bool vcl_loops_agree_where_exact(vcl_loop candidate, vcl_loop trusted, int arity, vcl_dtype dtype);

/* Each of these overrides entries of the table with one level's loops. */
void vcl_loops_map_baseline(vcl_loop_table *table);
void vcl_loops_fold_baseline(vcl_loop_table *table);
void vcl_loops_map_avx2(vcl_loop_table *table);
void vcl_loops_complex_avx2(vcl_loop_table *table);
void vcl_loops_fold_avx2(vcl_loop_table *table);
void vcl_loops_map_avx512(vcl_loop_table *table);
void vcl_loops_fold_avx512(vcl_loop_table *table);
void vcl_loops_borrow(vcl_loop_table *table, vcl_loop_lender find);
