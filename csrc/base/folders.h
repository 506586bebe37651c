/* Where the cache is, and whether it can be trusted.
 *
 * It holds code that will run, so only files and folders that belong to the user, and that nobody
 * else can write, are opened. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

/* A program's folder in $XDG_CACHE_HOME, else in ~/.cache. False if the environment names none. */
bool vcl_folders_find_usual(const char *program, char path[PATH_MAX]);
/* Whether a folder can be written, or else could be made. */
bool vcl_folders_can_write(const char *path);

/* The cache: PYVCL_CACHE_DIR, else our usual folder, else, if that cannot be made, pyvcl-UID among
 * the temporary files. It need not exist. False if the environment names none. */
bool vcl_folders_find_root(char path[PATH_MAX]);

/* These give a descriptor, or -1 with errno set. A shelf is a folder in the cache. */
int vcl_folders_open_shelf(const char *shelf, bool create);
int vcl_folders_open_private(int folder, const char *name, int flags, struct stat *info);

/* Makes a private folder for another library, which will open it by its path: in the cache, or
 * failing that among the temporary files. */
bool vcl_folders_make_private(const char *name, char path[PATH_MAX]);
