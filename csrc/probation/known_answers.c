#include "probation/known_answers.h"

#include <math.h>
#include <string.h>

#include "backends/opencl/device.h"
#include "backends/opencl/parameters.h"
#include "backends/opencl/properties.h"
#include "base/alloc.h"
#include "probation/news.h"

/* A row is long enough to be shared among a GPU's items, and ends in part of a vector. */
enum { ROWS = 3, LENGTH = 1003, COUNT = ROWS * LENGTH };

/* Each has a buffer. The first two are inputs. */
typedef enum { N, X, INTEGERS, FLOAT32, FUNCTIONS, TOTALS, FLOAT64, TOPIC_COUNT } topic;

static const struct {
    const char *name;
    vcl_dtype dtype;
} topics[TOPIC_COUNT] = {
    [N] = {"transfers", VCL_UINT64},
    [X] = {"transfers", VCL_FLOAT32},
    [INTEGERS] = {"integer arithmetic", VCL_UINT64},
    [FLOAT32] = {"float32 arithmetic", VCL_FLOAT32},
    [FUNCTIONS] = {"exp", VCL_FLOAT32},
    [TOTALS] = {"a sum", VCL_UINT64},
    [FLOAT64] = {"float64 arithmetic", VCL_FLOAT64},
};

typedef union {
    uint64_t u64[COUNT];
    float f32[COUNT];
    double f64[COUNT];
} column;

/* One task, since building a kernel is most of what probation costs. */
typedef struct {
    vcl_cl_device device;
    vcl_task task;
    column data[TOPIC_COUNT];
} exam;

static uint64_t input_n(int i) {
    return UINT64_C(0x9e3779b97f4a7c15) * (uint64_t)(i + 1);
}

static float input_x(int i) {
    return (float)(input_n(i) >> 44) * 0x1p-17F + 0.125F;
}

static uint8_t add_step(vcl_task *task, vcl_step step) {
    task->steps[task->step_count] = step;
    return (uint8_t)task->step_count++;
}

static uint8_t apply(vcl_task *task, vcl_op op, uint8_t a, uint8_t b) {
    return add_step(
        task, (vcl_step){
                  .kind = VCL_STEP_APPLY, .dtype = task->steps[a].dtype, .op = op, .args = {a, b}});
}

/* Topics have to come in order. */
static void add_buffer(vcl_task *task, topic which, uint8_t stored, uint8_t *loaded) {
    vcl_dtype dtype = topics[which].dtype;
    bool per_row = which == TOTALS;
    int64_t bytes = (int64_t)(per_row ? ROWS : COUNT) * vcl_dtype_size(dtype);
    task->buffers[task->buffer_count++] = (vcl_task_buffer){bytes, loaded != NULL, loaded == NULL};
    task->accesses[task->access_count++] =
        (vcl_access){(int)which, dtype, 0, {per_row ? 1 : LENGTH, !per_row}};
    uint8_t step = add_step(task, (vcl_step){.kind = loaded ? VCL_STEP_LOAD : VCL_STEP_STORE,
                                             .dtype = dtype,
                                             .per_row = per_row,
                                             .slot = which,
                                             .args = {stored}});
    if (loaded)
        *loaded = step;
}

static void write_task(vcl_task *task, bool has_float64, bool is_salted) {
    vcl_task_reset(task, VCL_TASK_REDUCE);
    task->ndim = 2;
    task->shape[0] = ROWS;
    task->shape[1] = LENGTH;
    task->reduced = 1U << 1;
    task->scalars[task->scalar_count++] = (vcl_scalar){.f32 = 0.1F};
    uint8_t n = 0, x = 0, answers[TOPIC_COUNT];
    add_buffer(task, N, 0, &n);
    add_buffer(task, X, 0, &x);
    uint8_t tenth =
        add_step(task, (vcl_step){.kind = VCL_STEP_SCALAR, .dtype = VCL_FLOAT32, .per_row = true});
    uint8_t square = apply(task, VCL_OP_MULTIPLY, n, n);
    answers[INTEGERS] = apply(task, VCL_OP_ADD, is_salted ? n : square, is_salted ? square : n);
    uint8_t gap = apply(task, VCL_OP_SUBTRACT, apply(task, VCL_OP_MULTIPLY, x, x), tenth);
    answers[FLOAT32] = apply(task, VCL_OP_DIVIDE, gap, apply(task, VCL_OP_SQRT, x, 0));
    answers[FUNCTIONS] = apply(task, VCL_OP_EXP, x, 0);
    answers[TOTALS] = add_step(task, (vcl_step){.kind = VCL_STEP_REDUCE,
                                                .dtype = VCL_UINT64,
                                                .op = VCL_REDUCE_SUM,
                                                .per_row = true,
                                                .args = {n}});
    if (has_float64) {
        uint8_t wide =
            add_step(task, (vcl_step){.kind = VCL_STEP_CAST, .dtype = VCL_FLOAT64, .args = {x}});
        answers[FLOAT64] = apply(task, VCL_OP_RECIPROCAL, wide, 0);
    }
    for (topic which = INTEGERS; which < (has_float64 ? TOPIC_COUNT : FLOAT64); which++)
        add_buffer(task, which, answers[which], NULL);
}

