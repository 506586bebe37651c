#include "python/loops/appended.h"

#include "base/alloc.h"

enum { MOST_NUMBERS = 4096 };

struct vclpy_appended_number {
    int list, type; /* Their numbers in the version's tables. */
    vcl_word value[2];
};

static bool is_nan(PyObject *object) {
    return PyFloat_CheckExact(object) && isnan(PyFloat_AS_DOUBLE(object));
}

/* A list finds a NaN by its identity, which a number in C has lost. */
bool vclpy_appended_fit(const vclpy_bound *bound) {
    const vclpy_input *inputs = bound->version->inputs;
    for (int i = 0; i < bound->version->input_count; i++) {
        for (int k = 0; inputs[i].form == VCLPY_GROWN && k < bound->version->input_count; k++) {
            PyObject *other = PyList_GET_ITEM(bound->objects, k);
            if (is_nan(other) ||
                (inputs[k].form == VCLPY_TUPLE && other == PyList_GET_ITEM(bound->objects, i)))
                return false;
        }
    }
    return true;
}

bool vclpy_appended_add(vclpy_appended *self, int list, int type, const vcl_word value[2]) {
    if (!self->numbers || self->count == MOST_NUMBERS)
        return false;
    self->numbers[self->count++] = (struct vclpy_appended_number){list, type, {value[0], value[1]}};
    return true;
}

static bool hand_over(vclpy_appended *self, const vclpy_bound *bound) {
    bool is_done = true;
    for (int i = 0; is_done && i < self->count; i++) {
        const struct vclpy_appended_number *each = &self->numbers[i];
        PyObject *number = vclpy_box_scalar(bound->version->types[each->type].object, each->value);
        is_done = number && PyList_Append(PyList_GET_ITEM(bound->objects, each->list), number) == 0;
        Py_XDECREF(number);
    }
    self->count = 0;
    return is_done;
}

bool vclpy_appended_flush(vclpy_appended *self, const vclpy_bound *bound) {
    if (!self->numbers)
        self->numbers = vcl_alloc(MOST_NUMBERS * sizeof *self->numbers);
    return self->numbers ? hand_over(self, bound) : PyErr_NoMemory() != NULL;
}

bool vclpy_appended_end(vclpy_appended *self, const vclpy_bound *bound) {
    bool is_done = hand_over(self, bound);
    free(self->numbers);
    return is_done;
}
