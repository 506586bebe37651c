/* GEMM for devices with local memory.
 *
 * A group makes TILE_M by TILE_N outputs, and each work-item keeps ROWS by COLUMNS of them in
 * registers. Slices of a and b, TILE_K deep, pass through local memory. The next is fetched into
 * registers while this one is multiplied, which hides the latency of global memory.
 *
 * A_ALONG_K     1 if k is the axis along which a lies in memory; likewise B_ALONG_K
 * RUN           the lanes of VECTOR, the unit in which local memory is read
 * A_RUN, B_RUN  RUN if the operand can be read in whole vectors too, by LOAD_VECTOR; else 1
 * TENSOR        0, or the rows (8 or 16) of the float64 tensor-core instruction to use */

#define ITEMS_X (TILE_N / COLUMNS)
#define ITEMS_Y (TILE_M / ROWS)
#define ITEMS (ITEMS_X * ITEMS_Y)

/* The 32 work-items of a warp cover a block of outputs, so that they share what they read. A
 * work-item's own rows and columns come in runs, spread evenly over the tile. */
#define WARP_X (TENSOR ? 4 : 8)
#define WARP_Y (32 / WARP_X)
#define ROW_RUN (TENSOR ? 1 : RUN)
#define COLUMN_RUN (TENSOR ? 2 : RUN)

/* Staggers the banks of successive rows of a slice, and keeps vectors aligned. */
#define PADDING 4
#define A_PITCH (TILE_M + PADDING)
#define B_PITCH (TILE_N + PADDING)

/* Groups that run together stay within this many rows of tiles, to share a and b in the cache. */
#define BAND 8

typedef union {
    VECTOR whole;
    T lanes[RUN];
} run;

/* One work-item's share in moving an operand. `side` is the operand's other axis, m or n. */
typedef struct {
    global const T *next;
    long fetch_step, slice_step;
    int side, depth, sides_left;
} mover;

/* The distance between one work-item's fetches, along the axis that is slow in memory. */
INLINE int fetch_spacing(int tile, bool along_k, int width) {
    return ITEMS * width / (along_k ? TILE_K : tile);
}

INLINE mover start_mover(global const T *first, long side_step, long k_step, long sides, int tile,
                         bool along_k, int width) {
    int fast = along_k ? TILE_K : tile, position = get_local_id(0) * width;
    mover move;
    move.side = along_k ? position / fast : position % fast;
    move.depth = along_k ? position % fast : position / fast;
    move.next = first + move.side * side_step + move.depth * k_step;
    move.fetch_step = fetch_spacing(tile, along_k, width) * (along_k ? side_step : k_step);
    move.slice_step = TILE_K * k_step;
    move.sides_left = (int)min(sides, (long)tile) - move.side;
    return move;
}

/* Zeros stand for whatever lies beyond the operand. */
INLINE void fetch(T *staged, mover *move, int depths, int tile, bool along_k, int width) {
#pragma unroll
    for (int i = 0; i < tile * TILE_K / (ITEMS * width); i++) {
        int moved = i * fetch_spacing(tile, along_k, width);
        bool is_inside = (along_k ? moved : 0) < move->sides_left &&
                         move->depth + (along_k ? 0 : moved) < depths;
        global const T *from = move->next + i * move->fetch_step;
        if (width == 1) {
            staged[i] = is_inside ? *from : (T)0;
        } else {
            run values;
            values.whole = is_inside ? LOAD_VECTOR(from) : (VECTOR)0;
#pragma unroll
            for (int lane = 0; lane < RUN; lane++)
                staged[i * RUN + lane] = values.lanes[lane];
        }
    }
    move->next += move->slice_step;
}

/* A slice has one row for each k, whichever way the operand lies. */
INLINE void stash(local T *slice, const T *staged, const mover *move, int tile, bool along_k,
                  int width) {
    int pitch = tile + PADDING;
    local T *to = slice + move->depth * pitch + move->side;
#pragma unroll
    for (int i = 0; i < tile * TILE_K / (ITEMS * width); i++) {
        int moved = i * fetch_spacing(tile, along_k, width);
        if (along_k || width == 1) {
#pragma unroll
            for (int lane = 0; lane < width; lane++)
                to[along_k ? lane * pitch + moved : moved * pitch] = staged[i * width + lane];
        } else {
            run values;
#pragma unroll
            for (int lane = 0; lane < RUN; lane++)
                values.lanes[lane] = staged[i * RUN + lane];
            *(local VECTOR *)(to + moved * pitch) = values.whole;
        }
    }
}

#if TENSOR

/* A warp multiplies 8 by 4 blocks of a with 4 by 8 blocks of b. Lane 4g + t supplies a[g][t] and
 * b[t][g], and receives the sums [g][2t] and [g][2t + 1]. The 16-row form takes two blocks of a. */
