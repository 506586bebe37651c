/* The primitives from which the Python package composes its functions; _core.pyi describes them. */
#include "base/alloc.h"
#include "engine/evaluate.h"
#include "engine/record.h"
#include "python/arguments.h"
#include "python/operands.h"
#include "routines/create.h"
#include "routines/index.h"
#include "routines/join.h"
#include "routines/matmul.h"
#include "routines/order.h"
#include "routines/search.h"
#include "routines/views.h"
#include "run/run.h"

static PyObject *empty(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *shape_object, *dtype_object, *device;
    vcl_layout shape;
    vcl_dtype dtype;
    vcl_device *pin;
    vcl_array result;
    if (!PyArg_UnpackTuple(args, "empty", 3, 3, &shape_object, &dtype_object, &device) ||
        !vclpy_parse_shape(shape_object, &shape) || !vclpy_parse_dtype(dtype_object, &dtype) ||
        !vclpy_parse_device(device, &pin) ||
        !vclpy_check(vcl_layout_check_size(&shape, vcl_dtype_size(dtype))))
        return NULL;
    vcl_layout_pack(&shape);
    return vclpy_result(vcl_create_empty(&shape, dtype, pin, &result), &result);
}

static PyObject *full(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *shape_object, *object, *dtype_object, *device;
    vcl_layout shape;
    vcl_dtype dtype;
    vcl_device *pin;
    vclpy_operand value;
    vcl_array result;
    if (!PyArg_UnpackTuple(args, "full", 4, 4, &shape_object, &object, &dtype_object, &device) ||
        !vclpy_parse_shape(shape_object, &shape) || !vclpy_parse_dtype(dtype_object, &dtype) ||
        !vclpy_parse_device(device, &pin) || !vclpy_operand_convert(object, &value))
        return NULL;
    vcl_status status = vclpy_warn_of_cast(value.array->dtype, dtype)
                            ? vcl_create_full(&shape, value.array, dtype, pin, &result)
                            : VCL_RAISED;
    vclpy_operand_release(&value);
    return vclpy_result(status, &result);
}

static PyObject *iota(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *count, *device;
    vcl_device *pin;
    vcl_array result;
    if (!PyArg_ParseTuple(args, "OO", &count, &device))
        return NULL;
    Py_ssize_t length = PyNumber_AsSsize_t(count, PyExc_ValueError);
    if ((length == -1 && PyErr_Occurred()) || !vclpy_parse_device(device, &pin))
        return NULL;
    return vclpy_result(vcl_create_iota(length, pin, &result), &result);
}

static PyObject *view(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object, *shape, *strides;
    Py_ssize_t offset;
    int writable, stride_count;
    vcl_layout layout;
    if (!PyArg_ParseTuple(args, "O!OOnp", vclpy_array_type, &object, &shape, &strides, &offset,
                          &writable) ||
        !vclpy_parse_shape(shape, &layout) ||
        !vclpy_parse_integers(strides, layout.strides, &stride_count))
        return NULL;
    int item_size = vcl_dtype_size(vclpy_array(object)->dtype);
    bool is_whole = stride_count == layout.ndim && offset % item_size == 0;
    for (int axis = 0; is_whole && axis < layout.ndim; axis++) {
        is_whole = layout.strides[axis] % item_size == 0;
        layout.strides[axis] /= item_size;
    }
    if (!is_whole)
        return PyErr_Format(PyExc_ValueError, "a view needs one stride an axis, of whole elements");
    vcl_array result;
    if (!vclpy_check(vcl_layout_check_size(&layout, item_size)) ||
        !vclpy_check(vcl_view(vclpy_array(object), &result)))
        return NULL;
    layout.offset = result.layout.offset + (vcl_layout_size(&layout) ? offset / item_size : 0);
    vcl_layout_copy(&result.layout, &layout);
    result.is_readonly |= !writable;
    vcl_status status = vcl_view_check_bounds(&result);
    if (status != VCL_OK)
        vcl_array_release(&result);
    return vclpy_result(status, &result);
}

static PyObject *reinterpret(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object, *dtype_object;
    vcl_dtype dtype;
    vcl_array result;
    if (!PyArg_ParseTuple(args, "O!O", vclpy_array_type, &object, &dtype_object) ||
        !vclpy_parse_dtype(dtype_object, &dtype))
        return NULL;
    return vclpy_result(vcl_view_reinterpret(vclpy_array(object), dtype, &result), &result);
}

static PyObject *broadcast_to(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object, *shape_object;
    vcl_layout shape;
    vcl_array result;
    if (!PyArg_ParseTuple(args, "O!O", vclpy_array_type, &object, &shape_object) ||
        !vclpy_parse_shape(shape_object, &shape))
        return NULL;
    return vclpy_result(vcl_view_broadcast(vclpy_array(object), &shape, &result), &result);
}

