#include "backends/host/random/ziggurat.h"

#include <math.h>
#include <stddef.h>

#include "base/numeric.h"

/* A unit has a layer in its lowest 8 bits, then a sign, and then a magnitude. */
enum { LAYERS = VCL_LAYERS, MAGNITUDE_SHIFT = 9, MAGNITUDE_BITS32 = 23, MAGNITUDE_BITS64 = 52 };

/* NumPy's bitgen_t, through which its functions draw. */
typedef struct {
    void *state;
    uint64_t (*next64)(void *state);
    uint32_t (*next32)(void *state);
    double (*next_double)(void *state);
    uint64_t (*next_raw)(void *state);
} numpy_source;

static double (*numpy_normal64)(numpy_source *source);
static float (*numpy_normal32)(numpy_source *source);

/* By sign and layer. A magnitude below the limit gives itself times the width. */
typedef struct {
    int64_t limits[2 * LAYERS];
    double widths[2 * LAYERS];
} table;

static table table32, table64;
vcl_layers vcl_ziggurat_layers[2];

/* The words of a block, and then those of the generator. */
typedef struct {
    const uint64_t *words;
    int64_t length, halves_used;
    vcl_pcg64 rest;
    uint64_t word;
} cursor;

static uint32_t next32(void *state) {
    cursor *self = state;
    int64_t index = self->halves_used / 2, is_upper = self->halves_used++ % 2;
    if (index < self->length)
        self->word = self->words[index];
    else if (!is_upper)
        self->word = vcl_pcg64_next(&self->rest);
    return (uint32_t)(self->word >> 32 * is_upper);
}

static uint64_t next64(void *state) {
    uint64_t lower = next32(state);
    return lower | (uint64_t)next32(state) << 32;
}

static double next_double(void *state) {
    return (double)(int64_t)(next64(state) >> 11) * 0x1p-53;
}

static double ask_numpy(cursor *from, bool is_wide) {
    numpy_source source = {from, next64, next32, next_double, next64};
    return is_wide ? numpy_normal64(&source) : numpy_normal32(&source);
}

/* Whether NumPy makes a number of this unit alone. */
static bool is_enough(int layer, int64_t magnitude, bool is_wide, double *number) {
    uint64_t word = (uint64_t)magnitude << MAGNITUDE_SHIFT | (uint64_t)layer;
    cursor from = {&word, 1, 0, {1, 1}, 0};
    *number = ask_numpy(&from, is_wide);
    return from.halves_used == 1 + is_wide;
}

static void learn_table(table *self, bool is_wide) {
    for (int layer = 0; layer < LAYERS; layer++) {
        int64_t low = 0, high = (int64_t)1 << (is_wide ? MAGNITUDE_BITS64 : MAGNITUDE_BITS32);
        double number;
        while (low < high) {
            int64_t middle = low + (high - low) / 2;
            if (is_enough(layer, middle, is_wide, &number))
                low = middle + 1;
            else
                high = middle;
        }
        is_enough(layer, 1, is_wide, &number);
        self->limits[layer] = self->limits[LAYERS + layer] = low;
        self->widths[layer] = number;
        self->widths[LAYERS + layer] = -number;
    }
}

static uint64_t bits_of(double number, bool is_wide) {
    vcl_scalar value = {.u64 = 0};
    if (is_wide)
        value.f64 = number;
    else
        value.f32 = (float)number;
    return value.u64;
}

static vcl_answer answer(vcl_question question, vcl_halves increment, bool is_wide) {
    vcl_pcg64 rest = {vcl_pcg64_join(question.state), vcl_pcg64_join(increment)};
    cursor from = {&question.word, 1, (int64_t)question.is_upper, rest, 0};
    uint64_t bits = bits_of(ask_numpy(&from, is_wide), is_wide);
    return (vcl_answer){bits, (from.halves_used - question.is_upper) >> is_wide};
}

