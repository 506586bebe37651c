#include "backends/opencl/signals.h"

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NOT_FOUND, EARLIER_OBJECT, OUR_OBJECT };

static bool contains(const struct dl_phdr_info *object, uintptr_t address) {
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static int locate(struct dl_phdr_info *object, size_t size, void *handler) {
    (void)size;
    if (contains(object, *(const uintptr_t *)handler))
        return EARLIER_OBJECT;
    return contains(object, (uintptr_t)locate) ? OUR_OBJECT : NOT_FOUND;
}

/* Objects are visited in the order of loading: the interpreter before us, and drivers after. */
static bool is_a_drivers(const struct sigaction *action) {
    uintptr_t handler = (uintptr_t)action->sa_handler;
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
           dl_iterate_phdr(locate, &handler) != EARLIER_OBJECT;
}

void vcl_cl_signals_save(vcl_cl_signals *saved) {
    *saved = (vcl_cl_signals){0};
    for (int number = 1; number < VCL_CL_STANDARD_SIGNALS; number++)
        sigaction(number, NULL, &saved->actions[number]);
}

void vcl_cl_signals_restore(const vcl_cl_signals *saved) {
    for (int number = 1; number < VCL_CL_STANDARD_SIGNALS; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 &&
            now.sa_handler != saved->actions[number].sa_handler && is_a_drivers(&now))
            sigaction(number, &saved->actions[number], NULL);
    }
}
