/* The worker "cusolver". It factors a copy in column-major order, and so picks LAPACK's pivots. The
 * host then looks at those, and marks a result for which LAPACK might have failed.
 *
 * The device has no other worker for the kind, so this one is registered before its library is
 * sought, and is prepared by loading that. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/opencl/cuda/session.h"
#include "backends/opencl/cuda/staging.h"
#include "backends/opencl/cuda/workers.h"
#include "backends/opencl/memory.h"
#include "backends/opencl/optional.h"
#include "backends/opencl/wait.h"
#include "base/alloc.h"
#include "base/numeric.h"
#include "device/self_test.h"
#include "ir/kinds/factor.h"

enum { ALIGNMENT = 256 };

/* A pivot is measured against the largest element of its column. Rounding leaves one that should be
 * zero far below these, unless an earlier small one has magnified the error. */
static const double LEAST_PIVOT = 0x1p-32, LEAST_TWO_PIVOTS = 0x1p-40;
/* Within this of 1, nothing on the way overflows or vanishes. */
static const double RANGE = 0x1p400;

typedef struct {
    vcl_worker base;
    vcl_cl_optional optional;
    vcl_cuda_session session;
    struct cusolverDnContext *handle; /* NULL if there is no library. */
    struct cusolverDnParams *parameters;
} cusolver_worker;

static cusolver_worker workers[VCL_MAX_DEVICES];

/* NOTES has cuSOLVER's verdict, then the row that each row was swapped with, then its work area. */
enum { MATRIX, SIDES, NOTES, FIGURES, OPERAND_COUNT };

typedef struct {
    cusolver_worker *worker;
    vcl_cl_device *device;
    const vcl_task *task;
    const vcl_memory *memory;
    int64_t rows, sides, parts; /* A complex element has two parts. */
    unsigned type;
    bool is_cholesky;
    vcl_cuda_operand operands[OPERAND_COUNT];
    size_t device_bytes, host_bytes;
    void *host_area;
    /* One block on the host. */
    double *largest, *pivots;
    int64_t *notes;
} factoring;

static vcl_status check_cusolver(unsigned error, const char *action) {
    if (error == 0)
        return VCL_OK;
    return vcl_fail(error == CUSOLVER_STATUS_ALLOC_FAILED ? VCL_MEMORY_ERROR : VCL_DEVICE_ERROR,
                    "cuSOLVER could not %s: error %u", action, error);
}

static int64_t bytes_of(const factoring *self, int64_t elements) {
    return elements * self->parts * (int64_t)sizeof(double);
}

static int64_t notes_bytes(const factoring *self) {
    return vcl_round_up(ALIGNMENT + self->rows * (int64_t)sizeof(int64_t), ALIGNMENT);
}

static const vcl_access *result_of(const vcl_task *task) {
    return &task->accesses[task->access_count - 1];
}

/* ---- On OpenCL ---- */

static vcl_status stage(const factoring *self, vcl_memory from, vcl_memory to, staging how) {
    how.actions |= self->parts == 1 ? READS_REALS | WRITES_REALS : 0;
    return vcl_cuda_stage(self->device, VCL_FLOAT64, from, to, how, 1);
}

/* An upper factor is the transpose of the lower factor of the transpose. */
static vcl_status stage_matrix(factoring *self) {
    const vcl_access *a = &self->task->accesses[0];
    int64_t n = self->rows;
    int down = self->task->option == VCL_FACTOR_CHOLESKY_UPPER ? 2 : 0;
    VCL_TRY(vcl_cuda_scratch(self->device, bytes_of(self, n * n), &self->operands[MATRIX]));
    staging how = {{1, n, n},
                   a->offset,
                   {0, a->strides[2 - down], a->strides[down]},
                   .actions = self->is_cholesky ? KEEPS_UPPER : 0};
    return stage(self, self->memory[a->buffer], self->operands[MATRIX].copy, how);
}

static vcl_status stage_sides(factoring *self) {
    bool inverts = self->task->option == VCL_FACTOR_INVERT;
    const vcl_access *b = &self->task->accesses[inverts ? 0 : 1];
    vcl_cuda_operand *sides = &self->operands[SIDES];
    VCL_TRY(vcl_cuda_scratch(self->device, bytes_of(self, self->rows * self->sides), sides));
    staging how = {{1, self->sides, self->rows},
                   b->offset,
                   {0, b->strides[1], b->strides[0]},
                   .actions = inverts ? READS_IDENTITY : 0};
    return stage(self, self->memory[b->buffer], sides->copy, how);
}

