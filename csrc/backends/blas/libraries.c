/* Finds CBLAS libraries, and keeps those that are fit. */
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/blas/blas.h"
#include "backends/blas/cblas.h"
#include "base/numeric.h"
#include "base/threads.h"
#include "device/registry.h"
#include "ir/kinds/kinds.h"

enum { MAX_LIBRARIES = 16 };

typedef struct {
    vcl_cblas library;
    char path[PATH_MAX];
} entry;

static const struct {
    vcl_cblas_maker maker;
    const char *file; /* For MKL, the ending of its several files. */
} usual_files[] = {
    {VCL_CBLAS_OPENBLAS, "libopenblas.so.0"},
    {VCL_CBLAS_OPENBLAS, "libopenblas64.so.0"},
    {VCL_CBLAS_OPENBLAS, "libopenblas64_.so.0"},
    {VCL_CBLAS_BLIS, "libblis.so.4"},
    {VCL_CBLAS_BLIS, "libblis-mt.so.4"},
    {VCL_CBLAS_OTHER, "libcblas.so.3"},
    {VCL_CBLAS_MKL, "so.3"},
    {VCL_CBLAS_MKL, "so.2"},
};

static const char *const remedies[VCL_CBLAS_MAKER_COUNT] = {
    [VCL_CBLAS_OPENBLAS] = "install libopenblas0",
    [VCL_CBLAS_MKL] = "run `pip install mkl`",
    [VCL_CBLAS_BLIS] = "install libblis4",
    [VCL_CBLAS_OTHER] = "give the path of a library in place of the name",
};

static char numpy_path[PATH_MAX], package_folder[PATH_MAX];

/* Entries are added under the lock, and never change once they are counted. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static entry entries[MAX_LIBRARIES];
static atomic_int entry_count;
static atomic_bool tried_numpy, tried_all;
static vcl_worker *numpy_worker;

static void before_fork(void) {
    pthread_mutex_lock(&lock);
    for (int i = 0; i < entry_count; i++)
        vcl_cblas_prepare_for_fork(&entries[i].library);
}

static void after_fork_in_parent(void) {
    pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void) {
    for (int i = 0; i < entry_count; i++)
        vcl_cblas_forget_threads(&entries[i].library);
    pthread_mutex_unlock(&lock);
}

static void remember(const char *numpy_extension_path) {
    if (numpy_path[0] || !numpy_extension_path)
        return;
    (void)snprintf(numpy_path, sizeof numpy_path, "%s", numpy_extension_path);
    memcpy(package_folder, numpy_path, sizeof package_folder);
    for (int level = 0; level < 3; level++) { /* numpy/_core/FILE */
        char *slash = strrchr(package_folder, '/');
        if (slash)
            *slash = '\0';
    }
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

const char *vcl_blas_package_folder(void) {
    return package_folder;
}

static void record_path(entry *added) {
    Dl_info origin;
    if (dladdr((void *)added->library.gemm[0], &origin) && !realpath(origin.dli_fname, added->path))
        (void)snprintf(added->path, sizeof added->path, "%s", origin.dli_fname);
    added->library.worker.library = added->path;
}

/* Gives the worker of a loaded library, which may be known already under another file name. */
static vcl_status admit(void *handle, vcl_worker **worker) {
    vcl_cblas library = {0};
    VCL_TRY(vcl_cblas_bind(handle, &library));
    for (int i = 0; i < entry_count; i++) {
        if (entries[i].library.gemm[0] == library.gemm[0]) {
            *worker = &entries[i].library.worker;
            return VCL_OK;
        }
    }
    if (entry_count == MAX_LIBRARIES)
        return vcl_fail(VCL_DEVICE_ERROR, "%d libraries are loaded already", MAX_LIBRARIES);
    entry *added = &entries[entry_count];
    added->library = library;
    record_path(added);
    VCL_TRY(vcl_cblas_make_worker(&added->library));
    entry_count++;
    vcl_registry_add_worker(&added->library.worker);
    *worker = &added->library.worker;
    return VCL_OK;
}

