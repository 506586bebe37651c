/* The program is started with posix_spawn, which neither copies the process nor runs its fork
 * handlers, and is not Python, which an embedding program may lack. All news comes through the
 * socket: an exit status is lost where SIGCHLD is ignored or somebody else reaps. */
#include "backends/opencl/drivers/trial.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/opencl/api.h"
#include "backends/opencl/drivers/libraries.h"
#include "backends/opencl/drivers/report.h"
#include "base/clock.h"

enum { POLL_MILLISECONDS = 20, CLOSED = -1 };

static bool is_open(const vcl_cl_trial *trial, int driver) {
    return ((trial->members & ~trial->spared) >> driver & 1U) &&
           trial->findings[driver].verdict == VCL_CL_UNJUDGED;
}

static bool is_over(const vcl_cl_trial *trial) {
    for (int driver = 0; driver < VCL_CL_MAX_DRIVERS; driver++)
        if (is_open(trial, driver))
            return false;
    return true;
}

/* Until its verdict, a driver's reason holds the step that it is at. */
__attribute__((format(printf, 3, 4))) static void
judge_the_rest(vcl_cl_trial *trial, vcl_cl_verdict verdict, const char *format, ...) {
    char cause[VCL_CL_REASON_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    for (int driver = 0; driver < VCL_CL_MAX_DRIVERS; driver++) {
        if (!is_open(trial, driver))
            continue;
        vcl_cl_finding *finding = &trial->findings[driver];
        vcl_status_describe("%s%s%s%s%s", cause, *finding->reason ? " while " : "", finding->reason,
                            *trial->last_words ? ", after printing: " : "", trial->last_words);
        (void)snprintf(finding->reason, sizeof finding->reason, "%s", vcl_status_message());
        finding->verdict = verdict;
    }
}

/* ---- Starting ---- */

/* It is installed beside the library that holds this code. */
static void find_program(char path[PATH_MAX]) {
    Dl_info self = {.dli_fname = ""};
    dladdr((void *)find_program, &self);
    const char *slash = strrchr(self.dli_fname, '/');
    (void)snprintf(path, PATH_MAX, "%.*s" VCL_CL_PROBATION_PROGRAM,
                   slash ? (int)(slash + 1 - self.dli_fname) : 0, self.dli_fname);
}

/* The child gets a process group of its own, so that the terminal's Ctrl-C is ours alone. */
static int spawn(char *const *arguments, int socket, pid_t *child) {
    posix_spawn_file_actions_t streams;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&streams);
    int error = 0;
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO && !error; stream++)
        error = posix_spawn_file_actions_adddup2(&streams, socket, stream);
    if (!error)
        error = posix_spawn(child, arguments[0], &streams, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&streams);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static int launch(vcl_cl_trial *trial, char *const *arguments) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    int error = spawn(arguments, ends[1], &trial->child);
    close(ends[1]);
    if (error)
        close(ends[0]);
    else
        trial->socket = ends[0];
    return error;
}

void vcl_cl_trial_start(vcl_cl_trial *trial, const vcl_cl_driver *drivers, uint32_t members,
                        unsigned salt, double step_seconds) {
    *trial = (vcl_cl_trial){.members = members,
                            .socket = CLOSED,
                            .step_seconds = step_seconds,
                            .deadline = vcl_clock_seconds() + step_seconds};
    char program[PATH_MAX], residents[PATH_MAX], number[16];
    vcl_cl_library_list_residents(residents);
    find_program(program);
    (void)snprintf(number, sizeof number, "%u", salt);
    const char *arguments[VCL_CL_FIRST_LIBRARY + VCL_CL_MAX_DRIVERS + 1] = {
        program, vcl_cl_api_loader_path(), residents, number};
    for (int driver = 0, count = VCL_CL_FIRST_LIBRARY; driver < VCL_CL_MAX_DRIVERS; driver++)
        if (members >> driver & 1U)
            arguments[count++] = drivers[driver].is_whole ? "" : drivers[driver].library;
    int error = launch(trial, (char *const *)arguments);
    bool is_shortage = error == EAGAIN || error == ENOMEM || error == EMFILE || error == ENFILE;
    if (error)
        judge_the_rest(trial, is_shortage ? VCL_CL_FAILED : VCL_CL_UNTESTED,
                       "could not be tested, because %s did not start: %s", program,
                       strerror(error));
}

/* ---- Listening ---- */

