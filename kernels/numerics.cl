/* The kernels of ir/kinds/numerics.h, with a work-item for each point, result or matrix. The one
 * that is wanted is named by a macro, and follows interp.h or matrices.h if it needs them. */

#define ITEM ((long)(GROUP_ID * get_local_size(0) + get_local_id(0)))

#ifdef INTERP
kernel void task(global const double *x, long x_start, global const double *xp, long xp_start,
                 global const double *fp, long fp_start, global double *out, long out_start,
                 long count, long knots, LAUNCH_PARAMETERS) {
    long item = ITEM;
    if (item < count) {
        double value = x[x_start + item];
        long passed = 0;
        for (long left = knots; left > 0; left /= 2) {
            long skipped = left - left / 2;
            passed += xp[xp_start + passed + skipped - 1] <= value ? skipped : 0;
        }
        out[out_start + item] = interpolate(value, xp + xp_start, fp + fp_start, knots, passed);
    }
    CHECK_LOOPS
}
#endif

#ifdef CORRELATE
/* Terms are summed in runs, and those in runs of runs, so that errors grow slowly. */
#define RUN 32L

kernel void task(global const T *a, long a_start, global const T *taps, long taps_start,
                 global T *out, long out_start, long count, long length, long tap_count,
                 long before, LAUNCH_PARAMETERS) {
    long item = ITEM, shift = item - before;
    if (item < count) {
        long k = max(-shift, 0L), end = min(tap_count, length - shift);
        T total = 0;
        while (k < end) {
            T runs = 0;
            for (long runs_end = min(k + RUN * RUN, end); k < runs_end;) {
                T run = 0;
                for (long run_end = min(k + RUN, end); k < run_end; k++)
                    run += a[a_start + shift + k] * taps[taps_start + k];
                runs += run;
            }
            total += runs;
        }
        out[out_start + item] = total;
    }
    CHECK_LOOPS
}
#endif

#ifdef MATRICES
/* `steps` has the strides of a matrix, a row and a column. */
INLINE void load(V to[SIDE][SIDE], global const double *from, long4 steps, long item, int columns) {
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < columns; j++)
            to[i][j] = from[item * steps.x + i * steps.y + j * steps.z];
}

kernel void task(global const double *matrices, long matrices_start,
#if MATRICES == SOLVE
                 global const double *sides, long sides_start,
#endif
                 global double *out, long out_start, long count, long4 matrix_steps,
                 long4 side_steps, double limit, LAUNCH_PARAMETERS) {
    long item = ITEM;
    if (item < count) {
        V a[SIDE][SIDE], b[SIDE][SIDE];
        load(a, matrices + matrices_start, matrix_steps, item, ROWS);
#if MATRICES == SOLVE
        load(b, sides + sides_start, side_steps, item, COLUMNS);
        solve(a, b, ROWS, COLUMNS, limit);
#elif MATRICES == INVERT
        invert(a, b, ROWS, limit);
#elif MATRICES == DETERMINANT
        find_determinant(a, b, ROWS, limit);
#else
        find_cholesky(a, b, ROWS);
#endif
        const int rows = MATRICES == DETERMINANT ? 1 : ROWS;
        for (int i = 0; i < rows; i++)
            for (int j = 0; j < COLUMNS; j++)
                out[out_start + (item * rows + i) * COLUMNS + j] = b[i][j];
    }
    CHECK_LOOPS
}
#endif
