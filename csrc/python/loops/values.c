#include "python/loops/values.h"

#include <frameobject.h>

#include "base/alloc.h"
#include "python/accelerate/deferred.h"
#include "python/accelerate/loans.h"

#if PY_VERSION_HEX < 0x030D0000
#include <internal/pycore_frame.h>
#endif

/* The frame */

typedef struct {
    PyObject *mapping;   /* NULL on failure. */
    PyObject **slot;     /* Where a function's frame keeps its copy, if it has one. */
    PyObject *set_aside; /* What was there. */
} frame_locals;

static void close_locals(frame_locals locals, bool is_changed) {
#if PY_VERSION_HEX < 0x030D0000
    if (locals.slot && locals.mapping && is_changed)
        PyFrame_LocalsToFast(PyEval_GetFrame(), 0);
#endif
    (void)is_changed;
    if (locals.slot)
        Py_XSETREF(*locals.slot, locals.set_aside);
    Py_XDECREF(locals.mapping);
}

/* Before Python 3.13 a function has one copy of its variables, which the program may hold from
 * `locals()`. So we have our own made, and drop it afterwards, as it would keep the values alive.
 */
static frame_locals open_locals(void) {
    PyFrameObject *frame = PyEval_GetFrame();
    frame_locals locals = {0};
#if PY_VERSION_HEX < 0x030D0000
    if (frame->f_frame->f_code->co_flags & CO_OPTIMIZED) {
        locals.slot = &frame->f_frame->f_locals;
        locals.set_aside = *locals.slot;
        *locals.slot = NULL;
    }
#endif
    locals.mapping = PyFrame_GetLocals(frame);
    return locals;
}

PyObject *vclpy_frame_variables(void) {
    frame_locals locals = open_locals();
    PyObject *copy = locals.mapping ? PyDict_New() : NULL;
    if (copy && PyDict_Update(copy, locals.mapping) < 0)
        Py_CLEAR(copy);
    close_locals(locals, false);
    return copy;
}

bool vclpy_assign(const vclpy_version *version, PyObject *values) {
    PyObject *type, *exception, *traceback, *number, *value;
    PyErr_Fetch(&type, &exception, &traceback);
    frame_locals locals = open_locals();
    bool is_done = locals.mapping != NULL;
    for (Py_ssize_t at = 0; is_done && PyDict_Next(values, &at, &number, &value);) {
        const vclpy_variable *variable = &version->variables[PyLong_AsLong(number)];
        if (variable->name != Py_None)
            is_done = PyObject_SetItem(variable->is_global ? PyEval_GetGlobals() : locals.mapping,
                                       variable->name, value) == 0;
    }
    close_locals(locals, true);
    if (type)
        PyErr_Restore(type, exception, traceback);
    return is_done && !type;
}

/* On the way in */

static PyObject *fetch(const vclpy_input *input, PyObject *objects, PyObject *locals,
                       PyObject *items) {
    PyObject *parent = input->parent < 0 ? NULL : PyList_GET_ITEM(objects, input->parent), *found;
    switch (input->step) {
    case VCLPY_FROM_LOCAL: return PyObject_GetItem(locals, input->key);
    case VCLPY_FROM_ITEMS: return Py_XNewRef(items);
    case VCLPY_FROM_ITEM: return PyObject_GetItem(parent, input->key);
    case VCLPY_FROM_ATTRIBUTE: return PyObject_GenericGetAttr(parent, input->key);
    default:
        found = PyDict_GetItem(parent ? PyFunction_GET_GLOBALS(parent) : PyEval_GetGlobals(),
                               input->key);
        if (!found)
            found = PyDict_GetItem(parent ? ((PyFunctionObject *)parent)->func_builtins
                                          : PyEval_GetBuiltins(),
                                   input->key);
        return Py_XNewRef(found);
    }
}

