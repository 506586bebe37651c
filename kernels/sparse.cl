/* A CSR matrix times the columns of a dense one, with equal work for each item whatever the lengths
 * of the rows (the merge-based method of Merrill and Garland, 2016).
 *
 * The work is a list of events: each entry, and after a row's entries the row's end. A group takes
 * a tile of that list, and an item takes ITEMS neighbours. What comes after the last end in a tile
 * is carried to the tile in which that row ends.
 *
 * Defined beforehand: T, R, `element` and `term`, as in sparse_row.cl; I, the type of an index;
 * GROUP, the items in a group; and ITEMS. */

#define KERNEL __attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
#define TILE (GROUP * ITEMS)

#if IS_COMPLEX
#define STORE(value, at, elements) vstore2(value, at, elements)
#else
#define STORE(value, at, elements) ((elements)[at] = (value))
#endif

/* Finds how many rows have ended before each tile. */
KERNEL find_tiles(global long *first_rows, long tiles, global const I *ends, long ends_at,
                  long rows, LAUNCH_PARAMETERS) {
    long tile = (long)GROUP_ID * GROUP + get_local_id(0), events = tile * TILE;
    long low = 0, high = min(rows, events);
    while (low < high) {
        long middle = (low + high) >> 1;
        if (ends[ends_at + middle] < events - middle)
            low = middle + 1;
        else
            high = middle;
    }
    if (tile <= tiles)
        first_rows[tile] = tile == tiles ? rows : low;
    CHECK_LOOPS
}

KERNEL multiply_tiles(global const long *first_rows, global R *carries, global R *out, long out_at,
                      long columns, global const I *ends, long ends_at, global const I *indices,
                      long indices_at, global const R *values, long values_at, long entries,
                      global const R *dense, long dense_at, long dense_count, LAUNCH_PARAMETERS) {
    local T terms[TILE], sums[GROUP];
    local ushort row_ends[TILE + 1], open_rows[GROUP];
    const int item = get_local_id(0);
    const long tile = columns == 1 ? GROUP_ID : GROUP_ID / columns;
    const long column = GROUP_ID - tile * columns, first_row = first_rows[tile];
    const long first = tile * TILE - first_row;
    const int rows = (int)clamp(first_rows[tile + 1] - first_row, 0L, (long)TILE);
    const int count = (int)clamp(entries - first, 0L, (long)(TILE - rows));

    const ulong last = dense_count - 1 - column;
#pragma unroll 8
    for (int i = 0; i < ITEMS; i++) {
        int k = i * GROUP + item;
        ulong at = k < count ? (ulong)indices[indices_at + first + k] * columns : ULONG_MAX;
        T a = k < count ? element(values, values_at + first + k) : (T)0;
        T b = at <= last ? element(dense, dense_at + column + at) : (T)0;
        terms[k] = term(a, b);
    }
    for (int row = item; row < rows; row += GROUP)
        row_ends[row] = (ushort)(clamp((long)ends[ends_at + first_row + row], first, first + count) - first);
    if (item == 0)
        row_ends[rows] = TILE; /* The row that goes on past the tile. */
    barrier(CLK_LOCAL_MEM_FENCE);

    /* The same search, for the item's own first event. */
    const int events = item * ITEMS;
    int row = 0, high = min(rows, events);
    while (row < high) {
        int middle = (row + high) >> 1;
        if (row_ends[middle] < events - middle)
            row = middle + 1;
        else
            high = middle;
    }

    /* The first row that ends here may have begun with earlier items, so it is stored last. */
    const int own_row = row;
    T sum = 0, own_sum = 0;
    for (int i = 0, k = events - row; i < ITEMS; i++) {
        if (k < row_ends[row] || row == rows) {
            sum += terms[k++];
        } else {
            if (row == own_row)
                own_sum = sum;
            else
                STORE(sum, out_at + (first_row + row) * columns + column, out);
            sum = 0;
            row++;
        }
    }

    /* A running sum over the items that left the same row open. */
    sums[item] = sum;
    open_rows[item] = (ushort)row;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int distance = 1; distance < GROUP; distance *= 2) {
        bool joins = item >= distance && open_rows[item - distance] == row;
        T earlier = joins ? sums[item - distance] : (T)0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += earlier;
        sums[item] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row > own_row)
        STORE((item > 0 ? sums[item - 1] : (T)0) + own_sum,
              out_at + (first_row + own_row) * columns + column, out);
    if (item == GROUP - 1)
        STORE(sum, GROUP_ID, carries);
    CHECK_LOOPS
}

/* An item for each tile and column adds the carries of the row that is the first to end there. */
KERNEL add_carries(global const long *first_rows, global const R *carries, global R *out,
                   long out_at, long columns, global const I *ends, long ends_at, long tiles,
                   LAUNCH_PARAMETERS) {
    long own = (long)GROUP_ID * GROUP + get_local_id(0), tile = own / columns;
    if (tile > 0 && tile < tiles && first_rows[tile + 1] > first_rows[tile]) {
        long row = first_rows[tile], at = out_at + row * columns + own % columns;
        long start = clamp((long)ends[ends_at + row - 1], 0L, tile * TILE);
        T sum = 0;
#pragma unroll 8
        for (long back = tile - (start + row) / TILE; back > 0; back--)
            sum += element(carries, own - back * columns);
        STORE(sum + element(out, at), at, out);
    }
    CHECK_LOOPS
}
