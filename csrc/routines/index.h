/* Reading and writing through integer-array and boolean indices. */
#pragma once

#include "routines/picks.h"

vcl_status vcl_index_read(const vcl_array *view, const vcl_picks *picks, vcl_array *result);
/* Where an element is picked twice, the last value wins. */
vcl_status vcl_index_write(const vcl_array *view, const vcl_picks *picks, const vcl_array *value);

/* A copy of the one element of a 0-d view, as a scalar. */
vcl_status vcl_index_element(const vcl_array *view, vcl_array *result);
