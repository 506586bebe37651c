/* What `use` and `profile` have in force, the devices, and the engine's hooks into Python. */

#include "python/settings.h"
#include "backends/host/host.h"
#include "backends/opencl/opencl.h"
#include "base/numeric.h"
#include "base/threads.h"
#include "device/hooks.h"
#include "device/registry.h"
#include "ir/kinds/kinds.h"
#include "python/accelerate/native.h"
#include "python/accelerate/policy.h"
#include "python/arguments.h"
#include "python/lock.h"
#include "routines/devices.h"

#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    PyObject_HEAD vcl_target target;
    PyObject *log; /* None outside a profile. */
} settings_object;

static PyTypeObject *settings_type;
static PyObject *settings_variable;
static Py_ssize_t settings_alive; /* While there are none, the variable need not be looked up. */

static vcl_status choose_blas(const char *name, vcl_worker **chosen) {
    *chosen = NULL;
    return !*name || strcmp(name, "auto") == 0 ? VCL_OK : vcl_devices_find_blas(name, chosen);
}

/* Read at first use rather than at import, which must not start a driver. */
static vcl_status read_environment(vcl_target *target) {
    static vcl_target known;
    static bool is_known;
    if (!is_known) {
        const char *device = getenv("PYVCL_DEVICE"), *blas = getenv("PYVCL_BLAS");
        vcl_status status = device && *device ? vcl_devices_find(device, &known.device) : VCL_OK;
        if (status != VCL_OK)
            return vcl_fail(status, "PYVCL_DEVICE: %s", vcl_status_message());
        status = blas ? choose_blas(blas, &known.worker) : VCL_OK;
        if (status != VCL_OK)
            return vcl_fail(status, "PYVCL_BLAS: %s", vcl_status_message());
        is_known = true;
    }
    *target = known;
    return VCL_OK;
}

/* The context keeps `log` alive. */
static vcl_status read_current(vcl_target *target, PyObject **log) {
    PyObject *value = NULL;
    *log = Py_None;
    if (settings_alive > 0 && PyContextVar_Get(settings_variable, NULL, &value) < 0)
        return VCL_RAISED;
    if (!value)
        return read_environment(target);
    bool is_settings = Py_IS_TYPE(value, settings_type);
    if (is_settings) {
        *target = ((settings_object *)value)->target;
        *log = ((settings_object *)value)->log;
    }
    Py_DECREF(value);
    return is_settings ? VCL_OK
                       : vcl_fail(VCL_TYPE_ERROR, "the settings variable holds no Settings");
}

static bool parse_threads(PyObject *object, int *threads) {
    Py_ssize_t count = PyNumber_AsSsize_t(object, NULL);
    if (count < 1)
        return !PyErr_Occurred() &&
               vclpy_refuse(PyExc_ValueError, "threads must be at least 1, not %zd", count);
    *threads = (int)vcl_min(count, VCL_MAX_THREADS);
    return true;
}

static PyObject *new_settings(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"device", "blas", "threads", "log", "library", NULL};
    PyObject *device = Py_None, *threads = Py_None, *log = Py_None, *inherited_log;
    const char *blas = NULL, *library = NULL;
    vcl_target target;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|OzOOz", names, &device, &blas, &threads,
                                     &log, &library) ||
        !vclpy_check(read_current(&target, &inherited_log)) ||
        (device != Py_None && !vclpy_parse_device(device, &target.device)) ||
        (blas && !vclpy_check(choose_blas(blas, &target.worker))) ||
        (library && !vclpy_check(vcl_devices_find_library(library, &target.worker))) ||
        (threads != Py_None && !parse_threads(threads, &target.threads)))
        return NULL;
    settings_object *self = PyObject_New(settings_object, type);
    if (self) {
        settings_alive++;
        self->target = target;
        self->log = Py_NewRef(log == Py_None ? inherited_log : log);
    }
    return (PyObject *)self;
}

static void dealloc_settings(PyObject *self) {
    settings_alive--;
    Py_DECREF(((settings_object *)self)->log);
    PyObject_Free(self);
    Py_DECREF(settings_type);
}

static PyObject *set_wakeup_fd; /* Not every Python exports the C function. */

/* An event loop hears of signals through the wakeup file, and must not take this for another. */
static void put_back_interrupt(void) {
    bool collects = PyGC_Disable(); /* No finaliser may run in the middle of a task. */
    PyObject *wakeup = PyObject_CallFunction(set_wakeup_fd, "i", -1);
    PyErr_SetInterrupt();
    if (wakeup)
        Py_XDECREF(PyObject_CallOneArg(set_wakeup_fd, wakeup));
    Py_XDECREF(wakeup);
    PyErr_Clear();
    if (collects)
        PyGC_Enable();
}

/* Only the main thread handles signals. Reading the flag clears it. */
static bool is_interrupted(void) {
    if (syscall(SYS_gettid) != getpid())
        return vclpy_is_left_behind();
    PyGILState_STATE state = PyGILState_Ensure();
    bool interrupted = PyOS_InterruptOccurred();
    if (interrupted)
        put_back_interrupt();
    PyGILState_Release(state);
    return interrupted;
}

static vcl_status handle_interrupt(void) {
    if (PyErr_CheckSignals() == 0)
        return VCL_OK;
    vclpy_native_note_interrupt();
    return VCL_RAISED;
}

static vcl_status current_settings(vcl_settings *settings) {
    PyObject *log;
    VCL_TRY(read_current(&settings->target, &log));
    settings->target.origin = vclpy_native_origin();
    settings->is_profiling = log != Py_None;
    return VCL_OK;
}

bool vclpy_is_profiling(void) {
    vcl_settings settings;
    return settings_alive > 0 && current_settings(&settings) == VCL_OK && settings.is_profiling;
}

