#include "engine/record.h"

#include <float.h>
#include <math.h>

#include "base/numeric.h"
#include "device/hooks.h"
#include "device/registry.h"
#include "engine/evaluate.h"
#include "graph/kin.h"

/* Storing an element and loading it again costs about this many additions. */
enum { STORING_COST = 16, MOST_COST = 1 << 20 };
/* A whole chain of such draws takes little room. */
enum { SMALL_DRAW_BYTES = 1 << 20 };

vcl_status vcl_work_begin(vcl_work *work, const vcl_array *const *arrays, int count) {
    work->pin = NULL;
    for (int i = 0; i < count; i++) {
        vcl_device *pin = arrays[i]->pin;
        if (pin && work->pin && pin != work->pin)
            return vcl_fail(VCL_VALUE_ERROR,
                            "arrays pinned to different devices, %s and %s, cannot be combined; "
                            "move one with to_device",
                            work->pin->id, pin->id);
        work->pin = pin ? pin : work->pin;
    }
    vcl_settings settings;
    VCL_TRY(vcl_hooks.settings(&settings));
    if (work->pin)
        settings.target.device = work->pin;
    work->target = settings.target;
    work->allows_shortcut = vcl_settings_allow_shortcut(&settings);
    return VCL_OK;
}

static bool is_out_of_range(const void *element, vcl_dtype from, vcl_dtype dtype) {
    vcl_scalar wide;
    vcl_registry_host()->convert(from, element, VCL_COMPLEX128, &wide);
    if (vcl_dtype_is(dtype, VCL_KIND_INTEGER))
        return !(fabs(wide.c128[0]) < 0x1p31);
    return (isfinite(wide.c128[0]) && fabs(wide.c128[0]) > FLT_MAX) ||
           (isfinite(wide.c128[1]) && fabs(wide.c128[1]) > FLT_MAX);
}

vcl_status vcl_work_heed_cast(vcl_work *work, const vcl_array *array, vcl_dtype dtype) {
    if (!work->target.origin.faults || !vcl_cast_can_fault(array->dtype, dtype))
        return VCL_OK;
    const void *element =
        !array->base || vcl_array_size(array) == 1 ? vcl_array_readable(array) : NULL;
    work->allows_shortcut &= element != NULL;
    if (element && is_out_of_range(element, array->dtype, dtype))
        return vcl_fail(VCL_VALUE_ERROR, "a constant is out of the range of its new type");
    return VCL_OK;
}

void vcl_sketch_begin(vcl_sketch *sketch, vcl_recipe_kind kind, int op, vcl_dtype dtype) {
    sketch->kind = kind;
    sketch->op = op;
    sketch->axis = sketch->count = 0;
    sketch->dtype = sketch->computed = dtype;
    sketch->reduced = 0;
    sketch->called = NULL;
    sketch->size = 0;
}

void vcl_sketch_begin_call(vcl_sketch *sketch, const vcl_kind *called, int option,
                           vcl_dtype dtype) {
    vcl_sketch_begin(sketch, VCL_RECIPE_CALL, option, dtype);
    sketch->called = called;
}

vcl_input *vcl_sketch_add(vcl_sketch *sketch, const vcl_array *array, vcl_dtype dtype) {
    vcl_input *input = &sketch->inputs[sketch->count++];
    input->array = array;
    input->dtype = dtype;
    input->start = 0;
    vcl_layout_copy(&input->layout, &array->layout);
    return input;
}

static int64_t count_reached(const vcl_layout *layout) {
    int64_t elements = 1;
    for (int axis = 0; axis < layout->ndim; axis++)
        elements *= layout->strides[axis] ? layout->shape[axis] : 1;
    return elements;
}

