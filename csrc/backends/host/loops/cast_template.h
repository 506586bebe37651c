/* The casts from one dtype to all thirteen, as NumPy's astype does them. */

#if KIND == KIND_COMPLEX
#define REAL_PART a.x
#define IMAGINARY_PART a.y
#define AS_INTEGER(helper) JOIN(helper_##helper##_, PART_NAME)(a.x)
#elif KIND == KIND_REAL
#define REAL_PART a
#define IMAGINARY_PART 0
#define AS_INTEGER(helper) HELPER(helper)(a)
#else
#define REAL_PART a
#define IMAGINARY_PART 0
#define AS_INTEGER(helper) a
#endif

#if defined(IS_64_BITS) && VECTOR_BYTES == 32
#define AS_DOUBLE wide_to_double((uint64_t)a, DTYPE == VCL_INT64)
#else
#define AS_DOUBLE (double)REAL_PART
#endif

#define EACH_CAST(X)                                                                               \
    X(BOOL, uint8_t, (REAL_PART != 0) | (IMAGINARY_PART != 0))                                     \
    X(INT8, int8_t, (int8_t)AS_INTEGER(to_int32))                                                  \
    X(INT16, int16_t, (int16_t)AS_INTEGER(to_int32))                                               \
    X(INT32, int32_t, (int32_t)AS_INTEGER(to_int32))                                               \
    X(INT64, int64_t, (int64_t)AS_INTEGER(to_int64))                                               \
    X(UINT8, uint8_t, (uint8_t)AS_INTEGER(to_int32))                                               \
    X(UINT16, uint16_t, (uint16_t)AS_INTEGER(to_int32))                                            \
    X(UINT32, uint32_t, (uint32_t)AS_INTEGER(to_int64))                                            \
    X(UINT64, uint64_t, (uint64_t)AS_INTEGER(to_uint64))                                           \
    X(FLOAT32, float, (float)REAL_PART)                                                            \
    X(FLOAT64, double, AS_DOUBLE)                                                                  \
    X(COMPLEX64, complex64, ((complex64){(float)REAL_PART, (float)IMAGINARY_PART}))                \
    X(COMPLEX128, complex128, ((complex128){(double)REAL_PART, (double)IMAGINARY_PART}))

#define DEFINE_CAST(TO, OUT, expression)                                                           \
    static inline OUT TYPED(scalar_to_##TO)(T a) {                                                 \
        return expression;                                                                         \
    }                                                                                              \
    DEFINE_LOOP_1(TYPED(loop_to_##TO), OUT, TYPED(scalar_to_##TO), false)
EACH_CAST(DEFINE_CAST)

/* From an integer, the cast to a signed type is the cast to its unsigned twin. */
#define INSTALL_CAST(TO, OUT, expression)                                                          \
    if (KIND >= KIND_REAL || VCL_##TO < VCL_INT8 || VCL_##TO > VCL_INT64)                          \
        table->cast[DTYPE][VCL_##TO] = TYPED(loop_to_##TO);

static void TYPED(install_casts)(vcl_loop_table *table) {
    EACH_CAST(INSTALL_CAST)
}

#undef REAL_PART
#undef IMAGINARY_PART
#undef AS_INTEGER
#undef AS_DOUBLE
