#include "backends/opencl/drivers/pocl.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cpu.h"
#include "base/folders.h"

/* Without a folder, it reports no device. */
static void offer_folder(void) {
    char path[PATH_MAX];
    if (getenv("POCL_CACHE_DIR") || !vcl_folders_find_usual("pocl", path) ||
        vcl_folders_can_write(path))
        return;
    if (vcl_folders_make_private("pocl", path))
        setenv("POCL_CACHE_DIR", path, 0);
}

/* It starts a thread for each of the machine's processors, whatever the affinity or the quota. */
static void limit_threads(void) {
    int allowed = vcl_cpu_count();
    if (getenv("POCL_CPU_MAX_CU_COUNT") || allowed >= sysconf(_SC_NPROCESSORS_ONLN))
        return;
    char number[16];
    (void)snprintf(number, sizeof number, "%d", allowed);
    setenv("POCL_MAX_PTHREAD_COUNT", number, 0);
}

void vcl_cl_pocl_configure(void) {
    static bool is_done;
    if (is_done)
        return;
    is_done = true;
    offer_folder();
    limit_threads();
}
