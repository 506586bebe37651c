#include "python/accelerate/arrays.h"

#include <math.h>

#include "device/hooks.h"
#include "engine/evaluate.h"
#include "graph/pending.h"
#include "python/accelerate/barrier.h"
#include "python/accelerate/bursts.h"
#include "python/accelerate/lists.h"
#include "python/accelerate/native.h"
#include "python/accelerate/pace.h"
#include "python/accelerate/report.h"
#include "python/arguments.h"

static double size_of(PyObject *array) {
    return (double)PyArray_SIZE((PyArrayObject *)array);
}

/* Of the arrays from `first` on. Shapes that do not broadcast give something of the right order. */
static double broadcast_size(const vclpy_reach *reach, int first) {
    if (reach->count - first < 2)
        return first < reach->count ? size_of(reach->arrays[first]) : 1;
    double size = 1, largest = 0;
    for (int from_end = 1, longest = 1; longest > 0; from_end++) {
        npy_intp length = 1;
        longest = 0;
        for (int i = first; i < reach->count; i++) {
            PyArrayObject *array = (PyArrayObject *)reach->arrays[i];
            if (PyArray_NDIM(array) >= from_end) {
                npy_intp own = PyArray_DIM(array, PyArray_NDIM(array) - from_end);
                length = own > length ? own : length;
                longest = 1;
            }
            largest = from_end == 1 ? fmax(largest, size_of(reach->arrays[i])) : largest;
        }
        size *= (double)length;
    }
    return largest == 0 ? 0 : size;
}

static double count_in(PyObject *object) {
    double count = 1;
    if (PyTuple_CheckExact(object) || PyList_CheckExact(object)) {
        for (Py_ssize_t i = 0; i < Py_SIZE(object) && i < VCL_MAX_DIMS; i++)
            count *= count_in(PySequence_Fast_GET_ITEM(object, i));
        return count;
    }
    if (!PyLong_CheckExact(object) && !PyArray_IsScalar(object, Integer))
        return 0;
    count = (double)PyNumber_AsSsize_t(object, NULL);
    return fabs(count);
}

/* The picks, times what is left of the array once the axes that they index are taken away. */
static double picked_size(const vclpy_call *call, const vclpy_reach *reach) {
    PyArrayObject *array = (PyArrayObject *)call->args[0];
    PyObject *key = call->args[1];
    bool is_tuple = PyTuple_CheckExact(key);
    double rest = size_of(call->args[0]), picks = 1;
    int axis = 0, end = 1;
    for (Py_ssize_t i = 0; i < (is_tuple ? PyTuple_GET_SIZE(key) : 1); i++) {
        PyObject *term = is_tuple ? PyTuple_GET_ITEM(key, i) : key;
        bool is_array = vclpy_is_any_ndarray(term);
        int axes = is_array && PyArray_ISBOOL((PyArrayObject *)term)
                       ? PyArray_NDIM((PyArrayObject *)term)
                       : term != Py_None;
        if (term == Py_Ellipsis)
            axes = PyArray_NDIM(array) - (int)(is_tuple ? PyTuple_GET_SIZE(key) : 1) + 1;
        for (; axes > 0 && axis < PyArray_NDIM(array); axes--, axis++)
            if (!PySlice_Check(term) && term != Py_Ellipsis)
                rest /= fmax((double)PyArray_DIM(array, axis), 1);
        picks *= PyList_CheckExact(term) ? (double)PyList_GET_SIZE(term) : 1;
        end += is_array;
    }
    vclpy_reach indices = {.count = end < reach->count ? end : reach->count};
    memcpy((void *)indices.arrays, (void *)reach->arrays, indices.count * sizeof(PyObject *));
    return rest * fmax(picks, broadcast_size(&indices, 1));
}

/* Reading and setting a generator's state is dear, so a draw has to be larger than other work. */
static double drawn_size(const vclpy_call *call, vclpy_sizing sizing) {
    enum { TIMES_LARGER = 4 };
    double size = 1;
    if (sizing == VCLPY_SIZE_LENGTHS) {
        for (Py_ssize_t i = 1; i < call->count; i++)
            size *= count_in(call->args[i]);
    } else {
        Py_ssize_t at = sizing == VCLPY_SIZE_FIRST ? 1 : 3;
        PyObject *given = at < call->count ? call->args[at] : vclpy_call_keyword(call, "size");
        size = given ? count_in(given) : 1;
    }
    return size < TIMES_LARGER * (double)vclpy_large ? 1 : size;
}

/* In elements. */
static double size_of_work(const vclpy_call *call, const vclpy_model *model,
                           const vclpy_reach *reach) {
    if (model->sizing == VCLPY_SIZE_INDEX)
        return picked_size(call, reach);
    if (model->sizing >= VCLPY_SIZE_LENGTHS)
        return fmax(drawn_size(call, model->sizing), broadcast_size(reach, 0));
    double size = broadcast_size(reach, 0), product = 1;
    for (int i = 0; model->sizing == VCLPY_SIZE_OUTER && i < reach->count; i++)
        product *= size_of(reach->arrays[i]);
    for (Py_ssize_t i = 0; model->sizing == VCLPY_SIZE_SHAPE && i < vclpy_call_length(call); i++)
        product = fmax(product, count_in(call->args[i]));
    return fmax(size, product);
}

