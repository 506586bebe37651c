#include "ir/fourier.h"

#include <math.h>

/* The usual five operations for each point and halving, which vectorise less well than a map's. */
static double count_additions(const vcl_task *task) {
    double each = task->option & VCL_FOURIER_HALF ? 5 : 10;
    return each * (double)vcl_task_points(task) * log2((double)task->shape[1] + 1);
}

const vcl_kind vcl_fourier_kind = {"fft", .work = count_additions, .price = VCL_PRICE_SIMPLE64};

double vcl_fourier_scale(const vcl_task *task) {
    int64_t length = task->shape[1];
    bool is_single = vcl_dtype_real(task->accesses[1].dtype) == VCL_FLOAT32;
    if (task->option & VCL_FOURIER_OVER_ROOT)
        return is_single ? 1 / sqrtf((float)length) : 1 / sqrt((double)length);
    if (task->option & VCL_FOURIER_OVER_LENGTH)
        return is_single ? 1 / (float)length : 1 / (double)length;
    return 1;
}
