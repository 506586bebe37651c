#include "routines/index.h"

#include "backends/host/host.h"
#include "base/numeric.h"
#include "engine/evaluate.h"
#include "engine/write.h"
#include "routines/create.h"
#include "routines/masked.h"
#include "routines/small.h"
#include "routines/truth.h"

vcl_status vcl_index_element(const vcl_array *view, vcl_array *result) {
    vcl_scalar value = {0};
    vcl_device *pin = view->pin;
    VCL_TRY(vcl_evaluate_element(view, &value));
    if (view->dtype == VCL_BOOL)
        value.u8 = value.u8 != 0;
    vcl_array_of_value(result, view->dtype, value);
    result->pin = pin;
    return VCL_OK;
}

/* With a constant size, each copy is a single move. */
static inline void move_elements(char *view, const int64_t *offsets, char *dense, int64_t count,
                                 int64_t size, bool writes) {
    for (int64_t i = 0; i < count; i++) {
        char *picked = view + offsets[i] * size, *next = dense + i * size;
        memcpy(writes ? picked : next, writes ? next : picked, (size_t)size);
    }
}

static void move_each(char *view, const int64_t *offsets, char *dense, int64_t count, int size,
                      bool writes) {
    switch (size) {
    case 4: move_elements(view, offsets, dense, count, 4, writes); break;
    case 8: move_elements(view, offsets, dense, count, 8, writes); break;
    case 16: move_elements(view, offsets, dense, count, 16, writes); break;
    default: move_elements(view, offsets, dense, count, size, writes); break;
    }
}

/* The commonest small index is its own offsets: a dense vector of int64, all within a dense vector.
 * Returns them, or NULL for any other, or if no shortcut is allowed. */
static const int64_t *plain_offsets(const vcl_array *view, const vcl_picks *picks) {
    const vcl_array *index = picks->indices[0];
    const vcl_layout *from = &view->layout, *by = &index->layout;
    vcl_work work;
    if (picks->count != 1 || index->dtype != VCL_INT64 || index->pin || from->ndim != 1 ||
        from->strides[0] != 1 || by->ndim != 1 || by->strides[0] != 1 || by->shape[0] > VCL_SMALL ||
        vcl_work_begin(&work, &view, 1) != VCL_OK || !work.allows_shortcut)
        return NULL;
    const int64_t *offsets = (const int64_t *)vcl_array_readable(index);
    uint64_t signs = 0; /* The top bit is set by any index below 0 or above the last. */
    for (int64_t i = 0; offsets && i < by->shape[0]; i++)
        signs |= (uint64_t)offsets[i] | ((uint64_t)from->shape[0] - 1 - (uint64_t)offsets[i]);
    return signs >> 63 ? NULL : offsets;
}

/* Copies between the picked elements and `dense`, which is laid out as the domain. */
static void move_small(const vcl_picked *picked, int position, char *view, char *dense, int size,
                       bool writes) {
    const vcl_array *indices = &picked->offsets;
    const vcl_layout *rest = &picked->rest;
    /* The picked axes lie together in the domain, a `step` of it to each offset. */
    vcl_layout packed;
    vcl_layout_copy(&packed, &indices->layout);
    int64_t step = vcl_layout_size(&picked->domain);
    for (int axis = 0; axis < packed.ndim; axis++)
        step = vcl_min(step, picked->domain.strides[position + axis]);
    for (int axis = 0; axis < packed.ndim; axis++)
        packed.strides[axis] = picked->domain.strides[position + axis] / step;
    const int64_t *offsets = vcl_small_dense(indices, &indices->layout, &packed, VCL_INT64, 1);
    int64_t count = vcl_layout_size(&packed);
    if (vcl_layout_size(rest) == 1) {
        move_each(view, offsets, dense, count, size, writes);
        return;
    }
    vcl_axes picked_axes = vcl_axes_all(packed.ndim) << position;
    vcl_layout_copy(&packed, &picked->domain);
    vcl_layout_remove_axes(&packed, picked_axes);
    for (int64_t i = 0; i < count; i++) {
        char *block = view + offsets[i] * size, *next = dense + i * step * size;
        if (writes)
            vcl_host_copy(block, rest->strides, next, packed.strides, rest->shape, rest->ndim,
                          size);
        else
            vcl_host_copy(next, packed.strides, block, rest->strides, rest->shape, rest->ndim,
                          size);
    }
}

