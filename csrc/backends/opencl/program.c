#include "backends/opencl/program.h"

#include <stdlib.h>
#include <string.h>

#include "backends/opencl/build.h"
#include "backends/opencl/parameters.h"
#include "base/alloc.h"
#include "base/hash.h"
#include "base/numeric.h"

enum { BUCKET_COUNT = 1024, DEFAULT_CAPACITY = 1024, MAX_KERNELS = 8 };

struct vcl_cl_program {
    vcl_cl_program *next; /* In its bucket. */
    vcl_cl_device *device;
    cl_program built;
    atomic_int references; /* The table holds one. */
    uint64_t hash, last_use;
    int kernel_count;
    struct {
        char *name;
        cl_kernel kernel;
    } kernels[MAX_KERNELS];
    size_t key_bytes;
    unsigned char key[];
};

static vcl_cl_program *buckets[BUCKET_COUNT];
static uint64_t uses;
static vcl_cl_program_counters counters;
/* Guards the above and each program's kernels. Never held while compiling. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

static uint64_t hash_key(const vcl_cl_recipe *recipe) {
    const char *key = recipe->key;
    uint64_t hash = VCL_HASH_SEED;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= recipe->key_bytes; at += sizeof word) {
        memcpy(&word, key + at, sizeof word);
        hash = vcl_hash_word(hash ^ (hash >> 29), word);
    }
    hash = vcl_hash_bytes(hash, key + at, recipe->key_bytes - at);
    return hash ^ (hash >> 32);
}

/* Gives a reference, or NULL. */
static vcl_cl_program *find(const vcl_cl_device *device, const vcl_cl_recipe *recipe) {
    uint64_t hash = hash_key(recipe);
    pthread_mutex_lock(&table_lock);
    vcl_cl_program *program = buckets[hash % BUCKET_COUNT];
    while (program && (program->hash != hash || program->device != device ||
                       program->key_bytes != recipe->key_bytes ||
                       memcmp(program->key, recipe->key, recipe->key_bytes) != 0))
        program = program->next;
    if (program) {
        program->references++;
        program->last_use = ++uses;
    }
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

static void evict_least_recent(void) {
    vcl_cl_program **oldest = NULL;
    for (int i = 0; i < BUCKET_COUNT; i++)
        for (vcl_cl_program **link = &buckets[i]; *link; link = &(*link)->next)
            if (!oldest || (*link)->last_use < (*oldest)->last_use)
                oldest = link;
    counters.held--;
    if (oldest) {
        vcl_cl_program *evicted = *oldest;
        *oldest = evicted->next;
        vcl_cl_program_release(evicted);
    }
}

static void insert(vcl_cl_program *program, bool compiled) {
    int64_t capacity = vcl_cl_parameter(program->device, "cache.programs", DEFAULT_CAPACITY);
    pthread_mutex_lock(&table_lock);
    while (counters.held >= vcl_max(capacity, 1))
        evict_least_recent();
    program->references = 2;
    program->last_use = ++uses;
    program->next = buckets[program->hash % BUCKET_COUNT];
    buckets[program->hash % BUCKET_COUNT] = program;
    counters.held++;
    *(compiled ? &counters.compiled : &counters.loaded) += 1;
    pthread_mutex_unlock(&table_lock);
}

static vcl_status build(vcl_cl_device *device, const vcl_cl_recipe *recipe, vcl_cl_program **result,
                        bool *compiled) {
    vcl_cl_program *program = vcl_alloc_zeroed(sizeof *program + recipe->key_bytes);
    if (!program)
        return VCL_MEMORY_ERROR;
    vcl_text source = {0};
    recipe->write(recipe->context, &source);
    vcl_status status = vcl_text_status(&source);
    if (status == VCL_OK)
        status = vcl_cl_build(device, source.data, recipe->options, &program->built, compiled);
    vcl_text_free(&source);
    if (status != VCL_OK) {
        free(program);
        return status;
    }
    program->device = device;
    program->hash = hash_key(recipe);
    program->key_bytes = recipe->key_bytes;
    memcpy(program->key, recipe->key, recipe->key_bytes);
    insert(program, *compiled);
    *result = program;
    return VCL_OK;
}

vcl_status vcl_cl_program_get(vcl_cl_device *device, const vcl_cl_recipe *recipe,
                              vcl_cl_program **program, bool *compiled) {
    VCL_TRY(vcl_cl_context_open(device));
    *program = find(device, recipe);
    if (*program)
        return VCL_OK;
    bool took_compiler = false;
    pthread_mutex_lock(&device->build_lock);
    *program = find(device, recipe);
    vcl_status status = *program ? VCL_OK : build(device, recipe, program, &took_compiler);
    pthread_mutex_unlock(&device->build_lock);
    if (compiled && took_compiler)
        *compiled = true;
    return status;
}

bool vcl_cl_program_is_built(vcl_cl_device *device, const vcl_cl_recipe *recipe) {
    vcl_cl_program *program = vcl_cl_context_is_usable() ? find(device, recipe) : NULL;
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
