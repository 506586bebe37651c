#include "python/accelerate/operators.h"

#include "python/accelerate/arrays.h"
#include "python/accelerate/barrier.h"
#include "python/accelerate/calls.h"
#include "python/accelerate/functions.h"
#include "python/accelerate/reach.h"
#include "python/accelerate/site.h"
#include "python/accelerate/sparse.h"

typedef struct {
    const char *stem, *symbol;
    int op;
    /* These are for the plain form, and then for the one in place. */
    PyObject *functions[2], *methods[2];
    PyObject *reflected;
} operator_info;

#define DESCRIBE(slot, Function, stem, symbol, op) {stem, symbol, op, {NULL}, {NULL}, NULL},

static operator_info binary[] = {VCLPY_EACH_OPERATOR(DESCRIBE)
                                     DESCRIBE(, , "pow", "**", VCL_OP_POW)};
static operator_info unary[] = {DESCRIBE(, , "neg", "", 0) DESCRIBE(, , "pos", "", 0)
                                    DESCRIBE(, , "invert", "", 0) DESCRIBE(, , "abs", "", 0)};
static operator_info comparisons[] = {DESCRIBE(, , "lt", "", 0) DESCRIBE(, , "le", "", 0) DESCRIBE(
    , , "eq", "", 0) DESCRIBE(, , "ne", "", 0) DESCRIBE(, , "gt", "", 0) DESCRIBE(, , "ge", "", 0)};

static PyObject *special_name(const char *prefix, const char *stem) {
    PyObject *name = PyUnicode_FromFormat("__%s%s__", prefix, stem);
    if (name)
        PyUnicode_InternInPlace(&name);
    return name;
}

static bool look_up(PyObject *module, operator_info *table, size_t count, int forms) {
    for (operator_info *info = table; info < table + count; info++) {
        for (int form = 0; form < forms; form++) {
            info->methods[form] = special_name(form ? "i" : "", info->stem);
            if (!info->methods[form] ||
                !(info->functions[form] = PyObject_GetAttr(module, info->methods[form])))
                return false;
        }
        if (!(info->reflected = special_name("r", info->stem)))
            return false;
    }
    return true;
}

bool vclpy_start_operators(void) {
    PyObject *module = PyImport_ImportModule("operator");
    bool found = module && look_up(module, binary, sizeof binary / sizeof *binary, 2) &&
                 look_up(module, unary, sizeof unary / sizeof *unary, 1) &&
                 look_up(module, comparisons, sizeof comparisons / sizeof *comparisons, 1);
    Py_XDECREF(module);
    return found;
}

static PyObject *on_arrays(const vclpy_call *call, int name, bool is_in_place) {
    /* Products do not warn; one of vectors would, but in the wrong words. */
    vclpy_model model = {.uses = {is_in_place ? 'w' : 'r', 'r'},
                         .is_native = true,
                         .warns = name != VCLPY_MATMUL + 1,
                         .writes_all = true,
                         .takes_memmap = true,
                         .name = name};
    return vclpy_call_numpy(call, &model);
}

/* NumPy's operator takes these exponents for `square`, `sqrt` and `reciprocal`, as the engine does,
 * and its warnings say so. */
static bool is_special_exponent(PyObject *exponent) {
    bool is_python = PyFloat_CheckExact(exponent) || PyLong_CheckExact(exponent);
    bool is_numpy = PyArray_IsScalar(exponent, Integer) || PyArray_IsScalar(exponent, Floating)
                        ? vclpy_is_inert(exponent)
                        : PyArray_CheckExact(exponent) && PyArray_IsZeroDim(exponent) &&
                              PyArray_ISFLOAT((PyArrayObject *)exponent);
    bool takes_any = vcl_numpy_release < 3;
    if (!is_python && !(is_numpy && takes_any))
        return false;
    double value = PyLong_CheckExact(exponent) ? (double)PyNumber_AsSsize_t(exponent, NULL)
                                               : PyFloat_AsDouble(exponent);
    return value == 0.5 ||
           ((value == 2 || value == -1) && (takes_any || PyLong_CheckExact(exponent)));
}

