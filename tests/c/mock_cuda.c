/* Stand-ins for the CUDA driver, cuBLAS, cuFFT and cuSOLVER, and for OpenCL's import of their
 * memory. They compute on the host, as plainly as can be, and abort at any use that the real ones
 * forbid. */
#include <complex.h>
#include <dlfcn.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backends/opencl/api.h"
#include "backends/opencl/cuda/api.h"

#define DRIVER(name, parameters) unsigned name parameters;
#define LIBRARY(owner, name, parameters) unsigned name parameters;
#include "backends/opencl/cuda/cuda.def"

#define REQUIRE(fact) ((fact) ? (void)0 : (fprintf(stderr, "%s: %s\n", __func__, #fact), abort()))

enum { MOST_MAPPINGS = 256, MOST_PLANS = 64, WORK_BYTES = 1000, REFUSED_LENGTH = 26 };

/* For the tests. */
int mock_live_plans, mock_is_wrong;

/* ---- The driver ---- */

static _Thread_local int depth; /* Of the stack of contexts. */
static char the_context, the_stream;
static struct {
    char *_Atomic start;
    size_t bytes;
} mappings[MOST_MAPPINGS];

static void *on_device(const void *start, size_t bytes, size_t alignment) {
    bool is_mapped = false;
    for (int i = 0; i < MOST_MAPPINGS; i++)
        is_mapped |= mappings[i].start && (const char *)start >= mappings[i].start &&
                     (const char *)start + bytes <= mappings[i].start + mappings[i].bytes;
    REQUIRE(depth > 0 && is_mapped && (uintptr_t)start % alignment == 0);
    return (void *)start;
}

unsigned cuInit(unsigned flags) {
    return flags;
}
unsigned cuDeviceGet(int *device, int number) {
    return (unsigned)(*device = number);
}
unsigned cuDeviceGetUuid_v2(struct CUuuid_st *id, int device) {
    return memset(id, 7, sizeof *id), 0;
}
unsigned cuDevicePrimaryCtxRetain(struct CUctx_st **context, int device) {
    return *context = (void *)&the_context, 0;
}
unsigned cuCtxPushCurrent_v2(struct CUctx_st *context) {
    return depth++, (void *)context != &the_context;
}
unsigned cuCtxPopCurrent_v2(struct CUctx_st **context) {
    return REQUIRE(depth-- > 0), 0;
}
unsigned cuStreamCreate(struct CUstream_st **stream, unsigned flags) {
    return *stream = (void *)&the_stream, !depth;
}
unsigned cuStreamSynchronize(struct CUstream_st *stream) {
    return !depth || (void *)stream != &the_stream;
}
unsigned cuMemGetAllocationGranularity(size_t *bytes, const struct CUmemAllocationProp_st *of,
                                       unsigned option) {
    return *bytes = 2 << 20, 0;
}

unsigned cuMemCreate(unsigned long long *file, size_t bytes,
                     const struct CUmemAllocationProp_st *as, unsigned long long flags) {
    *file = (unsigned long long)memfd_create("mock", 0);
    return (unsigned)ftruncate((int)*file, (off_t)bytes);
}

unsigned cuMemRelease(unsigned long long file) {
    return (unsigned)close((int)file);
}
unsigned cuMemExportToShareableHandle(void *to, unsigned long long file, unsigned type,
                                      unsigned long long flags) {
    return (*(int *)to = dup((int)file)) < 0;
}

unsigned cuMemAddressReserve(unsigned long long *address, size_t bytes, size_t alignment,
                             unsigned long long hint, unsigned long long flags) {
    *address = (uintptr_t)mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return 0;
}

unsigned cuMemAddressFree(unsigned long long address, size_t bytes) {
    return (unsigned)munmap((void *)address, bytes);
}

unsigned cuMemMap(unsigned long long address, size_t bytes, size_t offset, unsigned long long file,
                  unsigned long long flags) {
    int i = 0;
    while (mappings[i].start)
        REQUIRE(++i < MOST_MAPPINGS);
    mappings[i].bytes = bytes;
    mappings[i].start =
        mmap((void *)address, bytes, PROT_NONE, MAP_SHARED | MAP_FIXED, (int)file, 0);
    return 0;
}

unsigned cuMemUnmap(unsigned long long address, size_t bytes) {
    for (int i = 0; i < MOST_MAPPINGS; i++)
        if (mappings[i].start == (char *)address)
            mappings[i].start = NULL;
    return 0;
}

