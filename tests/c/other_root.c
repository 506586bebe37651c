/* Preloaded, this makes fopen look for the files of cgroups under $OTHER_ROOT, so that a test can
 * give a process a quota without the right to set one. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

FILE *fopen(const char *path, const char *mode) {
    FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    char moved[PATH_MAX];
    snprintf(moved, sizeof moved, "%s%s", getenv("OTHER_ROOT"), path);
    return next(strstr(path, "/cgroup") ? moved : path, mode);
}
