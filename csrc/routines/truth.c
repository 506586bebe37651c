#include "routines/truth.h"

#include "engine/evaluate.h"
#include "routines/elementwise.h"

vcl_status vcl_truth_copy(const vcl_array *array, vcl_array *result) {
    vcl_array bytes;
    vcl_array_move(&bytes, array);
    bytes.dtype = VCL_UINT8;
    return vcl_copy_array(&bytes, VCL_BOOL, VCL_ORDER_KEEP, result);
}

/* A write never changes the dtype of a base's node, so that can serve as the mark. */
vcl_status vcl_truth_expose(const vcl_array *array) {
    vcl_base *base = array->base;
    if (!base || array->is_readonly || base->node->dtype != VCL_BOOL)
        return VCL_OK;
    while (base->node->recipe)
        VCL_TRY(vcl_evaluate_node(base->node));
    base->node->dtype = VCL_UINT8;
    if (base->lender)
        base->lender->dtype = VCL_UINT8;
    return VCL_OK;
}