unsigned cuMemSetAccess(unsigned long long address, size_t bytes,
                        const struct CUmemAccessDesc_st *access, size_t count) {
    return (unsigned)mprotect((void *)address, bytes, PROT_READ | PROT_WRITE);
}

/* PoCL computes in the memory that it is given. */
cl_mem clCreateBufferWithProperties(cl_context context, const cl_ulong *properties, cl_ulong flags,
                                    size_t bytes, void *host, cl_int *error) {
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD);
    __typeof__(vcl_cl.CreateBuffer) create = dlsym(loader, "clCreateBuffer");
    host = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, (int)properties[1], 0);
    close((int)properties[1]);
    return create(context, flags | CL_MEM_USE_HOST_PTR, bytes, host, error);
}

/* ---- Elements ---- */

typedef double complex number;

static size_t size_of(unsigned type) {
    return (type % 2 ? sizeof(double) : sizeof(float)) * (type >= CUDA_C_32F ? 2 : 1);
}

static number get(const void *data, unsigned type, int64_t i) {
    switch (type) {
    case CUDA_R_32F: return ((const float *)data)[i];
    case CUDA_R_64F: return ((const double *)data)[i];
    case CUDA_C_32F: return ((const float complex *)data)[i];
    default: return ((const number *)data)[i];
    }
}

static void set(void *data, unsigned type, int64_t i, number value) {
    value += mock_is_wrong;
    switch (type) {
    case CUDA_R_32F: ((float *)data)[i] = (float)creal(value); break;
    case CUDA_R_64F: ((double *)data)[i] = creal(value); break;
    case CUDA_C_32F: ((float complex *)data)[i] = (float complex)value; break;
    default: ((number *)data)[i] = value;
    }
}

static void check_matrix(const void *data, unsigned type, int64_t rows, int64_t columns,
                         int64_t leading) {
    REQUIRE(rows > 0 && columns > 0 && leading >= rows);
    on_device(data, (size_t)((columns - 1) * leading + rows) * size_of(type), size_of(type));
}

/* ---- cuBLAS ---- */

unsigned cublasCreate_v2(struct cublasContext **handle) {
    return *handle = malloc(1), !depth;
}
unsigned cublasDestroy_v2(struct cublasContext *handle) {
    return free(handle), 0;
}
unsigned cublasSetStream_v2(struct cublasContext *handle, struct CUstream_st *stream) {
    return cuStreamSynchronize(stream);
}

unsigned cublasGemmEx_64(struct cublasContext *handle, unsigned turns_a, unsigned turns_b,
                         int64_t m, int64_t n, int64_t k, const void *alpha, const void *a,
                         unsigned type, int64_t lda, const void *b, unsigned b_type, int64_t ldb,
                         const void *beta, void *c, unsigned c_type, int64_t ldc,
                         unsigned precision, int algorithm) {
    check_matrix(a, type, turns_a ? k : m, turns_a ? m : k, lda);
    check_matrix(b, type, turns_b ? n : k, turns_b ? k : n, ldb);
    check_matrix(c, type, m, n, ldc);
    for (int64_t j = 0; j < n; j++) {
        for (int64_t i = 0; i < m; i++) {
            number sum = 0, kept = get(beta, type, 0);
            for (int64_t p = 0; p < k; p++)
                sum += get(a, type, turns_a ? p + i * lda : i + p * lda) *
                       get(b, type, turns_b ? j + p * ldb : p + j * ldb);
            kept = kept ? kept * get(c, type, i + j * ldc) : 0;
            set(c, type, i + j * ldc, get(alpha, type, 0) * sum + kept);
        }
    }
    return 0;
}

unsigned cublasGemmStridedBatchedEx_64(struct cublasContext *handle, unsigned turns_a,
                                       unsigned turns_b, int64_t m, int64_t n, int64_t k,
                                       const void *alpha, const void *a, unsigned type, int64_t lda,
                                       long long a_step, const void *b, unsigned b_type,
                                       int64_t ldb, long long b_step, const void *beta, void *c,
                                       unsigned c_type, int64_t ldc, long long c_step,
                                       int64_t count, unsigned precision, int algorithm) {
    for (int64_t at = 0; count-- > 0; at += (int64_t)size_of(type))
        cublasGemmEx_64(handle, turns_a, turns_b, m, n, k, alpha, (const char *)a + at * a_step,
                        type, lda, (const char *)b + at * b_step, type, ldb, beta,
                        (char *)c + at * c_step, type, ldc, precision, algorithm);
    return 0;
}

