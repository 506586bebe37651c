/* Finds out whether a job can write straight into memory that it may also be reading. */
#pragma once

#include "engine/plan.h"

/* The addresses that two storages' bytes count from, if they can have any in common. */
bool vcl_storages_meet(const vcl_storage *a, const vcl_storage *b, int64_t *a_origin,
                       int64_t *b_origin);

/* Whether a finished job, whose last step writes part of `into`, reads any element of `into` other
 * than the one that the same point writes. */
bool vcl_job_has_hazard(const vcl_job *job, const vcl_destination *into);
