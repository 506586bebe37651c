#include "backends/host/random/ziggurat.h"

#include <stddef.h>

#include "base/numeric.h"

/* A unit has a layer in its lowest 8 bits, then a sign, and then a magnitude. */
enum { LAYERS = 256, MAGNITUDE_SHIFT = 9, MAGNITUDE_BITS32 = 23, MAGNITUDE_BITS64 = 52 };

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

void vcl_ziggurat_learn(void *normal64, void *normal32) {
    if (vcl_ziggurat_is_learnt())
        return;
    numpy_normal64 = normal64;
    numpy_normal32 = normal32;
    learn_table(&table32, false);
    learn_table(&table64, true);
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
