/* Random draws, whose arguments pyvcl/_random has read. */
#include "python/random/draws.h"

#include "backends/host/random/ziggurat.h"
#include "base/clock.h"
#include "base/numeric.h"
#include "base/threads.h"
#include "device/hooks.h"
#include "python/arguments.h"
#include "python/random/generator.h"
#include "routines/look_up.h"

/* Other threads can wait for the first, and a BLAS for the second. */
enum { MOST_WITH_THE_GIL = 2048, MOST_ON_LENT_THREADS = 1 << 24 };

static bool is_possible(const vcl_draw *draw, vcl_dtype dtype) {
    bool is_integer = vcl_dtype_is(dtype, VCL_KIND_INTEGER) && draw->span > 0;
    switch (draw->kind) {
    case VCL_DRAW_UNIFORM:
    case VCL_DRAW_NORMAL:
        return vcl_dtype_is(dtype, VCL_KIND_REAL) &&
               (draw->kind == VCL_DRAW_UNIFORM || vcl_ziggurat_is_learnt());
    case VCL_DRAW_INTEGERS: return is_integer;
    case VCL_DRAW_LEGACY_UNIFORM:
    case VCL_DRAW_LEGACY_NORMAL: return dtype == VCL_FLOAT64;
    case VCL_DRAW_LEGACY_INTEGERS:
        return is_integer && draw->item_size >= 4 && draw->span <= UINT32_MAX;
    default: return false;
    }
}

static bool fill(const vcl_draw *draw, vclpy_generator *generator, char *data, int64_t count) {
    vcl_settings settings;
    if (!vclpy_check(vcl_hooks.settings(&settings)) || !vclpy_generator_open(generator))
        return false;
    int threads = settings.target.threads ? settings.target.threads : vcl_threads_limit();
    bool may_borrow = count <= MOST_ON_LENT_THREADS && vcl_threads_are_lent();
    double start = vcl_clock_seconds();
    void *token = count > MOST_WITH_THE_GIL ? vcl_hooks.unlock() : NULL;
    vcl_status status = vcl_random_draw(draw, &generator->state, data, count, threads, may_borrow);
    vcl_hooks.lock(token);
    vcl_report report = {"random",
                         "host",
                         "simd",
                         start,
                         vcl_clock_seconds() - start,
                         count * draw->item_size,
                         false,
                         settings.target.origin.line};
    return vclpy_generator_close(generator, vclpy_check(status)) &&
           (!settings.is_profiling || vclpy_check(vcl_hooks.report(&report)));
}

static PyObject *draw(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *shape, *dtype_object, *device;
    int kind;
    unsigned long long least, span;
    double shift, scale;
    vclpy_generator generator = {0};
    vcl_dtype dtype;
    vcl_device *pin;
    if (!PyArg_ParseTuple(args, "(iOddKK)OOOO", &kind, &dtype_object, &shift, &scale, &least, &span,
                          &shape, &device, &generator.owner, &generator.lock) ||
        !vclpy_parse_dtype(dtype_object, &dtype) || !vclpy_parse_device(device, &pin))
        return NULL;
    generator.is_legacy = kind >= VCL_DRAW_LEGACY_UNIFORM;
    vcl_draw asked = {kind, (int)vcl_dtype_size(dtype), shift, scale, least, span};
    vcl_array result;
    vcl_array_begin(&result, dtype, pin);
    if (!vclpy_parse_shape(shape, &result.layout) ||
        !vclpy_check(vcl_layout_check_size(&result.layout, asked.item_size)))
        return NULL;
    int64_t count = vcl_array_size(&result);
    if (!is_possible(&asked, dtype) || count == 0)
        return PyErr_Format(vclpy_unsupported, "this draw is NumPy's");
    char *data;
    vcl_layout_pack(&result.layout);
    PyObject *array = vclpy_result(vcl_array_allocate_host(&result, &data), &result);
    if (array && !fill(&asked, &generator, data, count))
        Py_CLEAR(array);
    return array;
}

