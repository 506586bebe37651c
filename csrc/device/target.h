/* What the user has said about a piece of work. */
#pragma once

#include "device/device.h"

/* The user's operation that it belongs to. The embedding language numbers these; all is 0 where it
 * does not. */
typedef struct {
    uint32_t line, operation;
    uint8_t faults; /* The vcl_faults that the user is to be warned of. */
    uint8_t name;   /* What to call the operation then. */
} vcl_origin;

/* The name of a reduction, some of whose steps may be plain additions. */
enum { VCL_NAMED_REDUCE = UINT8_MAX };

/* Where it is to be done. NULL and 0 leave the choice to the engine. */
typedef struct {
    vcl_device *device;
    vcl_worker *worker; /* For work of its kind. On another device, one of the same name. */
    int threads;
    vcl_origin origin;
} vcl_target;
