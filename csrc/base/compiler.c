#include "base/compiler.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/store.h"
#include "base/text.h"

enum { MOST_STORED_BYTES = 64 << 20, MARK_BYTES = 8 };
static const double LONGEST_SECONDS = 120;

/* The shell leaves the work to a process that is not ours, so the program meets no child that it
 * did not start. That appends the library and a mark to its output, a file in memory. */
static const char script[] =
    "exec 3<&0; (\n"
    "  for c in \"$CC\" cc gcc clang; do [ -n \"$c\" ] || continue\n"
    "    command -v ${c%% *} >/dev/null && found=$c; [ -n \"$found$CC\" ] && break; done\n"
    "  [ -n \"$found\" ] || { printf 'vcl:none'; exit; }\n"
    "  folder=$(mktemp -d) && $found $1 -x c - -o \"$folder/code.so\" -lm <&3 >/dev/null &&\n"
    "    cat \"$folder/code.so\" && printf 'vcl:done' || printf 'vcl:fail'\n"
    "  rm -rf \"$folder\"\n"
    ") &";

/* One at a time, so that the program keeps its processors. */
static struct {
    pthread_mutex_t lock;
    char *key; /* NULL if there is none. */
    int output;
    ino_t inode; /* The program may close any descriptor, and get its number again. */
    double start;
    vcl_build_state state;
    char *library;
    size_t bytes;
    int runs;
} build = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock(void) {
    pthread_mutex_lock(&build.lock);
}

static void unlock(void) {
    pthread_mutex_unlock(&build.lock);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock, unlock, unlock);
}

/* Each operation rounds by itself, as NumPy's do. */
#define FLAGS                                                                                      \
    "-O3 -shared -fPIC -pipe -w -ffp-contract=off -fno-math-errno -fno-trapping-math -fwrapv "     \
    "-fno-strict-aliasing"

/* By instruction set rather than by processor, since machines may share the store. */
static const char *flags(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw"))
        return FLAGS " -mavx512vl -mavx512dq -mavx512bw -mbmi2";
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        return FLAGS " -mavx2 -mbmi2";
    return FLAGS " -msse2";
#else
    return FLAGS;
#endif
}

static int file_in_memory(const char *contents, size_t bytes) {
    int low = memfd_create("pyvcl", MFD_CLOEXEC);
    int file = low < 0 ? low : fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (low >= 0)
        close(low);
    if (file >= 0 && pwrite(file, contents, bytes, 0) != (ssize_t)bytes) {
        close(file);
        return -1;
    }
    return file;
}

static bool spawn(int input, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    char *arguments[] = {"sh", "-c", (char *)script, "pyvcl", (char *)flags(), NULL};
    pid_t shell;
    bool is_started =
        posix_spawn(&shell, "/bin/sh", &actions, &attributes, arguments, environ) == 0;
    while (is_started && waitpid(shell, NULL, 0) < 0 && errno == EINTR)
        continue;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return is_started;
}

static void start(vcl_text *key, const char *source) {
    free(build.key);
    free(build.library);
    build.key = key->data;
    build.library = key->data = NULL;
    build.start = vcl_clock_seconds();
    build.runs++;
    struct stat info = {0};
    int input = file_in_memory(source, strlen(source));
    build.output = file_in_memory("", 0);
    bool is_started = input >= 0 && build.output >= 0 && fstat(build.output, &info) == 0 &&
                      spawn(input, build.output);
    build.inode = info.st_ino;
    build.state = is_started ? VCL_BUILD_WAITING : VCL_BUILD_FAILED;
    if (input >= 0)
        close(input);
    if (!is_started && build.output >= 0)
        close(build.output);
}

static vcl_build_state read_library(size_t bytes) {
    build.bytes = bytes;
    build.library = malloc(bytes);
    if (!build.library || pread(build.output, build.library, bytes, 0) != (ssize_t)bytes)
        return VCL_BUILD_FAILED;
    if (vcl_store_write(VCL_STORE_COMPILED, build.key, build.library, bytes) == VCL_OK)
        vcl_store_trim(VCL_STORE_COMPILED, MOST_STORED_BYTES);
    return VCL_BUILD_READY;
}

static void collect(void) {
    struct stat info;
    char mark[MARK_BYTES + 1] = "";
    if (!build.key || build.state != VCL_BUILD_WAITING)
        return;
    if (fstat(build.output, &info) != 0 || info.st_ino != build.inode) {
        build.state = VCL_BUILD_FAILED;
        return;
    }
    if (pread(build.output, mark, MARK_BYTES, info.st_size - MARK_BYTES) != MARK_BYTES)
        mark[0] = '\0';
    if (strcmp(mark, "vcl:done") == 0)
        build.state = read_library((size_t)info.st_size - MARK_BYTES);
    else if (strcmp(mark, "vcl:none") == 0)
        build.state = VCL_BUILD_NO_COMPILER;
    else if (strcmp(mark, "vcl:fail") == 0 || vcl_clock_seconds() > build.start + LONGEST_SECONDS)
        build.state = VCL_BUILD_FAILED;
    if (build.state != VCL_BUILD_WAITING)
        close(build.output);
}

/* The loader knows a library by its path, and descriptors are reused. So each path is spelt
 * differently, with a serial number in "./" and "/". */
static vcl_build_state load(const char *library, size_t bytes, void **entry) {
    static unsigned serial;
    int file = file_in_memory(library, bytes);
    vcl_text path = {0};
    vcl_text_append(&path, "/proc/./self/fd/");
    for (unsigned bits = ++serial; bits; bits >>= 1)
        vcl_text_append(&path, bits & 1 ? "./" : "/");
    vcl_text_append(&path, "%d", file);
    void *handle = file >= 0 && !path.failed ? dlopen(path.data, RTLD_NOW | RTLD_LOCAL) : NULL;
    *entry = handle ? dlsym(handle, "entry") : NULL;
    vcl_text_free(&path);
    if (file >= 0)
        close(file);
    return *entry ? VCL_BUILD_READY : VCL_BUILD_FAILED;
}

static vcl_build_state ask(vcl_text *key, const char *source, void **entry) {
    collect();
    if (!build.key || strcmp(build.key, key->data) != 0) {
        size_t bytes;
        char *stored = vcl_store_read(VCL_STORE_COMPILED, key->data, &bytes);
        bool is_loaded = stored && load(stored, bytes, entry) == VCL_BUILD_READY;
        free(stored);
        if (is_loaded || (build.key && build.state == VCL_BUILD_WAITING))
            return is_loaded ? VCL_BUILD_READY : VCL_BUILD_WAITING;
        start(key, source);
    }
    vcl_build_state state = build.state;
    if (state == VCL_BUILD_READY)
        state = load(build.library, build.bytes, entry);
    if (state != VCL_BUILD_WAITING) {
        free(build.key);
        build.key = NULL;
    }
    return state;
}

vcl_build_state vcl_compiler_ask(const char *source, void **entry) {
    vcl_text key = {0};
    vcl_text_append(&key, "%s\n%s", flags(), source);
    lock();
    vcl_build_state state = key.failed ? VCL_BUILD_FAILED : ask(&key, source, entry);
    unlock();
    vcl_text_free(&key);
    return state;
}

bool vcl_compiler_is_busy(void) {
    lock();
    collect();
    bool is_busy = build.key && build.state == VCL_BUILD_WAITING;
    unlock();
    return is_busy;
}

int vcl_compiler_count_runs(void) {
    return build.runs;
}
