/* Reads the list of gdb's JIT interface. The target may change it meanwhile, and nothing in it is trusted. */
#include "jit_interface.h"

#include "symtab.h"

#include <stdlib.h>
#include <string.h>

enum {
    VERSION = 1,
    MOST_ENTRIES = 1 << 16,
    LARGEST_FILE = 64 << 20,
    MOST_BYTES = 256 << 20
};

static uint64_t section_address(Elf *elf, size_t index)
{
    GElf_Shdr header;
    return gelf_getshdr(elf_getscn(elf, index), &header) ? header.sh_addr : 0;
}

/* In an object file, each section has the address that it was loaded at, and symbols count from there. */
static void relocate(uint8_t *image, size_t size, const struct vs_symtab *table)
{
    Elf *elf = elf_memory((char *)image, size);
    size_t word = table->wide ? 8 : 4, step = table->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    uint8_t *value = image + (table->entries.data - image);
    value += table->wide ? offsetof(Elf64_Sym, st_value) : offsetof(Elf32_Sym, st_value);
    for (size_t i = 0; i < table->count; i++, value += step) {
        Elf64_Sym entry = vs_symtab_entry(table, i);
        entry.st_value += section_address(elf, entry.st_shndx);
        memcpy(value, &entry.st_value, word);
    }
    elf_end(elf);
}

static void name_from_file(const struct vs_jit_list *list, uint64_t address, size_t size, vs_queries *queries,
                           struct vs_arena *arena)
{
    VS_AUTOFREE uint8_t *image = vs_calloc(size + 1, 1); /* a NUL ends the names, whatever relocation overwrites */
    if (!vs_memory_read(&list->memory, address, image, size))
        return;
    struct vs_module file = {.image = {image, size}};
    struct vs_symtab table = vs_symtab_full(&file);
    if (table.count && vs_bytes_word(file.image, offsetof(Elf64_Ehdr, e_type), 2) == ET_REL)
        relocate(image, size, &table);
    vs_symtab_name(&table, queries, NULL, arena);
}

/* The descriptor holds a version, an action, the entry that was last acted on, and the first entry. Each entry holds
 * the next, the one before, and its file's address and size. */
void vs_jit_list_name(const struct vs_jit_list *list, vs_queries *queries, struct vs_arena *arena)
{
    size_t word = list->word_size;
    uint64_t version, entry, budget = MOST_BYTES;
    if (!vs_memory_word(&list->memory, list->descriptor, 4, &version) || version != VERSION ||
        !vs_memory_word(&list->memory, list->descriptor + 8 + word, word, &entry))
        return;
    for (int count = 0; entry && queries->count && count < MOST_ENTRIES; count++) {
        uint8_t copy[4 * sizeof(uint64_t)];
        struct vs_bytes fields = {copy, 4 * word};
        if (!vs_memory_read(&list->memory, entry, copy, fields.size))
            return;
        uint64_t size = vs_bytes_word(fields, 3 * word, word);
        if (size <= LARGEST_FILE && size <= list->largest_file && size <= budget) {
            budget -= size;
            name_from_file(list, vs_bytes_word(fields, 2 * word, word), size, queries, arena);
        }
        entry = vs_bytes_word(fields, 0, word);
    }
}
