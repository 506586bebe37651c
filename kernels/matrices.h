/* Factorises a small matrix without branching on its elements, so that each lane of a vector can
 * hold another matrix. Both C and OpenCL C. Include having defined:
 *
 * V              a double, or a vector of them; SPLAT(x) makes one
 * PICK(c, a, b)  a where the comparison c holds, and b elsewhere
 * ABS, ROOT      fabs and sqrt
 * SIDE           the most rows, and the most right-hand sides
 * INLINE         how to declare a function that has to be inlined, for its sizes to be constants
 *
 * Each function leaves NaN in the first element of a result that it does not vouch for. */

/* The two least pivots so far, each over the size of its column. One small pivot magnifies the
 * rounding errors in the next, so it takes both to tell whether that could have been zero. */
typedef struct {
    V least, next;
} pivots;

INLINE void note_pivot(pivots *seen, V size, V scale) {
    /* A product of eight within this range neither overflows nor vanishes. */
    V share = PICK(size > 0x1p-120, size / scale, SPLAT(0));
    share = PICK(size < 0x1p120, share, SPLAT(0));
    V larger = PICK(share < seen->least, seen->least, share);
    seen->least = PICK(share < seen->least, share, seen->least);
    seen->next = PICK(larger < seen->next, larger, seen->next);
}

INLINE V if_sound(pivots seen, V value) {
    return PICK(seen.least * seen.next > 0x1p-40, value, SPLAT(NAN));
}

INLINE void swap_if_pivot(V *top, V *row, V pivot_row, int i, int first, int end) {
    for (int j = first; j < end; j++) {
        V above = top[j], below = row[j];
        top[j] = PICK(pivot_row == (double)i, below, above);
        row[j] = PICK(pivot_row == (double)i, above, below);
    }
}

/* Makes `a` upper triangular, with the same steps on `b`, and gives the determinant. As in LAPACK,
 * a pivot is the first of the largest elements left in its column. */
INLINE V eliminate(V a[SIDE][SIDE], V b[SIDE][SIDE], int n, int columns) {
    V scales[SIDE], determinant = SPLAT(1);
    for (int j = 0; j < n; j++) {
        scales[j] = ABS(a[0][j]);
        for (int i = 1; i < n; i++)
            scales[j] = PICK(ABS(a[i][j]) > scales[j], ABS(a[i][j]), scales[j]);
    }
    pivots seen = {SPLAT(1), SPLAT(1)};
    for (int k = 0; k < n; k++) {
        V size = ABS(a[k][k]), pivot_row = SPLAT((double)k);
        for (int i = k + 1; i < n; i++) {
            pivot_row = PICK(ABS(a[i][k]) > size, SPLAT((double)i), pivot_row);
            size = PICK(ABS(a[i][k]) > size, ABS(a[i][k]), size);
        }
        for (int i = k + 1; i < n; i++) {
            swap_if_pivot(a[k], a[i], pivot_row, i, k, n);
            swap_if_pivot(b[k], b[i], pivot_row, i, 0, columns);
        }
        note_pivot(&seen, size, scales[k]);
        determinant *= PICK(pivot_row == (double)k, a[k][k], -a[k][k]);
        for (int i = k + 1; i < n; i++) {
            V factor = a[i][k] / a[k][k];
            for (int j = k + 1; j < n; j++)
                a[i][j] -= factor * a[k][j];
            for (int j = 0; j < columns; j++)
                b[i][j] -= factor * b[k][j];
        }
    }
    return if_sound(seen, determinant);
}

INLINE void find_determinant(V a[SIDE][SIDE], V result[SIDE][SIDE], int n, double limit) {
    V determinant = eliminate(a, result, n, 0);
    result[0][0] = PICK(ABS(determinant) < limit, determinant, SPLAT(NAN));
}

/* Replaces `b` with the solution. */
INLINE void solve(V a[SIDE][SIDE], V b[SIDE][SIDE], int n, int columns, double limit) {
    V total = eliminate(a, b, n, columns) * 0;
    for (int i = n - 1; i >= 0; i--) {
        for (int j = 0; j < columns; j++) {
            V rest = b[i][j];
            for (int k = n - 1; k > i; k--)
                rest -= a[i][k] * b[k][j];
            b[i][j] = rest / a[i][i];
            total += ABS(b[i][j]);
        }
    }
    b[0][0] = PICK(total < limit, b[0][0], SPLAT(NAN));
}

INLINE void invert(V a[SIDE][SIDE], V result[SIDE][SIDE], int n, double limit) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            result[i][j] = SPLAT(i == j ? 1.0 : 0.0);
    solve(a, result, n, n, limit);
}

/* Reads only the lower triangle. */
INLINE void find_cholesky(V a[SIDE][SIDE], V lower[SIDE][SIDE], int n) {
    pivots seen = {SPLAT(1), SPLAT(1)};
    for (int j = 0; j < n; j++) {
        for (int i = 0; i < j; i++)
            lower[i][j] = SPLAT(0);
        for (int i = j; i < n; i++) {
            V rest = a[i][j];
            for (int k = 0; k < j; k++)
                rest -= lower[i][k] * lower[j][k];
            if (i == j)
                note_pivot(&seen, rest, a[j][j]);
            lower[i][j] = i == j ? ROOT(rest) : rest / lower[j][j];
        }
    }
    lower[0][0] = if_sound(seen, lower[0][0]);
}