static vcl_status stage_result(const factoring *self) {
    const vcl_access *result = result_of(self->task);
    int64_t n = self->rows;
    staging how = {{1, n, self->task->shape[1]}, 0, {0, 1, n}, .to_offset = result->offset};
    if (self->task->option == VCL_FACTOR_CHOLESKY)
        how.actions = KEEPS_LOWER;
    else if (self->task->option == VCL_FACTOR_CHOLESKY_UPPER)
        how = (staging){{1, n, n}, 0, {0, n, 1}, result->offset, KEEPS_UPPER};
    return stage(self, self->operands[self->sides ? SIDES : MATRIX].copy,
                 self->memory[result->buffer], how);
}

static vcl_status fetch(const factoring *self, int operand, void *to, int64_t bytes) {
    return vcl_cl_transfer_download(&self->device->base, to, self->operands[operand].copy, 0,
                                    bytes);
}

static vcl_status measure_columns(factoring *self) {
    int64_t n = self->rows;
    VCL_TRY(vcl_cuda_scratch(self->device, bytes_of(self, n), &self->operands[FIGURES]));
    VCL_TRY(vcl_cuda_measure(self->device, self->operands[MATRIX].copy,
                             self->operands[FIGURES].copy, n, n * self->parts));
    return fetch(self, FIGURES, self->largest, n * (int64_t)sizeof(double));
}

static vcl_status fetch_pivots(const factoring *self) {
    staging diagonal = {{1, 1, self->rows}, .steps = {0, 0, self->rows + 1}};
    VCL_TRY(stage(self, self->operands[MATRIX].copy, self->operands[FIGURES].copy, diagonal));
    VCL_TRY(fetch(self, FIGURES, self->pivots, bytes_of(self, self->rows)));
    return fetch(self, NOTES, self->notes, notes_bytes(self));
}

static vcl_status write_first(const factoring *self, const double *parts, int elements) {
    const vcl_access *result = result_of(self->task);
    cl_int error = vcl_cl.EnqueueWriteBuffer(self->device->queue, self->memory[result->buffer],
                                             CL_TRUE, bytes_of(self, result->offset),
                                             bytes_of(self, elements), parts, 0, NULL, NULL);
    return vcl_cl_wait_check(self->device, error);
}

static vcl_status leave_in_doubt(const factoring *self) {
    return write_first(self, (const double[]){NAN, NAN}, 1);
}

/* ---- On CUDA ---- */

static vcl_status make_room(factoring *self) {
    cusolver_worker *worker = self->worker;
    const vcl_cuda_library *cusolver = &worker->session.library;
    const void *a = vcl_cuda_pointer(&self->operands[MATRIX], 0);
    int64_t n = self->rows;
    VCL_TRY(vcl_cuda_enter(&worker->session));
    unsigned error = self->is_cholesky
                         ? cusolver->cusolverDnXpotrf_bufferSize(
                               worker->handle, worker->parameters, CUBLAS_FILL_MODE_LOWER, n,
                               self->type, a, n, self->type, &self->device_bytes, &self->host_bytes)
                         : cusolver->cusolverDnXgetrf_bufferSize(
                               worker->handle, worker->parameters, n, n, self->type, a, n,
                               self->type, &self->device_bytes, &self->host_bytes);
    vcl_cuda_leave(&worker->session);
    VCL_TRY(check_cusolver(error, "size its work area"));
    if (!(self->host_area = vcl_alloc(self->host_bytes + 1)))
        return VCL_MEMORY_ERROR;
    return vcl_cuda_scratch(self->device, notes_bytes(self) + (int64_t)self->device_bytes,
                            &self->operands[NOTES]);
}

