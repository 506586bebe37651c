#include "backends/opencl/generated/embedded.h"

#include <string.h>

#include "backends/opencl/generated/style.h"
#include "backends/opencl/memory.h"
#include "base/numeric.h"
#include "device/registry.h"

/* The kernels declare local memory for each item. */
enum { MOST_ITEMS = 256 };

typedef struct {
    vcl_cl_variant form;
    const vcl_cl_embedded *owner;
} instance;

static void write_source(const void *context, vcl_text *out) {
    const instance *self = context;
    vcl_text_append(out, "#pragma OPENCL FP_CONTRACT OFF\n#define GROUP %d\n", self->form.group);
    if (self->form.has_float64)
        vcl_text_append(out, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    vcl_cl_launch_define(out, self->form.cuts_loops);
    self->owner->write(&self->form, out);
}

static vcl_cl_source source_of(const vcl_worker *worker, const vcl_task *task, instance *self) {
    const vcl_cl_device *device = vcl_cl_device_of(worker->device);
    const char *workers = (const char *)(worker - worker->device->index);
    self->owner = (const vcl_cl_embedded *)(workers - offsetof(vcl_cl_embedded, workers));
    self->form = (vcl_cl_variant){
        .group = (int32_t)vcl_min(vcl_cl_style_of(device, VCL_CL_FAMILY_SORT).group, MOST_ITEMS),
        .cuts_loops = device->limits.cuts_loops,
        .has_float64 = vcl_task_needs_float64(task),
    };
    memcpy(self->form.family, self->owner->family, sizeof self->form.family);
    self->owner->choose(task, &self->form);
    return (vcl_cl_source){&self->form, sizeof self->form, write_source, self, NULL};
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    instance own;
    vcl_cl_source source = source_of(worker, task, &own);
    vcl_cl_program *program = NULL;
    VCL_TRY(vcl_cl_program_get(vcl_cl_device_of(worker->device), &source, &program, NULL));
    vcl_status status = own.owner->launch(program, &own.form, task, memory);
    vcl_cl_program_release(program);
    return status;
}

static bool is_prepared(vcl_worker *worker, const vcl_task *task) {
    instance own;
    vcl_cl_source source = source_of(worker, task, &own);
    return vcl_cl_program_is_built(vcl_cl_device_of(worker->device), &source);
}

static vcl_status prepare(vcl_worker *worker, const vcl_task *task, bool *compiled) {
    instance own;
    vcl_cl_source source = source_of(worker, task, &own);
    vcl_cl_program *program = NULL;
    VCL_TRY(vcl_cl_program_get(vcl_cl_device_of(worker->device), &source, &program, compiled));
    vcl_cl_program_release(program);
    return VCL_OK;
}

static vcl_status describe(vcl_worker *worker, const vcl_task *task, vcl_text *text) {
    instance own;
    write_source(source_of(worker, task, &own).context, text);
    return vcl_text_status(text);
}

void vcl_cl_embedded_register(vcl_cl_embedded *self, vcl_device *device) {
    self->workers[device->index] = (vcl_worker){.name = "generated",
                                                .device = device,
                                                .kind = self->kind,
                                                .supports = self->supports,
                                                .run = run,
                                                .is_prepared = is_prepared,
                                                .prepare = prepare,
                                                .estimate = self->estimate,
                                                .describe = describe};
    vcl_registry_add_worker(&self->workers[device->index]);
}

vcl_status vcl_cl_scratch_take(vcl_cl_scratch *self, vcl_cl_program *program) {
    vcl_device *device = &vcl_cl_program_device(program)->base;
    for (int i = 0; i < VCL_CL_MOST_SCRATCHES; i++)
        if (self->bytes[i])
            VCL_TRY(vcl_cl_memory_allocate(device, self->bytes[i], &self->memory[i]));
    return VCL_OK;
}

void vcl_cl_scratch_give(const vcl_cl_scratch *self, vcl_cl_program *program) {
    vcl_device *device = &vcl_cl_program_device(program)->base;
    for (int i = 0; i < VCL_CL_MOST_SCRATCHES; i++)
        if (self->memory[i])
            vcl_cl_memory_release(device, self->memory[i], self->bytes[i]);
}
