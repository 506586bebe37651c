/* What the matrix-product kernels share. Before this text, the generator defines:
 *
 * T                     the element type, which is unsigned for integers so that they wrap
 * MULTIPLY_ADD(a, b, c) a * b + c, and ADD(a, b)
 * FMA(a, b, c)          the same on real numbers; IS_COMPLEX says whether T is a pair of them
 * SPLIT                 1 if sums are cut into parts
 * SYMMETRIC             1 if the product is a matrix times its own transpose
 * OUTPUT_PARAMETERS     the output, and whatever the epilogue reads; and OUTPUT_ARGUMENTS
 *
 * After it, the generator writes `finish`, which runs the epilogue on one sum and stores it. */

#define INLINE static inline __attribute__((always_inline))

/* Where a matrix lies in its buffer, in elements. The batch has two axes. */
typedef struct {
    long offset, outer, inner, row, column;
} place;

/* A long sum is cut into `parts` of `depth` terms when too few outputs would keep the device busy.
 * The parts' sums then go to a scratch buffer, for `join_parts`. */
typedef struct {
    long outer, inner, m, n, k, parts, depth;
    long team, along_k; /* For `dots`. */
} nest;

/* One element of the output. */
typedef struct {
    long outer, inner, i, j;
} point;

#define PRODUCT_PARAMETERS                                                                         \
    nest size, global const T *restrict a, place a_place, global const T *restrict b,              \
        place b_place, global T *partial, OUTPUT_PARAMETERS, LAUNCH_PARAMETERS

INLINE long locate(place matrix, point at, long row, long column) {
    return matrix.offset + at.outer * matrix.outer + at.inner * matrix.inner + row * matrix.row +
           column * matrix.column;
}

INLINE long count_outputs(nest size) {
    return size.outer * size.inner * size.m * size.n;
}

INLINE point point_in_batch(nest size, ulong matrix, long i, long j) {
    point at = {matrix / (ulong)size.inner, matrix % (ulong)size.inner, i, j};
    return at;
}

INLINE point point_of_output(nest size, ulong output) {
    ulong row = output / (ulong)size.n;
    return point_in_batch(size, row / (ulong)size.m, row % (ulong)size.m, output % (ulong)size.n);
}

INLINE void finish(T sum, point at, OUTPUT_PARAMETERS);

#if IS_COMPLEX
INLINE T complex_multiply_add(T a, T b, T c) {
    return (T)(FMA(-a.y, b.y, FMA(a.x, b.x, c.x)), FMA(a.y, b.x, FMA(a.x, b.y, c.y)));
}
#endif

/* Of a symmetric product only the upper triangle is used, and each element goes to both sides. */
INLINE void finish_both_sides(T sum, point at, OUTPUT_PARAMETERS) {
    if (!SYMMETRIC || at.i <= at.j)
        finish(sum, at, OUTPUT_ARGUMENTS);
    point mirrored = {at.outer, at.inner, at.j, at.i};
    if (SYMMETRIC && at.i < at.j)
        finish(sum, mirrored, OUTPUT_ARGUMENTS);
}

INLINE void emit(T sum, point at, long part, nest size, global T *partial, OUTPUT_PARAMETERS) {
    if (SPLIT)
        partial[(((part * size.outer + at.outer) * size.inner + at.inner) * size.m + at.i) *
                    size.n +
                at.j] = sum;
    else
        finish_both_sides(sum, at, OUTPUT_ARGUMENTS);
}

#if SPLIT
kernel void join_parts(PRODUCT_PARAMETERS) {
    long output = GROUP_ID * get_local_size(0) + get_local_id(0), outputs = count_outputs(size);
    if (output >= outputs)
        return;
    T sum = partial[output];
    for (long part = 1; part < size.parts; part++)
        sum = ADD(sum, partial[part * outputs + output]);
    finish_both_sides(sum, point_of_output(size, output), OUTPUT_ARGUMENTS);
    CHECK_LOOPS
}
#endif
