/* A template: the loops for every dtype at one instruction set, which defines VECTOR_BYTES and
 * names the LOOP_TABLE. */

/* Unlike elementwise arithmetic, a matrix product may use fused multiply-adds. Vectors are
 * written out here, and GCC 12 must add none: its own read past the end of a strided complex row.
 */
#ifdef __clang__
#pragma clang fp contract(fast)
#else
#pragma GCC optimize("fp-contract=fast", "no-tree-vectorize")
#endif

#include <string.h>

#include "backends/blas/loops.h"
#include "base/numeric.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 4")

/* Eight sums in flight hide the latency of two multiply-add units. */
enum { TILE_ROWS = 4, TILE_VECTORS = 2 };

#define PLUS(x, y) ((x) | (y))
#define TIMES(x, y) ((x) & (y))
#define PARTS 1
#define PART uint8_t
#define TYPED(name) name##_bool
#include "backends/blas/loops_typed.h"
#undef PLUS
#undef TIMES

/* Signed integers use the unsigned loops: the bits are the same, and wrapping is defined. */
#define PLUS(x, y) ((x) + (y))
#define TIMES(x, y) ((x) * (y))
#define PART uint8_t
#define TYPED(name) name##_uint8
#include "backends/blas/loops_typed.h"
#define PART uint16_t
#define TYPED(name) name##_uint16
#include "backends/blas/loops_typed.h"
#define PART uint32_t
#define TYPED(name) name##_uint32
#include "backends/blas/loops_typed.h"
#define PART uint64_t
#define TYPED(name) name##_uint64
#include "backends/blas/loops_typed.h"
#define PART float
#define TYPED(name) name##_float32
#include "backends/blas/loops_typed.h"
#define PART double
#define TYPED(name) name##_float64
#include "backends/blas/loops_typed.h"

#undef PARTS
#define PARTS 2
#define PART float
#define TYPED(name) name##_complex64
#include "backends/blas/loops_typed.h"
#define PART double
#define TYPED(name) name##_complex128
#include "backends/blas/loops_typed.h"

const vcl_product_loops LOOP_TABLE[VCL_DTYPE_COUNT] = {
    [VCL_BOOL] = {by_panels_bool, by_dots_bool},
    [VCL_INT8] = {by_panels_uint8, by_dots_uint8},
    [VCL_INT16] = {by_panels_uint16, by_dots_uint16},
    [VCL_INT32] = {by_panels_uint32, by_dots_uint32},
    [VCL_INT64] = {by_panels_uint64, by_dots_uint64},
    [VCL_UINT8] = {by_panels_uint8, by_dots_uint8},
    [VCL_UINT16] = {by_panels_uint16, by_dots_uint16},
    [VCL_UINT32] = {by_panels_uint32, by_dots_uint32},
    [VCL_UINT64] = {by_panels_uint64, by_dots_uint64},
    [VCL_FLOAT32] = {by_panels_float32, by_dots_float32},
    [VCL_FLOAT64] = {by_panels_float64, by_dots_float64},
    [VCL_COMPLEX64] = {by_panels_complex64, by_dots_complex64},
    [VCL_COMPLEX128] = {by_panels_complex128, by_dots_complex128},
};
