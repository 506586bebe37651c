#include "python/accelerate/operand.h"

#include "base/spares.h"
#include "python/accelerate/attributes.h"
#include "python/accelerate/calls.h"
#include "python/accelerate/deferred.h"
#include "python/accelerate/items.h"
#include "python/accelerate/operators.h"
#include "python/accelerate/pace.h"

typedef struct {
    PyObject_HEAD vectorcallfunc vectorcall;
    vclpy_site *site;
    PyObject *value;
    PyObject *method; /* NULL, or what to call, with `value` as its first argument. */
    vclpy_role role;
} operand;

static PyTypeObject operand_type;
static vcl_spares spares;

static void count_stack_references(const vclpy_call *call, int change) {
    for (Py_ssize_t i = vclpy_call_length(call) - 1; i >= 0; i--)
        if (vclpy_is_deferred(call->args[i]))
            vclpy_deferral_of(call->args[i])->stack_references += change;
}

/* The caller's stack holds the arguments until the call returns, where no foreign code can reach
 * them. Without the flag they are a tuple's items, and Python 3.14 may only have borrowed them. */
static PyObject *call(PyObject *object, PyObject *const *args, size_t flags, PyObject *keywords) {
    const operand *self = (operand *)object;
    vclpy_call call = {self->site, self->value, args, PyVectorcall_NARGS(flags), keywords};
    bool are_on_stack =
        PY_VERSION_HEX < 0x030E0000 && vclpy_deferrals && flags & PY_VECTORCALL_ARGUMENTS_OFFSET;
    if (are_on_stack)
        count_stack_references(&call, 1);
    PyObject *result = self->method ? vclpy_dispatch_method(&call, self->method, self->value)
                                    : vclpy_dispatch(&call);
    if (are_on_stack)
        count_stack_references(&call, -1);
    return result;
}

PyObject *vclpy_operand_new(vclpy_site *site, PyObject *value, vclpy_role role) {
    operand *self = vcl_spares_take(&spares, sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    vclpy_pace_note_hook();
    self->vectorcall = call;
    self->site = (vclpy_site *)Py_NewRef(site);
    self->value = Py_NewRef(value);
    self->method = NULL;
    self->role = role;
    return PyObject_Init((PyObject *)self, &operand_type);
}

static void dealloc(PyObject *object) {
    operand self = *(operand *)object;
    vcl_spares_give(&spares, object);
    Py_DECREF(self.site);
    Py_XDECREF(self.method);
    Py_DECREF(self.value);
}

/* Wraps what has been got from an operand, if another hook is to follow. Steals `value`. */
static PyObject *pass_on(const operand *self, PyObject *value) {
    if (value && self->role != VCLPY_OPERAND)
        Py_SETREF(value,
                  vclpy_operand_new(self->site, value,
                                    self->role == VCLPY_UPDATED ? VCLPY_IN_PLACE : VCLPY_OPERAND));
    return value;
}

static PyObject *get_attribute(PyObject *object, PyObject *name) {
    const operand *self = (operand *)object;
    PyObject *method = self->role == VCLPY_RECEIVER ? vclpy_find_method(self->value, name) : NULL;
    if (!method)
        return pass_on(self, vclpy_get_attribute(self->site, self->value, name));
    operand *bound = (operand *)vclpy_operand_new(self->site, self->value, VCLPY_OPERAND);
    if (bound)
        bound->method = Py_NewRef(method);
    return (PyObject *)bound;
}

static int set_attribute(PyObject *object, PyObject *name, PyObject *value) {
    const operand *self = (operand *)object;
    return vclpy_set_attribute(self->site, self->value, name, value) ? 0 : -1;
}

static PyObject *get_item(PyObject *object, PyObject *key) {
    const operand *self = (operand *)object;
    return pass_on(self, vclpy_get_item(self->site, self->value, key));
}

static int set_item(PyObject *object, PyObject *key, PyObject *value) {
    const operand *self = (operand *)object;
    return vclpy_set_item(self->site, self->value, key, value) ? 0 : -1;
}

static PyObject *binary(PyObject *object, PyObject *other, vclpy_operator op) {
    const operand *self = (operand *)object;
    return vclpy_binary(self->site, op, self->value, other, self->role == VCLPY_IN_PLACE);
}

#define BINARY(slot, ...)                                                                          \
    static PyObject *do_##slot(PyObject *self, PyObject *other) {                                  \
        return binary(self, other, VCLPY_OPERATOR_##slot);                                         \
    }
#define UNARY(slot, op)                                                                            \
    static PyObject *do_##slot(PyObject *self) {                                                   \
        return vclpy_unary(((operand *)self)->site, op, ((operand *)self)->value);                 \
    }

VCLPY_EACH_OPERATOR(BINARY)
UNARY(negative, VCLPY_NEGATE)
UNARY(positive, VCLPY_POSITIVE)
UNARY(invert, VCLPY_INVERT)

static PyObject *do_power(PyObject *self, PyObject *other, PyObject *Py_UNUSED(modulus)) {
    return binary(self, other, VCLPY_OPERATOR_power);
}

/* In a chain of comparisons, the right operand is the next one's left. */
static PyObject *compare(PyObject *object, PyObject *other, int relation) {
    const operand *self = (operand *)object;
    return vclpy_compare(self->site, self->value,
                         Py_IS_TYPE(other, &operand_type) ? ((operand *)other)->value : other,
                         relation);
}

static int contains(PyObject *object, PyObject *item) {
    return vclpy_contains(((operand *)object)->site, ((operand *)object)->value, item);
}

#define SLOT(slot, ...) .nb_##slot = do_##slot,

static PyNumberMethods number = {VCLPY_EACH_OPERATOR(SLOT) SLOT(power, ) SLOT(negative, )
                                     SLOT(positive, ) SLOT(invert, )};

static PyTypeObject operand_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "pyvcl._core.Operand",
    .tp_basicsize = sizeof(operand),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(operand, vectorcall),
    .tp_dealloc = dealloc,
    .tp_call = PyVectorcall_Call,
    .tp_getattro = get_attribute,
    .tp_setattro = set_attribute,
    .tp_richcompare = compare,
    .tp_as_number = &number,
    .tp_as_sequence = &(PySequenceMethods){.sq_contains = contains},
    .tp_as_mapping = &(PyMappingMethods){.mp_subscript = get_item, .mp_ass_subscript = set_item},
};

bool vclpy_start_operands(void) {
    return PyType_Ready(&operand_type) == 0;
}
