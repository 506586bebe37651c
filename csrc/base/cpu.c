#include "base/cpu.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/numeric.h"

enum { LINE_BYTES = 1024 };

/* Finds the first line of a file that contains `key`, and keeps what follows the key. */
static bool read_after(const char *path, const char *key, char rest[LINE_BYTES]) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    const char *found = NULL;
    while (!found && fgets(rest, LINE_BYTES, file))
        found = strstr(rest, key);
    (void)fclose(file);
    if (!found)
        return false;
    found += strlen(key);
    size_t length = strcspn(found, "\n");
    memmove(rest, found, length);
    rest[length] = '\0';
    return true;
}

/* The number at a place in a cgroup's file. "max", like a missing file, gives 0. */
static int64_t read_number(const char *folder, const char *name, int place) {
    char path[PATH_MAX], line[LINE_BYTES], *next = line;
    if (snprintf(path, sizeof path, "%s/%s", folder, name) < 0 || !read_after(path, "", line))
        return 0;
    int64_t number = 0;
    for (int i = 0; i <= place; i++)
        number = strtoll(next, &next, 10);
    return number;
}

static int64_t processor_quota(const char *folder) {
    int64_t quota = read_number(folder, "cpu.max", 0), period = read_number(folder, "cpu.max", 1);
    if (quota <= 0) {
        quota = read_number(folder, "cpu.cfs_quota_us", 0);
        period = read_number(folder, "cpu.cfs_period_us", 0);
    }
    return quota > 0 && period > 0 ? vcl_ceil_div(quota, period) : INT64_MAX;
}

static int64_t memory_quota(const char *folder) {
    int64_t bytes = read_number(folder, "memory.max", 0);
    if (bytes <= 0)
        bytes = read_number(folder, "memory.limit_in_bytes", 0);
    return bytes > 0 ? bytes : INT64_MAX;
}

/* The least quota of this process's cgroup and those above it. `key` picks the hierarchy's line of
 * /proc/self/cgroup. A container often mounts its own group as the root, which is read last. */
static int64_t least_quota(const char *root, const char *key, int64_t (*quota)(const char *)) {
    char group[LINE_BYTES], folder[2 * LINE_BYTES];
    if (!read_after("/proc/self/cgroup", key, group))
        return INT64_MAX;
    for (int64_t least = INT64_MAX;;) {
        (void)snprintf(folder, sizeof folder, "%s%s", root, group);
        least = vcl_min(least, quota(folder));
        char *slash = strrchr(group, '/');
        if (!slash)
            return least;
        *slash = '\0';
    }
}

int vcl_cpu_count(void) {
    cpu_set_t allowed;
    int64_t count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : sysconf(_SC_NPROCESSORS_ONLN);
    count = vcl_min(count, least_quota("/sys/fs/cgroup", "0::", processor_quota));
    count = vcl_min(count, least_quota("/sys/fs/cgroup/cpu", "cpuacct:", processor_quota));
    count = vcl_min(count, least_quota("/sys/fs/cgroup/cpu", ":cpu:", processor_quota));
    return (int)vcl_max(count, 1);
}

/* As `ulimit -v` or `ulimit -d` sets it. */
static int64_t address_limit(void) {
    struct rlimit space = {RLIM_INFINITY, 0}, data = {RLIM_INFINITY, 0};
    (void)getrlimit(RLIMIT_AS, &space);
    (void)getrlimit(RLIMIT_DATA, &data);
    rlim_t least = space.rlim_cur < data.rlim_cur ? space.rlim_cur : data.rlim_cur;
    return least < INT64_MAX ? (int64_t)least : INT64_MAX;
}

bool vcl_cpu_limits_memory(void) {
    return address_limit() != INT64_MAX;
}

bool vcl_cpu_has_room(int64_t bytes) {
    if (!vcl_cpu_limits_memory())
        return true;
    void *trial = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return trial != MAP_FAILED && munmap(trial, (size_t)bytes) == 0;
}

int64_t vcl_cpu_peak_bytes(void) {
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? usage.ru_maxrss * 1024 : 0;
}

int64_t vcl_cpu_memory_bytes(void) {
    int64_t bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    bytes = vcl_min(bytes, address_limit());
    bytes = vcl_min(bytes, least_quota("/sys/fs/cgroup", "0::", memory_quota));
    return vcl_min(bytes, least_quota("/sys/fs/cgroup/memory", ":memory:", memory_quota));
}

int64_t vcl_cpu_cache_bytes(void) {
    int64_t bytes = 0;
#ifdef _SC_LEVEL3_CACHE_SIZE
    bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
#endif
    return bytes > 0 ? bytes : INT64_C(32) << 20;
}

void vcl_cpu_name(char *name, int size) {
    char model[LINE_BYTES];
    bool known = read_after("/proc/cpuinfo", "model name\t: ", model);
    (void)snprintf(name, (size_t)size, "%.*s", size - 1, known ? model : "CPU");
}
