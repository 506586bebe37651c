#include "python/accelerate/site.h"

#include "python/accelerate/barrier.h"
#include "python/accelerate/consumers.h"
#include "python/accelerate/iteration.h"
#include "python/accelerate/manager.h"
#include "python/accelerate/operand.h"
#include "python/accelerate/operators.h"
#include "python/accelerate/reach.h"
#include "python/loops/enter.h"

PyTypeObject *vclpy_site_type;

#define HOOK(name) static PyObject *name(vclpy_site *site, PyObject *value)
#define HOOK_OF_MANY(name)                                                                         \
    static PyObject *name(vclpy_site *site, PyObject *const *args, Py_ssize_t count)

static PyObject *passed_if(bool succeeded, PyObject *value) {
    vclpy_pace_note_hook();
    return succeeded ? Py_NewRef(value) : NULL;
}

static bool expect(Py_ssize_t count, Py_ssize_t least, Py_ssize_t most) {
    return (count >= least && count <= most) ||
           vclpy_refuse(PyExc_TypeError, "a hook got %zd arguments", count);
}

static int small_integer(PyObject *object) {
    return PyLong_CheckExact(object) ? (int)PyLong_AsLong(object) : 0;
}

/* Operations */

HOOK(operand) {
    return vclpy_operand_new(site, value, VCLPY_OPERAND);
}

HOOK(receiver) {
    return vclpy_operand_new(site, value, VCLPY_RECEIVER);
}

HOOK(updated) {
    return vclpy_operand_new(site, value, VCLPY_UPDATED);
}

HOOK(in_place) {
    return vclpy_operand_new(site, value, VCLPY_IN_PLACE);
}

/* Values that Python itself is about to use */

HOOK(tested) {
    (void)site;
    return passed_if(vclpy_expose_truth(value), value);
}

HOOK(exposed) {
    (void)site;
    return passed_if(vclpy_expose(value, VCLPY_READS), value);
}

HOOK(iterated) {
    (void)site;
    return passed_if(vclpy_expose(value, VCLPY_ITERATES), value);
}

HOOK_OF_MANY(unpacked) {
    return expect(count, 2, 2) ? vclpy_unpacked(site, args[0], small_integer(args[1])) : NULL;
}

HOOK(entered) {
    (void)site;
    return vclpy_manager_new(value);
}

/* Barriers */

/* The arguments are its cause, and a value to pass on. */
HOOK_OF_MANY(barrier) {
    (void)site;
    return passed_if(expect(count, 1, 2) && vclpy_barrier(VCLPY_FINISH_ALL, args[0]),
                     count > 1 ? args[1] : Py_None);
}

/* The arguments are a module's name, and the names to be taken from it. */
HOOK_OF_MANY(importing) {
    (void)site;
    if (!expect(count, 1, PY_SSIZE_T_MAX))
        return NULL;
    PyObject *module = PyDict_GetItem(PyImport_GetModuleDict(), args[0]);
    bool is_there = module && PyModule_CheckExact(module);
    for (Py_ssize_t i = 1; is_there && i < count; i++)
        is_there = PyDict_GetItem(PyModule_GetDict(module), args[i]) != NULL;
    return passed_if(is_there || vclpy_barrier(VCLPY_KEEP_LOCALS, VCLPY_NAME("import")), Py_None);
}

/* For the end of code that no entry encloses: a module, a cell or a generator. */
HOOK(leave) {
    (void)site;
    if (value == Py_True)
        vclpy_finish_after_exception(VCLPY_FINISH_ALL);
    return vclpy_leave(Py_NewRef(Py_None), VCLPY_FINISH_ALL);
}

/* Loops */

HOOK_OF_MANY(loop) {
    return expect(count, 3, 3)
               ? vclpy_loop_new(site, args[0], small_integer(args[1]), small_integer(args[2]))
               : NULL;
}

HOOK(rest) {
    (void)site, (void)value;
    return vclpy_loop_rest();
}

/* The two halves of a comprehension. Of a set or a dict, one is empty. */
HOOK_OF_MANY(joined) {
    (void)site;
    if (!expect(count, 2, 2))
        return NULL;
    if (PyObject_Length(args[1]) <= 0)
        return Py_NewRef(args[0]);
    return passed_if(!PyList_Check(args[1]) || PyList_SetSlice(args[1], 0, 0, args[0]) == 0,
                     args[1]);
}

/* The arguments are the depth of the target, the two forms, the callee, and its arguments. */
HOOK_OF_MANY(consume) {
    return expect(count, 5, 6) ? vclpy_consume(&(vclpy_call){site, args[3], args + 4, count - 4, 0},
                                               small_integer(args[0]), args[1], args[2])
                               : NULL;
}

static _Thread_local const vclpy_site *leaving;

static bool has_head(const vclpy_site *site) {
    return site->head || vclpy_refuse(PyExc_TypeError, "this site is not a loop's");
}

HOOK(begin_while) {
    (void)value;
    if (!has_head(site))
        return NULL;
    vclpy_pace_enter_loop(&site->pace);
    vclpy_forecast_begin(&site->forecast);
    vclpy_head_begin(site->head);
    Py_RETURN_NONE;
}

