/* What this process has seen of each kind of task and transfer on each device. A measured time
 * takes the place of the one predicted from prices. The graph's lock guards all of this. */
#pragma once

#include "engine/placement/prices.h"

enum { VCL_HISTORY_SAMPLES = 5 };

typedef struct {
    uint64_t key;
    uint64_t last_use, last_wish; /* Ticks. */
    uint64_t runs, timed_runs;
    uint64_t wishes;                   /* How often the device was the best place for it. */
    double paces[VCL_HISTORY_SAMPLES]; /* The latest, in seconds for a point or a byte. */
    bool has_failed;                   /* Its kernel would not build. */
    bool is_rehearsed;                 /* The background thread has been asked to run it once. */
} vcl_history;

/* `find` gives NULL if there is none. `enter` then makes one, which may displace another. */
const vcl_history *vcl_history_find(int device, uint64_t signature);
vcl_history *vcl_history_enter(int device, uint64_t signature);
/* Rises with each call. */
uint64_t vcl_history_tick(void);
void vcl_history_clear(void);

/* Notes that the device was the best place for a task, and whether it `lacked` the kernel. */
void vcl_history_note_wish(int device, uint64_t signature, bool lacked);
/* Whether the device has lacked another kernel since it was last wished for this task; if it never
 * was, since the tick `otherwise`. */
bool vcl_history_has_missed_since(int device, uint64_t signature, uint64_t otherwise);

/* Whether a task has been timed often enough for that to replace the prices. */
bool vcl_history_is_measured(int device, const vcl_demand *demand);
/* Expected seconds. A transfer's `way` is VCL_PRICE_UPLOAD or VCL_PRICE_DOWNLOAD. */
double vcl_history_task_seconds(int device, const vcl_demand *demand);
double vcl_history_transfer_seconds(int device, vcl_price way, int64_t bytes);

/* Counts a run, and says whether its time would be worth emptying the device's queue for. */
bool vcl_history_wants_time(int device, const vcl_demand *demand);
void vcl_history_add_task(int device, const vcl_demand *demand, double seconds);
void vcl_history_add_transfer(int device, vcl_price way, int64_t bytes, double seconds);

/* The clock that samples are taken with: seconds since pyvcl was loaded. Safe to read from any
 * thread. */
double vcl_history_now(void);
/* For tests: each reading is `step` after the last, and the next is `skip` later still. A negative
 * step brings back the real clock. */
void vcl_history_fake_clock(double step, double skip);