/* A device that computes in the host's memory has buffers of its own too, so both are tried. */
static bool is_wrapped(const exam *test, int buffer) {
    return test->device.base.shares_host_memory && buffer % 2;
}

static vcl_status run(exam *test) {
    vcl_device *device = &test->device.base;
    const vcl_task *task = &test->task;
    vcl_memory memory[TOPIC_COUNT];
    for (int i = 0; i < task->buffer_count; i++) {
        vcl_task_buffer buffer = task->buffers[i];
        if (is_wrapped(test, i)) {
            VCL_TRY(device->wrap(device, &test->data[i], buffer.bytes, buffer.written, &memory[i]));
        } else {
            VCL_TRY(device->allocate(device, buffer.bytes, &memory[i]));
            VCL_TRY(device->upload(device, memory[i], &test->data[i], buffer.bytes));
        }
    }
    VCL_TRY(test->device.worker.run(&test->device.worker, task, memory));
    for (int i = 0; i < task->buffer_count; i++) {
        vcl_task_buffer buffer = task->buffers[i];
        VCL_TRY(is_wrapped(test, i)
                    ? device->unwrap(device, memory[i], buffer.bytes, buffer.written)
                    : device->download(device, &test->data[i], memory[i], 0, buffer.bytes));
    }
    return device->finish(device);
}

static vcl_status build_and_run(exam *test, const char *name) {
    vcl_news_tell(VCL_CL_NEWS_STEP, "building a kernel for %s", name);
    VCL_TRY(test->device.worker.prepare(&test->device.worker, &test->task, NULL));
    vcl_news_tell(VCL_CL_NEWS_STEP, "running a kernel on %s", name);
    for (int i = 0; i < COUNT; i++) {
        test->data[N].u64[i] = input_n(i);
        test->data[X].f32[i] = input_x(i);
    }
    return run(test);
}

static vcl_status examine(exam *test, const char *name, bool is_salted) {
    static atomic_int examined;
    int number = examined++;
    vcl_news_tell(VCL_CL_NEWS_STEP, "opening %s", name);
    if (number >= VCL_MAX_DEVICES - 1 || !vcl_cl_properties_read(&test->device))
        return vcl_fail(VCL_DEVICE_ERROR, "could not describe %s", name);
    vcl_cl_device_connect(&test->device, number);
    (void)strcpy(test->device.base.id, "its device");
    /* A stored binary would say nothing of the compiler. */
    VCL_TRY(vcl_cl_parameters_replace(&test->device, &(vcl_cl_setting){"cache.kib", 0}, 1));
    VCL_TRY(vcl_cl_context_open(&test->device));
    write_task(&test->task, test->device.base.has_float64, is_salted);
    for (;;) {
        int lessons = test->device.base.lessons;
        vcl_status status = build_and_run(test, name);
        if (status == VCL_OK || test->device.base.lessons == lessons)
            return status;
    }
}

static uint64_t total_of_row(int row) {
    uint64_t total = 0;
    for (int i = 0; i < LENGTH; i++)
        total += input_n(row * LENGTH + i);
    return total;
}

static bool is_right(const column *given, topic asked, int i) {
    uint64_t n = input_n(i);
    float x = input_x(i);
    switch (asked) {
    case N: return given->u64[i] == n;
    case X: return given->f32[i] == x;
    case INTEGERS: return given->u64[i] == n * n + n;
    case FLOAT32: return given->f32[i] == (x * x - 0.1F) / sqrtf(x);
    case FUNCTIONS: return fabsf(given->f32[i] - expf(x)) <= 0x1p-20F * expf(x);
    case TOTALS: return i >= ROWS || given->u64[i] == total_of_row(i);
    default: return given->f64[i] == 1 / (double)x;
    }
}

vcl_cl_news vcl_known_answers_check(cl_platform_id platform, cl_device_id device, const char *name,
                                    bool is_salted) {
    exam *test = vcl_alloc_zeroed(sizeof *test);
    if (!test)
        return VCL_CL_NEWS_FAILED;
    test->device.platform = platform;
    test->device.id = device;
    if (examine(test, name, is_salted) != VCL_OK)
        return VCL_CL_NEWS_FAILED;
    for (int asked = 0; asked < test->task.buffer_count; asked++)
        for (int i = 0; i < COUNT; i++)
            if (!is_right(&test->data[asked], asked, i))
                return vcl_fail(VCL_CL_NEWS_WRONG, "gave a wrong answer in %s on %s",
                                topics[asked].name, name);
    return VCL_CL_NEWS_PASSED;
}
