/* The devices that `auto` may use, and the prices that earlier processes learnt for them.
 *
 * Until OpenCL has started, index 1 stands in for the GPU that the machine may have, with the
 * prices that it had last time or else those of a typical one. The graph's lock guards all of this.
 */
#pragma once

#include "engine/placement/prices.h"

/* Loops over the indices in a mask of devices. */
#define FOR_EACH_DEVICE(index, mask)                                                               \
    for (int index = 0; index < VCL_MAX_DEVICES && (mask) >> index; index++)                       \
        if ((mask) >> index & 1U)

/* The mask of devices worth weighing, the host among them. An OpenCL device on the CPU is not: it
 * has the host engine's cores and memory, and a compiler to wait for. Call this before using any
 * price, since it is also what loads them. */
uint32_t vcl_machine_candidates(void);

/* NULL for the stand-in. */
vcl_device *vcl_machine_device(int index);
/* The bit of a storage's `valid` for the memory that the device computes in. */
uint32_t vcl_machine_place(int index);
static inline bool vcl_machine_is_remote(int index) {
    return index != 0 && vcl_machine_place(index) != VCL_ON_HOST;
}

/* Takes a device that has failed out of the candidates, for the rest of the process. */
void vcl_machine_distrust(int index);

/* Stores a device's prices for later processes. */
vcl_status vcl_machine_store(int index);
/* Stores whatever is worth it, and leaves the host as the only candidate. For the process's exit.
 */
void vcl_machine_close(void);

/* For tests: makes exactly these devices the candidates, even before OpenCL starts. Their prices
 * are then the caller's to set, and are not stored. */
void vcl_machine_pretend(uint32_t candidates);
