/* An OpenCL driver that is registered on this machine, and what probation made of it.
 *
 * The system's loader opens every driver at its first chance, so it is never given one. We read its
 * list (registry.h), try each driver in a child process (probation.h), and open those that pass
 * ourselves (platforms.h). */
#pragma once

#include <limits.h>
#include <stdbool.h>

enum { VCL_CL_MAX_DRIVERS = 16, VCL_CL_REASON_BYTES = 512 };

/* Stored in the cache, so new ones go last. */
typedef enum {
    VCL_CL_UNJUDGED,
    VCL_CL_PASSED,
    VCL_CL_UNTESTED, /* This process may not start the child, so the driver is taken on trust. */
    VCL_CL_EMPTY,    /* It has no device. */
    VCL_CL_FAILED,   /* It returned an error, or the machine was short of something. */
    VCL_CL_CRASHED,
    VCL_CL_HUNG,
    VCL_CL_WRONG,
    VCL_CL_CLASHES, /* It passes alone, but not beside the others. */
    VCL_CL_VERDICT_COUNT,
} vcl_cl_verdict;

typedef struct {
    vcl_cl_verdict verdict;
    bool has_gpu;
    char reason[VCL_CL_REASON_BYTES]; /* Follows the driver's name, as in "crashed while ...". */
} vcl_cl_finding;

typedef struct {
    char source[PATH_MAX];  /* The .icd file or the variable that names it. */
    char library[PATH_MAX]; /* A path, unless there is no such file. */
    /* It is the whole of OpenCL, with no loader in front: Oclgrind, or a phone's driver. */
    bool is_whole;
    vcl_cl_finding finding;
} vcl_cl_driver;

static inline bool vcl_cl_verdict_admits(vcl_cl_verdict verdict) {
    return verdict == VCL_CL_PASSED || verdict == VCL_CL_UNTESTED;
}

static inline const char *vcl_cl_verdict_name(vcl_cl_verdict verdict) {
    static const char *const names[VCL_CL_VERDICT_COUNT] = {
        "unjudged", "passed", "untested", "empty", "failed", "crashed", "hung", "wrong", "clashes"};
    return names[verdict];
}