/* Whether NumPy could use the array only at a cost: its bytes are not there, or they are part of a
 * large array whose work should go on in the engine. */
static bool is_held(PyObject *array, bool written) {
    if (!vclpy_is_deferred(array))
        return vclpy_loans_hold((PyArrayObject *)array, written);
    const vcl_array *contents = vclpy_deferred_contents(array);
    return contents->base->node->size >= vclpy_large || !vcl_array_readable(contents);
}

static bool is_on_device(const vclpy_reach *reach) {
    vcl_settings settings;
    if (vcl_hooks.settings(&settings) != VCL_OK ||
        (settings.target.device && settings.target.device->index != 0))
        return true;
    for (int i = 0; i < reach->count; i++)
        if (vclpy_is_deferred(reach->arrays[i]) &&
            vcl_pending_find_holder(vclpy_deferred_contents(reach->arrays[i])->base->node))
            return true;
    return false;
}

/* A dtype that the engine lacks; or `out=...`, which NumPy drops before it asks us. */
static bool has_foreign_option(const vclpy_call *call) {
    vcl_dtype dtype;
    for (Py_ssize_t i = vclpy_call_length(call) - 1; i >= 0; i--) {
        PyObject *given = call->args[i];
        if (Py_IS_TYPE(given, &PyLongLongArrType_Type) ||
            Py_IS_TYPE(given, &PyULongLongArrType_Type))
            return true;
        if (PyArray_DescrCheck(given) ? !vclpy_exact_dtype_of((PyArray_Descr *)given, &dtype)
                                      : given == Py_Ellipsis && i >= call->count)
            return true;
    }
    return false;
}

static PyObject *memory_of(PyObject *array) {
    while (PyArray_BASE((PyArrayObject *)array) &&
           vclpy_is_any_ndarray(PyArray_BASE((PyArrayObject *)array)))
        array = PyArray_BASE((PyArrayObject *)array);
    return array;
}

/* NumPy assigns to a vector in order, with no temporary, even if the source overlaps it with
 * another stride. */
static bool may_overwrite_its_source(const vclpy_model *model, const vclpy_reach *reach) {
    if (!model->writes_all || model->name || reach->count != 2 || !reach->written[0])
        return false;
    PyArrayObject *to = (PyArrayObject *)reach->arrays[0],
                  *from = (PyArrayObject *)reach->arrays[1];
    return PyArray_NDIM(to) == 1 && PyArray_NDIM(from) > 0 &&
           PyArray_STRIDE(to, 0) != PyArray_STRIDE(from, PyArray_NDIM(from) - 1) &&
           (PyArray_STRIDE(to, 0) < 0) == (PyArray_STRIDE(from, PyArray_NDIM(from) - 1) < 0) &&
           memory_of(reach->arrays[0]) == memory_of(reach->arrays[1]);
}

/* Empty arrays are where NumPy has its special cases and warnings. */
static bool suits_the_engine(const vclpy_call *call, const vclpy_model *model,
                             const vclpy_reach *reach, double size) {
    bool is_worth_it = size >= (double)vclpy_large;
    for (int i = 0; i < reach->count; i++) {
        PyObject *array = reach->arrays[i];
        if (size_of(array) == 0 || vclpy_is_long_long(PyArray_DESCR((PyArrayObject *)array)) ||
            (Py_IS_TYPE(array, (PyTypeObject *)vclpy_front.memmap) && !model->takes_memmap))
            return false;
        is_worth_it = is_worth_it || is_held(array, reach->written[i]);
    }
    bool is_searched = model->searches && reach->count == 1 && PyArray_Check(reach->arrays[0]) &&
                       PyArray_ISBOOL((PyArrayObject *)reach->arrays[0]) &&
                       PyArray_ISONESEGMENT((PyArrayObject *)reach->arrays[0]) &&
                       call->count == 1 && !call->keywords && !is_held(reach->arrays[0], false);
    return is_worth_it && !may_overwrite_its_source(model, reach) &&
           (!(model->only_on_device || is_searched) || is_on_device(reach));
}

static int64_t bytes_of(const vclpy_reach *reach, PyObject *result) {
    int64_t bytes = result && PyArray_Check(result) ? PyArray_NBYTES((PyArrayObject *)result) : 0;
    for (int i = 0; i < reach->count; i++)
        bytes += PyArray_NBYTES((PyArrayObject *)reach->arrays[i]);
    return bytes;
}

/* A view costs nothing, so it is not worth a line in a profile. */
static bool is_large_result(PyObject *result) {
    return PyArray_Check(result) && size_of(result) >= (double)vclpy_large &&
           !PyArray_BASE((PyArrayObject *)result);
}