/* ---- cuFFT ---- */

typedef struct {
    bool is_live, allocates, has_stream;
    unsigned type;
    int rank;
    long long lengths[3], stride, distance, batch; /* The distance is 0 between dense rows. */
    void *work;
} plan;

static plan plans[MOST_PLANS];

unsigned cufftCreate(int *handle) {
    for (*handle = 0; plans[*handle].is_live;)
        REQUIRE(++*handle < MOST_PLANS);
    plans[*handle] = (plan){.is_live = true, .allocates = true};
    return mock_live_plans++, !depth;
}

unsigned cufftDestroy(int handle) {
    REQUIRE(depth && plans[handle].is_live);
    return mock_live_plans--, plans[handle].is_live = false;
}

unsigned cufftSetAutoAllocation(int handle, int allocates) {
    return plans[handle].allocates = allocates, 0;
}
unsigned cufftSetStream(int handle, struct CUstream_st *stream) {
    return plans[handle].has_stream = true, cuStreamSynchronize(stream);
}
unsigned cufftSetWorkArea(int handle, void *work) {
    return plans[handle].work = work, 0;
}

unsigned cufftMakePlanMany64(int handle, int rank, long long *lengths, long long *in,
                             long long stride, long long distance, long long *out,
                             long long out_stride, long long out_distance, unsigned type,
                             long long batch, size_t *work_bytes) {
    plan *made = &plans[handle];
    size_t bytes = (size_t)rank * sizeof *lengths;
    REQUIRE(depth && made->is_live && !made->allocates && rank <= 3 && !in == !out);
    REQUIRE(!in ||
            (!memcmp(in, lengths, bytes) && !memcmp(out, lengths, bytes) && stride == out_stride &&
             distance == out_distance && (type == CUFFT_C2C || type == CUFFT_Z2Z)));
    *made = (plan){true,
                   .type = type,
                   .rank = rank,
                   .stride = in ? stride : 1,
                   .distance = in ? distance : 0,
                   .batch = batch};
    memcpy(made->lengths, lengths, bytes);
    *work_bytes = WORK_BYTES;
    return lengths[0] == REFUSED_LENGTH ? 8 : 0;
}

static void transform_axis(number *data, int64_t points, int64_t length, int64_t inner, int sign) {
    number roots[length], line[length];
    for (int64_t k = 0; k < length; k++)
        roots[k] = cexp(sign * 2 * M_PI * I * (double)k / (double)length);
    for (int64_t i = 0; i < points / length; i++) {
        number *first = data + i / inner * inner * length + i % inner;
        for (int64_t k = 0; k < length; k++)
            line[k] = first[k * inner];
        for (int64_t k = 0; k < length; k++) {
            first[k * inner] = 0;
            for (int64_t j = 0; j < length; j++)
                first[k * inner] += line[j] * roots[j * k % length];
        }
    }
}

static unsigned transform(int handle, unsigned type, void *from, unsigned from_type, void *to,
                          unsigned to_type, int sign) {
    const plan *own = &plans[handle];
    REQUIRE(own->is_live && own->has_stream && own->type == type);
    memset(on_device(own->work, WORK_BYTES, 256), 255, WORK_BYTES);
    bool gives_reals = to_type < CUDA_C_32F;
    REQUIRE(!gives_reals || own->rank == 1);
    int64_t points = 1, length = own->lengths[own->rank - 1];
    for (int axis = 0; axis < own->rank; axis++)
        points *= own->lengths[axis];
    int64_t rows = points / length, read = gives_reals ? length / 2 + 1 : length;
    int64_t written = from_type < CUDA_C_32F ? length / 2 + 1 : length;
    size_t from_bytes = (size_t)(own->batch * rows * read) * size_of(from_type);
    on_device(from, from_bytes, size_of(from_type | CUDA_C_32F));
    on_device(to, (size_t)(own->batch * rows * written) * size_of(to_type),
              size_of(to_type | CUDA_C_32F));
    number *data = malloc((size_t)points * sizeof *data);
    for (int64_t each = 0; each < own->batch; each++) {
        int64_t first = each * (own->distance ? own->distance : rows * read);
        for (int64_t i = 0; i < points; i++)
            data[i] = i % length < read ? get(from, from_type, first + i * own->stride)
                                        : conj(data[length - i]);
        if (gives_reals) /* What these imaginary parts do is not defined. */
            data[0] += cimag(data[0]) + cimag(data[length / 2]);
        for (int64_t axis = own->rank - 1, inner = 1; axis >= 0; inner *= own->lengths[axis--])
            transform_axis(data, points, own->lengths[axis], inner, sign);
        first = each * (own->distance ? own->distance : rows * written);
        for (int64_t i = 0; i < rows * written; i++)
            set(to, to_type, first + i * own->stride, data[i / written * length + i % written]);
    }
    if (gives_reals)
        memset(from, 255, from_bytes);
    free(data);
    return 0;
}

