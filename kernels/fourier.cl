/* One pass of a Fourier transform: a step of Stockham's algorithm, whose radix is as large as local
 * memory allows. A group loads some neighbouring lines, transforms them in place by decimation in
 * frequency, and stores them in order. All sizes are arguments, so one program serves any length.
 *
 * Defined before this: R and T, the real and complex types; GROUP, a power of two; TILE, the points
 * that a group holds; FINE_ROOTS and RADIX_BITS; and IS_ALIGNED, if buffers are aligned for T. */

/* Gaps keep strides that are powers of two out of one bank. */
#define AT(i) ((i) + ((i) >> 4) + ((i) >> 8))

#if IS_ALIGNED
#define LOAD(memory, i) (((global const T *)(memory))[i])
#define STORE(value, memory, i) (((global T *)(memory))[i] = (value))
#else
#define LOAD(memory, i) vload2(i, memory)
#define STORE(value, memory, i) vstore2(value, i, memory)
#endif

T times(T a, T b) {
    return (T)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

T conjugate(T a) {
    return (T)(a.x, -a.y);
}

T times_minus_i(T a) {
    return (T)(a.y, -a.x);
}

T root(global const T *table, uint k) {
    T fine = table[k % FINE_ROOTS];
    return k < FINE_ROOTS ? fine : times(fine, table[FINE_ROOTS + k / FINE_ROOTS]);
}

/* exp(-pi i k^2 / points), from the roots of twice that order. */
T chirp(global const T *table, uint k, uint points) {
    return root(table, (uint)((ulong)k * k % (2 * points)));
}

/* ---- Butterflies ---- */

void two_points(T *a, T *b) {
    T difference = *a - *b;
    *a += *b;
    *b = difference;
}

/* Leaves the frequencies 0, 2, 1 and 3. */
void four_points(T *a, T *b, T *c, T *d) {
    two_points(a, c), two_points(b, d);
    *d = times_minus_i(*d);
    two_points(a, b), two_points(c, d);
}

#define GET(q) tile[AT(first + (q)*gap)]
/* A product with 1 would make NaN of an infinity. */
#define PUT(q, value) GET(q) = turn ? times(value, roots[(q)*turn]) : (value)
#define BUTTERFLY_PARAMETERS local T *tile, uint first, uint gap, global const T *roots, uint turn

void butterfly2(BUTTERFLY_PARAMETERS) {
    T a = GET(0), b = GET(1);
    GET(0) = a + b;
    PUT(1, a - b);
}

void butterfly4(BUTTERFLY_PARAMETERS) {
    T a = GET(0), b = GET(1), c = GET(2), d = GET(3);
    four_points(&a, &b, &c, &d);
    GET(0) = a;
    PUT(1, c), PUT(2, b), PUT(3, d);
}

void butterfly8(BUTTERFLY_PARAMETERS, uint unit) {
    T a = GET(0), b = GET(1), c = GET(2), d = GET(3);
    T e = GET(4), f = GET(5), g = GET(6), h = GET(7);
    R diagonal = roots[unit].x;
    two_points(&a, &e), two_points(&b, &f), two_points(&c, &g), two_points(&d, &h);
    f = (f + times_minus_i(f)) * diagonal;
    g = times_minus_i(g);
    h = (times_minus_i(h) - h) * diagonal;
    four_points(&a, &b, &c, &d), four_points(&e, &f, &g, &h);
    GET(0) = a;
    PUT(1, e), PUT(2, c), PUT(3, g), PUT(4, b), PUT(5, f), PUT(6, d), PUT(7, h);
}

/* Opposite points share a cosine, and opposite frequencies share all their products. */
#define DEFINE_ODD_BUTTERFLY(radix)                                                                \
    void butterfly##radix(BUTTERFLY_PARAMETERS, uint unit) {                                       \
        T centre = GET(0), total = centre, sums[radix / 2], differences[radix / 2];                \
        _Pragma("unroll") for (uint k = 1; k <= radix / 2; k++) {                                  \
            T a = GET(k), b = GET(radix - k);                                                      \
            total += sums[k - 1] = a + b;                                                          \
            differences[k - 1] = times_minus_i(b - a);                                             \
        }                                                                                          \
        GET(0) = total;                                                                            \
        _Pragma("unroll") for (uint q = 1; q <= radix / 2; q++) {                                  \
            T even = centre, odd = 0;                                                              \
            _Pragma("unroll") for (uint k = 1; k <= radix / 2; k++) {                              \
                T w = roots[q * k % radix * unit];                                                 \
                even += sums[k - 1] * w.x;                                                         \
                odd += differences[k - 1] * w.y;                                                   \
            }                                                                                      \
            PUT(q, even + odd), PUT(radix - q, even - odd);                                        \
        }                                                                                          \
    }

