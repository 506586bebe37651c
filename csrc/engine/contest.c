#include "engine/contest.h"

#include <math.h>
#include <stddef.h>

/* A rival has to be this much quicker, so that noise does not swap two equals. */
static const double MARGIN = 0.95;
/* Changing hands lets caches and threads go cold, so even a trial of an equal loses this share. */
static const double LEAST_LOSS = 0.5;
/* A way's start-up is paid for by this many times as long of running. */
static const double START_MULTIPLE = 10;
/* Estimates of short work are poor, and nobody would notice this much lost in checking one. */
static const double NEGLIGIBLE_SECONDS = 5e-3, PLAUSIBLE_RATIO = 3;
static const double STINT_SECONDS = 1.5e-3;

enum {
    PROBES = 4,
    SHORTEST_STINT = 2,
    LONGEST_STINT = 16,
    /* A single quick run proves speed, but the leader's slowness needs several. */
    RUNS_TO_JUDGE = 3,
    /* The wait for a trial grows by the factor with each one, up to this many. */
    WAIT_FACTOR = 4,
    MOST_TRIALS = 6,
};

vcl_contest *vcl_contest_for(vcl_contests *table, uint64_t key, const vcl_contest_rules *rules) {
    vcl_contest *found = NULL;
    for (int i = 0; i < PROBES && !(found && found->key == key); i++) {
        vcl_contest *slot = &table->classes[((key >> 32) + i) % VCL_CONTEST_CLASSES];
        if (!found || slot->key == key || slot->last_use < found->last_use)
            found = slot;
    }
    if (found->key != key || !found->rules)
        *found = (vcl_contest){.key = key, .rules = rules};
    found->last_use = ++table->uses;
    return found;
}

void vcl_contest_restart(vcl_contest *contest) {
    *contest = (vcl_contest){contest->key, contest->last_use, contest->rules, .count = 0};
}

static int position_of(const vcl_contest *contest, const void *way) {
    for (int i = 0; i < contest->count; i++)
        if (contest->entrants[i].way == way)
            return i;
    return -1;
}

const vcl_entrant *vcl_contest_find(const vcl_contest *contest, const void *way) {
    int position = position_of(contest, way);
    return position < 0 ? NULL : &contest->entrants[position];
}

static void begin_stint(vcl_contest *contest, int runner) {
    contest->runner = runner;
    contest->stint_runs = 0;
    contest->stint_seconds = 0;
}

static bool is_stint_over(const vcl_contest *contest) {
    return contest->stint_runs >= LONGEST_STINT ||
           (contest->stint_runs >= SHORTEST_STINT && contest->stint_seconds >= STINT_SECONDS);
}

/* Leading counts as two trials. */
static void hand_over(vcl_contest *contest, int leader) {
    vcl_entrant *old = &contest->entrants[contest->leader];
    old->trials = old->runs ? 2 : 0;
    contest->leader = leader;
    if (contest->runner != leader)
        begin_stint(contest, leader);
}

void vcl_contest_enter(vcl_contest *contest, const void *way, double pace, double start_seconds) {
    if (contest->count == VCL_CONTEST_MAX_ENTRANTS || position_of(contest, way) >= 0)
        return;
    contest->entrants[contest->count] =
        (vcl_entrant){.way = way, .estimate = pace, .pace = pace, .start_seconds = start_seconds};
    /* Estimates are compared with each other, since all may be off by the same factor. */
    if (start_seconds == 0 && pace < contest->entrants[contest->leader].estimate)
        hand_over(contest, contest->count);
    contest->count++;
}

static double ratio_to_leader(const vcl_contest *contest, const vcl_entrant *rival) {
    const vcl_entrant *leader = &contest->entrants[contest->leader];
    return rival->runs ? rival->pace / leader->pace : rival->estimate / leader->estimate;
}

