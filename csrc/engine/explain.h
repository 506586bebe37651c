/* The tasks that evaluating a node would run, and where and why, found without running any. */
#pragma once

#include "choose/choose.h"
#include "graph/node.h"

typedef struct vcl_explained {
    struct vcl_explained *next;
    vcl_task task; /* The largest region's. */
    /* For each of its buffers, the number of the task that fills it, from 1; or 0 for none. */
    int origins[VCL_MAX_BUFFERS];
    vcl_demand demand;
    vcl_worker *worker;
    vcl_reason reason;
    const vcl_device *wish; /* Where it would run if it could. */
    int device_count;
    vcl_estimate estimates[VCL_MAX_DEVICES];
    vcl_text source; /* For the chosen device, or else the first that would have a kernel. */
} vcl_explained;

/* Lists them in the order that they would run. Never releases the lock. Free the list even if this
 * fails. */
vcl_status vcl_explain(vcl_node *node, vcl_explained **tasks);
void vcl_explain_free(vcl_explained *tasks);
