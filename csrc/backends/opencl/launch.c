#include "backends/opencl/launch.h"

#include <string.h>

#include "backends/opencl/memory.h"
#include "backends/opencl/wait.h"
#include "base/hash.h"
#include "base/numeric.h"
#include "device/ledger.h"

/* One launch in a batch carries an event, and waits for that of the batch before last. Events cost
 * as much as launches, and a driver's own queue has no bound. */
enum { BATCH_LAUNCHES = 128, MAX_BATCHES = 2 };
enum { CPU_LAUNCH_MIB = 16, REMEMBERED_SHAPES = 251 };
/* A launch of fewer groups than this for each compute unit would leave a GPU partly idle. */
enum { LEAST_GROUPS_PER_UNIT = 4 };
/* The shortest patience of a driver is 640 ms, and a guess can be several times too low. */
static const double LONGEST_LAUNCH_SECONDS = 0.1;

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

double vcl_cl_launch_guess_seconds(const vcl_device *device, const vcl_task *task) {
    const vcl_device_speeds *speeds = &device->speeds;
    double additions = vcl_task_needs_float64(task) ? speeds->additions64 : speeds->additions32;
    return vcl_task_arithmetic(task) / additions +
           (double)vcl_task_bytes(task) / speeds->bytes_per_second;
}

int64_t vcl_cl_launch_share(const vcl_device *device, int64_t count, double seconds) {
    if (device->kind == VCL_DEVICE_CPU || seconds <= LONGEST_LAUNCH_SECONDS)
        return count;
    return vcl_ceil_div(count, 1 + (int64_t)(seconds / LONGEST_LAUNCH_SECONDS));
}

/* ROCm takes at most 2^32 - 1 items, and NVIDIA 2^31 - 1 groups. */
static int64_t groups_per_launch(const vcl_cl_device *device, const vcl_cl_grid *grid) {
    int64_t groups = vcl_max(vcl_cl_launch_share(&device->base, grid->groups, grid->seconds),
                             (int64_t)LEAST_GROUPS_PER_UNIT * device->limits.compute_units);
    return vcl_min(groups, vcl_min(UINT32_MAX / grid->group_size, INT32_MAX));
}

/* A last loop that stops short of its few trips shows that others may have been cut too. */
void vcl_cl_launch_define(vcl_text *source, bool cuts_loops) {
    static const char checked[] =
        "#define LAUNCH_PARAMETERS ulong first_group, global volatile int *loops\n"
        "#define CHECK_LOOPS { int n = 0; while (++n < loops[1]) {} if (n < loops[1]) *loops = 1; "
        "}\n";
    vcl_text_append(source, "#define GROUP_ID (first_group + get_group_id(0))\n%s",
                    cuts_loops ? checked
                               : "#define LAUNCH_PARAMETERS ulong first_group\n"
                                 "#define CHECK_LOOPS\n");
}

/* `loops` is NULL unless the device cuts them. */
static vcl_status launch_groups(vcl_cl_device *device, cl_kernel kernel, vcl_cl_grid grid,
                                const vcl_cl_argument *arguments, int count, cl_mem loops) {
    int64_t first = 0, most = groups_per_launch(device, &grid);
    vcl_cl_argument all[count + 2];
    memcpy(all, arguments, (size_t)count * sizeof *all);
    all[count++] = VCL_CL_ARGUMENT(first);
    if (loops)
        all[count++] = (vcl_cl_argument){sizeof(cl_mem), (const void *)&loops};
    for (; first < grid.groups; first += most) {
        vcl_cl_range range = {
            .ndim = 1,
            .global = {(size_t)(vcl_min(most, grid.groups - first) * grid.group_size)},
            .local = {(size_t)grid.group_size},
            .writes_only_scratch = grid.writes_only_scratch,
        };
        if (first > 0) /* A driver would gather the launches into one job, and time that. */
            vcl_cl.Flush(device->queue);
        vcl_status status = vcl_cl_launch_kernel(device, kernel, range, all, count);
        if (status != VCL_OK) {
            learn_from_refusal(device, kernel, &range);
            return status;
        }
    }
    return VCL_OK;
}

vcl_status vcl_cl_launch(vcl_cl_program *program, const char *name, vcl_cl_grid grid,
                         const vcl_cl_argument *arguments, int argument_count) {
    vcl_cl_device *device = vcl_cl_program_device(program);
    VCL_TRY(vcl_cl_context_open(device));
    cl_kernel kernel = NULL;
    VCL_TRY(vcl_cl_program_kernel(program, name, &kernel));
    if (!device->limits.cuts_loops)
        return launch_groups(device, kernel, grid, arguments, argument_count, NULL);
    struct {
        cl_int were_cut, trips;
    } report = {0, 8};
    cl_int error = CL_SUCCESS;
    cl_mem loops = vcl_cl.CreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                       sizeof report, &report, &error);
    VCL_TRY(vcl_cl_check(device, error, "store a kernel's arguments"));
    vcl_status status = launch_groups(device, kernel, grid, arguments, argument_count, loops);
    if (status == VCL_OK)
        status = vcl_cl_transfer_download(&device->base, &report, loops, 0, sizeof report);
    vcl_cl.ReleaseMemObject(loops);
    if (status != VCL_OK || !report.were_cut)
        return status;
    return vcl_fail(VCL_DEVICE_ERROR, "%s (%s) cannot run loops as long as this task's",
                    device->base.id, device->base.name);
}
