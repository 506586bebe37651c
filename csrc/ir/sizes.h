/* The sizes below which some step of the engine costs more than it could save. */
#pragma once

enum {
    /* Work on at most so many elements runs at once: recording it would cost more than fusion
     * saves.
     */
    VCL_SMALL = 2048,
    /* No device could start on less than all of these before the host had finished. Nor could
     * another thread make use of the lock. */
    VCL_LEAST_WEIGHED_POINTS = 16384,
    VCL_LEAST_WEIGHED_ADDITIONS = 128 << 10,
    VCL_LEAST_WEIGHED_BYTES = 128 << 10,
    /* Work that has no choice of device is timed only if that is lost in its own time. The host is
     * also done with less before a CPU driver's threads have woken. */
    VCL_LEAST_TIMED_POINTS = 1 << 17,
    /* A shorter copy is all wait, and drivers queue an upload of less without waiting. */
    VCL_LEAST_TIMED_BYTES = 32 << 10,
};
