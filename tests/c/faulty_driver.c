/* An OpenCL driver that passes its calls to PoCL, and misbehaves to order. tests/faulty_driver.py
 * lists the options, which are read from the file that has this library's name plus ".options".
 *
 * A loader calls a driver through the table that each object begins with. The platform and the
 * device are our own. The other objects are PoCL's, with our table put in place of its own. */
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "backends/opencl/api.h"

#define EXPORTED __attribute__((visibility("default")))

enum {
    TABLE_LENGTH = 149,
    CONTEXT_DEVICES = 0x1081,
    QUEUE_DEVICE = 0x1091,
    PROGRAM_DEVICES = 0x1163,
    DEVICE_PLATFORM = 0x1031,
    DEVICE_UUID = 0x106A,
    CAPABILITY_MAJOR_NV = 0x4000,
    CAPABILITY_MINOR_NV = 0x4001,
    SIMD_PER_COMPUTE_UNIT_AMD = 0x4040,
    SIMD_WIDTH_AMD = 0x4041,
};

/* The calls that we intercept, at their places in the table. */
// clang-format off
#define CALLS(X)                                                                                   \
    X(GetPlatformInfo, 1) X(GetDeviceIDs, 2) X(GetDeviceInfo, 3) X(CreateContext, 4)               \
    X(GetContextInfo, 8) X(CreateCommandQueue, 9) X(GetCommandQueueInfo, 12) X(CreateBuffer, 14)   \
    X(CreateProgramWithSource, 26) X(CreateProgramWithBinary, 27) X(BuildProgram, 30)              \
    X(GetProgramInfo, 32) X(GetProgramBuildInfo, 33) X(CreateKernel, 34) X(SetKernelArg, 38)       \
    X(GetKernelWorkGroupInfo, 40) X(WaitForEvents, 41) X(Flush, 46) X(Finish, 47)                  \
    X(EnqueueReadBuffer, 48) X(EnqueueWriteBuffer, 49) X(EnqueueMapBuffer, 56)                     \
    X(EnqueueNDRangeKernel, 59) X(RetainDevice, 94) X(ReleaseDevice, 95)                           \
    X(EnqueueMigrateMemObjects, 104) X(EnqueueMarkerWithWaitList, 105)
// clang-format on

#define AS_SLOT(name, slot) name##_slot = slot,
enum { CALLS(AS_SLOT) EnqueueNativeKernel_slot = 61, SetMemObjectDestructorCallback_slot = 83 };

static void *table[TABLE_LENGTH], **pocl_table;
static struct { void **table; } platform = {table}, device = {table};
static cl_platform_id pocl_platform;
static cl_device_id pocl_device;

/* PoCL's version of the function of ours that has this name. */
#define POCL(name) ((__typeof__(&name))pocl_table[name##_slot])

/* ---- Options ---- */

typedef char word[64];

static struct {
    word name, kind, crash, hang, pause, fail;
    long devices, separate_memory, float64, denormals, memory, room, largest_buffer, group_size,
        kernel_group_size, local_bytes, corrupt, clash, lost, drop_kernels, kernel_ms, stall,
        pause_ms, nth, times, error, images, rounds_division, fast_math, megahertz, compute_units,
        capability, simds, largest_argument, nvidia;
} options = {.name = "Faulty",
             .devices = 1,
             .float64 = 1,
             .denormals = 1,
             .images = 1,
             .rounds_division = 1,
             .nth = 1,
             .times = 1,
             .error = CL_OUT_OF_RESOURCES};

static atomic_long matching_calls, allocated_bytes, failures, launches;
static atomic_bool has_dropped_kernel;

