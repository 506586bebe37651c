#include "backends/opencl/program.h"

#include <stdlib.h>
#include <string.h>

#include "backends/opencl/build.h"
#include "backends/opencl/parameters.h"
#include "base/alloc.h"
#include "base/cache.h"

enum { DEFAULT_CAPACITY = 1024, MAX_KERNELS = 8 };

struct vcl_cl_program {
    vcl_cached entry;
    vcl_cl_device *device;
    cl_program built;
    atomic_int references; /* The table holds one. */
    int kernel_count;
    struct {
        char *name;
        cl_kernel kernel;
    } kernels[MAX_KERNELS];
    unsigned char key[];
};

static vcl_cache tables[VCL_MAX_DEVICES];
static vcl_cl_program_counters counters;
/* Guards the above and each program's kernels. Never held while compiling. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

/* Gives a reference, or NULL. */
static vcl_cl_program *find(const vcl_cl_device *device, const vcl_cl_source *source) {
    vcl_key key = vcl_key_of(source->key, source->key_bytes);
    pthread_mutex_lock(&table_lock);
    vcl_cl_program *program = (vcl_cl_program *)vcl_cache_find(&tables[device->base.index], key);
    if (program)
        program->references++;
    pthread_mutex_unlock(&table_lock);
    return program;
}

void vcl_cl_program_release(vcl_cl_program *program) {
    if (!program || --program->references > 0 || !vcl_cl_context_is_usable())
        return;
    for (int i = 0; i < program->kernel_count; i++) {
        vcl_cl.ReleaseKernel(program->kernels[i].kernel);
        free(program->kernels[i].name);
    }
    vcl_cl.ReleaseProgram(program->built);
    free(program);
}

static void insert(vcl_cl_program *program, bool compiled) {
    int64_t capacity = vcl_cl_parameter(program->device, "cache.programs", DEFAULT_CAPACITY);
    pthread_mutex_lock(&table_lock);
    vcl_cache *table = &tables[program->device->base.index];
    for (vcl_cached *old; (old = vcl_cache_take_excess(table, capacity - 1)); counters.held--)
        vcl_cl_program_release((vcl_cl_program *)old);
    program->references = 2;
    vcl_cache_add(table, &program->entry);
    counters.held++;
    *(compiled ? &counters.compiled : &counters.loaded) += 1;
    pthread_mutex_unlock(&table_lock);
}

static vcl_status build(vcl_cl_device *device, const vcl_cl_source *source, vcl_cl_program **result,
                        bool *compiled) {
    vcl_cl_program *program = vcl_alloc_zeroed(sizeof *program + source->key_bytes);
    if (!program)
        return VCL_MEMORY_ERROR;
    vcl_text text = {0};
    source->write(source->context, &text);
    vcl_status status = vcl_text_status(&text);
    if (status == VCL_OK)
        status = vcl_cl_build(device, text.data, source->options, &program->built, compiled);
    vcl_text_free(&text);
    if (status != VCL_OK) {
        free(program);
        return status;
    }
    program->device = device;
    memcpy(program->key, source->key, source->key_bytes);
    program->entry = (vcl_cached){vcl_key_of(program->key, source->key_bytes), .cost = 1};
    insert(program, *compiled);
    *result = program;
    return VCL_OK;
}

vcl_status vcl_cl_program_get(vcl_cl_device *device, const vcl_cl_source *source,
                              vcl_cl_program **program, bool *compiled) {
    VCL_TRY(vcl_cl_context_open(device));
    *program = find(device, source);
    if (*program)
        return VCL_OK;
    bool took_compiler = false;
    pthread_mutex_lock(&device->build_lock);
    *program = find(device, source);
    vcl_status status = *program ? VCL_OK : build(device, source, program, &took_compiler);
    pthread_mutex_unlock(&device->build_lock);
    if (compiled && took_compiler)
        *compiled = true;
    return status;
}

bool vcl_cl_program_is_built(vcl_cl_device *device, const vcl_cl_source *source) {
    vcl_cl_program *program = vcl_cl_context_is_usable() ? find(device, source) : NULL;
    bool is_built = program != NULL;
    vcl_cl_program_release(program);
    return is_built;
}

static vcl_status add_kernel(vcl_cl_program *program, const char *name) {
    if (program->kernel_count == MAX_KERNELS)
        return vcl_fail(VCL_VALUE_ERROR, "at most %d kernels of a program can be used",
                        MAX_KERNELS);
    size_t bytes = strlen(name) + 1;
    char *copy = vcl_alloc(bytes);
    if (!copy)
        return VCL_MEMORY_ERROR;
    cl_int error = CL_SUCCESS;
    cl_kernel kernel = vcl_cl.CreateKernel(program->built, name, &error);
    if (error != CL_SUCCESS) {
        free(copy);
        return vcl_cl_check(program->device, error, "find the kernel");
    }
    program->kernels[program->kernel_count].name = memcpy(copy, name, bytes);
    program->kernels[program->kernel_count++].kernel = kernel;
    return VCL_OK;
}

vcl_status vcl_cl_program_kernel(vcl_cl_program *program, const char *name, cl_kernel *kernel) {
    pthread_mutex_lock(&table_lock);
    int i = 0;
    while (i < program->kernel_count && strcmp(program->kernels[i].name, name) != 0)
        i++;
    vcl_status status = i < program->kernel_count ? VCL_OK : add_kernel(program, name);
    if (status == VCL_OK)
        *kernel = program->kernels[i].kernel;
    pthread_mutex_unlock(&table_lock);
    return status;
}

vcl_cl_device *vcl_cl_program_device(const vcl_cl_program *program) {
    return program->device;
}

cl_program vcl_cl_program_handle(const vcl_cl_program *program) {
    return program->built;
}

vcl_cl_program_counters vcl_cl_program_read_counters(void) {
    if (!vcl_cl_context_is_usable())
        return (vcl_cl_program_counters){0};
    pthread_mutex_lock(&table_lock);
    vcl_cl_program_counters now = counters;
    pthread_mutex_unlock(&table_lock);
    return now;
}
