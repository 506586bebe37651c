/* The loops for one type of value and of index. Include having defined:
 *
 * R         the type of a value, or of its parts
 * PARTS     2 if it is complex, else 1
 * I         the type of an index
 * TYPED(f)  a name for f that is unique to these */

/* Adds a row's products with `width` neighbouring columns to `sums`. */
INLINE void TYPED(add_row)(const vcl_sparse_tables *tables, int64_t start, int64_t end,
                           int64_t column, int64_t pitch, int width, R *sums) {
    const I *indices = (const I *)tables->indices;
    const R *values = (const R *)tables->values, *dense = (const R *)tables->dense + PARTS * column;
    uint64_t last = (uint64_t)(tables->dense_count - column - width);
    end = vcl_min(end, tables->entries);
    for (int64_t k = vcl_max(start, 0); k < end; k++) {
        uint64_t at = (uint64_t)(int64_t)indices[k] * (uint64_t)pitch;
        if (__builtin_expect(at > last, 0))
            continue;
        const R *a = values + PARTS * k, *b = dense + PARTS * at;
        for (int i = 0; i < PARTS * width; i += PARTS) {
#if PARTS == 2
            sums[i] += a[0] * b[i] - a[1] * b[i + 1];
            sums[i + 1] += a[0] * b[i + 1] + a[1] * b[i];
#else
            sums[i] += a[0] * b[i];
#endif
        }
    }
}

/* The copies let the compiler keep everything in registers. */
INLINE void TYPED(walk)(vcl_sparse_tables tables, vcl_sparse_line line) {
    const I *starts = (const I *)line.starts, *ends = (const I *)line.ends;
    int64_t first_column = *line.columns;
    for (int64_t i = 0; i < line.count; i++) {
        R sums[PARTS] = {0};
        TYPED(add_row)
        (&tables, starts[i * line.row_step], ends[i * line.row_step],
         line.column_step ? line.columns[i] : first_column, tables.pitch, 1, sums);
        for (int part = 0; part < PARTS; part++)
            ((R *)line.out)[PARTS * i + part] = sums[part];
    }
}

static void TYPED(any)(const vcl_sparse_tables *tables, const vcl_sparse_line *line) {
    if (tables->pitch != 1 || line->row_step != 1 || line->column_step != 0) {
        TYPED(walk)(*tables, *line);
        return;
    }
    /* The product with a vector has a loop of its own, in which these are constants. */
    vcl_sparse_tables vector = *tables;
    vcl_sparse_line rows = *line;
    vector.pitch = rows.row_step = 1;
    rows.column_step = 0;
    TYPED(walk)(vector, rows);
}

/* Takes columns `width` at a time from `done` on, and returns how many are then done. */
INLINE int64_t TYPED(take_columns)(const vcl_sparse_tables *tables, const vcl_sparse_line *line,
                                   int64_t done, int width) {
    for (; done + width <= line->count; done += width) {
        R sums[PARTS * MOST_COLUMNS] = {0};
        TYPED(add_row)
        (tables, *(const I *)line->starts, *(const I *)line->ends, *line->columns + done,
         tables->pitch, width, sums);
        for (int i = 0; i < PARTS * width; i++)
            ((R *)line->out)[PARTS * done + i] = sums[i];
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