static void set_option(const char *name, const char *value) {
#define WORD(field)                                                                                \
    if (strcmp(name, #field) == 0)                                                                 \
        snprintf(options.field, sizeof(word), "%s", value);
#define NUMBER(field)                                                                              \
    if (strcmp(name, #field) == 0)                                                                 \
        options.field = atol(value);
    // clang-format off
    WORD(name) WORD(kind) WORD(crash) WORD(hang) WORD(pause) WORD(fail)
    NUMBER(images) NUMBER(rounds_division) NUMBER(fast_math) NUMBER(megahertz)
    NUMBER(compute_units) NUMBER(capability) NUMBER(simds) NUMBER(largest_argument) NUMBER(nvidia)
    NUMBER(devices) NUMBER(separate_memory) NUMBER(float64) NUMBER(denormals) NUMBER(memory)
    NUMBER(room) NUMBER(largest_buffer) NUMBER(group_size) NUMBER(kernel_group_size)
    NUMBER(local_bytes) NUMBER(corrupt) NUMBER(clash) NUMBER(lost) NUMBER(drop_kernels)
    NUMBER(stall) NUMBER(kernel_ms) NUMBER(pause_ms) NUMBER(nth) NUMBER(times) NUMBER(error)
        // clang-format on
        if (strcmp(name, "fail") == 0) matching_calls = failures = 0;
}

/* Takes lines of "name=value". */
EXPORTED void faulty_driver_set(const char *text) {
    char copy[4096], *rest = NULL;
    snprintf(copy, sizeof copy, "%s", text);
    for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *equals = strchr(line, '=');
        *equals = '\0';
        set_option(line, equals + 1);
    }
}

EXPORTED long faulty_driver_failures(void) {
    return failures;
}

EXPORTED long faulty_driver_launches(void) {
    return launches;
}

EXPORTED long faulty_driver_allocated(void) {
    return allocated_bytes;
}

static FILE *open_beside(const char *suffix, const char *mode) {
    Dl_info self;
    char path[PATH_MAX];
    dladdr(table, &self);
    snprintf(path, sizeof path, "%s%s", self.dli_fname, suffix);
    return fopen(path, mode);
}

/* ---- Faults ---- */

static void sleep_for(long milliseconds) {
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0) {
    }
}

static void misbehave(const char *call) {
    if (strcmp(options.crash, call) == 0) {
        fprintf(stderr, "faulty driver: crashing in %s\n", call);
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
        abort(); /* The signal is blocked. */
    }
    while (strcmp(options.hang, call) == 0)
        sleep_for(10);
    if (strcmp(options.pause, call) == 0)
        sleep_for(options.pause_ms);
}

/* The error that a call has to return without doing anything, if any. */
static cl_int fault_of(const char *call) {
    misbehave(call);
    if (options.lost)
        return CL_OUT_OF_RESOURCES;
    if (strcmp(options.fail, call) != 0 && strcmp(options.fail, "any") != 0)
        return CL_SUCCESS;
    long past = ++matching_calls - options.nth;
    if (past < 0 || past >= options.times)
        return CL_SUCCESS;
    failures++;
    return (cl_int)options.error;
}

#define MAY_FAIL()                                                                                 \
    for (cl_int fault = fault_of(__func__); fault;)                                                \
    return fault
#define MAY_FAIL_TO_CREATE(error)                                                                  \
    for (cl_int fault = fault_of(__func__); fault;)                                                \
    return refuse(error, fault)

static void *refuse(cl_int *error, cl_int cause) {
    if (error)
        *error = cause;
    return NULL;
}

static void *adopt(void *object) {
    if (object)
        *(void ***)object = table;
    return object;
}

static cl_int adopt_event(cl_int error, cl_event *event) {
    if (error == CL_SUCCESS && event)
        adopt(*event);
    return error;
}

/* A kernel that was dropped is reported by the next wait, and only by that one. */
static cl_int after_wait(cl_int error) {
    return atomic_exchange(&has_dropped_kernel, false) ? CL_OUT_OF_RESOURCES : error;
}

/* ---- Properties ---- */

static cl_int answer(const void *value, size_t bytes, size_t room, void *to, size_t *needed) {
    if (to && room < bytes)
        return CL_INVALID_VALUE;
    if (to)
        memcpy(to, value, bytes);
    if (needed)
        *needed = bytes;
    return CL_SUCCESS;
}

#define ANSWER(type, value) answer(&(type){value}, sizeof(type), room, to, needed)

static cl_int GetPlatformInfo(cl_platform_id self, cl_uint what, size_t room, void *to,
                              size_t *needed) {
    (void)self;
    if (what == CL_PLATFORM_NAME) /* pyvcl leaves PoCL's programs to PoCL's own cache. */
        return answer("Faulty Portable Computing Language", 35, room, to, needed);
    return POCL(GetPlatformInfo)(pocl_platform, what, room, to, needed);
}

static cl_ulong device_type(void) {
    return strcmp(options.kind, "gpu") == 0 ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
}

static cl_int GetDeviceIDs(cl_platform_id self, cl_ulong types, cl_uint room, cl_device_id *to,
                           cl_uint *count) {
    (void)self;
    MAY_FAIL();
    if (!options.devices || !(types & (device_type() | 1)))
        return CL_DEVICE_NOT_FOUND;
    cl_int error = POCL(GetDeviceIDs)(pocl_platform, CL_DEVICE_TYPE_CPU, 1, &pocl_device, NULL);
    if (error == CL_SUCCESS && room)
        *to = (cl_device_id)&device;
    if (error == CL_SUCCESS && count)
        *count = 1;
    return error;
}

static cl_int GetDeviceInfo(cl_device_id self, cl_uint what, size_t room, void *to,
                            size_t *needed) {
    (void)self;
    misbehave(__func__);
    if (what == DEVICE_PLATFORM)
        return ANSWER(void *, &platform);
    if (what == CL_DEVICE_NAME)
        return answer(options.name, strlen(options.name) + 1, room, to, needed);
    if (what == CL_DEVICE_TYPE)
        return ANSWER(cl_ulong, device_type());
    if (what == CL_DEVICE_HOST_UNIFIED_MEMORY)
        return ANSWER(cl_uint, !options.separate_memory && device_type() == CL_DEVICE_TYPE_CPU);
    if (what == CL_DEVICE_IMAGE_SUPPORT && !options.images)
        return ANSWER(cl_uint, 0);
    if (what == CL_DEVICE_DOUBLE_FP_CONFIG && !options.float64)
        return ANSWER(cl_ulong, 0);
    if (what == CL_DEVICE_GLOBAL_MEM_SIZE && options.memory)
        return ANSWER(cl_ulong, options.memory);
    if (what == CL_DEVICE_MAX_MEM_ALLOC_SIZE && (options.largest_buffer || options.memory))
        return ANSWER(cl_ulong, options.largest_buffer ? options.largest_buffer : options.memory);
    if (what == CL_DEVICE_MAX_WORK_GROUP_SIZE && options.group_size)
        return ANSWER(size_t, options.group_size);
    if (what == CL_DEVICE_LOCAL_MEM_SIZE && options.local_bytes)
        return ANSWER(cl_ulong, options.local_bytes);
    if (what == CL_DEVICE_MAX_CLOCK_FREQUENCY && options.megahertz)
        return ANSWER(cl_uint, options.megahertz);
    if (what == CL_DEVICE_MAX_COMPUTE_UNITS && options.compute_units)
        return ANSWER(cl_uint, options.compute_units);
    if (what == CL_DEVICE_VENDOR_ID && options.nvidia)
        return ANSWER(cl_uint, 0x10DE);
    if (what == DEVICE_UUID && options.nvidia)
        return answer("\7\7\7\7\7\7\7\7\7\7\7\7\7\7\7\7", 16, room, to, needed);
    if (what == CL_DEVICE_EXTENSIONS && options.nvidia) {
        static const char extensions[] = "cl_khr_fp64 cl_khr_external_memory_opaque_fd";
        return answer(extensions, sizeof extensions, room, to, needed);
    }
    if (options.capability || options.simds) {
        const char *extension =
            options.simds ? "cl_amd_device_attribute_query" : "cl_nv_device_attribute_query";
        if (what == CL_DEVICE_EXTENSIONS)
            return answer(extension, strlen(extension) + 1, room, to, needed);
        if (what == CAPABILITY_MAJOR_NV || what == CAPABILITY_MINOR_NV)
            return ANSWER(cl_uint, what == CAPABILITY_MAJOR_NV ? options.capability / 10
                                                               : options.capability % 10);
        if (what == SIMD_PER_COMPUTE_UNIT_AMD || what == SIMD_WIDTH_AMD)
            return ANSWER(cl_uint, what == SIMD_WIDTH_AMD ? 32 : options.simds);
    }
    cl_int error = POCL(GetDeviceInfo)(pocl_device, what, room, to, needed);
    if (error == CL_SUCCESS && to && what == CL_DEVICE_SINGLE_FP_CONFIG && !options.rounds_division)
        *(cl_ulong *)to &= ~(cl_ulong)CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    if (error == CL_SUCCESS && to && what == CL_DEVICE_SINGLE_FP_CONFIG && !options.denormals)
        *(cl_ulong *)to &= ~(cl_ulong)CL_FP_DENORM;
    return error;
}

static cl_int RetainDevice(cl_device_id self) {
    (void)self;
    return CL_SUCCESS;
}

static cl_int ReleaseDevice(cl_device_id self) {
    return RetainDevice(self);
}

#define INFO_WITH_OUR_DEVICE(name, type, property)                                                 \
    static cl_int name(type self, cl_uint what, size_t room, void *to, size_t *needed) {           \
        return what == property ? ANSWER(void *, &device)                                          \
                                : POCL(name)(self, what, room, to, needed);                        \
    }
INFO_WITH_OUR_DEVICE(GetContextInfo, cl_context, CONTEXT_DEVICES)
INFO_WITH_OUR_DEVICE(GetCommandQueueInfo, cl_command_queue, QUEUE_DEVICE)
INFO_WITH_OUR_DEVICE(GetProgramInfo, cl_program, PROGRAM_DEVICES)

/* ---- Contexts and memory ---- */

static cl_context CreateContext(const intptr_t *properties, cl_uint count, const cl_device_id *ids,
                                void *notify, void *data, cl_int *error) {
    (void)properties, (void)count, (void)ids;
    MAY_FAIL_TO_CREATE(error);
    return adopt(POCL(CreateContext)(NULL, 1, &pocl_device, notify, data, error));
}

static cl_command_queue CreateCommandQueue(cl_context context, cl_device_id id, cl_ulong flags,
                                           cl_int *error) {
    (void)id;
    MAY_FAIL_TO_CREATE(error);
    return adopt(POCL(CreateCommandQueue)(context, pocl_device, flags, error));
}

static void count_release(cl_mem buffer, void *bytes) {
    (void)buffer;
    allocated_bytes -= (long)bytes;
}

static cl_mem CreateBuffer(cl_context context, cl_ulong flags, size_t bytes, void *host,
                           cl_int *error) {
    MAY_FAIL_TO_CREATE(error);
    /* A GPU's pinned memory is the host's. */
    bool is_hosts = flags & CL_MEM_USE_HOST_PTR ||
                    (flags & CL_MEM_ALLOC_HOST_PTR && device_type() == CL_DEVICE_TYPE_GPU);
    long own = is_hosts ? 0 : (long)bytes, room = options.room ? options.room : options.memory;
    if (options.largest_buffer && (long)bytes > options.largest_buffer)
        return refuse(error, CL_INVALID_BUFFER_SIZE);
    if (own && room && allocated_bytes + own > room)
        return refuse(error, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    cl_mem buffer = POCL(CreateBuffer)(context, flags, bytes, host, error);
    if (buffer) {
        cl_int (*on_release)(cl_mem, void (*)(cl_mem, void *), void *) =
            pocl_table[SetMemObjectDestructorCallback_slot];
        allocated_bytes += own;
        on_release(buffer, count_release, (void *)own);
    }
    return adopt(buffer);
}

static cl_int EnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_uint blocks, size_t start,
                                size_t bytes, void *to, cl_uint count, const cl_event *after,
                                cl_event *event) {
    MAY_FAIL();
    cl_int error = POCL(EnqueueReadBuffer)(queue, buffer, blocks || options.corrupt, start, bytes,
                                           to, count, after, event);
    if (error == CL_SUCCESS && options.corrupt)
        ((char *)to)[bytes / 2] ^= 0x10;
    return blocks ? after_wait(adopt_event(error, event)) : adopt_event(error, event);
}

static cl_int EnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_uint blocks,
                                 size_t start, size_t bytes, const void *from, cl_uint count,
                                 const cl_event *after, cl_event *event) {
    MAY_FAIL();
    return adopt_event(
        POCL(EnqueueWriteBuffer)(queue, buffer, blocks, start, bytes, from, count, after, event),
        event);
}

static void *EnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_uint blocks, cl_ulong flags,
                              size_t start, size_t bytes, cl_uint count, const cl_event *after,
                              cl_event *event, cl_int *error) {
    MAY_FAIL_TO_CREATE(error);
    return POCL(EnqueueMapBuffer)(queue, buffer, blocks, flags, start, bytes, count, after, event,
                                  error);
}