static PyObject *leave_form(vclpy_site *site) {
    leaving = site;
    Py_RETURN_FALSE;
}

/* Whether to go on with the first form of a while loop. */
HOOK(stays) {
    (void)value;
    vcl_loop_status status = has_head(site) ? vclpy_loop_reach_head(site, NULL) : VCL_LOOP_RAISED;
    if (status != VCL_LOOP_GOES_ON)
        return status == VCL_LOOP_RAISED ? NULL : Py_NewRef(Py_False);
    if (vclpy_pace_keeps_loop(&site->pace))
        Py_RETURN_TRUE;
    return vclpy_loop_go_plain() ? leave_form(site) : NULL;
}

/* The same for the second. */
HOOK(turns) {
    (void)value;
    if (!has_head(site))
        return NULL;
    if (site->head->reason && !vclpy_head_is_watched(site->head))
        return leave_form(site);
    vcl_loop_status status = vclpy_head_reach(site->head, NULL);
    return status == VCL_LOOP_RAISED ? NULL : PyBool_FromLong(status == VCL_LOOP_GOES_ON);
}

/* Whether one of those ended a form for the next to go on. */
HOOK(has_left) {
    (void)value;
    if (leaving != site)
        Py_RETURN_FALSE;
    leaving = NULL;
    Py_RETURN_TRUE;
}

/* What the frame has to do for a loop that was compiled. */

HOOK(has_broken) {
    (void)value;
    return PyBool_FromLong(vclpy_head_take_ending(site->head, VCL_LOOP_BROKE));
}

HOOK(has_returned) {
    (void)value;
    return PyBool_FromLong(vclpy_head_take_ending(site->head, VCL_LOOP_RETURNED));
}

HOOK(result) {
    (void)site, (void)value;
    return vclpy_head_take_result();
}

HOOK(mend) {
    (void)value;
    vclpy_enter_mend_traceback();
    vclpy_head_take_ending(site->head, VCL_LOOP_BROKE);
    return vclpy_head_take_ending(site->head, VCL_LOOP_RETURNED) ? vclpy_head_take_result()
                                                                 : Py_NewRef(Py_None);
}

static PyObject *new_site(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *scope;
    unsigned line;
    PyObject *statement = Py_None;
    int names_packages, is_whole_program, tells_ending = false, makes_forecasts = false;
    if (!PyArg_ParseTuple(args, "OIpp|Opp", &scope, &line, &names_packages, &is_whole_program,
                          &statement, &tells_ending, &makes_forecasts))
        return NULL;
    vclpy_site *self = PyObject_New(vclpy_site, type);
    if (self)
        *self = (vclpy_site){self->ob_base,  Py_NewRef(scope), line,
                             names_packages, is_whole_program, .forecast.is_made = makes_forecasts};
    if (self && statement != Py_None && !(self->head = vclpy_head_new(statement, tells_ending)))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void dealloc(PyObject *self) {
    Py_DECREF(((vclpy_site *)self)->scope);
    vclpy_head_free(((vclpy_site *)self)->head);
    PyObject_Free(self);
    Py_DECREF(vclpy_site_type);
}

#define METHOD(name, flags)                                                                        \
    { #name, VCLPY_FUNCTION(name), flags, NULL }

bool vclpy_add_site_type(PyObject *module) {
    static PyMethodDef methods[] = {
        METHOD(operand, METH_O),
        METHOD(receiver, METH_O),
        METHOD(updated, METH_O),
        METHOD(in_place, METH_O),
        METHOD(tested, METH_O),
        METHOD(exposed, METH_O),
        METHOD(iterated, METH_O),
        METHOD(unpacked, METH_FASTCALL),
        METHOD(entered, METH_O),
        METHOD(barrier, METH_FASTCALL),
        METHOD(importing, METH_FASTCALL),
        METHOD(leave, METH_O),
        METHOD(loop, METH_FASTCALL),
        METHOD(rest, METH_NOARGS),
        METHOD(joined, METH_FASTCALL),
        METHOD(consume, METH_FASTCALL),
        METHOD(begin_while, METH_NOARGS),
        METHOD(stays, METH_NOARGS),
        METHOD(has_left, METH_NOARGS),
        METHOD(turns, METH_NOARGS),
        METHOD(has_broken, METH_NOARGS),
        METHOD(has_returned, METH_NOARGS),
        METHOD(result, METH_NOARGS),
        METHOD(mend, METH_NOARGS),
        {0},
    };
    static PyMemberDef members[] = {
        {"scope", T_OBJECT, offsetof(vclpy_site, scope), READONLY, NULL}, {0}};
    PyType_Slot slots[] = {{Py_tp_new, new_site},
                           {Py_tp_dealloc, dealloc},
                           {Py_tp_methods, methods},
                           {Py_tp_members, members},
                           {0, NULL}};
    PyType_Spec spec = {"pyvcl._core.Site", sizeof(vclpy_site), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, slots};
    vclpy_site_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return vclpy_site_type && PyModule_AddType(module, vclpy_site_type) == 0;
}
