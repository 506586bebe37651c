/* The folds, scans and searches of one dtype. */

#define REDUCTION SUM
#define COMBINE TYPED(scalar_ADD)
#define IN_ORDER 0
#include "reduction_template.h"

/* Regrouping a floating product could overflow where NumPy's does not, and make 0 * inf of it. */
#define REDUCTION PROD
#define COMBINE TYPED(scalar_MULTIPLY)
#define IN_ORDER (KIND >= KIND_REAL)
#include "reduction_template.h"

#define REDUCTION MIN
#define COMBINE TYPED(scalar_MINIMUM)
#define IN_ORDER 0
#include "reduction_template.h"

#define REDUCTION MAX
#define COMBINE TYPED(scalar_MAXIMUM)
#define IN_ORDER 0
#include "reduction_template.h"

static inline int TYPED(is_at)(T value, T extreme) {
    return TYPED(scalar_EQUAL)(value, extreme) | TYPED(scalar_ISNAN)(value);
}

/* An integer as wide as a vector's lane, so that comparisons need no packing. */
#define LANE_MASK                                                                                  \
    __typeof__(_Generic((R)0, float : INT32_C(0), double : INT64_C(0), default : (R)0))

/* Passes over whole groups with vectors, and looks at single elements only in the last. */
static void TYPED(find_across)(int64_t *positions, const vcl_lines *lines, const void *extremes) {
    enum { GROUP = 32 };
    for (int64_t line = 0; line < lines->count; line++) {
        const T *values = LINE(lines, line), extreme = ((const T *)extremes)[line];
        int64_t at = 0;
        for (; at + GROUP < lines->width; at += GROUP) {
            LANE_MASK found = 0;
#pragma GCC unroll 1
            for (int i = 0; i < GROUP; i++)
                found |= TYPED(is_at)(values[at + i], extreme) ? (LANE_MASK)-1 : 0;
            if (found)
                break;
        }
        while (at + 1 < lines->width && !TYPED(is_at)(values[at], extreme))
            at++;
        positions[line] = at;
    }
}

static void TYPED(mark)(void *out, const void *const *inputs, unsigned uniform, int64_t count) {
    int64_t *positions = out;
    const T *values = inputs[0], *extremes = inputs[1];
    const int64_t *marks = inputs[2], same = *marks;
    if (uniform) {
        FOR_EACH (i, count) {
            int64_t old = positions[i];
            positions[i] = TYPED(is_at)(values[i], extremes[i]) ? same : old;
        }
    } else {
        FOR_EACH (i, count) {
            int64_t old = positions[i], mark = marks[i];
            positions[i] = TYPED(is_at)(values[i], extremes[i]) ? mark : old;
        }
    }
}

/* The order of numpy.sort, in which NaN is last. */
static inline int TYPED(sorts_before)(T a, T b) {
#if KIND == KIND_COMPLEX
    int a_nans = 2 * (a.x != a.x) + (a.y != a.y), b_nans = 2 * (b.x != b.x) + (b.y != b.y);
    return a_nans != b_nans ? a_nans < b_nans : a.x < b.x || (!(a.x > b.x) && a.y < b.y);
#else
    return (a < b) | (TYPED(scalar_ISNAN)(b) > TYPED(scalar_ISNAN)(a));
#endif
}

/* Searches for several keys in step and without branches, so that their cache misses overlap. */
static inline void TYPED(search)(int64_t *places, const T *keys, int64_t count,
                                 const vcl_table *table, bool after_equals) {
    enum { GROUP = 16 };
    const T *sorted = (const T *)table->start;
    for (int64_t done = 0; done < count; done += GROUP) {
        int64_t low[GROUP] = {0}, group = vcl_min(GROUP, count - done);
        for (int64_t left = table->count; left > 0; left /= 2) {
            int64_t skipped = left - left / 2;
#pragma GCC unroll 1
            for (int64_t i = 0; i < group; i++) {
                T key = keys[done + i], probe = sorted[low[i] + skipped - 1];
                int64_t passed = after_equals ? !TYPED(sorts_before)(key, probe)
                                              : TYPED(sorts_before)(probe, key);
                low[i] += -passed & skipped;
            }
        }
        memcpy(places + done, low, (size_t)group * sizeof *low);
    }
}

static void TYPED(search_left)(void *out, const void *const *inputs, unsigned uniform UNUSED,
                               int64_t count) {
    TYPED(search)(out, inputs[0], count, inputs[1], false);
}

static void TYPED(search_right)(void *out, const void *const *inputs, unsigned uniform UNUSED,
                                int64_t count) {
    TYPED(search)(out, inputs[0], count, inputs[1], true);
}

static void TYPED(install_folds)(vcl_loop_table *table) {
    TYPED(install_SUM)(table);
    TYPED(install_PROD)(table);
    TYPED(install_MIN)(table);
    TYPED(install_MAX)(table);
    if (IS_BASELINE || KIND != KIND_COMPLEX) {
        table->find_across[DTYPE] = TYPED(find_across);
        table->mark[DTYPE] = TYPED(mark);
    }
    if (IS_BASELINE) {
        table->search[0][DTYPE] = TYPED(search_left);
        table->search[1][DTYPE] = TYPED(search_right);
    }
}

#include "move_template.h"
