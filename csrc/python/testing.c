/* Counters and switches, mostly for tests; _core.pyi describes it. */
#include "backends/host/assembler/assembler.h"
#include "backends/host/host.h"
#include "backends/host/relay.h"
#include "base/alloc.h"
#include "base/compiler.h"
#include "base/threads.h"
#include "device/pool.h"
#include "plan/cache.h"
#include "python/core.h"
#include "python/loops/shared.h"

static PyObject *counters(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    vcl_pool_counters pool = vcl_pool_read_counters();
    return Py_BuildValue(
        "{sLsLsLsLsLsLsLsisLsLsLsLsisL}", "live_bytes", (long long)pool.live_bytes, "peak_bytes",
        (long long)pool.peak_bytes, "idle_bytes", (long long)pool.idle_bytes, "takes",
        (long long)pool.takes, "fresh_takes", (long long)pool.fresh_takes, "nodes",
        (long long)vcl_node_count(), "storages", (long long)vcl_storage_count(), "assembled_pages",
        vcl_assembler_count_pages(), "broken_relays", (long long)vcl_relay_count_breaks(), "loans",
        (long long)vcl_threads_count_loans(), "plans_made", (long long)vcl_plans_made(),
        "plan_bytes", (long long)vcl_plans_bytes(), "compiler_runs", vcl_compiler_count_runs(),
        "shared_loops", (long long)vclpy_shared_count_runs());
}

static PyObject *is_pending(PyObject *Py_UNUSED(module), PyObject *object) {
    const vcl_base *base = vclpy_is_array(object) ? vclpy_array(object)->base : NULL;
    return PyBool_FromLong(base && base->node->recipe);
}

static PyObject *simd_levels(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    PyObject *list = PyList_New(0);
    for (int level = 0; list && vcl_host_level_name(level); level++) {
        PyObject *name = PyUnicode_FromString(vcl_host_level_name(level));
        if (!name || PyList_Append(list, name) < 0)
            Py_CLEAR(list);
        Py_XDECREF(name);
    }
    return list;
}

static PyObject *simd_level(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name = NULL;
    if (!PyArg_ParseTuple(args, "|z", &name))
        return NULL;
    for (int level = 0; name; level++) {
        if (!vcl_host_level_name(level))
            return PyErr_Format(PyExc_ValueError, "this CPU has no instruction set '%s'", name);
        if (strcmp(name, vcl_host_level_name(level)) == 0) {
            vcl_host_set_level(level);
            break;
        }
    }
    return PyUnicode_FromString(vcl_host_level_name(vcl_host_level()));
}

static PyObject *fail_allocation(PyObject *Py_UNUSED(module), PyObject *args) {
    long long after;
    return PyArg_ParseTuple(args, "L", &after) ? PyLong_FromLongLong(vcl_alloc_fail_after(after))
                                               : NULL;
}

PyMethodDef vclpy_testing_functions[] = {
    {"counters", counters, METH_NOARGS, NULL},
    {"is_pending", is_pending, METH_O, NULL},
    {"simd_levels", simd_levels, METH_NOARGS, NULL},
    {"simd_level", simd_level, METH_VARARGS, NULL},
    {"fail_allocation", fail_allocation, METH_VARARGS, NULL},
    {0},
};