static bool is_small(const vcl_work *work, const vcl_picked *picked) {
    return work->allows_shortcut && vcl_layout_size(&picked->domain) <= VCL_SMALL &&
           vcl_array_readable(&picked->offsets);
}

static vcl_status gather(const vcl_array *view, const vcl_picked *picked, int position,
                         vcl_array *result) {
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, (const vcl_array *[]){view, &picked->offsets}, 2));
    if (vcl_layout_size(&picked->domain) == 0)
        return vcl_create_empty(&picked->domain, view->dtype, work.pin, result);
    const char *data = vcl_array_readable(view);
    if (data && is_small(&work, picked)) {
        VCL_TRY(vcl_create_empty(&picked->domain, view->dtype, work.pin, result));
        move_small(picked, position, (char *)data, vcl_array_writable(result),
                   vcl_dtype_size(view->dtype), false);
        return VCL_OK;
    }
    vcl_sketch sketch;
    vcl_sketch_begin(&sketch, VCL_RECIPE_GATHER, 0, view->dtype);
    sketch.computed = VCL_INT64;
    vcl_layout_copy(&sketch.domain, &picked->domain);
    vcl_layout_copy(&vcl_sketch_add(&sketch, view, view->dtype)->layout, &picked->view_layout);
    vcl_layout_copy(&vcl_sketch_add(&sketch, &picked->offsets, VCL_INT64)->layout,
                    &picked->offsets_layout);
    return vcl_record(&work, &sketch, result);
}

static vcl_status read_doubtful(const vcl_array *view, const vcl_picks *picks, vcl_array *result) {
    vcl_array bytes, picked;
    vcl_array_move(&bytes, view);
    bytes.dtype = VCL_UINT8;
    VCL_TRY(vcl_index_read(&bytes, picks, &picked));
    vcl_status status = vcl_truth_copy(&picked, result);
    vcl_array_release(&picked);
    return status;
}

vcl_status vcl_index_read(const vcl_array *view, const vcl_picks *picks, vcl_array *result) {
    if (vcl_truth_is_doubtful(view))
        return read_doubtful(view, picks, result);
    const char *data = vcl_array_readable(view);
    const int64_t *offsets = data ? plain_offsets(view, picks) : NULL;
    if (offsets) {
        char *dense;
        vcl_array_begin(result, view->dtype, view->pin);
        vcl_layout_copy(&result->layout, &picks->indices[0]->layout);
        result->layout.offset = 0;
        VCL_TRY(vcl_array_allocate_host(result, &dense));
        move_each((char *)data, offsets, dense, vcl_array_size(result), vcl_dtype_size(view->dtype),
                  false);
        return VCL_OK;
    }
    vcl_picked picked;
    VCL_TRY(vcl_picks_resolve(view, picks, &picked));
    vcl_picks_order(picks, &picked);
    vcl_status status = gather(view, &picked, picks->position, result);
    vcl_array_release(&picked.offsets);
    return status;
}

/* Both are on the host. */
static bool may_alias(const vcl_array *a, const vcl_array *b) {
    int64_t a_origin, b_origin;
    return a->base &&
           vcl_storages_meet(a->base->node->storage, b->base->node->storage, &a_origin, &b_origin);
}

/* Replaces an array by an evaluated copy that shares memory with nothing. */
static vcl_status isolate(vcl_array *array) {
    vcl_array copy;
    if (!array->base)
        return VCL_OK;
    VCL_TRY(vcl_copy_array(array, array->dtype, VCL_ORDER_C, &copy));
    vcl_array_release(array);
    vcl_array_move(array, &copy);
    return array->base ? vcl_evaluate_node(array->base->node) : VCL_OK;
}

