/* `x[key]` and `x[key] = value`. */
#include "engine/evaluate.h"
#include "python/arguments.h"
#include "python/operands.h"
#include "python/shuffle.h"
#include "routines/index.h"
#include "routines/views.h"

typedef enum { INTEGER, SLICE, NEW_AXIS, ELLIPSIS, ARRAY } term_kind;

/* More terms than this would index, or make, too many axes. */
enum { MOST_TERMS = 2 * VCL_MAX_DIMS + 1 };

/* A key, applied: a view, and whatever still has to be picked from it. */
typedef struct {
    vcl_array view; /* Borrows the array's base. */
    vcl_picks picks;
    bool names_element;
    int array_count;
    vclpy_operand arrays[VCL_MAX_DIMS];
} selection;

typedef struct {
    term_kind kind;
    PyObject *object;
    int64_t integer;
    const vcl_array *array;
} term;

static bool refuse(PyObject *object) {
    return vclpy_refuse(PyExc_IndexError,
                        "only integers, slices, ellipsis, None and integer or boolean arrays are "
                        "valid indices, not %s",
                        Py_TYPE(object)->tp_name);
}

/* An empty list is an integer index, although NumPy converts it to float64. */
static bool read_index_array(PyObject *object, vclpy_operand *operand) {
    if ((PyList_Check(object) || PyTuple_Check(object)) && Py_SIZE(object) == 0)
        return vclpy_operand_read_as(object, VCL_INT64, operand);
    if (!vclpy_operand_convert(object, operand))
        return vclpy_take_decline() && refuse(object);
    if (vcl_dtype_is(operand->array->dtype, VCL_KINDS_BI))
        return true;
    bool is_array = vclpy_is_array(object) || PyArray_Check(object);
    return !is_array && vcl_array_size(operand->array) == 0 ? vclpy_decline("an empty index")
                                                            : refuse(object);
}

static bool is_integer(PyObject *object) {
    if (vclpy_is_array(object))
        return vclpy_array(object)->is_scalar &&
               vcl_dtype_is(vclpy_array(object)->dtype, VCL_KIND_INTEGER);
    return PyLong_CheckExact(object) || (PyIndex_Check(object) && !PyBool_Check(object) &&
                                         !PyArray_Check(object) && !PyArray_IsScalar(object, Bool));
}

static bool read_term(PyObject *object, selection *chosen, term *read) {
    read->object = object;
    if (PySlice_Check(object) || object == Py_None || object == Py_Ellipsis) {
        read->kind = object == Py_None ? NEW_AXIS : object == Py_Ellipsis ? ELLIPSIS : SLICE;
        return true;
    }
    if (is_integer(object)) {
        read->kind = INTEGER;
        read->integer = PyNumber_AsSsize_t(object, PyExc_IndexError);
        return read->integer != -1 || !PyErr_Occurred();
    }
    if (chosen->array_count == VCL_MAX_DIMS)
        return vclpy_refuse(PyExc_IndexError, "too many array indices");
    vclpy_operand *operand = &chosen->arrays[chosen->array_count++];
    if (!read_index_array(object, operand))
        return false;
    read->kind = ARRAY;
    read->array = operand->array;
    return true;
}

static int axes_consumed(const term *read) {
    if (read->kind == ARRAY && read->array->dtype == VCL_BOOL)
        return read->array->layout.ndim;
    return read->kind != NEW_AXIS && read->kind != ELLIPSIS;
}

static bool step_to(const vcl_layout *from, int axis, int64_t index, int64_t *offset) {
    int64_t length = from->shape[axis];
    if (index < -length || index >= length)
        return vclpy_refuse(PyExc_IndexError,
                            "index %lld is out of bounds for axis %d with size %lld",
                            (long long)index, axis, (long long)length);
    *offset += (index < 0 ? index + length : index) * from->strides[axis];
    return true;
}

static bool add_axis(vcl_layout *view, int64_t length, int64_t stride) {
    if (view->ndim == VCL_MAX_DIMS)
        return vclpy_refuse(PyExc_IndexError, "an array has at most %d dimensions", VCL_MAX_DIMS);
    vcl_layout_append(view, length, stride);
    return true;
}

static bool keep_axes(const vcl_layout *from, int first, int count, vcl_layout *view) {
    for (int axis = first; axis < first + count; axis++)
        if (!add_axis(view, from->shape[axis], from->strides[axis]))
            return false;
    return true;
}

static bool add_slice(const vcl_layout *from, int axis, PyObject *slice, vcl_layout *view) {
    Py_ssize_t start, stop, step;
    if (PySlice_Unpack(slice, &start, &stop, &step) < 0)
        return false;
    int64_t length = PySlice_AdjustIndices(from->shape[axis], &start, &stop, step);
    if (length > 0)
        view->offset += start * from->strides[axis];
    return add_axis(view, length, from->strides[axis] * (length > 1 ? step : 1));
}

