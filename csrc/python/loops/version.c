#include "python/loops/version.h"

#include "base/alloc.h"

static bool read_input(PyObject *row, vclpy_input *input) {
    PyObject *shape;
    if (!PyArg_ParseTuple(row, "iiOiOiiO!ppi", &input->step, &input->parent, &input->key,
                          &input->form, &input->expected, &input->offset, &input->length,
                          &PyTuple_Type, &shape, &input->is_dense, &input->is_written,
                          &input->axis))
        return false;
    for (int axis = 0; axis < PyTuple_GET_SIZE(shape) && axis < VCL_LOOP_MOST_AXES; axis++)
        input->shape[axis] = (int)PyLong_AsLong(PyTuple_GET_ITEM(shape, axis));
    return !PyErr_Occurred();
}

static bool read_rows(vclpy_version *self, PyObject *inputs, PyObject *types, PyObject *variables) {
    bool is_read = true;
    for (int i = 0; is_read && i < self->input_count; i++)
        is_read = read_input(PyTuple_GET_ITEM(inputs, i), &self->inputs[i]);
    for (vclpy_loop_type *each = self->types; is_read && each < self->types + self->type_count;
         each++)
        is_read = PyArg_ParseTuple(PyTuple_GET_ITEM(types, each - self->types), "iOi", &each->form,
                                   &each->object, &each->number);
    for (int i = 0; is_read && i < self->variable_count; i++) {
        vclpy_variable *each = &self->variables[i];
        is_read = PyArg_ParseTuple(PyTuple_GET_ITEM(variables, i), "Opii", &each->name,
                                   &each->is_global, &each->offset, &each->first_member);
    }
    return is_read;
}

static vclpy_version *from_tables(PyObject *tables) {
    vclpy_version v = {0};
    PyObject *inputs, *types, *variables;
    if (!PyArg_ParseTuple(tables, "O!O!O!iiiip", &PyTuple_Type, &inputs, &PyTuple_Type, &types,
                          &PyTuple_Type, &variables, &v.input_words, &v.output_words,
                          &v.block_count, &v.check_count, &v.is_independent))
        return NULL;
    v.input_count = (int)PyTuple_GET_SIZE(inputs);
    v.type_count = (int)PyTuple_GET_SIZE(types);
    v.variable_count = (int)PyTuple_GET_SIZE(variables);
    vclpy_version *self = vcl_alloc_zeroed(sizeof v + v.input_count * sizeof *v.inputs +
                                           v.type_count * sizeof *v.types +
                                           v.variable_count * sizeof *v.variables + v.check_count);
    if (!self)
        return (vclpy_version *)PyErr_NoMemory();
    v.inputs = (vclpy_input *)(self + 1);
    v.types = (vclpy_loop_type *)(v.inputs + v.input_count);
    v.variables = (vclpy_variable *)(v.types + v.type_count);
    v.quiet = (unsigned char *)(v.variables + v.variable_count);
    *self = v;
    if (read_rows(self, inputs, types, variables))
        return self;
    free(self);
    return NULL;
}

vclpy_version *vclpy_version_new(PyObject *program) {
    PyObject *tables = PyObject_GetAttr(program, VCLPY_NAME("tables"));
    vclpy_version *self = tables ? from_tables(tables) : NULL;
    Py_XDECREF(tables);
    if (self)
        self->program = Py_NewRef(program);
    return self;
}

void vclpy_version_free(vclpy_version *version) {
    if (version)
        Py_DECREF(version->program);
    free(version);
}
