/* Placement: which worker, on which device, runs a plan. Nothing here releases the lock. */
#pragma once

#include "engine/plan.h"

/* Sets the plan's worker, its quote and its tasks' thread counts, and changes no books. A
 * forced device gets whatever it can run, and the host the rest. Other work goes where its family
 * belongs, once the kernels are there.
 *
 * A product's worker is chosen for the product alone, and may not support its epilogue. A sort
 * that belongs on the host is left with no worker. */
vcl_status vcl_place(vcl_plan *plan);

/* What a plan would cost on one device as things stand. */
typedef struct {
    vcl_worker *worker;
    double run, transfers, set_up; /* Seconds. `run` is infinite if it cannot run there. */
} vcl_estimate;

vcl_status vcl_place_estimate(vcl_plan *plan, int device, vcl_estimate *estimate);
