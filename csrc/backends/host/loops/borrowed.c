/* NumPy's loops in the place of ours. With AVX-512 it has some that are quicker than libmvec's, on
 * every kind of argument, and they give its very bits. */
#include <string.h>

#include "backends/host/loops/table.h"
#include "base/numeric.h"

enum { BLOCK_BYTES = 4096, GAP = 16 };

typedef struct {
    char before[GAP];
    double elements[BLOCK_BYTES / sizeof(double)];
    char after[GAP];
} room;

static vcl_strided_loop borrowed[VCL_OP_COUNT][VCL_DTYPE_COUNT];

/* NumPy takes a scalar path, with other bits, for a uniform exponent, and in some releases for an
 * output that only touches an input. So those get room of their own. */
static void run(vcl_op op, vcl_dtype dtype, char *out, const void *const *inputs, unsigned uniform,
                int64_t count) {
    const intptr_t size = vcl_dtype_size(dtype), steps[] = {size, size, size};
    const int64_t most = BLOCK_BYTES / size;
    int arity = vcl_ops[op].arity;
    room repeated[2], results;
    for (int k = 0; k < arity; k++)
        if (uniform >> k & 1)
            vcl_loops->cast[dtype][dtype](repeated[k].elements, &inputs[k], 1,
                                          vcl_min(most, count));
    for (int64_t done = 0; done < count; done += most) {
        intptr_t block = vcl_min(most, count - done);
        char *operands[3], *to = out + done * size;
        bool touches = false;
        for (int k = 0; k < arity; k++) {
            operands[k] =
                uniform >> k & 1 ? (char *)repeated[k].elements : (char *)inputs[k] + done * size;
            touches |= operands[k] + block * size == to || to + block * size == operands[k];
        }
        operands[arity] = touches ? (char *)results.elements : to;
        borrowed[op][dtype].run(operands, &block, steps, borrowed[op][dtype].data);
        if (touches)
            memcpy(to, results.elements, (size_t)(block * size));
    }
}

/* Those where libmvec's lose by half or more in benchmarks/special_values.py, on a Zen 5.
 * Not float32's log10, since NumPy's misses 3 for 1000. */
// clang-format off
#define EACH_LOOP(X)                                                                               \
    X(POW, 32) X(TANH, 32) X(ATAN, 32) X(CBRT, 32) X(LOG, 32) X(LOG2, 32) X(ASIN, 32)              \
    X(POW, 64) X(TANH, 64) X(ATAN, 64) X(CBRT, 64) X(LOG, 64) X(LOG2, 64) X(LOG10, 64)
// clang-format on

#define DEFINE_LOOP(ID, bits)                                                                      \
    static void run_##ID##bits(void *out, const void *const *inputs, unsigned uniform,             \
                               int64_t count) {                                                    \
        run(VCL_OP_##ID, VCL_FLOAT##bits, out, inputs, uniform, count);                            \
    }
EACH_LOOP(DEFINE_LOOP)

void vcl_loops_borrow(vcl_loop_table *table, vcl_loop_lender find) {
#define INSTALL(ID, bits)                                                                          \
    if (find(VCL_OP_##ID, VCL_FLOAT##bits, &borrowed[VCL_OP_##ID][VCL_FLOAT##bits]))               \
        table->op[VCL_OP_##ID][VCL_FLOAT##bits] = run_##ID##bits;
    EACH_LOOP(INSTALL)
}