const vcl_input *vcl_sketch_add_output(vcl_sketch *sketch, vcl_dtype dtype,
                                       const vcl_layout *layout) {
    int64_t first_size = vcl_dtype_size(sketch->dtype), size = vcl_dtype_size(dtype);
    int64_t used = (sketch->size ? sketch->size : count_reached(&sketch->domain)) * first_size;
    vcl_input *output = &sketch->inputs[sketch->count++];
    *output = (vcl_input){.layout = *layout, .dtype = dtype};
    output->layout.offset = vcl_ceil_div(used, size);
    sketch->size = vcl_ceil_div((output->layout.offset + count_reached(layout)) * size, first_size);
    return output;
}

void vcl_record_output(const vcl_array *first, const vcl_input *output, vcl_array *result) {
    vcl_array_alias(result, first);
    result->dtype = result->weak_dtype = output->dtype;
    vcl_layout_copy(&result->layout, &output->layout);
}

static vcl_node *node_of(const vcl_input *input) {
    return input->array && input->array->base ? input->array->base->node : NULL;
}

/* Counts a new reading of a pending node, and says if it has become cheaper to store it. */
static bool is_reread_too_often(vcl_node *node, const vcl_layout *layout) {
    vcl_recipe *recipe = node->recipe;
    int64_t elements = count_reached(layout);
    if (elements == node->size && recipe->read_whole)
        return false;
    recipe->read_whole |= elements == node->size;
    recipe->reads += (double)elements / (double)node->size;
    return (recipe->reads - 1) * recipe->cost > STORING_COST;
}

/* Whether a draw would have to be stored for a reading, which has been counted. Left to the
 * planner, those of a whole loop would be stored at once; stored now, they are bounded as orphans.
 */
static bool is_out_of_order(const vcl_sketch *sketch, const vcl_input *input) {
    const vcl_node *node = node_of(input);
    const vcl_layout *layout = &input->layout;
    bool is_elementwise = sketch->kind <= VCL_RECIPE_MAP;
    for (int axis = 0; axis < layout->ndim; axis++)
        if (layout->shape[axis] > 1 &&
            (layout->strides[axis] <= 0 ||
             (is_elementwise && layout->strides[axis] != sketch->domain.strides[axis])))
            return true;
    bool is_read_elsewhere =
        node->recipe->reads > (double)count_reached(layout) / (double)node->size;
    return is_read_elsewhere || input->array->dtype != node->dtype || !vcl_layout_is_dense(layout);
}

static vcl_node *deepest_of(vcl_node *const *nodes, int count) {
    vcl_node *deepest = nodes[0];
    for (int i = 1; i < count; i++)
        deepest = nodes[i]->recipe->depth > deepest->recipe->depth ? nodes[i] : deepest;
    return deepest;
}

static bool is_within_bounds(vcl_node *const *nodes, int count, int64_t operations) {
    return operations < VCL_MAX_PENDING_OPERATIONS &&
           deepest_of(nodes, count)->recipe->depth < VCL_MAX_PENDING_DEPTH;
}

/* Sets `counted` if it had to count them, which estimates that share operands make it do. */
static vcl_status bound_operations(const vcl_sketch *sketch, int *counted) {
    for (;;) {
        vcl_node *nodes[VCL_MAX_INPUTS];
        int count = 0, estimate = 0;
        for (int i = 0; i < sketch->count; i++) {
            vcl_node *node = node_of(&sketch->inputs[i]);
            if (node && node->recipe) {
                nodes[count++] = node;
                estimate += node->recipe->operations;
            }
        }
        *counted = 0;
        if (count == 0 || is_within_bounds(nodes, count, vcl_min(estimate, vcl_recipe_count)))
            return VCL_OK;
        *counted = vcl_pending_count_operations(nodes, count);
        if (is_within_bounds(nodes, count, *counted))
            return VCL_OK;
        VCL_TRY(vcl_evaluate_node(deepest_of(nodes, count)));
    }
}

