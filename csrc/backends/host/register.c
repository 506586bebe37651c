#include "backends/host/host.h"
#include "backends/host/sparse/product.h"
#include "backends/host/statistics/workers.h"
#include "device/registry.h"
#include "ir/kinds/kinds.h"

void vcl_host_register(void) {
    static vcl_worker nonzero;
    vcl_host_start();
    nonzero = *vcl_host_worker();
    nonzero.kind = &vcl_nonzero_kind;
    vcl_registry_add_device(vcl_host_device());
    vcl_registry_add_worker(vcl_host_worker());
    vcl_registry_add_worker(&nonzero);
    vcl_host_register_statistics();
    vcl_host_sparse_register();
}
