/* The devices that `auto` may use, and the prices that earlier processes learnt for them.
 *
 * Until the backends have started, index 1 stands in for the GPU that the machine may have, with
 * the prices that it had last time or else those of a typical one. The graph's lock guards all of
 * this.
 */
#pragma once

#include "choose/prices.h"
#include "device/job.h"

/* Loops over the indices in a mask of devices. */
#define FOR_EACH_DEVICE(index, mask)                                                               \
    for (int index = 0; index < VCL_MAX_DEVICES && (mask) >> index; index++)                       \
        if ((mask) >> index & 1U)

/* The mask of devices that arrays may move to, the host among them. Call this before anything
 * else here, and before using any price, since it is also what loads them. */
uint32_t vcl_machine_candidates(void);

/* The mask of other sound devices that compute in the host's memory. */
uint32_t vcl_machine_cpu_devices(void);
/* Whether an earlier process found a GPU with these drivers. */
bool vcl_machine_has_had_gpu(void);
/* The processors that this process may run on. */
int vcl_machine_processors(void);

/* NULL for the stand-in. */
vcl_device *vcl_machine_device(int index);
/* The bit of a storage's `valid` for the memory that the device computes in. */
uint32_t vcl_machine_place(int index);
static inline bool vcl_machine_is_remote(int index) {
    return index != 0 && vcl_machine_place(index) != VCL_ON_HOST;
}

/* Whether the device would give NumPy's values for the job. `auto` uses no other. */
bool vcl_machine_is_faithful(const vcl_device *device, const vcl_job *job);

/* Takes a device that has failed out of the candidates, for the rest of the process. */
void vcl_machine_distrust(int index);
/* The user hears once of each device that fails at work which `auto` gave it. Any thread can note
 * the failure, from its status message; warning of it needs the lock. */
void vcl_machine_note_failure(const vcl_device *device);
vcl_status vcl_machine_warn_of_failures(void);

/* Stores a device's prices for later processes. */
vcl_status vcl_machine_store(int index);
/* Stores whatever is worth it, and leaves the host as the only candidate. For the process's exit.
 */
void vcl_machine_close(void);

/* For tests: makes exactly these devices the candidates, even before the backends start. Their
 * prices are then the caller's to set, and are not stored. */
void vcl_machine_pretend(uint32_t candidates);
