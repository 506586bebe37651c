/* The start of every compiled loop's source. It includes nothing, so that it compiles quickly. */

typedef unsigned char boolean;
typedef signed char int8;
typedef short int16;
typedef int int32;
typedef long int64;
typedef unsigned char uint8;
typedef unsigned short uint16;
typedef unsigned int uint32;
typedef unsigned long uint64;
typedef float float32;
typedef double float64;
typedef struct {
    float x, y;
} complex64;
typedef struct {
    double x, y;
} complex128;

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define RARE(condition) __builtin_expect(!!(condition), 0)
#define HELP static inline __attribute__((always_inline))
#define STOP(number, faults)                                                                       \
    do {                                                                                           \
        run->check = number;                                                                       \
        run->fault = faults;                                                                       \
        goto stopped;                                                                              \
    } while (0)
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

/* About so many operations pass between two polls. */
enum { FUEL = 1 << 15 };

#define POLL()                                                                                     \
    do {                                                                                           \
        vcl_loop_status answer = run->poll(run);                                                   \
        if (answer == VCL_LOOP_RAISED)                                                             \
            goto raised;                                                                           \
        is_due |= answer == VCL_LOOP_STOPPED;                                                      \
        fuel = FUEL;                                                                               \
    } while (0)

/* It opens a brace. */
#define POLLED_IN_STRIPS(k, count)                                                                 \
    for (long k = 0; k < count;) {                                                                 \
        long k##_end = count - k > 1024 ? k + 1024 : count;                                        \
        if (RARE((fuel -= k##_end - k) < 0))                                                       \
            POLL();                                                                                \
        for (; k < k##_end; k++)

HELP vcl_block *take_block(vcl_loop_run *run, int expression, long bytes) {
    vcl_block *block = run->blocks[expression];
    while (block && (block->references || block->capacity < bytes))
        block = block->next;
    return block ? block : run->add_block(run, expression, bytes);
}

/* A bound of a slice, as Python clamps it. */
HELP long clamp_bound(long bound, long length, long step) {
    if (bound < 0)
        return bound + length < 0 ? -(step < 0) : bound + length;
    return bound >= length ? length - (step < 0) : bound;
}

/* It is negative if it is too large. */
HELP long count_range(long start, long stop, long step) {
    if (step > 0)
        return start < stop ? (long)(((uint64)stop - (uint64)start - 1) / (uint64)step + 1) : 0;
    return start > stop ? (long)(((uint64)start - (uint64)stop - 1) / -(uint64)step + 1) : 0;
}

/* GCC turns `0.0 - x` into `-x` where it sees that x is no negative zero, though x may be zero. */
#define HIDE(x)                                                                                    \
    ({                                                                                             \
        __auto_type hidden = (x);                                                                  \
        hidden;                                                                                    \
    })

/* GCC turns a conversion to an integer and back into `trunc`, which can give a negative zero. */
HELP long hide_integer(long value) {
    __asm__("" : "+r"(value));
    return value;
}

/* How many elements at the start of a mask are false, in whole words. */
HELP long count_blank(const boolean *mask, long most) {
    long count = 0;
    for (uint64 words[4]; count + 32 <= most; count += 32) {
        __builtin_memcpy(words, mask + count, 32);
        if (words[0] | words[1] | words[2] | words[3])
            break;
    }
    for (uint64 word; count + 8 <= most; count += 8) {
        __builtin_memcpy(&word, mask + count, 8);
        if (word)
            break;
    }
    return count;
}

/* Python's integers. Each says whether Python has to do it instead. */

HELP int raise_integer(long base, long exponent, long *power) {
    int overflows = exponent < 0;
    for (*power = 1; exponent > 0 && !overflows; exponent >>= 1) {
        overflows |= exponent & 1 && __builtin_mul_overflow(*power, base, power);
        overflows |= exponent > 1 && __builtin_mul_overflow(base, base, &base);
    }
    return overflows;
}

HELP int shift_integer(long value, long count, long *shifted) {
    *shifted = (long)((uint64)value << (count & 63));
    return (uint64)count > 63 || *shifted >> count != value;
}

HELP uint64 find_common_divisor(long first, long second) {
    uint64 a = first < 0 ? -(uint64)first : (uint64)first;
    for (uint64 b = second < 0 ? -(uint64)second : (uint64)second, rest; b; a = b, b = rest)
        rest = a % b;
    return a;
}

HELP int is_beyond_double(long value) {
    return (uint64)value + (1UL << 53) > 1UL << 54;
}

/* Python's complex numbers, where they differ from NumPy's. */

HELP complex128 multiply_complex(complex128 a, complex128 b) {
    return (complex128){a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

HELP complex128 divide_complex(complex128 a, complex128 b) {
    if (__builtin_fabs(b.x) >= __builtin_fabs(b.y)) {
        double ratio = b.y / b.x, divisor = b.x + b.y * ratio;
        return (complex128){(a.x + a.y * ratio) / divisor, (a.y - a.x * ratio) / divisor};
    }
    double ratio = b.x / b.y, divisor = b.x * ratio + b.y;
    return (complex128){(a.x * ratio + a.y) / divisor, (a.y * ratio - a.x) / divisor};
}

HELP complex128 raise_complex(complex128 base, long exponent) {
    complex128 power = {1, 0};
    for (; exponent > 0; exponent >>= 1, base = multiply_complex(base, base))
        if (exponent & 1)
            power = multiply_complex(power, base);
    return power;
}

/* NumPy's pairwise sum, with its bits; and a product of vectors, in a BLAS's manner. */
#define DEFINE_SUMS(T)                                                                             \
    static __attribute__((noinline)) T sum_many_##T(const T *a, long step, long count) {           \
        if (count > 128) {                                                                         \
            long half = count / 2 - count / 2 % 8;                                                 \
            return sum_many_##T(a, step, half) +                                                   \
                   sum_many_##T(a + half * step, step, count - half);                              \
        }                                                                                          \
        T s[8], total;                                                                             \
        long i = 8;                                                                                \
        for (int k = 0; k < 8; k++)                                                                \
            s[k] = a[k * step];                                                                    \
        for (; i + 8 <= count; i += 8)                                                             \
            for (int k = 0; k < 8; k++)                                                            \
                s[k] += a[(i + k) * step];                                                         \
        total = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));                 \
        for (; i < count; i++)                                                                     \
            total += a[i * step];                                                                  \
        return total;                                                                              \
    }                                                                                              \
    HELP T sum_##T(const T *a, long step, long count) {                                            \
        T total = 0;                                                                               \
        if (count >= 8)                                                                            \
            return total + sum_many_##T(a, step, count);                                           \
        for (long i = 0; i < count; i++)                                                           \
            total += a[i * step];                                                                  \
        return total;                                                                              \
    }                                                                                              \
    static __attribute__((noinline))                                                               \
    T dot_many_##T(const T *a, long a_step, const T *b, long b_step, long count) {                 \
        typedef T V __attribute__((vector_size(32), aligned(sizeof(T))));                          \
        enum { N = 32 / sizeof(T) };                                                               \
        T s[4] = {0};                                                                              \
        long i = 0;                                                                                \
        if (a_step == 1 && b_step == 1) {                                                          \
            V v[4] = {0};                                                                          \
            for (; i + 4 * N <= count; i += 4 * N)                                                 \
                for (int k = 0; k < 4; k++)                                                        \
                    v[k] += ((const V *)(a + i))[k] * ((const V *)(b + i))[k];                     \
            for (; i + N <= count; i += N)                                                         \
                v[0] += *(const V *)(a + i) * *(const V *)(b + i);                                 \
            v[0] = (v[0] + v[1]) + (v[2] + v[3]);                                                  \
            for (int k = 0; k < N; k++)                                                            \
                s[k % 4] += v[0][k];                                                               \
        }                                                                                          \
        for (; i + 4 <= count; i += 4)                                                             \
            for (int k = 0; k < 4; k++)                                                            \
                s[k] += a[(i + k) * a_step] * b[(i + k) * b_step];                                 \
        for (; i < count; i++)                                                                     \
            s[0] += a[i * a_step] * b[i * b_step];                                                 \
        return (s[0] + s[1]) + (s[2] + s[3]);                                                      \
    }                                                                                              \
    HELP T dot_##T(const T *a, long a_step, const T *b, long b_step, long count) {                 \
        T total = 0;                                                                               \
        if (count >= 8)                                                                            \
            return dot_many_##T(a, a_step, b, b_step, count);                                      \
        for (long i = 0; i < count; i++)                                                           \
            total += a[i * a_step] * b[i * b_step];                                                \
        return total;                                                                              \
    }

DEFINE_SUMS(float32)
DEFINE_SUMS(float64)

/* Whether the spans of two vectors meet. The steps are in bytes. */
HELP int overlap_vectors(const void *a, long a_step, const void *b, long b_step, long count) {
    long a_end = (long)a + (count - 1) * a_step, b_end = (long)b + (count - 1) * b_step;
    long a_low = a_step < 0 ? a_end : (long)a, a_high = a_step < 0 ? (long)a : a_end;
    long b_low = b_step < 0 ? b_end : (long)b, b_high = b_step < 0 ? (long)b : b_end;
    return count > 1 && a_low <= b_high && b_low <= a_high;
}