static vcl_status evaluate_with_kin(vcl_node *node) {
    vcl_node_list group;
    group.count = 0;
    vcl_node_list_add(&group, node);
    vcl_pending_find_siblings(node, &group);
    vcl_kin_find(node, 2 * STORING_COST, &group);
    vcl_status status = vcl_evaluate(group.nodes, group.count);
    vcl_node_list_clear(&group);
    return status;
}

static vcl_status make_room(const vcl_sketch *sketch, int *counted) {
    VCL_TRY(vcl_evaluate_excess(false));
    for (int i = 0; i < sketch->count; i++) {
        const vcl_input *input = &sketch->inputs[i];
        vcl_node *node = node_of(input);
        if (node && node->recipe &&
            (is_reread_too_often(node, &input->layout) ||
             (node->recipe->draws && is_out_of_order(sketch, input))))
            VCL_TRY(evaluate_with_kin(node));
    }
    return bound_operations(sketch, counted);
}

static bool may_be_constant(const vcl_sketch *sketch, int position) {
    switch (sketch->kind) {
    case VCL_RECIPE_UNIFORM:
    case VCL_RECIPE_GATHER:
    case VCL_RECIPE_SEARCH: return position > 0;
    case VCL_RECIPE_SPARSE: return position == sketch->count - 1;
    case VCL_RECIPE_REDUCE:
    case VCL_RECIPE_CALL: return false;
    default: return true;
    }
}

static void connect(vcl_node *node, const vcl_sketch *sketch, int position) {
    const vcl_input *input = &sketch->inputs[position];
    const vcl_array *array = input->array;
    vcl_operand *operand = &node->recipe->operands[position];
    operand->start = input->start;
    if (!array) {
        vcl_operand_lay_out(operand, input->dtype, &input->layout);
        return;
    }
    const void *element =
        (!array->base || vcl_array_size(array) == 1) && may_be_constant(sketch, position)
            ? vcl_array_readable(array)
            : NULL;
    if (element) {
        operand->dtype = input->dtype;
        vcl_registry_host()->convert(array->dtype, element, input->dtype, &operand->value);
    } else {
        vcl_node_connect(node, position, array->base->node, array->dtype, &input->layout);
    }
}

static bool has_dense_rows(const vcl_recipe *recipe) {
    const int64_t *strides = recipe->operands[0].strides;
    int fastest = -1;
    for (int axis = 0; axis < recipe->ndim; axis++)
        if (recipe->shape[axis] > 1 && strides[axis] &&
            (fastest < 0 || vcl_abs(strides[axis]) < vcl_abs(strides[fastest])))
            fastest = axis;
    return fastest < 0 || vcl_axes_has(recipe->reduced, fastest);
}

void vcl_record_estimate(vcl_recipe *recipe) {
    int64_t cost = 0;
    for (int i = 0; i < recipe->operand_count; i++) {
        const vcl_node *input = recipe->operands[i].node;
        if (!input || (i > 0 && input == recipe->operands[i - 1].node &&
                       recipe->operands[i].offset == recipe->operands[i - 1].offset))
            continue;
        int input_cost = input->recipe ? input->recipe->cost : 1;
        cost = recipe->kind == VCL_RECIPE_CONCAT ? vcl_max(cost, input_cost) : cost + input_cost;
        recipe->operations += input->recipe ? input->recipe->operations : 0;
        recipe->depth = (int)vcl_max(recipe->depth, input->recipe ? input->recipe->depth + 1 : 1);
        recipe->folds |= input->recipe && input->recipe->folds;
        recipe->draws |= input->recipe && input->recipe->draws;
    }
    recipe->operations = (int)vcl_min(recipe->operations, VCL_MAX_PENDING_OPERATIONS);
    recipe->cost = (int)vcl_min(cost + vcl_recipe_own_cost(recipe), MOST_COST);
    if (recipe->kind == VCL_RECIPE_REDUCE || vcl_recipe_leads(recipe->kind)) {
        recipe->cost = 1;
        recipe->draws = false;
        recipe->folds = recipe->kind == VCL_RECIPE_REDUCE;
        recipe->rows_are_dense = recipe->folds && has_dense_rows(recipe);
    }
}

