/* Random draws, whose arguments pyvcl/_random has read. */
#include "python/random/draws.h"

#include "backends/host/host.h"
#include "backends/host/random/ziggurat.h"
#include "base/clock.h"
#include "base/threads.h"
#include "device/hooks.h"
#include "python/arguments.h"
#include "python/random/generator.h"
#include "routines/random.h"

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

static bool is_same(const vcl_random_state *a, const vcl_random_state *b) {
    return a->pcg.state == b->pcg.state && a->pcg.increment == b->pcg.increment &&
           a->has_half == b->has_half && a->half == b->half;
}

/* The engine may run the user's code, so it works without the generator's lock. NULL with no
 * exception if the host has to draw, as when anybody else has drawn meanwhile. The state is written
 * last, since NumPy makes the draw again after a failure. */
static PyObject *record_normals(const vcl_draw *draw, vclpy_generator *generator,
                                vcl_array result) {
    if (!vclpy_generator_open(generator) || !vclpy_generator_close(generator, false))
        return NULL;
    vcl_random_state before = generator->state, after = before;
    if (!vclpy_check(vcl_random_record_normals(draw, &after, &result)) || !result.base)
        return NULL;
    PyObject *array = vclpy_result(VCL_OK, &result);
    bool is_open = array && vclpy_generator_open(generator);
    bool is_ours = is_open && is_same(&generator->state, &before);
    generator->state = after;
    if (!(is_open && vclpy_generator_close(generator, is_ours) && is_ours))
        Py_CLEAR(array);
    return array;
}

/* The numbers are taken from the generator first, so that nobody else can come between. After a
 * failure they are given back, for NumPy to draw, unless somebody has drawn since. */
static PyObject *record_uniforms(const vcl_draw *draw, vclpy_generator *generator,
                                 vcl_array result) {
    int64_t count = vcl_array_size(&result), size = draw->item_size;
    if (count > vcl_host_device()->memory_bytes / size)
        return PyErr_Format(vclpy_unsupported, "NumPy is to say that there is no room");
    if (!vclpy_generator_open(generator))
        return NULL;
    vcl_random_state before = generator->state;
    vcl_random_advance(&generator->state, vcl_random_first_unit(&before, size) + count, size);
    PyObject *array =
        vclpy_generator_close(generator, true)
            ? vclpy_result(vcl_random_record_uniforms(draw, &before, &result), &result)
            : NULL;
    if (array)
        return array;
    vcl_random_state after = generator->state;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (vclpy_generator_open(generator)) {
        bool is_ours = is_same(&generator->state, &after);
        generator->state = before;
        vclpy_generator_close(generator, is_ours);
    }
    PyErr_Restore(type, value, traceback);
    return NULL;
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
    vcl_layout_pack(&result.layout);
    if (asked.kind == VCL_DRAW_UNIFORM)
        return record_uniforms(&asked, &generator, result);
    bool may_leave;
    if (!vclpy_check(vcl_random_may_leave_host(&asked, &result, &may_leave)))
        return NULL;
    PyObject *array = may_leave ? record_normals(&asked, &generator, result) : NULL;
    if (array || PyErr_Occurred())
        return array;
    char *data;
    array = vclpy_result(vcl_array_allocate_host(&result, &data), &result);
    if (array && !fill(&asked, &generator, data, count))
        Py_CLEAR(array);
    return array;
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
    {"learn_normals", learn_normals, METH_VARARGS, NULL},
    {0},
};
