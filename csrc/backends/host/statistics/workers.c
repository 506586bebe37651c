#include "backends/host/statistics/workers.h"

#include "device/registry.h"
#include "ir/kinds/statistics.h"

void vcl_host_register_statistics(void) {
    static vcl_worker workers[] = {
        {.kind = &vcl_tally_kind, .run = vcl_host_tally},
        {.kind = &vcl_place_kind, .run = vcl_host_place},
        {.kind = &vcl_select_kind, .run = vcl_host_select},
        {.kind = &vcl_segments_kind, .run = vcl_host_segments},
    };
    for (int i = 0; i < VCL_COUNT_OF(workers); i++) {
        workers[i].name = vcl_host_worker()->name;
        workers[i].supports = vcl_host_worker()->supports;
        workers[i].device = vcl_host_device();
        vcl_registry_add_worker(&workers[i]);
    }
}