static vcl_status scatter(const vcl_array *view, const vcl_picked *picked, int position,
                          const vcl_array *value, bool may_overlap, bool *overlaps) {
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, (const vcl_array *[]){view, &picked->offsets, value}, 3));
    vcl_sketch sketch;
    vcl_sketch_begin(&sketch, VCL_RECIPE_SCATTER,
                     picked->are_distinct || vcl_array_size(value) == 1, view->dtype);
    vcl_layout_copy(&sketch.domain, &picked->domain);
    vcl_layout *values = &vcl_sketch_add(&sketch, value, view->dtype)->layout;
    if (!vcl_layout_stretch(&value->layout, &picked->domain, values))
        return vcl_fail(
            VCL_VALUE_ERROR,
            "shape mismatch: value array of shape %s could not be broadcast to indexing "
            "result of shape %s",
            vcl_layout_describe(&value->layout).text, vcl_layout_describe(&picked->domain).text);
    *overlaps = false;
    if (vcl_layout_size(&picked->domain) == 0)
        return VCL_OK;

    VCL_TRY(vcl_work_heed_cast(&work, value, view->dtype));
    char *data = vcl_array_writable(view);
    if (data && is_small(&work, picked) && vcl_array_readable(value)) {
        *overlaps = may_overlap && (may_alias(value, view) || may_alias(&picked->offsets, view));
        if (!*overlaps)
            move_small(picked, position, data,
                       (char *)vcl_small_dense(value, values, &picked->domain, view->dtype, 0),
                       vcl_dtype_size(view->dtype), true);
        return VCL_OK;
    }
    vcl_layout *offsets = &vcl_sketch_add(&sketch, &picked->offsets, VCL_INT64)->layout;
    vcl_layout_copy(offsets, &picked->offsets_layout);
    vcl_node *node;
    VCL_TRY(vcl_record_node(&work, &sketch, &node));
    vcl_status status = vcl_write_in_place(view->base, &picked->view_layout, node, overlaps);
    vcl_node_release(node);
    return status;
}

static vcl_status scatter_copies(const vcl_array *view, vcl_picked *picked, int position,
                                 const vcl_array *value) {
    VCL_TRY(isolate(&picked->offsets));
    const vcl_layout *offsets = &picked->offsets.layout;
    picked->offsets_layout.offset = offsets->offset;
    for (int axis = 0; axis < offsets->ndim; axis++)
        picked->offsets_layout.strides[position + axis] = offsets->strides[axis];
    vcl_array copy;
    vcl_array_alias(&copy, value);
    bool overlaps;
    vcl_status status = isolate(&copy);
    if (status == VCL_OK)
        status = scatter(view, picked, position, &copy, false, &overlaps);
    vcl_array_release(&copy);
    return status;
}

/* Writes one value for each of some plain offsets; false if that is not the case. */
static bool write_plainly(const vcl_array *view, const vcl_picks *picks, const vcl_array *value) {
    const vcl_array *index = picks->indices[0];
    char *data = vcl_array_writable(view);
    const char *dense = vcl_array_readable(value);
    const int64_t *offsets = data && dense ? plain_offsets(view, picks) : NULL;
    if (!offsets || value->dtype != view->dtype || value->pin ||
        !vcl_layout_same_shape(&value->layout, &index->layout) ||
        !vcl_layout_is_contiguous(&value->layout) || may_alias(value, view) ||
        may_alias(index, view))
        return false;
    move_each(data, offsets, (char *)dense, vcl_array_size(index), vcl_dtype_size(view->dtype),
              true);
    return true;
}

vcl_status vcl_index_write(const vcl_array *view, const vcl_picks *picks, const vcl_array *value) {
    VCL_TRY(vcl_check_writable(view));
    VCL_TRY(vcl_check_weak_fits(value, view->dtype));
    bool is_written = false;
    if (picks->count == 1 && picks->indices[0]->dtype == VCL_BOOL)
        VCL_TRY(vcl_masked_write(view, picks->indices[0], picks->axes[0], value, &is_written));
    if (is_written || write_plainly(view, picks, value))
        return VCL_OK;
    vcl_picked picked;
    bool overlaps;
    VCL_TRY(vcl_picks_resolve(view, picks, &picked));
    vcl_status status = scatter(view, &picked, picks->position, value, true, &overlaps);
    if (status == VCL_OK && overlaps)
        status = scatter_copies(view, &picked, picks->position, value);
    vcl_array_release(&picked.offsets);
    return status;
}
