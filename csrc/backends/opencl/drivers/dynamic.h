/* Reads the dynamic section of a loaded library. An entry that it lacks reads as zero. */
#pragma once

#include <link.h>
#include <stdint.h>

static inline uintptr_t vcl_dynamic_value(const struct link_map *object, int tag) {
    const ElfW(Dyn) *entry = object->l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* glibc adds the object's base to these as it loads, except on a few architectures. */
static inline const void *vcl_dynamic_address(const struct link_map *object, int tag) {
    uintptr_t address = vcl_dynamic_value(object, tag);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): ELF gives addresses as integers.
    return (const void *)(address && address < object->l_addr ? address + object->l_addr : address);
}
