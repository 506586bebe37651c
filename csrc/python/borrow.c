#include "python/borrow.h"

#include "base/alloc.h"
#include "engine/evaluate.h"
#include "engine/write.h"
#include "python/containers.h"
#include "python/operands.h"

typedef struct {
    PyArrayObject *array; /* NULL for an Array on shared memory, which is never usable. */
    vclpy_extent extent;
} argument;

static argument argument_of(PyObject *object) {
    if (!vclpy_is_array(object))
        return (argument){(PyArrayObject *)object, vclpy_extent_of((PyArrayObject *)object)};
    const vcl_storage *storage = vclpy_array(object)->base->node->storage;
    if (!storage || !storage->shares) /* The sharing has ended since it was listed. */
        return (argument){0};
    return (argument){.extent = {.low = storage->host, .high = storage->host + storage->bytes}};
}

static int by_address(const void *a, const void *b) {
    const char *first = ((const argument *)a)->extent.low,
               *second = ((const argument *)b)->extent.low;
    return (first > second) - (first < second);
}

static bool can_stand_in(const argument *given) {
    return given->extent.is_usable && PyArray_CheckExact(given->array) &&
           PyArray_NDIM(given->array) > 0;
}

static bool publish(vcl_array *view, const argument *given, PyObject *stand_ins, PyObject *loans) {
    PyObject *stand_in = vclpy_wrap(view);
    bool published = stand_in && (!loans || PyList_Append(loans, stand_in) == 0) &&
                     vclpy_set_by_id(stand_ins, (PyObject *)given->array, stand_in);
    Py_XDECREF(stand_in);
    return published;
}

/* Arguments that see the same bytes in different ways cannot be tracked, so they are shared. */
static bool share_group(const argument *group, Py_ssize_t count, PyObject *stand_ins) {
    for (const argument *given = group; given < group + count; given++) {
        vcl_array view;
        if (can_stand_in(given) && !(vclpy_wrap_numpy(given->array, false, &view) &&
                                     publish(&view, given, stand_ins, NULL)))
            return false;
    }
    return true;
}

static PyObject *root_of(PyArrayObject *array) {
    return PyArray_BASE(array) ? PyArray_BASE(array) : (PyObject *)array;
}

/* One view of an array keeps all of it alive. */
static PyObject *owner_of(const argument *group, Py_ssize_t count) {
    Py_ssize_t related = 1;
    while (related < count && root_of(group[related].array) == root_of(group->array))
        related++;
    if (related == count)
        return Py_NewRef(group->array);
    PyObject *owner = PyTuple_New(count);
    for (Py_ssize_t i = 0; owner && i < count; i++)
        PyTuple_SET_ITEM(owner, i, Py_NewRef(group[i].array));
    return owner;
}

static bool borrow_group(const argument *group, Py_ssize_t count, const vclpy_extent *extent,
                         PyObject *stand_ins, PyObject *loans) {
    for (const argument *given = group; given < group + count; given++)
        if (!can_stand_in(given) || given->extent.dtype != extent->dtype ||
            (given->extent.low - extent->low) % vcl_dtype_size(extent->dtype) != 0)
            return share_group(group, count, stand_ins);
    vcl_array whole, view;
    PyObject *owner = owner_of(group, count);
    bool borrowed = owner && vclpy_check(vclpy_wrap_extent(extent, owner, &whole));
    Py_XDECREF(owner);
    if (!borrowed)
        return false;
    vcl_node *node = whole.base->node;
    vcl_base_set_home(whole.base, node);
    whole.layout.ndim = 0;
    whole.layout.offset = 0;
    node->storage->has_gaps = true;
    for (Py_ssize_t i = 0; borrowed && i < count; i++) {
        vcl_array_alias(&view, &whole);
        vclpy_take_layout(&view, group[i].array);
        if (vcl_array_size(&view) == node->size && vcl_layout_is_dense(&view.layout))
            node->storage->has_gaps = false;
        borrowed = publish(&view, &group[i], stand_ins, i == 0 ? loans : NULL);
    }
    vcl_array_release(&whole);
    return borrowed;
}

bool vclpy_borrow(PyObject *arrays, PyObject *stand_ins, PyObject *loans) {
    Py_ssize_t count = PyList_GET_SIZE(arrays);
    argument *given = vcl_alloc((size_t)count * sizeof *given);
    if (!given)
        return vclpy_check(VCL_MEMORY_ERROR);
    for (Py_ssize_t i = 0; i < count; i++)
        given[i] = argument_of(PyList_GET_ITEM(arrays, i));
    qsort(given, (size_t)count, sizeof *given, by_address);
    bool borrowed = true;
    for (Py_ssize_t first = 0, end = 0; borrowed && first < count; first = end) {
        vclpy_extent extent = given[first].extent;
        for (end = first + 1; end < count && given[end].extent.low < extent.high; end++)
            extent.high =
                given[end].extent.high > extent.high ? given[end].extent.high : extent.high;
        borrowed = borrow_group(given + first, end - first, &extent, stand_ins, loans);
    }
    free(given);
    return borrowed;
}

static vcl_status evaluate_together(PyObject *loans, PyObject *results) {
    Py_ssize_t loan_count = PyList_GET_SIZE(loans), total = loan_count + PyList_GET_SIZE(results);
    vcl_node **nodes = vcl_alloc((size_t)total * sizeof(vcl_node *));
    if (!nodes)
        return VCL_MEMORY_ERROR;
    int count = 0;
    for (Py_ssize_t i = 0; i < total; i++) {
        PyObject *item =
            i < loan_count ? PyList_GET_ITEM(loans, i) : PyList_GET_ITEM(results, i - loan_count);
        if (vclpy_array(item)->base)
            nodes[count++] = vclpy_array(item)->base->node;
    }
    vcl_status status = vcl_evaluate(nodes, count);
    free((void *)nodes);
    return status;
}

vcl_status vclpy_repay(PyObject *loans, PyObject *results) {
    vcl_status status = evaluate_together(loans, results);
    if (status == VCL_RAISED)
        return status;
    /* One that fails must not keep the others' writes from their owners. */
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(loans); i++) {
        vcl_base *base = vclpy_array(PyList_GET_ITEM(loans, i))->base;
        vcl_status repaid = base->is_repaid ? VCL_OK : vcl_share_begin(base);
        base->is_repaid = repaid == VCL_OK;
        if (repaid == VCL_RAISED)
            return repaid;
        status = status == VCL_OK ? repaid : status;
    }
    return status;
}

/* A view of an argument is based on that argument, so NumPy shortens the chain of bases. Through a
 * lease, `a = f(a)` in a loop would add a link each time, and freeing them would overflow the
 * stack. */
PyObject *vclpy_hand_out(const vcl_array *array) {
    PyObject *owner = array->base->is_repaid ? array->base->home->storage->owner : NULL;
    return owner && PyArray_Check(owner) ? vclpy_numpy_view(array, true, Py_NewRef(owner))
                                         : vclpy_share(array, true);
}