/* A library may start a thread for each processor as it loads, and the self-test uses them. */
static vcl_status check_room(void) {
    return vcl_cblas_has_room(vcl_threads_limit())
               ? VCL_OK
               : vcl_fail(VCL_MEMORY_ERROR, "the memory limit leaves no room for a BLAS's buffers");
}

static vcl_status load(const char *path, int flags, vcl_worker **worker) {
    VCL_TRY(check_room());
    void *handle = dlopen(path, RTLD_LOCAL | flags);
    if (!handle) {
        const char *reason = dlerror();
        return vcl_fail(VCL_DEVICE_ERROR, "%s", reason ? reason : "it is not loaded");
    }
    vcl_status status = admit(handle, worker);
    return status == VCL_OK ? status : vcl_fail(status, "%s: %s", path, vcl_status_message());
}

/* pip and conda put libraries in the `lib` that holds python3.N/site-packages, where the system's
 * loader does not look. Gives the path there if there is one, else `file`. */
static const char *locate(const char *file, char resolved[PATH_MAX]) {
    char path[PATH_MAX + 128];
    (void)snprintf(path, sizeof path, "%s/../../%s", package_folder, file);
    return strstr(package_folder, "-packages") && realpath(path, resolved) ? resolved : file;
}

/* libmkl_rt would make MKL's BLAS names global, and every BLAS or LAPACK that anyone loads later
 * would call them in place of its own, in some cases with the wrong convention. So unless it is
 * here already, its layers are loaded one by one, and the one with those names is kept local. */
static vcl_status load_mkl(const char *ending, vcl_worker **worker) {
    VCL_TRY(check_room());
    char file[64], resolved[PATH_MAX];
    (void)snprintf(file, sizeof file, "libmkl_rt.%s", ending);
    if (dlopen(file, RTLD_LAZY | RTLD_NOLOAD))
        return load(file, RTLD_LAZY | RTLD_NOLOAD, worker);
    const char *const layers[][2] = {
        {"mkl_core", ending}, {"iomp5", "so"}, {"mkl_intel_thread", ending}};
    for (int i = 0; i < VCL_COUNT_OF(layers); i++) {
        (void)snprintf(file, sizeof file, "lib%s.%s", layers[i][0], layers[i][1]);
        if (!dlopen(locate(file, resolved), RTLD_LAZY | RTLD_GLOBAL))
            return vcl_fail(VCL_DEVICE_ERROR, "%s", dlerror());
    }
    (void)snprintf(file, sizeof file, "libmkl_intel_lp64.%s", ending);
    return load(locate(file, resolved), RTLD_LAZY, worker);
}

static vcl_status load_usual(int number, vcl_worker **worker) {
    char resolved[PATH_MAX];
    if (usual_files[number].maker == VCL_CBLAS_MKL)
        return load_mkl(usual_files[number].file, worker);
    return load(locate(usual_files[number].file, resolved), RTLD_NOW, worker);
}

vcl_worker *vcl_blas_default(void) {
    if (!tried_numpy) {
        pthread_mutex_lock(&lock);
        /* A search of the extension reaches the libraries that it links, whatever their names. */
        if (!tried_numpy && numpy_path[0])
            tried_numpy =
                load(numpy_path, RTLD_LAZY | RTLD_NOLOAD, &numpy_worker) != VCL_MEMORY_ERROR;
        pthread_mutex_unlock(&lock);
    }
    return tried_numpy ? numpy_worker : NULL;
}

static vcl_status load_numpys(vcl_library *library) {
    (void)library;
    return vcl_blas_default() || tried_numpy ? VCL_OK : VCL_MEMORY_ERROR;
}

