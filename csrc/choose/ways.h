/* The one rule for choosing among ways to do a piece of work.
 *
 * The way that is expected to be quickest leads. Whenever a way runs, each other one is credited
 * with what it would have saved, and with a tenth of what it might have, given the doubt about its
 * time. Once its credit covers a price, that is paid: for a trial here, and for a driver, a library
 * or a kernel in set_up.h. So nothing is spent but out of time already lost, and hope alone never
 * costs more than a tenth of that. */
#pragma once

#include "choose/timings.h"

enum { VCL_MAX_WAYS = 12 };

typedef struct {
    const void *id;
    const vcl_timing *timing; /* Good until the next one is entered. */
    double run;               /* Seconds: an estimate, until the ways are ranked. */
    double extra;             /* Seconds that come with it, for copies or a further pass. */
} vcl_way;

typedef struct {
    uint64_t class;
    double work;
    double first_price; /* Seconds added to that of a way's first trial. */
    int count, leader;
    vcl_way ways[VCL_MAX_WAYS];
} vcl_ways;

static inline double vcl_way_seconds(const vcl_way *way) {
    return way->run + way->extra;
}

void vcl_ways_begin(vcl_ways *ways, uint64_t class, double work, double first_price);
/* Ignores a way that has failed, or that there is no room for. */
void vcl_ways_add(vcl_ways *ways, const void *id, double estimate, double extra);
/* Replaces the estimates with what the timings say, and finds the leader. A way that is added after
 * this can be tried, but does not lead. */
void vcl_ways_rank(vcl_ways *ways);
/* The way that is on trial, or else the leader. */
int vcl_ways_pick(const vcl_ways *ways);

/* The credit that a way earns when another takes `seconds`. */
double vcl_way_gain(const vcl_way *way, double seconds);
/* Credits the others for a run of one way, and begins the trials that are paid for. */
void vcl_ways_note_run(const vcl_ways *ways, int ran);
