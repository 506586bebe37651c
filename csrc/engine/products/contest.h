/* Which worker is quickest for one class of product, found by timing the user's own work.
 *
 * The best estimate leads at first. The leader's running time earns credit, and a rival runs only
 * when the credit covers what it is expected to lose, so a short script never tries one and a long
 * one spends a small share of its time on trials. Nothing here reads a clock or takes a lock. */
#pragma once

#include <stdbool.h>

enum { VCL_CONTEST_MAX_ENTRANTS = 8 };

typedef struct {
    const void *worker;
    int runs;
    /* Seconds for each unit of work. The pace is the estimate until the first run, and then the
     * least seen, which noise cannot inflate. */
    double estimate, pace;
    double start_seconds; /* What its first run is expected to cost on top, as for compiling. */
} vcl_entrant;

/* Start from {0}. */
typedef struct {
    int count, leader;
    double spent_seconds, credit_seconds;
    vcl_entrant entrants[VCL_CONTEST_MAX_ENTRANTS];
} vcl_contest;

/* NULL if the worker has not entered. */
const vcl_entrant *vcl_contest_find(const vcl_contest *contest, const void *worker);
/* Does nothing if the contest is full. */
void vcl_contest_enter(vcl_contest *contest, const void *worker, double pace, double start_seconds);

/* The worker for the next product, of `work` units: the leader, or a rival on trial. */
const void *vcl_contest_choose(const vcl_contest *contest, double work);
/* Whether a time for this worker would tell us enough to be worth waiting for a device. */
bool vcl_contest_wants_time(const vcl_contest *contest, const void *worker);
/* Accounts for one run. `seconds` is negative if it was not timed. */
void vcl_contest_record(vcl_contest *contest, const void *worker, double work, double seconds);
