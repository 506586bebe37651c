/* Python objects as arrays: Arrays, scalars, and other people's memory. */
#pragma once

#include "python/core.h"

/* An operand for the length of one call. Release it whether or not it was read. */
typedef struct {
    const vcl_array *array;
    vcl_array room; /* Holds it, unless it is an Array's. */
} vclpy_operand;

typedef enum { VCLPY_FAILED, VCLPY_READ, VCLPY_NOT_OURS } vclpy_reading;

/* Reads what takes part in arithmetic as it would with an ndarray: Arrays, numbers, exact ndarrays,
 * lists and tuples, of the dtypes that we have. An Array of doubtful booleans is read as a copy. */
vclpy_reading vclpy_operand_try(PyObject *object, vclpy_operand *operand);
/* Reads anything that NumPy can make such an array of, as an index or `asarray` would. */
bool vclpy_operand_convert(PyObject *object, vclpy_operand *operand);
/* The same for a function's argument. It declines those types that have a say in NumPy's functions
 * or in the type of their results, such as a masked array or a Series. */
bool vclpy_operand_read(PyObject *object, vclpy_operand *operand);
/* Converts a value that is assigned to elements of type `dtype`. */
bool vclpy_operand_read_as(PyObject *object, vcl_dtype dtype, vclpy_operand *operand);

/* Whether this can be an `out`: an Array that is no scalar, or a usable, exact ndarray. */
bool vclpy_is_output(PyObject *object);
/* Reads such an object, in place. */
bool vclpy_operand_read_output(PyObject *object, vclpy_operand *operand);

static inline void vclpy_operand_release(vclpy_operand *operand) {
    vcl_array_release(&operand->room);
}

/* Where a NumPy array lies in memory. */
typedef struct {
    char *low, *high; /* Its first byte, and one past its last. */
    /* It has a dtype of ours, in native order, at whole and aligned elements; bools are 0 or 1. */
    bool is_usable;
    vcl_dtype dtype;
} vclpy_extent;

vclpy_extent vclpy_extent_of(PyArrayObject *array);
/* The same, but it takes bools on trust, and so reads no element. */
vclpy_extent vclpy_span_of(PyArrayObject *array);

/* For a storage whose owner is a Python object. */
void vclpy_release_owner(void *owner);

/* A base over the bytes of `extent`, which `owner` keeps alive and nobody is known to share. */
vcl_status vclpy_wrap_extent(const vclpy_extent *extent, PyObject *owner, vcl_array *whole);
/* Makes `array` a view of the elements of `source`. Its base stands for the bytes from `low`. */
void vclpy_take_layout(vcl_array *array, PyArrayObject *source, const char *low);

/* A usable NumPy array, in place. If it is a view of what vclpy_share gave, the result is a view of
 * that Array; otherwise its memory counts as shared, unless `is_private`. */
bool vclpy_wrap_numpy(PyArrayObject *source, bool is_private, vcl_array *result);
/* The same for any array of numbers, through a copy if it is not usable; steals `source`. */
bool vclpy_import_numpy(PyArrayObject *source, bool is_private, vcl_array *result);

/* A NumPy array with an array's layout over the bytes from `low`, which `owner` keeps; steals it.
 */
PyObject *vclpy_numpy_view(const vcl_array *array, char *low, bool writable, PyObject *owner);
/* A NumPy array over the same memory. A scalar is copied. */
PyObject *vclpy_share(const vcl_array *array, bool writable);
/* The same for the user, who unlike NumPy's functions may write any bytes there. */
PyObject *vclpy_share_bytes(const vcl_array *array, bool writable);
