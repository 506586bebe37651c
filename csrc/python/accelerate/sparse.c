#include "python/accelerate/sparse.h"

#include "base/numeric.h"
#include "python/accelerate/barrier.h"
#include "python/accelerate/calls.h"
#include "python/accelerate/native.h"
#include "python/accelerate/pace.h"

enum {
    MOST_ARGUMENTS = 12,
    /* SciPy's product is one quick loop, so a matrix has to be larger than other work. */
    TIMES_LARGER = 32,
};

static bool names_sparse_module(PyObject *module) {
    const char *name = module && PyUnicode_CheckExact(module) ? PyUnicode_AsUTF8(module) : NULL;
    PyErr_Clear();
    return name && strncmp(name, "scipy.sparse.", strlen("scipy.sparse.")) == 0;
}

static bool has_format(PyObject *object, const char *array_name, const char *matrix_name) {
    PyTypeObject *type = Py_TYPE(object);
    if (strcmp(type->tp_name, array_name) != 0 && strcmp(type->tp_name, matrix_name) != 0)
        return false;
    return names_sparse_module(_PyType_Lookup(type, VCLPY_NAME("__module__")));
}

bool vclpy_is_csr(PyObject *object) {
    return has_format(object, "csr_array", "csr_matrix");
}

static bool is_scipys_function(PyObject *object) {
    if (!PyFunction_Check(object))
        return false;
    return names_sparse_module(
        PyDict_GetItem(PyFunction_GET_GLOBALS(object), VCLPY_NAME("__name__")));
}

/* SciPy finds these methods through the matrix, where a program may have put its own. The solvers
 * take a `psolve` for their preconditioner. */
static bool is_patched(PyObject *matrix) {
    PyObject *names[] = {VCLPY_NAME("__matmul__"),          VCLPY_NAME("dot"),
                         VCLPY_NAME("_matmul_dispatch"),    VCLPY_NAME("_matmul_vector"),
                         VCLPY_NAME("_matmul_multivector"), VCLPY_NAME("psolve")};
    PyObject *own = PyObject_GenericGetDict(matrix, NULL);
    bool is_found = !own;
    for (int i = 0; i < VCL_COUNT_OF(names) && !is_found; i++) {
        PyObject *method = _PyType_Lookup(Py_TYPE(matrix), names[i]);
        is_found = PyDict_GetItem(own, names[i]) || (method && !is_scipys_function(method));
    }
    Py_XDECREF(own);
    return is_found;
}

static PyObject *attributes_of(PyObject *matrix, PyObject *const *names, int count) {
    PyObject *tuple = is_patched(matrix) ? NULL : PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyTuple_SET_ITEM(tuple, i, PyObject_GetAttr(matrix, names[i]));
        if (!PyTuple_GET_ITEM(tuple, i))
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* NULL, with no exception, for what cannot be passed. */
static PyObject *unpack(PyObject *given) {
    PyObject *data = VCLPY_NAME("data"), *shape = VCLPY_NAME("shape"), *passed = NULL;
    if (vclpy_is_csr(given))
        passed = attributes_of(
            given, (PyObject *[]){data, VCLPY_NAME("indices"), VCLPY_NAME("indptr"), shape}, 4);
    else if (has_format(given, "dia_array", "dia_matrix"))
        passed = attributes_of(given, (PyObject *[]){data, VCLPY_NAME("offsets"), shape}, 3);
    else if (!PyTuple_Check(given) && !Py_IS_TYPE(given, (PyTypeObject *)vclpy_front.memmap))
        passed = Py_NewRef(given);
    PyErr_Clear();
    return passed;
}

static int64_t count_entries(PyObject *matrix) {
    PyObject *data = PyObject_GetAttr(matrix, VCLPY_NAME("data"));
    int64_t count = data && vclpy_is_any_ndarray(data) ? PyArray_SIZE((PyArrayObject *)data) : 0;
    Py_XDECREF(data);
    PyErr_Clear();
    return count;
}

static vclpy_outcome call_unpacked(const vclpy_call *call, const vclpy_model *model,
                                   PyObject **result) {
    PyObject *args[MOST_ARGUMENTS];
    Py_ssize_t length = vclpy_call_length(call), made = 0;
    while (made < length && made < MOST_ARGUMENTS && (args[made] = unpack(call->args[made])))
        made++;
    vclpy_outcome outcome = VCLPY_DECLINED;
    if (made == length) {
        vclpy_call unpacked = {call->site, call->callee, args, call->count, call->keywords};
        vclpy_reach reach;
        vclpy_reach_begin(&reach);
        vclpy_reach_add_call(&reach, &unpacked, model->uses);
        vclpy_loans_sweep();
        if (!reach.is_foreign)
            outcome = vclpy_call_native(&unpacked, model, &reach, result);
        vclpy_reach_end(&reach);
    }
    while (made > 0)
        Py_DECREF(args[--made]);
    return outcome;
}

PyObject *vclpy_call_sparse(const vclpy_call *call, const vclpy_model *model) {
    int64_t entries =
        call->count > 0 && vclpy_is_csr(call->args[0]) ? count_entries(call->args[0]) : 0;
    PyObject *result = NULL;
    if (entries == 0 || entries < TIMES_LARGER * vclpy_large ||
        call_unpacked(call, model, &result) > VCLPY_VIEWED)
        return vclpy_call_unmodelled(call);
    vclpy_pace_note_work(entries);
    return result;
}
