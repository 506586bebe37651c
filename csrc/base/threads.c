#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/numeric.h"

/* Waking a thread takes tens of microseconds, so one that has just finished stays awake for about
 * that long: in a loop of tasks the next one finds it ready. */
static const double SPIN_SECONDS = 100e-6;
/* Beside a longer wait than this, a lost time slice is small. */
static const double UNYIELDING_SECONDS = 10e-3;
/* A user's kernel may recurse as deeply on a helper as on the main thread. */
enum { SPINS_PER_GLANCE = 256, STACK_BYTES = 8 << 20 };

/* The caller offers a job and the helper takes it. The caller withdraws an offer that was not
 * taken in time, so it never waits for a thread to wake. */
enum { IDLE, ASLEEP, OFFERED, WORKING };
enum { NOWHERE = -1 };

typedef struct {
    _Alignas(64) atomic_int state;
    sem_t alarm;
    atomic_int processor; /* Where it took its piece, or NOWHERE; the caller's stays. */
} helper;

static struct {
    atomic_bool busy;   /* Whoever sets it owns everything below. */
    int started;        /* Helpers 1 to `started` are running; the caller is thread 0. */
    atomic_int threads; /* Of the latest job. */
    vcl_piece run;
    void *context;
    int64_t count;
    _Alignas(64) _Atomic int64_t next; /* The first piece that nobody has taken. */
    _Atomic int64_t unanswered;        /* Offers neither withdrawn nor worked to the end. */
    helper helpers[VCL_MAX_THREADS];
} pool;

static bool change_state(helper *self, int from, int to) {
    return atomic_compare_exchange_strong(&self->state, &from, to);
}

static _Thread_local int own_number;

static void run_pieces(int thread) {
    atomic_int *processor = &pool.helpers[thread].processor;
    own_number = thread;
    for (int64_t piece; (piece = atomic_fetch_add(&pool.next, 1)) < pool.count;) {
        atomic_store_explicit(processor, sched_getcpu(), memory_order_relaxed);
        pool.run(pool.context, piece, thread);
    }
    if (thread > 0)
        atomic_store_explicit(processor, NOWHERE, memory_order_relaxed);
}

/* Only to a thread of ours. Another pool's, which may just be spinning, would keep the processor
 * for a whole time slice. */
static void yield_if_in_the_way(void) {
    int here = sched_getcpu();
    for (int i = 0; i < pool.threads; i++) {
        if (i != own_number && pool.helpers[i].processor == here) {
            sched_yield();
            return;
        }
    }
}

static bool spin_for_offer(helper *self) {
    double deadline = vcl_clock_seconds() + SPIN_SECONDS;
    do {
        for (int spin = 0; spin < SPINS_PER_GLANCE; spin++) {
            if (atomic_load(&self->state) == OFFERED)
                return true;
            vcl_cpu_relax();
        }
        yield_if_in_the_way();
    } while (vcl_clock_seconds() < deadline);
    return false;
}

static void *serve(void *argument) {
    helper *self = argument;
    own_number = (int)(self - pool.helpers);
    for (;;) {
        if (!spin_for_offer(self) && change_state(self, IDLE, ASLEEP))
            while (sem_wait(&self->alarm) != 0)
                continue;
        if (change_state(self, OFFERED, WORKING)) {
            run_pieces(own_number);
            atomic_store(&self->state, IDLE);
            atomic_fetch_sub(&pool.unanswered, 1);
        }
    }
    return NULL;
}