static cl_int EnqueueMigrateMemObjects(cl_command_queue queue, cl_uint buffer_count,
                                       const cl_mem *buffers, cl_ulong flags, cl_uint count,
                                       const cl_event *after, cl_event *event) {
    MAY_FAIL();
    return POCL(EnqueueMigrateMemObjects)(queue, buffer_count, buffers, flags, count, after, event);
}

/* ---- Programs and kernels ---- */

static cl_program CreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                          const size_t *lengths, cl_int *error) {
    MAY_FAIL_TO_CREATE(error);
    if (options.float64 || count != 1 || lengths)
        return adopt(POCL(CreateProgramWithSource)(context, count, texts, lengths, error));
    const char *both[] = {"#undef cl_khr_fp64\n#define double no_float64\n", texts[0]};
    return adopt(POCL(CreateProgramWithSource)(context, 2, both, NULL, error));
}

static cl_program CreateProgramWithBinary(cl_context context, cl_uint count,
                                          const cl_device_id *ids, const size_t *lengths,
                                          const unsigned char **binaries, cl_int *errors,
                                          cl_int *error) {
    (void)count, (void)ids;
    MAY_FAIL_TO_CREATE(error);
    return adopt(
        POCL(CreateProgramWithBinary)(context, 1, &pocl_device, lengths, binaries, errors, error));
}

