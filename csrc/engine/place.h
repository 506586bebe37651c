/* Placement: which worker, on which device, runs a plan. */
#pragma once

#include "engine/plan.h"

/* Sets the plan's worker and its tasks' thread counts. A forced device gets whatever it can run,
 * and the host the rest; otherwise the lowest predicted time wins. Never releases the lock.
 *
 * A product's worker is chosen for the product alone, and may not support its epilogue. A sort
 * that belongs on the host is left with no worker. */
vcl_status vcl_place(vcl_plan *plan);

/* The predicted seconds of a plan's tasks on a worker, once the data is there and compiled for. */
double vcl_place_run_seconds(const vcl_plan *plan, vcl_worker *worker);
