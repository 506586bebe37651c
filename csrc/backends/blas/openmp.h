/* The OpenMP runtime beneath a library. GNU's has no fork handlers: in a child, the thread that
 * forked would wait for ever for the team that it had in the parent. */
#pragma once

#include <stdbool.h>

/* All NULL for a library that has none. */
typedef struct {
    /* For the calling thread alone. */
    int (*get_threads)(void);
    void (*set_threads)(int threads);
    int (*pause)(int kind); /* Only GNU's, from release 9. */
    bool is_gnu;
} vcl_openmp;

vcl_openmp vcl_openmp_find(void *library);
/* Whether it may have come into this process by a fork, with a team that did not. */
bool vcl_openmp_may_have_lost_threads(const vcl_openmp *runtime);
/* Ends the calling thread's team before a fork. We may have started it, and it would hang the
 * child's other users of OpenMP too. The parent's next call starts another. */
void vcl_openmp_disband(const vcl_openmp *runtime);
