#include "backends/opencl/generated/arguments.h"

#include <string.h>

#include "backends/opencl/render.h"
#include "base/numeric.h"
#include "ir/cheapen.h"
#include "ir/kinds/sparse.h"

/* With neither text nor bytes, it only measures. */
typedef struct {
    const vcl_cl_plan *plan;
    vcl_text *text;
    char *bytes;
    int64_t length;
} packer;

/* `name` may have up to two %d, for `i` and `j`. A complex number is packed as two reals. */
static void pack(packer *to, vcl_dtype dtype, const void *value, const char *name, int i, int j) {
    int size = vcl_dtype_size(dtype), alignment = vcl_dtype_size(vcl_dtype_real(dtype));
    to->length = (to->length + alignment - 1) & -(int64_t)alignment;
    if (to->bytes)
        memcpy(to->bytes + to->length, value, (size_t)size);
    to->length += size;
    if (to->text) {
        vcl_text_append(to->text, "%s ", vcl_cl_type(vcl_dtype_real(dtype), 1));
        vcl_text_append(to->text, name, i, j);
        vcl_text_append(to->text, size > alignment ? "[2];\n" : ";\n");
    }
}

static void pack_index(packer *to, int64_t value, const char *name, int i, int j) {
    int32_t narrow = (int32_t)value;
    if (to->plan->form.is_wide)
        pack(to, VCL_INT64, &value, name, i, j);
    else
        pack(to, VCL_INT32, &narrow, name, i, j);
}

static void pack_geometry(packer *to, vcl_cl_stage stage) {
    const vcl_cl_plan *plan = to->plan;
    const vcl_cl_form *form = &plan->form;
    for (int axis = 0; axis < form->axis_count; axis++)
        pack_index(to, vcl_cl_plan_size(plan, axis), "size%d", axis, 0);
    for (int axis = 0; axis < 2; axis++) {
        bool is_whole = stage.joins_only && axis == form->reduced;
        pack_index(to, plan->tilings[axis].span, "span%d", axis, 0);
        pack_index(to, is_whole ? 1 : plan->tilings[axis].count, "tiles%d", axis, 0);
    }
    if (form->axis_count > form->kept_end) {
        pack_index(to, plan->tilings[2].size, "outer_size", 0, 0);
        pack_index(to, plan->tilings[2].span, "outer_span", 0, 0);
        pack_index(to, stage.joins_only ? 1 : plan->tilings[2].count, "outer_tiles", 0, 0);
    }
    if (vcl_cl_plan_has_scratch(plan))
        pack_index(to, stage.first, "first", 0, 0);
    if (vcl_cl_form_has_rows(form)) {
        pack_index(to, stage.last, "last", 0, 0);
        pack_index(to, vcl_cl_plan_parts(plan), "parts", 0, 0);
    }
}

static void pack_walk(packer *to, int walk) {
    const vcl_cl_plan *plan = to->plan;
    const vcl_task *task = plan->task;
    bool is_strided = plan->form.accesses[walk].lanes == VCL_CL_LANES_STRIDED;
    pack_index(to, walk < task->access_count ? task->accesses[walk].offset : 0, "offset%d", walk,
               0);
    for (int axis = is_strided ? 0 : 1; axis < (plan->form.is_flat ? 1 : plan->form.axis_count);
         axis++)
        pack_index(to, to->bytes ? vcl_cl_plan_stride(plan, walk, axis) : 0, "stride%d_%d", walk,
                   axis);
}

static void pack_step(packer *to, int number) {
    const vcl_task *task = to->plan->task;
    const vcl_step *step = &task->steps[number];
    if (step->kind == VCL_STEP_SCALAR)
        pack(to, step->dtype, &task->scalars[step->slot], "scalar%d", number, 0);
    if (vcl_cheaper_op(task, step) != step->op) {
        vcl_scalar replacement = {0};
        bool is_cheap = vcl_cheapen(task, step, &replacement);
        pack(to, step->dtype, &replacement, "cheap%d", number, 0);
        pack(to, VCL_BOOL, &is_cheap, "is_cheap%d", number, 0);
    }
    if (step->kind == VCL_STEP_SPARSE)
        pack_index(to, vcl_sparse_entries(task, step->slot), "entries%d", number, 0);
    if ((vcl_step_is_indexed(step) && step->kind != VCL_STEP_SEARCH) ||
        (step->kind == VCL_STEP_STORE && to->plan->form.compacts)) {
        const vcl_access *access = &task->accesses[step->slot];
        int64_t count = task->buffers[access->buffer].bytes / vcl_dtype_size(access->dtype);
        pack_index(to, count - 1, "limit%d", number, 0);
    }
}

static int64_t pack_all(packer *to, vcl_cl_stage stage) {
    const vcl_cl_plan *plan = to->plan;
    /* The elements in each array of partial results. It also fixes the struct's alignment. */
    int64_t partials = vcl_cl_form_has_rows(&plan->form) && to->bytes
                           ? vcl_cl_plan_parts(plan) * vcl_cl_plan_slots(plan)
                           : 0;
    pack(to, VCL_INT64, &partials, "partials", 0, 0);
    pack_geometry(to, stage);
    for (int walk = 0; walk < plan->task->access_count + vcl_cl_plan_has_scratch(plan); walk++)
        pack_walk(to, walk);
    for (int i = 0; i < plan->task->step_count; i++)
        pack_step(to, i);
    /* Mesa 22.3 leaves the padding at a struct's end out of its size, so there must be none. */
    for (int i = 0; to->length % (int64_t)sizeof partials; i++)
        pack(to, VCL_UINT8, &(uint8_t){0}, "padding%d", i, 0);
    return to->length;
}

void vcl_cl_arguments_declare(const vcl_cl_plan *plan, vcl_text *out) {
    vcl_text_append(out, "typedef struct {\n");
    pack_all(&(packer){.plan = plan, .text = out}, (vcl_cl_stage){0});
    vcl_text_append(out, "} arguments;\n");
}

size_t vcl_cl_arguments_fill(const vcl_cl_plan *plan, vcl_cl_stage stage, char *bytes) {
    return (size_t)pack_all(&(packer){.plan = plan, .bytes = bytes}, stage);
}

bool vcl_cl_arguments_fit(const vcl_cl_device *device, const vcl_cl_plan *plan) {
    enum { PORTABLE_BYTES = 4096, POINTER_BYTES = 8 };
    int64_t room = vcl_min(device->limits.argument_bytes, PORTABLE_BYTES) -
                   (int64_t)POINTER_BYTES * (plan->task->buffer_count + 3);
    return vcl_cl_arguments_bound(plan) <= room ||
           pack_all(&(packer){.plan = plan}, (vcl_cl_stage){0}) <= room;
}
