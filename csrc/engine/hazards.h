/* Finds out whether a job can write straight into memory that it may also be reading. */
#pragma once

#include "device/job.h"
#include "engine/capture.h"
#include "graph/pending.h"

/* Whether evaluating the nodes would take long work; see vcl_is_long_work. */
bool vcl_nodes_are_long(const vcl_node_list *nodes, int64_t elements_copied);

/* Whether a job, whose last steps write part of `into`, reads any element of `into` other
 * than the one that the same point writes; or is too long to overwrite it. */
bool vcl_job_has_hazard(const vcl_job *job, const vcl_destination *into);