INLINE void multiply_slices(T sums[ROWS][COLUMNS], local const T *a, local const T *b, int x,
                            int y) {
    int t = x % WARP_X, g = y % WARP_Y;
#pragma unroll
    for (int p = 0; p < TILE_K; p += 4) {
        T left[ROWS], right[COLUMNS / 2];
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            left[i] = a[(p + t) * A_PITCH + i * ITEMS_Y + y];
#pragma unroll
        for (int j = 0; j < COLUMNS / 2; j++)
            right[j] = b[(p + t) * B_PITCH + (j * ITEMS_X + x - t) * 2 + g];
#pragma unroll
        for (int i = 0; i < ROWS; i += TENSOR / 8) {
#pragma unroll
            for (int j = 0; j < COLUMNS; j += 2) {
#if TENSOR == 16
                __asm__ volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                                 "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                                 : "+d"(sums[i][j]), "+d"(sums[i][j + 1]), "+d"(sums[i + 1][j]),
                                   "+d"(sums[i + 1][j + 1])
                                 : "d"(left[i]), "d"(left[i + 1]), "d"(right[j / 2]));
#else
                __asm__ volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 "
                                 "{%0, %1}, {%2}, {%3}, {%0, %1};"
                                 : "+d"(sums[i][j]), "+d"(sums[i][j + 1])
                                 : "d"(left[i]), "d"(right[j / 2]));
#endif
            }
        }
    }
}

#else

INLINE void multiply_slices(T sums[ROWS][COLUMNS], local const T *a, local const T *b, int x,
                            int y) {
#pragma unroll
    for (int p = 0; p < TILE_K; p++) {
        run left[ROWS / RUN], right[COLUMNS / RUN];
#pragma unroll
        for (int i = 0; i < ROWS / RUN; i++)
            left[i].whole = ((local const VECTOR *)(a + p * A_PITCH))[i * ITEMS_Y + y];
#pragma unroll
        for (int j = 0; j < COLUMNS / RUN; j++)
            right[j].whole = ((local const VECTOR *)(b + p * B_PITCH))[j * ITEMS_X + x];
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
#pragma unroll
            for (int j = 0; j < COLUMNS; j++)
                sums[i][j] = MULTIPLY_ADD(left[i / RUN].lanes[i % RUN],
                                          right[j / RUN].lanes[j % RUN], sums[i][j]);
        }
    }
}

#endif

/* The first output of this group's tile, and which part of the sums it makes. */
INLINE point find_tile(nest size, ulong first_group, long *part) {
    ulong rows = (size.m + TILE_M - 1) / TILE_M, columns = (size.n + TILE_N - 1) / TILE_N;
    ulong tile = GROUP_ID % (rows * columns), matrix = GROUP_ID / (rows * columns);
    ulong top = tile / (BAND * columns) * BAND, in_band = tile % (BAND * columns);
    ulong height = min(rows - top, (ulong)BAND);
    *part = SPLIT ? matrix % size.parts : 0;
    return point_in_batch(size, SPLIT ? matrix / size.parts : matrix,
                          (top + in_band % height) * TILE_M, in_band / height * TILE_N);
}

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void product(PRODUCT_PARAMETERS) {
    local T a_slices[2][TILE_K * A_PITCH] __attribute__((aligned(16)));
    local T b_slices[2][TILE_K * B_PITCH] __attribute__((aligned(16)));
    long part;
    point corner = find_tile(size, first_group, &part);
    long first = part * size.depth, remaining = min(size.depth, size.k - first);
    if (SYMMETRIC && corner.i >= corner.j + TILE_N)
        remaining = 0;

    int warp = get_local_id(0) / 32, lane = get_local_id(0) % 32;
    int x = warp % (ITEMS_X / WARP_X) * WARP_X + lane % WARP_X;
    int y = warp / (ITEMS_X / WARP_X) * WARP_Y + lane / WARP_X;
    mover a_move = start_mover(a + locate(a_place, corner, corner.i, first), a_place.row,
                               a_place.column, size.m - corner.i, TILE_M, A_ALONG_K, A_RUN);
    mover b_move = start_mover(b + locate(b_place, corner, first, corner.j), b_place.column,
                               b_place.row, size.n - corner.j, TILE_N, B_ALONG_K, B_RUN);
    T a_staged[TILE_M * TILE_K / ITEMS], b_staged[TILE_N * TILE_K / ITEMS];
    T sums[ROWS][COLUMNS] = {0};

    fetch(a_staged, &a_move, min(remaining, (long)TILE_K), TILE_M, A_ALONG_K, A_RUN);
    fetch(b_staged, &b_move, min(remaining, (long)TILE_K), TILE_N, B_ALONG_K, B_RUN);
    /* With two slices in turn, one barrier a step is enough. */
    for (int turn = 0; remaining > 0; turn ^= 1) {
        stash(a_slices[turn], a_staged, &a_move, TILE_M, A_ALONG_K, A_RUN);
        stash(b_slices[turn], b_staged, &b_move, TILE_N, B_ALONG_K, B_RUN);
        remaining -= TILE_K;
        fetch(a_staged, &a_move, min(remaining, (long)TILE_K), TILE_M, A_ALONG_K, A_RUN);
        fetch(b_staged, &b_move, min(remaining, (long)TILE_K), TILE_N, B_ALONG_K, B_RUN);
        barrier(CLK_LOCAL_MEM_FENCE);
        multiply_slices(sums, a_slices[turn], b_slices[turn], x, y);
    }

#pragma unroll
    for (int i = 0; i < ROWS; i++) {
#pragma unroll
        for (int j = 0; j < COLUMNS; j++) {
            point at = corner;
            at.i += (i / ROW_RUN * ITEMS_Y + y) * ROW_RUN + i % ROW_RUN;
            at.j += (j / COLUMN_RUN * ITEMS_X + x) * COLUMN_RUN + j % COLUMN_RUN;
            if (at.i < size.m && at.j < size.n)
                emit(sums[i][j], at, part, size, partial, OUTPUT_ARGUMENTS);
        }
    }
    CHECK_LOOPS
}
