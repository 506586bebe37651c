#include "python/shuffle.h"

#include "routines/elementwise.h"

/* The addresses are only compared. */
static _Thread_local struct {
    const PyObject *array;
    const PyFrameObject *frame;
    int instruction;
    PyObject *row; /* A weak reference, or NULL. */
} suspect;

static void clear_suspect(void) {
    suspect.array = NULL;
    Py_CLEAR(suspect.row);
}

static bool is_same_call(void) {
    PyFrameObject *frame = PyEval_GetFrame();
    if (frame && frame == suspect.frame && PyFrame_GetLasti(frame) == suspect.instruction)
        return true;
    clear_suspect();
    return false;
}

/* `shuffle` asks whether the array is a Sequence, which takes one frame of Python. */
void vclpy_shuffle_note_class(PyObject *array) {
    PyFrameObject *asking = PyEval_GetFrame(), *frame = asking ? PyFrame_GetBack(asking) : NULL;
    clear_suspect();
    suspect.array = array;
    suspect.frame = frame;
    suspect.instruction = frame ? PyFrame_GetLasti(frame) : 0;
    Py_XDECREF(frame);
}

bool vclpy_shuffle_note_row(PyObject *array, PyObject *row) {
    if (array != suspect.array || !is_same_call())
        return true;
    Py_XSETREF(suspect.row, PyWeakref_NewRef(row, NULL));
    return suspect.row != NULL;
}

static bool take_own_copy(vcl_array *row) {
    vcl_array copy;
    if (!vclpy_check(vcl_copy_array(row, row->dtype, VCL_ORDER_KEEP, &copy)))
        return false;
    vcl_array_release(row);
    vcl_array_move(row, &copy);
    return true;
}

bool vclpy_shuffle_protect_row(const vcl_array *view, const vcl_array *value) {
    if (!suspect.row || !is_same_call())
        return true;
    PyObject *object = PyObject_CallNoArgs(suspect.row);
    Py_CLEAR(suspect.row);
    if (!object)
        return false;
    vcl_array *row = vclpy_is_array(object) ? vclpy_array(object) : NULL;
    bool is_swap = row && row != value && row->base == view->base && value->base == view->base &&
                   vcl_layout_same_shape(&row->layout, &view->layout) &&
                   vcl_layout_same_elements(&row->layout, &view->layout);
    bool is_safe = !is_swap || take_own_copy(row);
    Py_DECREF(object);
    return is_safe;
}
