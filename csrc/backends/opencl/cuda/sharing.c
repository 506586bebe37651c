#include "backends/opencl/cuda/sharing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/opencl/cuda/api.h"
#include "backends/opencl/parameters.h"
#include "base/alloc.h"
#include "base/numeric.h"

enum { CL_DEVICE_UUID_KHR = 0x106A, CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR = 0x2060 };

typedef cl_mem (*create_with_properties)(cl_context, const cl_ulong *, cl_ulong, size_t, void *,
                                         cl_int *);

typedef struct {
    bool is_tried, can_share;
    char reason[256]; /* Why it cannot. */
    create_with_properties import;
    struct CUmemAllocationProp_st properties;
    size_t granule;
} device_state;

typedef struct shared_buffer {
    struct shared_buffer *next;
    cl_mem buffer;
    struct CUmemLocation_st location;
    size_t bytes;
    unsigned long long allocation, address; /* It has no address until CUDA needs one. */
} shared_buffer;

static device_state states[VCL_MAX_DEVICES];
static shared_buffer *buffers;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The descriptor belongs to OpenCL once it has been imported. */
static vcl_status import(const vcl_cl_device *device, const device_state *state,
                         shared_buffer *shared) {
    int descriptor = -1;
    VCL_TRY(vcl_cuda_check(
        vcl_cuda.cuMemExportToShareableHandle(&descriptor, shared->allocation,
                                              CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0),
        "export memory"));
    const cl_ulong properties[] = {CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, (cl_ulong)descriptor,
                                   0};
    cl_int error = CL_SUCCESS;
    shared->buffer =
        state->import(device->context, properties, CL_MEM_READ_WRITE, shared->bytes, NULL, &error);
    if (error != CL_SUCCESS)
        close(descriptor);
    return vcl_cl_check(device, error, "import CUDA's memory");
}

static vcl_status allocate(const vcl_cl_device *device, const device_state *state, int64_t bytes,
                           shared_buffer *shared) {
    *shared = (shared_buffer){
        .location = state->properties.location,
        .bytes = (size_t)vcl_round_up(bytes, (int64_t)state->granule),
    };
    VCL_TRY(vcl_cuda_check(
        vcl_cuda.cuMemCreate(&shared->allocation, shared->bytes, &state->properties, 0),
        "allocate memory"));
    vcl_status status = import(device, state, shared);
    if (status != VCL_OK)
        vcl_cuda.cuMemRelease(shared->allocation);
    return status;
}

static vcl_status test_round_trip(const vcl_cl_device *device, const device_state *state) {
    shared_buffer shared;
    VCL_TRY(allocate(device, state, 1, &shared));
    const char sent[] = "there and back";
    char received[sizeof sent] = "";
    size_t offset = shared.bytes - sizeof sent;
    vcl_cl.EnqueueWriteBuffer(device->queue, shared.buffer, CL_TRUE, offset, sizeof sent, sent, 0,
                              NULL, NULL);
    vcl_cl.EnqueueReadBuffer(device->queue, shared.buffer, CL_TRUE, offset, sizeof sent, received,
                             0, NULL, NULL);
    vcl_cl.ReleaseMemObject(shared.buffer);
    vcl_cuda.cuMemRelease(shared.allocation);
    if (memcmp(sent, received, sizeof sent) != 0)
        return vcl_fail(VCL_DEVICE_ERROR, "memory imported from CUDA lost what was written to it");
    return VCL_OK;
}

/* The two interfaces number the GPUs differently, and CUDA_VISIBLE_DEVICES may hide some. */
static vcl_status find_cuda_device(const vcl_cl_device *device, int *found) {
    struct CUuuid_st ours = {{0}}, theirs;
    vcl_cl.GetDeviceInfo(device->id, CL_DEVICE_UUID_KHR, sizeof ours, &ours, NULL);
    for (int number = 0; vcl_cuda.cuDeviceGet(found, number) == 0; number++)
        if (vcl_cuda.cuDeviceGetUuid_v2(&theirs, *found) == 0 &&
            memcmp(&ours, &theirs, sizeof ours) == 0)
            return VCL_OK;
    return vcl_fail(VCL_DEVICE_ERROR, "CUDA does not list %s (%s)", device->base.id,
                    device->base.name);
}

