/* The hooks for Python's operators. */
#pragma once

#include "python/accelerate/models.h"

/* The binary operators but `**`, whose slots take a third argument. The columns are the slot, the
 * function of the C API, the stem of the special methods, the symbol, and the engine's operation.
 */
#define VCLPY_EACH_OPERATOR(X)                                                                     \
    X(add, Add, "add", "+", VCL_OP_ADD)                                                            \
    X(subtract, Subtract, "sub", "-", VCL_OP_SUBTRACT)                                             \
    X(multiply, Multiply, "mul", "*", VCL_OP_MULTIPLY)                                             \
    X(true_divide, TrueDivide, "truediv", "/", VCL_OP_DIVIDE)                                      \
    X(floor_divide, FloorDivide, "floordiv", "//", VCL_OP_FLOOR_DIVIDE)                            \
    X(remainder, Remainder, "mod", "%", VCL_OP_REMAINDER)                                          \
    X(and, And, "and", "&", VCL_OP_BITWISE_AND)                                                    \
    X(or, Or, "or", "|", VCL_OP_BITWISE_OR)                                                        \
    X(xor, Xor, "xor", "^", VCL_OP_BITWISE_XOR)                                                    \
    X(lshift, Lshift, "lshift", "<<", VCL_OP_LEFT_SHIFT)                                           \
    X(rshift, Rshift, "rshift", ">>", VCL_OP_RIGHT_SHIFT)                                          \
    X(matrix_multiply, MatrixMultiply, "matmul", "@", VCLPY_MATMUL)

#define VCLPY_OPERATOR_ID(slot, ...) VCLPY_OPERATOR_##slot,

typedef enum {
    VCLPY_EACH_OPERATOR(VCLPY_OPERATOR_ID) VCLPY_OPERATOR_power,
    VCLPY_OPERATOR_COUNT,
} vclpy_operator;

typedef enum { VCLPY_NEGATE, VCLPY_POSITIVE, VCLPY_INVERT, VCLPY_ABSOLUTE } vclpy_unary_operator;

PyObject *vclpy_binary(vclpy_site *site, vclpy_operator op, PyObject *a, PyObject *b,
                       bool is_in_place);
/* For `operator.add` and the like. */
PyObject *vclpy_call_operator(const vclpy_call *call, const vclpy_model *model);
PyObject *vclpy_unary(vclpy_site *site, vclpy_unary_operator op, PyObject *a);
/* `relation` is Py_LT or the like. */
PyObject *vclpy_compare(vclpy_site *site, PyObject *a, PyObject *b, int relation);
int vclpy_contains(vclpy_site *site, PyObject *container, PyObject *item);
/* Makes it safe for Python to test the object's truth. */
bool vclpy_expose_truth(PyObject *object);

bool vclpy_start_operators(void);
