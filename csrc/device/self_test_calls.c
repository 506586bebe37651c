/* The known answers of transforms and factorisations. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/numeric.h"
#include "device/self_test.h"
#include "ir/fourier.h"
#include "ir/kinds/factor.h"

/* One buffer has the result at its start, and each operand so many of its own elements further. */
enum { ROOM = 64, MOST_ACCESSES = 3, LINES = 2, LENGTH = 8, ROWS = 3 };

typedef struct {
    vcl_task task;
    double data[2 * ROOM * MOST_ACCESSES];
} trial;

static void begin(trial *test, const vcl_kind *kind, int option, const int64_t shape[3]) {
    vcl_task *task = &test->task;
    vcl_task_reset_as_call(task, kind);
    task->option = option;
    for (task->ndim = 0; task->ndim < 3; task->ndim++)
        task->shape[task->ndim] = shape[task->ndim];
    task->buffers[task->buffer_count++] = (vcl_task_buffer){sizeof test->data, true, true};
}

static void put(trial *test, const vcl_access *access, int64_t at, double complex value) {
    int parts = vcl_dtype_is(access->dtype, VCL_KIND_COMPLEX) ? 2 : 1;
    for (int part = 0; part < parts; part++) {
        int64_t place = (access->offset + at) * parts + part;
        if (vcl_dtype_real(access->dtype) == VCL_FLOAT32)
            ((float *)test->data)[place] = (float)(part ? cimag(value) : creal(value));
        else
            test->data[place] = part ? cimag(value) : creal(value);
    }
}

static bool has_result(const trial *test, int64_t at, double complex expected) {
    vcl_dtype dtype = test->task.accesses[test->task.access_count - 1].dtype;
    bool is_single = vcl_dtype_real(dtype) == VCL_FLOAT32;
    int parts = vcl_dtype_is(dtype, VCL_KIND_COMPLEX) ? 2 : 1;
    double found[2] = {0, 0};
    for (int part = 0; part < parts; part++)
        found[part] = is_single ? ((const float *)test->data)[at * parts + part]
                                : test->data[at * parts + part];
    return cabs(found[0] + found[1] * I - expected) < (is_single ? 1e-4 : 1e-11);
}

static vcl_status judge(bool is_right, const char *what, vcl_dtype dtype) {
    return is_right ? VCL_OK
                    : vcl_fail(VCL_DEVICE_ERROR, "it failed its self-test: a %s %s came out wrong",
                               vcl_dtypes[dtype].name, what);
}

/* Each line has a single point that is not zero, so its spectrum is a wave. */
static double complex pulse(int line, int k, bool is_spectrum) {
    int place = 1 + 2 * line;
    return is_spectrum ? cexp(-2 * M_PI * I * place * k / LENGTH) : k == place;
}

static vcl_status check_transform(vcl_worker *worker, trial *test, vcl_dtype real, int option) {
    bool is_inverse = option & VCL_FOURIER_INVERSE;
    begin(test, &vcl_fourier_kind, option, (int64_t[]){LINES, LENGTH, 1});
    vcl_access *accesses = test->task.accesses;
    for (int slot = 0; slot < 2; slot++) {
        int64_t count = vcl_fourier_count(option, LENGTH, slot);
        bool is_real = option & VCL_FOURIER_HALF && count == LENGTH;
        accesses[test->task.access_count++] =
            (vcl_access){0,
                         is_real ? real : vcl_dtype_promote(real, VCL_COMPLEX64),
                         slot ? 0 : ROOM,
                         {count, 1, 1}};
    }
    int given = (int)accesses[0].strides[0], made = (int)accesses[1].strides[0];
    for (int i = 0; i < LINES * given; i++)
        put(test, accesses, i, pulse(i / given, i % given, is_inverse));
    VCL_TRY(vcl_self_test_run(worker, &test->task, test->data, sizeof test->data));
    bool is_right = true;
    for (int i = 0; i < LINES * made; i++)
        is_right &= has_result(test, i, pulse(i / made, i % made, !is_inverse));
    return judge(is_right, "transform", real);
}

