/* How the probation program (csrc/probation) is called, and what it answers.
 *
 *     pyvcl-probation LOADER RESIDENTS SALT LIBRARY...
 *
 * RESIDENTS are libraries to load first, separated by colons. SALT, 0 or 1, chooses between two
 * spellings of the kernel. An empty LIBRARY is the whole of OpenCL.
 *
 * All three standard streams are one socket, and the program stops when that is shut. Among
 * whatever the drivers print, it writes lines of
 *
 *     @pyvcl <position of the library> <news> <text>
 */
#pragma once

#define VCL_CL_PROBATION_PROGRAM "pyvcl-probation"
#define VCL_CL_REPORT_MARK "@pyvcl "

enum {
    VCL_CL_ARGUMENT_LOADER = 1,
    VCL_CL_ARGUMENT_RESIDENTS,
    VCL_CL_ARGUMENT_SALT,
    VCL_CL_FIRST_LIBRARY
};

typedef enum {
    VCL_CL_NEWS_STEP = 's',      /* The text says what the driver is about to do. */
    VCL_CL_NEWS_GPU = 'g',       /* It has one. */
    VCL_CL_NEWS_ONLY_CPUS = 'u', /* All its devices are the CPU. */
    VCL_CL_NEWS_PASSED = 'p',    /* This and the next three are a driver's last news. */
    VCL_CL_NEWS_EMPTY = 'e',
    VCL_CL_NEWS_FAILED = 'f',
    VCL_CL_NEWS_WRONG = 'w',
    VCL_CL_NEWS_CRASHED = 'c', /* This and the next hold for every driver that has not finished. */
    VCL_CL_NEWS_STOPPED = 'x', /* By something other than a driver. */
} vcl_cl_news;
