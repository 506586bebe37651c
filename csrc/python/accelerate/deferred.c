#include "python/accelerate/deferred.h"

#include "backends/host/host.h"
#include "base/alloc.h"
#include "engine/evaluate.h"
#include "engine/write.h"
#include "python/accelerate/loans.h"
#include "python/accelerate/ownership.h"
#include "python/accelerate/report.h"
#include "python/accelerate/unused.h"
#include "python/arguments.h"

vclpy_deferral *vclpy_deferrals;

static _Thread_local char this_thread; /* Only its address matters. */

bool vclpy_deferral_is_ours(const vclpy_deferral *deferral) {
    return deferral->thread == &this_thread;
}

static PyArrayObject_fields *fields_of(PyObject *object) {
    return (PyArrayObject_fields *)object;
}

static PyObject *owner_of(PyObject *object) {
    return fields_of(object)->base ? fields_of(object)->base : object;
}

static void join_list(vclpy_deferral *deferral, vclpy_deferral **head) {
    deferral->link = head;
    deferral->next = *head;
    if (*head)
        (*head)->link = &deferral->next;
    *head = deferral;
}

static void leave_list(vclpy_deferral *deferral) {
    if (!deferral->link)
        return;
    *deferral->link = deferral->next;
    if (deferral->next)
        deferral->next->link = deferral->link;
    deferral->link = NULL;
}

PyObject *vclpy_defer(PyObject *array, PyObject *viewed) {
    vclpy_deferral *deferral = vcl_alloc(sizeof *deferral);
    if (!deferral)
        return vclpy_raise(VCL_MEMORY_ERROR);
    const vcl_array *contents = vclpy_array(array);
    npy_intp strides[VCL_MAX_DIMS];
    for (int axis = 0; axis < contents->layout.ndim; axis++)
        strides[axis] = contents->layout.strides[axis] * vcl_dtype_size(contents->dtype);
    PyObject *self = PyArray_NewFromDescr(
        &PyArray_Type, (PyArray_Descr *)Py_NewRef(vclpy_descr(contents->dtype)),
        contents->layout.ndim, contents->layout.shape, strides, deferral,
        contents->is_readonly ? 0 : NPY_ARRAY_WRITEABLE, NULL);
    if (!self) {
        free(deferral);
        return NULL;
    }
    Py_SET_TYPE(self, &vclpy_deferred_type);
    *deferral = (vclpy_deferral){.self = self, .array = Py_NewRef(array), .thread = &this_thread};
    fields_of(self)->base = viewed ? Py_NewRef(owner_of(viewed)) : NULL;
    join_list(deferral, viewed ? &vclpy_deferral_of(owner_of(viewed))->views : &vclpy_deferrals);
    return self;
}

PyObject *vclpy_deferred_as_view(PyObject *result) {
    if (!result || !vclpy_is_deferred(result) || fields_of(result)->base)
        return result;
    vcl_array alias;
    vcl_array_alias(&alias, vclpy_deferred_contents(result));
    PyObject *view = vclpy_wrap(&alias);
    if (view)
        Py_SETREF(view, vclpy_defer(view, result));
    Py_DECREF(result);
    return view;
}

/* Releasing the contents can run finalisers, so the object is made whole first. */
static void end_deferral(PyObject *object, char *data) {
    vclpy_deferral *deferral = vclpy_deferral_of(object);
    PyObject *array = deferral->array;
    leave_list(deferral);
    free(deferral);
    fields_of(object)->data = data;
    Py_SET_TYPE(object, &PyArray_Type);
    Py_DECREF(array);
}

void vclpy_deferred_discard(PyObject *object) {
    if (!fields_of(object)->base && vclpy_deferral_is_ours(vclpy_deferral_of(object)))
        vclpy_unused_note(vclpy_deferred_contents(object)->base->node);
    end_deferral(object, NULL);
}

void vclpy_deferred_abandon(PyObject *owner) {
    vclpy_deferral *deferral = vclpy_deferral_of(owner);
    leave_list(deferral);
    deferral->thread = NULL;
    for (vclpy_deferral *view = deferral->views; view; view = view->next)
        view->thread = NULL;
}

static char *first_element(PyObject *object, char *memory) {
    const vcl_array *contents = vclpy_deferred_contents(object);
    int64_t offset = vcl_array_size(contents) ? contents->layout.offset : 0;
    return memory + offset * vcl_dtype_size(contents->dtype);
}

static bool become_real(PyObject *owner, vcl_storage *storage) {
    if (!vclpy_give_memory((PyArrayObject *)owner, storage))
        return false;
    vclpy_report_bytes(storage->bytes);
    vclpy_deferral *deferral = vclpy_deferral_of(owner);
    while (deferral->views)
        end_deferral(deferral->views->self, first_element(deferral->views->self, storage->host));
    end_deferral(owner, storage->host);
    return true;
}

/* NumPy's own results, such as a host's sort, are in memory that is not ours to give away. */
static vcl_status move_to_pool(vcl_array *contents) {
    vcl_array copy;
    VCL_TRY(vcl_copy_array(contents, contents->dtype, VCL_ORDER_KEEP, &copy));
    vcl_status status = vcl_evaluate_on(copy.base, vcl_host_device());
    vcl_node *node = vcl_node_retain(copy.base->node);
    vcl_array_release(&copy);
    if (status == VCL_OK && !vcl_node_is_shared(contents->base->node))
        vcl_base_replace(contents->base, node);
    vcl_node_release(node);
    return status;
}

/* Whenever the lock is released, another thread may settle it first. */
static bool settle_owner(PyObject *owner, vcl_array *contents, bool may_stay_borrowed) {
    vcl_base *base = contents->base;
    vcl_evaluate_if_zeros(base->node);
    if (!vclpy_check(vcl_evaluate_on(base, vcl_host_device())) ||
        (vclpy_is_deferred(owner) && base->node->storage->release_owner &&
         !vclpy_check(move_to_pool(contents))))
        return false;
    if (!vclpy_is_deferred(owner))
        return true;
    if (may_stay_borrowed && vclpy_deferral_is_ours(vclpy_deferral_of(owner)) &&
        (base->node->readers || base->node->storage->copies) && vclpy_loans_have_room()) {
        if (!become_real(owner, base->node->storage))
            return false;
        vclpy_loans_add(base);
        return true;
    }
    if (!vclpy_check(vcl_share_begin(base)))
        return false;
    if (!vclpy_is_deferred(owner) || become_real(owner, base->node->storage))
        return true;
    vcl_share_end(base);
    return false;
}

bool vclpy_settle(PyObject *object, bool may_stay_borrowed) {
    if (!vclpy_is_deferred(object))
        return true;
    PyObject *owner = Py_NewRef(owner_of(object));
    PyObject *array = Py_NewRef(vclpy_deferral_of(owner)->array);
    bool settled = settle_owner(owner, vclpy_array(array), may_stay_borrowed);
    Py_DECREF(array);
    Py_DECREF(owner);
    return settled;
}
