#include "choose/residency.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/numeric.h"
#include "choose/copies.h"
#include "choose/machine.h"
#include "choose/timings.h"

enum { MOST_ORIGINS = 8, WINS_TO_TRUST = 2 };

/* A device has won a group only if its total is under this share of the host's. */
static const double WINNING_SHARE = 0.9;

struct vcl_group {
    vcl_costs costs;
    int member_count, origin_count;
    vcl_storage *members;
    uint64_t origins[MOST_ORIGINS]; /* The first tasks of the groups that merged into this. */
};

/* Where groups that began with a certain task turned out to belong. A function that is called
 * again and again on new arrays can then start there, rather than earn the move each time. */
static const char outcome; /* As a way. */
static vcl_group *latest;
static double totals[VCL_MAX_DEVICES];

/* Borrowed arrays have to go back when the call ends, so their groups fare differently. */
static uint64_t origin_of(const vcl_job *job) {
    uint64_t signature = job->demand->signature;
    for (int i = 0; i < job->use_count; i++)
        signature = vcl_hash_word(signature, job->uses[i].storage->release_owner != NULL);
    return signature;
}

/* Gives the residence of a new group. */
static int first_residence(const vcl_job *job, vcl_costs *costs) {
    const vcl_storage *largest = job->uses[0].storage;
    for (int i = 1; i < job->use_count; i++) {
        const vcl_storage *storage = job->uses[i].storage;
        if (storage->valid && (!largest->valid || storage->bytes > largest->bytes))
            largest = storage;
    }
    if (largest->valid && !(largest->valid & VCL_ON_HOST))
        return __builtin_ctz(largest->valid);
    const vcl_timing *known = vcl_timing_find(origin_of(job), &outcome);
    costs->is_wary = known->wins >= WINS_TO_TRUST && known->winner == 0;
    /* An array made from nothing, as by `zeros`, is most likely for the work under way. */
    if (!largest->valid && !costs->is_wary && latest && latest->costs.has_moved)
        return latest->costs.residence;
    return known->wins >= WINS_TO_TRUST ? known->winner : 0;
}

static bool is_first_of_its_group(const vcl_job *job, int position) {
    for (int i = 0; i < position; i++)
        if (job->uses[i].storage->group == job->uses[position].storage->group)
            return false;
    return true;
}

/* A device that the group has not heard of starts level with the host. */
static void add_costs(vcl_costs *sum, const vcl_costs *part) {
    FOR_EACH_DEVICE (device, sum->devices) {
        int known = part->devices >> device & 1U ? device : 0;
        sum->total[device] += part->total[known];
        sum->lag[device] += part->lag[known];
    }
    sum->bytes += part->bytes;
    sum->peak_bytes = vcl_max(sum->peak_bytes, part->peak_bytes);
    sum->birth = part->birth < sum->birth ? part->birth : sum->birth;
}

static void gather_costs(const vcl_job *job, vcl_costs *costs) {
    const vcl_costs *largest = NULL;
    for (int i = 0; i < job->use_count; i++) {
        const vcl_storage *storage = job->uses[i].storage;
        if (!storage->group) {
            costs->bytes += vcl_storage_is_tied_to_host(storage) ? 0 : storage->bytes;
        } else if (is_first_of_its_group(job, i)) {
            const vcl_costs *part = &storage->group->costs;
            add_costs(costs, part);
            largest = !largest || part->bytes > largest->bytes ? part : largest;
        }
    }
    costs->peak_bytes = vcl_max(costs->peak_bytes, costs->bytes);
    int residence = largest ? largest->residence : first_residence(job, costs);
    costs->residence = costs->devices >> residence & 1U ? residence : 0;
    costs->is_wary |= largest && largest->is_wary;
    costs->has_moved = largest && largest->has_moved && costs->residence == residence;
}

/* However far behind a device has fallen, it could have caught up by moving everything, there and
 * back. The bound is twice that, which leaves room for any lead that is needed. */
