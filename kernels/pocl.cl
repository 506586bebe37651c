/* Ways round PoCL's vector functions, where one lane can spoil another. */
#ifdef POCL_DEVICE_ADDRESS_BITS
/* sin, cos or tan of a float vector. If one lane is huge, PoCL reduces every lane by its method for
 * huge arguments, which is wrong for small ones. So the two kinds are computed apart. */
#define IS_MODEST(x) (fabs(x) < 0x1p22f)
#define PERIODIC(f, x)                                                                             \
    (IS_MODEST(x) ? f(fmin(fmax(x, -0x1p22f), 0x1p22f)) : all(IS_MODEST(x)) ? x : f(x))
/* pow or fmod of doubles. With AVX-512, a special value in one of eight lanes gives its neighbour
 * a wrong answer, and can keep fmod going for minutes. */
#define BY_FOURS8(f, a, b) (double8)(f(a.lo, b.lo), f(a.hi, b.hi))
#define BY_FOURS16(f, a, b) (double16)(BY_FOURS8(f, a.lo, b.lo), BY_FOURS8(f, a.hi, b.hi))
#else
#define PERIODIC(f, x) f(x)
#define BY_FOURS8(f, a, b) f(a, b)
#define BY_FOURS16(f, a, b) f(a, b)
#endif
