/* The program in which OpenCL drivers stand trial; see backends/opencl/drivers/report.h.
 *
 * It is two processes. The examiner loads the drivers, and may crash or hang. The warden loads
 * none, so it lives to report the crash, or to end the hang when pyvcl stops listening. */
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/opencl/drivers/driver.h"
#include "backends/opencl/drivers/platforms.h"
#include "probation/known_answers.h"
#include "probation/news.h"

enum { NAME_BYTES = 128, DYING_MILLISECONDS = 1000 };

typedef struct {
    int position;
    bool is_salted;
    vcl_cl_listing listing;
} candidate;

/* ---- The examiner ---- */

static void read_name(cl_device_id device, char name[NAME_BYTES]) {
    char whole[1024] = "";
    vcl_cl.GetDeviceInfo(device, CL_DEVICE_NAME, sizeof whole - 1, whole, NULL);
    (void)snprintf(name, NAME_BYTES, "%.*s", NAME_BYTES - 1, whole);
}

static bool is_of_type(cl_device_id device, cl_ulong wanted) {
    cl_ulong type = 0;
    vcl_cl.GetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    return (type & wanted) != 0;
}

static bool has_only_cpus(const vcl_cl_listing *listing) {
    for (int i = 0; i < listing->count; i++)
        if (!is_of_type(listing->devices[i], CL_DEVICE_TYPE_CPU))
            return false;
    return true;
}

/* One device stands for the others of its name. One that only returns an error, perhaps because it
 * is full or taken, does not spoil the driver for the rest. */
static void *examine_devices(void *context) {
    const candidate *driver = context;
    const vcl_cl_listing *listing = &driver->listing;
    vcl_news_concern(driver->position);
    if (has_only_cpus(listing))
        vcl_news_tell(VCL_CL_NEWS_ONLY_CPUS, "being examined");
    char name[NAME_BYTES], last_passed[NAME_BYTES] = "";
    bool has_passed = false;
    vcl_cl_news news = VCL_CL_NEWS_FAILED;
    for (int i = 0; i < listing->count && news != VCL_CL_NEWS_WRONG; i++) {
        read_name(listing->devices[i], name);
        if (is_of_type(listing->devices[i], CL_DEVICE_TYPE_GPU))
            vcl_news_tell(VCL_CL_NEWS_GPU, "%s", name);
        if (has_passed && strcmp(name, last_passed) == 0)
            continue;
        news = vcl_known_answers_check(listing->platforms[i], listing->devices[i], name,
                                       driver->is_salted);
        has_passed |= news == VCL_CL_NEWS_PASSED;
        if (news == VCL_CL_NEWS_PASSED)
            memcpy(last_passed, name, sizeof name);
    }
    if (has_passed && news != VCL_CL_NEWS_WRONG)
        news = VCL_CL_NEWS_PASSED;
    vcl_news_tell(news, "%s", news == VCL_CL_NEWS_PASSED ? "" : vcl_status_message());
    return NULL;
}

static vcl_status list_devices(const char *library, vcl_cl_listing *listing) {
    void *driver = NULL;
    vcl_news_tell(VCL_CL_NEWS_STEP, "being loaded");
    if (*library)
        VCL_TRY(vcl_cl_platforms_open(library, &driver));
    vcl_news_tell(VCL_CL_NEWS_STEP, "listing its devices");
    return vcl_cl_platforms_list(driver, NULL, listing);
}

/* Gives its last news already, unless it has devices to examine. */
static void admit(const char *library, candidate *driver) {
    vcl_news_concern(driver->position);
    if (list_devices(library, &driver->listing) != VCL_OK)
        vcl_news_tell(VCL_CL_NEWS_FAILED, "%s", vcl_status_message());
    else if (driver->listing.count == 0)
        vcl_news_tell(VCL_CL_NEWS_EMPTY, "%s", vcl_cl_platforms_explain_none(library));
}

static void load_residents(char *paths) {
    for (char *path; (path = strsep(&paths, ":")) && *path;)
        dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

/* Drivers are loaded in turn, as pyvcl will load them, and then examined side by side. */
static void examine(char *const *arguments, int count) {
    static candidate drivers[VCL_CL_MAX_DRIVERS];
    const char *loader = arguments[VCL_CL_ARGUMENT_LOADER];
    load_residents(arguments[VCL_CL_ARGUMENT_RESIDENTS]);
    if (vcl_cl_api_load(*loader ? loader : VCL_CL_LOADER) != VCL_OK) {
        vcl_news_tell(VCL_CL_NEWS_STOPPED, "could not be tested: %s", vcl_status_message());
        return;
    }
    for (int i = 0; i < count; i++) {
        drivers[i] =
            (candidate){.position = i, .is_salted = *arguments[VCL_CL_ARGUMENT_SALT] != '0'};
        admit(arguments[VCL_CL_FIRST_LIBRARY + i], &drivers[i]);
    }
    pthread_t threads[VCL_CL_MAX_DRIVERS];
    int started = 0;
    for (candidate *driver = drivers; driver < drivers + count; driver++) {
        if (driver->listing.count == 0)
            continue;
        if (pthread_create(&threads[started], NULL, examine_devices, driver) == 0)
            started++;
        else
            examine_devices(driver);
    }
    while (started > 0)
        pthread_join(threads[--started], NULL);
}

/* ---- The warden ---- */

static void tell_of_end(int status) {
    if (!WIFSIGNALED(status))
        vcl_news_tell(VCL_CL_NEWS_CRASHED, "ended its process with status %d", WEXITSTATUS(status));
    else if (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM)
        vcl_news_tell(VCL_CL_NEWS_STOPPED, "was killed from outside");
    else
        vcl_news_tell(VCL_CL_NEWS_CRASHED, "crashed (%s)", strsignal(WTERMSIG(status)));
}

/* A process that is stuck in the kernel cannot be killed, so it is not waited for long. */
static void watch(pid_t examiner, int deaths) {
    struct pollfd events[] = {{deaths, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    poll(events, 2, -1);
    kill(-examiner, SIGKILL);
    int status;
    if (poll(events, 1, DYING_MILLISECONDS) == 1 && waitpid(examiner, &status, 0) == examiner)
        tell_of_end(status);
}

/* No core file for a crash that was expected, and none of the user's open files. */
static void leave_no_trace(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#ifdef SYS_close_range
    syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
#endif
}

int main(int count, char **arguments) {
    int libraries = count - VCL_CL_FIRST_LIBRARY;
    if (libraries < 1 || libraries > VCL_CL_MAX_DRIVERS) {
        (void)fputs("pyvcl runs this to test OpenCL drivers. Try: python -m pyvcl info\n", stderr);
        return 2;
    }
    leave_no_trace();
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    sigprocmask(SIG_BLOCK, &child_signal, NULL);
    int deaths = signalfd(-1, &child_signal, SFD_CLOEXEC);
    pid_t examiner = deaths < 0 ? -1 : fork();
    if (examiner < 0) {
        vcl_news_tell(VCL_CL_NEWS_STOPPED, "could not be tested: %s", strerror(errno));
        return 1;
    }
    setpgid(examiner, examiner); /* Both do this, since either may run first. */
    if (examiner == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigprocmask(SIG_UNBLOCK, &child_signal, NULL);
        examine(arguments, libraries);
    } else {
        watch(examiner, deaths);
    }
    _exit(0); /* Drivers crash in exit handlers, which says nothing about their work. */
}
