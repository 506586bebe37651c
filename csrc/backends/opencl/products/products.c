#include "backends/opencl/products/products.h"

#include "backends/opencl/optional.h"
#include "backends/opencl/products/workers.h"
#include "ir/kinds/kinds.h"

static vcl_status start_clblast(vcl_cl_device *device) {
    vcl_worker *worker = NULL;
    VCL_TRY(vcl_clblast_worker(device, &worker));
    vcl_registry_add_worker(worker);
    return VCL_OK;
}

/* CLBlast compiles its kernels as it loads, and seldom beats ours. */
void vcl_cl_products_register(vcl_cl_device *device) {
    static vcl_cl_optional libraries[VCL_MAX_DEVICES];
    vcl_cl_optional *clblast = &libraries[device->base.index];
    *clblast =
        (vcl_cl_optional){{"clblast", .kind = &vcl_matmul_kind, .load_seconds = 6, .speed_up = 1},
                          .start = start_clblast};
    vcl_registry_add_worker(vcl_gemm_worker(device));
    vcl_cl_optional_register(clblast, device);
}
