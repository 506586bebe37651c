/* How failures travel: a status code, and a message kept by the thread that failed.
 *
 * The extension module turns the pair into a Python exception. Nothing in the core aborts. */
#pragma once

typedef enum {
    VCL_OK = 0,
    VCL_VALUE_ERROR,
    VCL_TYPE_ERROR,
    VCL_INDEX_ERROR,
    VCL_OVERFLOW_ERROR,
    VCL_MEMORY_ERROR,
    VCL_DEVICE_ERROR,
    VCL_COMPILE_ERROR,
    VCL_RAISED, /* The embedding language already holds the error. */
} vcl_status;

/* Sets this thread's message, which the arguments may quote. */
__attribute__((format(printf, 1, 2))) void vcl_status_describe(const char *format, ...);

/* This thread's latest message; valid until its next failure. */
const char *vcl_status_message(void);

/* Sets the message and yields `status`: `return vcl_fail(VCL_VALUE_ERROR, "...", ...)`. */
#define vcl_fail(status, ...) (vcl_status_describe(__VA_ARGS__), (status))

/* Returns from the enclosing function if `call` fails. */
#define VCL_TRY(call)                                                                              \
    do {                                                                                           \
        vcl_status tried = (call);                                                                 \
        if (tried != VCL_OK)                                                                       \
            return tried;                                                                          \
    } while (0)
