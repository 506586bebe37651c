#include "python/accelerate/iteration.h"

#include "python/accelerate/barrier.h"
#include "python/accelerate/items.h"
#include "python/accelerate/reach.h"
#include "python/accelerate/site.h"

/* A target that is nested has Python iterate over the items too, in one go. */
static bool expose_nested(PyObject *object, int depth) {
    if (depth > 1 && !PyTuple_CheckExact(object) && !PyList_CheckExact(object))
        return vclpy_barrier(VCLPY_FINISH_ALL, (PyObject *)Py_TYPE(object));
    for (Py_ssize_t i = 0; depth > 1 && i < Py_SIZE(object); i++) {
        PyObject *item = Py_NewRef(PySequence_Fast_GET_ITEM(object, i));
        bool is_iterable = Py_TYPE(item)->tp_iter || PySequence_Check(item);
        bool exposed = !is_iterable || expose_nested(item, depth - 1);
        Py_DECREF(item);
        if (!exposed)
            return false;
    }
    return vclpy_expose(object, VCLPY_ITERATES);
}

PyObject *vclpy_unpacked(vclpy_site *site, PyObject *object, int depth) {
    if (!vclpy_has_work())
        return Py_NewRef(object);
    PyObject *rows = vclpy_rows_of(site, object);
    if (rows && !expose_nested(rows, depth))
        Py_CLEAR(rows);
    return rows;
}

/* Loops */

typedef struct {
    PyObject_HEAD vclpy_site *site;
    vclpy_cursor cursor;
    int depth;
    vclpy_loop_kind kind;
    bool is_short, has_left_hooks;
} loop;

static PyTypeObject *loop_type;

/* A finaliser may run another loop between the two forms of this one. */
enum { MOST_RESTS = 8 };
static _Thread_local struct {
    int count;
    PyObject *all[MOST_RESTS];
} rests;

/* An exception just between the two forms leaves its iterator here, until there is no room. */
static void leave_rest(PyObject *iterator) {
    PyObject *oldest = NULL;
    if (rests.count == MOST_RESTS) {
        oldest = rests.all[0];
        memmove((void *)rests.all, (void *)(rests.all + 1), --rests.count * sizeof(PyObject *));
    }
    rests.all[rests.count++] = iterator;
    Py_XDECREF(oldest);
}

PyObject *vclpy_loop_rest(void) {
    PyObject *rest = rests.count > 0 ? rests.all[--rests.count] : NULL;
    return rest ? rest : PyTuple_New(0);
}

static bool has_few_items(PyObject *iterable) {
    enum { FEW = 64 };
    Py_ssize_t length = vclpy_is_plain_container(iterable) || PyRange_Check(iterable)
                            ? PyObject_LengthHint(iterable, FEW + 1)
                            : -1;
    PyErr_Clear();
    return length >= 0 && length <= FEW;
}

/* Steals `iterator`. Without a site, it only passes the items on. */
static PyObject *wrap(vclpy_site *site, PyObject *iterator, int depth, vclpy_loop_kind kind) {
    loop *self = iterator ? PyObject_GC_New(loop, loop_type) : NULL;
    if (!self) {
        Py_XDECREF(iterator);
        return NULL;
    }
    *self = (loop){
        self->ob_base, (vclpy_site *)Py_XNewRef(site), {.iterator = iterator}, depth, kind, false,
        false};
    PyObject_GC_Track(self);
    return (PyObject *)self;
}

static void begin_statement(loop *self, PyObject *source, bool is_temporary) {
    vclpy_cursor *cursor = &self->cursor;
    cursor->is_private = is_temporary;
    if (PyRange_Check(source) || PyArray_CheckExact(source)) {
        cursor->length = PyObject_Length(source);
        cursor->items = cursor->length < 0 ? NULL : Py_NewRef(source);
        PyErr_Clear();
    }
    vclpy_forecast_begin(&self->site->forecast);
    vclpy_head_begin(self->site->head);
}

PyObject *vclpy_loop_new(vclpy_site *site, PyObject *iterable, int depth, vclpy_loop_kind kind) {
    PyObject *source = vclpy_unpacked(site, iterable, 1);
    if (!source)
        return NULL;
    bool is_short = kind == VCLPY_LOOP_WHOLE && has_few_items(source);
    bool is_temporary = Py_REFCNT(source) == 2;
    PyObject *self = wrap(site, PyObject_GetIter(source), depth, kind);
    if (self)
        ((loop *)self)->is_short = is_short;
    if (self && site->head)
        begin_statement((loop *)self, source, is_temporary);
    vclpy_pace_enter_loop(&site->pace);
    Py_DECREF(source);
    return self;
}

