#include "engine/products/contest.h"

#include <math.h>
#include <stddef.h>

/* Until a class has taken this long, its worker, and so the last bits of its results, stay put. */
static const double SETTLED_SECONDS = 0.05;
/* The share of the leader's time that may go on trials. */
static const double TRIAL_SHARE = 0.1;
/* A rival has to be this much quicker, so that noise does not swap two equals. */
static const double MARGIN = 0.95;
/* A first run pays for cold caches and sleeping threads. */
enum { RUNS_TO_JUDGE = 3, MOST_RUNS = 16 };

static int position_of(const vcl_contest *contest, const void *worker) {
    for (int i = 0; i < contest->count; i++)
        if (contest->entrants[i].worker == worker)
            return i;
    return -1;
}

const vcl_entrant *vcl_contest_find(const vcl_contest *contest, const void *worker) {
    int position = position_of(contest, worker);
    return position < 0 ? NULL : &contest->entrants[position];
}

void vcl_contest_enter(vcl_contest *contest, const void *worker, double pace,
                       double start_seconds) {
    if (contest->count == VCL_CONTEST_MAX_ENTRANTS)
        return;
    contest->entrants[contest->count] = (vcl_entrant){worker, 0, pace, pace, start_seconds};
    /* Estimates are compared with each other, since all may be off by the same factor. */
    if (start_seconds == 0 && pace < contest->entrants[contest->leader].estimate)
        contest->leader = contest->count;
    contest->count++;
}

/* The credit that a trial needs. It doubles each time, so a loser is tried ever more rarely. */
static double price(const vcl_contest *contest, const vcl_entrant *rival, double work) {
    const vcl_entrant *leader = &contest->entrants[contest->leader];
    double ratio = rival->runs ? rival->pace / leader->pace : rival->estimate / leader->estimate;
    double loss = fmax(ratio - 1, TRIAL_SHARE) * leader->pace * work;
    return ldexp(loss, rival->runs) + (rival->runs ? 0 : rival->start_seconds);
}

const void *vcl_contest_choose(const vcl_contest *contest, double work) {
    const vcl_entrant *leader = &contest->entrants[contest->leader], *chosen = leader;
    if (contest->spent_seconds < SETTLED_SECONDS || leader->runs < RUNS_TO_JUDGE)
        return leader->worker;
    double lowest = contest->credit_seconds;
    for (int i = 0; i < contest->count; i++) {
        const vcl_entrant *rival = &contest->entrants[i];
        if (rival != leader && price(contest, rival, work) <= lowest) {
            lowest = price(contest, rival, work);
            chosen = rival;
        }
    }
    return chosen->worker;
}

bool vcl_contest_wants_time(const vcl_contest *contest, const void *worker) {
    const vcl_entrant *entrant = vcl_contest_find(contest, worker);
    if (!entrant || contest->count == 1)
        return false;
    return entrant->runs < 2 * RUNS_TO_JUDGE || worker != contest->entrants[contest->leader].worker;
}

void vcl_contest_record(vcl_contest *contest, const void *worker, double work, double seconds) {
    int position = position_of(contest, worker);
    if (position < 0)
        return;
    vcl_entrant *entrant = &contest->entrants[position];
    const vcl_entrant *leader = &contest->entrants[contest->leader];
    double taken = seconds < 0 ? entrant->pace * work : seconds;
    contest->spent_seconds += taken;
    if (entrant == leader)
        contest->credit_seconds += TRIAL_SHARE * taken;
    else /* A run that the user forced had no credit to spend. */
        contest->credit_seconds = fmax(contest->credit_seconds - price(contest, entrant, work), 0);
    if (seconds < 0)
        return;
    entrant->pace = entrant->runs ? fmin(entrant->pace, seconds / work) : seconds / work;
    entrant->runs += entrant->runs < MOST_RUNS;
    /* A single quick run proves speed, but the leader's slowness needs several. */
    for (int i = 0; i < contest->count && leader->runs >= RUNS_TO_JUDGE; i++)
        if (contest->entrants[i].runs &&
            contest->entrants[i].pace < MARGIN * contest->entrants[contest->leader].pace)
            contest->leader = i;
}
