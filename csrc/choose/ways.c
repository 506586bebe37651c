#include "choose/ways.h"

#include <math.h>

static const double SHARE_OF_HOPE = 0.1;
/* The way that ran last keeps the lead within this, so that noise does not swap two equals. */
static const double MARGIN = 0.95;
/* Changing ways lets caches and threads go cold, so even a trial of an equal loses this share. */
static const double LEAST_LOSS = 0.25;
/* A trial lasts about as long as threads need to wake. */
static const double TRIAL_SECONDS = 1.5e-3, SHORTEST_TRIAL = 2, LONGEST_TRIAL = 16;
static const double AGE_THAT_DOUBLES_DOUBT = 8;

void vcl_ways_begin(vcl_ways *ways, uint64_t class, double work, double first_price) {
    ways->class = class;
    ways->work = work;
    ways->first_price = first_price;
    ways->count = ways->leader = 0;
}

void vcl_ways_add(vcl_ways *ways, const void *id, double estimate, double extra) {
    const vcl_timing *timing = vcl_timing_find(ways->class, id);
    if (ways->count < VCL_MAX_WAYS && !timing->has_failed)
        ways->ways[ways->count++] = (vcl_way){id, timing, estimate, extra};
}

static double claim_to_lead(const vcl_way *way) {
    return vcl_way_seconds(way) * (way->timing->runs > 0 && way->timing->age == 0 ? MARGIN : 1);
}

/* Estimates may all be off by one factor, which the quickest way that has been measured shows. */
void vcl_ways_rank(vcl_ways *ways) {
    double least = INFINITY, factor = 1;
    for (vcl_way *way = ways->ways; way < ways->ways + ways->count; way++) {
        if (!vcl_timing_is_measured(way->timing))
            continue;
        double run = vcl_timing_pace(way->timing) * ways->work;
        factor = run < least && way->run > 0 ? run / way->run : factor;
        least = fmin(least, run);
        way->run = run;
    }
    for (int i = 0; i < ways->count; i++) {
        vcl_way *way = &ways->ways[i];
        way->run *= vcl_timing_is_measured(way->timing) ? 1 : factor;
        if (claim_to_lead(way) < claim_to_lead(&ways->ways[ways->leader]))
            ways->leader = i;
    }
}

int vcl_ways_pick(const vcl_ways *ways) {
    int picked = ways->leader;
    for (int i = 0; i < ways->count; i++)
        if (ways->ways[i].timing->trial_runs_left > 0 &&
            (picked == ways->leader || ways->ways[i].run < ways->ways[picked].run))
            picked = i;
    return picked;
}

/* Doubt falls with samples and trials, and rises with their age. */
double vcl_way_gain(const vcl_way *way, double seconds) {
    const vcl_timing *timing = way->timing;
    double evidence = 1 + fmin((double)timing->timed_runs, 3) + timing->trials;
    double doubt = (1 + (double)timing->age / AGE_THAT_DOUBLES_DOUBT) / (evidence * evidence);
    double expected = fmax(seconds - vcl_way_seconds(way), 0);
    double hoped = fmax(seconds - way->run / (1 + doubt) - way->extra, 0);
    return expected + SHARE_OF_HOPE * (hoped - expected);
}

static void credit_trial(const vcl_ways *ways, const vcl_way *way, vcl_timing *timing,
                         double seconds) {
    timing->credit += vcl_way_gain(way, seconds);
    double runs = fmin(fmax(ceil(TRIAL_SECONDS / seconds), SHORTEST_TRIAL), LONGEST_TRIAL);
    double price = runs * fmax(vcl_way_seconds(way) - seconds, LEAST_LOSS * seconds) +
                   (timing->trials == 0 ? ways->first_price : 0);
    if (timing->credit > fmax(price, 0)) {
        timing->credit = 0;
        timing->trials++;
        timing->trial_runs_left = (int)runs;
    }
}

void vcl_ways_note_run(const vcl_ways *ways, int ran) {
    for (int i = 0; i < ways->count; i++) {
        vcl_timing *timing = vcl_timing_enter(ways->class, ways->ways[i].id);
        timing->age = i == ran ? 0 : timing->age + 1;
        timing->runs += i == ran;
        timing->trial_runs_left -= i == ran && timing->trial_runs_left > 0;
        /* The leader's own time has to be known before another can be weighed against it. */
        if (i != ran && ran == ways->leader && timing->trial_runs_left == 0 &&
            vcl_timing_is_measured(ways->ways[ran].timing))
            credit_trial(ways, &ways->ways[i], timing, vcl_way_seconds(&ways->ways[ran]));
    }
}
