/* What the host and a device share of a draw from PCG64. It is both C and OpenCL C.
 *
 * A unit is what one attempt at a number takes: a word for a float64, and half of one for a
 * float32. The stream is taken to begin one word early, with the half that the generator kept. */

enum { VCL_LEAP_BITS = 6, VCL_LEAP_LEVELS = 7, VCL_LAYERS = 256 };

/* A point this near the bell curve, relatively, is too close to call in float32. Rounding and a
 * device's exp use up less than half of it. */
#define VCL_WEDGE_DOUBT 1e-5F

typedef struct {
    uint64_t low, high;
} vcl_halves;

typedef struct {
    vcl_halves factor, term;
} vcl_leap;

/* A magnitude below its layer's limit gives itself times the width. Any other is in the tail, for
 * layer 0, or in the wedge between the layer's height and that of the one before. */
typedef struct {
    uint64_t limits[VCL_LAYERS], widths[VCL_LAYERS]; /* A width is the bits of a number. */
    float rough_widths[VCL_LAYERS], heights[VCL_LAYERS];
} vcl_layers;

/* What all the draws with one increment have in common. */
typedef struct {
    vcl_leap leaps[VCL_LEAP_LEVELS][1 << VCL_LEAP_BITS]; /* By the place and value of a digit. */
    vcl_layers layers[2];                                /* For float32 and float64. */
} vcl_stream;

/* Where a draw of uniforms begins. */
typedef struct {
    vcl_halves state;
    uint64_t first; /* The first word, with the number of the first unit as its lower half. */
} vcl_start;

/* The same for normals, with their scaling. */
typedef struct {
    vcl_halves state;
    uint64_t first_word, first_unit;
    uint64_t shift, scale; /* The bits of float64s. */
} vcl_seed;

/* What normal begins at this unit of the word, which was given on reaching the state? */
typedef struct {
    vcl_halves state;
    uint64_t word, is_upper;
} vcl_question;

typedef struct {
    uint64_t bits, units;
} vcl_answer;
