#include "backends/blas/callers.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

bool vcl_caller_may_have_a_team(void) {
    enum { MOST_TEAMS = 16 };
    static _Atomic int64_t callers;
    static _Thread_local int64_t rank;
    if (rank == 0)
        rank = gettid() == getpid() ? 1 : ++callers;
    return rank <= MOST_TEAMS;
}

/* Waits are bounded, because another library's destructor may need a lock that the forking thread
 * holds, such as Python's. */
enum { MOST_NAPS = 2000 };

static atomic_int forks, endings;
static pthread_key_t last_key;
static char first_round, second_round;
/* How glibc registers the destructor of a C++ thread_local, which runs before those of all keys. */
static int (*call_first_at_end)(void (*run)(void *), void *argument, void *in_this_library);

static void nap(void) {
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static void begin_ending(void *unused) {
    (void)unused;
    if (pthread_setspecific(last_key, &first_round) != 0)
        return;
    endings++;
    for (int naps = 0; forks > 0 && naps < MOST_NAPS; naps++) {
        endings--;
        nap();
        endings++;
    }
}

/* A key that is set again has its destructor run again, after all the others. */
static void finish_ending(void *round) {
    if (round == &second_round || pthread_setspecific(last_key, &second_round) != 0)
        endings--;
}

static void before_fork(void) {
    forks++;
    for (int naps = 0; endings > 0 && naps < MOST_NAPS; naps++)
        nap();
}

static void after_fork_in_parent(void) {
    forks--;
}

static void after_fork_in_child(void) {
    forks = endings = 0;
}

static void start_guarding(void) {
    if (pthread_key_create(&last_key, finish_ending) == 0 &&
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0)
        *(void **)&call_first_at_end = dlsym(RTLD_DEFAULT, "__cxa_thread_atexit_impl");
}

void vcl_caller_guard_ending(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Thread_local bool is_guarded;
    if (is_guarded)
        return;
    is_guarded = true;
    pthread_once(&once, start_guarding);
    if (call_first_at_end && gettid() != getpid())
        call_first_at_end(begin_ending, NULL, &last_key);
}
