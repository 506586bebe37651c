#include "backends/opencl/drivers/registry.h"

#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backends/opencl/api.h"
#include "backends/opencl/drivers/libraries.h"

/* Loaders differ in where they look, and none has a call that tells. Their own text does: conda's
 * holds the path of its environment, and only Khronos's and its kin know OCL_ICD_FILENAMES. */
typedef struct {
    bool is_loader, reads_filenames;
    char folder[PATH_MAX];
} habits;

typedef struct {
    vcl_cl_driver *drivers;
    int count;
} list;

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool mentions(const vcl_cl_file *file, const char *text) {
    return memmem(file->bytes, file->size, text, strlen(text)) != NULL;
}

static void read_habits(const char *library, habits *found) {
    static const char ending[] = "/OpenCL/vendors";
    *found = (habits){.folder = "/etc/OpenCL/vendors"};
    vcl_cl_file file;
    if (!vcl_cl_file_map(library, &file))
        return;
    const char *end = memmem(file.bytes, file.size, ending, strlen(ending)), *start = end;
    while (start && start > file.bytes && start[-1] != '\0')
        start--;
    if (start && *start == '/')
        (void)snprintf(found->folder, PATH_MAX, "%.*s%s", (int)(end - start), start, ending);
    found->is_loader = end || mentions(&file, "OCL_ICD_VENDORS");
    found->reads_filenames = mentions(&file, "OCL_ICD_FILENAMES");
    vcl_cl_file_unmap(&file);
}

static bool is_same_file(const char *a, const char *b) {
    struct stat x, y;
    return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static void add_library(list *found, const char *source, const char *name) {
    if (found->count == VCL_CL_MAX_DRIVERS)
        return;
    vcl_cl_driver *driver = &found->drivers[found->count];
    *driver = (vcl_cl_driver){0};
    (void)snprintf(driver->source, PATH_MAX, "%s", source);
    if (!vcl_cl_library_find(name, driver->library))
        driver->finding = (vcl_cl_finding){VCL_CL_FAILED, .reason = "does not exist"};
    for (int i = 0; i < found->count; i++)
        if (is_same_file(found->drivers[i].library, driver->library))
            return;
    found->count++;
}

/* It holds the name of a library. */
static void add_icd_file(list *found, const char *path) {
    char name[PATH_MAX] = "";
    vcl_cl_file file;
    if (vcl_cl_file_map(path, &file)) {
        memcpy(name, file.bytes, file.size < PATH_MAX ? file.size : PATH_MAX - 1);
        vcl_cl_file_unmap(&file);
    }
    name[strcspn(name, "\r\n")] = '\0';
    if (*name)
        add_library(found, path, name);
}

static bool is_icd_name(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && strcmp(dot, ".icd") == 0;
}

static bool join(char path[PATH_MAX], const char *folder, const char *name) {
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static bool add_folder(list *found, const char *folder) {
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        if (is_icd_name(entries[i]->d_name) && join(path, folder, entries[i]->d_name))
            add_icd_file(found, path);
        free(entries[i]);
    }
    if (count >= 0)
        free((void *)entries);
    return count >= 0;
}

static void add_filenames(list *found, const char *names) {
    while (*names) {
        char name[PATH_MAX];
        int length = (int)strcspn(names, ":");
        (void)snprintf(name, sizeof name, "%.*s", length, names);
        if (length)
            add_library(found, "OCL_ICD_FILENAMES", name);
        names += length + (names[length] == ':');
    }
}

/* OCL_ICD_VENDORS is a folder, an .icd file (perhaps one in the usual folder), or a library. */
static void add_chosen(list *found, const char *chosen, const char *usual_folder) {
    char path[PATH_MAX];
    struct stat info;
    if (add_folder(found, chosen))
        return;
    if (!is_icd_name(chosen))
        add_library(found, "OCL_ICD_VENDORS", chosen);
    else if (!strchr(chosen, '/') && join(path, usual_folder, chosen) && stat(path, &info) == 0)
        add_icd_file(found, path);
    else
        add_icd_file(found, chosen);
}

int vcl_cl_registry_read(vcl_cl_driver drivers[VCL_CL_MAX_DRIVERS]) {
    list found = {drivers, 0};
    Dl_info front = {.dli_fname = ""};
    dladdr(vcl_cl_api_symbol("clGetPlatformIDs"), &front);
    habits loader;
    read_habits(front.dli_fname, &loader);
    /* Only the loader can set up layers, so with them it stands trial with all its drivers. */
    if (!loader.is_loader || variable("OPENCL_LAYERS")) {
        add_library(&found, front.dli_fname, front.dli_fname);
        drivers[0].is_whole = true;
        return found.count;
    }
    if (loader.reads_filenames && variable("OCL_ICD_FILENAMES"))
        add_filenames(&found, variable("OCL_ICD_FILENAMES"));
    const char *folder = variable("OPENCL_VENDOR_PATH"), *chosen = variable("OCL_ICD_VENDORS");
    if (chosen)
        add_chosen(&found, chosen, folder ? folder : loader.folder);
    else
        add_folder(&found, folder ? folder : loader.folder);
    return found.count;
}
