#include "engine/placement/sibling.h"

#include "backends/host/host.h"
#include "backends/opencl/opencl.h"
#include "base/cpu.h"
#include "engine/contest.h"
#include "engine/placement/background.h"
#include "engine/placement/history.h"
#include "engine/placement/invest.h"
#include "engine/placement/machine.h"

/* A compiler takes a core from the host, and an exit waits up to 3 s for it. What it gains is
 * modest and unsure, so it is for an old process, and a task that has run for several times as
 * long. */
static const double AGE_TO_COMPILE = 20, COMPILE_MULTIPLE = 8, TYPICAL_COMPILE_SECONDS = 0.7;
/* How much longer than the host the sibling is expected to take. */
static const double TYPICAL_RATIO = 1.2;

enum {
    /* The host is done with less before the sibling's threads have woken. */
    LEAST_POINTS = 1 << 17,
    /* A rehearsal and a trial are three runs, which may each take several times the host's. */
    RUNS_TO_COMPILE = 64,
    /* A rehearsal allocates the task's buffers again: at most this fraction of the memory. */
    MEMORY_FRACTION = 8,
};

static const vcl_contest_rules rules = {.settled_seconds = 0.1, .caution = 3};
static vcl_contests contests;

/* It has to be a task that can be rehearsed on zeros. The driver uses every processor that it may
 * run on, whatever the thread limit. */
static bool is_suitable(vcl_plan *plan) {
    const vcl_task *task = &plan->jobs->task;
    if (plan->quote.points < LEAST_POINTS || task->threads < vcl_machine_processors() ||
        (task->kind != VCL_TASK_MAP && task->kind != VCL_TASK_REDUCE &&
         task->kind != VCL_TASK_SCAN))
        return false;
    vcl_quote_measure(&plan->quote, plan->jobs);
    return plan->quote.demand.units[VCL_PRICE_INDEXED] == 0;
}

/* NULL if there is no sibling, or it cannot run the plan. */
static vcl_worker *worker_for(const vcl_plan *plan) {
    vcl_device *sibling = vcl_machine_sibling();
    if (!sibling || !vcl_machine_is_faithful(sibling, plan->jobs))
        return NULL;
    const vcl_history *history = vcl_history_find(sibling->index, plan->quote.demand.signature);
    vcl_worker *worker = history && history->has_failed ? NULL : vcl_opencl_worker(sibling);
    for (const vcl_job *job = plan->jobs; job && worker; job = job->next)
        if (!worker->supports(worker, &job->task))
            worker = NULL;
    return worker;
}

/* PoCL compiles once more at the first launch of each shape, so having the kernel is not enough. */
static bool has_been_launched(vcl_worker *worker, const vcl_plan *plan) {
    uint64_t signature = plan->quote.demand.signature;
    const vcl_history *history = vcl_history_find(worker->device->index, signature);
    return history && (history->timed_runs || history->is_rehearsed) &&
           !vcl_background_is_queued(worker, signature) && vcl_invest_is_ready(worker, plan->jobs);
}

/* Work that the user forced on both has been timed already. */
static double expected_ratio(int sibling, const vcl_demand *demand) {
    if (!vcl_history_is_measured(0, demand) || !vcl_history_is_measured(sibling, demand))
        return TYPICAL_RATIO;
    return vcl_history_task_seconds(sibling, demand) / vcl_history_task_seconds(0, demand);
}

void vcl_sibling_offer(vcl_plan *plan) {
    vcl_quote *quote = &plan->quote;
    quote->is_contested = is_suitable(plan);
    if (!quote->is_contested)
        return;
    vcl_invest_collect();
    vcl_contest *contest = vcl_contest_for(&contests, quote->demand.signature, &rules);
    vcl_contest_enter(contest, vcl_host_worker(), 1, 0);
    vcl_worker *worker = worker_for(plan);
    if (!worker || !has_been_launched(worker, plan))
        return;
    vcl_contest_enter(contest, worker, expected_ratio(worker->device->index, &quote->demand), 0);
    if (vcl_contest_choose(contest, quote->points) == worker) {
        plan->worker = worker;
        quote->reason = VCL_REASON_SIBLING;
    }
}

/* Under a memory limit the driver would take the room that the program needs, and would end the
 * process if the program took its own. */
static bool is_worth_compiling(const vcl_contest *contest, double price) {
    return contest->entrants[0].runs >= RUNS_TO_COMPILE &&
           contest->spent_seconds >= COMPILE_MULTIPLE * price &&
           vcl_history_now() >= AGE_TO_COMPILE && !vcl_cpu_limits_memory();
}

static bool has_room_to_rehearse(const vcl_task *task) {
    int64_t bytes = 0;
    for (int i = 0; i < task->buffer_count; i++)
        bytes += task->buffers[i].bytes;
    return bytes <= vcl_host_device()->memory_bytes / MEMORY_FRACTION;
}

static void rehearse(vcl_worker *worker, const vcl_plan *plan) {
    uint64_t signature = plan->quote.demand.signature;
    if (vcl_background_is_queued(worker, signature) || !has_room_to_rehearse(&plan->jobs->task))
        return;
    bool is_queued = true;
    for (const vcl_job *job = plan->jobs; job && is_queued; job = job->next)
        is_queued = vcl_background_rehearse(worker, &job->task, signature);
    vcl_history_enter(worker->device->index, signature)->is_rehearsed = is_queued;
}

static void invest(const vcl_contest *contest, const vcl_plan *plan) {
    if (vcl_machine_may_start() && is_worth_compiling(contest, TYPICAL_COMPILE_SECONDS))
        vcl_background_start_opencl();
    vcl_worker *worker = worker_for(plan);
    if (worker && !has_been_launched(worker, plan) &&
        is_worth_compiling(contest,
                           vcl_prices_of(worker->device->index)->seconds[VCL_PRICE_COMPILE]))
        rehearse(worker, plan);
}

void vcl_sibling_record(const vcl_plan *plan, double seconds) {
    if (!(seconds > 0))
        return;
    vcl_contest *contest = vcl_contest_for(&contests, plan->quote.demand.signature, &rules);
    vcl_contest_record(contest, plan->worker, plan->quote.points, seconds);
    if (contest->count == 1)
        invest(contest, plan);
}
