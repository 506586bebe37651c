/* A pass that is compiled for its length. Each item keeps its butterflies in registers: the first
 * stage loads them from global memory, and the last stores them there. Local memory only carries the
 * points from one stage to the next, by decimation in time.
 *
 * Defined before this: fourier_common.cl; LENGTH; WIDTH lines to a group, ITEMS to a line, and at
 * most HELD points to an item; ACTIONS, other than swaps; HAS_INNER, HAS_SPREAD and HAS_TURNS, for
 * the arguments that are not 1; PITCH and GAP_BITS, which lay out local memory; IS_SPLIT, if that has
 * room for only one part of each point; FIRST_RADIX and LAST_RADIX; and LATER_STAGES, with a STAGE
 * for each after the first. */

#define LOADS_ACROSS (HAS_INNER || HAS_SPREAD)
#define STORES_ACROSS (HAS_INNER || HAS_TURNS)

/* An item's line, and its place among that line's items. Neighbouring items take what is
 * neighbouring in memory: the same points of several lines, or else several points of one. */
typedef struct {
    uint line, item;
} seat;

INLINE seat seat_of(bool goes_across) {
    uint id = get_local_id(0);
    seat own = {goes_across ? id % WIDTH : id / ITEMS, goes_across ? id / WIDTH : id % ITEMS};
    return own;
}

/* Runs the code for each of an item's butterflies, with its number `j` and its points `v`. */
#define FOR_BUTTERFLIES(own, radix, code)                                                          \
    UNROLLED(b, (LENGTH / radix + ITEMS - 1) / ITEMS) {                                            \
        uint j = own.item + b * ITEMS;                                                             \
        T *v = held + b * radix;                                                                   \
        if ((b + 1) * ITEMS <= LENGTH / radix || j < LENGTH / radix) {                             \
            code;                                                                                  \
        }                                                                                          \
    }

/* Multiplies point q by the root at q * step. Looking one up is dearer than a product, so that is
 * done only where q is a power of two. A product with 1 would make NaN of an infinity. */
#define TURN(radix, table, is_short, step)                                                         \
    if (step) {                                                                                    \
        T w[radix];                                                                                \
        UNROLLED(q, radix) if (q) {                                                                \
            uint rest = q & (q - 1);                                                               \
            w[q] = rest       ? times(w[rest], w[q - rest])                                        \
                   : is_short ? table[q * (step)]                                                  \
                              : root(table, q * (step));                                           \
            v[q] = times(v[q], w[q]);                                                              \
        }                                                                                          \
    }

#define AT(own, i) (own.line * PITCH + (i) + ((i) >> GAP_BITS))

/* The stage before had the radix `last`, and began with transforms of `done` points. */
#define EXCHANGE(last, done, radix, part, is_first)                                                \
    if (!(is_first))                                                                               \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
    FOR_BUTTERFLIES(holder, last, uint first = j / done * (done * last) + j % done;                \
                    UNROLLED(q, last) tile[AT(holder, first + q * done)] = v[q] part)              \
    /* A lone pass may be in place. */                                                             \
    barrier(CLK_LOCAL_MEM_FENCE | (is_first ? CLK_GLOBAL_MEM_FENCE : 0));                          \
    FOR_BUTTERFLIES(storer, radix,                                                                 \
                    UNROLLED(q, radix) v[q] part = tile[AT(storer, j + q * (LENGTH / radix))])

#if IS_SPLIT
typedef R exchanged;
#define EXCHANGE_ALL(last, done, radix)                                                            \
    EXCHANGE(last, done, radix, .x, done == 1) EXCHANGE(last, done, radix, .y, false)
#else
typedef T exchanged;
#define EXCHANGE_ALL(last, done, radix) EXCHANGE(last, done, radix, .xy, done == 1)
#endif

#define BUTTERFLY(radix) butterfly##radix(v)

#define STAGE(last, done, radix)                                                                   \
    EXCHANGE_ALL(last, done, radix)                                                                \
    holder = storer;                                                                               \
    FOR_BUTTERFLIES(storer, radix,                                                                 \
                    uint step = j % (done * last) * (LENGTH / (done * last * radix));              \
                    TURN(radix, roots, LENGTH <= FINE_ROOTS, step) BUTTERFLY(radix))

/* Earlier passes leave point r to be multiplied by the root at r * turn. */
#define FIRST_STAGE(radix)                                                                         \
    FOR_BUTTERFLIES(holder, radix,                                                                 \
                    UNROLLED(q, radix) v[q] =                                                      \
                        load_point(&p, from, start, number + (j + q * (LENGTH / radix)) * p.spread,\
                                   chirps, filter))                                                \
    FOR_BUTTERFLIES(holder, radix,                                                                 \
                    TURN(radix, turns, false, LENGTH / radix * turn)                               \
                    if (j && turn) {                                                               \
                        T common = root(turns, j * turn);                                          \
                        UNROLLED(q, radix) v[q] = times(v[q], common);                             \
                    }                                                                              \
                    BUTTERFLY(radix))

PASS_KERNEL {
    local exchanged tile[WIDTH * PITCH];
    fourier_pass p = given;
    p.length = LENGTH;
    p.actions = ACTIONS | (given.actions & (SWAPS_FIRST | SWAPS_LAST));
    p.inner = HAS_INNER ? given.inner : 1;
    p.spread = HAS_SPREAD ? given.spread : 1;
    p.done = HAS_TURNS ? given.done : 1;
    seat holder = seat_of(LOADS_ACROSS);
    const seat storer = seat_of(FIRST_RADIX == LENGTH ? LOADS_ACROSS : STORES_ACROSS);
    ulong first_line = (ulong)GROUP_ID * WIDTH;
    uint number;

    T held[HELD];
    UNROLLED(i, HELD) held[i] = 0;
    if (first_line + holder.line < (ulong)p.lines) {
        long start = locate(&p, &p.from, first_line + holder.line, &number);
        uint turn = number % p.done * (p.spread / p.done);
        FIRST_STAGE(FIRST_RADIX)
    }

    LATER_STAGES

    if (first_line + storer.line < (ulong)p.lines) {
        long start = locate(&p, &p.to, first_line + storer.line, &number);
        uint within = number % p.done, first = (number - within) * LENGTH + within;
        FOR_BUTTERFLIES(storer, LAST_RADIX, UNROLLED(q, LAST_RADIX) {
            uint k = first + (j + q * (LENGTH / LAST_RADIX)) * p.done;
            if (!(ACTIONS & (STORES_HALF | CHIRPS_LAST)) || k < p.kept)
                store_point(&p, to, start, k, v[q], chirps, scale);
        })
    }
    CHECK_LOOPS
}
