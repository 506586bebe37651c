#include "backends/opencl/drivers/signals.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backends/opencl/drivers/dynamic.h"

enum { NOT_FOUND, EARLIER_OBJECT, OUR_OBJECT };

static _Thread_local bool is_refusing;
static int old_objects; /* Those loaded before the saving, or guarded since. */

/* Whether the address is in one of the object's segments of that type. */
static bool contains(const struct dl_phdr_info *object, ElfW(Word) type, uintptr_t address) {
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == type &&
            address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static int locate(struct dl_phdr_info *object, size_t size, void *handler) {
    (void)size;
    if (contains(object, PT_LOAD, *(const uintptr_t *)handler))
        return EARLIER_OBJECT;
    return contains(object, PT_LOAD, (uintptr_t)locate) ? OUR_OBJECT : NOT_FOUND;
}

/* Objects are visited in the order of loading: the interpreter before us, and drivers after. */
static bool is_a_drivers(const struct sigaction *action) {
    uintptr_t handler = (uintptr_t)action->sa_handler;
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
           dl_iterate_phdr(locate, &handler) != EARLIER_OBJECT;
}

typedef struct {
    int skips;
    char path[PATH_MAX];
} search;

static int find_object(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    search *wanted = context;
    if (wanted->skips-- > 0)
        return false;
    (void)snprintf(wanted->path, PATH_MAX, "%s", object->dlpi_name);
    return true;
}

void vcl_cl_signals_save(vcl_cl_signals *saved) {
    search past_all = {INT_MAX, ""};
    dl_iterate_phdr(find_object, &past_all);
    old_objects = INT_MAX - past_all.skips;
    *saved = (vcl_cl_signals){0};
    for (int number = 1; number < VCL_CL_STANDARD_SIGNALS; number++)
        sigaction(number, NULL, &saved->actions[number]);
}

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers.

/* Real-time signals are a library's own business. */
static int guarded_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    return sigaction(number, is_refusing && number < VCL_CL_STANDARD_SIGNALS ? NULL : action, old);
}

static int is_sealed(struct dl_phdr_info *object, size_t size, void *page_end) {
    (void)size;
    return contains(object, PT_GNU_RELRO, (uintptr_t)page_end);
}

/* The linker makes the whole pages of a RELRO segment read-only once it has filled them in. */
static void redirect(uintptr_t slot) {
    uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE), page = slot & ~(page_bytes - 1);
    bool was_sealed = dl_iterate_phdr(is_sealed, (void *)(page + page_bytes - 1));
    if (was_sealed && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) != 0)
        return;
    *(uintptr_t *)slot = (uintptr_t)guarded_sigaction;
    if (was_sealed)
        mprotect((void *)page, page_bytes, PROT_READ);
}

/* An object calls another's functions through slots, which its relocations name. */
static void guard_slots(const struct link_map *object, int table_tag, int size_tag, size_t first) {
    const Elf64_Rela *relocations = vcl_dynamic_address(object, table_tag);
    const Elf64_Sym *symbols = vcl_dynamic_address(object, DT_SYMTAB);
    const char *names = vcl_dynamic_address(object, DT_STRTAB);
    for (size_t i = first; i < vcl_dynamic_value(object, size_tag) / sizeof *relocations; i++)
        if (strcmp(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, "sigaction") == 0)
            redirect(object->l_addr + relocations[i].r_offset);
}

// NOLINTEND(performance-no-int-to-ptr)

/* Opening it waits for any other thread that is still loading it. */
static void guard(const char *path) {
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *object = NULL;
    if (!library)
        return;
    if (sizeof(void *) == 8 && dlinfo(library, RTLD_DI_LINKMAP, (void *)&object) == 0) {
        if (vcl_dynamic_value(object, DT_PLTREL) == DT_RELA)
            guard_slots(object, DT_JMPREL, DT_PLTRELSZ, 0);
        guard_slots(object, DT_RELA, DT_RELASZ, vcl_dynamic_value(object, DT_RELACOUNT));
    }
    dlclose(library);
}

void vcl_cl_signals_refuse(void) {
    is_refusing = true;
    for (search next = {old_objects, ""}; dl_iterate_phdr(find_object, &next);
         next.skips = ++old_objects)
        guard(next.path);
}

void vcl_cl_signals_restore(const vcl_cl_signals *saved) {
    is_refusing = false;
    for (int number = 1; number < VCL_CL_STANDARD_SIGNALS; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 &&
            now.sa_handler != saved->actions[number].sa_handler && is_a_drivers(&now))
            sigaction(number, &saved->actions[number], NULL);
    }
}
