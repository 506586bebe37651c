#include "backends/blas/hidden.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *bytes;
    uint64_t size;
} image;

/* NULL unless the range is within the file, and aligned. */
static const void *range_of(image file, uint64_t start, uint64_t bytes, uint64_t alignment) {
    bool is_sound = start <= file.size && bytes <= file.size - start && start % alignment == 0;
    return is_sound ? file.bytes + start : NULL;
}

static const Elf64_Shdr *section_at(image file, uint64_t number) {
    const Elf64_Ehdr *header = range_of(file, 0, sizeof *header, 1);
    if (!header || number >= header->e_shnum)
        return NULL;
    return range_of(file, header->e_shoff + number * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr), 8);
}

static const Elf64_Sym *find_in(image file, const Elf64_Shdr *table, const char *name) {
    const Elf64_Shdr *strings = section_at(file, table->sh_link);
    const char *names = strings ? range_of(file, strings->sh_offset, strings->sh_size, 1) : NULL;
    const Elf64_Sym *symbols = range_of(file, table->sh_offset, table->sh_size, 8);
    size_t bytes = strlen(name) + 1;
    for (uint64_t i = 0; names && symbols && i < table->sh_size / sizeof *symbols; i++)
        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
            symbols[i].st_name + bytes <= strings->sh_size &&
            memcmp(names + symbols[i].st_name, name, bytes) == 0)
            return &symbols[i];
    return NULL;
}

static bool is_within(const char *address, const void *base) {
    Dl_info found;
    return dladdr(address, &found) && found.dli_fbase == base;
}

/* An upgrade may have replaced the file, so the code in it has to be the code in memory. */
static void *locate(image file, const Elf64_Sym *symbol, char *base) {
    const Elf64_Shdr *text = symbol ? section_at(file, symbol->st_shndx) : NULL;
    if (!text || symbol->st_size == 0)
        return NULL;
    const char *stored =
        range_of(file, text->sh_offset + (symbol->st_value - text->sh_addr), symbol->st_size, 1);
    char *loaded = base + symbol->st_value;
    bool is_same = stored && is_within(loaded, base) &&
                   is_within(loaded + symbol->st_size - 1, base) &&
                   memcmp(stored, loaded, symbol->st_size) == 0;
    return is_same ? loaded : NULL;
}

void *vcl_hidden_find(const void *neighbour, const char *name) {
    Dl_info origin;
    int descriptor = dladdr(neighbour, &origin) ? open(origin.dli_fname, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return NULL;
    struct stat info = {0};
    (void)fstat(descriptor, &info);
    void *mapped = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (mapped == MAP_FAILED)
        return NULL;
    image file = {mapped, (uint64_t)info.st_size};
    void *found = NULL;
    const Elf64_Shdr *section = NULL;
    for (uint64_t i = 0; !found && (section = section_at(file, i)); i++)
        if (section->sh_type == SHT_SYMTAB)
            found = locate(file, find_in(file, section, name), origin.dli_fbase);
    munmap(mapped, file.size);
    return found;
}
