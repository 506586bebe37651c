#include "device/self_test.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "ir/kinds/kinds.h"

/* a, b and c lie one after another in a single buffer. */
typedef struct {
    vcl_dtype dtype;
    int64_t m, n, k;
    bool is_symmetric; /* b is the transpose of a. */
    vcl_task task;
    double data[];
} trial;

static int64_t parts_of(vcl_dtype dtype) {
    return vcl_dtype_is(dtype, VCL_KIND_COMPLEX) ? 2 : 1;
}

/* Small integers, so that any order of summation is exact. */
static double input(const trial *test, int64_t element, int part) {
    return part < parts_of(test->dtype) ? (double)((element * 7 + 3 * (int64_t)part) % 11 - 4) : 0;
}

static void set_part(trial *test, int64_t position, double value) {
    if (vcl_dtype_real(test->dtype) == VCL_FLOAT32)
        ((float *)test->data)[position] = (float)value;
    else
        test->data[position] = value;
}

static double get_part(const trial *test, int64_t position) {
    bool is_single = vcl_dtype_real(test->dtype) == VCL_FLOAT32;
    return is_single ? ((const float *)test->data)[position] : test->data[position];
}

static void describe_task(trial *test, int64_t bytes) {
    vcl_task *task = &test->task;
    vcl_dtype dtype = test->dtype;
    int64_t m = test->m, n = test->n, k = test->k;
    vcl_task_reset_as_call(task, &vcl_matmul_kind);
    task->ndim = task->access_count = 3;
    task->shape[0] = m;
    task->shape[1] = n;
    task->shape[2] = k;
    task->reduced = 1U << 2;
    task->buffers[task->buffer_count++] = (vcl_task_buffer){bytes, true, true};
    task->accesses[0] = (vcl_access){0, dtype, 0, {k, 0, 1}};
    task->accesses[1] = test->is_symmetric ? (vcl_access){0, dtype, 0, {0, k, 1}}
                                           : (vcl_access){0, dtype, m * k, {0, 1, n}};
    task->accesses[2] = (vcl_access){0, dtype, m * k + k * n, {n, 1, 0}};
    task->steps[task->step_count++] =
        (vcl_step){.kind = VCL_STEP_PRODUCT, .dtype = dtype, .per_row = true};
    task->steps[task->step_count++] =
        (vcl_step){.kind = VCL_STEP_STORE, .dtype = dtype, .per_row = true, .slot = 2};
}

vcl_status vcl_self_test_run(vcl_worker *worker, const vcl_task *task, void *data, int64_t bytes) {
    vcl_device *device = worker->device;
    vcl_memory memory = data;
    if (!device->allocate)
        return worker->run(worker, task, &memory);
    VCL_TRY(device->allocate(device, bytes, &memory));
    vcl_status status = device->upload(device, memory, data, bytes);
    if (status == VCL_OK)
        status = worker->run(worker, task, &memory);
    if (status == VCL_OK)
        status = device->download(device, data, memory, 0, bytes);
    device->release(device, memory, bytes);
    return status;
}

static bool is_right(const trial *test, int64_t i, int64_t j) {
    const vcl_access *a = &test->task.accesses[0], *b = a + 1, *c = a + 2;
    double sum[2] = {0, 0};
    for (int64_t p = 0; p < test->k; p++) {
        int64_t x = i * a->strides[0] + p, y = b->offset + j * b->strides[1] + p * b->strides[2];
        sum[0] += input(test, x, 0) * input(test, y, 0) - input(test, x, 1) * input(test, y, 1);
        sum[1] += input(test, x, 0) * input(test, y, 1) + input(test, x, 1) * input(test, y, 0);
    }
    int64_t parts = parts_of(test->dtype), position = (c->offset + i * test->n + j) * parts;
    return get_part(test, position) == sum[0] &&
           (parts == 1 || get_part(test, position + 1) == sum[1]);
}

static vcl_status check(vcl_worker *worker, vcl_dtype dtype, int64_t m, int64_t n, int64_t k,
                        bool is_symmetric) {
    int64_t parts = parts_of(dtype), inputs = m * k + k * n;
    int64_t bytes = (inputs + m * n) * vcl_dtype_size(dtype);
    trial *test = vcl_alloc_zeroed(sizeof(trial) + (size_t)bytes);
    if (!test)
        return VCL_MEMORY_ERROR;
    test->dtype = dtype;
    test->m = m;
    test->n = n;
    test->k = k;
    test->is_symmetric = is_symmetric;
    describe_task(test, bytes);
    /* The output starts as NaN, which shows a worker that scales it by zero. */
    for (int64_t i = 0; i < (inputs + m * n) * parts; i++)
        set_part(test, i, i < inputs * parts ? input(test, i / parts, (int)(i % parts)) : NAN);
    vcl_status status = vcl_self_test_run(worker, &test->task, test->data, bytes);
    for (int64_t i = 0; i < m * n && status == VCL_OK; i++)
        if (!is_right(test, i / n, i % n))
            status = vcl_fail(VCL_DEVICE_ERROR,
                              "it failed its self-test: a %s product of (%d, %d) by (%d, %d) came "
                              "out wrong",
                              vcl_dtypes[dtype].name, (int)m, (int)k, (int)k, (int)n);
    free(test);
    return status;
}

vcl_status vcl_self_test_product(vcl_worker *worker, vcl_dtype dtype, int m, int n, int k) {
    return check(worker, dtype, m, n, k, false);
}

vcl_status vcl_self_test(vcl_worker *worker, vcl_dtype dtype) {
    VCL_TRY(check(worker, dtype, 2, 3, 4, false));
    VCL_TRY(check(worker, dtype, 3, 1, 4, false));
    VCL_TRY(check(worker, dtype, 1, 1, 4, false));
    return check(worker, dtype, 3, 3, 4, true);
}
