/* One value of numpy.interp, rounded as NumPy rounds it. Both C and OpenCL C; GLOBAL is the address
 * space of the tables. `passed` counts the knots that are not above x. */
static inline double interpolate(double x, GLOBAL const double *xp, GLOBAL const double *fp,
                                 long knots, long passed) {
    if (x != x)
        return x;
    if (passed == 0)
        return fp[0];
    long left = passed - 1;
    if (passed == knots || x == xp[left])
        return fp[left];
    double slope = (fp[passed] - fp[left]) / (xp[passed] - xp[left]);
    double value = slope * (x - xp[left]) + fp[left];
    if (value == value)
        return value;
    value = slope * (x - xp[passed]) + fp[passed]; /* One end may be infinite. */
    return value != value && fp[left] == fp[passed] ? fp[left] : value;
}
