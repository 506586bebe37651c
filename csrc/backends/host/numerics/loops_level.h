/* The loops for one instruction set. Include having defined VECTOR_BYTES and LOOP_TABLE. */
#include <math.h>
#include <string.h>

#include "backends/host/numerics/numerics.h"
#include "base/numeric.h"
#include "ir/kinds/numerics.h"

#define INLINE __attribute__((always_inline)) static inline

#include "backends/host/numerics/interp_loop.h"
#include "backends/host/numerics/matrices_loop.h"

#define T float
#define TYPED(name) name##_float32
#include "backends/host/numerics/correlate_loop.h"
#define T double
#define TYPED(name) name##_float64
#include "backends/host/numerics/correlate_loop.h"
#define T uint64_t
#define TYPED(name) name##_int64
#include "backends/host/numerics/correlate_loop.h"

static void correlate(const vcl_task *task, void *const *data, int64_t first, int64_t end) {
    switch (task->accesses[0].dtype) {
    case VCL_FLOAT32: correlate_float32(task, data, first, end); break;
    case VCL_FLOAT64: correlate_float64(task, data, first, end); break;
    default: correlate_int64(task, data, first, end);
    }
}

const vcl_numerics_loops LOOP_TABLE = {interp, correlate, matrices};