void vcl_record_as_update(vcl_node *node) {
    node->recipe->is_update = true;
    node->recipe->cost = MOST_COST;
    node->recipe->operations = vcl_pending_count_operations(&node, 1);
}

int64_t vcl_inexact_operations;

static bool is_inexact(const vcl_sketch *sketch) {
    if (!vcl_dtype_is(sketch->computed, VCL_KIND_FLOATING))
        return false;
    if (sketch->kind == VCL_RECIPE_MAP)
        return vcl_op_cost(sketch->op, sketch->computed) > vcl_ops[VCL_OP_SQRT].cost ||
               (sketch->op != VCL_OP_ADD && vcl_dtype_is(sketch->computed, VCL_KIND_COMPLEX));
    return (sketch->kind == VCL_RECIPE_REDUCE || sketch->kind == VCL_RECIPE_SCAN)
               ? sketch->op <= VCL_REDUCE_PROD
               : sketch->called && sketch->reduced;
}

vcl_status vcl_record_node(const vcl_work *work, const vcl_sketch *sketch, vcl_node **node) {
    int counted;
    VCL_TRY(make_room(sketch, &counted));
    *node =
        vcl_node_new(sketch->kind, sketch->dtype, &sketch->domain, sketch->reduced, sketch->count);
    if (!*node)
        return VCL_MEMORY_ERROR;
    vcl_recipe *recipe = (*node)->recipe;
    vcl_inexact_operations += is_inexact(sketch);
    if (sketch->size)
        (*node)->size = sketch->size;
    recipe->called = sketch->called;
    recipe->op = sketch->op;
    recipe->axis = sketch->axis;
    recipe->computed = sketch->computed;
    recipe->target = work->target;
    recipe->draws = sketch->kind == VCL_RECIPE_UNIFORM && vcl_node_bytes(*node) > SMALL_DRAW_BYTES;
    if (sketch->kind == VCL_RECIPE_REDUCE)
        recipe->target.origin.name = VCL_NAMED_REDUCE;
    for (int i = 0; i < sketch->count; i++)
        connect(*node, sketch, i);
    vcl_record_estimate(recipe);
    recipe->operations = counted ? counted + 1 : recipe->operations;
    return VCL_OK;
}

bool vcl_reads_shared_memory(const vcl_node *node) {
    for (int i = 0; i < node->recipe->operand_count; i++)
        if (node->recipe->operands[i].node && vcl_node_is_shared(node->recipe->operands[i].node))
            return true;
    return false;
}

static bool is_small_host_work(const vcl_recipe *recipe, const vcl_layout *domain) {
    if (recipe->target.device && recipe->target.device->index != 0)
        return false;
    for (int i = 0; i < recipe->operand_count; i++) {
        const vcl_node *input = recipe->operands[i].node;
        if (input && (input->recipe || input->storage->valid > VCL_ON_HOST))
            return false;
    }
    double points = 1; /* A product's can overflow an integer. */
    for (int axis = 0; axis < domain->ndim; axis++)
        points *= (double)domain->shape[axis];
    return points <= VCL_SMALL * (recipe->called && recipe->reduced ? 64 : 1);
}

vcl_status vcl_record(const vcl_work *work, const vcl_sketch *sketch, vcl_array *result) {
    vcl_node *node;
    VCL_TRY(vcl_record_node(work, sketch, &node));
    vcl_array_begin(result, sketch->dtype, work->pin);
    vcl_layout_copy(&result->layout, &sketch->domain);
    VCL_TRY(vcl_array_own(result, node));
    if (!vcl_reads_shared_memory(node) && !is_small_host_work(node->recipe, &sketch->domain))
        return VCL_OK;
    vcl_status status = vcl_evaluate_node(node);
    if (status != VCL_OK)
        vcl_array_release(result);
    return status;
}
