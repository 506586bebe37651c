/* The worker "cufft". A task is one call of one plan, from a dense input. cuFFT has no scale, and
 * destroys the half spectrum that it makes real values of, so those inputs are staged first. */
#include <math.h>
#include <string.h>

#include "backends/opencl/cuda/session.h"
#include "backends/opencl/cuda/staging.h"
#include "backends/opencl/cuda/workers.h"
#include "backends/opencl/optional.h"
#include "device/ledger.h"
#include "device/self_test.h"
#include "ir/fourier.h"

enum { MOST_RANK = 3, MOST_PLANS = 16, LONGEST_SINGLE_PASS = 4096 };

/* It has no padding. Lines lie either one after another, or `inner` side by side. */
typedef struct {
    long long type, rank, lengths[MOST_RANK], outer, inner;
} plan_key;

typedef struct {
    plan_key key;
    uint64_t last_use; /* 0 if the place is empty. */
    bool is_made;      /* If not, cuFFT has refused it. */
    int handle;
    size_t work_bytes;
} plan;

typedef struct {
    vcl_worker base;
    vcl_cl_optional optional;
    vcl_cuda_session session;
    plan plans[MOST_PLANS]; /* The session's lock guards these two. */
    uint64_t uses;
} cufft_worker;

static cufft_worker workers[VCL_MAX_DEVICES];

static vcl_status check_cufft(unsigned error, const char *action) {
    if (error == 0)
        return VCL_OK;
    return vcl_fail(error == CUFFT_ALLOC_FAILED ? VCL_MEMORY_ERROR : VCL_DEVICE_ERROR,
                    "cuFFT could not %s: error %u", action, error);
}

/* ---- Tasks ---- */

static vcl_dtype real_of(const vcl_task *task) {
    return vcl_dtype_real(task->accesses[1].dtype);
}

static int64_t point_bytes(const vcl_task *task) {
    return 2 * (int64_t)vcl_dtype_size(real_of(task));
}

static bool gives_reals(const vcl_task *task) {
    return task->option & VCL_FOURIER_HALF && task->option & VCL_FOURIER_INVERSE;
}

static plan_key key_of(const vcl_task *task) {
    static const unsigned types[2][3] = {{CUFFT_C2C, CUFFT_R2C, CUFFT_C2R},
                                         {CUFFT_Z2Z, CUFFT_D2Z, CUFFT_Z2D}};
    int form = !!(task->option & VCL_FOURIER_HALF) + gives_reals(task);
    plan_key key = {.type = types[real_of(task) == VCL_FLOAT64][form],
                    .rank = vcl_fourier_step_count(task),
                    .outer = task->shape[0],
                    .inner = task->shape[task->ndim - 1]};
    for (int i = 0; i < key.rank; i++)
        key.lengths[i] = task->shape[i + 1];
    return key;
}

/* How the input becomes cuFFT's. */
typedef struct {
    staging how;
    double scale;
    int64_t bytes;
    bool is_staged; /* If not, it is right as it lies. */
} intake;

static intake intake_of(const vcl_task *task) {
    vcl_fourier_step step;
    double scale = 1;
    for (int i = vcl_fourier_step_count(task); i-- > 0; scale *= step.scale)
        vcl_fourier_step_of(task, i, &step);
    const vcl_access *from = &step.accesses[0];
    const int64_t *steps = from->strides, outer = step.shape[0], inner = step.shape[2];
    int64_t count = vcl_fourier_count(task->option, step.shape[1], 0);
    bool is_real = vcl_dtype_is(from->dtype, VCL_KIND_REAL);
    bool stays_real = is_real && task->option & VCL_FOURIER_HALF;
    bool is_dense = (outer == 1 || steps[0] == count * inner) && steps[1] == inner &&
                    (inner == 1 || steps[2] == 1);
    /* Even real values have to be aligned as complex ones. */
    bool is_fit = is_dense && is_real == stays_real && !(is_real && from->offset % 2);
    /* NumPy ignores the imaginary parts of the first and middle frequencies, and cuFFT may not. */
    int actions = (is_real ? READS_REALS : 0) | (stays_real ? WRITES_REALS : 0) |
                  (gives_reals(task) ? MAKES_END_ROWS_REAL : 0);
    return (intake){
        .how = {{outer, count, inner}, from->offset, {steps[0], steps[1], steps[2]}, 0, actions},
        .scale = scale,
        .bytes = outer * count * inner * point_bytes(task) / (stays_real ? 2 : 1),
        .is_staged = !is_fit || scale != 1 || gives_reals(task),
    };
}

static int64_t output_bytes(const vcl_task *task) {
    int64_t length = task->shape[task->ndim - 2];
    return vcl_task_points(task) / length * vcl_fourier_count(task->option, length, 1) *
           vcl_dtype_size(task->accesses[1].dtype);
}

/* A plan has one stride between its lines. Real ones are taken only as rows of even length, which
 * keeps every row aligned. */