vcl_status vcl_self_test_fourier(vcl_worker *worker, vcl_dtype real) {
    enum { BACK = VCL_FOURIER_INVERSE | VCL_FOURIER_OVER_LENGTH };
    static const int options[] = {0, BACK, VCL_FOURIER_HALF, VCL_FOURIER_HALF | BACK};
    trial *test = vcl_alloc_zeroed(sizeof *test);
    vcl_status status = test ? VCL_OK : VCL_MEMORY_ERROR;
    for (int i = 0; i < VCL_COUNT_OF(options) && status == VCL_OK; i++)
        status = check_transform(worker, test, real, options[i]);
    free(test);
    return status;
}

/* A lower triangle, whose diagonal has the product 6. */
static double complex lower(int i, int j, vcl_dtype dtype) {
    double complex below = i + j - (dtype == VCL_COMPLEX128 ? i * I : 0);
    return j < i ? below : j == i ? i + 1 : 0;
}

/* Its product with its adjoint. For any but Cholesky's factorisation, two rows are swapped. */
static double complex element(int option, int i, int j, vcl_dtype dtype) {
    int row = option == VCL_FACTOR_CHOLESKY || i == 2 ? i : 1 - i;
    double complex sum = 0;
    for (int k = 0; k < ROWS; k++)
        sum += lower(row, k, dtype) * conj(lower(j, k, dtype));
    return sum;
}

/* The right-hand sides are those that make the triangle the solution. */
static vcl_status check_factor(vcl_worker *worker, trial *test, vcl_dtype dtype, int option) {
    bool is_pair = option == VCL_FACTOR_DETERMINANT;
    begin(test, &vcl_factor_kind, option, (int64_t[]){ROWS, is_pair ? 2 : ROWS, ROWS});
    vcl_task *task = &test->task;
    const vcl_access matrix = {0, dtype, ROOM, {ROWS, 0, 1}};
    const vcl_access sides = {0, dtype, INT64_C(2) * ROOM, {ROWS, 1, 0}};
    task->accesses[task->access_count++] = matrix;
    if (option == VCL_FACTOR_SOLVE)
        task->accesses[task->access_count++] = sides;
    task->accesses[task->access_count++] = (vcl_access){0, dtype, 0, {is_pair ? 0 : ROWS, 1, 0}};
    for (int at = 0; at < ROWS * ROWS; at++) {
        double complex side = 0;
        for (int k = 0; k < ROWS; k++)
            side += element(option, at / ROWS, k, dtype) * lower(k, at % ROWS, dtype);
        put(test, &matrix, at, element(option, at / ROWS, at % ROWS, dtype));
        put(test, &sides, at, side);
    }
    VCL_TRY(vcl_self_test_run(worker, task, test->data, sizeof test->data));
    bool is_right = !is_pair || (has_result(test, 0, -1) && has_result(test, 1, log(36)));
    for (int at = 0; at < ROWS * ROWS && !is_pair; at++)
        is_right &= has_result(test, at, lower(at / ROWS, at % ROWS, dtype));
    return judge(is_right, "factorisation", dtype);
}

vcl_status vcl_self_test_factors(vcl_worker *worker) {
    static const int options[] = {VCL_FACTOR_SOLVE, VCL_FACTOR_DETERMINANT, VCL_FACTOR_CHOLESKY};
    trial *test = vcl_alloc_zeroed(sizeof *test);
    vcl_status status = test ? VCL_OK : VCL_MEMORY_ERROR;
    for (int i = 0; i < 2 * VCL_COUNT_OF(options) && status == VCL_OK; i++)
        status = check_factor(worker, test, i % 2 ? VCL_COMPLEX128 : VCL_FLOAT64, options[i / 2]);
    free(test);
    return status;
}
