/* sin, cos or tan of a float vector. If one lane is huge, PoCL reduces every lane by its method for
 * huge arguments, which is wrong for small ones. So the two kinds are computed apart. */
#ifdef POCL_DEVICE_ADDRESS_BITS
#define IS_MODEST(x) (fabs(x) < 0x1p22f)
#define PERIODIC(f, x)                                                                             \
    (IS_MODEST(x) ? f(fmin(fmax(x, -0x1p22f), 0x1p22f)) : all(IS_MODEST(x)) ? x : f(x))
#else
#define PERIODIC(f, x) f(x)
#endif
