/* Copies to and from the forms that NVIDIA's libraries need.
 *
 * Defined before this: R, the real type. */

kernel void stage(global const R *from, global R *to, staging s, R scale, LAUNCH_PARAMETERS) {
    long i = GROUP_ID * get_local_size(0) + get_local_id(0);
    if (i >= s.shape[0] * s.shape[1] * s.shape[2])
        return;
    long line = i / s.shape[2], column = i - line * s.shape[2];
    long outer = line / s.shape[1], row = line - outer * s.shape[1];
    long at = s.offset + outer * s.steps[0] + row * s.steps[1] + column * s.steps[2];
    bool is_dropped = s.actions & (column < row ? KEEPS_UPPER : column > row ? KEEPS_LOWER : 0);
    bool is_real = (s.actions & (KEEPS_UPPER | KEEPS_LOWER) && row == column) ||
                   (s.actions & MAKES_END_ROWS_REAL && (row == 0 || row == s.shape[1] - 1));
    R x = 0, y = 0;
    if (s.actions & READS_IDENTITY) {
        x = row == column;
    } else if (s.actions & READS_REALS) {
        x = is_dropped ? 0 : from[at] * scale;
    } else if (!is_dropped) {
        x = from[2 * at] * scale;
        y = is_real ? 0 : from[2 * at + 1] * scale;
    }
    i += s.to_offset;
    if (s.actions & WRITES_REALS)
        to[i] = x;
    else
        to[2 * i] = x, to[2 * i + 1] = y;
}

/* The greatest magnitude in each dense line, or infinity if it has a NaN. */
kernel void measure(global const R *from, global R *to, long lines, long length,
                    LAUNCH_PARAMETERS) {
    long line = GROUP_ID * get_local_size(0) + get_local_id(0);
    if (line >= lines)
        return;
    R most = 0;
    for (long i = 0; i < length; i++) {
        R value = from[line * length + i];
        most = fmax(most, isnan(value) ? (R)INFINITY : fabs(value));
    }
    to[line] = most;
}