static void bound_lags(vcl_costs *costs) {
    double least = INFINITY, bound = 0;
    FOR_EACH_DEVICE (device, costs->devices) {
        double move = 4 * vcl_copies_download_seconds(device, costs->peak_bytes) +
                      vcl_prices_of(device)->seconds[VCL_PRICE_LAUNCH];
        least = costs->lag[device] < least ? costs->lag[device] : least;
        bound = move > bound ? move : bound;
    }
    FOR_EACH_DEVICE (device, costs->devices) {
        double lag = costs->lag[device] - least;
        costs->lag[device] = lag < bound ? lag : bound;
    }
}

/* A group too large for the device would be evicted piece by piece, and uploaded again. */
static bool fits(const vcl_costs *costs, int device) {
    const vcl_device *known = vcl_machine_device(device);
    return !known || costs->bytes <= known->memory_bytes;
}

static double seconds_on(const vcl_job *job, const vcl_costs *costs, int device) {
    const double *run = costs->run;
    bool runs_there = run[device] < INFINITY, keeps = fits(costs, device);
    double seconds = runs_there ? run[device] : run[0];
    for (int i = 0; i < job->use_count; i++) {
        const vcl_storage *storage = job->uses[i].storage;
        bool is_tied = vcl_storage_is_tied_to_host(storage);
        uint32_t places = storage->valid | (is_tied ? 0 : storage->supposed);
        if (job->uses[i].is_needed && runs_there)
            seconds += vcl_copies_move_seconds(storage, keeps ? places : VCL_ON_HOST, device);
        else if (job->uses[i].is_needed && storage->is_unread)
            seconds += vcl_copies_download_seconds(device, storage->bytes);
        if (job->uses[i].is_written && runs_there && (is_tied || !keeps))
            seconds += vcl_copies_download_seconds(device, storage->bytes);
    }
    return seconds;
}

/* The lead that `device` needs. Leaving a device means fetching the group from it. On leaving the
 * host the uploads are in the costs already, but the task may be the last, its results wanted.
 * A wary group expects a short life, and asks for a round trip of all its arrays on top. */
static double lead_needed(const vcl_job *job, const vcl_costs *costs, int device) {
    if (vcl_machine_is_remote(costs->residence))
        return vcl_copies_download_seconds(costs->residence, costs->bytes);
    double seconds = costs->is_wary ? 2 * vcl_copies_download_seconds(device, costs->bytes) : 0;
    for (int i = 0; i < job->use_count; i++)
        if (job->uses[i].is_written && !vcl_storage_is_tied_to_host(job->uses[i].storage))
            seconds += vcl_copies_download_seconds(device, job->uses[i].storage->bytes);
    return seconds;
}

static int leader_of(const vcl_job *job, const vcl_costs *costs) {
    int leader = costs->residence;
    double least = costs->lag[leader];
    FOR_EACH_DEVICE (device, costs->devices) {
        double lag = costs->lag[device] < least
                         ? costs->lag[device] + lead_needed(job, costs, device)
                         : INFINITY;
        if (lag < least) {
            least = lag;
            leader = device;
        }
    }
    return leader;
}

void vcl_residency_forecast(const vcl_job *job, uint32_t devices, int imposed, uint64_t now,
                            vcl_costs *costs) {
    costs->devices = devices;
    costs->birth = now;
    costs->is_wary = false;
    costs->bytes = costs->peak_bytes = 0;
    FOR_EACH_DEVICE (device, devices)
        costs->total[device] = costs->lag[device] = 0;
    gather_costs(job, costs);
    bound_lags(costs);
    FOR_EACH_DEVICE (device, devices) {
        costs->latest[device] = seconds_on(job, costs, device);
        costs->total[device] += costs->latest[device];
        costs->lag[device] += costs->latest[device];
    }
    int residence = imposed && fits(costs, imposed) ? imposed : leader_of(job, costs);
    costs->has_moved &= residence == costs->residence;
    costs->residence = residence;
}

static void link_member(vcl_group *group, vcl_storage *storage) {
    storage->group = group;
    storage->previous_member = NULL;
    storage->next_member = group->members;
    if (group->members)
        group->members->previous_member = storage;
    group->members = storage;
    group->member_count++;
}

static void add_origin(vcl_group *group, uint64_t origin) {
    for (int i = 0; i < group->origin_count; i++)
        if (group->origins[i] == origin)
            return;
    if (group->origin_count < MOST_ORIGINS)
        group->origins[group->origin_count++] = origin;
}

