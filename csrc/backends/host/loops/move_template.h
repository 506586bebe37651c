/* The loops that only move elements, which are installed for one dtype of each size. */

/* NumPy aligns a complex64 to four bytes, and it is moved as a uint64. */
typedef T TYPED(item) __attribute__((aligned(sizeof(T) < 4 ? sizeof(T) : 4)));
#define ITEM TYPED(item)

static void TYPED(gather)(void *out, const void *const *inputs, unsigned uniform, int64_t count) {
    const int64_t *positions = inputs[0];
    const vcl_table *table = inputs[1];
    const ITEM *items = (const ITEM *)table->start;
    int64_t last = table->count - 1;
    if (!(uniform & 1)) {
        FOR_EACH (i, count)
            ((ITEM *)out)[i] = items[clamp_position(positions[i], last)];
        return;
    }
    int64_t first = *positions;
    if (first >= 0 && first <= table->count - count) {
        memcpy(out, items + first, (size_t)count * sizeof(T));
        return;
    }
    for (int64_t i = 0; i < count; i++)
        ((ITEM *)out)[i] = items[clamp_position(vcl_min(first, last) + i, last)];
}

static void TYPED(scatter)(const vcl_table *table, const int64_t *positions, bool is_run,
                           const void *values, int64_t count) {
    ITEM *items = (ITEM *)table->start;
    int64_t last = table->count - 1, first = *positions;
    if (!is_run)
        for (int64_t i = 0; i < count; i++)
            items[clamp_position(positions[i], last)] = ((const ITEM *)values)[i];
    else if (first >= 0 && first <= table->count - count)
        memcpy(items + first, values, (size_t)count * sizeof(T));
    else
        for (int64_t i = 0; i < count; i++)
            items[clamp_position(vcl_min(first, last) + i, last)] = ((const ITEM *)values)[i];
}

/* With a constant step the compiler reads whole vectors and shuffles them. */
__attribute__((always_inline)) static inline void
TYPED(copy_stepped)(vcl_plane to, vcl_plane from, int64_t step, int64_t lines, int64_t width) {
    for (; lines > 0; lines--, to.start += to.pitch, from.start += from.pitch) {
        const ITEM *source = (const ITEM *)from.start, first = *source;
        FOR_EACH (i, width)
            ((ITEM *)to.start)[i] = step ? source[i * step] : first;
    }
}

static void TYPED(copy_scattered)(vcl_plane to, vcl_plane from, int64_t lines, int64_t width) {
    for (; lines > 0; lines--, to.start += to.pitch, from.start += from.pitch) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < width; i++)
            *(ITEM *)(to.start + i * to.step) = *(const ITEM *)(from.start + i * from.step);
    }
}

static void TYPED(copy)(const vcl_plane *to, const vcl_plane *from, int64_t lines, int64_t width) {
    const int64_t size = sizeof(T);
    switch (to->step == size ? from->step : 5 * size) {
    case 0: TYPED(copy_stepped)(*to, *from, 0, lines, width); break;
    case sizeof(T): TYPED(copy_stepped)(*to, *from, 1, lines, width); break;
    case -(int64_t)sizeof(T): TYPED(copy_stepped)(*to, *from, -1, lines, width); break;
    case 2 * sizeof(T): TYPED(copy_stepped)(*to, *from, 2, lines, width); break;
    case 3 * sizeof(T): TYPED(copy_stepped)(*to, *from, 3, lines, width); break;
    case 4 * sizeof(T): TYPED(copy_stepped)(*to, *from, 4, lines, width); break;
    default: TYPED(copy_scattered)(*to, *from, lines, width);
    }
}

UNUSED static inline void TYPED(install_moves)(vcl_loop_table *table) {
    int class = vcl_width_index(sizeof(T));
    table->gather[class] = TYPED(gather);
    table->scatter[class] = TYPED(scatter);
    table->copy[class] = TYPED(copy);
}