static bool supports(vcl_worker *worker, const vcl_task *task) {
    int rank = vcl_fourier_step_count(task);
    for (int i = 1; i <= rank; i++)
        if (task->shape[i] < 2)
            return false;
    bool has_rows = task->shape[rank + 1] == 1;
    if (task->option & VCL_FOURIER_HALF ? !has_rows || task->shape[rank] % 2
                                        : !has_rows && task->shape[0] > 1)
        return false;
    return rank <= MOST_RANK && task->accesses[1].offset == 0 &&
           intake_of(task).bytes <= worker->device->largest_buffer_bytes;
}

/* On an H200, a pass reaches about two thirds of the memory's guessed speed. */
static double estimate(vcl_worker *worker, const vcl_task *task) {
    const vcl_device_speeds *speeds = &worker->device->speeds;
    double passes = intake_of(task).is_staged;
    for (int i = 1; i < task->ndim - 1; i++)
        passes += task->shape[i] > LONGEST_SINGLE_PASS ? 3 : 1.5;
    double additions = real_of(task) == VCL_FLOAT64 ? speeds->additions64 : speeds->additions32;
    return VCL_CUDA_HAND_OVER_SECONDS +
           fmax(passes * 2 * (double)output_bytes(task) / speeds->bytes_per_second,
                vcl_task_arithmetic(task) / additions / 2);
}

/* ---- Plans, all within the session ---- */

static void drop(cufft_worker *worker, plan *old) {
    if (old->is_made)
        worker->session.library.cufftDestroy(old->handle);
    *old = (plan){0};
}

static void drop_all(cufft_worker *worker) {
    for (int i = 0; i < MOST_PLANS; i++)
        drop(worker, &worker->plans[i]);
}

static plan *find(cufft_worker *worker, const plan_key *key) {
    for (plan *each = worker->plans; each < worker->plans + MOST_PLANS; each++)
        if (each->last_use && memcmp(&each->key, key, sizeof *key) == 0)
            return each;
    return NULL;
}

/* Its work area comes from the device's pool at each run, so a plan keeps only its tables. */
static unsigned make(const cufft_worker *worker, plan *made) {
    const vcl_cuda_library *cufft = &worker->session.library;
    plan_key key = made->key;
    long long *extents = key.inner > 1 ? key.lengths : NULL; /* NULL stands for dense rows. */
    unsigned error = cufft->cufftCreate(&made->handle);
    if (error)
        return error;
    error = cufft->cufftSetAutoAllocation(made->handle, 0);
    if (!error)
        error = cufft->cufftMakePlanMany64(made->handle, (int)key.rank, key.lengths, extents,
                                           key.inner, 1, extents, key.inner, 1, (unsigned)key.type,
                                           key.outer * key.inner, &made->work_bytes);
    if (!error)
        error = cufft->cufftSetStream(made->handle, worker->session.stream);
    if (error)
        cufft->cufftDestroy(made->handle);
    made->is_made = !error;
    return error;
}

static const plan *find_or_make(cufft_worker *worker, const vcl_task *task) {
    plan_key key = key_of(task);
    plan *found = find(worker, &key);
    if (!found) {
        found = worker->plans;
        for (plan *each = found; each < worker->plans + MOST_PLANS; each++)
            found = each->last_use < found->last_use ? each : found;
        drop(worker, found);
        found->key = key;
        if (make(worker, found) == CUFFT_ALLOC_FAILED) {
            drop_all(worker);
            found->key = key;
            make(worker, found);
        }
    }
    found->last_use = ++worker->uses;
    return found;
}

static vcl_status execute(cufft_worker *worker, const vcl_task *task, void *from, void *to,
                          const vcl_cuda_operand *work) {
    const vcl_cuda_library *cufft = &worker->session.library;
    const plan *own = find_or_make(worker, task); /* Another thread may have dropped it. */
    if (!own->is_made || (int64_t)own->work_bytes > work->bytes)
        return vcl_fail(VCL_MEMORY_ERROR, "cuFFT has no room for a plan");
    int handle = own->handle;
    int direction = task->option & VCL_FOURIER_INVERSE ? CUFFT_INVERSE : CUFFT_FORWARD;
    if (own->work_bytes)
        VCL_TRY(check_cufft(cufft->cufftSetWorkArea(handle, vcl_cuda_pointer(work, 0)),
                            "use its work area"));
    vcl_ledger_note_write();
    unsigned error;
    switch (own->key.type) {
    case CUFFT_C2C: error = cufft->cufftExecC2C(handle, from, to, direction); break;
    case CUFFT_R2C: error = cufft->cufftExecR2C(handle, from, to); break;
    case CUFFT_C2R: error = cufft->cufftExecC2R(handle, from, to); break;
    case CUFFT_Z2Z: error = cufft->cufftExecZ2Z(handle, from, to, direction); break;
    case CUFFT_D2Z: error = cufft->cufftExecD2Z(handle, from, to); break;
    default: error = cufft->cufftExecZ2D(handle, from, to); break;
    }
    return check_cufft(error, "transform");
}

/* ---- The worker ---- */

