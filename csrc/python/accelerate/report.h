/* What a profile is told of barriers and of calls left to NumPy. */
#pragma once

#include "python/accelerate/front.h"

typedef struct {
    bool is_wanted;
    int64_t bytes, stops; /* The thread's totals at the beginning, and then what was added. */
    double start, reported;
} vclpy_report;

/* Pending work has had to be finished, and so many bytes stored or brought back for it. */
void vclpy_report_bytes(int64_t bytes);

/* Call these before that work, and between it and the other code. */
vclpy_report vclpy_report_begin(void);
void vclpy_report_start_clock(vclpy_report *report);

/* Then one of these. A barrier that cost nothing, before code that was quick, is left out. */
bool vclpy_report_barrier(const vclpy_report *report, PyObject *cause);
bool vclpy_report_numpy(const vclpy_report *report, const vclpy_call *call, int64_t bytes);