/* A table with the lower halves of some states in one row, and the upper in the next. */
static void tabulate(PyObject *table, int row, vcl_pcg64 first, uint64_t stride) {
    npy_intp count = PyArray_DIM((PyArrayObject *)table, 1);
    uint64_t *halves = PyArray_GETPTR2((PyArrayObject *)table, row, 0);
    vcl_pcg64_leap leap = vcl_pcg64_leap_of(first.increment, stride);
    for (npy_intp i = 0; i < count; i++, first.state = vcl_pcg64_after(first.state, leap)) {
        halves[i] = (uint64_t)first.state;
        halves[count + i] = (uint64_t)(first.state >> 64);
    }
}

static bool skip_and_tabulate(vclpy_generator *generator, int64_t count, bool takes_halves,
                              PyObject *rows, PyObject *columns) {
    vcl_random_state *state = &generator->state;
    if (takes_halves && state->has_half)
        return vclpy_decline("the draw begins in the middle of a word");
    vcl_uint128 increment = state->pcg.increment;
    tabulate(rows, 0, state->pcg, PyArray_DIM((PyArrayObject *)columns, 1));
    tabulate(columns, 0, (vcl_pcg64){VCL_PCG64_FACTOR, 0}, 1);
    tabulate(columns, 2, (vcl_pcg64){increment, increment}, 1);
    vcl_pcg64_skip(&state->pcg, takes_halves ? vcl_ceil_div(count, 2) : count);
    if (takes_halves) {
        state->has_half = (int)(count % 2);
        state->half = (uint32_t)(vcl_pcg64_word(state->pcg.state) >> 32);
    }
    return true;
}

static PyObject *skip_pcg64(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_ssize_t count, side;
    int takes_halves;
    vclpy_generator generator = {0};
    if (!PyArg_ParseTuple(args, "npnOO", &count, &takes_halves, &side, &generator.owner,
                          &generator.lock))
        return NULL;
    PyObject *rows = PyArray_SimpleNew(2, ((npy_intp[]){2, side}), NPY_UINT64);
    PyObject *columns = rows ? PyArray_SimpleNew(2, ((npy_intp[]){4, side}), NPY_UINT64) : NULL;
    PyObject *tables = columns ? PyTuple_Pack(2, rows, columns) : NULL;
    if (tables &&
        !(vclpy_generator_open(&generator) &&
          vclpy_generator_close(&generator,
                                skip_and_tabulate(&generator, count, takes_halves, rows, columns))))
        Py_CLEAR(tables);
    Py_XDECREF(rows);
    Py_XDECREF(columns);
    return tables;
}

static PyObject *look_up(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *table, *positions;
    vcl_array result;
    if (!PyArg_ParseTuple(args, "O!O!", vclpy_array_type, &table, vclpy_array_type, &positions))
        return NULL;
    return vclpy_result(vcl_look_up(vclpy_array(table), vclpy_array(positions), &result), &result);
}

static PyObject *learn_normals(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *wide, *narrow;
    if (!PyArg_ParseTuple(args, "O!O!", &PyLong_Type, &wide, &PyLong_Type, &narrow))
        return NULL;
    void *normal64 = PyLong_AsVoidPtr(wide), *normal32 = normal64 ? PyLong_AsVoidPtr(narrow) : NULL;
    if (!normal32)
        return PyErr_Format(PyExc_ValueError, "expected the addresses of two functions");
    vcl_ziggurat_learn(normal64, normal32);
    Py_RETURN_NONE;
}

PyMethodDef vclpy_random_functions[] = {
    {"draw", draw, METH_VARARGS, NULL},
    {"skip_pcg64", skip_pcg64, METH_VARARGS, NULL},
    {"look_up", look_up, METH_VARARGS, NULL},
    {"learn_normals", learn_normals, METH_VARARGS, NULL},
    {0},
};
