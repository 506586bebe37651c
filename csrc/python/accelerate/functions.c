#include "python/accelerate/functions.h"

#include "base/alloc.h"
#include "python/accelerate/barrier.h"
#include "python/accelerate/entry.h"
#include "python/accelerate/inlining.h"
#include "python/accelerate/pace.h"
#include "python/accelerate/site.h"

#if PY_VERSION_HEX < 0x030C0000
#include <internal/pycore_frame.h> /* 3.11 has no public way to one variable of a frame. */
#define PyUnstable_Eval_RequestCodeExtraIndex _PyEval_RequestCodeExtraIndex
#define PyUnstable_Code_GetExtra _PyCode_GetExtra
#define PyUnstable_Code_SetExtra _PyCode_SetExtra
#define PyFunction_SetVectorcall(function, call) ((function)->vectorcall = (call))
#endif

/* A rewritten call takes room on the C stack, which a call from Python to Python does not. */
enum { DEEPEST = 100 };

/* What one scope has made of a code object. */
typedef struct version {
    PyObject *scope;
    bool is_wrapper; /* It is followed only on the way to a function that it decorates. */
    PyObject *code;  /* NULL if it runs as it is. */
    vclpy_pace pace;
    struct version *next;
} version;

/* A code object keeps one or the other. */
static Py_ssize_t versions_index, locals_index;
static _Thread_local int depth;

static void free_versions(void *first) {
    for (version *each = first, *next; each; each = next) {
        next = each->next;
        Py_DECREF(each->scope);
        Py_XDECREF(each->code);
        free(each);
    }
}

static void free_locals(void *names) {
    Py_XDECREF((PyObject *)names);
}

bool vclpy_start_functions(void) {
    versions_index = PyUnstable_Eval_RequestCodeExtraIndex(free_versions);
    locals_index = PyUnstable_Eval_RequestCodeExtraIndex(free_locals);
    return (versions_index >= 0 && locals_index >= 0) ||
           vclpy_refuse(PyExc_RuntimeError, "code objects have no room left for pyvcl");
}

static void *extra_of(PyObject *code, Py_ssize_t index) {
    void *extra = NULL;
    PyUnstable_Code_GetExtra(code, index, &extra);
    return extra;
}

static bool attach(PyObject *code, version *made) {
    version *last = extra_of(code, versions_index);
    while (last && last->next)
        last = last->next;
    if (last)
        last->next = made;
    return last || PyUnstable_Code_SetExtra(code, versions_index, made) == 0;
}

/* Python answers with None, or with the new code and the names of its plain local variables. */
static version *make_version(PyObject *function, PyObject *scope, bool is_wrapper) {
    PyObject *original = Py_NewRef(PyFunction_GET_CODE(function)), *code = NULL, *names = NULL;
    PyObject *answer =
        VCLPY_ASK(rewrite, "(OOO)", function, scope, is_wrapper ? Py_True : Py_False);
    bool is_read =
        answer && (answer == Py_None ||
                   (PyArg_ParseTuple(answer, "O!O!", &PyCode_Type, &code, &PyTuple_Type, &names) &&
                    PyUnstable_Code_SetExtra(code, locals_index, Py_NewRef(names)) == 0));
    version *made = is_read ? vcl_alloc_zeroed(sizeof *made) : NULL;
    if (made)
        *made = (version){.scope = Py_NewRef(scope), is_wrapper, Py_XNewRef(code)};
    else if (is_read)
        PyErr_NoMemory();
    if (made && !attach(original, made)) {
        free_versions(made);
        made = NULL;
    }
    Py_XDECREF(answer);
    Py_DECREF(original);
    return made;
}

static version *version_of(PyObject *function, PyObject *scope, bool is_wrapper) {
    for (version *each = extra_of(PyFunction_GET_CODE(function), versions_index); each;
         each = each->next)
        if (each->scope == scope && each->is_wrapper == is_wrapper)
            return each;
    return make_version(function, scope, is_wrapper);
}

static version *find_version(PyObject *function, PyObject *scope, int wrappers) {
    enum { MOST_WRAPPERS = 16 };
    version *own = version_of(function, scope, false);
    PyObject *attributes = ((PyFunctionObject *)function)->func_dict;
    PyObject *wrapped =
        own && !own->code && attributes ? PyDict_GetItem(attributes, VCLPY_NAME("__wrapped__")) : 0;
    if (!wrapped || !PyFunction_Check(wrapped) || wrappers == MOST_WRAPPERS)
        return own;
    version *inner = find_version(Py_NewRef(wrapped), scope, wrappers + 1);
    bool is_followed = inner && inner->code;
    Py_DECREF(wrapped);
    return is_followed ? version_of(function, scope, true) : inner ? own : NULL;
}

bool vclpy_is_followed(vclpy_site *site, PyObject *callee, bool *is_followed) {
    const version *found = PyFunction_Check(callee) ? find_version(callee, site->scope, 0) : NULL;
    *is_followed = found && found->code;
    return found || !PyFunction_Check(callee);
}

bool vclpy_find_special(vclpy_site *site, PyObject *object, PyObject *name, PyObject **function) {
    PyObject *found = Py_XNewRef(_PyType_Lookup(Py_TYPE(object), name));
    bool is_followed = found && vclpy_is_entry(found);
    bool is_known = !found || is_followed || vclpy_is_followed(site, found, &is_followed);
    if (!is_followed)
        Py_CLEAR(found);
    *function = found;
    return is_known;
}

