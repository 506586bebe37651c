#include "python/accelerate/snapshot.h"

#include "backends/host/host.h"
#include "base/numeric.h"
#include "engine/evaluate.h"

vcl_status vclpy_snapshot_take(vclpy_snapshot *snapshot, const vcl_node *lender) {
    vcl_array original, copy;
    char *data;
    vcl_array_begin(&original, lender->dtype, NULL);
    original.layout.ndim = 0;
    original.layout.offset = 0;
    vcl_layout_append(&original.layout, lender->size, 1);
    VCL_TRY(vcl_array_allocate_host(&original, &data));
    memcpy(data, lender->storage->host, (size_t)vcl_node_bytes(lender));
    /* Left pending, it fuses with the write that comes next. */
    vcl_node *node = vcl_node_new(VCL_RECIPE_COPY, lender->dtype, &original.layout, 0, 1);
    if (node)
        vcl_node_connect(node, 0, original.base->node, lender->dtype, &original.layout);
    vcl_status status = vcl_array_own(&copy, node);
    if (status == VCL_OK)
        *snapshot = (vclpy_snapshot){original.base, copy.base};
    else
        vcl_array_release(&original);
    return status;
}

/* With a constant size, each comparison and copy is one instruction. */
static inline void copy_changes(char *to, const char *now, const char *before, int64_t bytes,
                                size_t size) {
    for (int64_t i = 0; i < bytes; i += (int64_t)size)
        if (memcmp(now + i, before + i, size) != 0)
            memcpy(to + i, now + i, size);
}

vcl_status vclpy_snapshot_write_back(const vclpy_snapshot *snapshot, char *memory) {
    enum { BLOCK = 1024 };
    VCL_TRY(vcl_evaluate_on(snapshot->original, vcl_host_device()));
    VCL_TRY(vcl_evaluate_on(snapshot->copy, vcl_host_device()));
    const vcl_node *node = snapshot->copy->node;
    const char *now = node->storage->host, *before = snapshot->original->node->storage->host;
    for (int64_t at = 0; at < vcl_node_bytes(node); at += BLOCK) {
        int64_t bytes = vcl_min(BLOCK, vcl_node_bytes(node) - at);
        if (memcmp(now + at, before + at, (size_t)bytes) == 0)
            continue;
        switch (vcl_dtype_size(vcl_dtype_real(node->dtype))) {
        case 8: copy_changes(memory + at, now + at, before + at, bytes, 8); break;
        case 4: copy_changes(memory + at, now + at, before + at, bytes, 4); break;
        case 2: copy_changes(memory + at, now + at, before + at, bytes, 2); break;
        default: copy_changes(memory + at, now + at, before + at, bytes, 1); break;
        }
    }
    return VCL_OK;
}

void vclpy_snapshot_release(vclpy_snapshot *snapshot) {
    if (snapshot->copy) {
        vcl_base_release(snapshot->copy);
        vcl_base_release(snapshot->original);
    }
}
