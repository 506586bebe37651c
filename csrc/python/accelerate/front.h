/* The front end: the hooks that rewritten Python code calls in place of its own operations.
 *
 * They keep one invariant. Whenever code that we do not model runs, no pending work reads or writes
 * memory that this code could reach, and every array that it can reach is a real ndarray.
 * docs/internals/front-end.md describes the whole; this header has what all the files share. */
#pragma once

#include "python/core.h"

/* The constant through which one line of rewritten code calls its hooks. */
typedef struct vclpy_site vclpy_site;

/* Any operation of the user's: operators, subscripts and attributes are calls of the functions of
 * `operator` and `builtins`. The references are borrowed. */
typedef struct {
    vclpy_site *site;
    PyObject *callee;
    PyObject *const *args;
    Py_ssize_t count;   /* Of positional arguments. The keywords' values follow them. */
    PyObject *keywords; /* Their names, or NULL. */
} vclpy_call;

#define VCLPY_CALL(site, callee, ...)                                                              \
    (&(vclpy_call){site, callee, (PyObject *const[]){__VA_ARGS__},                                 \
                   sizeof((PyObject *const[]){__VA_ARGS__}) / sizeof(PyObject *), NULL})

static inline Py_ssize_t vclpy_call_length(const vclpy_call *call) {
    return call->count + (call->keywords ? PyTuple_GET_SIZE(call->keywords) : 0);
}

/* The value of a keyword, borrowed; or NULL. */
static inline PyObject *vclpy_call_keyword(const vclpy_call *call, const char *name) {
    for (Py_ssize_t i = call->count; i < vclpy_call_length(call); i++)
        if (!PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(call->keywords, i - call->count),
                                              name))
            return call->args[i];
    return NULL;
}

/* Makes the call just as the program would have. */
static inline PyObject *vclpy_call_directly(const vclpy_call *call) {
    return PyObject_Vectorcall(call->callee, call->args, (size_t)call->count, call->keywords);
}

/* What pyvcl._accelerate supplies, once, before any hook runs. _core.pyi describes each. */
typedef struct {
    PyObject *rewrite, *classify, *read_policy, *warn_of_fault, *report, *object_to;
    PyObject *translate_loop, *resume_loop, *items_of, *iterate_from, *report_loop;
    PyObject *models, *inert_types, *container_types, *adaptor_types;
    PyObject *memmap, *error_state, *warnings;
} vclpy_front_table;

extern vclpy_front_table vclpy_front;

/* Calls one of those functions, unseen by a debugger that is stepping through the user's code. */
#define VCLPY_ASK(function, ...) vclpy_ask(vclpy_front.function, Py_BuildValue(__VA_ARGS__))
PyObject *vclpy_ask(PyObject *function, PyObject *args);

/* The top flag is NumPy's private one for a result of broadcast_arrays, which warns of a write. */
static inline bool vclpy_is_freely_written(PyArrayObject *array) {
    return PyArray_ISWRITEABLE(array) && PyArray_FLAGS(array) >= 0;
}

/* Work on fewer elements than this is NumPy's. Tests lower it. */
enum { VCLPY_USUAL_LARGE = 8192 };
extern int64_t vclpy_large;

/* An interned string, or an attribute of a module, that is looked up once. Borrowed. */
PyObject *vclpy_intern(PyObject **cache, const char *text);
PyObject *vclpy_import(PyObject **cache, const char *module, const char *name);

#define VCLPY_NAME(text)                                                                           \
    ({                                                                                             \
        static PyObject *cached;                                                                   \
        cached ? cached : vclpy_intern(&cached, text);                                             \
    })
#define VCLPY_BUILTIN(module, name)                                                                \
    ({                                                                                             \
        static PyObject *cached;                                                                   \
        cached ? cached : vclpy_import(&cached, module, name);                                     \
    })
