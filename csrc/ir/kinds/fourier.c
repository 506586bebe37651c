#include "ir/fourier.h"

#include <math.h>

/* The usual five operations for each point and halving, which vectorise less well than a map's. */
static double count_additions(const vcl_task *task) {
    double each = task->option & VCL_FOURIER_HALF ? 5 : 10;
    double points = (double)vcl_task_points(task);
    double batch = (double)task->shape[0] * (double)task->shape[task->ndim - 1];
    return each * points * log2(points / batch + 1);
}

const vcl_kind vcl_fourier_kind = {"fft", .work = count_additions, .price = VCL_PRICE_SIMPLE64};

static double scale_of(const vcl_fourier_step *step) {
    int64_t length = step->shape[1];
    bool is_single = vcl_dtype_real(step->accesses[1].dtype) == VCL_FLOAT32;
    if (step->option & VCL_FOURIER_OVER_ROOT)
        return is_single ? 1 / sqrtf((float)length) : 1 / sqrt((double)length);
    if (step->option & VCL_FOURIER_OVER_LENGTH)
        return is_single ? 1 / (float)length : 1 / (double)length;
    return 1;
}

/* A later step has complex input, which NumPy widens only if there is no scale. */
static int later_option(int option) {
    bool has_scale = option & (VCL_FOURIER_OVER_LENGTH | VCL_FOURIER_OVER_ROOT);
    return option & ~(VCL_FOURIER_HALF | (has_scale ? VCL_FOURIER_WIDENS : 0));
}

void vcl_fourier_step_of(const vcl_task *task, int number, vcl_fourier_step *step) {
    int first = task->ndim - 2, axis = first - number;
    int64_t outer = 1, inner = task->shape[first + 1], outer_stride = 0;
    for (int i = 0; i < axis; i++) {
        outer *= task->shape[i];
        outer_stride = task->shape[i] > 1 ? task->accesses[0].strides[i] : outer_stride;
    }
    for (int i = first; i > axis; i--)
        inner *= i == first ? vcl_fourier_count(task->option, task->shape[i], 1) : task->shape[i];
    *step = (vcl_fourier_step){
        .option = number ? later_option(task->option) : task->option,
        .shape = {outer, task->shape[axis], inner},
        .accesses = {task->accesses[0], task->accesses[1]},
    };
    step->scale = scale_of(step);
    int64_t *from = step->accesses[0].strides, *to = step->accesses[1].strides;
    to[0] = vcl_fourier_count(step->option, step->shape[1], 1) * inner;
    to[1] = inner;
    to[2] = 1;
    from[0] = outer_stride;
    from[1] = task->accesses[0].strides[first];
    from[2] = task->accesses[0].strides[first + 1];
    if (number)
        step->accesses[0] = step->accesses[1];
}
