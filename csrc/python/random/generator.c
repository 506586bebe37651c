#include "python/random/generator.h"

#include <numpy/random/bitgen.h>

/* NumPy's pcg64_state. Its public dict will not do: arithmetic on Python's long integers runs
 * signal handlers. The layout is private, so pointers are checked here, and values by a trial draw.
 */
struct vclpy_pcg64_fields {
    void *pcg;
    int has_half;
    uint32_t half;
};

static bool lies_in(PyObject *owner, const void *part, size_t bytes) {
    uintptr_t offset = (uintptr_t)part - (uintptr_t)owner, size = Py_TYPE(owner)->tp_basicsize;
    return offset < size && offset + bytes <= size;
}

static bool read_pcg64(vclpy_generator *self) {
    PyObject *capsule = PyObject_GetAttrString(self->owner, "capsule");
    const bitgen_t *bits = capsule ? PyCapsule_GetPointer(capsule, "BitGenerator") : NULL;
    Py_XDECREF(capsule);
    if (!bits)
        return false;
    self->fields = bits->state;
    if (!lies_in(self->owner, self->fields, sizeof *self->fields) ||
        !lies_in(self->owner, self->fields->pcg, sizeof(vcl_pcg64)))
        return vclpy_decline("the generator's state is not one of PCG64");
    memcpy(&self->state.pcg, self->fields->pcg, sizeof(vcl_pcg64));
    self->state.has_half = self->fields->has_half;
    self->state.half = self->fields->half;
    return true;
}

static bool write_pcg64(const vclpy_generator *self) {
    memcpy(self->fields->pcg, &self->state.pcg, sizeof(vcl_pcg64));
    self->fields->has_half = self->state.has_half;
    self->fields->half = self->state.half;
    return true;
}

/* Borrowed. */
static PyObject *field(PyObject *dict, const char *name) {
    PyObject *value = dict && PyDict_Check(dict) ? PyDict_GetItemString(dict, name) : NULL;
    if (!value && !PyErr_Occurred())
        PyErr_Format(vclpy_unsupported, "the generator's state has no %s", name);
    return value;
}

static bool read_field(PyObject *dict, const char *name, const char *format, void *to) {
    PyObject *value = field(dict, name);
    return value && PyArg_Parse(value, format, to);
}

static bool read_twister(vclpy_generator *self) {
    vcl_random_state *state = &self->state;
    PyObject *dict = self->dict = PyObject_CallMethod(self->owner, "get_state", "O", Py_False);
    PyObject *inner = field(dict, "state");
    PyArrayObject *key = (PyArrayObject *)field(inner, "key");
    if (!key || !read_field(inner, "pos", "i", &state->position) ||
        !read_field(dict, "has_gauss", "i", &state->has_normal) ||
        !read_field(dict, "gauss", "d", &state->normal))
        return false;
    if (!PyArray_Check(key) || !PyArray_ISCARRAY_RO(key) || PyArray_TYPE(key) != NPY_UINT32 ||
        PyArray_SIZE(key) != VCL_TWISTER_WORDS || state->position < 0 ||
        state->position > VCL_TWISTER_WORDS)
        return vclpy_decline("the generator's state is not one of MT19937");
    memcpy(state->key, PyArray_DATA(key), sizeof state->key);
    return true;
}

/* Takes over `value`. */
static bool write_field(PyObject *dict, const char *name, PyObject *value) {
    bool is_written = value && PyDict_SetItemString(dict, name, value) == 0;
    Py_XDECREF(value);
    return is_written;
}

/* NumPy reads the key item by item, which is quicker from a list. */
static bool write_twister(const vclpy_generator *self) {
    const vcl_random_state *state = &self->state;
    PyObject *inner = field(self->dict, "state");
    PyArrayObject *key = (PyArrayObject *)field(inner, "key");
    memcpy(PyArray_DATA(key), state->key, sizeof state->key);
    bool is_ready = write_field(inner, "key", PyArray_ToList(key)) &&
                    write_field(inner, "pos", PyLong_FromLong(state->position)) &&
                    write_field(self->dict, "has_gauss", PyLong_FromLong(state->has_normal)) &&
                    write_field(self->dict, "gauss", PyFloat_FromDouble(state->normal));
    PyObject *none =
        is_ready ? PyObject_CallMethod(self->owner, "set_state", "O", self->dict) : NULL;
    Py_XDECREF(none);
    return none != NULL;
}

bool vclpy_generator_open(vclpy_generator *self) {
    PyObject *taken = PyObject_CallMethod(self->lock, "acquire", NULL);
    if (!taken)
        return false;
    Py_DECREF(taken);
    return (self->is_legacy ? read_twister : read_pcg64)(self) ||
           vclpy_generator_close(self, false);
}

bool vclpy_generator_close(vclpy_generator *self, bool is_changed) {
    if (is_changed)
        (self->is_legacy ? write_twister : write_pcg64)(self);
    Py_CLEAR(self->dict);
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    Py_XDECREF(PyObject_CallMethod(self->lock, "release", NULL));
    if (type)
        PyErr_Restore(type, value, traceback);
    return !PyErr_Occurred();
}