static vcl_status examine(const vcl_cl_device *device, device_state *state) {
    if (device->vendor != VCL_CL_VENDOR_NVIDIA)
        return vcl_fail(VCL_DEVICE_ERROR, "%s is not an NVIDIA GPU", device->base.id);
    if (!vcl_cl_parameter(device, "cuda.share", 1))
        return vcl_fail(VCL_DEVICE_ERROR, "the parameter cuda.share is 0");
    state->import = (create_with_properties)vcl_cl_api_symbol("clCreateBufferWithProperties");
    if (!state->import || !vcl_cl_device_has_extension(device, "cl_khr_external_memory_opaque_fd"))
        return vcl_fail(VCL_DEVICE_ERROR, "the OpenCL driver or loader cannot import memory");
    VCL_TRY(vcl_cuda_load_driver());
    state->properties = (struct CUmemAllocationProp_st){
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
        .location.type = CU_MEM_LOCATION_TYPE_DEVICE,
    };
    VCL_TRY(find_cuda_device(device, &state->properties.location.id));
    VCL_TRY(
        vcl_cuda_check(vcl_cuda.cuMemGetAllocationGranularity(&state->granule, &state->properties,
                                                              CU_MEM_ALLOC_GRANULARITY_MINIMUM),
                       "share memory"));
    return test_round_trip(device, state);
}

vcl_status vcl_cl_sharing_start(const vcl_cl_device *device, int *cuda_device) {
    device_state *state = &states[vcl_cl_device_number(device)];
    pthread_mutex_lock(&lock);
    if (!state->is_tried) {
        state->is_tried = true;
        state->can_share = examine(device, state) == VCL_OK;
        (void)snprintf(state->reason, sizeof state->reason, "%s", vcl_status_message());
    }
    pthread_mutex_unlock(&lock);
    *cuda_device = state->properties.location.id;
    return state->can_share ? VCL_OK : vcl_fail(VCL_DEVICE_ERROR, "%s", state->reason);
}

cl_mem vcl_cl_sharing_create(const vcl_cl_device *device, int64_t bytes) {
    int cuda_device = 0;
    if (bytes < VCL_CL_SHARED_BYTES || vcl_cl_sharing_start(device, &cuda_device) != VCL_OK)
        return NULL;
    shared_buffer *shared = vcl_alloc(sizeof *shared);
    if (!shared ||
        allocate(device, &states[vcl_cl_device_number(device)], bytes, shared) != VCL_OK) {
        free(shared);
        return NULL;
    }
    pthread_mutex_lock(&lock);
    shared->next = buffers;
    buffers = shared;
    pthread_mutex_unlock(&lock);
    return shared->buffer;
}

static shared_buffer **link_to(cl_mem buffer) {
    shared_buffer **link = &buffers;
    while (*link && (*link)->buffer != buffer)
        link = &(*link)->next;
    return link;
}

/* OpenCL holds its own reference to the memory, so work that is still queued is safe. */
void vcl_cl_sharing_forget(cl_mem buffer) {
    pthread_mutex_lock(&lock);
    shared_buffer **link = link_to(buffer), *shared = *link;
    if (shared)
        *link = shared->next;
    pthread_mutex_unlock(&lock);
    if (!shared)
        return;
    if (shared->address) {
        vcl_cuda.cuMemUnmap(shared->address, shared->bytes);
        vcl_cuda.cuMemAddressFree(shared->address, shared->bytes);
    }
    vcl_cuda.cuMemRelease(shared->allocation);
    free(shared);
}

static unsigned map(shared_buffer *shared) {
    const struct CUmemAccessDesc_st access = {shared->location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    unsigned long long address = 0;
    unsigned error = vcl_cuda.cuMemAddressReserve(&address, shared->bytes, 0, 0, 0);
    if (error)
        return error;
    error = vcl_cuda.cuMemMap(address, shared->bytes, 0, shared->allocation, 0);
    if (!error) {
        error = vcl_cuda.cuMemSetAccess(address, shared->bytes, &access, 1);
        if (error)
            vcl_cuda.cuMemUnmap(address, shared->bytes);
    }
    if (error)
        vcl_cuda.cuMemAddressFree(address, shared->bytes);
    else
        shared->address = address;
    return error;
}

vcl_status vcl_cl_sharing_address(cl_mem buffer, uint64_t *address) {
    pthread_mutex_lock(&lock);
    shared_buffer *shared = *link_to(buffer);
    unsigned error = shared && !shared->address ? map(shared) : 0;
    *address = shared ? shared->address : 0;
    pthread_mutex_unlock(&lock);
    return vcl_cuda_check(error, "map shared memory");
}