static PyObject *concat_items(PyObject *items, PyObject *axis_object, vclpy_operand *operands,
                              const vcl_array **arrays) {
    int count = 0, axis;
    bool read = true;
    for (; read && count < PyTuple_GET_SIZE(items); count++) {
        read = vclpy_operand_read(PyTuple_GET_ITEM(items, count), &operands[count]);
        arrays[count] = operands[count].array;
    }
    if (read && (count == 0 || arrays[0]->layout.ndim == 0))
        read = vclpy_refuse(PyExc_ValueError, "need at least one array, not 0-d, to concatenate");
    vcl_array result;
    PyObject *joined = read && vclpy_parse_axis(axis_object, arrays[0]->layout.ndim, &axis)
                           ? vclpy_result(vcl_concat(arrays, count, axis, &result), &result)
                           : NULL;
    while (count > 0)
        vclpy_operand_release(&operands[--count]);
    return joined;
}

static PyObject *concat(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *sequence, *axis;
    PyObject *items = PyArg_UnpackTuple(args, "concat", 2, 2, &sequence, &axis)
                          ? PySequence_Tuple(sequence)
                          : NULL;
    if (!items)
        return NULL;
    size_t count = (size_t)PyTuple_GET_SIZE(items);
    vclpy_operand *operands = vcl_alloc(count * sizeof *operands);
    const vcl_array **arrays = vcl_alloc(count * sizeof(vcl_array *));
    PyObject *joined = operands && arrays ? concat_items(items, axis, operands, arrays)
                                          : vclpy_raise(VCL_MEMORY_ERROR);
    free(operands);
    free((void *)arrays);
    Py_DECREF(items);
    return joined;
}

static PyObject *roll(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object, *axis_object;
    Py_ssize_t shift;
    int axis;
    vclpy_operand x;
    vcl_array result;
    if (!PyArg_ParseTuple(args, "O!nO", vclpy_array_type, &object, &shift, &axis_object) ||
        !vclpy_parse_axis(axis_object, vclpy_array(object)->layout.ndim, &axis) ||
        !vclpy_operand_read(object, &x))
        return NULL;
    vcl_status status = vcl_roll(x.array, shift, axis, &result);
    vclpy_operand_release(&x);
    return vclpy_result(status, &result);
}

static PyObject *take(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object, *positions, *axis;
    vcl_picks picks;
    vcl_array view, result;
    if (!PyArg_ParseTuple(args, "O!O!O", vclpy_array_type, &object, vclpy_array_type, &positions,
                          &axis) ||
        !vclpy_parse_axis(axis, vclpy_array(object)->layout.ndim, &picks.position) ||
        !vclpy_check(vcl_view(vclpy_array(object), &view)))
        return NULL;
    picks.count = 1;
    picks.axes[0] = picks.position;
    picks.indices[0] = vclpy_array(positions);
    picks.in_c_order = true;
    vcl_status status = vcl_index_read(&view, &picks, &result);
    vcl_array_release(&view);
    result.is_scalar = status == VCL_OK && result.layout.ndim == 0;
    return vclpy_result(status, &result);
}

static PyObject *arranged(PyObject *object, const vcl_axis_order *order) {
    if (vclpy_array(object)->layout.ndim < 2)
        return Py_NewRef(object);
    vcl_array array;
    vcl_array_alias(&array, vclpy_array(object));
    if (!vclpy_check(vcl_order_arrange(&array, order)))
        return NULL;
    if (array.base != vclpy_array(object)->base)
        return vclpy_wrap(&array);
    vcl_array_release(&array);
    return Py_NewRef(object);
}

static PyObject *ordered_like(PyObject *Py_UNUSED(module), PyObject *const *args,
                              Py_ssize_t count) {
    if (count != 2 || !vclpy_is_array(args[0]) || !vclpy_is_array(args[1]) ||
        vclpy_array(args[0])->layout.ndim != vclpy_array(args[1])->layout.ndim)
        return PyErr_Format(PyExc_TypeError, "expected two Arrays with equally many axes");
    vcl_axis_order order;
    vcl_order_of_copy(&vclpy_array(args[1])->layout, &order);
    return arranged(args[0], &order);
}

static PyObject *ordered_as_ufunc(PyObject *Py_UNUSED(module), PyObject *const *args,
                                  Py_ssize_t count) {
    enum { MOST_OPERANDS = 3 };
    if (count < 1 || count > 1 + MOST_OPERANDS || !vclpy_is_array(args[0]))
        return PyErr_Format(PyExc_TypeError, "expected an Array and at most three operands");
    const vcl_layout *shape = &vclpy_array(args[0])->layout, *models[MOST_OPERANDS];
    vcl_layout stretched[MOST_OPERANDS];
    int found = 0;
    for (Py_ssize_t i = 1; i < count; i++) {
        models[found] = &stretched[found];
        found += vclpy_is_array(args[i]) &&
                 vcl_layout_stretch(&vclpy_array(args[i])->layout, shape, &stretched[found]);
    }
    vcl_axis_order order;
    vcl_order_of_ufunc(models, found, shape->ndim, &order);
    return arranged(args[0], &order);
}

