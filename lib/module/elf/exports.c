/* Looks up a dynamic symbol as the loader does, which touches only a page or two of a module that lacks it. */
#include "vstack/module/module.h"

#include <string.h>

struct dynamic_tables {
    struct vs_bytes symbols, names, gnu_hash, hash;
};

static struct dynamic_tables find_tables(const struct vs_module *module)
{
    struct dynamic_tables tables = {0};
    const GElf_Phdr *segment = vs_module_segment(module, PT_DYNAMIC);
    struct vs_bytes entries = segment ? vs_module_at(module, segment->p_vaddr) : VS_NO_BYTES;
    for (uint64_t at = 0, tag; (tag = vs_bytes_word(entries, at, 8)) != DT_NULL; at += sizeof(Elf64_Dyn)) {
        struct vs_bytes *table = tag == DT_SYMTAB     ? &tables.symbols
                                 : tag == DT_STRTAB   ? &tables.names
                                 : tag == DT_GNU_HASH ? &tables.gnu_hash
                                 : tag == DT_HASH     ? &tables.hash
                                                      : NULL;
        if (table)
            *table = vs_module_at(module, vs_bytes_word(entries, at + 8, 8));
    }
    return tables;
}

static uint64_t address_if_named(const struct dynamic_tables *tables, uint64_t index, const char *name)
{
    struct vs_bytes symbol = vs_bytes_from(tables->symbols, index * sizeof(Elf64_Sym));
    struct vs_bytes text = vs_bytes_from(tables->names, vs_bytes_word(symbol, offsetof(Elf64_Sym, st_name), 4));
    size_t size = strlen(name) + 1;
    bool defined = vs_bytes_word(symbol, offsetof(Elf64_Sym, st_shndx), 2) != SHN_UNDEF;
    if (!defined || text.size < size || memcmp(text.data, name, size) != 0)
        return 0;
    return vs_bytes_word(symbol, offsetof(Elf64_Sym, st_value), 8);
}

static uint32_t word_of(struct vs_bytes table, uint64_t index)
{
    return (uint32_t)vs_bytes_word(table, index * 4, 4);
}

static uint64_t find_by_gnu_hash(const struct dynamic_tables *tables, const char *name)
{
    struct vs_bytes table = tables->gnu_hash;
    uint32_t hash = 5381, bucket_count = word_of(table, 0), first = word_of(table, 1);
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    uint64_t buckets = 4 + 2 * (uint64_t)word_of(table, 2), chains = buckets + bucket_count;
    uint64_t index = bucket_count ? word_of(table, buckets + hash % bucket_count) : 0;
    for (; index && index >= first && chains + index - first < table.size / 4; index++) {
        uint32_t entry = word_of(table, chains + index - first);
        uint64_t address = (entry | 1) == (hash | 1) ? address_if_named(tables, index, name) : 0;
        if (address || entry & 1)
            return address;
    }
    return 0;
}

static uint64_t find_by_hash(const struct dynamic_tables *tables, const char *name)
{
    struct vs_bytes table = tables->hash;
    uint32_t bucket_count = word_of(table, 0);
    uint64_t index = bucket_count ? word_of(table, 2 + elf_hash(name) % bucket_count) : 0, address = 0;
    for (size_t steps = 0; index && !address && steps < table.size / 4; steps++) {
        address = address_if_named(tables, index, name);
        index = word_of(table, 2 + (uint64_t)bucket_count + index);
    }
    return address;
}

uint64_t vs_module_export(const struct vs_module *module, const char *name)
{
    if (!vs_image_is_64bit(module->image))
        return 0;
    struct dynamic_tables tables = find_tables(module);
    return tables.gnu_hash.size ? find_by_gnu_hash(&tables, name) : find_by_hash(&tables, name);
}
