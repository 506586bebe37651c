#include "base/folders.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool fits(int length) {
    return length > 0 && length < PATH_MAX;
}

bool vcl_folders_find_usual(const char *program, char path[PATH_MAX]) {
    const char *xdg = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (xdg && *xdg == '/')
        return fits(snprintf(path, PATH_MAX, "%s/%s", xdg, program));
    return home && *home && fits(snprintf(path, PATH_MAX, "%s/.cache/%s", home, program));
}

bool vcl_folders_can_write(const char *path) {
    char nearest[PATH_MAX];
    (void)snprintf(nearest, sizeof nearest, "%s", path);
    while (faccessat(AT_FDCWD, nearest, W_OK | X_OK, AT_EACCESS) != 0) {
        char *slash = strrchr(nearest, '/');
        if (errno != ENOENT || !slash || !nearest[1])
            return false;
        slash[slash == nearest] = '\0';
    }
    return true;
}

/* Anybody could have put a link in its place, so it is opened without following one. */
static bool find_temporary(char path[PATH_MAX]) {
    const char *chosen = getenv("TMPDIR");
    return fits(snprintf(path, PATH_MAX, "%s/pyvcl-%u", chosen && *chosen == '/' ? chosen : "/tmp",
                         (unsigned)geteuid()));
}

/* A usual folder that can only be read stays in use, for the tuning that it holds. */
static bool find_root(char path[PATH_MAX], int *flags) {
    const char *ours = getenv("PYVCL_CACHE_DIR");
    *flags = 0;
    if (ours && *ours)
        return fits(snprintf(path, PATH_MAX, "%s", ours));
    if (!vcl_folders_find_usual("pyvcl", path))
        return false;
    if (access(path, F_OK) == 0 || vcl_folders_can_write(path))
        return true;
    *flags = O_NOFOLLOW;
    return find_temporary(path);
}

bool vcl_folders_find_root(char path[PATH_MAX]) {
    return find_root(path, &(int){0});
}

static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);
}

/* Checks what was opened rather than its name, which somebody could redirect in between. */
int vcl_folders_open_private(int folder, const char *name, int flags, struct stat *info) {
    int file = openat(folder, name, flags | O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return -1;
    if (fstat(file, info) == 0 && info->st_uid == geteuid() &&
        !(info->st_mode & (S_IWGRP | S_IWOTH)))
        return file;
    close(file);
    errno = EPERM;
    return -1;
}

static int open_within(char *path, int flags, const char *shelf, bool create) {
    if (create)
        make_folders(path);
    struct stat info;
    int root = vcl_folders_open_private(AT_FDCWD, path, O_DIRECTORY | flags, &info);
    if (root < 0)
        return -1;
    if (create)
        mkdirat(root, shelf, S_IRWXU);
    int folder = vcl_folders_open_private(root, shelf, O_DIRECTORY | O_NOFOLLOW, &info);
    close(root);
    return folder;
}

int vcl_folders_open_shelf(const char *shelf, bool create) {
    char path[PATH_MAX];
    int flags = 0;
    if (find_root(path, &flags))
        return open_within(path, flags, shelf, create);
    errno = ENOENT;
    return -1;
}

static bool make_within(char *root, int flags, const char *name, char path[PATH_MAX]) {
    int folder = open_within(root, flags, name, true);
    if (folder < 0)
        return false;
    close(folder);
    char absolute[PATH_MAX]; /* The program may change its working folder. */
    return realpath(root, absolute) && fits(snprintf(path, PATH_MAX, "%s/%s", absolute, name)) &&
           vcl_folders_can_write(path);
}

bool vcl_folders_make_private(const char *name, char path[PATH_MAX]) {
    char root[PATH_MAX];
    int flags = 0;
    return (find_root(root, &flags) && make_within(root, flags, name, path)) ||
           (find_temporary(root) && make_within(root, O_NOFOLLOW, name, path));
}