static cl_int BuildProgram(cl_program program, cl_uint count, const cl_device_id *ids,
                           const char *given, void *notify, void *data) {
    (void)count, (void)ids;
    MAY_FAIL();
    char flags[4096];
    snprintf(flags, sizeof flags, "%s%s%s", given ? given : "",
             options.denormals ? "" : " -cl-denorms-are-zero",
             options.fast_math ? " -cl-unsafe-math-optimizations" : "");
    if (!options.rounds_division && strstr(flags, "-cl-fp32-correctly-rounded-divide-sqrt"))
        return CL_INVALID_BUILD_OPTIONS;
    return POCL(BuildProgram)(program, 1, &pocl_device, flags, notify, data);
}

static cl_int GetProgramBuildInfo(cl_program program, cl_device_id id, cl_uint what, size_t room,
                                  void *to, size_t *needed) {
    (void)id;
    return POCL(GetProgramBuildInfo)(program, pocl_device, what, room, to, needed);
}

static cl_kernel CreateKernel(cl_program program, const char *name, cl_int *error) {
    MAY_FAIL_TO_CREATE(error);
    return adopt(POCL(CreateKernel)(program, name, error));
}

static cl_int SetKernelArg(cl_kernel kernel, cl_uint index, size_t bytes, const void *value) {
    MAY_FAIL();
    if (options.largest_argument && bytes > (size_t)options.largest_argument)
        return CL_INVALID_ARG_SIZE;
    return POCL(SetKernelArg)(kernel, index, bytes, value);
}