static unsigned enqueue(const factoring *self) {
    const cusolver_worker *worker = self->worker;
    const vcl_cuda_library *cusolver = &worker->session.library;
    const vcl_cuda_operand *notes = &self->operands[NOTES];
    void *a = vcl_cuda_pointer(&self->operands[MATRIX], 0);
    void *area = vcl_cuda_pointer(notes, notes_bytes(self));
    int *verdict = vcl_cuda_pointer(notes, 0), *unread = vcl_cuda_pointer(notes, ALIGNMENT / 2);
    int64_t *swaps = vcl_cuda_pointer(notes, ALIGNMENT), n = self->rows;
    if (self->is_cholesky)
        return cusolver->cusolverDnXpotrf(
            worker->handle, worker->parameters, CUBLAS_FILL_MODE_LOWER, n, self->type, a, n,
            self->type, area, self->device_bytes, self->host_area, self->host_bytes, verdict);
    unsigned error = cusolver->cusolverDnXgetrf(
        worker->handle, worker->parameters, n, n, self->type, a, n, swaps, self->type, area,
        self->device_bytes, self->host_area, self->host_bytes, verdict);
    if (error || !self->sides)
        return error;
    return cusolver->cusolverDnXgetrs(worker->handle, worker->parameters, CUBLAS_OP_N, n,
                                      self->sides, self->type, a, n, swaps, self->type,
                                      vcl_cuda_pointer(&self->operands[SIDES], 0), n, unread);
}

/* ---- On the host ---- */

static double complex pivot_at(const factoring *self, int64_t i) {
    return self->parts == 1 ? self->pivots[i] : self->pivots[2 * i] + self->pivots[2 * i + 1] * I;
}

static bool is_in_range(const factoring *self) {
    for (int64_t i = 0; i < self->rows; i++)
        if (!(self->largest[i] > 1 / RANGE && self->largest[i] < RANGE))
            return false;
    return true;
}

static bool is_beyond_doubt(const factoring *self) {
    int verdict;
    memcpy(&verdict, self->notes, sizeof verdict);
    double least = 1, next = 1;
    for (int64_t i = 0; i < self->rows; i++) {
        double size = cabs(pivot_at(self, i));
        double share = (self->is_cholesky ? size * size : size) / self->largest[i];
        if (!isfinite(share))
            return false;
        next = fmin(next, fmax(least, share));
        least = fmin(least, share);
    }
    return verdict == 0 && least > LEAST_PIVOT && least * next > LEAST_TWO_PIVOTS;
}

/* Rows are counted from 1. */
static vcl_status write_determinant(const factoring *self) {
    const int64_t *swaps = self->notes + ALIGNMENT / sizeof(int64_t);
    double complex sign = 1;
    double logarithm = 0;
    for (int64_t i = 0; i < self->rows; i++) {
        double size = cabs(pivot_at(self, i));
        sign *= pivot_at(self, i) / (swaps[i] == i + 1 ? size : -size);
        logarithm += log(size);
    }
    double parts[4] = {creal(sign), cimag(sign)};
    parts[self->parts] = logarithm;
    return write_first(self, parts, 2);
}

/* ---- The worker ---- */

static vcl_status run_with(factoring *self) {
    int64_t n = self->rows;
    if (!self->worker->handle)
        return leave_in_doubt(self);
    if (!(self->largest = vcl_alloc((size_t)(3 * n) * sizeof(double) + (size_t)notes_bytes(self))))
        return VCL_MEMORY_ERROR;
    self->pivots = self->largest + n;
    self->notes = (int64_t *)(self->largest + 3 * n);
    VCL_TRY(stage_matrix(self));
    if (self->sides)
        VCL_TRY(stage_sides(self));
    VCL_TRY(measure_columns(self));
    if (!is_in_range(self)) /* Nothing promises that a search among NaN finds a row. */
        return leave_in_doubt(self);
    VCL_TRY(make_room(self));
    VCL_TRY(vcl_cuda_take_over(&self->worker->session));
    VCL_TRY(vcl_cuda_hand_back(&self->worker->session, check_cusolver(enqueue(self), "factor")));
    VCL_TRY(fetch_pivots(self));
    if (!is_beyond_doubt(self))
        return leave_in_doubt(self);
    return self->task->option == VCL_FACTOR_DETERMINANT ? write_determinant(self)
                                                        : stage_result(self);
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    bool is_complex = task->accesses[0].dtype == VCL_COMPLEX128;
    factoring self = {
        .worker = (cusolver_worker *)worker,
        .device = vcl_cl_device_of(worker->device),
        .task = task,
        .memory = memory,
        .rows = task->shape[0],
        .sides = vcl_factor_sides(task),
        .parts = is_complex ? 2 : 1,
        .type = is_complex ? CUDA_C_64F : CUDA_R_64F,
        .is_cholesky = vcl_factor_is_cholesky(task),
    };
    VCL_TRY(vcl_cl_context_open(self.device));
    vcl_status status = run_with(&self);
    vcl_cuda_release(self.device, self.operands, OPERAND_COUNT);
    free(self.host_area);
    free(self.largest);
    return status;
}

