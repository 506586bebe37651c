/* The host's thread pool. Threads start on first need, sleep when idle, and restart after fork. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { VCL_MAX_THREADS = 256 };

/* One piece of a parallel loop. `thread` is below the count given to vcl_threads_run, and no two
 * pieces run at once with the same one, so it can select scratch space. */
typedef void (*vcl_piece)(void *context, int64_t piece, int thread);

/* Runs pieces [0, count) on at most `threads` threads, the caller among them, and waits. It cannot
 * fail: if the pool is busy or a thread cannot start, the caller does the work. Pieces are
 * taken in order, so one may wait for an earlier one. For `may_borrow`, see vcl_threads_lend. */
void vcl_threads_run(vcl_piece run, void *context, int64_t count, int threads, bool may_borrow);

/* Starts a thread that takes no signals, and that nobody waits for. */
bool vcl_threads_start(const char *name, size_t stack_bytes, void *(*run)(void *), void *argument);

/* Calls `run` with the megabytes of stack that a compiler assumes: here, or if this thread has
 * fewer, on another one meanwhile. False, with nothing done, if that cannot be started. */
bool vcl_threads_call_with_room(void *(*run)(void *), void *argument);

/* Waits, without sleeping, for another running piece to store `value` in `counter`. False if that
 * has not happened after so many seconds. */
bool vcl_threads_await(const _Atomic int64_t *counter, int64_t value, double seconds);

/* The most threads a task should use: PYVCL_NUM_THREADS, else the least of OMP_NUM_THREADS, the
 * CPU affinity and the cgroup quota, unless vcl_threads_set_limit changed it. */
int vcl_threads_limit(void);
void vcl_threads_set_limit(int threads);

/* The same two under exported names, which threadpoolctl finds in the loaded library. */
__attribute__((visibility("default"))) int pyvcl_get_num_threads(void);
__attribute__((visibility("default"))) void pyvcl_set_num_threads(int threads);

/* Runs `job` once for each of `threads` arguments, `stride` bytes apart, the first on the calling
 * thread and the rest on a library's own; and waits. */
typedef int (*vcl_foreign_pool)(int threads, void (*job)(void *), void *arguments, int stride);

/* Says that another pool's `threads` threads have just worked, and will now spin for a while. Ours
 * would have to fight them for the processors, so until they sleep they run our loops instead.
 *
 * Their library waits for them in its next call, and for ever if it stops them while they are
 * busy, as it does at a fork and at exit. So a loop may borrow them only if it is short, calls no
 * BLAS, and is waited for by a fork or an exit. */
void vcl_threads_lend(vcl_foreign_pool foreign, int threads);
bool vcl_threads_are_lent(void);
/* How many loops have run on lent threads. */
int64_t vcl_threads_count_loans(void);
