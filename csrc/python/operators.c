/* Python's operators on Arrays. */
#include "python/arguments.h"
#include "python/operands.h"
#include "routines/elementwise.h"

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

/* `name` is that of the special method, without underscores. */
static PyObject *or_hand_over(PyObject *result, const char *name, PyObject *left, PyObject *right) {
    if (result != Py_NotImplemented || !vclpy_hooks.operator)
        return result;
    Py_DECREF(result);
    return PyObject_CallFunction(vclpy_hooks.operator, "sOO", name, left, right);
}

static PyObject *apply(int op, PyObject *left, PyObject *right, PyObject *out) {
    vcl_array room, element;
    const vcl_array *a = op == VCLPY_MATMUL ? NULL : lone_element(left, &room);
    const vcl_array *b = a ? lone_element(right, &room) : NULL;
    if (b && vcl_map_lone_elements(op, a, b, &element))
        return vclpy_wrap(&element);
    return vclpy_apply(op, (PyObject *[]){left, right}, NULL, out);
}

/* A scalar cannot be changed, so Python goes on to the plain operator and rebinds the name. */
static PyObject *apply_in_place(int op, const char *name, PyObject *self, PyObject *other) {
    if (vclpy_array(self)->is_scalar)
        Py_RETURN_NOTIMPLEMENTED;
    if (vclpy_is_array(other) && vclpy_is_temporary(other, 0))
        vcl_array_mark_passing(vclpy_array(other));
    return or_hand_over(apply(op, self, other, self), name, self, other);
}

#define BINARY_OPERATOR(function, op, name)                                                        \
    static PyObject *function(PyObject *left, PyObject *right) {                                   \
        return or_hand_over(apply(op, left, right, NULL), name, left, right);                      \
    }                                                                                              \
    static PyObject *function##_in_place(PyObject *self, PyObject *other) {                        \
        return apply_in_place(op, "i" name, self, other);                                          \
    }

BINARY_OPERATOR(add, VCL_OP_ADD, "add")
BINARY_OPERATOR(subtract, VCL_OP_SUBTRACT, "sub")
BINARY_OPERATOR(multiply, VCL_OP_MULTIPLY, "mul")
BINARY_OPERATOR(divide, VCL_OP_DIVIDE, "truediv")
BINARY_OPERATOR(floor_divide, VCL_OP_FLOOR_DIVIDE, "floordiv")
BINARY_OPERATOR(modulo, VCL_OP_REMAINDER, "mod")
BINARY_OPERATOR(bitwise_and, VCL_OP_BITWISE_AND, "and")
BINARY_OPERATOR(bitwise_or, VCL_OP_BITWISE_OR, "or")
BINARY_OPERATOR(bitwise_xor, VCL_OP_BITWISE_XOR, "xor")
BINARY_OPERATOR(left_shift, VCL_OP_LEFT_SHIFT, "lshift")
BINARY_OPERATOR(right_shift, VCL_OP_RIGHT_SHIFT, "rshift")
BINARY_OPERATOR(matmul, VCLPY_MATMUL, "matmul")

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

/* Before 2.3, NumPy's `**` has its shortcuts for a real scalar of any type, and ignores that type.
 * What it does for a boolean, or for integers to the power 2.0, is left to it. */
static vclpy_reading read_old_exponent(PyObject *exponent, const vcl_array *base, double *value) {
    vclpy_operand read;
    vclpy_reading reading = vclpy_operand_try(exponent, &read);
    bool is_lone = reading == VCLPY_READ && read.array->layout.ndim == 0;
    vcl_dtype dtype = is_lone ? read.array->dtype : VCL_COMPLEX128;
    vclpy_operand_release(&read);
    if (vcl_dtype_is(dtype, VCL_KINDS_IR))
        *value = PyFloat_AsDouble(exponent);
    if (PyErr_Occurred())
        return VCLPY_FAILED;
    bool is_odd = dtype == VCL_BOOL || (*value == 2 && vcl_dtype_is(dtype, VCL_KIND_REAL) &&
                                        vcl_dtype_is(base->dtype, VCL_KINDS_BI));
    return is_odd ? VCLPY_NOT_OURS : reading;
}

/* On an array, `**` stands for another ufunc at a few exponents, with that one's dtypes and special
 * values. */
static PyObject *raise_to(PyObject *left, PyObject *right, PyObject *out) {
    const vcl_array *base = vclpy_is_array(left) ? vclpy_array(left) : NULL;
    if (!base || base->is_scalar)
        return apply(VCL_OP_POW, left, right, out);
    double exponent = NAN;
    int overflow;
    if (vcl_numpy_release < 3) {
        vclpy_reading reading = read_old_exponent(right, base, &exponent);
        if (reading != VCLPY_READ)
            return reading == VCLPY_FAILED ? NULL : Py_NewRef(Py_NotImplemented);
    } else if (PyLong_CheckExact(right)) {
        long whole = PyLong_AsLongAndOverflow(right, &overflow);
        exponent = !overflow && (whole == 2 || whole == -1) ? (double)whole : NAN;
    } else if (PyFloat_CheckExact(right) && PyFloat_AS_DOUBLE(right) == 0.5) {
        exponent = 0.5;
    }
    bool is_floating = vcl_dtype_is(base->dtype, VCL_KIND_FLOATING);
    if (exponent == 2 || (is_floating && (exponent == -1 || exponent == 0.5 || exponent == 1)))
        return vclpy_apply(exponent == 2     ? VCL_OP_SQUARE
                           : exponent == -1  ? VCL_OP_RECIPROCAL
                           : exponent == 0.5 ? VCL_OP_SQRT
                                             : VCL_OP_POSITIVE,
                           &left, NULL, out);
    return apply(VCL_OP_POW, left, is_floating && exponent == 0 ? Py_False : right, out);
}

static PyObject *power(PyObject *left, PyObject *right, PyObject *modulus) {
    if (modulus != Py_None)
        Py_RETURN_NOTIMPLEMENTED;
    return or_hand_over(raise_to(left, right, NULL), "pow", left, right);
}

static PyObject *power_in_place(PyObject *self, PyObject *other, PyObject *Py_UNUSED(modulus)) {
    if (vclpy_array(self)->is_scalar)
        Py_RETURN_NOTIMPLEMENTED;
    return or_hand_over(raise_to(self, other, self), "ipow", self, other);
}

static PyObject *quotient_and_remainder(PyObject *left, PyObject *right) {
    PyObject *quotient = apply(VCL_OP_FLOOR_DIVIDE, left, right, NULL);
    if (!quotient || quotient == Py_NotImplemented)
        return or_hand_over(quotient, "divmod", left, right);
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

static PyObject *compare(PyObject *self, PyObject *other, int relation) {
    static const vcl_op ops[] = {
        [Py_LT] = VCL_OP_LESS,    [Py_LE] = VCL_OP_LESS_EQUAL,    [Py_EQ] = VCL_OP_EQUAL,
        [Py_GT] = VCL_OP_GREATER, [Py_GE] = VCL_OP_GREATER_EQUAL, [Py_NE] = VCL_OP_NOT_EQUAL,
    };
    static const char *const names[] = {
        [Py_LT] = "lt", [Py_LE] = "le", [Py_EQ] = "eq",
        [Py_GT] = "gt", [Py_GE] = "ge", [Py_NE] = "ne",
    };
    return or_hand_over(apply(ops[relation], self, other, NULL), names[relation], self, other);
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
