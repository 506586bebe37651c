#include "engine/placement/call.h"

#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "engine/contest.h"
#include "engine/placement/family.h"
#include "engine/placement/history.h"
#include "engine/placement/machine.h"
#include "engine/runtime.h"

/* Where the books only match one device, that device is the safer course. */
static const double BOOKS_HANDICAP = 1.1;
/* Calls are alike if their work is within this factor. */
static const double LIKENESS = 2;
/* Whether less than this becomes a task at all depends on the course. */
enum { LEAST_COUNTED_POINTS = 4096 };

static const vcl_contest_rules rules = {.caution = 1};
static vcl_contests contests;
/* In a contest, the books are entered as this address, and a course as that of its device. */
static const char books;

static _Thread_local struct {
    const void *function; /* NULL outside a call. */
    const void *way;      /* NULL until it is chosen. The rest is set then. */
    uint64_t key;
    bool is_telling;
    double start, work, most_work;
    double worlds[VCL_MAX_DEVICES]; /* At the start. */
} call;

void vcl_call_begin(const void *function) {
    call.function = function;
    call.way = NULL;
}

bool vcl_call_is_open(void) {
    return call.function != NULL;
}

bool vcl_call_has_course(void) {
    return !call.function || call.way;
}

/* A profile slows a device more than the host, so it shows the leader and teaches nothing. */
void vcl_call_choose_course(uint64_t signature) {
    vcl_settings settings;
    call.is_telling = vcl_runtime.settings(&settings) == VCL_OK && !settings.is_profiling;
    call.key = vcl_hash_word(signature, (uintptr_t)call.function);
    const vcl_contest *contest = vcl_contest_for(&contests, call.key, &rules);
    const void *way = call.is_telling ? vcl_contest_choose(contest, contest->latest_work)
                                      : vcl_contest_leader(contest);
    call.way = way ? way : &books;
    call.work = 1;
    call.most_work = LIKENESS * contest->latest_work;
    memcpy(call.worlds, vcl_family_worlds(), sizeof call.worlds);
    call.start = vcl_history_now();
}

/* A call that goes on for longer than those before it is no longer bound by them. */
int vcl_call_course(void) {
    if (!call.way || call.way == &books || call.work > call.most_work)
        return VCL_BY_THE_BOOKS;
    return ((const vcl_device *)call.way)->index;
}

void vcl_call_note_task(double points, bool is_put_off) {
    call.work += points < LEAST_COUNTED_POINTS ? 0 : points;
    call.is_telling &= !is_put_off;
}

static double world_of(int device) {
    return vcl_family_worlds()[device] - call.worlds[device];
}

/* The host, and the device that the books liked best, with their books as estimates. The better of
 * them takes the lead. */
static void enter_devices(vcl_contest *contest) {
    int best = 0;
    FOR_EACH_DEVICE (device, vcl_machine_candidates())
        if (device != 0 && vcl_machine_device(device) && world_of(device) > 0 &&
            (best == 0 || world_of(device) < world_of(best)))
            best = device;
    double least = fmin(world_of(0), world_of(best));
    if (!(least > 0))
        return;
    vcl_contest_enter(contest, vcl_machine_device(0), world_of(0) / least, 0);
    vcl_contest_enter(contest, vcl_machine_device(best), world_of(best) / least, 0);
}

static void judge(double seconds) {
    vcl_contest *contest = vcl_contest_for(&contests, call.key, &rules);
    if (call.work > LIKENESS * contest->latest_work || LIKENESS * call.work < contest->latest_work)
        vcl_contest_restart(contest);
    if (!call.is_telling || !(seconds > 0))
        return;
    vcl_contest_enter(contest, &books, BOOKS_HANDICAP, 0);
    bool is_by_books = call.way == &books;
    vcl_contest_record(contest, call.way, call.work, seconds * (is_by_books ? BOOKS_HANDICAP : 1));
    /* The first call's books are mostly guesses, and its time is mostly page faults. */
    if (is_by_books && vcl_contest_find(contest, &books)->runs > 1)
        enter_devices(contest);
}

void vcl_call_end(bool has_succeeded) {
    if (call.way && has_succeeded)
        judge(vcl_history_now() - call.start);
    call.function = call.way = NULL;
}

void vcl_call_clear(void) {
    memset(&contests, 0, sizeof contests);
}