/* A class or a module is held weakly, since it may refer to the code that holds the version. */
static bool is_expected(PyObject *object, PyObject *expected) {
    return object == (PyWeakref_CheckRefExact(expected) ? ((PyWeakReference *)expected)->wr_object
                                                        : expected);
}

static bool read_integer(PyObject *object, vcl_word *word) {
    int overflow = 1;
    if (object)
        word->integer = PyLong_AsLongAndOverflow(object, &overflow);
    return !overflow;
}

static bool read_scalar(PyObject *object, vcl_word *words) {
    if (PyLong_Check(object))
        return read_integer(object, words);
    if (PyFloat_Check(object))
        words[0].real = PyFloat_AS_DOUBLE(object);
    else if (PyComplex_Check(object))
        memcpy(words, &((PyComplexObject *)object)->cval, 2 * sizeof *words);
    else
        PyArray_ScalarAsCtype(object, words);
    return true;
}

/* Its start, stop and step, and its length. */
static bool read_range(PyObject *range, vcl_word *words) {
    PyObject *names[] = {VCLPY_NAME("start"), VCLPY_NAME("stop"), VCLPY_NAME("step")};
    bool is_read = true;
    for (int i = 0; i < 3 && is_read; i++) {
        PyObject *number = PyObject_GetAttr(range, names[i]);
        is_read = read_integer(number, &words[i]);
        Py_XDECREF(number);
    }
    return is_read && (words[3].integer = PyObject_Length(range)) >= 0;
}

static bool read_array(const vclpy_input *input, PyArrayObject *array, vcl_word *words) {
    int ndim = input->length;
    if (PyArray_DESCR(array) != (PyArray_Descr *)input->expected || PyArray_NDIM(array) != ndim ||
        !PyArray_ISALIGNED(array) || (input->is_written && !vclpy_is_freely_written(array)))
        return false;
    npy_intp size = PyArray_ITEMSIZE(array);
    int inner = 0;
    words[VCL_ARRAY_DATA].pointer = PyArray_DATA(array);
    words[VCL_ARRAY_FLAGS].integer =
        VCL_ARRAY_IS_WHOLE | (vclpy_is_freely_written(array) ? VCL_ARRAY_IS_WRITABLE : 0);
    for (int axis = 0; axis < ndim; axis++) {
        npy_intp length = PyArray_DIM(array, axis), stride = PyArray_STRIDE(array, axis);
        if (stride % size != 0 || (input->shape[axis] >= 0 && length != input->shape[axis]))
            return false;
        words[VCL_ARRAY_SHAPE + axis].integer = length;
        words[VCL_ARRAY_SHAPE + ndim + axis].integer = stride / size;
        inner = input->shape[axis] == 1 ? inner : axis;
    }
    return !input->is_dense || PyArray_STRIDE(array, inner) == size;
}

static bool fits(const vclpy_input *input, PyObject *object, vcl_word *words) {
    switch (input->form) {
    case VCLPY_SCALAR:
        return (PyObject *)Py_TYPE(object) == input->expected && read_scalar(object, words);
    case VCLPY_ARRAY:
        return PyArray_CheckExact(object) && read_array(input, (PyArrayObject *)object, words);
    case VCLPY_RANGE: return PyRange_Check(object) && read_range(object, words);
    case VCLPY_SAME: return is_expected(object, input->expected);
    default:
        return is_expected((PyObject *)Py_TYPE(object), input->expected) &&
               (input->form != VCLPY_TUPLE || Py_SIZE(object) == input->length);
    }
}

/* Only the arrays that the loop uses have to be finished. */
static bool finish_array(const vclpy_input *input, PyObject *object) {
    return input->form != VCLPY_ARRAY ||
           (vclpy_settle(object, true) &&
            (!PyArray_Check(object) ||
             vclpy_loans_release((PyArrayObject *)object, input->is_written)));
}

