#include "routines/order.h"

#include "base/numeric.h"
#include "routines/elementwise.h"

/* What the operands say to moving an axis past another. One refusal outweighs any consent. */
typedef enum { INDIFFERENT, CONSENTS, REFUSES } opinion;

typedef opinion (*poll)(const void *operands, int count, int outer, int inner);

/* On putting the axis `outer` outside `inner`, against C order. */
static opinion opinion_of(const vcl_layout *layout, int outer, int inner) {
    if (layout->shape[outer] == 1 || layout->shape[inner] == 1)
        return INDIFFERENT;
    return vcl_abs(layout->strides[outer]) > vcl_abs(layout->strides[inner]) ? CONSENTS : REFUSES;
}

static opinion poll_models(const void *operands, int count, int outer, int inner) {
    const vcl_layout *const *models = operands;
    opinion verdict = INDIFFERENT;
    for (int i = 0; i < count; i++)
        if (models[i]->strides[outer] && models[i]->strides[inner])
            verdict = vcl_max(verdict, opinion_of(models[i], outer, inner));
    return verdict;
}

static opinion poll_pieces(const void *operands, int count, int outer, int inner) {
    const vcl_array *const *pieces = operands;
    opinion verdict = INDIFFERENT;
    for (int i = 0; i < count; i++)
        verdict = vcl_max(verdict, opinion_of(&pieces[i]->layout, outer, inner));
    return verdict;
}

/* An insertion sort of C order. Opinions are not transitive, so the end that it starts from
 * matters: each axis in turn moves `toward` the outside (-1) or the inside (1). */
static void sort_axes(poll ask, const void *operands, int count, int ndim, int toward, int *axes) {
    for (int turn = 0; turn < ndim; turn++) {
        int axis = toward < 0 ? turn : ndim - 1 - turn, place = axis;
        for (int i = axis + toward; i >= 0 && i < ndim; i += toward) {
            opinion verdict = toward < 0 ? ask(operands, count, axis, axes[i])
                                         : ask(operands, count, axes[i], axis);
            if (verdict == REFUSES)
                break;
            if (verdict == CONSENTS)
                place = i;
        }
        for (int i = axis; i != place; i += toward)
            axes[i] = axes[i + toward];
        axes[place] = axis;
    }
}

void vcl_order_of_copy(const vcl_layout *model, vcl_axis_order *order) {
    vcl_array piece;
    vcl_layout_copy(&piece.layout, model);
    vcl_order_of_join(&(const vcl_array *){&piece}, 1, order);
}

void vcl_order_of_ufunc(const vcl_layout *const *models, int count, int ndim,
                        vcl_axis_order *order) {
    sort_axes(poll_models, models, count, ndim, 1, order->axes);
}

void vcl_order_of_join(const vcl_array *const *pieces, int count, vcl_axis_order *order) {
    sort_axes(poll_pieces, pieces, count, pieces[0]->layout.ndim, -1, order->axes);
}

bool vcl_order_is_fortran(const vcl_layout *layout) {
    vcl_layout reversed;
    vcl_layout_copy(&reversed, layout);
    vcl_layout_reverse_axes(&reversed);
    return vcl_layout_is_contiguous(&reversed) && !vcl_layout_is_contiguous(layout);
}

void vcl_order_pack(vcl_layout *layout, const vcl_axis_order *order) {
    int64_t stride = 1;
    layout->offset = 0;
    for (int i = layout->ndim - 1; i >= 0; i--) {
        layout->strides[order->axes[i]] = stride;
        stride *= vcl_max(layout->shape[order->axes[i]], 1);
    }
}

void vcl_order_pack_as_ufunc(vcl_layout *layout, const vcl_layout *model) {
    vcl_axis_order order;
    vcl_order_of_ufunc(&model, 1, model->ndim, &order);
    vcl_order_pack(layout, &order);
}

void vcl_order_transpose(vcl_layout *layout, const vcl_axis_order *order) {
    vcl_layout from;
    vcl_layout_copy(&from, layout);
    layout->ndim = 0;
    for (int i = 0; i < from.ndim; i++)
        vcl_layout_append(layout, from.shape[order->axes[i]], from.strides[order->axes[i]]);
}

vcl_status vcl_order_arrange(vcl_array *array, const vcl_axis_order *order) {
    vcl_array transposed;
    vcl_array_move(&transposed, array);
    vcl_order_transpose(&transposed.layout, order);
    if (vcl_layout_is_contiguous(&transposed.layout))
        return VCL_OK;
    vcl_layout packed;
    vcl_layout_copy(&packed, &array->layout);
    vcl_order_pack(&packed, order);
    array->base = NULL;
    vcl_status status = vcl_copy_array(&transposed, transposed.dtype, VCL_ORDER_C, array);
    vcl_array_release(&transposed);
    if (status == VCL_OK)
        vcl_layout_copy(&array->layout, &packed);
    return status;
}