/* Only of a function that we have too is it known that a small call allocates little. */
static PyObject *leave_to_numpy(const vclpy_call *call, const vclpy_model *model,
                                const vclpy_reach *reach, double size) {
    vclpy_report report = vclpy_report_begin();
    bool may_allocate = size >= (double)vclpy_large || !model->is_native;
    bool is_large = size >= (double)vclpy_large && reach->count > 0;
    if (!vclpy_reach_finish(reach) || (may_allocate && !vclpy_make_way()))
        return NULL;
    vclpy_report_start_clock(&report);
    PyObject *result = vclpy_call_directly(call);
    if (result && !(is_large || (report.is_wanted && is_large_result(result))
                        ? vclpy_report_numpy(&report, call, bytes_of(reach, result))
                        : vclpy_report_barrier(&report, call->callee)))
        Py_CLEAR(result);
    return result;
}

/* PYVCL_FALLBACK can have a call that pyvcl lacks warn or raise. */
static bool may_fall_back(const vclpy_call *call) {
    const char *policy = getenv("PYVCL_FALLBACK");
    if (!policy || !*policy)
        return true;
    PyObject *none = PyObject_CallFunctionObjArgs(vclpy_front.object_to, call->callee,
                                                  call->count ? call->args[0] : Py_None, NULL);
    Py_XDECREF(none);
    return none != NULL;
}

/* Steals the result. */
static PyObject *view_if_numpy_would(const vclpy_call *call, const vclpy_model *model,
                                     PyObject *result) {
    if (!vclpy_is_deferred(result) || PyArray_BASE((PyArrayObject *)result))
        return result;
    PyObject *answer =
        PyObject_Vectorcall(model->gives_view, call->args, (size_t)call->count, call->keywords);
    Py_XDECREF(answer);
    if (!answer)
        Py_CLEAR(result);
    return answer == Py_True ? vclpy_deferred_as_view(result) : result;
}

static PyObject *call_engine(const vclpy_call *call, const vclpy_model *model,
                             const vclpy_reach *reach, double size) {
    PyObject *result = NULL;
    bool is_large = size >= (double)vclpy_large;
    vclpy_outcome outcome = vclpy_call_native(call, model, reach, &result);
    if (outcome == VCLPY_COMPUTED && is_large)
        vclpy_pace_note_work((int64_t)fmin(size, 0x1p40));
    else if (outcome == VCLPY_COMPUTED)
        vclpy_pace_note_small_task();
    if (outcome <= VCLPY_VIEWED)
        return result && model->gives_view ? view_if_numpy_would(call, model, result) : result;
    if (is_large && reach->count > 0 && outcome == VCLPY_DECLINED && !may_fall_back(call))
        return NULL;
    return leave_to_numpy(call, model, reach, size);
}

static PyObject *choose_and_call(const vclpy_call *call, const vclpy_model *model,
                                 const vclpy_reach *reach) {
    double size = size_of_work(call, model, reach);
    bool is_large = size >= (double)vclpy_large;
    if (is_large)
        vclpy_loans_sweep();
    if (!model->is_native || !suits_the_engine(call, model, reach, size) ||
        has_foreign_option(call)) {
        if (is_large && reach->count > 0 && !model->is_native && !may_fall_back(call))
            return NULL;
        return leave_to_numpy(call, model, reach, size);
    }
    bool takes_numpy = !model->only_views && vclpy_burst_takes_numpy(call, reach, size);
    double start = vclpy_burst_start_clock();
    PyObject *result = takes_numpy ? leave_to_numpy(call, model, reach, size)
                                   : call_engine(call, model, reach, size);
    vclpy_burst_stop_clock(start);
    return result;
}

static PyObject *reach_and_call(const vclpy_call *call, const vclpy_model *model) {
    vclpy_reach reach;
    vclpy_reach_begin(&reach);
    vclpy_reach_add_call(&reach, call, model->uses);
    PyObject *result = reach.is_foreign ? vclpy_call_foreign(call, VCLPY_KEEP_LOCALS)
                                        : choose_and_call(call, model, &reach);
    vclpy_reach_end(&reach);
    return result;
}

PyObject *vclpy_call_numpy(const vclpy_call *call, const vclpy_model *model) {
    enum { MOST_ARGUMENTS = 4 };
    int at = model->uses[1] == VCLPY_INDEXES ? 1 : model->uses[2] == VCLPY_INDEXES ? 2 : 0;
    if (!at || at >= call->count || call->count > MOST_ARGUMENTS || call->keywords ||
        !vclpy_is_any_ndarray(call->args[at - 1]))
        return reach_and_call(call, model);
    PyObject *args[MOST_ARGUMENTS];
    memcpy((void *)args, (const void *)call->args, (size_t)call->count * sizeof *args);
    if (!(args[at] = vclpy_with_index_arrays(args[at])))
        return NULL;
    PyObject *result =
        reach_and_call(&(vclpy_call){call->site, call->callee, args, call->count, NULL}, model);
    Py_DECREF(args[at]);
    return result;
}