/* A new thread inherits the signal mask. With all blocked, signals reach the application's own. */
static bool start_thread(pthread_t *thread, size_t stack_bytes, void *(*run)(void *),
                         void *argument) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, stack_bytes);
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    bool started = pthread_create(thread, &attributes, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

bool vcl_threads_start(const char *name, size_t stack_bytes, void *(*run)(void *), void *argument) {
    pthread_t thread;
    if (!start_thread(&thread, stack_bytes, run, argument))
        return false;
    pthread_setname_np(thread, name);
    pthread_detach(thread);
    return true;
}

static bool start_helper(helper *self) {
    atomic_store(&self->state, IDLE);
    atomic_store(&self->processor, NOWHERE);
    return sem_init(&self->alarm, 0, 0) == 0 &&
           vcl_threads_start("pyvcl", STACK_BYTES, serve, self);
}

static bool has_small_stack(void) {
    pthread_attr_t attributes;
    size_t bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return false;
    pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_destroy(&attributes);
    return bytes < STACK_BYTES / 2;
}

bool vcl_threads_call_with_room(void *(*run)(void *), void *argument) {
    pthread_t thread;
    if (has_small_stack())
        return start_thread(&thread, STACK_BYTES, run, argument) && pthread_join(thread, NULL) == 0;
    run(argument);
    return true;
}

/* OpenBLAS spins for about 0.1 s after any job, ours included. Its threads, unlike ours, all have
 * to turn up. So a loan ends when one is late, as on a crowded machine, and none is taken for a
 * time. */
static const double FOREIGN_SPIN_SECONDS = 0.1, LOAN_SECONDS = 1, LATE_SECONDS = 2e-3;

static struct {
    _Atomic vcl_foreign_pool run;
    atomic_int threads;
    _Atomic double lent_at, used_at, refused_until;
    double caller_done_at;
    atomic_bool is_in_use;
    _Atomic int64_t jobs;
} loan;

void vcl_threads_lend(vcl_foreign_pool foreign, int threads) {
    loan.threads = threads;
    loan.used_at = loan.lent_at = vcl_clock_seconds();
    loan.run = loan.lent_at < loan.refused_until ? NULL : foreign;
}

static bool is_loan_fresh(double now) {
    return now < loan.used_at + FOREIGN_SPIN_SECONDS && now < loan.lent_at + LOAN_SECONDS;
}

bool vcl_threads_are_lent(void) {
    if (loan.run && !is_loan_fresh(vcl_clock_seconds()))
        loan.run = NULL;
    return loan.run != NULL;
}

int64_t vcl_threads_count_loans(void) {
    return loan.jobs;
}

static void serve_on_loan(void *argument) {
    run_pieces((int)((helper *)argument - pool.helpers));
    if (argument == pool.helpers)
        loan.caller_done_at = vcl_clock_seconds();
}

/* Runs the pool's job on lent threads; false if there are none, or too few. */
static bool run_on_loan(int threads) {
    if (!loan.run || loan.threads < threads)
        return false;
    loan.is_in_use = true;
    vcl_foreign_pool foreign = loan.run;
    double now = vcl_clock_seconds();
    bool holds = foreign && is_loan_fresh(now);
    if (holds) {
        loan.jobs++;
        foreign(threads, serve_on_loan, pool.helpers, sizeof(helper));
        loan.used_at = vcl_clock_seconds();
        if (loan.used_at - loan.caller_done_at > LATE_SECONDS + (loan.caller_done_at - now) / 2)
            loan.refused_until = loan.used_at + LOAN_SECONDS / 4;
    }
    if (!holds || now < loan.refused_until)
        loan.run = NULL;
    loan.is_in_use = false;
    return holds;
}

/* For a fork by C code, which has not waited for borrowers. The wait is bounded because the
 * borrower may itself be waiting for a lock that the forking thread holds. */
static void end_loan(void) {
    loan.run = NULL;
    for (int waits = 0; loan.is_in_use && waits < 2000; waits++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

/* Only the thread that forked exists in the child, and it was not inside a job. */
static void forget_helpers(void) {
    pool.started = 0;
    loan.run = NULL;
    loan.is_in_use = false;
    atomic_store(&pool.busy, false);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(end_loan, NULL, forget_helpers);
}

bool vcl_threads_await(const _Atomic int64_t *counter, int64_t value, double seconds) {
    for (double deadline = 0;;) {
        for (int spin = 0; spin < SPINS_PER_GLANCE; spin++) {
            if (atomic_load_explicit(counter, memory_order_acquire) == value)
                return true;
            vcl_cpu_relax();
        }
        double now = vcl_clock_seconds();
        deadline = deadline > 0 ? deadline : now + seconds;
        if (now >= deadline)
            return false;
        yield_if_in_the_way();
    }
}

static void run_with_helpers(int helpers) {
    while (pool.started < helpers && start_helper(&pool.helpers[pool.started + 1]))
        pool.started++;
    helpers = (int)vcl_min(helpers, pool.started);
    atomic_store(&pool.unanswered, helpers);
    for (int i = 1; i <= helpers; i++)
        if (atomic_exchange(&pool.helpers[i].state, OFFERED) == ASLEEP)
            sem_post(&pool.helpers[i].alarm);
    run_pieces(0);
    for (int i = 1; i <= helpers; i++)
        if (change_state(&pool.helpers[i], OFFERED, IDLE))
            atomic_fetch_sub(&pool.unanswered, 1);
    for (double seconds = UNYIELDING_SECONDS; !vcl_threads_await(&pool.unanswered, 0, seconds);
         seconds = 0)
        sched_yield();
}

void vcl_threads_run(vcl_piece run, void *context, int64_t count, int threads, bool may_borrow) {
    int helpers = (int)vcl_min(vcl_min(threads, VCL_MAX_THREADS), count) - 1;
    if (helpers < 1 || atomic_exchange(&pool.busy, true)) {
        for (int64_t piece = 0; piece < count; piece++)
            run(context, piece, 0);
        return;
    }
    pool.threads = helpers + 1;
    pool.run = run;
    pool.context = context;
    pool.count = count;
    atomic_store(&pool.next, 0);
    if (!may_borrow || !run_on_loan(helpers + 1))
        run_with_helpers(helpers);
    atomic_store(&pool.busy, false);
}

static atomic_int limit; /* 0 until it is first read or set. */

/* Anything but a positive number is ignored. OpenMP allows a list, whose first entry counts. */
static int read_variable(const char *name) {
    const char *text = getenv(name);
    long number = text ? strtol(text, NULL, 10) : 0;
    return (int)vcl_min(vcl_max(number, 0), VCL_MAX_THREADS);
}

static int default_limit(void) {
    int ours = read_variable("PYVCL_NUM_THREADS"), openmp = read_variable("OMP_NUM_THREADS");
    return ours ? ours : (int)vcl_min(vcl_cpu_count(), openmp ? openmp : VCL_MAX_THREADS);
}

int vcl_threads_limit(void) {
    if (atomic_load_explicit(&limit, memory_order_relaxed) == 0)
        atomic_compare_exchange_strong(&limit, &(int){0}, default_limit());
    return atomic_load_explicit(&limit, memory_order_relaxed);
}

void vcl_threads_set_limit(int threads) {
    atomic_store(&limit, (int)vcl_min(vcl_max(threads, 1), VCL_MAX_THREADS));
}

int pyvcl_get_num_threads(void) {
    return vcl_threads_limit();
}

void pyvcl_set_num_threads(int threads) {
    vcl_threads_set_limit(threads);
}