static PyObject *call_rewritten(const vclpy_call *call, PyObject *code) {
    const PyFunctionObject *original = (PyFunctionObject *)call->callee;
    PyFunctionObject *copy = (PyFunctionObject *)PyFunction_NewWithQualName(
        code, original->func_globals, original->func_qualname);
    if (!copy)
        return NULL;
    Py_SETREF(copy->func_name, Py_NewRef(original->func_name));
    Py_SETREF(copy->func_builtins, Py_NewRef(original->func_builtins));
    copy->func_defaults = Py_XNewRef(original->func_defaults);
    copy->func_kwdefaults = Py_XNewRef(original->func_kwdefaults);
    copy->func_closure = Py_XNewRef(original->func_closure);
    depth++;
    PyObject *result =
        PyObject_Vectorcall((PyObject *)copy, call->args, (size_t)call->count, call->keywords);
    depth--;
    Py_DECREF(copy);
    return result;
}

/* The original code keeps the version, and the function may be given other code meanwhile. */
static PyObject *call_version(const vclpy_call *call, version *found) {
    PyObject *original = Py_NewRef(PyFunction_GET_CODE(call->callee));
    int64_t loops = vclpy_pace_loops();
    PyObject *result = call_rewritten(call, found->code);
    if (vclpy_pace_loops() != loops)
        found->pace.quiet_visits = found->pace.next_sample = 0;
    Py_DECREF(original);
    return result;
}

/* A debugger traces with a function, and a coverage tool with an object of its own. */
static bool is_debugged(void) {
    PyObject *tracer = PyThreadState_Get()->c_traceobj;
    return tracer && (PyFunction_Check(tracer) || PyMethod_Check(tracer));
}

static bool is_worth_hooks(version *found, const vclpy_call *call) {
    return found->code && depth < DEEPEST && !is_debugged() &&
           vclpy_pace_keeps_function(&found->pace, call);
}

PyObject *vclpy_call_followed(const vclpy_call *call) {
    version *found = find_version(call->callee, call->site->scope, 0);
    if (!found)
        return NULL;
    return is_worth_hooks(found, call) ? call_version(call, found)
                                       : vclpy_call_foreign(call, VCLPY_KEEP_LOCALS);
}

/* Callbacks */

static vectorcallfunc plain_vectorcall;
static vclpy_site *callback_site;

static PyObject *call_back(PyObject *function, PyObject *const *args, size_t flags,
                           PyObject *keywords) {
    vclpy_call call = {callback_site, function, args, PyVectorcall_NARGS(flags), keywords};
    version *found = find_version(function, callback_site->scope, 0);
    if (!found)
        return NULL;
    if (is_worth_hooks(found, &call)) {
        PyObject *result = vclpy_leave(call_version(&call, found), VCLPY_KEEP_LOCALS);
        vclpy_pause_inlining();
        return result;
    }
    PyFunction_SetVectorcall((PyFunctionObject *)function, plain_vectorcall);
    return plain_vectorcall(function, args, flags, keywords);
}

static PyObject *function_of(PyObject *given) {
    if (PyMethod_Check(given))
        return PyMethod_GET_FUNCTION(given);
    bool may_have_method = PyCallable_Check(given) && !PyFunction_Check(given);
    PyObject *method =
        may_have_method ? _PyType_Lookup(Py_TYPE(given), VCLPY_NAME("__call__")) : NULL;
    return method ? method : given;
}

bool vclpy_mark_callbacks(const vclpy_call *call) {
    for (Py_ssize_t i = 0; i < vclpy_call_length(call); i++) {
        PyObject *function = function_of(call->args[i]);
        bool is_followed;
        if (!vclpy_is_followed(call->site, function, &is_followed))
            return false;
        vectorcallfunc present = is_followed ? ((PyFunctionObject *)function)->vectorcall : NULL;
        if (is_followed)
            vclpy_pause_inlining();
        if (!is_followed || (plain_vectorcall && present != plain_vectorcall))
            continue;
        plain_vectorcall = present;
        if (!callback_site)
            callback_site = (vclpy_site *)Py_NewRef(call->site);
        PyFunction_SetVectorcall((PyFunctionObject *)function, call_back);
    }
    return true;
}

/* Local variables */

static void visit_frame(PyFrameObject *frame, PyObject *names, void (*visit)(PyObject *value)) {
#if PY_VERSION_HEX < 0x030C0000
    (void)names; /* A cell is visited as itself. */
    for (int i = 0; i < frame->f_frame->f_code->co_nlocals; i++)
        if (frame->f_frame->localsplus[i])
            visit(frame->f_frame->localsplus[i]);
#else
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); i++) {
        PyObject *value = PyFrame_GetVar(frame, PyTuple_GET_ITEM(names, i));
        if (value)
            visit(value);
        Py_XDECREF(value);
        PyErr_Clear();
    }
#endif
}

/* The walk may stop short of a generator's frame, whose variables then count as anyone's. */
void vclpy_visit_locals(void (*visit)(PyObject *value)) {
    PyFrameObject *frame = (PyFrameObject *)Py_XNewRef(PyEval_GetFrame());
    for (int left = depth; frame && left > 0;) {
        PyObject *code = (PyObject *)PyFrame_GetCode(frame);
        PyObject *names = extra_of(code, locals_index);
        if (names)
            visit_frame(frame, names, visit);
        left -= names != NULL;
        Py_DECREF(code);
        Py_SETREF(frame, PyFrame_GetBack(frame));
    }
    Py_XDECREF(frame);
    PyErr_Clear();
}
