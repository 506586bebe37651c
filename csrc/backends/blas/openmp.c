#include "backends/blas/openmp.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

vcl_openmp vcl_openmp_find(void *library) {
    vcl_openmp runtime = {
        .get_threads = (int (*)(void))dlsym(library, "omp_get_max_threads"),
        .set_threads = (void (*)(int))dlsym(library, "omp_set_num_threads"),
    };
    if (!runtime.get_threads || !runtime.set_threads)
        return (vcl_openmp){0};
    /* Intel's and LLVM's have all of GNU's names too. */
    runtime.is_gnu = !dlsym(library, "kmp_set_blocktime");
    if (runtime.is_gnu)
        runtime.pause = (int (*)(int))dlsym(library, "omp_pause_resource_all");
    return runtime;
}

/* The kernel knows even of a fork that came before our import. */
static bool is_forked_process(void) {
    enum { FLAGS_AFTER_NAME = 7, FORKED_WITHOUT_EXEC = 0x40 };
    char line[512] = "";
    FILE *file = fopen("/proc/self/stat", "re");
    if (file) {
        line[fread(line, 1, sizeof line - 1, file)] = '\0';
        (void)fclose(file);
    }
    const char *field = strrchr(line, ')');
    for (int i = 0; field && i < FLAGS_AFTER_NAME; i++)
        field = strchr(field + 1, ' ');
    return field && (strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC);
}

bool vcl_openmp_may_have_lost_threads(const vcl_openmp *runtime) {
    return runtime->is_gnu && is_forked_process();
}

void vcl_openmp_disband(const vcl_openmp *runtime) {
    enum { SOFTLY = 1 };
    if (runtime->pause)
        runtime->pause(SOFTLY);
}
