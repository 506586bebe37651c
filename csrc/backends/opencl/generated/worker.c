#include "backends/opencl/generated/worker.h"

#include "base/status.h"

static bool supports(vcl_worker *worker, const vcl_task *task) {
    (void)worker, (void)task;
    return false;
}

vcl_worker vcl_cl_worker_for(vcl_device *device) {
    return (vcl_worker){.name = "generated", .device = device, .supports = supports};
}
