/* numpy.interp, a block of points at a time. Neighbouring points tend to lie close together, so
 * each block is sought only among the knots between its extremes. */
#define GLOBAL
#include "kernels/interp.h"

/* The knots not above x, of which there are from `least` to `least + left`. */
INLINE int64_t count_passed(const double *xp, int64_t least, int64_t left, double x) {
    for (; left > 0; left /= 2) {
        int64_t skipped = left - left / 2;
        least += -(int64_t)(xp[least + skipped - 1] <= x) & skipped;
    }
    return least;
}

/* The same among all the knots, if x is likely to lie a little way past `hint` of them. */
INLINE int64_t count_near(const double *xp, int64_t knots, int64_t hint, double x) {
    enum { NEAR = 2 * VCL_NUMERICS_BLOCK - 1 };
    bool is_near = hint > 0 && hint + NEAR < knots && xp[hint - 1] <= x && x < xp[hint + NEAR];
    return is_near ? count_passed(xp, hint, NEAR, x) : count_passed(xp, 0, knots, x);
}

/* The same for many points in step, whose loads then overlap. */
INLINE void count_each(const double *xp, int64_t least, int64_t left, const double *x, int count,
                       int64_t *passed) {
    for (int i = 0; i < count; i++)
        passed[i] = least;
    for (; left > 0; left /= 2) {
        int64_t skipped = left - left / 2;
        const double *probes = xp + skipped - 1;
#pragma GCC unroll 4
        for (int i = 0; i < count; i++) {
            int64_t further = passed[i] + (-(int64_t)(probes[passed[i]] <= x[i]) & skipped);
            __asm__("" : "+r"(further)); /* Vectors would have to gather, which is slower. */
            passed[i] = further;
        }
    }
}

/* Whether the points ascend through the knots at an even pace, as in resampling. Walking then beats
 * searching, since its branches are predicted. */
INLINE bool keep_pace(const double *xp, int64_t least, int64_t left, const double *x, int count) {
    if (left < 2 || left > 2 * count ||
        vcl_abs(count_passed(xp, least, left, x[count / 2]) - least - left / 2) > 1)
        return false;
    int64_t do_all = -1;
    for (int i = 1; i < count; i++)
        do_all &= -(int64_t)(x[i] >= x[i - 1]);
    return do_all != 0;
}

INLINE bool lie_within(const double *x, int count, double low, double high) {
    int64_t do_all = -1;
    for (int i = 0; i < count; i++)
        do_all &= -(int64_t)((x[i] >= low) & (x[i] <= high));
    return do_all != 0;
}

/* For points from the knot at `xp` to just before the next. False if they need more care. */
INLINE bool follow_line(const double *x, int count, const double *xp, const double *fp,
                        double *out) {
    double start = xp[0], base = fp[0], slope = (fp[1] - fp[0]) / (xp[1] - xp[0]);
    if (!isfinite(slope) || !isfinite(xp[1] - xp[0]))
        return false;
    for (int i = 0; i < count; i++)
        out[i] = x[i] == start ? base : slope * (x[i] - start) + base;
    return true;
}

static void interp(const vcl_task *task, void *const *data, int64_t first, int64_t end) {
    const double *xp = data[1], *fp = data[2];
    int64_t knots = task->shape[1], least = 0, most = 0;
    for (; first < end; first += VCL_NUMERICS_BLOCK) {
        int count = (int)vcl_min(VCL_NUMERICS_BLOCK, end - first);
        const double *x = (const double *)data[0] + first;
        double *out = (double *)data[3] + first;
        double low = x[0] < x[count - 1] ? x[0] : x[count - 1];
        double high = x[0] < x[count - 1] ? x[count - 1] : x[0];
        if (!lie_within(x, count, low, high)) {
            least = 0;
            most = knots;
        } else if (least == 0 || least != most || most == knots || low < xp[least - 1] ||
                   high >= xp[least]) {
            least = count_near(xp, knots, most, low);
            most = count_near(xp, knots, least, high);
        }
        if (least == most && least > 0 && least < knots &&
            follow_line(x, count, xp + least - 1, fp + least - 1, out))
            continue;
        if (keep_pace(xp, least, most - least, x, count)) {
            for (int64_t i = 0, behind = least; i < count; i++) {
                while (behind < most && xp[behind] <= x[i])
                    behind++;
                out[i] = interpolate(x[i], xp, fp, knots, behind);
            }
            continue;
        }
        int64_t passed[VCL_NUMERICS_BLOCK];
        count_each(xp, least, most - least, x, count, passed);
        for (int i = 0; i < count; i++)
            out[i] = interpolate(x[i], xp, fp, knots, passed[i]);
    }
}
