#include "python/loops/draws.h"

#include <math.h>

#include "base/alloc.h"

static struct {
    uint64_t (*bounded)(bitgen_t *bits, uint64_t least, uint64_t most, uint64_t mask, bool masks);
    double (*normal)(bitgen_t *bits), (*exponential)(bitgen_t *bits);
    Py_ssize_t has_normal_offset, normal_offset; /* In a RandomState. */
} numpy;

/* The state. Its layout is private, so pointers are checked here, and values by a trial. */

static bool add_field(vclpy_draws *self, PyObject *owner, void *at, size_t bytes) {
    uintptr_t offset = (uintptr_t)at - (uintptr_t)owner, size = Py_TYPE(owner)->tp_basicsize;
    self->fields[self->field_count].at = at;
    self->fields[self->field_count++].bytes = bytes;
    return (offset < size && offset + bytes <= size) ||
           vclpy_refuse(vclpy_unsupported, "the generator's state is not where it was");
}

static bool find_twister(vclpy_draws *self, PyObject *generator, PyObject *source) {
    self->words = self->bits->state;
    self->has_earlier_words = false;
    self->has_normal = (int *)((char *)generator + numpy.has_normal_offset);
    self->normal = (double *)((char *)generator + numpy.normal_offset);
    return add_field(self, source, self->words + VCLPY_TWISTER_WORDS, sizeof(int)) &&
           add_field(self, generator, self->has_normal, sizeof(int)) &&
           add_field(self, generator, self->normal, sizeof(double));
}

/* A pointer to its 128 bits, and then the half of a word that it may have kept. */
static bool find_pcg64(vclpy_draws *self, PyObject *source) {
    void **state = self->bits->state;
    return add_field(self, source, (void *)(state + 1), 8) && add_field(self, source, *state, 16);
}

static bool open_generator(vclpy_draws *self, PyObject *generator, PyObject *source,
                           bool is_legacy) {
    PyObject *capsule = PyObject_GetAttr(source, VCLPY_NAME("capsule"));
    self->bits = capsule ? PyCapsule_GetPointer(capsule, "BitGenerator") : NULL;
    Py_XDECREF(capsule);
    self->words = NULL;
    self->field_count = 0;
    return self->bits &&
           (is_legacy ? find_twister(self, generator, source) : find_pcg64(self, source)) &&
           (self->lock = PyObject_GetAttr(source, VCLPY_NAME("lock"))) && vclpy_draws_lock(self);
}

static bool is_source(const vclpy_input *input) {
    return input->form == VCLPY_PCG64 || input->form == VCLPY_TWISTER;
}

bool vclpy_draws_fit(const vclpy_bound *bound) {
    PyObject *generator = NULL;
    for (int i = 0; i < bound->version->input_count; i++) {
        const vclpy_input *input = &bound->version->inputs[i];
        PyObject *own = is_source(input) ? PyList_GET_ITEM(bound->objects, input->parent) : NULL;
        if (own && generator && own != generator)
            return false;
        generator = own ? own : generator;
    }
    return true;
}

bool vclpy_draws_open(vclpy_draws *self, const vclpy_bound *bound) {
    self->bits = NULL;
    self->lock = NULL;
    self->is_locked = false;
    for (int i = 0; i < bound->version->input_count; i++) {
        const vclpy_input *input = &bound->version->inputs[i];
        if (is_source(input))
            return open_generator(self, PyList_GET_ITEM(bound->objects, input->parent),
                                  PyList_GET_ITEM(bound->objects, i), input->form == VCLPY_TWISTER);
    }
    return true;
}

void vclpy_draws_close(vclpy_draws *self) {
    vclpy_draws_unlock(self);
    Py_CLEAR(self->lock);
}

bool vclpy_draws_lock(vclpy_draws *self) {
    if (!self->lock)
        return true;
    PyObject *answer = PyObject_CallMethodNoArgs(self->lock, VCLPY_NAME("acquire"));
    Py_XDECREF(answer);
    return self->is_locked = answer != NULL;
}

void vclpy_draws_unlock(vclpy_draws *self) {
    if (!self->is_locked)
        return;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    Py_XDECREF(PyObject_CallMethodNoArgs(self->lock, VCLPY_NAME("release")));
    PyErr_Restore(type, value, traceback);
    self->is_locked = false;
}

/* Drawing */

static inline void save_field(vclpy_draws *self, int i, size_t bytes) {
    memcpy(self->fields[i].before, self->fields[i].at, bytes);
}