/* Other failures than for want of memory last; vcl_blas_find gives their reasons. */
static vcl_status load_the_rest(vcl_library *library) {
    (void)library;
    vcl_blas_default();
    pthread_mutex_lock(&lock);
    bool lacked_memory = false;
    for (int i = 0; i < VCL_COUNT_OF(usual_files) && !tried_all; i++) {
        vcl_worker *worker = NULL;
        lacked_memory |= load_usual(i, &worker) == VCL_MEMORY_ERROR;
    }
    tried_all = !lacked_memory;
    pthread_mutex_unlock(&lock);
    return lacked_memory ? VCL_MEMORY_ERROR : VCL_OK;
}

void vcl_blas_register(const char *numpy_extension_path) {
    static vcl_library libraries[] = {
        {.kind = &vcl_matmul_kind, .load = load_the_rest, .speed_up = 1, .load_seconds = 0.5},
        {.kind = &vcl_matmul_kind, .load = load_numpys, .speed_up = 1},
    };
    remember(numpy_extension_path);
    vcl_registry_add_worker(vcl_blas_native());
    for (int i = 0; i < VCL_COUNT_OF(libraries); i++) {
        libraries[i].device = vcl_blas_native()->device;
        vcl_registry_add_library(&libraries[i]);
    }
}

/* A library's call costs more than ours, and repays that only on a matrix of some size. */
vcl_status vcl_blas_run_brief(const vcl_task *task, const vcl_memory *memory) {
    const int64_t *sizes = &task->shape[task->ndim - 3];
    vcl_dtype dtype = task->steps[0].dtype;
    bool suits_tiles = vcl_dtype_is(dtype, VCL_KIND_REAL) && sizes[0] > 1 && sizes[1] > 1;
    bool is_ours = !vcl_dtype_is(dtype, VCL_KIND_FLOATING) ||
                   sizes[0] * sizes[1] * sizes[2] <= (suits_tiles ? 4096 : 128);
    vcl_worker *worker = is_ours || !vcl_blas_default() ? vcl_blas_native() : vcl_blas_default();
    return worker->run(worker, task, memory);
}

static vcl_worker *find_loaded(const char *choice) {
    for (int i = 0; i < entry_count; i++) {
        vcl_worker *worker = &entries[i].library.worker;
        if (strcmp(worker->name, choice) == 0 || strcmp(worker->library, choice) == 0)
            return worker;
    }
    return NULL;
}

static vcl_status load_by_maker(vcl_cblas_maker maker, vcl_worker **worker) {
    vcl_text reasons = {0};
    vcl_status status = VCL_DEVICE_ERROR;
    for (int i = 0; i < VCL_COUNT_OF(usual_files) && status == VCL_DEVICE_ERROR; i++)
        if (usual_files[i].maker == maker && (status = load_usual(i, worker)) != VCL_OK)
            vcl_text_append(&reasons, "%s; ", vcl_status_message());
    if (status == VCL_DEVICE_ERROR)
        vcl_status_describe("%s%s", reasons.data ? reasons.data : "", remedies[maker]);
    vcl_text_free(&reasons);
    return status;
}

vcl_status vcl_blas_find(const char *choice, vcl_worker **worker) {
    /* Another library of the same name must not take the place of NumPy's for want of memory. */
    if (!vcl_blas_default() && !tried_numpy && numpy_path[0])
        return VCL_MEMORY_ERROR;
    *worker = find_loaded(choice);
    if (*worker)
        return VCL_OK;
    int maker = 0;
    while (maker < VCL_CBLAS_MAKER_COUNT && strcmp(choice, vcl_cblas_names[maker]) != 0)
        maker++;
    pthread_mutex_lock(&lock);
    vcl_status status = maker < VCL_CBLAS_MAKER_COUNT ? load_by_maker(maker, worker)
                                                      : load(choice, RTLD_NOW, worker);
    pthread_mutex_unlock(&lock);
    return status;
}