static void absorb(vcl_group *group, vcl_group *other) {
    for (vcl_storage *member = other->members, *next; member; member = next) {
        next = member->next_member;
        link_member(group, member);
    }
    for (int i = 0; i < other->origin_count; i++)
        add_origin(group, other->origins[i]);
    free(other);
}

/* The group with the most members, or a new one. NULL if nothing can join. */
static vcl_group *survivor(const vcl_job *job) {
    vcl_group *group = NULL;
    bool has_joiner = false;
    for (int i = 0; i < job->use_count; i++) {
        vcl_group *other = job->uses[i].storage->group;
        has_joiner |= !vcl_storage_is_tied_to_host(job->uses[i].storage);
        if (other && (!group || other->member_count > group->member_count))
            group = other;
    }
    /* Failure is harmless, so it must not use up one that a test has injected. */
    if (!group && has_joiner && (group = calloc(1, sizeof *group)))
        add_origin(group, origin_of(job));
    return group;
}

void vcl_residency_record(const vcl_job *job, const vcl_costs *costs, int ran_on) {
    FOR_EACH_DEVICE (device, costs->devices)
        totals[device] += costs->latest[device];
    vcl_group *group = latest = survivor(job);
    if (!group)
        return;
    group->costs = *costs;
    group->costs.has_moved |= ran_on == costs->residence;
    uint32_t places = 0;
    FOR_EACH_DEVICE (device, costs->devices)
        places |= costs->run[device] < INFINITY ? vcl_machine_place(device) : 0;
    for (int i = 0; i < job->use_count; i++) {
        vcl_storage *storage = job->uses[i].storage;
        if (storage->group && storage->group != group)
            absorb(group, storage->group);
        if (vcl_storage_is_tied_to_host(storage))
            continue;
        if (!storage->group)
            link_member(group, storage);
        bool is_written = job->uses[i].is_written;
        storage->supposed = places | (is_written ? 0 : storage->supposed);
        storage->is_unread = places != VCL_ON_HOST && (is_written || storage->is_unread);
    }
}

const double *vcl_residency_totals(void) {
    return totals;
}

static void charge_downloads(vcl_costs *costs, int64_t bytes) {
    FOR_EACH_DEVICE (device, costs->devices) {
        double seconds = vcl_copies_download_seconds(device, bytes);
        costs->total[device] += seconds;
        costs->lag[device] += seconds;
        totals[device] += seconds;
    }
}

void vcl_residency_note_read(vcl_storage *storage, int64_t bytes) {
    if (!storage->is_unread)
        return;
    charge_downloads(&storage->group->costs, bytes);
    storage->is_unread = bytes < storage->bytes;
}

void vcl_residency_note_wait(void) {
    if (latest)
        charge_downloads(&latest->costs, 0);
    latest = NULL;
}

static void note_outcome(const vcl_group *group) {
    const vcl_costs *costs = &group->costs;
    int winner = 0;
    double least = WINNING_SHARE * costs->total[0];
    FOR_EACH_DEVICE (device, costs->devices) {
        if (costs->total[device] < least) {
            least = costs->total[device];
            winner = device;
        }
    }
    for (int i = 0; i < group->origin_count; i++) {
        vcl_timing *known = vcl_timing_enter(group->origins[i], &outcome);
        known->wins = known->wins > 0 && known->winner == winner ? WINS_TO_TRUST : 1;
        known->winner = winner;
    }
}

void vcl_residency_leave(vcl_storage *storage) {
    vcl_group *group = storage->group;
    if (!group)
        return;
    *(storage->previous_member ? &storage->previous_member->next_member : &group->members) =
        storage->next_member;
    if (storage->next_member)
        storage->next_member->previous_member = storage->previous_member;
    storage->group = NULL;
    storage->supposed = 0;
    storage->is_unread = false;
    group->costs.bytes -= storage->bytes;
    if (--group->member_count > 0)
        return;
    note_outcome(group);
    latest = latest == group ? NULL : latest;
    free(group);
}

__attribute__((constructor)) static void watch_storages(void) {
    vcl_storage_leave_group = vcl_residency_leave;
}
