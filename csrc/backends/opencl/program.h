/* Built programs, found by a key: in a bounded table, else on disk, else by compiling.
 *
 * A key is whatever bytes decide the source, so that a hit writes no text. Begin it with a name of
 * your own for the family of kernels. */
#pragma once

#include "backends/opencl/context.h"

typedef struct vcl_cl_program vcl_cl_program;

typedef struct {
    const void *key; /* Compared as bytes, so any padding must be zeroed. */
    size_t key_bytes;
    /* Appends the source. Called only if the table lacks the key. */
    void (*write)(const void *context, vcl_text *source);
    const void *context;
    /* For the compiler, or NULL. They follow from the key, like the source. */
    const char *options;
} vcl_cl_source;

/* Gives a reference, for vcl_cl_program_release. Sets `*compiled`, unless that is NULL, if it took
 * the compiler, and never clears it. A VCL_COMPILE_ERROR carries the compiler's log. */
vcl_status vcl_cl_program_get(vcl_cl_device *device, const vcl_cl_source *source,
                              vcl_cl_program **program, bool *compiled);
/* Queued kernels keep running. */
void vcl_cl_program_release(vcl_cl_program *program);
/* Whether the table has it. Never waits for a compiler. */
bool vcl_cl_program_is_built(vcl_cl_device *device, const vcl_cl_source *source);

/* One of the program's kernels, which the program owns. Only vcl_cl_launch sets its arguments. */
vcl_status vcl_cl_program_kernel(vcl_cl_program *program, const char *name, cl_kernel *kernel);
vcl_cl_device *vcl_cl_program_device(const vcl_cl_program *program);
cl_program vcl_cl_program_handle(const vcl_cl_program *program);

typedef struct {
    int64_t held, compiled, loaded; /* In the table now; ever built from source, and from disk. */
} vcl_cl_program_counters;

vcl_cl_program_counters vcl_cl_program_read_counters(void);
