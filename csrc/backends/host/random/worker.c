#include "backends/host/random/worker.h"

#include <string.h>

#include "backends/host/host.h"
#include "backends/host/random/draw.h"
#include "device/registry.h"
#include "ir/kinds/random.h"

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    (void)worker;
    const vcl_access *at = task->accesses;
    const vcl_seed *seed = memory[at[0].buffer];
    const vcl_stream *stream = memory[at[1].buffer];
    vcl_draw draw = {VCL_DRAW_NORMAL, .item_size = vcl_dtype_size(at[2].dtype)};
    memcpy(&draw.shift, &seed->shift, sizeof draw.shift);
    memcpy(&draw.scale, &seed->scale, sizeof draw.scale);
    vcl_random_state state = {
        .pcg = {vcl_pcg64_join(seed->state), vcl_pcg64_join(stream->leaps[0][1].term)},
        .has_half = seed->first_unit * draw.item_size < 8,
        .half = (uint32_t)(seed->first_word >> 32),
    };
    char *out = memory[at[2].buffer];
    VCL_TRY(vcl_random_draw(&draw, &state, out + at[2].offset * draw.item_size, task->shape[0],
                            task->threads, task->may_borrow));
    ((int64_t *)out)[at[3].offset] = state.end;
    return VCL_OK;
}

void vcl_host_register_random(void) {
    static vcl_worker worker = {.kind = &vcl_random_kind, .run = run};
    worker.name = vcl_host_worker()->name;
    worker.supports = vcl_host_worker()->supports;
    worker.device = vcl_host_device();
    vcl_registry_add_worker(&worker);
}
