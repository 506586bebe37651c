/* What the engine needs from the language that embeds it. */
#pragma once

#include "device/target.h"
#include "ir/fault_log.h"

/* The choices in force for the calling thread or task. */
typedef struct {
    vcl_target target;
    bool is_profiling;
} vcl_settings;

/* Whether the host may compute small work on the spot, with no task for anybody to see. */
static inline bool vcl_settings_allow_shortcut(const vcl_settings *settings) {
    return !settings->is_profiling && !settings->target.origin.faults &&
           (!settings->target.device || settings->target.device->index == 0);
}

/* One line of a profile. */
typedef struct {
    const char *kind, *device, *worker;
    double start, seconds;
    int64_t bytes;
    bool compiled;
    uint32_t line; /* See vcl_origin. */
} vcl_report;

/* Anything may happen to the graph during a call to `unlock`, `nap`, `report`, `warn`,
 * `warn_of_fault` or `handle_interrupt`. */
typedef struct {
    void *(*unlock)(void); /* Releases the graph's lock, and returns a token for `lock`. */
    void (*lock)(void *token);
    void (*nap)(void); /* Lets other threads have the lock for a moment. */
    vcl_status (*settings)(vcl_settings *settings);
    vcl_status (*report)(const vcl_report *report);
    vcl_status (*warn)(const char *message);
    vcl_status (*warn_of_fault)(const vcl_origin *origin, const vcl_witness *witness);
    /* Whether the user has pressed Ctrl-C. Called without the lock; runs none of the user's code.
     */
    bool (*is_interrupted)(void);
    /* Runs the user's handler for that, which may fail. */
    vcl_status (*handle_interrupt)(void);
} vcl_embedding;

extern vcl_embedding vcl_hooks;

/* One step of a wait for another thread, which Ctrl-C can end. */
static inline vcl_status vcl_pause(void) {
    vcl_hooks.nap();
    return vcl_hooks.handle_interrupt();
}
