#include "backends/opencl/drivers/probation.h"

#include <stdio.h>
#include <stdlib.h>

#include "backends/opencl/drivers/trial.h"
#include "backends/opencl/drivers/verdicts.h"
#include "base/status.h"

/* For one step, such as building a kernel, on a busy machine. */
static const double STEP_SECONDS = 20;

typedef struct {
    vcl_cl_driver *drivers;
    int count;
    vcl_cl_probation how;
    double step_seconds;
    bool is_stopped;
    uint32_t spared;
} court;

static vcl_cl_trial trials[VCL_CL_MAX_DRIVERS];

#define FOR_EACH_DRIVER(index, mask)                                                               \
    for (int index = 0; index < VCL_CL_MAX_DRIVERS; index++)                                       \
        if ((mask) >> index & 1U)

static uint32_t those_with(const court *session, vcl_cl_verdict verdict) {
    uint32_t mask = 0;
    for (int i = 0; i < session->count; i++)
        mask |= (uint32_t)(session->drivers[i].finding.verdict == verdict) << i;
    return mask;
}

static bool are_several(uint32_t mask) {
    return (mask & (mask - 1)) != 0;
}

static bool recall(const court *session, uint32_t company, vcl_cl_finding *finding) {
    return !session->how.is_afresh && vcl_cl_verdicts_read(session->drivers, company, finding);
}

/* The salt keeps a driver from passing on a kernel that it cached while it still had a linker. */
static void start(const court *session, vcl_cl_trial *trial, uint32_t members, double seconds) {
    vcl_cl_trial_start(trial, session->drivers, members, vcl_cl_verdicts_see_linker(), seconds);
    trial->spares_cpus = session->how.spares_cpus && members & those_with(session, VCL_CL_UNJUDGED);
}

static bool await(court *session, int count) {
    session->is_stopped = !vcl_cl_trial_await(trials, count, session->how.should_stop);
    return !session->is_stopped;
}

static void pronounce(court *session, int driver, const vcl_cl_finding *finding) {
    session->drivers[driver].finding = *finding;
    vcl_cl_verdicts_write(session->drivers, 1U << driver, finding);
}

/* On most machines all is well, and one child can show that. Anything else that it shows may be the
 * fault of a neighbour, so it gets little patience. Returns a company that is known to be good. */
static uint32_t try_all_at_once(court *session, uint32_t members) {
    start(session, trials, members, session->step_seconds / 4);
    if (!await(session, 1))
        return 0;
    bool is_well = true;
    session->spared = trials->spared;
    FOR_EACH_DRIVER (i, members & ~session->spared) {
        const vcl_cl_finding *finding = &trials->findings[i];
        if (finding->verdict == VCL_CL_PASSED)
            pronounce(session, i, finding);
        is_well &= finding->verdict == VCL_CL_PASSED || finding->verdict == VCL_CL_EMPTY;
    }
    uint32_t company = is_well ? those_with(session, VCL_CL_PASSED) : 0;
    if (are_several(company))
        vcl_cl_verdicts_write(session->drivers, company,
                              &(vcl_cl_finding){.verdict = VCL_CL_PASSED});
    return company;
}

static void try_each_alone(court *session, uint32_t members) {
    int count = 0;
    FOR_EACH_DRIVER (i, members)
        start(session, &trials[count++], 1U << i, session->step_seconds);
    if (!await(session, count))
        return;
    count = 0;
    FOR_EACH_DRIVER (i, members) {
        const vcl_cl_trial *trial = &trials[count++];
        if (!trial->spared)
            pronounce(session, i, &trial->findings[i]);
    }
}

/* Whether drivers that pass alone pass together. If not, `finding` says what became of one. */
static bool get_along(court *session, uint32_t company, vcl_cl_finding *finding) {
    *finding = (vcl_cl_finding){.verdict = VCL_CL_PASSED};
    if (session->is_stopped || !are_several(company) || recall(session, company, finding))
        return vcl_cl_verdict_admits(finding->verdict);
    start(session, trials, company, session->step_seconds);
    if (!await(session, 1))
        return true;
    FOR_EACH_DRIVER (i, company)
        if (finding->verdict == VCL_CL_PASSED)
            *finding = trials->findings[i];
    vcl_cl_verdicts_write(session->drivers, company, finding);
    return vcl_cl_verdict_admits(finding->verdict);
}

static void blame_for_clash(court *session, int driver, uint32_t kept, const char *symptom) {
    vcl_cl_finding *finding = &session->drivers[driver].finding;
    vcl_status_describe("works alone, but not beside %s%s: one of them %s",
                        session->drivers[__builtin_ctz(kept)].library,
                        are_several(kept) ? " and the rest" : "", symptom);
    finding->verdict = VCL_CL_CLASHES;
    (void)snprintf(finding->reason, sizeof finding->reason, "%s", vcl_status_message());
}

/* Admits the drivers one at a time, those with a GPU first. */
static void separate_clashes(court *session, uint32_t passed) {
    vcl_cl_finding of_all, finding;
    if (get_along(session, passed, &of_all))
        return;
    uint32_t kept = session->how.loaded & passed;
    for (int wants_gpu = 1; wants_gpu >= 0; wants_gpu--) {
        FOR_EACH_DRIVER (i, passed & ~session->how.loaded) {
            if (session->drivers[i].finding.has_gpu != wants_gpu)
                continue;
            uint32_t company = kept | 1U << i;
            if (company != passed && get_along(session, company, &finding))
                kept = company;
            else
                blame_for_clash(session, i, kept, (company == passed ? of_all : finding).reason);
        }
    }
}

static bool has_sound_gpu(const court *session) {
    FOR_EACH_DRIVER (i, those_with(session, VCL_CL_PASSED))
        if (session->drivers[i].finding.has_gpu)
            return true;
    return false;
}

static double step_seconds(void) {
    const char *chosen = getenv("_PYVCL_PROBATION_SECONDS");
    double seconds = chosen ? strtod(chosen, NULL) : 0;
    return seconds > 0 ? seconds : STEP_SECONDS;
}

bool vcl_cl_probation_judge(vcl_cl_driver *drivers, int count, vcl_cl_probation how) {
    court session = {drivers, count, how, step_seconds(), false, 0};
    uint32_t unjudged = those_with(&session, VCL_CL_UNJUDGED), good_company = 0;
    FOR_EACH_DRIVER (i, unjudged)
        recall(&session, 1U << i, &drivers[i].finding);
    if (are_several(unjudged) && those_with(&session, VCL_CL_UNJUDGED) == unjudged && !how.loaded)
        good_company = try_all_at_once(&session, unjudged);
    if (!session.is_stopped)
        try_each_alone(&session, those_with(&session, VCL_CL_UNJUDGED) & ~session.spared);
    if (how.spares_cpus && !session.is_stopped && !has_sound_gpu(&session)) {
        how.spares_cpus = false;
        return vcl_cl_probation_judge(drivers, count, how);
    }
    uint32_t passed = those_with(&session, VCL_CL_PASSED);
    if (passed != good_company && (passed & ~how.loaded))
        separate_clashes(&session, passed);
    return !session.is_stopped;
}