static bool is_exact_ndarray(PyObject *object) {
    return PyArray_CheckExact(object) || vclpy_is_deferred(object);
}

static bool keeps_dtype(PyArrayObject *array, int op) {
    if (op == VCL_OP_DIVIDE)
        return PyArray_ISFLOAT(array) || PyArray_ISCOMPLEX(array);
    return !PyArray_ISBOOL(array) ||
           (op != VCL_OP_FLOOR_DIVIDE && op != VCL_OP_LEFT_SHIFT && op != VCL_OP_RIGHT_SHIFT);
}

/* NumPy computes `temporary + other` in the temporary's memory, if that is large. Of scalars, only
 * a complex one can show it. */
static bool is_reused(PyObject *temporary, PyObject *other, int op) {
    enum { LEAST_BYTES = 256 << 10 };
    PyArrayObject *a = (PyArrayObject *)temporary, *b = (PyArrayObject *)other;
    if (op == VCL_OP_POW || op == VCL_OP_REMAINDER || op == VCLPY_MATMUL ||
        !is_exact_ndarray(temporary) || PyArray_BASE(a) || PyArray_NBYTES(a) < LEAST_BYTES ||
        !PyArray_ISWRITEABLE(a) || !PyArray_ISNUMBER(a) || !keeps_dtype(a, op))
        return false;
    if (PyComplex_CheckExact(other))
        return PyArray_TYPE(a) == NPY_CDOUBLE;
    return is_exact_ndarray(other) && (PyArray_NDIM(b) == 0 || PyArray_SAMESHAPE(a, b)) &&
           PyArray_CanCastTypeTo(PyArray_DESCR(b), PyArray_DESCR(a), NPY_SAFE_CASTING);
}

/* The result has the temporary's memory order, which C's has without a write in place. */
static PyObject *reuse(const vclpy_call *call, const operator_info *info, PyObject *temporary,
                       PyObject *other) {
    bool is_in_place = !PyArray_IS_C_CONTIGUOUS((PyArrayObject *)temporary);
    return on_arrays(VCLPY_CALL(call->site, info->functions[is_in_place], temporary, other),
                     info->op + 1, is_in_place);
}

/* With fused multiply-adds, the last bits of a complex product depend on which factor is first. */
static bool exchange_shows(PyArrayObject *temporary) {
    return PyArray_ISCOMPLEX(temporary) || !PyArray_IS_C_CONTIGUOUS(temporary);
}

static bool commutes(int op) {
    return op == VCL_OP_ADD || op == VCL_OP_MULTIPLY ||
           (op >= VCL_OP_BITWISE_AND && op <= VCL_OP_BITWISE_XOR);
}

static PyObject *binary_on_arrays(const vclpy_call *call, const operator_info *info,
                                  bool is_in_place) {
    PyObject *a = call->args[0], *b = call->args[1];
    if (is_in_place && vclpy_is_deferred(b) && vclpy_is_temporary(b, 0))
        vcl_array_mark_passing(vclpy_deferred_contents(b));
    /* An operand holds the only reference to a temporary on the left. */
    if (!is_in_place && Py_REFCNT(a) == 1 && is_reused(a, b, info->op))
        return reuse(call, info, a, b);
    if (!is_in_place && commutes(info->op) && vclpy_is_temporary(b, 0) &&
        is_reused(b, a, info->op) && exchange_shows((PyArrayObject *)b))
        return reuse(call, info, b, a);
    /* A string formats the array, and a list takes its rows. */
    if (!vclpy_is_any_ndarray(a) && (PyUnicode_Check(a) || PyBytes_Check(a) || PyList_Check(a)))
        return vclpy_call_exposed(call, "r");
    if (is_in_place && !vclpy_is_any_ndarray(a) && vclpy_is_inert(a))
        return on_arrays(VCLPY_CALL(call->site, info->functions[0], a, b), info->op + 1, false);
    bool is_renamed =
        info->op == VCL_OP_POW && is_special_exponent(b) && !PyArray_ISINTEGER((PyArrayObject *)a);
    return on_arrays(call, is_renamed ? 0 : info->op + 1, is_in_place);
}