/* The further behind a rival is, the more a trial loses and the less likely it is to surprise. */
static bool is_due(const vcl_contest *contest, const vcl_entrant *rival, double work) {
    double ratio = ratio_to_leader(contest, rival);
    double run = contest->entrants[contest->leader].pace * work;
    double stint = fmin(fmax(STINT_SECONDS, SHORTEST_STINT * run), LONGEST_STINT * run);
    double loss = stint * fmax(ratio - 1, LEAST_LOSS), square = ratio * ratio;
    bool is_cheap_check = !rival->runs && ratio < PLAUSIBLE_RATIO && loss < NEGLIGIBLE_SECONDS;
    double wait = contest->rules->caution * loss * (is_cheap_check ? 1 : square * square);
    for (int i = 0; i < rival->trials; i++)
        wait *= WAIT_FACTOR;
    wait += rival->runs ? 0 : START_MULTIPLE * rival->start_seconds;
    return contest->spent_seconds - rival->rested_since >= wait;
}

static int choose(const vcl_contest *contest, double work) {
    if (!is_stint_over(contest))
        return contest->runner;
    int chosen = contest->leader;
    if (contest->spent_seconds < contest->rules->settled_seconds ||
        contest->entrants[chosen].runs < RUNS_TO_JUDGE)
        return chosen;
    double lowest = INFINITY;
    for (int i = 0; i < contest->count; i++) {
        const vcl_entrant *rival = &contest->entrants[i];
        if (i != contest->leader && ratio_to_leader(contest, rival) < lowest &&
            is_due(contest, rival, work)) {
            lowest = ratio_to_leader(contest, rival);
            chosen = i;
        }
    }
    return chosen;
}

const void *vcl_contest_leader(const vcl_contest *contest) {
    return contest->entrants[contest->leader].way;
}

const void *vcl_contest_choose(const vcl_contest *contest, double work) {
    return contest->entrants[choose(contest, work)].way;
}

bool vcl_contest_wants_time(const vcl_contest *contest, const void *way) {
    const vcl_entrant *entrant = vcl_contest_find(contest, way);
    if (!entrant || contest->count == 1)
        return false;
    return entrant->runs <= VCL_CONTEST_SAMPLES || way != vcl_contest_leader(contest);
}

static void add_sample(vcl_entrant *entrant, double pace) {
    entrant->samples[entrant->runs++ % VCL_CONTEST_SAMPLES] = pace;
    entrant->pace = pace;
    for (int i = 0; i < entrant->runs && i < VCL_CONTEST_SAMPLES; i++)
        entrant->pace = fmin(entrant->pace, entrant->samples[i]);
}

static void judge(vcl_contest *contest) {
    int best = contest->leader;
    double least = MARGIN * contest->entrants[best].pace;
    if (contest->entrants[best].runs < RUNS_TO_JUDGE || !is_stint_over(contest))
        return;
    for (int i = 0; i < contest->count; i++) {
        if (contest->entrants[i].runs && contest->entrants[i].pace < least) {
            least = contest->entrants[i].pace;
            best = i;
        }
    }
    if (best != contest->leader)
        hand_over(contest, best);
}

void vcl_contest_record(vcl_contest *contest, const void *way, double work, double seconds) {
    int position = position_of(contest, way);
    if (position < 0)
        return;
    vcl_entrant *entrant = &contest->entrants[position];
    double taken = seconds < 0 ? entrant->pace * work : seconds;
    /* A run that the user forced is only a sample. */
    if (position == choose(contest, work)) {
        bool begins_trial = position != contest->leader && is_stint_over(contest);
        entrant->trials += begins_trial && entrant->trials < MOST_TRIALS;
        if (begins_trial || position != contest->runner)
            begin_stint(contest, position);
        contest->stint_runs += contest->stint_runs < LONGEST_STINT;
        contest->stint_seconds += taken;
    }
    contest->latest_work = work;
    entrant->rested_since = contest->spent_seconds += taken;
    if (seconds >= 0)
        add_sample(entrant, seconds / work);
    judge(contest);
}