/* The units that NumPy takes for a point so far up a wedge: two, or three if it rejects it. */
static int64_t try_wedge(int layer, int64_t magnitude, double fraction, bool is_wide) {
    uint64_t unit = (uint64_t)magnitude << MAGNITUDE_SHIFT | (uint64_t)layer;
    uint64_t next = (uint64_t)(fmin(fmax(fraction, 0), 0.999) * 0x1p32) << 32;
    uint64_t words[] = {is_wide ? unit : unit | next, is_wide ? next : 0, 0};
    cursor from = {words, VCL_COUNT_OF(words), 0, {1, 1}, 0};
    ask_numpy(&from, is_wide);
    return from.halves_used >> is_wide;
}

/* False unless NumPy judges points in every wedge as these layers do, well within the doubt. */
static bool describe_layers(const table *learnt, bool is_wide) {
    vcl_layers *self = &vcl_ziggurat_layers[is_wide];
    int64_t end = (int64_t)1 << (is_wide ? MAGNITUDE_BITS64 : MAGNITUDE_BITS32);
    bool agrees = true;
    for (int layer = 0; layer < LAYERS; layer++) {
        int64_t limit = learnt->limits[layer];
        double width = learnt->widths[layer], edge = layer ? width * (double)end : 0;
        self->limits[layer] = (uint64_t)limit;
        self->widths[layer] = bits_of(width, is_wide);
        self->rough_widths[layer] = (float)width;
        self->heights[layer] = (float)exp(-0.5 * edge * edge);
        for (int quarter = 1; layer > 0 && quarter < 4; quarter++) {
            int64_t magnitude = limit + (end - limit) * quarter / 4;
            double x = width * (double)magnitude, curve = exp(-0.5 * x * x);
            double low = self->heights[layer], rise = self->heights[layer - 1] - low;
            double margin = curve * VCL_WEDGE_DOUBT / 4;
            agrees &= try_wedge(layer, magnitude, (curve - margin - low) / rise, is_wide) == 2 &&
                      try_wedge(layer, magnitude, (curve + margin - low) / rise, is_wide) == 3;
        }
    }
    return agrees;
}

void vcl_ziggurat_learn(void *normal64, void *normal32) {
    if (vcl_ziggurat_is_learnt())
        return;
    numpy_normal64 = normal64;
    numpy_normal32 = normal32;
    learn_table(&table32, false);
    learn_table(&table64, true);
    if (describe_layers(&table32, false) && describe_layers(&table64, true))
        vcl_random_oracle = answer;
}

bool vcl_ziggurat_is_learnt(void) {
    return numpy_normal64 != NULL;
}

/* A float32's product is exact in float64, so it is rounded once, as NumPy's is. */
static inline __attribute__((always_inline)) vcl_reading read_block(const vcl_draw *draw,
                                                                    const vcl_block *block,
                                                                    int64_t start, int64_t most,
                                                                    void *out, bool is_wide) {
    const table *own = is_wide ? &table64 : &table32;
    const int64_t halves = 1 + is_wide, length = VCL_COUNT_OF(block->u32) / halves;
    double shift = draw->shift, scale = draw->scale;
    int64_t count = 0, at = start, plain = INT64_MAX;
    for (; count < most && at < length; count++) {
        uint64_t unit = is_wide ? block->u64[at] : block->u32[at], row = unit % (2UL * LAYERS);
        int64_t magnitude = (int64_t)(unit >> MAGNITUDE_SHIFT & ((1ULL << MAGNITUDE_BITS64) - 1));
        double number = (double)magnitude * own->widths[row];
        if (__builtin_expect(magnitude < own->limits[row], true)) {
            at++;
        } else {
            cursor from = {block->u64, VCL_COUNT_OF(block->u64), at * halves, block->rest, 0};
            number = ask_numpy(&from, is_wide);
            at = from.halves_used / halves;
            plain = vcl_min(plain, count);
        }
        if (is_wide)
            ((double *)out)[count] = shift + scale * number;
        else
            ((float *)out)[count] = (float)number;
    }
    return (vcl_reading){count, at, vcl_min(plain, count)};
}

vcl_reading vcl_ziggurat_read32(const vcl_draw *draw, const vcl_block *block, int64_t start,
                                int64_t most, void *out) {
    return read_block(draw, block, start, most, out, false);
}

vcl_reading vcl_ziggurat_read64(const vcl_draw *draw, const vcl_block *block, int64_t start,
                                int64_t most, void *out) {
    return read_block(draw, block, start, most, out, true);
}
