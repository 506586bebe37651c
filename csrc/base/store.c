#include "base/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/folders.h"
#include "base/hash.h"

enum { FORMAT = 1, NAME_BYTES = 64, HEADER_BYTES = 96, MAX_FILE_BYTES = 256 << 20 };

/* The name of a file is this and 16 hexadecimal digits; a draft's goes on after a dot. */
#define PREFIX "vcl-"

static void name_file(const char *key, char name[NAME_BYTES]) {
    (void)snprintf(name, NAME_BYTES, PREFIX "%016" PRIx64,
                   vcl_hash_bytes(VCL_HASH_SEED, key, strlen(key)));
}

static size_t write_header(char header[HEADER_BYTES], const char *key, const void *value,
                           size_t bytes) {
    uint64_t checksum =
        vcl_hash_bytes(vcl_hash_bytes(VCL_HASH_SEED, key, strlen(key)), value, bytes);
    return (size_t)snprintf(header, HEADER_BYTES, "pyvcl %d %zu %zu %016" PRIx64 "\n", FORMAT,
                            strlen(key), bytes, checksum);
}

/* Moves the value to the front. Nothing is parsed: the header has to be the one we would write. */
static bool unpack(char *file, size_t file_bytes, const char *key, size_t *bytes) {
    const char *newline = memchr(file, '\n', file_bytes);
    size_t key_start = newline ? (size_t)(newline - file) + 1 : file_bytes;
    size_t value_start = key_start + strlen(key);
    if (value_start > file_bytes || memcmp(file + key_start, key, strlen(key)) != 0)
        return false;
    *bytes = file_bytes - value_start;
    char header[HEADER_BYTES];
    if (write_header(header, key, file + value_start, *bytes) != key_start ||
        memcmp(header, file, key_start) != 0)
        return false;
    memmove(file, file + value_start, *bytes);
    file[*bytes] = '\0';
    return true;
}

void *vcl_store_read(const char *shelf, const char *key, size_t *bytes) {
    int folder = vcl_folders_open_shelf(shelf, false);
    if (folder < 0)
        return NULL;
    char name[NAME_BYTES];
    name_file(key, name);
    struct stat info;
    int file = vcl_folders_open_private(folder, name, O_NOFOLLOW, &info);
    close(folder);
    if (file < 0)
        return NULL;
    size_t size = (size_t)info.st_size;
    char *contents = S_ISREG(info.st_mode) && size <= MAX_FILE_BYTES ? vcl_alloc(size + 1) : NULL;
    if (contents && read(file, contents, size) == info.st_size &&
        unpack(contents, size, key, bytes)) {
        futimens(file, NULL); /* Marks it as recently used. */
    } else {
        free(contents);
        contents = NULL;
    }
    close(file);
    return contents;
}

static bool write_all(int file, const void *data, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        ssize_t written = write(file, (const char *)data + done, bytes - done);
        if (written > 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

static bool replace_file(int folder, const char *key, const void *value, size_t bytes) {
    static atomic_uint serial;
    char name[NAME_BYTES], draft[2 * NAME_BYTES], header[HEADER_BYTES];
    name_file(key, name);
    (void)snprintf(draft, sizeof draft, "%s.%d.%u", name, (int)getpid(), serial++);
    int file = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return false;
    bool written = write_all(file, header, write_header(header, key, value, bytes)) &&
                   write_all(file, key, strlen(key)) && write_all(file, value, bytes);
    if (close(file) == 0 && written && renameat(folder, draft, folder, name) == 0)
        return true;
    int cause = errno;
    unlinkat(folder, draft, 0);
    errno = cause;
    return false;
}

vcl_status vcl_store_write(const char *shelf, const char *key, const void *value, size_t bytes) {
    int folder = vcl_folders_open_shelf(shelf, true);
    bool written = folder >= 0 && replace_file(folder, key, value, bytes);
    int cause = errno;
    if (folder >= 0)
        close(folder);
    if (written)
        return VCL_OK;
    char path[PATH_MAX];
    return vcl_fail(VCL_DEVICE_ERROR,
                    "cannot write to the cache folder %s: %s. Set PYVCL_CACHE_DIR to a folder that "
                    "only you can write",
                    vcl_folders_find_root(path) ? path : "~/.cache/pyvcl", strerror(cause));
}

static bool is_older(const struct stat *a, const struct stat *b) {
    return a->st_mtim.tv_sec != b->st_mtim.tv_sec ? a->st_mtim.tv_sec < b->st_mtim.tv_sec
                                                  : a->st_mtim.tv_nsec < b->st_mtim.tv_nsec;
}

/* The cache may have been pointed at a folder that holds other things. */
static bool is_ours(const char *name) {
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
        return false;
    const char *digits = name + strlen(PREFIX);
    return strspn(digits, "0123456789abcdef") == 16 && (digits[16] == '\0' || digits[16] == '.');
}

/* Returns the bytes in all our files. */
static int64_t find_oldest(DIR *listing, char name[NAME_MAX + 1]) {
    int64_t total = 0;
    struct stat info, oldest = {0};
    name[0] = '\0';
    rewinddir(listing);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!is_ours(entry->d_name) ||
            fstatat(dirfd(listing), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(info.st_mode))
            continue;
        total += info.st_size;
        if (!name[0] || is_older(&info, &oldest)) {
            oldest = info;
            (void)snprintf(name, NAME_MAX + 1, "%s", entry->d_name);
        }
    }
    return total;
}

void vcl_store_trim(const char *shelf, int64_t limit) {
    int folder = vcl_folders_open_shelf(shelf, false);
    if (folder < 0)
        return;
    DIR *listing = fdopendir(folder);
    if (!listing) {
        close(folder);
        return;
    }
    /* This follows every write, so there is seldom more than one file to delete. */
    char name[NAME_MAX + 1];
    while (find_oldest(listing, name) > limit && unlinkat(folder, name, 0) == 0) {
    }
    closedir(listing);
}