static size_t largest_group(void) {
    return (size_t)(options.kernel_group_size ? options.kernel_group_size : options.group_size);
}

static cl_int GetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id id, cl_uint what, size_t room,
                                     void *to, size_t *needed) {
    (void)id;
    if (what == CL_KERNEL_WORK_GROUP_SIZE && largest_group())
        return ANSWER(size_t, largest_group());
    return POCL(GetKernelWorkGroupInfo)(kernel, pocl_device, what, room, to, needed);
}

static cl_int check_limits(cl_kernel kernel, cl_uint ndim, const size_t *local) {
    enum { KERNEL_LOCAL_MEM_SIZE = 0x11B2 };
    size_t items = 1;
    for (cl_uint axis = 0; local && axis < ndim; axis++)
        items *= local[axis];
    if (largest_group() && items > largest_group())
        return CL_INVALID_WORK_GROUP_SIZE;
    cl_ulong used = 0;
    if (options.local_bytes)
        GetKernelWorkGroupInfo(kernel, NULL, KERNEL_LOCAL_MEM_SIZE, sizeof used, &used, NULL);
    return (long)used > options.local_bytes ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

static void dawdle(void *milliseconds) {
    sleep_for(*(const long *)milliseconds);
    while (*(volatile long *)&options.stall)
        sleep_for(5);
}

static void delay_queue(cl_command_queue queue, long milliseconds) {
    cl_int (*enqueue)(cl_command_queue, void (*)(void *), void *, size_t, cl_uint, void *, void *,
                      cl_uint, void *, void *) = pocl_table[EnqueueNativeKernel_slot];
    enqueue(queue, dawdle, &milliseconds, sizeof milliseconds, 0, NULL, NULL, 0, NULL, NULL);
}

static cl_int EnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count,
                                        const cl_event *after, cl_event *event) {
    MAY_FAIL();
    return adopt_event(POCL(EnqueueMarkerWithWaitList)(queue, count, after, event), event);
}

