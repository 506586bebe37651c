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
#define BEATS <
#define IN_ORDER 0
#include "reduction_template.h"

#define REDUCTION MAX
#define COMBINE TYPED(scalar_MAXIMUM)
#define BEATS >
#define IN_ORDER 0
#include "reduction_template.h"

#if KIND == KIND_REAL
#include "product_template.h"
#endif

static inline int TYPED(is_at)(T value, T extreme) {
    return TYPED(scalar_EQUAL)(value, extreme) | TYPED(scalar_ISNAN)(value);
}

/* An integer as wide as a vector's lane, so that comparisons need no packing. */
#define LANE_INTEGER                                                                               \
    __typeof__(_Generic((R)0, float : INT32_C(0), double : INT64_C(0), default : (R)0))

static inline bool TYPED(has_extreme)(const T *values, int count, T extreme) {
    LANE_INTEGER found = 0;
    FOR_EACH_LANE (i, count)
        found |= -(LANE_INTEGER)TYPED(is_at)(values[i], extreme);
    return found != 0;
}

/* Has no branch, as the place of the extreme cannot be predicted. */
static inline int64_t TYPED(first_extreme)(const T *values, int64_t count, T extreme) {
    LANE_INTEGER rank = (LANE_INTEGER)count, best = 1; /* The first element ranks highest. */
    for (int64_t i = 0; i < count; i++, rank--) {
        LANE_INTEGER match = rank & -(LANE_INTEGER)TYPED(is_at)(values[i], extreme);
        best = match > best ? match : best;
    }
    return count - (int64_t)best;
}

static inline int64_t TYPED(find_in_line)(const T *values, int64_t width, T extreme) {
    enum { GROUP = 64 };
    int64_t passed = 0;
#if defined(__AVX2__) && KIND != KIND_COMPLEX
    typedef T vector __attribute__((vector_size(32), aligned(sizeof(T)), may_alias));
    for (; width > GROUP && passed + (int64_t)(32 / sizeof(T)) <= width; passed += 32 / sizeof(T)) {
        vector some = *(const vector *)(values + passed), same = some;
        unsigned found = _mm256_movemask_epi8((__m256i)((some == extreme) | (some != same)));
        if (found)
            return passed + (int64_t)(__builtin_ctz(found) / sizeof(T));
    }
#endif
    while (passed + GROUP < width && !TYPED(has_extreme)(values + passed, GROUP, extreme))
        passed += GROUP;
    return passed + TYPED(first_extreme)(values + passed, vcl_min(GROUP, width - passed), extreme);
}

static void TYPED(find_across)(int64_t *positions, const vcl_lines *lines, const void *extremes) {
    for (int64_t line = 0; line < lines->count; line++)
        positions[line] =
            TYPED(find_in_line)(LINE(lines, line), lines->width, ((const T *)extremes)[line]);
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

#define SEARCH_GROUP 16
#define PRECEDES(element, key) (after_equals ? (element) <= (key) : (element) < (key))

#if KIND == KIND_COMPLEX
static inline bool TYPED(search_numbers)(int64_t *low UNUSED, const T *keys UNUSED,
                                         const vcl_table *table UNUSED, int64_t guess UNUSED,
                                         bool after_equals UNUSED) {
    return false;
}
#else
/* A whole group with plain comparisons, unless a key is NaN. Keys that come in order mostly share
 * the place of the one before, which is the guess. */
__attribute__((always_inline)) static inline bool TYPED(search_numbers)(int64_t *low, const T *keys,
                                                                        const vcl_table *table,
                                                                        int64_t guess,
                                                                        bool after_equals) {
    const T *sorted = (const T *)table->start;
    T least = keys[0], most = keys[0];
    bool has_nan = false;
    for (int i = 0; i < SEARCH_GROUP; i++) {
        least = keys[i] < least ? keys[i] : least;
        most = keys[i] > most ? keys[i] : most;
        has_nan |= TYPED(scalar_ISNAN)(keys[i]);
    }
    if (has_nan)
        return false;
    bool is_right = (guess == 0 || PRECEDES(sorted[guess - 1], least)) &&
                    (guess == table->count || !PRECEDES(sorted[guess], most));
    for (int i = 0; i < SEARCH_GROUP; i++)
        low[i] = is_right ? guess : 0;
    for (int64_t left = is_right ? 0 : table->count; left > 0; left /= 2) {
        int64_t skipped = left - left / 2;
        const T *probes = sorted + skipped - 1;
#pragma GCC unroll 4
        for (int i = 0; i < SEARCH_GROUP; i++) {
            int64_t place = low[i] + (-(int64_t)PRECEDES(probes[low[i]], keys[i]) & skipped);
            __asm__("" : "+r"(place)); /* Vectors would have to gather, which is slower. */
            low[i] = place;
        }
    }
    return true;
}
#endif

/* Searches for several keys in step and without branches, so that their cache misses overlap. */
__attribute__((always_inline)) static inline void TYPED(search)(int64_t *places, const T *keys,
                                                                int64_t count,
                                                                const vcl_table *table,
                                                                bool after_equals) {
    const T *sorted = (const T *)table->start;
    for (int64_t done = 0; done < count; done += SEARCH_GROUP) {
        int64_t low[SEARCH_GROUP] = {0}, group = vcl_min(SEARCH_GROUP, count - done);
        bool is_found = group == SEARCH_GROUP &&
                        TYPED(search_numbers)(low, keys + done, table, done ? places[done - 1] : 0,
                                              after_equals);
        for (int64_t left = is_found ? 0 : table->count; left > 0; left /= 2) {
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
#if KIND == KIND_REAL
    table->sum_products[DTYPE] = TYPED(sum_products);
#endif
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