/* There has to be room for the copies, and as much again for a work area. */
static bool supports(vcl_worker *worker, const vcl_task *task) {
    const vcl_device *device = worker->device;
    int64_t row_bytes = task->shape[0] * vcl_dtype_size(task->accesses[0].dtype);
    return !((cusolver_worker *)worker)->optional.base.is_absent &&
           task->shape[0] <= device->largest_buffer_bytes / row_bytes &&
           task->shape[0] + vcl_factor_sides(task) <= device->memory_bytes / 3 / row_bytes;
}

/* Each column waits for the one before, and longer if it has a pivot to seek. The rest is products.
 * Our own copies and waits take about as long as the hand-over. */
static double estimate(vcl_worker *worker, const vcl_task *task) {
    double column_seconds = vcl_factor_is_cholesky(task) ? 0.6e-6 : 2.5e-6;
    return 2 * VCL_CUDA_HAND_OVER_SECONDS + column_seconds * (double)task->shape[0] +
           vcl_factor_flops(task) / (2 * worker->device->speeds.additions64);
}

static bool is_prepared(vcl_worker *worker, const vcl_task *task) {
    (void)task;
    return ((cusolver_worker *)worker)->optional.is_settled;
}

/* A library that is absent is no fault of the device's. */
static vcl_status prepare(vcl_worker *worker, const vcl_task *task, bool *compiled) {
    vcl_library *library = &((cusolver_worker *)worker)->optional.base;
    *compiled |= !is_prepared(worker, task);
    vcl_status status = library->load(library);
    return library->is_absent ? VCL_OK : status;
}

/* ---- Loading ---- */

static vcl_status open_handle(cusolver_worker *worker) {
    const vcl_cuda_library *cusolver = &worker->session.library;
    VCL_TRY(vcl_cuda_enter(&worker->session));
    unsigned error = cusolver->cusolverDnCreate(&worker->handle);
    if (error)
        worker->handle = NULL;
    else if ((error = cusolver->cusolverDnCreateParams(&worker->parameters)))
        worker->parameters = NULL;
    else
        error = cusolver->cusolverDnSetStream(worker->handle, worker->session.stream);
    vcl_cuda_leave(&worker->session);
    return check_cusolver(error, "start");
}

static void close_handle(cusolver_worker *worker) {
    if (worker->handle && vcl_cuda_enter(&worker->session) == VCL_OK) {
        if (worker->parameters)
            worker->session.library.cusolverDnDestroyParams(worker->parameters);
        worker->session.library.cusolverDnDestroy(worker->handle);
        vcl_cuda_leave(&worker->session);
    }
    worker->handle = NULL;
    worker->parameters = NULL;
}

static vcl_status start_and_test(void *context) {
    cusolver_worker *worker = context;
    vcl_status status = open_handle(worker);
    if (status == VCL_OK)
        status = vcl_self_test_factors(&worker->base);
    if (status != VCL_OK)
        close_handle(worker);
    return status;
}

static vcl_status start(vcl_cl_device *device) {
    cusolver_worker *worker = &workers[device->base.index];
    return vcl_cuda_open(&worker->session, device, VCL_CUSOLVER, start_and_test, worker);
}

void vcl_cusolver_register(vcl_cl_device *device) {
    cusolver_worker *worker = &workers[device->base.index];
    bool is_nvidias = device->vendor == VCL_CL_VENDOR_NVIDIA;
    worker->base = (vcl_worker){
        .name = "cusolver",
        .library = worker->session.library.path,
        .device = &device->base,
        .kind = &vcl_factor_kind,
        .compile_multiple = 6,
        .supports = supports,
        .run = run,
        .is_prepared = is_prepared,
        .prepare = prepare,
        .estimate = estimate,
    };
    worker->optional = (vcl_cl_optional){
        {"cusolver", .kind = &vcl_factor_kind, .load_seconds = 1, .is_absent = !is_nvidias},
        .start = start};
    vcl_cl_optional_register(&worker->optional, device);
    if (is_nvidias)
        vcl_registry_add_worker(&worker->base);
}