static cl_int EnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint ndim,
                                   const size_t *offset, const size_t *global, const size_t *local,
                                   cl_uint count, const cl_event *after, cl_event *event) {
    MAY_FAIL();
    cl_int error = check_limits(kernel, ndim, local);
    if (error != CL_SUCCESS)
        return error;
    if (global[0] > UINT32_MAX) /* As ROCm does. */
        return CL_INVALID_GLOBAL_WORK_SIZE;
    launches++;
    if (options.kernel_ms || options.stall)
        delay_queue(queue, options.kernel_ms);
    if (options.drop_kernels > 0) {
        options.drop_kernels--;
        has_dropped_kernel = true;
        return adopt_event(POCL(EnqueueMarkerWithWaitList)(queue, count, after, event), event);
    }
    return adopt_event(
        POCL(EnqueueNDRangeKernel)(queue, kernel, ndim, offset, global, local, count, after, event),
        event);
}

/* ---- Waiting ---- */

static cl_int Flush(cl_command_queue queue) {
    MAY_FAIL();
    return POCL(Flush)(queue);
}

/* Even a wait that fails outlasts the work, which may be using the caller's memory. */
static cl_int Finish(cl_command_queue queue) {
    cl_int error = POCL(Finish)(queue);
    MAY_FAIL();
    return after_wait(error);
}

static cl_int WaitForEvents(cl_uint count, const cl_event *events) {
    cl_int error = POCL(WaitForEvents)(count, events);
    MAY_FAIL();
    return after_wait(error);
}

/* ---- Loading ---- */

/* The environment is the one thing that two copies of this library share. */
static void abort_if_another_clashes(void) {
    char process[32];
    snprintf(process, sizeof process, "%d", (int)getpid());
    const char *other = getenv("FAULTY_DRIVER_LOADED_IN");
    if (other && strcmp(other, process) == 0)
        abort();
    setenv("FAULTY_DRIVER_LOADED_IN", process, 1);
}

__attribute__((constructor)) static void load(void) {
    char text[4096] = "";
    FILE *file = open_beside(".options", "r");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    faulty_driver_set(text);
    file = open_beside(".loads", "a");
    if (file) {
        fprintf(file, "%d\n", (int)getpid());
        fclose(file);
    }
    misbehave("load");
    if (options.clash)
        abort_if_another_clashes();
}

static void wrap_pocl(void) {
    void *pocl = dlopen("libpocl.so.2", RTLD_NOW | RTLD_LOCAL);
    void *(*find)(const char *) = pocl ? dlsym(pocl, "clGetExtensionFunctionAddress") : NULL;
    cl_int (*list)(cl_uint, cl_platform_id *, cl_uint *) =
        find ? find("clIcdGetPlatformIDsKHR") : NULL;
    if (!list || list(1, &pocl_platform, NULL) != CL_SUCCESS)
        return;
    pocl_table = *(void ***)pocl_platform;
    memcpy(table, pocl_table, sizeof table);
#define INSTALL(name, slot) table[slot] = name;
    CALLS(INSTALL)
}

static cl_int GetPlatformIDs(cl_uint room, cl_platform_id *to, cl_uint *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    MAY_FAIL();
    pthread_once(&once, wrap_pocl);
    if (!pocl_table)
        return CL_DEVICE_NOT_FOUND;
    if (room)
        *to = (cl_platform_id)&platform;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

EXPORTED void *clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0)
        return GetPlatformIDs;
    return strcmp(name, "clGetPlatformInfo") == 0 ? GetPlatformInfo : NULL;
}
