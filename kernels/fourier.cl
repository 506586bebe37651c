/* A pass whose sizes are all arguments, so that one program serves any length. A group loads its
 * lines into local memory, transforms them in place by decimation in frequency, and stores them in
 * order.
 *
 * Defined before this: fourier_common.cl, with a GROUP that is a power of two; TILE, the points that
 * a group holds; and RADIX_BITS. */

/* Gaps keep strides that are powers of two out of one bank. */
#define AT(i) ((i) + ((i) >> 4) + ((i) >> 8))

/* A product with 1 would make NaN of an infinity. */
#define BUTTERFLY(radix)                                                                           \
    {                                                                                              \
        T v[radix];                                                                                \
        UNROLLED(q, radix) v[q] = tile[AT(first + q * gap)];                                       \
        butterfly##radix(v);                                                                       \
        UNROLLED(q, radix)                                                                         \
        tile[AT(first + q * gap)] = q && turn ? times(v[q], roots[q * turn]) : v[q];               \
    }

/* Splits each run of `span` points into `radix` runs. */
void run_stage(local T *tile, global const T *roots, uint length, uint width_bits, uint span,
               uint radix) {
    uint part = span / radix, unit = length / radix, runs = length / span, gap = part << width_bits;
    for (uint i = get_local_id(0); i < unit << width_bits; i += GROUP) {
        uint run = i / gap, within = i - run * gap;
        uint first = run * gap * radix + within, turn = (within >> width_bits) * runs;
        switch (radix) {
        case 2: BUTTERFLY(2) break;
        case 3: BUTTERFLY(3) break;
        case 4: BUTTERFLY(4) break;
        case 5: BUTTERFLY(5) break;
        case 7: BUTTERFLY(7) break;
        default: BUTTERFLY(8) break;
        }
    }
}

/* An item's first line and point, and its steps to the next. Neighbouring items take what is
 * neighbouring in memory: the same point of several lines, or else several points of one. */
typedef struct {
    uint line, lines, point, points;
} share;

share share_out(uint width_bits, bool goes_across) {
    uint item = get_local_id(0), lines = min(1U << width_bits, (uint)GROUP), points = GROUP / lines;
    share own = {goes_across ? item % lines : item / points, lines,
                 goes_across ? item / lines : item % points, points};
    return own;
}

PASS_KERNEL {
    local T tile[AT(TILE)];
    const fourier_pass p = given;
    uint width = 1U << p.width_bits, number;
    ulong first_line = (ulong)GROUP_ID << p.width_bits;

    share own = share_out(p.width_bits, p.inner > 1 || p.spread > 1);
    for (uint w = own.line; w < width; w += own.lines) {
        bool exists = first_line + w < (ulong)p.lines;
        long start = locate(&p, &p.from, first_line + w, &number);
        uint turn = number % p.done * (p.spread / p.done);
        for (uint r = own.point; r < p.length; r += own.points) {
            T value = exists ? load_point(&p, from, start, number + r * p.spread, chirps, filter)
                             : (T)(0);
            tile[AT(r * width + w)] = r && turn ? times(value, root(turns, r * turn)) : value;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); /* A lone pass may be in place. */

    uint span = p.length;
    for (ulong radices = p.radices; radices; radices >>= RADIX_BITS) {
        uint radix = (uint)radices % (1 << RADIX_BITS);
        run_stage(tile, roots, p.length, p.width_bits, span, radix);
        span /= radix;
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    global const uint *places = (global const uint *)(roots + p.length);
    own = share_out(p.width_bits, p.inner > 1 || p.done > 1);
    for (uint w = own.line; w < width && first_line + w < (ulong)p.lines; w += own.lines) {
        long start = locate(&p, &p.to, first_line + w, &number);
        uint within = number % p.done, first = (number - within) * p.length + within;
        for (uint r = own.point; r < p.length && first + r * p.done < p.kept; r += own.points)
            store_point(&p, to, start, first + r * p.done, tile[AT(places[r] * width + w)], chirps,
                        scale);
    }
    CHECK_LOOPS
}
