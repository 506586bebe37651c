/* What the files behind Kernel, HostKernel and Image share. Python builds a kernel and works out
 * its parameters; every call then runs here. */
#pragma once

#include "device/kernel.h"
#include "python/operands.h"

/* image.c */

typedef struct {
    PyObject_HEAD PyObject *contents; /* A contiguous Array that nobody else has. */
    vcl_texture texture;
} vclpy_image_object;

bool vclpy_add_image_type(PyObject *module);

/* building.c */

extern PyMethodDef vclpy_kernel_functions[];

/* The kernel in what one of those functions returned; NULL with an exception for anything else. */
vcl_kernel *vclpy_built_kernel(PyObject *capsule);

/* values.c */

/* Converts an object to the type of a parameter that is passed by value. `to` is zeroed. */
bool vclpy_read_value(PyObject *object, const vcl_parameter *parameter, void *to);
bool vclpy_read_sampling(PyObject *object, vcl_sampling *sampling);
bool vclpy_read_local_bytes(PyObject *object, int64_t *bytes);

/* pointers.c */

/* An array for the length of one call. Start with no `array.base` and no `stand_in`. */
typedef struct {
    vcl_array array;
    PyArrayObject *stand_in; /* A copy of a NumPy array that cannot be used where it is. */
} vclpy_pointee;

bool vclpy_pointee_read(PyObject *object, const vcl_parameter *parameter, vclpy_pointee *pointee);
/* Call it whether or not the reading succeeded. `has_run` keeps what the kernel wrote. */
bool vclpy_pointee_release(vclpy_pointee *pointee, bool has_run);

/* arguments.c */

typedef struct {
    PyObject *const *items;
    Py_ssize_t count;
} vclpy_objects;

/* Runs a call whose range is set. See vcl_kernel_run for `is_forced`. */
bool vclpy_call_kernel(vcl_kernel *kernel, vcl_call *call, vclpy_objects args, bool is_forced);