static PyObject *refuse_operands(const operator_info *info, PyObject *a, PyObject *b,
                                 bool is_in_place) {
    return PyErr_Format(PyExc_TypeError,
                        "unsupported operand type(s) for %s%s: '%.100s' and '%.100s'", info->symbol,
                        is_in_place              ? "="
                        : info->op == VCL_OP_POW ? " or pow()"
                                                 : "",
                        Py_TYPE(a)->tp_name, Py_TYPE(b)->tp_name);
}

/* NotImplemented if `self` has no such method. */
static PyObject *call_special(vclpy_site *site, PyObject *name, PyObject *self, PyObject *other) {
    PyObject *method = Py_XNewRef(_PyType_Lookup(Py_TYPE(self), name));
    if (!method)
        Py_RETURN_NOTIMPLEMENTED;
    descrgetfunc get = Py_TYPE(method)->tp_descr_get;
    if (get)
        Py_SETREF(method, get(method, self, (PyObject *)Py_TYPE(self)));
    if (method)
        Py_SETREF(method, vclpy_dispatch(VCLPY_CALL(site, method, other)));
    return method;
}

/* Python's own order of attempts, for operands of which neither is an instance of the other's
 * subclass. Each attempt is an ordinary call, so the user's methods are followed. */
static PyObject *binary_by_methods(vclpy_site *site, const operator_info *info, PyObject *a,
                                   PyObject *b, bool is_in_place) {
    PyObject *result = Py_NewRef(Py_NotImplemented);
    for (int form = is_in_place; form >= 0 && result == Py_NotImplemented; form--)
        if (!PyFloat_CheckExact(a) && !PyLong_CheckExact(a))
            Py_SETREF(result, call_special(site, info->methods[form], a, b));
    if (result == Py_NotImplemented && !Py_IS_TYPE(a, Py_TYPE(b)))
        Py_SETREF(result, vclpy_settle(b, true) ? call_special(site, info->reflected, b, a) : NULL);
    if (result == Py_NotImplemented)
        Py_SETREF(result, refuse_operands(info, a, b, is_in_place));
    return result;
}

/* Whether the first method that Python would try is the user's own. Sequences have other rules. */
static bool starts_with_users_method(vclpy_site *site, const operator_info *info, PyObject *a,
                                     PyObject *b, bool is_in_place, bool *starts) {
    PyObject *function = NULL;
    bool is_known = true;
    if (PyFloat_CheckExact(a) || PyLong_CheckExact(a)) {
        if (!PyFloat_Check(b) && !PyLong_Check(b))
            is_known = vclpy_find_special(site, b, info->reflected, &function);
    } else if (Py_IS_TYPE(a, Py_TYPE(b)) || !PyObject_TypeCheck(b, Py_TYPE(a))) {
        int form = is_in_place && _PyType_Lookup(Py_TYPE(a), info->methods[1]);
        is_known = vclpy_find_special(site, a, info->methods[form], &function);
    }
    *starts = function && !PyList_Check(a) && !PyTuple_Check(a) && !PyUnicode_Check(a) &&
              !PyList_Check(b) && !PyTuple_Check(b) && !PyUnicode_Check(b);
    Py_XDECREF(function);
    return is_known;
}

static PyObject *binary_on_sparse(const vclpy_call *call, const operator_info *info) {
    PyObject *method = _PyType_Lookup(Py_TYPE(call->args[0]), info->methods[0]);
    const vclpy_model *model = NULL;
    if (method && !vclpy_find_model(method, &model))
        return NULL;
    return model ? model->action(call, model) : vclpy_call_foreign(call, VCLPY_KEEP_LOCALS);
}

static bool is_sequence(PyObject *object) {
    return PyList_CheckExact(object) || PyTuple_CheckExact(object);
}

