/* What the machine gives this process: processors, memory and cache. Each call asks the system. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The processors that can be kept busy, given the CPU affinity and the cgroup quota. */
int vcl_cpu_count(void);
/* Physical memory, or the cgroup's or the process's limit if that is less. */
int64_t vcl_cpu_memory_bytes(void);
/* Whether the process has such a limit, from `ulimit -v` or `ulimit -d`. */
bool vcl_cpu_limits_memory(void);
/* Whether that limit, if it has one, would let it map so many more bytes. */
bool vcl_cpu_has_room(int64_t bytes);
/* The size of the last level of cache; a typical one if the system does not say. */
int64_t vcl_cpu_cache_bytes(void);
/* The processor's name, in at most `size` bytes with its terminator. */
void vcl_cpu_name(char *name, int size);

/* Tells the processor that this thread is waiting in a loop. */
static inline void vcl_cpu_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* The most memory that the process has had resident. */
int64_t vcl_cpu_peak_bytes(void);
