/* GEMM for CPU devices, where local memory is only more memory and barriers are slow.
 *
 * One work-item makes TILE_M by TILE_N outputs, TILE_N being two VECTORs of RUN lanes. It copies
 * TILE_K rows of b into a dense panel that stays in the first-level cache, and sweeps ROWS rows of
 * a over it at a time, with their sums in registers. */

#define VECTORS (TILE_N / RUN)

typedef union {
    VECTOR vectors[VECTORS];
    T lanes[TILE_N];
} strip;

static void pack(strip *panel, global const T *b, place b_place, int depth, int columns) {
    bool is_dense = b_place.column == 1 && columns == TILE_N;
    for (int p = 0; p < depth; p++, b += b_place.row) {
        for (int v = 0; v < VECTORS; v++)
            panel[p].vectors[v] = is_dense ? LOAD_VECTOR(b + v * RUN) : (VECTOR)0;
        for (int j = 0; j < columns && !is_dense; j++)
            panel[p].lanes[j] = b[j * b_place.column];
    }
}

/* Rows past the last of the `rows` that exist repeat it. */
INLINE void sweep(strip *totals, const strip *panel, global const T *a, place a_place, int rows,
                  int depth) {
    VECTOR sums[ROWS][VECTORS] = {0};
    for (int p = 0; p < depth; p++, a += a_place.column) {
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            VECTOR factor = (VECTOR)a[min(i, rows - 1) * a_place.row];
#pragma unroll
            for (int v = 0; v < VECTORS; v++)
                sums[i][v] = MULTIPLY_ADD(factor, panel[p].vectors[v], sums[i][v]);
        }
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
#pragma unroll
        for (int v = 0; v < VECTORS; v++)
            totals[i].vectors[v] = ADD(totals[i].vectors[v], sums[i][v]);
    }
}

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void product(PRODUCT_PARAMETERS) {
    ulong down = (size.m + TILE_M - 1) / TILE_M, across = (size.n + TILE_N - 1) / TILE_N;
    ulong tile = GROUP_ID % (down * across), matrix = GROUP_ID / (down * across);
    long part = matrix % size.parts, end = min((part + 1) * size.depth, size.k);
    point corner =
        point_in_batch(size, matrix / size.parts, tile / across * TILE_M, tile % across * TILE_N);
    if (SYMMETRIC && corner.i >= corner.j + TILE_N)
        return;
    int rows = min(size.m - corner.i, (long)TILE_M), columns = min(size.n - corner.j, (long)TILE_N);

    strip panel[TILE_K], totals[TILE_M];
    for (int i = 0; i < (rows + ROWS - 1) / ROWS * ROWS; i++)
        for (int v = 0; v < VECTORS; v++)
            totals[i].vectors[v] = (VECTOR)0;
    for (long p = part * size.depth; p < end; p += TILE_K) {
        int depth = min(end - p, (long)TILE_K);
        pack(panel, b + locate(b_place, corner, p, corner.j), b_place, depth, columns);
        for (int i = 0; i < rows; i += ROWS)
            sweep(totals + i, panel, a + locate(a_place, corner, corner.i + i, p), a_place,
                  rows - i, depth);
    }

    for (int i = 0; i < rows; i++) {
        for (int j = 0; j < columns; j++) {
            point at = {corner.outer, corner.inner, corner.i + i, corner.j + j};
            emit(totals[i].lanes[j], at, part, size, partial, OUTPUT_ARGUMENTS);
        }
    }
    CHECK_LOOPS
}
