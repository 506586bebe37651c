#include "backends/opencl/drivers/libraries.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/opencl/api.h"

bool vcl_cl_file_map(const char *path, vcl_cl_file *file) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    struct stat info;
    *file = (vcl_cl_file){MAP_FAILED, 0};
    if (fstat(descriptor, &info) == 0 && S_ISREG(info.st_mode)) {
        file->size = (size_t)info.st_size;
        file->bytes = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    }
    close(descriptor);
    return file->bytes != MAP_FAILED;
}

void vcl_cl_file_unmap(const vcl_cl_file *file) {
    munmap((void *)file->bytes, file->size);
}

/* A machine may hold a library for 32-bit programs under the same name. */
static bool is_for_this_machine(const char *path) {
    Dl_info self;
    vcl_cl_file file;
    if (!dladdr((void *)is_for_this_machine, &self) || !vcl_cl_file_map(path, &file))
        return false;
    const ElfW(Ehdr) *ours = self.dli_fbase, *theirs = (const void *)file.bytes;
    bool matches = file.size >= sizeof *theirs && theirs->e_machine == ours->e_machine &&
                   theirs->e_ident[EI_CLASS] == ours->e_ident[EI_CLASS];
    vcl_cl_file_unmap(&file);
    return matches;
}

/* The layout of /etc/ld.so.cache. Its strings are offsets from the header. */
typedef struct {
    char magic[20];
    uint32_t count, unused[6];
} cache_header;

typedef struct {
    uint32_t flags, name, path, unused[3];
} cache_entry;

static bool search_entries(const char *cache, size_t size, const char *name, char path[PATH_MAX]) {
    cache_header header;
    memcpy(&header, cache, sizeof header);
    for (size_t i = 0; i < header.count && i < (size - sizeof header) / sizeof(cache_entry); i++) {
        cache_entry entry;
        memcpy(&entry, cache + sizeof header + i * sizeof entry, sizeof entry);
        if (entry.name >= size || entry.path >= size ||
            strncmp(cache + entry.name, name, size - entry.name) != 0)
            continue;
        (void)snprintf(path, PATH_MAX, "%.*s", (int)(size - entry.path), cache + entry.path);
        if (is_for_this_machine(path))
            return true;
    }
    return false;
}

static bool search_cache(const char *name, char path[PATH_MAX]) {
    static const char magic[] = "glibc-ld.so.cache1.1";
    vcl_cl_file file;
    if (!vcl_cl_file_map("/etc/ld.so.cache", &file))
        return false;
    const char *cache = memmem(file.bytes, file.size, magic, strlen(magic));
    size_t size = cache ? file.size - (size_t)(cache - file.bytes) : 0;
    bool is_found = size >= sizeof(cache_header) && search_entries(cache, size, name, path);
    vcl_cl_file_unmap(&file);
    return is_found;
}

/* The linker lists its folders without saying which are the system's, which follow the cache. */
static bool is_system_folder(const char *folder) {
    const char *chosen = getenv("LD_LIBRARY_PATH");
    return (strncmp(folder, "/lib", 4) == 0 || strncmp(folder, "/usr/lib", 8) == 0) &&
           !(chosen && strstr(chosen, folder));
}

static bool search_folders(const Dl_serinfo *folders, bool system, const char *name,
                           char path[PATH_MAX]) {
    for (unsigned i = 0; folders && i < folders->dls_cnt; i++) {
        const char *folder = (folders->dls_serpath + i)->dls_name;
        if (is_system_folder(folder) == system &&
            snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX && is_for_this_machine(path))
            return true;
    }
    return false;
}

/* Those that the OpenCL loader's own dlopen would search, or NULL. They are not on the heap, since
 * a driver that was missed for want of memory would stay missing. */
static const Dl_serinfo *list_folders(void) {
    static union {
        Dl_serinfo folders;
        char room[256 << 10]; /* Twice the longest LD_LIBRARY_PATH. */
    } list;
    void *loader = vcl_cl_api_loader();
    bool is_listed = loader && dlinfo(loader, RTLD_DI_SERINFOSIZE, &list) == 0 &&
                     list.folders.dls_size <= sizeof list &&
                     dlinfo(loader, RTLD_DI_SERINFO, &list) == 0;
    return is_listed ? &list.folders : NULL;
}

bool vcl_cl_library_find(const char *name, char path[PATH_MAX]) {
    if (!strchr(name, '/')) {
        const Dl_serinfo *folders = list_folders();
        if (search_folders(folders, false, name, path) || search_cache(name, path) ||
            search_folders(folders, true, name, path))
            return true;
    }
    (void)snprintf(path, PATH_MAX, "%s", name);
    return strchr(name, '/') && access(name, F_OK) == 0;
}

static int add_resident(struct dl_phdr_info *object, size_t size, void *list) {
    (void)size;
    char *paths = list;
    const char *path = object->dlpi_name;
    size_t length = strlen(paths);
    if ((strstr(path, "/libstdc++.so") || strstr(path, "/libLLVM") ||
         strstr(path, "/libclang-cpp")) &&
        length + strlen(path) + 1 < PATH_MAX)
        (void)snprintf(paths + length, PATH_MAX - length, "%s:", path);
    return 0;
}

void vcl_cl_library_list_residents(char paths[PATH_MAX]) {
    *paths = '\0';
    dl_iterate_phdr(add_resident, paths);
}
