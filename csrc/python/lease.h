/* A lease keeps a base shared and alive. It is the `base` of NumPy's views of our memory. */
#pragma once

#include "python/core.h"

bool vclpy_make_lease_type(void);

/* Finishes the work on `base`, and shares its host bytes for as long as the lease lives. */
PyObject *vclpy_lease_new(vcl_base *base, bool writable);

/* What `object` is a lease of; NULL, with no exception, if it is something else. */
vcl_base *vclpy_lease_base(PyObject *object);