DEFINE_ODD_BUTTERFLY(3)
DEFINE_ODD_BUTTERFLY(5)
DEFINE_ODD_BUTTERFLY(7)

/* Splits each run of `span` points into `radix` runs. */
void run_stage(local T *tile, global const T *roots, uint length, uint width_bits, uint span,
               uint radix) {
    uint part = span / radix, unit = length / radix, runs = length / span, gap = part << width_bits;
    for (uint i = get_local_id(0); i < unit << width_bits; i += GROUP) {
        uint run = i / gap, within = i - run * gap;
        uint first = run * gap * radix + within, turn = (within >> width_bits) * runs;
        switch (radix) {
        case 2: butterfly2(tile, first, gap, roots, turn); break;
        case 3: butterfly3(tile, first, gap, roots, turn, unit); break;
        case 4: butterfly4(tile, first, gap, roots, turn); break;
        case 5: butterfly5(tile, first, gap, roots, turn, unit); break;
        case 7: butterfly7(tile, first, gap, roots, turn, unit); break;
        default: butterfly8(tile, first, gap, roots, turn, unit); break;
        }
    }
}

/* ---- Loads and stores ---- */

bool is_own_mirror(const fourier_pass *p, uint k) {
    return k == 0 || 2 * k == p->points;
}

T load_point(const fourier_pass *p, global const R *from, long start, uint k,
             global const T *chirps, global const T *filter) {
    if (p->actions & LOADS_CHIRP) {
        k = min(k, p->length * p->spread - k);
        return k < p->points ? conjugate(chirp(chirps, k, p->points)) : (T)(0);
    }
    if (p->actions & CHIRPS_FIRST && k >= p->points)
        return (T)(0);
    bool is_mirrored = p->actions & LOADS_HALF && 2 * k > p->points;
    long at = start + (is_mirrored ? p->points - k : k) * p->from.steps[1];
    T value = p->actions & LOADS_REALS ? (T)(from[at], 0) : LOAD(from, at);
    if (p->actions & LOADS_HALF)
        value.y = is_own_mirror(p, k) ? 0 : is_mirrored ? -value.y : value.y;
    if (p->actions & SWAPS_FIRST)
        value = value.yx;
    if (p->actions & CHIRPS_FIRST)
        value = times(value, chirp(chirps, k, p->points));
    return p->actions & FILTERS ? times(value, filter[k]).yx : value;
}

void store_point(const fourier_pass *p, global R *to, long start, uint k, T value,
                 global const T *chirps, R scale) {
    if (p->actions & CHIRPS_LAST)
        value = times(value.yx, chirp(chirps, k, p->points));
    if (p->actions & SWAPS_LAST)
        value = value.yx;
    if (p->actions & STORES_HALF && is_own_mirror(p, k))
        value.y = 0;
    long at = start + k * p->to.steps[1];
    if (p->actions & STORES_REALS)
        to[at] = value.x * scale;
    else
        STORE(value * scale, to, at);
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

/* Where a line's transform starts, and which of that transform's `spread` lines it is. */
long locate(const fourier_pass *p, const fourier_access *access, ulong line, uint *number) {
    ulong row = line / (ulong)p->inner, outer = row / p->spread;
    *number = (uint)(row - outer * p->spread);
    return access->offset + (long)outer * access->steps[0] +
           (long)(line - row * p->inner) * access->steps[2];
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
run_pass(global const R *from, global R *to, global const T *roots, global const T *turns,
         global const T *chirps, global const T *filter, fourier_pass given, R scale,
         LAUNCH_PARAMETERS) {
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
