/* What the two kernels for a pass of a Fourier transform share. A pass is a step of Stockham's
 * algorithm whose radix is as large as a group can hold, and a group takes some neighbouring lines.
 *
 * Defined before this: R and T, the real and complex types; REAL, which makes a literal of R; GROUP,
 * and the kernel's attribute SIZED; FINE_ROOTS; and IS_ALIGNED, if buffers are aligned for T. */

/* An array stays in registers only if every index is known to the compiler. */
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED(i, count) _Pragma("unroll") for (uint i = 0; i < (count); i++)

#define PASS_KERNEL                                                                                \
    kernel SIZED void run_pass(                                                                    \
        global const R *from, global R *to, global const T *restrict roots,                        \
        global const T *restrict turns, global const T *restrict chirps,                           \
        global const T *restrict filter, fourier_pass given, R scale, LAUNCH_PARAMETERS)

#if IS_ALIGNED
#define LOAD(memory, i) (((global const T *)(memory))[i])
#define STORE(value, memory, i) (((global T *)(memory))[i] = (value))
#else
#define LOAD(memory, i) vload2(i, memory)
#define STORE(value, memory, i) vstore2(value, i, memory)
#endif

INLINE T times(T a, T b) {
    return (T)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

INLINE T conjugate(T a) {
    return (T)(a.x, -a.y);
}

INLINE T times_minus_i(T a) {
    return (T)(a.y, -a.x);
}

INLINE T root(global const T *table, uint k) {
    T fine = table[k % FINE_ROOTS];
    return k < FINE_ROOTS ? fine : times(fine, table[FINE_ROOTS + k / FINE_ROOTS]);
}

/* exp(-pi i k^2 / points), from the roots of twice that order. */
INLINE T chirp(global const T *table, uint k, uint points) {
    return root(table, (uint)((ulong)k * k % (2 * points)));
}

/* ---- Butterflies: transforms of a few points, in place and in order ---- */

INLINE void two_points(T *a, T *b) {
    T difference = *a - *b;
    *a += *b;
    *b = difference;
}

INLINE void four_points(T *a, T *b, T *c, T *d) {
    two_points(a, c), two_points(b, d);
    T even = *b, odd = times_minus_i(*d);
    *b = *c + odd, *d = *c - odd, *c = *a - even;
    *a += even;
}

INLINE T turn_an_eighth(T a) {
    return (a + times_minus_i(a)) * REAL(0.70710678118654752440);
}

INLINE void butterfly2(T *v) {
    two_points(v, v + 1);
}

INLINE void butterfly4(T *v) {
    four_points(v, v + 1, v + 2, v + 3);
}

INLINE void butterfly8(T *v) {
    T a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6], h = v[7];
    two_points(&a, &e), two_points(&b, &f), two_points(&c, &g), two_points(&d, &h);
    f = turn_an_eighth(f), g = times_minus_i(g), h = times_minus_i(turn_an_eighth(h));
    four_points(&a, &b, &c, &d), four_points(&e, &f, &g, &h);
    v[0] = a, v[1] = e, v[2] = b, v[3] = f, v[4] = c, v[5] = g, v[6] = d, v[7] = h;
}

INLINE void butterfly16(T *v) {
    const T first = (T)(REAL(0.92387953251128675613), -REAL(0.38268343236508977173));
    const T third = -first.yx;
    T u[16];
    UNROLLED(i, 16) u[i] = v[i];
    UNROLLED(i, 4) four_points(u + i, u + i + 4, u + i + 8, u + i + 12);
    u[5] = times(u[5], first), u[6] = turn_an_eighth(u[6]), u[7] = times(u[7], third);
    u[9] = turn_an_eighth(u[9]), u[10] = times_minus_i(u[10]);
    u[11] = times_minus_i(turn_an_eighth(u[11])), u[13] = times(u[13], third);
    u[14] = times_minus_i(turn_an_eighth(u[14])), u[15] = times(u[15], -first);
    UNROLLED(i, 4) butterfly4(u + 4 * i);
    UNROLLED(i, 16) v[i] = u[i % 4 * 4 + i / 4];
}

/* The cosine and sine of k / radix of a turn, for an odd radix. */
INLINE T direction(uint radix, uint k) {
    uint near = 2 * k < radix ? k : radix - k;
    T w = radix == 3   ? (T)(-REAL(0.5), REAL(0.86602540378443864676))
          : radix == 5 ? near == 1 ? (T)(REAL(0.30901699437494742410), REAL(0.95105651629515357212))
                                   : (T)(-REAL(0.80901699437494742410), REAL(0.58778525229247312917))
          : near == 1  ? (T)(REAL(0.62348980185873353053), REAL(0.78183148246802980871))
          : near == 2  ? (T)(-REAL(0.22252093395631440429), REAL(0.97492791218182360702))
                       : (T)(-REAL(0.90096886790241912624), REAL(0.43388373911755812048));
    return near == k ? w : conjugate(w);
}

/* Opposite points share a cosine, and opposite frequencies share all their products. */
#define DEFINE_ODD_BUTTERFLY(radix)                                                                \
    INLINE void butterfly##radix(T *v) {                                                           \
        T centre = v[0], sums[radix / 2], differences[radix / 2];                                  \
        UNROLLED(k, radix / 2) {                                                                   \
            v[0] += sums[k] = v[k + 1] + v[radix - 1 - k];                                         \
            differences[k] = times_minus_i(v[k + 1] - v[radix - 1 - k]);                           \
        }                                                                                          \
        UNROLLED(q, radix / 2) {                                                                   \
            T even = centre, odd = 0;                                                              \
            UNROLLED(k, radix / 2) {                                                               \
                T w = direction(radix, (q + 1) * (k + 1) % radix);                                 \
                even += sums[k] * w.x;                                                             \
                odd += differences[k] * w.y;                                                       \
            }                                                                                      \
            v[q + 1] = even + odd, v[radix - 1 - q] = even - odd;                                  \
        }                                                                                          \
    }

DEFINE_ODD_BUTTERFLY(3)
DEFINE_ODD_BUTTERFLY(5)
DEFINE_ODD_BUTTERFLY(7)

/* ---- Loads and stores ---- */

INLINE bool is_own_mirror(const fourier_pass *p, uint k) {
    return k == 0 || 2 * k == p->points;
}

INLINE T load_point(const fourier_pass *p, global const R *from, long start, uint k,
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

INLINE void store_point(const fourier_pass *p, global R *to, long start, uint k, T value,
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

/* Where a line's transform starts, and which of that transform's `spread` lines it is. */
INLINE long locate(const fourier_pass *p, const fourier_access *access, ulong line, uint *number) {
    ulong row = line / (ulong)p->inner, outer = row / p->spread;
    *number = (uint)(row - outer * p->spread);
    return access->offset + (long)outer * access->steps[0] +
           (long)(line - row * p->inner) * access->steps[2];
}
