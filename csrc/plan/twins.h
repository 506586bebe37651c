/* Joins the regions of a pass that differ only in their offsets, as the opposite borders of a
 * periodic grid do. Each region is a launch on a device, and a stencil in three dimensions has 27,
 * of which this leaves 8. */
#pragma once

#include "plan/plan.h"

/* Looks among the packed tasks from `first` to the buffer's end for a twin of `task`. If there is
 * one, takes it out, gives `task` an axis that covers both, and returns its position; else -1. */
int vcl_twins_join(vcl_plan_buffer *buffer, size_t first, vcl_task *task,
                   const vcl_task_links *links);
