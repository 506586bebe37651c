/* Runs tasks: shares their work out among threads, in ways that cannot change the result's bits. */
#pragma once

#include "backends/host/program.h"

static const double VCL_POLL_SECONDS = 0.05;

/* All fail only by the task's poll, or for want of memory before they write anything. */
vcl_status vcl_schedule_program(const vcl_program *program, int threads);
vcl_status vcl_schedule_together(vcl_program *const *maps, int count, int64_t bytes, int threads);
vcl_status vcl_schedule_nonzero(const vcl_task *task, const vcl_memory *memory, int threads);