PyObject *vclpy_binary(vclpy_site *site, vclpy_operator op, PyObject *a, PyObject *b,
                       bool is_in_place) {
    const operator_info *info = &binary[op];
    const vclpy_call *call = VCLPY_CALL(site, info->functions[is_in_place], a, b);
    bool is_users = false;
    if (vclpy_is_deferred(a) || PyArray_CheckExact(a))
        return binary_on_arrays(call, info, is_in_place);
    if (vclpy_is_inert(a) && !vclpy_is_deferred(b) && vclpy_is_inert(b))
        return vclpy_call_directly(call);
    if (!starts_with_users_method(site, info, a, b, is_in_place, &is_users))
        return NULL;
    if (is_users)
        return binary_by_methods(site, info, a, b, is_in_place);
    if (!is_in_place && vclpy_is_any_ndarray(b) && vclpy_is_csr(a))
        return binary_on_sparse(call, info);
    if (vclpy_is_any_ndarray(a) || vclpy_is_any_ndarray(b))
        return binary_on_arrays(call, info, is_in_place);
    /* Joining and repeating sequences does not look at their items. */
    bool keeps = (is_sequence(a) && (is_sequence(b) || PyLong_CheckExact(b))) ||
                 (PyLong_CheckExact(a) && is_sequence(b));
    return vclpy_call_exposed(call, keeps ? "k" : is_in_place ? "w" : "r");
}

/* An operand holds a reference of its own, by which `vclpy_binary` knows a temporary. */
PyObject *vclpy_call_operator(const vclpy_call *call, const vclpy_model *model) {
    for (int i = 0; i < 2 * VCLPY_OPERATOR_COUNT && call->count == 2 && !call->keywords; i++) {
        if (binary[i / 2].functions[i % 2] != call->callee)
            continue;
        PyObject *a = call->args[0], *held = vclpy_is_temporary(a, 0) ? NULL : Py_NewRef(a);
        PyObject *result = vclpy_binary(call->site, i / 2, a, call->args[1], i % 2);
        Py_XDECREF(held);
        return result;
    }
    return vclpy_call_exposed(call, model->uses);
}

PyObject *vclpy_unary(vclpy_site *site, vclpy_unary_operator op, PyObject *a) {
    const vclpy_call *call = VCLPY_CALL(site, unary[op].functions[0], a);
    if (vclpy_is_any_ndarray(a))
        return on_arrays(call, 0, false);
    PyObject *function;
    if (!vclpy_find_special(site, a, unary[op].methods[0], &function))
        return NULL;
    if (!function)
        return vclpy_call_exposed(call, "r");
    Py_SETREF(function, vclpy_dispatch(VCLPY_CALL(site, function, a)));
    return function;
}

static bool is_compared_by_identity(PyObject *object) {
    return Py_TYPE(object)->tp_richcompare == PyBaseObject_Type.tp_richcompare ||
           vclpy_is_inert(object);
}

PyObject *vclpy_compare(vclpy_site *site, PyObject *a, PyObject *b, int relation) {
    const vclpy_call *call = VCLPY_CALL(site, comparisons[relation].functions[0], a, b);
    if (vclpy_is_any_ndarray(a) || vclpy_is_any_ndarray(b))
        return on_arrays(call, 0, false);
    if (site->forecast.is_made)
        vclpy_forecast_compare(&site->forecast, a, b);
    /* A NumPy scalar would try to make an array of the other. */
    bool is_plain = is_compared_by_identity(a) && is_compared_by_identity(b) &&
                    !PyArray_IsScalar(a, Generic) && !PyArray_IsScalar(b, Generic);
    return vclpy_call_exposed(call, is_plain ? "k" : "r");
}

int vclpy_contains(vclpy_site *site, PyObject *container, PyObject *item) {
    bool is_hashed = PyDict_CheckExact(container) || PyAnySet_CheckExact(container);
    PyObject *result =
        vclpy_call_exposed(VCLPY_CALL(site, VCLPY_BUILTIN("operator", "contains"), container, item),
                           is_hashed ? "kr" : "r");
    Py_XDECREF(result);
    return result ? result == Py_True : -1;
}

bool vclpy_expose_truth(PyObject *object) {
    const PyTypeObject *type = Py_TYPE(object);
    bool is_always_true = !(type->tp_as_number && type->tp_as_number->nb_bool) &&
                          !(type->tp_as_mapping && type->tp_as_mapping->mp_length) &&
                          !(type->tp_as_sequence && type->tp_as_sequence->sq_length);
    return !vclpy_has_work() || is_always_true || vclpy_is_plain_container(object) ||
           vclpy_expose(object, VCLPY_READS);
}
