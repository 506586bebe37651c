#include "python/accelerate/models.h"

#include "base/numeric.h"
#include "python/accelerate/arrays.h"
#include "python/accelerate/builtins.h"

static PyTypeObject *model_type;

/* Any other hash could be the user's code. */
static bool is_hashed_by_identity(PyObject *object) {
    return Py_TYPE(object)->tp_hash == PyBaseObject_Type.tp_hash || PyCFunction_Check(object);
}

bool vclpy_find_model(PyObject *callee, const vclpy_model **model) {
    *model = NULL;
    if (!is_hashed_by_identity(callee))
        return true;
    PyObject *found = Py_XNewRef(PyDict_GetItem(vclpy_front.models, callee));
    if (!found && !(found = VCLPY_ASK(classify, "(O)", callee)))
        return false;
    if (Py_IS_TYPE(found, model_type))
        *model = (vclpy_model *)found;
    Py_DECREF(found);
    return true;
}

bool vclpy_is_modelled_ufunc(PyObject *object) {
    const vclpy_model *model = NULL;
    if (Py_IS_TYPE(object, Py_TYPE(vclpy_ufunc(VCL_OP_ADD))) && !vclpy_find_model(object, &model))
        PyErr_Clear();
    return model != NULL;
}

static int name_of(PyObject *ufunc) {
    for (int op = 0; op < VCL_OP_COUNT; op++)
        if (vclpy_ufunc(op) == ufunc)
            return op + 1;
    return 0;
}

static PyObject *new_model(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {
        "action",       "uses",     "sizing", "native",     "only_on_device", "warns", "writes_all",
        "takes_memmap", "searches", "ufunc",  "substitute", "gives_view",     NULL};
    static const char *const sizings[] = {"broadcast", "outer", "shape",
                                          "lengths",   "first", "third"};
    const char *action, *uses = "r", *sizing = sizings[0];
    int flags[6] = {0}, chosen = VCL_COUNT_OF(sizings) - 1;
    PyObject *ufunc = NULL, *substitute = NULL, *gives_view = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "s|s$sppppppOOO", names, &action, &uses,
                                     &sizing, &flags[0], &flags[1], &flags[2], &flags[3], &flags[4],
                                     &flags[5], &ufunc, &substitute, &gives_view))
        return NULL;
    while (chosen >= 0 && strcmp(sizing, sizings[chosen]) != 0)
        chosen--;
    vclpy_model made = {.action = strcmp(action, "numpy") == 0 ? vclpy_call_numpy
                                                               : vclpy_builtin_action(action)};
    if (!made.action || chosen < 0 || !*uses || strlen(uses) >= sizeof made.uses)
        return PyErr_Format(PyExc_ValueError, "no model is %s(%s) by %s", action, uses, sizing);
    vclpy_model *self = PyObject_New(vclpy_model, type);
    if (!self)
        return NULL;
    *self = (vclpy_model){self->ob_base,
                          made.action,
                          "",
                          chosen,
                          flags[0],
                          flags[1],
                          flags[2],
                          flags[3],
                          flags[4],
                          flags[5],
                          false,
                          substitute == Py_None ? NULL : Py_XNewRef(substitute),
                          name_of(ufunc),
                          gives_view == Py_None ? NULL : Py_NewRef(gives_view)};
    memcpy(self->uses, uses, strlen(uses) + 1);
    return Py_NewRef(self); /* A second reference, so that hooks need not count theirs. */
}

bool vclpy_add_model_type(PyObject *module) {
    PyType_Slot slots[] = {{Py_tp_new, new_model}, {0, NULL}};
    PyType_Spec spec = {"pyvcl._core.Model", sizeof(vclpy_model), 0, Py_TPFLAGS_DEFAULT, slots};
    model_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return model_type && PyModule_AddType(module, model_type) == 0;
}