_Thread_local double vclpy_reported_seconds;

/* The C library allocates a thread's variables at their first use, and aborts if it cannot. */
__attribute__((constructor)) static void allocate_while_there_is_memory(void) {
    *(volatile double *)&vclpy_reported_seconds = 0;
}

static vcl_status report(const vcl_report *task) {
    vcl_target target;
    PyObject *log;
    VCL_TRY(read_current(&target, &log));
    vclpy_reported_seconds += task->seconds;
    PyObject *result = PyObject_CallFunction(
        log, "sssdLOdI", task->kind, task->device, task->worker, task->seconds,
        (long long)task->bytes, task->compiled ? Py_True : Py_False, task->start, task->line);
    Py_XDECREF(result);
    return result ? VCL_OK : VCL_RAISED;
}

static vcl_status warn(const char *message) {
    return PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%s", message) == 0 ? VCL_OK : VCL_RAISED;
}

static bool start_engine(void) {
    static const vcl_embedding hooks = {.unlock = vclpy_unlock,
                                        .nap = vclpy_nap,
                                        .lock = vclpy_lock,
                                        .settings = current_settings,
                                        .report = report,
                                        .warn = warn,
                                        .warn_of_fault = vclpy_warn_of_fault,
                                        .is_interrupted = is_interrupted,
                                        .handle_interrupt = handle_interrupt};
    PyObject *extension = PyImport_ImportModule("numpy._core._multiarray_umath");
    PyObject *name = extension ? PyModule_GetFilenameObject(extension) : NULL;
    PyObject *path = name ? PyUnicode_EncodeFSDefault(name) : NULL;
    bool found = path != NULL;
    if (found) {
        vcl_devices_begin(&hooks, PyBytes_AS_STRING(path));
        vclpy_register_numpy_workers();
    }
    Py_XDECREF(extension);
    Py_XDECREF(name);
    Py_XDECREF(path);
    return found;
}

bool vclpy_add_settings(PyObject *module) {
    static PyMemberDef members[] = {
        {"log", T_OBJECT, offsetof(settings_object, log), READONLY, NULL}, {0}};
    PyType_Slot slots[] = {{Py_tp_new, new_settings},
                           {Py_tp_dealloc, dealloc_settings},
                           {Py_tp_members, members},
                           {0, NULL}};
    PyType_Spec spec = {"pyvcl._core.Settings", sizeof(settings_object), 0, Py_TPFLAGS_DEFAULT,
                        slots};
    settings_type = (PyTypeObject *)PyType_FromSpec(&spec);
    settings_variable = PyContextVar_New("pyvcl.settings", NULL);
    PyObject *signals = PyImport_ImportModule("_signal");
    set_wakeup_fd = signals ? PyObject_GetAttrString(signals, "set_wakeup_fd") : NULL;
    Py_XDECREF(signals);
    return settings_type && set_wakeup_fd && PyModule_AddType(module, settings_type) == 0 &&
           PyModule_AddObjectRef(module, "settings", settings_variable) == 0 &&
           vclpy_watch_forks() && start_engine();
}

static PyObject *devices(PyObject *Py_UNUSED(module), PyObject *args) {
    static const char *const kinds[] = {"cpu", "gpu", "accelerator"};
    int starts = true;
    if (!PyArg_ParseTuple(args, "|p", &starts) ||
        (starts && !vclpy_check(vcl_devices_start(false))))
        return NULL;
    int count = vcl_opencl_device_count() + 1;
    PyObject *list = PyList_New(count);
    for (int i = 0; list && i < count; i++) {
        const vcl_device *device = i == 0 ? vcl_host_device() : vcl_opencl_device(i - 1);
        PyObject *row = Py_BuildValue("sssLsO", device->id, kinds[device->kind], device->name,
                                      (long long)device->memory_bytes, device->extensions,
                                      device->has_float64 ? Py_True : Py_False);
        if (row)
            PyList_SET_ITEM(list, i, row);
        else
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *resolve_device(PyObject *Py_UNUSED(module), PyObject *object) {
    vcl_device *device;
    return vclpy_parse_device(object, &device) ? PyUnicode_FromString(device ? device->id : "auto")
                                               : NULL;
}

static PyObject *workers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    if (!vclpy_check(vcl_devices_start(false)))
        return NULL;
    void *token = vclpy_unlock();
    vcl_devices_load_libraries();
    vclpy_lock(token);
    PyObject *list = PyList_New(0);
    for (int index = 0; index < vcl_registry_device_count(); index++)
        for (const vcl_worker *each = vcl_registry_workers(vcl_registry_device(index));
             list && each; each = each->next)
            if (each->kind == &vcl_matmul_kind)
                vclpy_append(&list,
                             Py_BuildValue("ssz", each->name, each->device->id, each->library));
    return list;
}

static PyObject *find_library(PyObject *Py_UNUSED(module), PyObject *object) {
    const char *name;
    vcl_worker *found;
    if (!PyArg_Parse(object, "s", &name) || !vclpy_check(vcl_devices_find_library(name, &found)))
        return NULL;
    return Py_BuildValue("ssz", found->name, found->device->id, found->library);
}

static PyObject *shutdown_devices(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    vclpy_close_chooser();
    vclpy_stop_drivers_last();
    return vclpy_begin_exit() ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef vclpy_device_functions[] = {
    {"devices", devices, METH_VARARGS, NULL},
    {"resolve_device", resolve_device, METH_O, NULL},
    {"workers", workers, METH_NOARGS, NULL},
    {"find_library", find_library, METH_O, NULL},
    {"shutdown", shutdown_devices, METH_NOARGS, NULL},
    {0},
};
