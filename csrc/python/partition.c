/* NumPy's own routine partitions the rows, which threads share. If any order will do, all threads
 * first split a long row at two bounds from a sample, and leave it only what lies between.
 *
 * Like NumPy's sort, it is called with the GIL, gives that up while it works, and runs no Python.
 */
#include "python/core.h"

#include <math.h>
#include <stdatomic.h>

#include "backends/host/statistics/split.h"
#include "device/registry.h"
#include "ir/kinds/statistics.h"
#include "python/arguments.h"
#include "python/partition.h"

enum { LONG_ROW = 1 << 17, MOST_SAMPLES = 1 << 15, ELEMENTS_PER_SAMPLE = 64 };

/* In place. The ranks count from `base`. */
static bool ask_numpy(vcl_elements first, int64_t rows, int64_t length, const int64_t *ranks,
                      npy_intp count, int64_t base) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *matrix = PyArray_SimpleNewFromData(2, ((npy_intp[]){rows, length}),
                                                 vclpy_descr(first.dtype)->type_num, first.first);
    PyArrayObject *kth = matrix ? (PyArrayObject *)PyArray_SimpleNew(1, &count, NPY_INTP) : NULL;
    for (npy_intp i = 0; kth && i < count; i++)
        ((npy_intp *)PyArray_DATA(kth))[i] = ranks[i] - base;
    bool is_done = kth && PyArray_Partition((PyArrayObject *)matrix, kth, 1, NPY_INTROSELECT) == 0;
    Py_XDECREF(matrix);
    Py_XDECREF(kth);
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(state);
    return is_done;
}

typedef struct {
    vcl_elements from, to;
    const int64_t *ranks;
    int64_t rows, count, length;
    int threads;
    atomic_bool has_failed;
} partition;

static void partition_rows(partition *self, int64_t first, int64_t rows) {
    vcl_elements to = {vcl_elements_at(self->to, first * self->length), self->to.dtype};
    memcpy(to.first, vcl_elements_at(self->from, first * self->length),
           (size_t)(rows * self->length * vcl_dtype_size(to.dtype)));
    if (!ask_numpy(to, rows, self->length, self->ranks, self->count, 0))
        self->has_failed = true;
}

/* A thread takes one share, since it may have to wait long for the GIL each time. */
static void partition_share(void *context, int64_t share, int thread) {
    (void)thread;
    partition *self = context;
    int64_t first = vcl_part_start(self->rows, self->threads, share);
    partition_rows(self, first, vcl_part_start(self->rows, self->threads, share + 1) - first);
}

/* The sample is made where the result will be. Its margin is four deviations of a rank. */
static bool choose_bounds(const partition *self, vcl_split *split) {
    vcl_elements sample = {split->to, self->to.dtype};
    int64_t count = vcl_min(self->length / ELEMENTS_PER_SAMPLE, MOST_SAMPLES);
    int64_t gap = self->length / count;
    size_t size = (size_t)vcl_dtype_size(sample.dtype);
    uint64_t chance = 1;
    for (int64_t i = 0; i < count; i++) {
        chance = chance * UINT64_C(6364136223846793005) + 1;
        int64_t at = vcl_part_start(self->length, count, i) + (int64_t)((chance >> 32) % gap);
        memcpy(vcl_elements_at(sample, i), vcl_elements_at(split->from, at), size);
    }
    double scale = (double)count / (double)self->length, margin = 2 * sqrt((double)count);
    int64_t ranks[] = {(int64_t)((double)self->ranks[0] * scale - margin),
                       (int64_t)((double)self->ranks[self->count - 1] * scale + margin)};
    for (int i = 0; i < 2; i++) {
        vcl_scalar *bound = i ? &split->sieve.high : &split->sieve.low;
        *bound = vcl_split_extreme(sample.dtype, i);
        if (ranks[i] <= 0 || ranks[i] >= count)
            continue;
        if (!ask_numpy(sample, 1, count, &ranks[i], 1, 0))
            return false;
        memcpy(bound, vcl_elements_at(sample, ranks[i]), size);
    }
    return true;
}

static void split_row(partition *self, int64_t row) {
    vcl_split split = {.from = {vcl_elements_at(self->from, row * self->length), self->from.dtype},
                       .to = vcl_elements_at(self->to, row * self->length),
                       .length = self->length,
                       .threads = self->threads};
    if (!choose_bounds(self, &split) ||
        !vcl_split_around(&split, self->ranks[0], self->ranks[self->count - 1])) {
        partition_rows(self, row, 1);
        return;
    }
    vcl_elements middle = {vcl_elements_at(self->to, row * self->length + split.first),
                           self->to.dtype};
    if (memcmp(&split.sieve.low, &split.sieve.high, (size_t)vcl_dtype_size(middle.dtype)) != 0 &&
        !ask_numpy(middle, 1, split.end - split.first, self->ranks, self->count, split.first))
        self->has_failed = true;
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    (void)worker;
    partition self = {.from = vcl_elements_of(task, memory, 0),
                      .to = vcl_elements_of(task, memory, 2),
                      .ranks = (const int64_t *)vcl_elements_of(task, memory, 1).first,
                      .rows = task->shape[0],
                      .count = task->shape[1],
                      .length = task->shape[2]};
    self.threads = vcl_threads_for(task, self.rows * self.length);
    if (!task->option && self.length >= LONG_ROW * self.rows && vcl_split_takes(self.to.dtype) &&
        self.ranks[self.count - 1] - self.ranks[0] < self.length / 2) {
        for (int64_t row = 0; row < self.rows; row++)
            split_row(&self, row);
    } else {
        /* Near a fork or the exit the caller keeps the GIL, and others would wait for ever. */
        self.threads = PyGILState_Check() ? 1 : (int)vcl_min(self.threads, self.rows);
        vcl_threads_run(partition_share, &self, self.threads, self.threads, false);
    }
    return self.has_failed ? vcl_fail(VCL_MEMORY_ERROR, "there is not enough memory to partition")
                           : VCL_OK;
}

void vclpy_register_partition(void) {
    static vcl_worker worker = {"numpy", .kind = &vcl_partition_kind, .run = run};
    worker.supports = vcl_host_worker()->supports;
    worker.device = vcl_registry_host();
    vcl_registry_add_worker(&worker);
}
