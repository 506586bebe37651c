/* Finding and reading shared libraries without loading them, which would run their code. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *bytes;
    size_t size;
} vcl_cl_file;

/* False unless it is a regular file with something in it. */
bool vcl_cl_file_map(const char *path, vcl_cl_file *file);
void vcl_cl_file_unmap(const vcl_cl_file *file);

/* The file that dlopen would take `name` for. If there is none, `path` is the name. One thread at a
 * time may call it. */
bool vcl_cl_library_find(const char *name, char path[PATH_MAX]);

/* The libraries in this process that a driver would have to share, in place of the versions that it
 * was built for: the C++ runtime and LLVM. Their paths, separated by colons. */
void vcl_cl_library_list_residents(char paths[PATH_MAX]);