/* NULL if there is no such member, or it has had its verdict. */
static vcl_cl_finding *finding_at(vcl_cl_trial *trial, long position) {
    for (int driver = 0; driver < VCL_CL_MAX_DRIVERS; driver++)
        if ((trial->members >> driver & 1U) && position-- == 0)
            return is_open(trial, driver) ? &trial->findings[driver] : NULL;
    return NULL;
}

static void hear_of_one(vcl_cl_finding *finding, vcl_cl_news news, const char *text) {
    switch (news) {
    case VCL_CL_NEWS_GPU: finding->has_gpu = true; return;
    case VCL_CL_NEWS_PASSED: finding->verdict = VCL_CL_PASSED; break;
    case VCL_CL_NEWS_EMPTY: finding->verdict = VCL_CL_EMPTY; break;
    case VCL_CL_NEWS_FAILED: finding->verdict = VCL_CL_FAILED; break;
    case VCL_CL_NEWS_WRONG: finding->verdict = VCL_CL_WRONG; break;
    default: break;
    }
    (void)snprintf(finding->reason, sizeof finding->reason, "%s", text);
}

static void hear_line(vcl_cl_trial *trial) {
    if (strncmp(trial->line, VCL_CL_REPORT_MARK, strlen(VCL_CL_REPORT_MARK)) != 0) {
        (void)snprintf(trial->last_words, sizeof trial->last_words, "%.*s",
                       (int)sizeof trial->last_words - 1, trial->line);
        return;
    }
    char *rest;
    vcl_cl_finding *finding =
        finding_at(trial, strtol(trial->line + strlen(VCL_CL_REPORT_MARK), &rest, 10));
    if (strlen(rest) < strlen(" n "))
        return;
    vcl_cl_news news = (vcl_cl_news)rest[1];
    const char *text = rest + strlen(" n ");
    trial->deadline = vcl_clock_seconds() + trial->step_seconds;
    if (news == VCL_CL_NEWS_CRASHED || news == VCL_CL_NEWS_STOPPED)
        judge_the_rest(trial, news == VCL_CL_NEWS_CRASHED ? VCL_CL_CRASHED : VCL_CL_FAILED, "%s",
                       text);
    else if (finding && news == VCL_CL_NEWS_ONLY_CPUS && trial->spares_cpus)
        trial->spared |= 1U << (finding - trial->findings);
    else if (finding)
        hear_of_one(finding, news, text);
}

static void listen_to(vcl_cl_trial *trial) {
    char heard[4096];
    ssize_t length = recv(trial->socket, heard, sizeof heard, MSG_DONTWAIT);
    if (length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR))
        judge_the_rest(trial, VCL_CL_FAILED, "could not be tested, because the test was cut short");
    for (ssize_t i = 0; i < length; i++) {
        if (heard[i] == '\n' && trial->line_length) {
            trial->line[trial->line_length] = '\0';
            trial->line_length = 0;
            hear_line(trial);
        } else if (heard[i] != '\n' && trial->line_length < (int)sizeof trial->line - 1) {
            trial->line[trial->line_length++] = heard[i];
        }
    }
    if (vcl_clock_seconds() > trial->deadline)
        judge_the_rest(trial, VCL_CL_HUNG, "hung for %g s", trial->step_seconds);
}

/* The child is told rather than killed: if it has been reaped, its id may be another's by now.
 * `shutdown` reaches it even if a fork of ours holds a copy of the socket. */
static void dismiss(vcl_cl_trial *trial) {
    if (trial->socket == CLOSED)
        return;
    shutdown(trial->socket, SHUT_RDWR);
    close(trial->socket);
    trial->socket = CLOSED;
    while (waitpid(trial->child, NULL, 0) < 0 && errno == EINTR) {
    }
}

bool vcl_cl_trial_await(vcl_cl_trial *trials, int count, bool (*should_stop)(void)) {
    int running;
    do {
        struct pollfd sockets[VCL_CL_MAX_DRIVERS];
        running = 0;
        for (vcl_cl_trial *trial = trials; trial < trials + count; trial++) {
            if (!is_over(trial))
                listen_to(trial);
            if (is_over(trial))
                dismiss(trial);
            else
                sockets[running++] = (struct pollfd){trial->socket, POLLIN, 0};
        }
        if (running)
            poll(sockets, (nfds_t)running, POLL_MILLISECONDS);
    } while (running && !should_stop());
    for (int i = 0; i < count; i++)
        dismiss(&trials[i]);
    return !running;
}