bool vclpy_bind(const vclpy_version *version, PyObject *items, vclpy_bound *bound) {
    *bound = (vclpy_bound){version, PyList_New(0),
                           vcl_alloc((size_t)(version->input_words + 1) * sizeof(vcl_word))};
    frame_locals locals = bound->objects && bound->words ? open_locals() : (frame_locals){0};
    bool is_sound = locals.mapping != NULL, is_bound = is_sound;
    for (const vclpy_input *each = version->inputs;
         is_bound && each < version->inputs + version->input_count; each++) {
        PyObject *object = fetch(each, bound->objects, locals.mapping, items);
        PyErr_Clear();
        is_sound =
            !object || (finish_array(each, object) && PyList_Append(bound->objects, object) == 0);
        is_bound = object && is_sound && fits(each, object, bound->words + each->offset);
        if (is_sound)
            PyErr_Clear();
        Py_XDECREF(object);
    }
    close_locals(locals, false);
    if (!is_bound)
        vclpy_unbind(bound);
    return is_sound || (!PyErr_Occurred() && PyErr_NoMemory());
}

bool vclpy_is_stale(const vclpy_bound *bound) {
    frame_locals locals = open_locals();
    bool is_stale = false;
    for (int i = 0; locals.mapping && !is_stale && i < bound->version->input_count; i++) {
        PyObject *known = PyList_GET_ITEM(bound->objects, i);
        PyObject *object = fetch(&bound->version->inputs[i], bound->objects, locals.mapping, known);
        is_stale = object != known && !PyMethod_Check(known); /* A method is bound anew. */
        Py_XDECREF(object);
    }
    PyErr_Clear();
    close_locals(locals, false);
    return is_stale;
}

void vclpy_unbind(vclpy_bound *bound) {
    Py_CLEAR(bound->objects);
    free(bound->words);
    bound->words = NULL;
}

/* On the way out */

PyObject *vclpy_box_scalar(PyObject *type, const vcl_word *words) {
    if (type == (PyObject *)&PyLong_Type)
        return PyLong_FromLong(words->integer);
    if (type == (PyObject *)&PyBool_Type)
        return PyBool_FromLong(*(const unsigned char *)words);
    if (type == (PyObject *)&PyFloat_Type)
        return PyFloat_FromDouble(words->real);
    if (type == (PyObject *)&PyComplex_Type)
        return PyComplex_FromDoubles(words[0].real, words[1].real);
    return PyArray_Scalar((void *)words, (PyArray_Descr *)type, NULL);
}

/* A temporary becomes one ndarray, so the variables that share it still do. */
static PyArrayObject *array_of(vcl_block *block) {
    if (block->object)
        return block->object;
    PyArrayObject *array =
        (PyArrayObject *)PyArray_SimpleNew((int)block->shape[0], block->shape + 1, block->dtype);
    if (array)
        memcpy(PyArray_DATA(array), block->data, (size_t)PyArray_NBYTES(array));
    return block->object = array;
}

static PyObject *box_array(const vclpy_loop_type *type, const vcl_word *words) {
    PyArray_Descr *descr = (PyArray_Descr *)type->object;
    vcl_block *block = words[VCL_ARRAY_BLOCK].pointer;
    PyArrayObject *whole = array_of(block);
    long flags = words[VCL_ARRAY_FLAGS].integer;
    if (!whole || flags & VCL_ARRAY_IS_WHOLE)
        return Py_XNewRef(whole);
    npy_intp shape[VCL_LOOP_MOST_AXES], strides[VCL_LOOP_MOST_AXES];
    for (int axis = 0; axis < type->number; axis++) {
        shape[axis] = words[VCL_ARRAY_SHAPE + axis].integer;
        strides[axis] =
            words[VCL_ARRAY_SHAPE + type->number + axis].integer * PyDataType_ELSIZE(descr);
    }
    PyObject *view = PyArray_NewFromDescr(
        &PyArray_Type, (PyArray_Descr *)Py_NewRef(descr), type->number, shape, strides,
        PyArray_BYTES(whole) + ((char *)words[VCL_ARRAY_DATA].pointer - block->data),
        flags & VCL_ARRAY_IS_WRITABLE ? NPY_ARRAY_WRITEABLE : 0, NULL);
    if (view && PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef(whole)) < 0)
        Py_CLEAR(view);
    return view;
}

