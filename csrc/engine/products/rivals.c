#include "engine/products/rivals.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "backends/blas/blas.h"
#include "backends/opencl/products/products.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/numeric.h"
#include "engine/contest.h"
#include "engine/placement/background.h"
#include "engine/placement/prices.h"
#include "ir/product.h"

/* A library is loaded once products have taken this long, which is some multiple of what loading
 * costs: a larger one where less is likely to be gained. */
static const double HOST_LIBRARY_SECONDS = 10, CUBLAS_SECONDS = 1, CLBLAST_SECONDS = 120;
/* Whoever chooses a GPU for a product this long wants its full speed from the start. */
static const double LARGE_PRODUCT_SECONDS = 1.5e-3;

/* Workers round differently, so a short script keeps one. */
static const vcl_contest_rules rules = {.settled_seconds = 0.05, .caution = 2};

static vcl_contests contests;
static double spent_seconds[VCL_MAX_DEVICES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void drop_lock(void) {
    pthread_mutex_unlock(&lock);
}

void vcl_rivals_start(void) {
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

static uint64_t layout_class(const vcl_matrix *matrix, int64_t rows, int64_t columns) {
    vcl_blas_form form;
    return vcl_matrix_blas_form(matrix, rows, columns, &form) ? 1 + form.transposed : 0;
}

/* Also gives the product's work, in which times within a class are compared. */
static uint64_t key_of(const vcl_device *device, const vcl_task *task, double *work) {
    vcl_product product;
    vcl_product_read(task, &product);
    *work = vcl_product_flops(&product);
    const uint64_t traits[] = {
        device->index,
        product.dtype,
        device->index == 0 ? task->threads : 0,
        vcl_product_is_symmetric(&product),
        vcl_size_class(product.m),
        vcl_size_class(product.n),
        vcl_size_class(product.k),
        vcl_size_class(product.batch_size),
        layout_class(&product.a, product.m, product.k),
        layout_class(&product.b, product.k, product.n),
        layout_class(&product.c, product.m, product.n),
    };
    uint64_t key = VCL_HASH_SEED;
    for (int i = 0; i < VCL_COUNT_OF(traits); i++)
        key = vcl_hash_word(key, traits[i]);
    return key;
}

/* Those that are loaded, our own first. */
static int list_workers(vcl_device *device, vcl_dtype dtype, vcl_worker **workers) {
    if (device->index != 0)
        return vcl_products_loaded(device, workers);
    workers[0] = vcl_blas_native();
    if (!vcl_dtype_is(dtype, VCL_KIND_FLOATING))
        return 1;
    return 1 + vcl_blas_loaded(workers + 1, VCL_CONTEST_MAX_ENTRANTS - 1);
}

/* A second BLAS has threads of its own to start, and a product's kernels are slow to compile. */
static double start_seconds(vcl_worker *worker, const vcl_task *task) {
    if (worker->device->index == 0)
        return worker->library && worker != vcl_blas_default() ? 0.002 : 0;
    bool is_prepared = !worker->is_prepared || worker->is_prepared(worker, task);
    if (strcmp(worker->name, "clblast") == 0)
        return is_prepared ? 0.5 : 5;
    return is_prepared ? 0 : 4 * worker->device->speeds.compile_seconds;
}

/* Takes the lock, and gives the task's contest with every worker that can do the task entered. */
static vcl_contest *open_contest(vcl_device *device, const vcl_task *task, double *work) {
    vcl_worker *workers[VCL_CONTEST_MAX_ENTRANTS];
    int count = list_workers(device, task->steps[0].dtype, workers);
    uint64_t key = key_of(device, task, work);
    take_lock();
    vcl_contest *contest = vcl_contest_for(&contests, key, &rules);
    for (int i = 0; i < count && contest->count < count; i++)
        if (!vcl_contest_find(contest, workers[i]) && workers[i]->supports(workers[i], task))
            vcl_contest_enter(contest, workers[i], workers[i]->estimate(workers[i], task) / *work,
                              start_seconds(workers[i], task));
    return contest;
}

vcl_worker *vcl_rivals_choose(vcl_device *device, const vcl_task *task) {
    double work = 0;
    const vcl_contest *contest = open_contest(device, task, &work);
    vcl_worker *chosen = (vcl_worker *)vcl_contest_choose(contest, work);
    vcl_worker *first = (vcl_worker *)contest->entrants[0].way;
    drop_lock();
    /* A device's library may refuse one product of a class, for its offsets or batch strides. */
    return !chosen || device->index == 0 || chosen->supports(chosen, task) ? chosen : first;
}

double vcl_rivals_seconds(vcl_worker *worker, const vcl_task *task) {
    double work = 0;
    const vcl_entrant *entrant =
        vcl_contest_find(open_contest(worker->device, task, &work), worker);
    double seconds = entrant && entrant->runs > 1 ? entrant->pace * work : -1;
    drop_lock();
    return seconds >= 0 ? seconds : worker->estimate(worker, task);
}

static vcl_status finish(vcl_device *device, const vcl_task *task) {
    if (device->index == 0)
        return VCL_OK;
    return task->poll ? device->await(device) : device->finish(device);
}

vcl_status vcl_rivals_run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    vcl_device *device = worker->device;
    double work = 0, seconds = -1;
    bool is_timed = device->index == 0 || device->shares_host_memory;
    if (!is_timed) {
        is_timed = vcl_contest_wants_time(open_contest(device, task, &work), worker);
        drop_lock();
    }
    if (is_timed)
        VCL_TRY(finish(device, task));
    double start = vcl_clock_seconds();
    VCL_TRY(worker->run(worker, task, memory));
    if (is_timed) {
        VCL_TRY(finish(device, task));
        seconds = vcl_clock_seconds() - start;
    }
    vcl_contest *contest = open_contest(device, task, &work);
    double before = contest->spent_seconds;
    vcl_contest_record(contest, worker, work, seconds);
    if (vcl_dtype_is(task->steps[0].dtype, VCL_KIND_FLOATING))
        spent_seconds[device->index] += contest->spent_seconds - before;
    drop_lock();
    return VCL_OK;
}

/* Whoever forces a device waits for its library. One that is absent leaves things as they were. */
static void load(vcl_device *device, const char *name, bool is_forced, atomic_bool *is_asked) {
    if (is_forced)
        (void)vcl_products_find(device, name, &(vcl_worker *){NULL});
    else
        vcl_background_load(device, name, is_asked);
}

void vcl_rivals_invest(vcl_worker *worker, const vcl_task *task, bool is_forced) {
    static atomic_bool asked_for_cublas[VCL_MAX_DEVICES], asked_for_clblast[VCL_MAX_DEVICES];
    vcl_device *device = worker->device;
    if (!vcl_dtype_is(task->steps[0].dtype, VCL_KIND_FLOATING))
        return;
    take_lock();
    double spent = spent_seconds[device->index];
    drop_lock();
    if (device->index == 0 && spent > HOST_LIBRARY_SECONDS)
        vcl_blas_count();
    if (device->kind != VCL_DEVICE_GPU)
        return;
    if (spent > CUBLAS_SECONDS ||
        (is_forced && worker->estimate(worker, task) > LARGE_PRODUCT_SECONDS))
        load(device, "cublas", is_forced, &asked_for_cublas[device->index]);
    vcl_worker *loaded[VCL_CONTEST_MAX_ENTRANTS];
    if (spent > CLBLAST_SECONDS && vcl_products_loaded(device, loaded) == 1)
        load(device, "clblast", is_forced, &asked_for_clblast[device->index]);
}
