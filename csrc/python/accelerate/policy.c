#include "python/accelerate/policy.h"

#include "python/arguments.h"

/* The last answer, and all that it depended on. */
static struct {
    PyObject *error_state, *tracer, *list, *filters; /* The filters, and a copy. */
    vclpy_policy policy;
} known;

static bool has_same_items(PyObject *list, PyObject *tuple) {
    return PyList_Check(list) && PyList_GET_SIZE(list) == PyTuple_GET_SIZE(tuple) &&
           (PyList_GET_SIZE(list) == 0 ||
            memcmp(&PyList_GET_ITEM(list, 0), &PyTuple_GET_ITEM(tuple, 0),
                   (size_t)PyList_GET_SIZE(list) * sizeof(PyObject *)) == 0);
}

static bool ask(PyObject *error_state, PyObject *tracer, PyObject *filters) {
    int allows_native, raises, repeats;
    uint8_t faults;
    PyObject *answer = VCLPY_ASK(read_policy, "(O)", tracer);
    bool is_read =
        answer && PyArg_ParseTuple(answer, "pppb", &allows_native, &raises, &repeats, &faults);
    PyObject *copy = is_read ? PySequence_Tuple(filters) : NULL;
    Py_XDECREF(answer);
    if (!copy)
        return false;
    Py_XSETREF(known.filters, copy);
    Py_XSETREF(known.list, Py_NewRef(filters));
    Py_XSETREF(known.error_state, Py_NewRef(error_state));
    Py_XSETREF(known.tracer, Py_NewRef(tracer));
    known.policy = (vclpy_policy){allows_native, raises, repeats, known.policy.serial + 1, faults};
    return true;
}

bool vclpy_read_policy(vclpy_policy *policy) {
    PyObject *error_state = NULL, *tracer = PyThreadState_Get()->c_traceobj;
    PyObject *filters = PyObject_GetAttr(vclpy_front.warnings, VCLPY_NAME("filters"));
    tracer = tracer ? tracer : Py_None;
    bool is_read = filters &&
                   PyContextVar_Get(vclpy_front.error_state, Py_None, &error_state) == 0 &&
                   ((known.filters && error_state == known.error_state && tracer == known.tracer &&
                     filters == known.list && has_same_items(filters, known.filters)) ||
                    ask(error_state, tracer, filters));
    Py_XDECREF(filters);
    Py_XDECREF(error_state);
    *policy = known.policy;
    return is_read;
}

void vclpy_forget_policy(void) {
    Py_CLEAR(known.filters);
}

static PyObject *operands_of(const vcl_witness *witness) {
    int count = witness->kind == VCL_STEP_APPLY ? vcl_ops[witness->op].arity
                                                : witness->kind == VCL_STEP_CAST;
    PyObject *operands = PyTuple_New(count);
    for (int i = 0; operands && i < count; i++) {
        vcl_scalar value = witness->operands[i];
        PyTuple_SET_ITEM(operands, i, PyArray_Scalar(&value, vclpy_descr(witness->from), NULL));
        if (!PyTuple_GET_ITEM(operands, i))
            Py_CLEAR(operands);
    }
    return operands;
}

/* The ufunc that faulted, the dtype that was cast to, or NumPy's word for a fold. */
static PyObject *operation_of(const vcl_witness *witness) {
    switch (witness->kind) {
    case VCL_STEP_APPLY: return vclpy_ufunc(witness->op);
    case VCL_STEP_CAST: return (PyObject *)vclpy_descr(witness->to);
    case VCL_STEP_REDUCE: return VCLPY_NAME("reduce");
    default: return VCLPY_NAME("accumulate");
    }
}

vcl_status vclpy_warn_of_fault(const vcl_origin *origin, const vcl_witness *witness) {
    PyObject *name = origin->name == VCL_NAMED_REDUCE ? VCLPY_NAME("reduce")
                     : origin->name                   ? vclpy_ufunc(origin->name - 1)
                                                      : Py_None;
    PyObject *none = PyObject_CallFunction(vclpy_front.warn_of_fault, "IIiiONO", origin->line,
                                           origin->operation, origin->faults, witness->fault,
                                           operation_of(witness), operands_of(witness), name);
    Py_XDECREF(none);
    return none ? VCL_OK : VCL_RAISED;
}