/* A 0-d boolean picks from a new axis of one element. */
static bool add_pick(const vcl_layout *from, int axis, const term *read, selection *chosen) {
    vcl_layout *view = &chosen->view.layout;
    int number = chosen->picks.count++;
    chosen->picks.axes[number] = view->ndim;
    chosen->picks.indices[number] = read->array;
    if (axes_consumed(read) > 0)
        return keep_axes(from, axis, axes_consumed(read), view);
    vcl_array flag;
    vclpy_operand *operand = &chosen->arrays[number];
    if (!vclpy_check(vcl_view(read->array, &flag)))
        return false;
    vcl_layout_append(&flag.layout, 1, 0);
    vclpy_operand_release(operand);
    vcl_array_move(&operand->room, &flag);
    chosen->picks.indices[number] = &operand->room;
    return add_axis(view, 1, 0);
}

static bool apply_terms(const vcl_layout *from, const term *terms, int count, int skipped,
                        selection *chosen) {
    vcl_layout *view = &chosen->view.layout;
    view->ndim = 0;
    int axis = 0, runs = 0; /* Of integers and arrays; if there is one, its axes stay in place. */
    bool applied = true, was_pick = false;
    for (const term *read = terms; applied && read < terms + count; read++) {
        bool is_pick = read->kind == INTEGER || read->kind == ARRAY;
        if (is_pick && !was_pick)
            chosen->picks.position = ++runs == 1 ? view->ndim : 0;
        was_pick = is_pick;
        int consumed = read->kind == ELLIPSIS ? skipped : axes_consumed(read);
        switch (read->kind) {
        case INTEGER: applied = step_to(from, axis, read->integer, &view->offset); break;
        case SLICE: applied = add_slice(from, axis, read->object, view); break;
        case NEW_AXIS: applied = add_axis(view, 1, 0); break;
        case ELLIPSIS: applied = keep_axes(from, axis, skipped, view); break;
        case ARRAY: applied = add_pick(from, axis, read, chosen); break;
        }
        axis += consumed;
    }
    return applied && keep_axes(from, axis, from->ndim - axis, view);
}

static void release_selection(selection *chosen) {
    while (chosen->array_count > 0)
        vclpy_operand_release(&chosen->arrays[--chosen->array_count]);
}

/* Release the selection even if this fails. */
static bool select_from(const vcl_array *array, PyObject *key, selection *chosen) {
    bool is_tuple = PyTuple_Check(key);
    Py_ssize_t count = is_tuple ? PyTuple_GET_SIZE(key) : 1;
    chosen->array_count = chosen->picks.count = 0;
    chosen->picks.in_c_order = false;
    if (count > MOST_TERMS)
        return vclpy_refuse(PyExc_IndexError, "too many indices for array");
    term terms[MOST_TERMS];
    int consumed = 0, ellipses = 0;
    for (int i = 0; i < count; i++) {
        if (!read_term(is_tuple ? PyTuple_GET_ITEM(key, i) : key, chosen, &terms[i]))
            return false;
        consumed += axes_consumed(&terms[i]);
        ellipses += terms[i].kind == ELLIPSIS;
    }
    if (ellipses > 1)
        return vclpy_refuse(PyExc_IndexError, "an index can only have a single ellipsis ('...')");
    if (consumed > array->layout.ndim)
        return vclpy_refuse(PyExc_IndexError,
                            "too many indices for array: array of shape %s, but %d were indexed",
                            vcl_layout_describe(&array->layout).text, consumed);
    vcl_array_move(&chosen->view, array);
    chosen->view.is_scalar = false;
    chosen->names_element = ellipses == 0;
    return apply_terms(&array->layout, terms, (int)count, array->layout.ndim - consumed, chosen);
}

/* The byte offset from the first element, if `key` is plain integers that name one element. */
static bool find_element(const vcl_array *array, PyObject *key, int64_t *bytes) {
    bool is_tuple = PyTuple_CheckExact(key);
    const vcl_layout *layout = &array->layout;
    if ((is_tuple ? PyTuple_GET_SIZE(key) : 1) != layout->ndim)
        return false;
    int64_t offset = 0;
    for (int axis = 0; axis < layout->ndim; axis++) {
        PyObject *item = is_tuple ? PyTuple_GET_ITEM(key, axis) : key;
        if (!PyLong_CheckExact(item))
            return false;
        int overflow;
        int64_t index = PyLong_AsLongLongAndOverflow(item, &overflow), length = layout->shape[axis];
        if (overflow || index < -length || index >= length)
            return false;
        offset += (index < 0 ? index + length : index) * layout->strides[axis];
    }
    *bytes = offset * vcl_dtype_size(array->dtype);
    return true;
}