/* Variables that were given one view get one ndarray. `views` has those so far, by their words. */
static PyObject *box_view(const vclpy_loop_type *type, const vcl_word *words, PyObject *views) {
    Py_ssize_t bytes = (VCL_ARRAY_SHAPE + 2 * type->number) * (Py_ssize_t)sizeof *words;
    PyObject *key = PyBytes_FromStringAndSize((const char *)words, bytes);
    PyObject *view = key ? box_array(type, words) : NULL;
    if (view)
        Py_SETREF(view, Py_XNewRef(PyDict_SetDefault(views, key, view)));
    Py_XDECREF(key);
    return view;
}

/* A NaN equals nothing, so Python's containers know one by its identity. */
static PyObject *box_number(const vclpy_bound *bound, PyObject *type, const vcl_word *words) {
    bool is_nan = type == (PyObject *)&PyFloat_Type && isnan(words->real);
    for (int i = 0; is_nan && i < bound->version->input_count; i++) {
        PyObject *input = PyList_GET_ITEM(bound->objects, i);
        if (PyFloat_CheckExact(input) &&
            bound->words[bound->version->inputs[i].offset].integer == words->integer)
            return Py_NewRef(input);
    }
    return vclpy_box_scalar(type, words);
}

static PyObject *box_variable(const vclpy_bound *bound, const vcl_word *outputs, int number,
                              PyObject *views) {
    const vclpy_variable *variable = &bound->version->variables[number];
    const vcl_word *words = outputs + variable->offset;
    const vclpy_loop_type *type = &bound->version->types[words->integer];
    switch (type->form) {
    case VCLPY_SCALAR: return box_number(bound, type->object, words + 1);
    case VCLPY_ARRAY: return box_view(type, words + 1, views);
    case VCLPY_INPUT: return Py_NewRef(PyList_GET_ITEM(bound->objects, type->number));
    case VCLPY_SAME: return Py_NewRef(type->object);
    default: break;
    }
    PyObject *tuple = PyTuple_New(type->number);
    for (int i = 0; tuple && i < type->number; i++) {
        PyTuple_SET_ITEM(tuple, i, box_variable(bound, outputs, variable->first_member + i, views));
        if (!PyTuple_GET_ITEM(tuple, i))
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* Assigning it again would undo a change that another thread, or a handler, has made. */
static bool is_as_on_entry(const vclpy_bound *bound, PyObject *name, PyObject *value) {
    for (int i = 0; name != Py_None && i < bound->version->input_count; i++) {
        const vclpy_input *input = &bound->version->inputs[i];
        if (PyList_GET_ITEM(bound->objects, i) == value && input->parent < 0 &&
            PyUnicode_Compare(input->key, name) == 0)
            return true;
    }
    return false;
}

bool vclpy_box(const vclpy_bound *bound, const vcl_word *outputs, bool boxes_all,
               PyObject *values) {
    PyObject *views = PyDict_New();
    bool is_done = views != NULL;
    for (int i = 0; is_done && i < bound->version->variable_count; i++) {
        const vclpy_variable *variable = &bound->version->variables[i];
        if (!outputs[variable->offset].integer || (variable->name == Py_None && !boxes_all))
            continue;
        PyObject *number = PyLong_FromLong(i), *value = box_variable(bound, outputs, i, views);
        is_done = number && value &&
                  (is_as_on_entry(bound, variable->name, value) ||
                   PyDict_SetItem(values, number, value) == 0);
        Py_XDECREF(number);
        Py_XDECREF(value);
    }
    Py_XDECREF(views);
    return is_done;
}
