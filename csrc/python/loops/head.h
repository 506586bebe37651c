/* What happens at the head of a `for` or `while` statement: it is timed in Python, translated once
 * it is hot, and entered once it is compiled. docs/internals/compiled-loops.md has the whole. */
#pragma once

#include "python/loops/version.h"

enum { VCLPY_MOST_VERSIONS = 4 };

/* A statement's record, which its site holds. Threads share it, and the GIL guards it. */
typedef struct {
    PyObject *statement;
    PyObject *reason;  /* Why it stays in Python, once that is known. */
    bool tells_ending; /* The code after it asks whether it broke or returned. */

    /* Heads: until the next check, between checks, and as there were left at `stamp`. */
    int countdown, stride, stamped;
    double stamp, entered_at;
    uint64_t seen_elements;
    bool uses_engine;   /* Some iteration that was timed did. */
    double pace, spent; /* Seconds in Python: for an iteration, and since the last translation. */

    int version_count;
    vclpy_version *versions[VCLPY_MOST_VERSIONS], *unbuilt;
    double next_ask;
    /* Since it was compiled: the iterations, and those that Python had to finish. */
    double iterations, stops, resumed_seconds;
    double unjudged_seconds, unjudged_iterations; /* In C, since it was compared with `pace`. */
    double doubted_pace;                          /* That of C when Python was last timed again. */
    bool is_timed_again;                          /* So it is not entered for now. */
} vclpy_head;

/* One run of a `for` statement. */
typedef struct {
    PyObject *iterator;
    PyObject
        *items; /* A range, an ndarray or a tuple of such to be zipped; NULL if not yet known. */
    int64_t position, length; /* Among those. */
    bool is_private;          /* Nothing else draws from the iterator. */
} vclpy_cursor;

vclpy_head *vclpy_head_new(PyObject *statement, bool tells_ending);
void vclpy_head_free(vclpy_head *head);

void vclpy_head_begin(vclpy_head *head);

/* GOES_ON has Python take an iteration. `cursor` is NULL for a `while`. */
vcl_loop_status vclpy_head_check(vclpy_head *head, vclpy_cursor *cursor);

static inline vcl_loop_status vclpy_head_reach(vclpy_head *head, vclpy_cursor *cursor) {
    return --head->countdown > 0 ? VCL_LOOP_GOES_ON : vclpy_head_check(head, cursor);
}

/* Whether anything can come of reaching it. */
bool vclpy_head_is_watched(const vclpy_head *head);

/* Whether this thread's run of the statement has just ended that way, which is then forgotten. */
bool vclpy_head_take_ending(const vclpy_head *head, vcl_loop_status status);
/* What it returned. */
PyObject *vclpy_head_take_result(void);

extern PyMethodDef vclpy_loop_functions[];