vcl_loop_status vclpy_loop_reach_head(vclpy_site *site, vclpy_cursor *cursor) {
    vclpy_pace_heed_loops(&site->pace);
    vcl_loop_status status =
        vclpy_head_is_watched(site->head) ? vclpy_head_reach(site->head, cursor) : VCL_LOOP_GOES_ON;
    vclpy_pace_ignore_loops(&site->pace);
    return status;
}

bool vclpy_loop_go_plain(void) {
    return vclpy_barrier(VCLPY_FINISH_ALL, VCLPY_NAME("a loop without large work"));
}

static bool keeps_hooks(loop *self) {
    if (self->kind == VCLPY_LOOP_PACED)
        return vclpy_pace_keeps_loop(&self->site->pace);
    return self->kind == VCLPY_LOOP_INNER || self->is_short;
}

/* The second form calls `__iter__` again, which an iterator of the user's may lack, or may take for
 * a new start. */
static PyObject *iterator_for_rest(PyObject *iterator) {
    if (Py_TYPE(iterator)->tp_iter == PyObject_SelfIter)
        return Py_NewRef(iterator);
    return wrap(NULL, Py_NewRef(iterator), 0, VCLPY_LOOP_INNER);
}

/* Steals `rest`, which is NULL on failure. */
static PyObject *end_form(PyObject *rest) {
    if (rest)
        leave_rest(rest);
    return NULL;
}

/* Each later form then finds nothing left. */
static PyObject *end_loop(const loop *self) {
    if (PyErr_Occurred() || self->kind == VCLPY_LOOP_INNER)
        return NULL;
    leave_rest(NULL);
    if (self->site->head && !self->has_left_hooks)
        leave_rest(NULL);
    return NULL;
}

static PyObject *next_item(loop *self) {
    PyObject *item = Py_TYPE(self->cursor.iterator)->tp_iternext(self->cursor.iterator);
    self->cursor.position++;
    if (item)
        return item;
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_StopIteration))
        PyErr_Clear();
    return end_loop(self);
}

static PyObject *next_without_hooks(loop *self) {
    vclpy_head *head = self->site->head;
    if (head->reason && !vclpy_head_is_watched(head))
        return end_form(iterator_for_rest(self->cursor.iterator));
    return vclpy_head_reach(head, &self->cursor) == VCL_LOOP_GOES_ON ? next_item(self)
                                                                     : end_loop(self);
}

static PyObject *next_in_loop(PyObject *object) {
    loop *self = (loop *)object;
    if (self->has_left_hooks)
        return next_without_hooks(self);
    if (!self->site)
        return Py_TYPE(self->cursor.iterator)->tp_iternext(self->cursor.iterator);
    if (self->site->head && vclpy_loop_reach_head(self->site, &self->cursor) != VCL_LOOP_GOES_ON)
        return end_loop(self);
    if (!keeps_hooks(self)) {
        if (!vclpy_loop_go_plain())
            return NULL;
        self->has_left_hooks = self->site->head != NULL;
        return end_form(self->site->head ? Py_NewRef(self)
                                         : iterator_for_rest(self->cursor.iterator));
    }
    if (self->site->forecast.is_made && self->cursor.items)
        vclpy_forecast_note(&self->site->forecast,
                            (double)(self->cursor.length - self->cursor.position));
    if (!vclpy_expose(self->cursor.iterator, VCLPY_ITERATES))
        return NULL;
    PyObject *item = next_item(self);
    if (item && self->depth > 0)
        Py_SETREF(item, vclpy_unpacked(self->site, item, self->depth));
    return item;
}

static int traverse_loop(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(((loop *)self)->cursor.iterator);
    Py_VISIT(((loop *)self)->cursor.items);
    return 0;
}

static void dealloc_loop(PyObject *self) {
    PyObject_GC_UnTrack(self);
    Py_DECREF(((loop *)self)->cursor.iterator);
    Py_XDECREF(((loop *)self)->cursor.items);
    Py_XDECREF(((loop *)self)->site);
    PyObject_GC_Del(self);
    Py_DECREF(loop_type);
}

bool vclpy_start_iteration(void) {
    PyType_Slot slots[] = {{Py_tp_iter, PyObject_SelfIter},
                           {Py_tp_iternext, next_in_loop},
                           {Py_tp_traverse, traverse_loop},
                           {Py_tp_dealloc, dealloc_loop},
                           {0, NULL}};
    PyType_Spec spec = {"pyvcl._core.Loop", sizeof(loop), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_HAVE_GC,
                        slots};
    loop_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return loop_type != NULL;
}
