/* Python's operators on Arrays. */
#include "python/core.h"
#include "python/operands.h"
#include "routines/elementwise.h"
#include "routines/matmul.h"

/* NumPy's rule for when the other operand's reflected method gets the first try. */
static bool defers_to(PyObject *other) {
    PyObject *hook = PyObject_GetAttrString((PyObject *)Py_TYPE(other), "__array_ufunc__");
    if (!hook) {
        PyErr_Clear();
        return PyArray_GetPriority(other, NPY_SCALAR_PRIORITY) > NPY_PRIORITY;
    }
    bool opts_out = hook == Py_None;
    Py_DECREF(hook);
    return opts_out;
}

static const vcl_array *lone_element(PyObject *object, vcl_array *room) {
    if (vclpy_is_array(object))
        return vclpy_array(object)->base ? NULL : vclpy_array(object);
    int overflow = 0;
    if (PyFloat_CheckExact(object))
        vcl_array_of_value(room, VCL_FLOAT64, (vcl_scalar){.f64 = PyFloat_AS_DOUBLE(object)});
    else if (PyLong_CheckExact(object))
        vcl_weak_integer(PyLong_AsLongLongAndOverflow(object, &overflow), room);
    else
        return NULL;
    room->is_weak = true;
    return overflow ? NULL : room;
}

/* What we cannot hold goes through NumPy's function, which finds whoever can. */
static PyObject *apply(int op, PyObject *left, PyObject *right, PyObject *out) {
    vcl_array room, element;
    const vcl_array *a = op == VCLPY_MATMUL ? NULL : lone_element(left, &room);
    const vcl_array *b = a ? lone_element(right, &room) : NULL;
    if (b && vcl_map_lone_elements(op, a, b, &element))
        return vclpy_wrap(&element);
    PyObject *objects[] = {left, right, out};
    PyObject *result = vclpy_apply(op, objects, NULL, out);
    if (result != Py_NotImplemented || (vclpy_is_array(left) && defers_to(right)))
        return result;
    Py_DECREF(result);
    return PyObject_Vectorcall(vclpy_ufunc(op), objects, out ? 3 : 2, NULL);
}

static PyObject *apply_in_place(int op, PyObject *self, PyObject *other) {
    if (Py_REFCNT(other) == 1 && vclpy_is_array(other))
        vcl_matmul_mark_passing(vclpy_array(other));
    return apply(op, self, other, vclpy_array(self)->is_scalar ? NULL : self);
}

#define BINARY_OPERATOR(name, op)                                                                  \
    static PyObject *name(PyObject *left, PyObject *right) {                                       \
        return apply(op, left, right, NULL);                                                       \
    }                                                                                              \
    static PyObject *name##_in_place(PyObject *self, PyObject *other) {                            \
        return apply_in_place(op, self, other);                                                    \
    }

BINARY_OPERATOR(add, VCL_OP_ADD)
BINARY_OPERATOR(subtract, VCL_OP_SUBTRACT)
BINARY_OPERATOR(multiply, VCL_OP_MULTIPLY)
BINARY_OPERATOR(divide, VCL_OP_DIVIDE)
BINARY_OPERATOR(floor_divide, VCL_OP_FLOOR_DIVIDE)
BINARY_OPERATOR(modulo, VCL_OP_REMAINDER)
BINARY_OPERATOR(bitwise_and, VCL_OP_BITWISE_AND)
BINARY_OPERATOR(bitwise_or, VCL_OP_BITWISE_OR)
BINARY_OPERATOR(bitwise_xor, VCL_OP_BITWISE_XOR)
BINARY_OPERATOR(left_shift, VCL_OP_LEFT_SHIFT)
BINARY_OPERATOR(right_shift, VCL_OP_RIGHT_SHIFT)
BINARY_OPERATOR(matmul, VCLPY_MATMUL)

static bool repeats(PyObject *sequence, PyObject *count) {
    return (PyList_Check(sequence) || PyTuple_Check(sequence) || PyUnicode_Check(sequence) ||
            PyBytes_Check(sequence) || PyByteArray_Check(sequence)) &&
           vclpy_array(count)->is_scalar;
}

/* `[0] * n` repeats the list when n is a NumPy scalar. */
static PyObject *multiply_or_repeat(PyObject *left, PyObject *right) {
    if (repeats(left, right) || repeats(right, left))
        Py_RETURN_NOTIMPLEMENTED;
    return multiply(left, right);
}

