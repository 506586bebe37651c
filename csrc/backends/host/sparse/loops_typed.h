/* The loops for one type of value and of index. Include having defined:
 *
 * R         the type of a value, or of its parts
 * PARTS     2 if it is complex, else 1
 * I         the type of an index
 * TYPED(f)  a name for f that is unique to these */

/* Adds one entry's products with `width` neighbouring columns to `sums`. */
INLINE void TYPED(add_entry)(const vcl_sparse_tables *tables, const R *dense, uint64_t last,
                             int64_t entry, int width, R *sums) {
    uint64_t at = (uint64_t)((const I *)tables->indices)[entry] * (uint64_t)tables->pitch;
    if (__builtin_expect(at > last, 0))
        return;
    const R *a = (const R *)tables->values + PARTS * entry, *b = dense + PARTS * at;
    for (int i = 0; i < PARTS * width; i += PARTS) {
#if PARTS == 2
        sums[i] += a[0] * b[i] - a[1] * b[i + 1];
        sums[i + 1] += a[0] * b[i + 1] + a[1] * b[i];
#else
        sums[i] += a[0] * b[i];
#endif
    }
}

/* Writes a row's products with `width` neighbouring columns. */
INLINE void TYPED(multiply_row)(const vcl_sparse_tables *tables, int64_t start, int64_t end,
                                int64_t column, int width, R *out) {
    const R *dense = (const R *)tables->dense + PARTS * column;
    uint64_t last = (uint64_t)(tables->dense_count - column - width);
    R sums[PARTS * MOST_COLUMNS] = {0};
    if (__builtin_expect(start >= 0 && start < end && end <= tables->entries, 1)) {
        for (; start + 4 <= end; start += 4) {
            fetch_ahead(tables->values, start, PARTS * sizeof(R));
            fetch_ahead(tables->indices, start, sizeof(I));
#pragma GCC unroll 4
            for (int i = 0; i < 4; i++)
                TYPED(add_entry)(tables, dense, last, start + i, width, sums);
        }
        for (; start < end; start++)
            TYPED(add_entry)(tables, dense, last, start, width, sums);
    }
    for (int i = 0; i < PARTS * width; i++)
        out[i] = sums[i];
}

/* The product with a vector. Its tables are copied so that they stay in registers. */
static void TYPED(down)(const vcl_sparse_tables *given, const vcl_sparse_line *line) {
    vcl_sparse_tables tables = *given;
    tables.pitch = 1;
    const I *starts = (const I *)line->starts, *ends = (const I *)line->ends;
    R *out = (R *)line->out;
    for (int64_t i = 0, column = *line->columns, count = line->count; i < count; i++)
        TYPED(multiply_row)(&tables, starts[i], ends[i], column, 1, out + PARTS * i);
}

static void TYPED(any)(const vcl_sparse_tables *tables, const vcl_sparse_line *line) {
    if (tables->pitch == 1 && line->row_step == 1 && line->column_step == 0) {
        TYPED(down)(tables, line);
        return;
    }
    const I *starts = (const I *)line->starts, *ends = (const I *)line->ends;
    for (int64_t i = 0; i < line->count; i++) {
        int64_t row = i * line->row_step, column = line->columns[i * line->column_step];
        TYPED(multiply_row)(tables, starts[row], ends[row], column, 1, (R *)line->out + PARTS * i);
    }
}

/* Takes columns `width` at a time from `done` on, and returns how many are then done. */
INLINE int64_t TYPED(take_columns)(const vcl_sparse_tables *tables, const vcl_sparse_line *line,
                                   int64_t done, int width) {
    int64_t start = *(const I *)line->starts, end = *(const I *)line->ends;
    for (; done + width <= line->count; done += width) {
        R *out = (R *)line->out + PARTS * done;
        TYPED(multiply_row)(tables, start, end, *line->columns + done, width, out);
    }
    return done;
}

static void TYPED(across)(const vcl_sparse_tables *tables, const vcl_sparse_line *line) {
    int64_t done = TYPED(take_columns)(tables, line, 0, MOST_COLUMNS);
    done = TYPED(take_columns)(tables, line, done, 4);
    done = TYPED(take_columns)(tables, line, done, 2);
    TYPED(take_columns)(tables, line, done, 1);
}

#undef I
#undef TYPED