static PyObject *matmul(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (count != 2)
        return PyErr_Format(PyExc_TypeError, "matmul() takes 2 operands, not %zd", count);
    vclpy_operand a, b;
    vcl_array result;
    b.room.base = NULL;
    PyObject *product = vclpy_operand_read(args[0], &a) && vclpy_operand_read(args[1], &b)
                            ? vclpy_result(vcl_matmul(a.array, b.array, &result), &result)
                            : NULL;
    vclpy_operand_release(&a);
    vclpy_operand_release(&b);
    return product;
}

static PyObject *flatnonzero(PyObject *Py_UNUSED(module), PyObject *object) {
    vclpy_operand operand;
    vcl_array result;
    if (!vclpy_operand_read(object, &operand))
        return NULL;
    vcl_status status = vcl_flat_nonzero(operand.array, &result);
    vclpy_operand_release(&operand);
    return vclpy_result(status, &result);
}

static PyObject *searchsorted(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *sorted, *values;
    int right;
    vclpy_operand sought;
    vcl_array result;
    if (!PyArg_ParseTuple(args, "O!O!p", vclpy_array_type, &sorted, vclpy_array_type, &values,
                          &right) ||
        !vclpy_operand_read(values, &sought))
        return NULL;
    vcl_status status = vcl_search_sorted(vclpy_array(sorted), sought.array, right, &result);
    vclpy_operand_release(&sought);
    return vclpy_result(status, &result);
}

static PyObject *sort(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object;
    int positions, is_stable;
    vcl_array result;
    if (!PyArg_ParseTuple(args, "O!pp", vclpy_array_type, &object, &positions, &is_stable))
        return NULL;
    return vclpy_result(vcl_sort(vclpy_array(object), positions, is_stable, &result), &result);
}

static PyObject *has_float64(PyObject *Py_UNUSED(module), PyObject *device) {
    vcl_array pinned;
    vcl_work work;
    if (!vclpy_parse_device(device, &pinned.pin) ||
        !vclpy_check(vcl_work_begin(&work, &(const vcl_array *){&pinned}, 1)))
        return NULL;
    return PyBool_FromLong(!work.target.device || work.target.device->has_float64);
}

static vcl_base *base_of(PyObject *object) {
    return vclpy_is_array(object) ? vclpy_array(object)->base : NULL;
}

static vcl_status evaluate_all(PyObject *const *args, Py_ssize_t count) {
    vcl_node **nodes = vcl_alloc((size_t)count * sizeof(vcl_node *));
    if (!nodes)
        return VCL_MEMORY_ERROR;
    int found = 0;
    for (Py_ssize_t i = 0; i < count; i++)
        if (base_of(args[i]))
            nodes[found++] = base_of(args[i])->node;
    vcl_status status = found ? vcl_evaluate(nodes, found) : VCL_OK;
    free((void *)nodes);
    return status;
}

static PyObject *launch(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    return vclpy_check(evaluate_all(args, count)) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *compute(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    vcl_status status = evaluate_all(args, count);
    uint32_t places = 0;
    for (Py_ssize_t i = 0; i < count; i++)
        if (base_of(args[i]) && base_of(args[i])->node->storage)
            places |= base_of(args[i])->node->storage->valid;
    return vclpy_check(status) && vclpy_check(vcl_run_finish(places)) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef vclpy_routine_functions[] = {
    {"empty", empty, METH_VARARGS, NULL},
    {"full", full, METH_VARARGS, NULL},
    {"iota", iota, METH_VARARGS, NULL},
    {"view", view, METH_VARARGS, NULL},
    {"reinterpret", reinterpret, METH_VARARGS, NULL},
    {"broadcast_to", broadcast_to, METH_VARARGS, NULL},
    {"concat", concat, METH_VARARGS, NULL},
    {"roll", roll, METH_VARARGS, NULL},
    {"take", take, METH_VARARGS, NULL},
    {"ordered_like", VCLPY_FUNCTION(ordered_like), METH_FASTCALL, NULL},
    {"ordered_as_ufunc", VCLPY_FUNCTION(ordered_as_ufunc), METH_FASTCALL, NULL},
    {"matmul", VCLPY_FUNCTION(matmul), METH_FASTCALL, NULL},
    {"flatnonzero", flatnonzero, METH_O, NULL},
    {"searchsorted", searchsorted, METH_VARARGS, NULL},
    {"sort", sort, METH_VARARGS, NULL},
    {"has_float64", has_float64, METH_O, NULL},
    {"launch", VCLPY_FUNCTION(launch), METH_FASTCALL, NULL},
    {"compute", VCLPY_FUNCTION(compute), METH_FASTCALL,
     "compute($module, /, *arrays)\n--\n\n"
     "Evaluates the arrays together and waits for them. Needed only for timing."},
    {0},
};
