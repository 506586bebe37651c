/* Factorisations of one large matrix, and the host's worker for them: NumPy's own loops around
 * LAPACK. */
#include "python/core.h"

#define NO_IMPORT_UFUNC
#include <numpy/ufuncobject.h>

#include <fenv.h>
#include <math.h>

#include "device/registry.h"
#include "ir/kinds/factor.h"
#include "python/arguments.h"
#include "routines/factor.h"

enum { MOST_OPERANDS = 3, FAULTS = FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO };

/* A core's rate in LAPACK, and how long NumPy takes to copy an element to it and back. */
static const double FLOPS = 20e9, COPY_SECONDS = 4e-9;
/* Each thread needs so many rows to be of use. */
static const double ROWS_PER_THREAD = 256;

typedef struct {
    PyUFuncGenericFunction run;
    void *data;
} lapack_loop;

static lapack_loop loops[VCL_FACTOR_OPTION_COUNT][2]; /* Real, then complex. */

/* A loop that cannot allocate writes nothing, and may raise. */
static void forget_memory_error(void) {
    PyGILState_STATE state = PyGILState_Ensure();
    if (PyErr_ExceptionMatches(PyExc_MemoryError))
        PyErr_Clear();
    PyGILState_Release(state);
}

static vcl_status run(vcl_worker *Py_UNUSED(worker), const vcl_task *task,
                      const vcl_memory *memory) {
    vcl_dtype dtype = task->accesses[0].dtype;
    int count = task->access_count, size = vcl_dtype_size(dtype);
    bool is_pair = task->option == VCL_FACTOR_DETERMINANT;
    /* A step to the next matrix for each operand, and then two within each. */
    npy_intp lengths[] = {1, task->shape[0], task->shape[1]}, steps[3 * MOST_OPERANDS] = {0};
    npy_intp *within = steps + count + is_pair;
    char *operands[MOST_OPERANDS] = {NULL};
    for (int i = 0; i < count; i++) {
        const vcl_access *access = &task->accesses[i];
        operands[i] = (char *)memory[access->buffer] + access->offset * size;
        *within++ = access->strides[0] * size;
        *within++ = access->strides[i == 0 ? 2 : 1] * size;
    }
    const vcl_access *last = &task->accesses[count - 1];
    char *result = (char *)memory[last->buffer] + last->offset * size;
    if (is_pair)
        operands[2] = memset(result + size, 0, size);
    double *mark = (double *)result;
    *mark = NAN;
    const lapack_loop *loop = &loops[task->option][dtype == VCL_COMPLEX128];
    (void)feclearexcept(FAULTS);
    loop->run(operands, lengths, steps, loop->data);
    if (fetestexcept(FAULTS))
        *mark = NAN;
    if (isnan(*mark))
        forget_memory_error();
    return VCL_OK;
}

static bool supports(vcl_worker *Py_UNUSED(worker), const vcl_task *Py_UNUSED(task)) {
    return true;
}

static double estimate(vcl_worker *Py_UNUSED(worker), const vcl_task *task) {
    double rows = (double)task->shape[0], columns = rows + (double)vcl_factor_sides(task);
    double threads = fmin(fmax(columns / ROWS_PER_THREAD, 1), task->threads);
    return vcl_factor_flops(task) / (FLOPS * threads) + rows * columns * COPY_SECONDS;
}

static vcl_worker worker = {"lapack", .kind = &vcl_factor_kind, .supports = supports, .run = run,
                            .estimate = estimate};

static bool find_loop(PyObject *object, int option, int type, lapack_loop *loop) {
    const PyUFuncObject *ufunc = (PyUFuncObject *)object;
    int operands = option == VCL_FACTOR_SOLVE || option == VCL_FACTOR_DETERMINANT ? 3 : 2;
    if (!Py_IS_TYPE(object, Py_TYPE(vclpy_ufunc(VCL_OP_ADD))) || ufunc->nargs != operands ||
        ufunc->core_num_dim_ix != 1 + (option == VCL_FACTOR_SOLVE) || !ufunc->functions)
        return false;
    for (int i = 0; i < ufunc->ntypes; i++) {
        if (ufunc->types[(ptrdiff_t)operands * i] == type) {
            *loop = (lapack_loop){ufunc->functions[i], ufunc->data ? ufunc->data[i] : NULL};
            return loop->run != NULL;
        }
    }
    return false;
}

static PyObject *use_lapack_loops(PyObject *Py_UNUSED(module), PyObject *const *args,
                                  Py_ssize_t count) {
    if (worker.device)
        Py_RETURN_TRUE;
    for (int i = 0; i < VCL_FACTOR_OPTION_COUNT; i++)
        if (count != VCL_FACTOR_OPTION_COUNT || !find_loop(args[i], i, NPY_DOUBLE, &loops[i][0]) ||
            !find_loop(args[i], i, NPY_CDOUBLE, &loops[i][1]))
            Py_RETURN_FALSE;
    worker.device = vcl_registry_host();
    vcl_registry_add_worker(&worker);
    Py_RETURN_TRUE;
}

static PyObject *factor_may_move(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *a, *b;
    bool may_move = false;
    if (!PyArg_ParseTuple(args, "O!O!", vclpy_array_type, &a, vclpy_array_type, &b) ||
        !vclpy_check(vcl_factor_may_move(vclpy_array(a), vclpy_array(b), &may_move)))
        return NULL;
    return PyBool_FromLong(may_move);
}

static PyObject *factor(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *a, *b;
    int option;
    vcl_array result;
    if (!PyArg_ParseTuple(args, "iO!O!", &option, vclpy_array_type, &a, vclpy_array_type, &b) ||
        !(worker.device || vclpy_decline("this NumPy's LAPACK cannot be borrowed")))
        return NULL;
    return vclpy_result(vcl_factor(option, vclpy_array(a), vclpy_array(b), &result), &result);
}

PyMethodDef vclpy_factor_functions[] = {
    {"use_lapack_loops", VCLPY_FUNCTION(use_lapack_loops), METH_FASTCALL, NULL},
    {"factor_may_move", factor_may_move, METH_VARARGS, NULL},
    {"factor", factor, METH_VARARGS, NULL},
    {0},
};
