#include "backends/opencl/drivers/verdicts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "backends/opencl/drivers/libraries.h"
#include "base/numeric.h"
#include "base/store.h"
#include "base/text.h"

#define SHELF "drivers"

/* Raise this when probation gets stricter, so that drivers stand trial again. */
enum { TRIAL = 2 };
enum { FIRST_SENTENCE = 60, LONGEST_SENTENCE = 24 * 60 * 60, SHELF_BYTES = 512 << 10 };

typedef struct {
    int64_t verdict, has_gpu;
    int64_t since, seconds; /* When it was found, and for how long it holds if it is bad. */
    char reason[VCL_CL_REASON_BYTES];
} record;

bool vcl_cl_verdicts_see_linker(void) {
    const char *folders = getenv("PATH");
    while (folders && *folders) {
        char path[PATH_MAX];
        int length = (int)strcspn(folders, ":");
        if (snprintf(path, sizeof path, "%.*s/ld", length, folders) < PATH_MAX &&
            access(path, X_OK) == 0)
            return true;
        folders += length + (folders[length] == ':');
    }
    return false;
}

static void append_if_prefixed(vcl_text *key, const char *line, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (strncmp(line, *prefixes, strlen(*prefixes)) == 0)
            vcl_text_append(key, "%s\n", line);
}

/* Its instruction sets too, since a virtual machine gives many processors one name. */
static void describe_processor(vcl_text *key) {
    static const char *const fields[] = {"model", "flags", "Features", "CPU part", NULL};
    FILE *file = fopen("/proc/cpuinfo", "re");
    char line[4096];
    while (file && fgets(line, sizeof line, file) && *line != '\n') {
        line[strcspn(line, "\n")] = '\0';
        append_if_prefixed(key, line, fields);
    }
    if (file)
        (void)fclose(file);
}

/* Drivers abort when they meet one. */
static void describe_limits(vcl_text *key) {
    static const int kinds[] = {RLIMIT_AS,    RLIMIT_DATA,   RLIMIT_STACK,
                                RLIMIT_NPROC, RLIMIT_NOFILE, RLIMIT_FSIZE};
    for (int i = 0; i < VCL_COUNT_OF(kinds); i++) {
        struct rlimit limit = {0};
        getrlimit(kinds[i], &limit);
        vcl_text_append(key, "limit %d %llu\n", kinds[i], (unsigned long long)limit.rlim_cur);
    }
}

static void write_key(const vcl_cl_driver *drivers, uint32_t company, vcl_text *key) {
    /* They choose a driver's devices, or the libraries that it is built on. */
    static const char *const variables[] = {"POCL_",       "RUSTICL_",         "CL_CONFIG_",
                                            "LD_PRELOAD=", "LD_LIBRARY_PATH=", NULL};
    static const char *const loader_variables[] = {"OCL_ICD_", "OPENCL_", NULL};
    for (int i = 0; i < VCL_CL_MAX_DRIVERS; i++) {
        struct stat info = {0};
        if (!(company >> i & 1U))
            continue;
        (void)stat(drivers[i].library, &info);
        vcl_text_append(key, "driver %s %llu %lld %lld.%09ld\n", drivers[i].library,
                        (unsigned long long)info.st_ino, (long long)info.st_size,
                        (long long)info.st_mtim.tv_sec, info.st_mtim.tv_nsec);
    }
    vcl_text_append(key, "trial %d\n", TRIAL);
    describe_processor(key);
    char residents[PATH_MAX];
    vcl_cl_library_list_residents(residents);
    vcl_text_append(key, "beside %s\nlinker %d\n", residents, vcl_cl_verdicts_see_linker());
    describe_limits(key);
    for (char **entry = environ; entry && *entry; entry++) {
        append_if_prefixed(key, *entry, variables);
        if (drivers[0].is_whole)
            append_if_prefixed(key, *entry, loader_variables);
    }
}

static bool is_offence(int64_t verdict) {
    return verdict == VCL_CL_CRASHED || verdict == VCL_CL_HUNG || verdict == VCL_CL_WRONG;
}

/* Its verdict is VCL_CL_UNJUDGED if there is none. */
static record read_record(const vcl_text *key) {
    record found = {0};
    size_t bytes = 0;
    void *stored = key->failed ? NULL : vcl_store_read(SHELF, key->data, &bytes);
    if (stored && bytes == sizeof found)
        memcpy(&found, stored, sizeof found);
    free(stored);
    found.reason[sizeof found.reason - 1] = '\0';
    found.seconds = vcl_max(0, vcl_min(found.seconds, LONGEST_SENTENCE));
    return found;
}

bool vcl_cl_verdicts_read(const vcl_cl_driver *drivers, uint32_t company, vcl_cl_finding *finding) {
    vcl_text key = {0};
    write_key(drivers, company, &key);
    record found = read_record(&key);
    vcl_text_free(&key);
    int64_t now = time(NULL);
    bool is_serving = found.since <= now && found.since > now - found.seconds;
    if (found.verdict != VCL_CL_PASSED && !(is_offence(found.verdict) && is_serving))
        return false;
    *finding = (vcl_cl_finding){(vcl_cl_verdict)found.verdict, found.has_gpu != 0, ""};
    memcpy(finding->reason, found.reason, sizeof found.reason);
    return true;
}

/* A cache that cannot be written only makes the next process try again. */
void vcl_cl_verdicts_write(const vcl_cl_driver *drivers, uint32_t company,
                           const vcl_cl_finding *finding) {
    if (finding->verdict != VCL_CL_PASSED && !is_offence(finding->verdict))
        return;
    vcl_text key = {0};
    write_key(drivers, company, &key);
    record last = read_record(&key), next = {finding->verdict, finding->has_gpu, time(NULL), 0, ""};
    next.seconds = is_offence(last.verdict) ? 4 * last.seconds : FIRST_SENTENCE;
    (void)snprintf(next.reason, sizeof next.reason, "%s", finding->reason);
    if (!key.failed && vcl_store_write(SHELF, key.data, &next, sizeof next) == VCL_OK)
        vcl_store_trim(SHELF, SHELF_BYTES);
    vcl_text_free(&key);
}