unsigned cufftExecC2C(int handle, struct float2 *from, struct float2 *to, int sign) {
    return transform(handle, CUFFT_C2C, from, CUDA_C_32F, to, CUDA_C_32F, sign);
}
unsigned cufftExecR2C(int handle, float *from, struct float2 *to) {
    return transform(handle, CUFFT_R2C, from, CUDA_R_32F, to, CUDA_C_32F, -1);
}
unsigned cufftExecC2R(int handle, struct float2 *from, float *to) {
    return transform(handle, CUFFT_C2R, from, CUDA_C_32F, to, CUDA_R_32F, 1);
}
unsigned cufftExecZ2Z(int handle, struct double2 *from, struct double2 *to, int sign) {
    return transform(handle, CUFFT_Z2Z, from, CUDA_C_64F, to, CUDA_C_64F, sign);
}
unsigned cufftExecD2Z(int handle, double *from, struct double2 *to) {
    return transform(handle, CUFFT_D2Z, from, CUDA_R_64F, to, CUDA_C_64F, -1);
}
unsigned cufftExecZ2D(int handle, struct double2 *from, double *to) {
    return transform(handle, CUFFT_Z2D, from, CUDA_C_64F, to, CUDA_R_64F, 1);
}

/* ---- cuSOLVER ---- */

#define HANDLES struct cusolverDnContext *handle, struct cusolverDnParams *parameters

unsigned cusolverDnCreate(struct cusolverDnContext **handle) {
    return *handle = malloc(1), !depth;
}
unsigned cusolverDnDestroy(struct cusolverDnContext *handle) {
    return free(handle), 0;
}
unsigned cusolverDnSetStream(struct cusolverDnContext *handle, struct CUstream_st *stream) {
    return cuStreamSynchronize(stream);
}
unsigned cusolverDnCreateParams(struct cusolverDnParams **parameters) {
    return *parameters = malloc(1), 0;
}
unsigned cusolverDnDestroyParams(struct cusolverDnParams *parameters) {
    return free(parameters), 0;
}

unsigned cusolverDnXgetrf_bufferSize(HANDLES, int64_t m, int64_t n, unsigned type, const void *a,
                                     int64_t lda, unsigned computed, size_t *device_bytes,
                                     size_t *host_bytes) {
    check_matrix(a, type, m, n, lda);
    *device_bytes = *host_bytes = WORK_BYTES;
    return !handle || !parameters || type != computed;
}

unsigned cusolverDnXpotrf_bufferSize(HANDLES, unsigned half, int64_t n, unsigned type,
                                     const void *a, int64_t lda, unsigned computed,
                                     size_t *device_bytes, size_t *host_bytes) {
    return cusolverDnXgetrf_bufferSize(handle, parameters, n, n, type, a, lda, computed,
                                       device_bytes, host_bytes);
}

static void use_areas(void *device, size_t device_bytes, void *host, size_t host_bytes,
                      int *verdict) {
    REQUIRE(device_bytes == WORK_BYTES && host_bytes == WORK_BYTES);
    *(int *)on_device(verdict, sizeof *verdict, sizeof *verdict) = 0;
    memset(on_device(device, device_bytes, 256), 255, device_bytes);
    memset(host, 255, host_bytes);
}

static void swap_rows(void *a, unsigned type, int64_t columns, int64_t lda, int64_t i, int64_t k) {
    for (int64_t j = 0; j < columns; j++) {
        number first = get(a, type, i + j * lda);
        set(a, type, i + j * lda, get(a, type, k + j * lda));
        set(a, type, k + j * lda, first);
    }
}

