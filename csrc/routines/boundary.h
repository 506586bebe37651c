/* Independent copies on their way in from other people's memory, and out to it. */
#pragma once

#include "graph/array.h"

/* Copies `foreign`, which is in host memory, keeping its memory order. */
vcl_status vcl_copy_in(const vcl_array *foreign, vcl_dtype dtype, vcl_device *pin,
                       vcl_array *result);

/* An evaluated copy that shares nothing. If `is_last_use`, which is only a guess, a pending array
 * is computed straight into the copy, and stays pending itself. */
vcl_status vcl_copy_out(const vcl_array *array, bool is_last_use, vcl_array *result);
