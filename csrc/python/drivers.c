/* What became of each OpenCL driver, and stopping them at exit. */
#include "backends/opencl/context.h"
#include "backends/opencl/opencl.h"
#include "python/core.h"
#include "routines/devices.h"

static PyObject *list_devices(const vcl_cl_driver *driver) {
    PyObject *list = PyList_New(0);
    for (int number = 0; list && number < vcl_opencl_device_count(); number++) {
        vcl_device *device = vcl_opencl_device(number);
        if (vcl_cl_device_of(device)->driver != driver)
            continue;
        PyObject *id = PyUnicode_FromString(device->id);
        if (!id || PyList_Append(list, id) < 0)
            Py_CLEAR(list);
        Py_XDECREF(id);
    }
    return list;
}

/* As bytes, since neither a path nor what a driver prints has to be UTF-8. */
static PyObject *survey_drivers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    if (!vclpy_check(vcl_devices_start(true)))
        return NULL;
    const vcl_cl_driver *drivers;
    int count = vcl_opencl_drivers(&drivers);
    PyObject *list = PyList_New(count);
    for (int i = 0; list && i < count; i++) {
        const vcl_cl_finding *finding = &drivers[i].finding;
        PyObject *row = Py_BuildValue("yysyN", drivers[i].source, drivers[i].library,
                                      vcl_cl_verdict_name(finding->verdict), finding->reason,
                                      list_devices(&drivers[i]));
        if (row)
            PyList_SET_ITEM(list, i, row);
        else
            Py_CLEAR(list);
    }
    return Py_BuildValue("yyN", vcl_cl_api_loader_path(),
                         vcl_opencl_device_count() ? "" : vcl_opencl_absence(), list);
}

static bool waits_at_exit;

static void stop_drivers(void) {
    vcl_opencl_stop(waits_at_exit);
}

/* A script that Ctrl-C has ended dies of that signal, before any exit handler of a driver's. */
static bool will_die_of_interrupt(void) {
    return PySys_GetObject("last_type") == PyExc_KeyboardInterrupt && !PySys_GetObject("ps1");
}

void vclpy_stop_drivers_last(void) {
    waits_at_exit = !will_die_of_interrupt();
    if (Py_AtExit(stop_drivers) != 0)
        stop_drivers();
}

PyMethodDef vclpy_driver_functions[] = {
    {"survey_drivers", survey_drivers, METH_NOARGS, NULL},
    {0},
};
