/* The argument of the kernels in fourier*.cl, which the host fills in. */

/* What a pass does to each element as it loads it, in this order, and then as it stores it. An
 * inverse transform is a forward one between two swaps of the real and imaginary parts. */
enum {
    LOADS_REALS = 1,
    LOADS_HALF = 2,  /* Of a spectrum, whose other half is its mirror image. */
    LOADS_CHIRP = 4, /* No memory, but the filter of Bluestein's convolution. */
    SWAPS_FIRST = 8,
    CHIRPS_FIRST = 16, /* It also pads with zeros. */
    FILTERS = 32,      /* Multiplies by the filter's spectrum, and swaps. */

    CHIRPS_LAST = 64, /* After a swap. */
    SWAPS_LAST = 128,
    STORES_HALF = 256,
    STORES_REALS = 512,
};

/* In elements, along (outer, transformed, inner). */
typedef struct {
    int64_t offset, steps[3];
} fourier_access;

typedef struct {
    fourier_access from, to;
    int64_t lines, inner;
    uint64_t radices;
    /* A line has `length` points, which lie `spread` apart. Earlier passes have made transforms of
     * `done` points. */
    uint32_t length, spread, done;
    uint32_t points;     /* Of the user's transform. */
    uint32_t kept;       /* Later results are not stored. */
    uint32_t width_bits; /* A group takes 1 << width_bits lines. */
    uint32_t actions, unused;
} fourier_pass;
