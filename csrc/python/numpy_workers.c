/* NumPy as a worker: on the host, its SIMD sort is the implementation, and so are a few of its
 * loops.
 *
 * The sorts take the GIL, which NumPy gives up again while it sorts. They run no Python, so no
 * handler of the user's can meet the storages that the task has claimed. */
#include "python/core.h"

#define NO_IMPORT_UFUNC
#include <numpy/ufuncobject.h>

#include "backends/host/host.h"
#include "device/registry.h"
#include "ir/kinds/kinds.h"
#include "python/arguments.h"
#include "python/partition.h"

static char *first_of(const vcl_task *task, const vcl_memory *memory, int slot) {
    const vcl_access *access = &task->accesses[slot];
    return (char *)memory[access->buffer] + access->offset * vcl_dtype_size(access->dtype);
}

static PyArrayObject *rows_at(const vcl_task *task, char *data) {
    return (PyArrayObject *)PyArray_SimpleNewFromData(
        2, task->shape, vclpy_descr(task->accesses[0].dtype)->type_num, data);
}

#define DEFINE_ORDER_ZEROS(name, type)                                                             \
    static void name(const type *given, type *sorted, int64_t length) {                            \
        int64_t low = 0, high = length;                                                            \
        while (low < high) {                                                                       \
            int64_t middle = low + (high - low) / 2;                                               \
            *(sorted[middle] < 0 ? &low : &high) = middle + (sorted[middle] < 0);                  \
        }                                                                                          \
        for (int64_t i = 0; i < length && low < length && sorted[low] == 0; i++)                   \
            if (given[i] == 0)                                                                     \
                sorted[low++] = given[i];                                                          \
    }

// NOLINTBEGIN(bugprone-macro-parentheses)
DEFINE_ORDER_ZEROS(order_zeros32, float)
DEFINE_ORDER_ZEROS(order_zeros64, double)
// NOLINTEND(bugprone-macro-parentheses)

/* Among real numbers only the two zeros are equal and yet distinct, so the quick sort needs just
 * their order put back to be stable. */
static bool sort(const vcl_task *task, const char *given, char *sorted) {
    vcl_dtype dtype = task->accesses[0].dtype;
    int64_t length = task->shape[1], bytes = length * vcl_dtype_size(dtype);
    PyArrayObject *rows = rows_at(task, memcpy(sorted, given, (size_t)(task->shape[0] * bytes)));
    bool is_stable = task->option && vcl_dtype_is(dtype, VCL_KIND_COMPLEX);
    bool is_sorted = rows && PyArray_Sort(rows, 1, is_stable ? NPY_STABLESORT : NPY_QUICKSORT) == 0;
    Py_XDECREF(rows);
    for (int64_t at = 0; task->option && at < task->shape[0] * bytes; at += bytes) {
        if (dtype == VCL_FLOAT32)
            order_zeros32((const float *)(given + at), (float *)(sorted + at), length);
        else if (dtype == VCL_FLOAT64)
            order_zeros64((const double *)(given + at), (double *)(sorted + at), length);
    }
    return is_sorted;
}

static bool argsort(const vcl_task *task, char *given, char *positions) {
    PyArrayObject *rows = rows_at(task, given);
    PyObject *found =
        rows ? PyArray_ArgSort(rows, 1, task->option ? NPY_STABLESORT : NPY_QUICKSORT) : NULL;
    if (found)
        memcpy(positions, PyArray_DATA((PyArrayObject *)found),
               (size_t)PyArray_NBYTES((PyArrayObject *)found));
    Py_XDECREF(rows);
    Py_XDECREF(found);
    return found != NULL;
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    char *from = first_of(task, memory, 0), *to = first_of(task, memory, 1);
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    bool is_done = worker->kind == &vcl_sort_kind ? sort(task, from, to) : argsort(task, from, to);
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(state);
    return is_done ? VCL_OK : vcl_fail(VCL_MEMORY_ERROR, "there is not enough memory to sort");
}

static bool supports(vcl_worker *worker, const vcl_task *task) {
    (void)worker, (void)task;
    return true;
}

/* Whether NumPy says that it runs this loop with AVX-512. It may have been built without. */
static bool uses_avx512(vcl_op op, const char *signature) {
    PyObject *module = PyImport_ImportModule("numpy.lib.introspect");
    PyObject *found = module ? PyObject_CallMethod(module, "opt_func_info", NULL) : NULL;
    const char *keys[] = {vcl_ops[op].numpy_name, signature, "current"};
    for (int i = 0; found && i < 3; i++)
        Py_SETREF(found, PyMapping_GetItemString(found, keys[i]));
    const char *target = found ? PyUnicode_AsUTF8(found) : NULL;
    bool uses = target && (strstr(target, "AVX512") || strstr(target, "X86_V4"));
    Py_XDECREF(module);
    Py_XDECREF(found);
    PyErr_Clear();
    return uses;
}

static bool find_loop(vcl_op op, vcl_dtype dtype, vcl_strided_loop *loop) {
    const PyUFuncObject *ufunc = (PyUFuncObject *)vclpy_ufunc(op);
    char types[3] = {0}, signature[4] = {0};
    size_t count = (size_t)vcl_ops[op].arity + 1;
    memset(types, vclpy_descr(dtype)->type_num, count);
    memset(signature, vclpy_descr(dtype)->type, count);
    if (!Py_IS_TYPE(ufunc, Py_TYPE(vclpy_ufunc(VCL_OP_ADD))) || !uses_avx512(op, signature))
        return false;
    for (int i = 0; ufunc->functions && i < ufunc->ntypes; i++) {
        if (memcmp(ufunc->types + i * count, types, count) == 0) {
            *loop = (vcl_strided_loop){ufunc->functions[i], ufunc->data ? ufunc->data[i] : NULL};
            return loop->run != NULL;
        }
    }
    return false;
}

void vclpy_register_numpy_workers(void) {
    static vcl_worker workers[] = {
        {"numpy", .kind = &vcl_sort_kind, .supports = supports, .run = run},
        {"numpy", .kind = &vcl_argsort_kind, .supports = supports, .run = run},
    };
    for (size_t i = 0; i < sizeof workers / sizeof *workers; i++) {
        workers[i].device = vcl_registry_host();
        vcl_registry_add_worker(&workers[i]);
    }
    vclpy_register_partition();
    vcl_host_borrow_loops(find_loop);
}