static void copy_element(void *to, const void *from, vcl_dtype dtype) {
    if (vcl_dtype_size(dtype) == 8)
        memcpy(to, from, 8);
    else
        memcpy(to, from, (size_t)vcl_dtype_size(dtype));
}

/* NumPy lets some indices be out of bounds when nothing is picked, and which depends on its
 * release.
 */
static vcl_status decline_if_empty(const selection *chosen, vcl_status status) {
    if (status != VCL_INDEX_ERROR)
        return status;
    bool is_empty = vcl_array_size(&chosen->view) == 0;
    for (int i = 0; i < chosen->picks.count; i++)
        is_empty |= vcl_array_size(chosen->picks.indices[i]) == 0 ||
                    (chosen->picks.count > 1 && chosen->picks.indices[i]->dtype == VCL_BOOL);
    if (!is_empty)
        return status;
    PyErr_SetString(vclpy_unsupported, "this index may pick nothing");
    return VCL_RAISED;
}

static PyObject *read_selection(const vcl_array *array, PyObject *key) {
    selection chosen;
    vcl_array result;
    vcl_status status = VCL_RAISED;
    if (select_from(array, key, &chosen)) {
        bool is_element = chosen.names_element;
        if (chosen.picks.count > 0) {
            status =
                decline_if_empty(&chosen, vcl_index_read(&chosen.view, &chosen.picks, &result));
            result.is_scalar = status == VCL_OK && is_element && result.layout.ndim == 0;
        } else if (is_element && chosen.view.layout.ndim == 0) {
            status = vcl_index_element(&chosen.view, &result);
        } else {
            vcl_array_alias(&result, &chosen.view);
            status = VCL_OK;
        }
    }
    release_selection(&chosen);
    return vclpy_result(status, &result);
}

static PyObject *get_item(PyObject *self, PyObject *key) {
    const vcl_array *array = vclpy_array(self);
    vcl_array result;
    int64_t bytes;
    const char *data = find_element(array, key, &bytes) ? vcl_array_readable(array) : NULL;
    if (data) {
        vcl_array_of_value(&result, array->dtype, (vcl_scalar){0});
        copy_element(&result.value, data + bytes, array->dtype);
        if (array->dtype == VCL_BOOL)
            result.value.u8 = result.value.u8 != 0;
        result.pin = array->pin;
        return vclpy_wrap(&result);
    }
    if (!array->is_scalar) {
        PyObject *part = read_selection(array, key);
        if (part && PyLong_CheckExact(key) && !vclpy_shuffle_note_row(self, part))
            Py_CLEAR(part);
        return part ? part : vclpy_or_numpy_method(NULL, "__getitem__", self, &key, 1, NULL);
    }
    if (PyTuple_Check(key) && PyTuple_GET_SIZE(key) == 0)
        return Py_NewRef(self);
    if (!vclpy_check(vcl_view(array, &result)))
        return NULL;
    PyObject *item = read_selection(&result, key);
    vcl_array_release(&result);
    return vclpy_or_numpy_method(item, "__getitem__", self, &key, 1, NULL);
}

static bool picks_several(const vcl_picks *picks) {
    for (int i = 0; i < picks->count; i++)
        if (picks->indices[i]->layout.ndim > 0)
            return true;
    return false;
}

/* Assignment drops a value's leading axes of one element, but NumPy does not in these cases. */
static bool check_surplus_axes(const selection *chosen, PyObject *key, PyObject *object, int ndim) {
    const vcl_picks *picks = &chosen->picks;
    const vcl_layout *view = &chosen->view.layout;
    if (chosen->names_element && view->ndim == picks->count && ndim > 0 && !picks_several(picks) &&
        (vclpy_is_array(object) || PyArray_Check(object)))
        return vclpy_decline("whether an array can be an element depends on NumPy's release");
    if (picks->count == 0 && ndim > view->ndim && (PyList_Check(object) || PyTuple_Check(object)))
        return vclpy_refuse(PyExc_ValueError,
                            "setting an array element with a sequence: it has %d dimensions, and "
                            "the target has shape %s",
                            ndim, vcl_layout_describe(view).text);
    bool is_alone = picks->count == 1 && (!PyTuple_Check(key) || PyTuple_GET_SIZE(key) == 1);
    if (ndim > 1 && is_alone && picks->indices[0]->dtype == VCL_BOOL &&
        picks->indices[0]->layout.ndim == view->ndim)
        return vclpy_refuse(PyExc_TypeError,
                            "assignment through a mask of every axis needs a value of 0 or 1 "
                            "dimensions, not %d",
                            ndim);
    return true;
}

/* Through an array index, NumPy casts its own scalars as it does arrays; and whether it warns of
 * imaginary parts depends on whether a mask picks anything. */
