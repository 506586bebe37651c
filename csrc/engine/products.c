#include "engine/products.h"

#include "backends/blas/blas.h"

vcl_status vcl_products_choose(vcl_device *device, const char *blas, const vcl_task *task,
                               vcl_worker **worker) {
    *worker = NULL;
    if (device->index != 0)
        return VCL_OK;
    vcl_worker *native = vcl_blas_native(), *library = NULL;
    if (vcl_dtype_is(task->steps[0].dtype, VCL_KIND_FLOATING)) {
        if (blas)
            return vcl_blas_find(blas, worker);
        library = vcl_blas_default();
    }
    *worker = library && library->estimate(library, task) < native->estimate(native, task) ? library
                                                                                           : native;
    return VCL_OK;
}

vcl_status vcl_products_check_choice(const char *blas) {
    vcl_worker *worker;
    return vcl_blas_find(blas, &worker);
}

int vcl_products_list(vcl_worker **workers, int capacity) {
    int count = 0;
    for (; count < vcl_blas_count() && count < capacity - 1; count++)
        workers[count] = vcl_blas_worker(count);
    workers[count] = vcl_blas_native();
    return count + 1;
}
