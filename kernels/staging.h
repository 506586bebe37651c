/* The argument of the kernel `stage` in staging.cl, which the host fills in. */

/* Elements are complex unless these say otherwise. Rows and columns are the last two axes. */
enum {
    READS_REALS = 1,
    WRITES_REALS = 2,
    READS_IDENTITY = 4,
    /* The other triangle becomes zero, and the diagonal real. */
    KEEPS_UPPER = 8,
    KEEPS_LOWER = 16,
    MAKES_END_ROWS_REAL = 32,
};

typedef struct {
    int64_t shape[3];
    int64_t offset, steps[3]; /* Of the source, in its elements. */
    int64_t to_offset;        /* The result is dense. */
    int64_t actions;
} staging;
