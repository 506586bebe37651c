#include "python/random/generator.h"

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

static bool read_wide(PyObject *dict, const char *name, vcl_uint128 *to) {
    unsigned long long low = 0, high = 0;
    PyObject *shift = read_field(dict, name, "K", &low) ? PyLong_FromLong(64) : NULL;
    PyObject *upper = shift ? PyNumber_Rshift(field(dict, name), shift) : NULL;
    bool is_read = upper && PyArg_Parse(upper, "K", &high);
    Py_XDECREF(shift);
    Py_XDECREF(upper);
    *to = (vcl_uint128)high << 64 | low;
    return is_read;
}

static bool read_pcg64(PyObject *dict, vcl_random_state *state) {
    PyObject *inner = field(dict, "state");
    return read_wide(inner, "state", &state->pcg.state) &&
           read_wide(inner, "inc", &state->pcg.increment) &&
           read_field(dict, "has_uint32", "i", &state->has_half) &&
           read_field(dict, "uinteger", "I", &state->half);
}

static bool read_twister(PyObject *dict, vcl_random_state *state) {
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

static bool write_pcg64(const vclpy_generator *self) {
    const vcl_random_state *state = &self->state;
    char digits[33];
    (void)snprintf(digits, sizeof digits, "%016llx%016llx",
                   (unsigned long long)(state->pcg.state >> 64),
                   (unsigned long long)state->pcg.state);
    return write_field(field(self->dict, "state"), "state", PyLong_FromString(digits, NULL, 16)) &&
           write_field(self->dict, "has_uint32", PyLong_FromLong(state->has_half)) &&
           write_field(self->dict, "uinteger", PyLong_FromUnsignedLong(state->half)) &&
           PyObject_SetAttrString(self->owner, "state", self->dict) == 0;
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
    PyObject *none = is_ready ? PyObject_CallMethod(self->owner, "set_state", "O", self->dict) : NULL;
    Py_XDECREF(none);
    return none != NULL;
}

bool vclpy_generator_open(vclpy_generator *self) {
    PyObject *taken = PyObject_CallMethod(self->lock, "acquire", NULL);
    if (!taken)
        return false;
    Py_DECREF(taken);
    self->dict = self->is_legacy ? PyObject_CallMethod(self->owner, "get_state", "O", Py_False)
                                 : PyObject_GetAttrString(self->owner, "state");
    if (self->dict && (self->is_legacy ? read_twister : read_pcg64)(self->dict, &self->state))
        return true;
    return vclpy_generator_close(self, false);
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