/* Takes a multiple of rows `first` to `end` of one column from those of another. */
static void subtract(void *to, int64_t to_column, const void *from, int64_t from_column,
                     unsigned type, int64_t first, int64_t end, number times) {
    for (int64_t i = first; i < end && type == CUDA_R_64F; i++)
        ((double *)to)[to_column + i] -= creal(times) * ((const double *)from)[from_column + i];
    for (int64_t i = first; i < end && type == CUDA_C_64F; i++)
        ((number *)to)[to_column + i] -= times * ((const number *)from)[from_column + i];
}

unsigned cusolverDnXgetrf(HANDLES, int64_t m, int64_t n, unsigned type, void *a, int64_t lda,
                          int64_t *swaps, unsigned computed, void *device, size_t device_bytes,
                          void *host, size_t host_bytes, int *verdict) {
    check_matrix(a, type, m, n, lda);
    on_device(swaps, (size_t)n * sizeof *swaps, sizeof *swaps);
    for (int64_t i = 0; i < n * lda; i++)
        REQUIRE(isfinite(creal(get(a, type, i))));
    use_areas(device, device_bytes, host, host_bytes, verdict);
    for (int64_t k = 0; k < n; k++) {
        int64_t best = k;
        for (int64_t i = k; i < n; i++)
            best = cabs(get(a, type, i + k * lda)) > cabs(get(a, type, best + k * lda)) ? i : best;
        swaps[k] = best + 1;
        swap_rows(a, type, n, lda, k, best);
        number pivot = get(a, type, k + k * lda);
        if (pivot == 0 && *verdict == 0)
            *verdict = (int)k + 1;
        /* Unlike LAPACK's rounding, this leaves a little of a row that repeats another. */
        for (int64_t i = k + 1; i < n && pivot != 0; i++)
            set(a, type, i + k * lda, get(a, type, i + k * lda) / pivot * (1 + 0x1p-52));
        for (int64_t j = k + 1; j < n; j++)
            subtract(a, j * lda, a, k * lda, type, k + 1, n, get(a, type, k + j * lda));
    }
    return 0;
}

unsigned cusolverDnXgetrs(HANDLES, unsigned turns, int64_t n, int64_t sides, unsigned type,
                          const void *a, int64_t lda, const int64_t *swaps, unsigned b_type,
                          void *b, int64_t ldb, int *verdict) {
    REQUIRE(turns == CUBLAS_OP_N && type == b_type);
    check_matrix(b, type, n, sides, ldb);
    *(int *)on_device(verdict, sizeof *verdict, sizeof *verdict) = 0;
    for (int64_t k = 0; k < n; k++)
        swap_rows(b, type, sides, ldb, k, swaps[k] - 1);
    for (int64_t column = 0; column < sides * ldb; column += ldb) {
        for (int64_t k = 0; k < n; k++)
            subtract(b, column, a, k * lda, type, k + 1, n, get(b, type, column + k));
        for (int64_t k = n - 1; k >= 0; k--) {
            set(b, type, column + k, get(b, type, column + k) / get(a, type, k + k * lda));
            subtract(b, column, a, k * lda, type, 0, k, get(b, type, column + k));
        }
    }
    return 0;
}

unsigned cusolverDnXpotrf(HANDLES, unsigned half, int64_t n, unsigned type, void *a, int64_t lda,
                          unsigned computed, void *device, size_t device_bytes, void *host,
                          size_t host_bytes, int *verdict) {
    REQUIRE(half == CUBLAS_FILL_MODE_LOWER);
    check_matrix(a, type, n, n, lda);
    use_areas(device, device_bytes, host, host_bytes, verdict);
    for (int64_t k = 0; k < n; k++) {
        double pivot = creal(get(a, type, k + k * lda));
        if (!(pivot > 0))
            return *verdict = (int)k + 1, 0;
        for (int64_t i = 0; i < n; i++) /* The other half may be used for work. */
            set(a, type, i + k * lda, i < k ? NAN : get(a, type, i + k * lda) / sqrt(pivot));
        for (int64_t j = k + 1; j < n; j++)
            subtract(a, j * lda, a, k * lda, type, j, n, conj(get(a, type, j + k * lda)));
    }
    return 0;
}