static PyObject *power(PyObject *left, PyObject *right, PyObject *modulus) {
    return modulus == Py_None ? apply(VCL_OP_POW, left, right, NULL) : Py_NewRef(Py_NotImplemented);
}

static PyObject *power_in_place(PyObject *self, PyObject *other, PyObject *Py_UNUSED(modulus)) {
    return apply_in_place(VCL_OP_POW, self, other);
}

static PyObject *quotient_and_remainder(PyObject *left, PyObject *right) {
    PyObject *quotient = floor_divide(left, right);
    if (!quotient || quotient == Py_NotImplemented)
        return quotient;
    return Py_BuildValue("NN", quotient, modulo(left, right));
}

static PyObject *negative(PyObject *self) {
    return vclpy_apply(VCL_OP_NEGATIVE, &self, NULL, NULL);
}

static PyObject *positive(PyObject *self) {
    return vclpy_apply(VCL_OP_POSITIVE, &self, NULL, NULL);
}

static PyObject *absolute(PyObject *self) {
    return vclpy_apply(VCL_OP_ABS, &self, NULL, NULL);
}

static PyObject *invert(PyObject *self) {
    return vclpy_apply(VCL_OP_BITWISE_INVERT, &self, NULL, NULL);
}

/* Numbers are simply unequal to what they cannot be compared with, such as strings. NumPy says so
 * for each element. */
static PyObject *compare_unlike(PyObject *self, PyObject *other, int relation) {
    if (!PyArray_IsAnyScalar(other) && !PyArray_CheckExact(other))
        Py_RETURN_NOTIMPLEMENTED;
    PyObject *view = vclpy_share(vclpy_array(self), false);
    if (view)
        Py_SETREF(view, PyObject_RichCompare(view, other, relation));
    return view;
}

static PyObject *compare(PyObject *self, PyObject *other, int relation) {
    static const vcl_op ops[] = {
        [Py_LT] = VCL_OP_LESS,    [Py_LE] = VCL_OP_LESS_EQUAL,    [Py_EQ] = VCL_OP_EQUAL,
        [Py_GT] = VCL_OP_GREATER, [Py_GE] = VCL_OP_GREATER_EQUAL, [Py_NE] = VCL_OP_NOT_EQUAL,
    };
    PyObject *result = apply(ops[relation], self, other, NULL);
    if (!result && (relation == Py_EQ || relation == Py_NE) &&
        PyErr_ExceptionMatches(PyExc_TypeError)) {
        PyErr_Clear();
        return compare_unlike(self, other, relation);
    }
    return result;
}

const PyType_Slot vclpy_operator_slots[] = {
    {Py_nb_add, add},
    {Py_nb_inplace_add, add_in_place},
    {Py_nb_subtract, subtract},
    {Py_nb_inplace_subtract, subtract_in_place},
    {Py_nb_multiply, multiply_or_repeat},
    {Py_nb_inplace_multiply, multiply_in_place},
    {Py_nb_true_divide, divide},
    {Py_nb_inplace_true_divide, divide_in_place},
    {Py_nb_floor_divide, floor_divide},
    {Py_nb_inplace_floor_divide, floor_divide_in_place},
    {Py_nb_remainder, modulo},
    {Py_nb_inplace_remainder, modulo_in_place},
    {Py_nb_and, bitwise_and},
    {Py_nb_inplace_and, bitwise_and_in_place},
    {Py_nb_or, bitwise_or},
    {Py_nb_inplace_or, bitwise_or_in_place},
    {Py_nb_xor, bitwise_xor},
    {Py_nb_inplace_xor, bitwise_xor_in_place},
    {Py_nb_lshift, left_shift},
    {Py_nb_inplace_lshift, left_shift_in_place},
    {Py_nb_rshift, right_shift},
    {Py_nb_inplace_rshift, right_shift_in_place},
    {Py_nb_matrix_multiply, matmul},
    {Py_nb_inplace_matrix_multiply, matmul_in_place},
    {Py_nb_power, power},
    {Py_nb_inplace_power, power_in_place},
    {Py_nb_divmod, quotient_and_remainder},
    {Py_nb_negative, negative},
    {Py_nb_positive, positive},
    {Py_nb_absolute, absolute},
    {Py_nb_invert, invert},
    {Py_tp_richcompare, compare},
    {0, NULL},
};
