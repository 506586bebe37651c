/* Runs a compiled loop from its head, in the place of the frame that is there. */
#pragma once

#include "python/loops/values.h"

typedef struct {
    int64_t position, end;  /* As in vcl_loop_run. */
    vcl_loop_status status; /* STOPPED means that Python has to take the next iteration. */
    PyObject *result;       /* If it has returned. */
    /* If Python had to finish an iteration, for other than a warning or the loop's end: the check,
     * and the time that took. */
    int check;
    double compiled_seconds, resumed_seconds;
} vclpy_passage;

void vclpy_enter(vclpy_version *version, const vclpy_bound *bound, bool repeats_warnings,
                 vclpy_passage *passage);

/* If the exception that is being handled comes from where Python finished an iteration, takes out
 * of its traceback the entry for the loop's head, which stands for the same frame. */
void vclpy_enter_mend_traceback(void);