/* The twister's words change only once they are used up, so one copy serves until then.
 * Two of them show whether they have. */
static inline void remember(vclpy_draws *self, int *has_drawn) {
    if (!*has_drawn && self->words) {
        save_field(self, 0, sizeof(int));
        save_field(self, 1, sizeof(int));
        save_field(self, 2, sizeof(double));
        self->has_earlier_words = self->has_earlier_words &&
                                  self->earlier_words[0] == self->words[0] &&
                                  self->earlier_words[1] == self->words[1];
    } else if (!*has_drawn) {
        save_field(self, 0, 8);
        save_field(self, 1, 16);
    }
    *has_drawn = true;
    if (self->words && !self->has_earlier_words) {
        memcpy(self->earlier_words, self->words, sizeof self->earlier_words);
        self->has_earlier_words = true;
    }
}

void vclpy_draws_take_back(vclpy_draws *self) {
    for (int i = 0; i < self->field_count; i++)
        memcpy(self->fields[i].at, self->fields[i].before, self->fields[i].bytes);
    if (self->words)
        memcpy(self->words, self->earlier_words, sizeof self->earlier_words);
}

static double uniform(const vclpy_draws *self) {
    return self->bits->next_double(self->bits->state);
}

/* The polar method, which makes two. */
static double legacy_normal(vclpy_draws *self) {
    double x = *self->normal, y, square;
    if (*self->has_normal) {
        *self->has_normal = false;
        *self->normal = 0;
        return x;
    }
    do {
        x = 2 * uniform(self) - 1;
        y = 2 * uniform(self) - 1;
        square = x * x + y * y;
    } while (square >= 1 || square == 0);
    double scale = sqrt(-2 * log(square) / square);
    *self->normal = scale * x;
    *self->has_normal = true;
    return scale * y;
}

double vclpy_draw_real(vclpy_draws *self, int *has_drawn, vcl_distribution distribution) {
    remember(self, has_drawn);
    switch (distribution) {
    case VCL_LOOP_NORMAL: return self->words ? legacy_normal(self) : numpy.normal(self->bits);
    case VCL_LOOP_EXPONENTIAL:
        return self->words ? -log(1 - uniform(self)) : numpy.exponential(self->bits);
    default: return uniform(self);
    }
}

uint64_t vclpy_draw_integer(vclpy_draws *self, int *has_drawn, uint64_t most) {
    remember(self, has_drawn);
    uint64_t mask = most ? UINT64_MAX >> __builtin_clzll(most) : 0;
    return numpy.bounded(self->bits, 0, most, mask, self->words != NULL);
}

/* For the translator */

static PyObject *use_distributions(PyObject *Py_UNUSED(module), PyObject *args) {
    _Static_assert(sizeof numpy.bounded == sizeof(Py_ssize_t), "an address is read as a size");
    if (!PyArg_ParseTuple(args, "nnnnn", &numpy.bounded, &numpy.normal, &numpy.exponential,
                          &numpy.has_normal_offset, &numpy.normal_offset))
        return NULL;
    Py_RETURN_NONE;
}

/* The draws that it takes back use up the twister's words. */
static PyObject *try_draws(PyObject *Py_UNUSED(module), PyObject *args) {
    enum { WASTED = 401 };
    PyObject *generator, *source, *drawn = NULL;
    int is_legacy, has_drawn = false;
    unsigned long long most;
    if (!PyArg_ParseTuple(args, "OOpK", &generator, &source, &is_legacy, &most))
        return NULL;
    vclpy_draws *self = vcl_alloc_zeroed(sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    if (open_generator(self, generator, source, is_legacy)) {
        for (int i = 0; i < WASTED; i++)
            vclpy_draw_real(self, &has_drawn, VCL_LOOP_NORMAL);
        vclpy_draw_integer(self, &has_drawn, most);
        vclpy_draws_take_back(self);
        double reals[3];
        for (int i = 0; i < 3; i++)
            reals[i] = vclpy_draw_real(self, &has_drawn, i);
        drawn = Py_BuildValue("dddK", reals[0], reals[1], reals[2],
                              (unsigned long long)vclpy_draw_integer(self, &has_drawn, most));
    }
    vclpy_draws_close(self);
    free(self);
    return drawn;
}

PyMethodDef vclpy_loop_draw_functions[] = {
    {"use_distributions", use_distributions, METH_VARARGS, NULL},
    {"try_loop_draws", try_draws, METH_VARARGS, NULL},
    {0},
};
