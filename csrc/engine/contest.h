/* Which of a few ways is quickest for one class of work, found by timing the user's own work.
 *
 * The best estimate leads at first. A rival gets a trial once the class has run for some multiple
 * of what the trial is expected to lose, and that multiple grows with each trial. So a short script
 * tries nothing, and a long one spends a small share of its time on trials. Nothing here reads a
 * clock or takes a lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { VCL_CONTEST_MAX_ENTRANTS = 8, VCL_CONTEST_SAMPLES = 5, VCL_CONTEST_CLASSES = 256 };

typedef struct {
    double settled_seconds; /* There is no trial until a class has taken this long. */
    double caution;         /* Multiplies the wait for every trial. */
} vcl_contest_rules;

typedef struct {
    const void *way;
    int64_t runs;
    int trials;
    /* Seconds for each unit of work. The pace is the estimate until the first run, and then the
     * least of the latest samples, since noise only ever adds time. */
    double estimate, pace, samples[VCL_CONTEST_SAMPLES];
    double start_seconds; /* What its first run is expected to cost on top, as for compiling. */
    double rested_since;  /* The contest's `spent_seconds` when it last ran. */
} vcl_entrant;

typedef struct {
    uint64_t key, last_use;
    const vcl_contest_rules *rules;
    int count, leader;
    double spent_seconds, latest_work;
    /* Whoever runs does so for a stint, long enough to warm its caches and wake its threads. */
    int runner, stint_runs;
    double stint_seconds;
    vcl_entrant entrants[VCL_CONTEST_MAX_ENTRANTS];
} vcl_contest;

/* Start from {0}. */
typedef struct {
    uint64_t uses;
    vcl_contest classes[VCL_CONTEST_CLASSES];
} vcl_contests;

/* A new class takes the place of one that was used long ago, so do not keep the pointer. */
vcl_contest *vcl_contest_for(vcl_contests *table, uint64_t key, const vcl_contest_rules *rules);
/* Forgets the entrants and all that they did. */
void vcl_contest_restart(vcl_contest *contest);

/* NULL if the way has not entered. */
const vcl_entrant *vcl_contest_find(const vcl_contest *contest, const void *way);
/* Does nothing if the way has entered already, or the contest is full. */
void vcl_contest_enter(vcl_contest *contest, const void *way, double pace, double start_seconds);

/* Both are NULL if nobody has entered. The choice, for `work` units, is the leader or a rival on
 * trial. */
const void *vcl_contest_leader(const vcl_contest *contest);
const void *vcl_contest_choose(const vcl_contest *contest, double work);
/* Whether a time for this way would tell us enough to be worth waiting for a device. */
bool vcl_contest_wants_time(const vcl_contest *contest, const void *way);
/* Accounts for one run, chosen or not. `seconds` is negative if it was not timed. */
void vcl_contest_record(vcl_contest *contest, const void *way, double work, double seconds);