static bool read_value(const selection *chosen, PyObject *object, vclpy_operand *value) {
    vcl_dtype dtype = chosen->view.dtype;
    if (chosen->picks.count == 0)
        return vclpy_operand_read_as(object, dtype, value);
    bool is_cast = vclpy_is_array(object) || PyArray_IsScalar(object, Generic);
    return (is_cast ? vclpy_operand_convert(object, value)
                    : vclpy_operand_read_as(object, dtype, value)) &&
           (!vcl_dtype_is(value->array->dtype, VCL_KIND_COMPLEX) ||
            vcl_dtype_is(dtype, VCL_KIND_COMPLEX) ||
            vclpy_decline("the cast drops imaginary parts"));
}

static bool write_selection(const vcl_array *array, PyObject *key, PyObject *object) {
    if (array->is_readonly)
        return vclpy_check(vcl_check_writable(array));
    selection chosen;
    vclpy_operand value;
    value.room.base = NULL;
    bool done =
        select_from(array, key, &chosen) && read_value(&chosen, object, &value) &&
        check_surplus_axes(&chosen, key, object, value.array->layout.ndim) &&
        vclpy_warn_of_cast(value.array->dtype, array->dtype) &&
        (chosen.picks.count > 0 || vclpy_shuffle_protect_row(&chosen.view, value.array)) &&
        vclpy_check(chosen.picks.count > 0
                        ? decline_if_empty(
                              &chosen, vcl_index_write(&chosen.view, &chosen.picks, value.array))
                        : vcl_assign(&chosen.view, value.array));
    vclpy_operand_release(&value);
    release_selection(&chosen);
    return done;
}

/* A lone element has no memory to write to, so it is given some for the occasion. */
static bool write_lone_element(vcl_array *array, PyObject *key, PyObject *object) {
    vcl_array cell;
    if (!vclpy_check(vcl_view(array, &cell)))
        return false;
    bool done = write_selection(&cell, key, object) &&
                vclpy_check(vcl_evaluate_element(&cell, &array->value));
    vcl_array_release(&cell);
    return done;
}

/* The value's bytes, if it is a scalar of exactly this type. */
static const void *plain_element(PyObject *object, vcl_dtype dtype) {
    if (vclpy_is_array(object)) {
        const vcl_array *value = vclpy_array(object);
        return !value->base && value->dtype == dtype ? &value->value : NULL;
    }
    return dtype == VCL_FLOAT64 && PyFloat_Check(object) ? &((PyFloatObject *)object)->ob_fval
                                                         : NULL;
}

static int set_item(PyObject *self, PyObject *key, PyObject *object) {
    vcl_array *array = vclpy_array(self);
    if (!object) {
        PyErr_SetString(PyExc_ValueError, "cannot delete array elements");
        return -1;
    }
    int64_t bytes;
    char *data = find_element(array, key, &bytes) ? vcl_array_writable(array) : NULL;
    const void *element = data ? plain_element(object, array->dtype) : NULL;
    if (element) {
        copy_element(data + bytes, element, array->dtype);
        return 0;
    }
    if (data && PyLong_CheckExact(object))
        return PyArray_Pack(vclpy_descr(array->dtype), data + bytes, object);
    if (vclpy_is_array(object) && vclpy_is_temporary(object, 0))
        vcl_array_mark_passing(vclpy_array(object));
    if (array->base ? write_selection(array, key, object) : write_lone_element(array, key, object))
        return 0;
    PyObject *none =
        vclpy_or_numpy_method(NULL, "__setitem__", self, (PyObject *[]){key, object}, 2, NULL);
    Py_XDECREF(none);
    return none ? 0 : -1;
}

static Py_ssize_t length(PyObject *self) {
    if (vclpy_array(self)->layout.ndim > 0)
        return vclpy_array(self)->layout.shape[0];
    PyErr_SetString(PyExc_TypeError, "len() of unsized object");
    return -1;
}

static PyObject *get_row(PyObject *self, Py_ssize_t index) {
    PyObject *key = PyLong_FromSsize_t(index);
    PyObject *row = key ? get_item(self, key) : NULL;
    Py_XDECREF(key);
    return row;
}

static PyObject *iterate(PyObject *self) {
    if (vclpy_array(self)->layout.ndim == 0)
        return PyErr_Format(PyExc_TypeError, "iteration over a 0-d array");
    return PySeqIter_New(self);
}

const PyType_Slot vclpy_subscript_slots[] = {
    {Py_mp_subscript, get_item},
    {Py_mp_ass_subscript, set_item},
    {Py_mp_length, length},
    {Py_sq_length, length},
    {Py_sq_item, get_row},
    {Py_tp_iter, iterate},
    {0, NULL},
};