/* Negative if there can be no plan. */
static int64_t plan_work_bytes(cufft_worker *worker, const vcl_task *task) {
    if (vcl_cl_context_open(worker->session.device) != VCL_OK ||
        vcl_cuda_enter(&worker->session) != VCL_OK)
        return -1;
    const plan *own = find_or_make(worker, task);
    int64_t bytes = own->is_made ? (int64_t)own->work_bytes : -1;
    vcl_cuda_leave(&worker->session);
    return bytes > worker->base.device->largest_buffer_bytes ? -1 : bytes;
}

static bool is_prepared(vcl_worker *base, const vcl_task *task) {
    cufft_worker *worker = (cufft_worker *)base;
    plan_key key = key_of(task);
    if (pthread_mutex_trylock(&worker->session.lock) != 0)
        return false;
    bool is_found = find(worker, &key);
    pthread_mutex_unlock(&worker->session.lock);
    return is_found;
}

static vcl_status prepare(vcl_worker *worker, const vcl_task *task, bool *compiled) {
    *compiled |= !is_prepared(worker, task);
    plan_work_bytes((cufft_worker *)worker, task);
    return VCL_OK;
}

/* Our own kernels take what cuFFT will not plan. */
static vcl_worker *substitute(vcl_worker *worker, const vcl_task *task) {
    if (plan_work_bytes((cufft_worker *)worker, task) >= 0)
        return worker;
    vcl_worker *own = vcl_registry_workers(worker->device);
    while (own->kind != &vcl_fourier_kind)
        own = own->next;
    return own;
}

enum { INPUT, OUTPUT, WORK, OPERAND_COUNT };

static vcl_status run_with(cufft_worker *worker, const vcl_task *task, const vcl_memory *memory,
                           vcl_cuda_operand *operands) {
    vcl_cl_device *device = worker->session.device;
    int64_t work_bytes = plan_work_bytes(worker, task);
    if (work_bytes < 0)
        return vcl_fail(VCL_DEVICE_ERROR, "cuFFT could not make a plan");
    if (work_bytes > 0)
        VCL_TRY(vcl_cuda_scratch(device, work_bytes, &operands[WORK]));
    VCL_TRY(vcl_cuda_expose(device, memory[task->accesses[1].buffer], 0, output_bytes(task), false,
                            &operands[OUTPUT]));
    const vcl_access *from = &task->accesses[0];
    vcl_cuda_operand *input = &operands[INPUT];
    intake taken = intake_of(task);
    if (taken.is_staged) {
        VCL_TRY(vcl_cuda_scratch(device, taken.bytes, input));
        VCL_TRY(vcl_cuda_stage(device, real_of(task), memory[from->buffer], input->copy, taken.how,
                               taken.scale));
    } else {
        VCL_TRY(vcl_cuda_expose(device, memory[from->buffer],
                                from->offset * vcl_dtype_size(from->dtype), taken.bytes, true,
                                input));
    }
    VCL_TRY(vcl_cuda_take_over(&worker->session));
    vcl_status status = execute(worker, task, vcl_cuda_pointer(input, input->start),
                                vcl_cuda_pointer(&operands[OUTPUT], 0), &operands[WORK]);
    VCL_TRY(vcl_cuda_hand_back(&worker->session, status));
    return vcl_cuda_copy_back(device, &operands[OUTPUT]);
}

static vcl_status run(vcl_worker *base, const vcl_task *task, const vcl_memory *memory) {
    cufft_worker *worker = (cufft_worker *)base;
    VCL_TRY(vcl_cl_context_open(worker->session.device));
    vcl_cuda_operand operands[OPERAND_COUNT] = {0};
    vcl_status status = run_with(worker, task, memory, operands);
    vcl_cuda_release(worker->session.device, operands, OPERAND_COUNT);
    return status;
}

/* ---- Loading ---- */

static vcl_status test(void *context) {
    cufft_worker *worker = context;
    vcl_status status = vcl_self_test_fourier(&worker->base, VCL_FLOAT32);
    if (status == VCL_OK)
        status = vcl_self_test_fourier(&worker->base, VCL_FLOAT64);
    if (vcl_cuda_enter(&worker->session) == VCL_OK) {
        drop_all(worker);
        vcl_cuda_leave(&worker->session);
    }
    return status;
}

static vcl_status start(vcl_cl_device *device) {
    cufft_worker *worker = &workers[device->base.index];
    worker->base = (vcl_worker){
        .name = "cufft",
        .library = worker->session.library.path,
        .device = &device->base,
        .kind = &vcl_fourier_kind,
        .compile_multiple = 1,
        .supports = supports,
        .run = run,
        .is_prepared = is_prepared,
        .prepare = prepare,
        .estimate = estimate,
        .substitute = substitute,
    };
    VCL_TRY(vcl_cuda_open(&worker->session, device, VCL_CUFFT, test, worker));
    vcl_registry_add_worker(&worker->base);
    return VCL_OK;
}

/* Only a long transform repays the hand-over, so nobody waits for it to load. */
void vcl_cufft_register(vcl_cl_device *device) {
    vcl_cl_optional *library = &workers[device->base.index].optional;
    *library = (vcl_cl_optional){
        {"cufft", .kind = &vcl_fourier_kind, .load_seconds = 0.5, .speed_up = 1}, .start = start};
    vcl_cl_optional_register(library, device);
}
