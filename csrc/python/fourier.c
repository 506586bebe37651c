/* Fourier transforms, and the host's worker for them: NumPy's own loops of pocketfft. */
#include "python/core.h"

#define NO_IMPORT_UFUNC
#include <numpy/ufuncobject.h>

#include "backends/host/fourier.h"
#include "device/registry.h"
#include "engine/evaluate.h"
#include "engine/record.h"
#include "graph/pending.h"
#include "ir/fourier.h"
#include "python/arguments.h"
#include "python/operands.h"
#include "routines/fourier.h"

static vcl_fourier_library library;
static _Thread_local unsigned faults; /* Of the tasks that this thread has run. */

/* A loop that lacks memory takes the GIL to raise, so no other thread may run one while this one
 * holds that. */
static vcl_status run(vcl_worker *Py_UNUSED(worker), const vcl_task *task,
                      const vcl_memory *memory) {
    int threads = PyGILState_Check() ? 1 : task->threads;
    vcl_status status = vcl_host_fourier(&library, task, memory, threads, &faults);
    if (status != VCL_OK) {
        PyGILState_STATE state = PyGILState_Ensure();
        if (PyErr_ExceptionMatches(PyExc_MemoryError))
            PyErr_Clear();
        PyGILState_Release(state);
    }
    return status;
}

static bool supports(vcl_worker *Py_UNUSED(worker), const vcl_task *Py_UNUSED(task)) {
    return true;
}

static vcl_worker worker = {"pocketfft", .kind = &vcl_fourier_kind, .supports = supports,
                            .run = run};

static bool find_loop(PyObject *object, int scale_type, vcl_strided_loop *loop) {
    const PyUFuncObject *ufunc = (PyUFuncObject *)object;
    if (!Py_IS_TYPE(object, Py_TYPE(vclpy_ufunc(VCL_OP_ADD))) || ufunc->nargs != 3 ||
        ufunc->core_num_dim_ix != 2 || !ufunc->functions)
        return false;
    for (int i = 0; i < ufunc->ntypes; i++) {
        if (ufunc->types[3 * i + 1] == scale_type) {
            *loop = (vcl_strided_loop){ufunc->functions[i], ufunc->data ? ufunc->data[i] : NULL};
            return loop->run != NULL;
        }
    }
    return false;
}

/* An extension module is never unloaded, so its loops outlive any reference. */
static PyObject *use_fourier_loops(PyObject *Py_UNUSED(module), PyObject *const *args,
                                   Py_ssize_t count) {
    if (worker.device)
        Py_RETURN_TRUE;
    for (int i = 0; i < VCL_LINES_COUNT; i++)
        if (count != VCL_LINES_COUNT || !find_loop(args[i], NPY_FLOAT, &library.loops[i][0]) ||
            !find_loop(args[i], NPY_DOUBLE, &library.loops[i][1]))
            Py_RETURN_FALSE;
    worker.device = vcl_registry_host();
    vcl_registry_add_worker(&worker);
    Py_RETURN_TRUE;
}

static bool is_on_host(const vcl_work *work, const vcl_array *array) {
    return work->target.device ? work->target.device == vcl_registry_host()
                               : !array->base || !vcl_pending_find_holder(array->base->node);
}

/* Where faults are to be warned of, the host transforms at once, and leaves a call that has any to
 * NumPy. Nothing fuses with a transform, so little is lost. */
static bool has_no_faults(const vcl_array *result) {
    vcl_work work;
    if (!vclpy_check(vcl_work_begin(&work, &result, 1)))
        return false;
    if (work.target.origin.faults && is_on_host(&work, result) &&
        !vclpy_check(vcl_evaluate_node(result->base->node)))
        return false;
    return !(faults & work.target.origin.faults) || vclpy_decline("NumPy has a warning to give");
}

static PyObject *fourier(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object, *axis_object;
    Py_ssize_t length;
    int axis, others, option;
    vclpy_operand x;
    vcl_array result;
    if (!PyArg_ParseTuple(args, "O!Oini", vclpy_array_type, &object, &axis_object, &others, &length,
                          &option) ||
        !vclpy_parse_axis(axis_object, vclpy_array(object)->layout.ndim, &axis) ||
        !(worker.device || vclpy_decline("this NumPy's transforms cannot be borrowed")) ||
        !vclpy_operand_read(object, &x))
        return NULL;
    faults = 0;
    PyObject *made =
        vclpy_result(vcl_fourier(x.array, axis, others, length, option, &result), &result);
    vclpy_operand_release(&x);
    if (made && !has_no_faults(vclpy_array(made)))
        Py_CLEAR(made);
    return made;
}

PyMethodDef vclpy_fourier_functions[] = {
    {"use_fourier_loops", VCLPY_FUNCTION(use_fourier_loops), METH_FASTCALL, NULL},
    {"fourier", fourier, METH_VARARGS, NULL},
    {0},
};
