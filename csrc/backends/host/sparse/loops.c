#include "backends/host/sparse/product.h"
#include "base/numeric.h"

#define INLINE __attribute__((always_inline)) static inline

/* So many sums stay in registers. */
enum { MOST_COLUMNS = 8 };

/* A matrix is read once, so it should not push the vectors out of the cache. This leaves the
 * buffer near its end, which a prefetch may do but a pointer not. */
INLINE void fetch_ahead(const char *elements, int64_t entry, size_t size) {
    enum { ENTRIES_AHEAD = 512 }; /* With 128, a product took a third longer on Zen 5. */
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch((const void *)((uintptr_t)elements + (entry + ENTRIES_AHEAD) * size), 0, 0);
}

#define R uint64_t
#define PARTS 1
#define NAMED(f) f##_int64
#include "backends/host/sparse/loops_indexed.h"
#define R float
#define PARTS 1
#define NAMED(f) f##_float32
#include "backends/host/sparse/loops_indexed.h"
#define R double
#define PARTS 1
#define NAMED(f) f##_float64
#include "backends/host/sparse/loops_indexed.h"
#define R float
#define PARTS 2
#define NAMED(f) f##_complex64
#include "backends/host/sparse/loops_indexed.h"
#define R double
#define PARTS 2
#define NAMED(f) f##_complex128
#include "backends/host/sparse/loops_indexed.h"

static const vcl_sparse_product_loops *const loops[VCL_DTYPE_COUNT] = {
    [VCL_INT64] = loops_int64,           [VCL_FLOAT32] = loops_float32,
    [VCL_FLOAT64] = loops_float64,       [VCL_COMPLEX64] = loops_complex64,
    [VCL_COMPLEX128] = loops_complex128,
};

static const char *start_of(const vcl_access *access, const vcl_memory *memory) {
    return (const char *)memory[access->buffer] + access->offset * vcl_dtype_size(access->dtype);
}

vcl_sparse_tables vcl_sparse_tables_of(const vcl_task *task, const vcl_memory *memory, int slot,
                                       int64_t pitch) {
    const vcl_access *at = &task->accesses[slot], *dense = &at[VCL_SPARSE_DENSE];
    return (vcl_sparse_tables){
        .loops = &loops[dense->dtype][at[VCL_SPARSE_INDICES].dtype == VCL_INT64],
        .dense = memory[dense->buffer],
        .indices = start_of(&at[VCL_SPARSE_INDICES], memory),
        .values = start_of(&at[VCL_SPARSE_VALUES], memory),
        .dense_count = dense->offset + vcl_sparse_room(task, dense),
        .entries = vcl_sparse_entries(task, slot),
        .pitch = pitch,
    };
}
