#include "backends/opencl/launch.h"

#include "backends/opencl/memory.h"
#include "backends/opencl/wait.h"
#include "base/hash.h"
#include "device/ledger.h"

/* One launch in a batch carries an event, and waits for that of the batch before last. Events cost
 * as much as launches, and a driver's own queue has no bound. */
enum { BATCH_LAUNCHES = 128, MAX_BATCHES = 2 };
enum { CPU_LAUNCH_MIB = 16, REMEMBERED_SHAPES = 251 };

typedef struct {
    uint64_t launches;
    cl_event marks[MAX_BATCHES];
} backlog;

static backlog backlogs[VCL_MAX_DEVICES];
/* A kernel's arguments are shared state, from the first one set until the launch is queued. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Gives the event that the caller has to wait for, if it is time. */
static cl_int enqueue(const vcl_cl_device *device, cl_kernel kernel, const vcl_cl_range *range,
                      cl_event *due) {
    backlog *log = &backlogs[vcl_cl_device_number(device)];
    bool ends_batch = ++log->launches % BATCH_LAUNCHES == 0;
    cl_event mark = NULL;
    cl_int error = vcl_cl.EnqueueNDRangeKernel(
        device->queue, kernel, (cl_uint)range->ndim, range->offset, range->global,
        range->local[0] ? range->local : NULL, 0, NULL, ends_batch ? &mark : NULL);
    if (error == CL_SUCCESS && ends_batch) {
        cl_event *slot = &log->marks[log->launches / BATCH_LAUNCHES % MAX_BATCHES];
        *due = *slot;
        *slot = mark;
    }
    return error;
}

static cl_int submit(const vcl_cl_device *device, cl_kernel kernel, const vcl_cl_range *range,
                     const vcl_cl_argument *arguments, int argument_count, cl_event *due) {
    cl_int error = CL_SUCCESS;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < argument_count && error == CL_SUCCESS; i++)
        error = vcl_cl.SetKernelArg(kernel, (cl_uint)i, arguments[i].bytes, arguments[i].value);
    if (error == CL_SUCCESS)
        error = enqueue(device, kernel, range, due);
    pthread_mutex_unlock(&lock);
    return error;
}

/* PoCL compiles and links once more at the first launch of each shape. Asking about the room costs
 * as much as a launch, so those that follow do not. */
static vcl_status check_room_if_new(cl_kernel kernel, const vcl_cl_range *range) {
    static _Atomic uint64_t launched[REMEMBERED_SHAPES];
    uint64_t shape = vcl_hash_word(VCL_HASH_SEED, (uintptr_t)kernel);
    for (int axis = 0; axis < range->ndim; axis++) {
        shape = vcl_hash_word(vcl_hash_word(shape, range->global[axis]), range->local[axis]);
        shape = vcl_hash_word(shape, range->offset[axis] > 0);
    }
    if (launched[shape % REMEMBERED_SHAPES] != shape) {
        VCL_TRY(vcl_cl_check_room(CPU_LAUNCH_MIB, "launch a kernel"));
        launched[shape % REMEMBERED_SHAPES] = shape;
    }
    return VCL_OK;
}

vcl_status vcl_cl_launch_kernel(vcl_cl_device *device, cl_kernel kernel, vcl_cl_range range,
                                const vcl_cl_argument *arguments, int argument_count) {
    if (device->base.kind == VCL_DEVICE_CPU)
        VCL_TRY(check_room_if_new(kernel, &range));
    cl_event due = NULL;
    cl_int error = submit(device, kernel, &range, arguments, argument_count, &due);
    if (error == CL_MEM_OBJECT_ALLOCATION_FAILURE) { /* The driver put off an allocation. */
        vcl_cl_memory_empty_pool(device);
        VCL_TRY(vcl_cl_wait_finish(&device->base));
        error = submit(device, kernel, &range, arguments, argument_count, &due);
    }
    VCL_TRY(vcl_cl_check(device, error, "launch a kernel"));
    if (!range.writes_only_scratch)
        vcl_ledger_note_write();
    return due ? vcl_cl_wait_for(device, due) : VCL_OK;
}

/* A kernel may allow smaller groups than its device does, which shows only once it is built. Ours
 * are written for the size of their groups, so all that follow are written for the smaller. */
static void learn_from_refusal(vcl_cl_device *device, cl_kernel kernel, const vcl_cl_range *range) {
    size_t items = 1, most = 0;
    for (int axis = 0; axis < range->ndim; axis++)
        items *= range->local[axis];
    vcl_cl.GetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most,
                                  NULL);
    if (most > 0 && most < items && (int)most < device->limits.group_size) {
        device->limits.group_size = (int)most;
        device->base.lessons++;
    }
}

vcl_status vcl_cl_launch(vcl_cl_program *program, const char *name, vcl_cl_range range,
                         const vcl_cl_argument *arguments, int argument_count) {
    vcl_cl_device *device = vcl_cl_program_device(program);
    VCL_TRY(vcl_cl_context_open(device));
    cl_kernel kernel = NULL;
    VCL_TRY(vcl_cl_program_kernel(program, name, &kernel));
    vcl_status status = vcl_cl_launch_kernel(device, kernel, range, arguments, argument_count);
    if (status != VCL_OK)
        learn_from_refusal(device, kernel, &range);
    return status;
}
