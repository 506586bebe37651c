/* Finds out whether a job can write straight into memory that it may also be reading. */
#pragma once

#include "engine/plan.h"

/* The addresses that two storages' bytes count from, if they can have any in common. */
bool vcl_storages_meet(const vcl_storage *a, const vcl_storage *b, int64_t *a_origin,
                       int64_t *b_origin);

/* Whether a task takes so long that Ctrl-C has to be able to abandon it, which it can only if it
 * writes new memory. Beside so much work, that costs nothing. */
bool vcl_task_is_protracted(const vcl_task *task, int64_t elements_written);
/* Whether evaluating the nodes would take such a task, beside which a copy costs nothing. */
bool vcl_nodes_are_protracted(const vcl_node_list *nodes, int64_t elements_copied);

/* Whether a finished job, whose last step writes part of `into`, reads any element of `into` other
 * than the one that the same point writes; or is too protracted to overwrite it. */
bool vcl_job_has_hazard(const vcl_job *job, const vcl_destination *into);
