/* Finds Go's table, and the two addresses that only the runtime's record of the module holds. */
#include "pclntab.h"

#include <stdlib.h>
#include <string.h>

/* Offsets in runtime.moduledata, in words. */
enum {
    RECORD_NAMES = 1,
    RECORD_UNITS = 4,
    RECORD_TEXT = 22,
    RECORD_TYPES_1_20 = 37,
    RECORD_EXTRAS_1_18 = 38,
    RECORD_EXTRAS_1_20 = 40,
    RECORD_EXTRAS_1_27 = 43
};

static bool is_go(const struct vs_module *module)
{
    if (vs_module_section(module, ".go.buildinfo", NULL).size)
        return true;
    VS_EACH (segment, &module->segments) {
        struct vs_bytes notes = segment->p_type == PT_NOTE ? vs_module_at(module, segment->p_vaddr) : VS_NO_BYTES;
        notes.size = VS_MIN(notes.size, segment->p_filesz);
        for (struct vs_note note; vs_note_next(&notes, segment->p_align, &note);)
            if (strcmp(note.owner, "Go") == 0)
                return true;
    }
    return false;
}

static bool read_header(struct vs_bytes bytes, struct vs_go_table *table)
{
    uint32_t version = (uint32_t)vs_bytes_word(bytes, 0, 4);
    if (version != VS_GO_1_16 && version != VS_GO_1_18 && version != VS_GO_1_20)
        return false;
    size_t quantum = vs_bytes_word(bytes, 6, 1), word = vs_bytes_word(bytes, 7, 1);
    if (vs_bytes_word(bytes, 4, 2) || (quantum != 1 && quantum != 4) || (word != 4 && word != 8))
        return false;
    *table = (struct vs_go_table){version, word, quantum, .function_count = vs_bytes_word(bytes, 8, word)};

    struct vs_bytes *parts[] = {&table->names, &table->units, &table->files, &table->runs, &table->functions};
    uint64_t at = 8 + (version == VS_GO_1_16 ? 2 : 3) * word, previous = 0;
    for (size_t i = 0; i < VS_COUNT(parts); i++, at += word) {
        uint64_t offset = vs_bytes_word(bytes, at, word);
        if (offset <= previous || offset >= bytes.size)
            return false;
        *parts[i] = vs_bytes_from(bytes, previous = offset);
    }
    return table->function_count && table->function_count < table->functions.size / 8;
}

/* The table's address, or 0. An external linker merges its section into another. */
static uint64_t find_header(const struct vs_module *module, struct vs_go_table *table)
{
    static const char *const sections[] = {".gopclntab", ".data.rel.ro.gopclntab"};
    for (size_t i = 0; i < VS_COUNT(sections); i++) {
        GElf_Shdr section;
        if (read_header(vs_module_section(module, sections[i], &section), table))
            return section.sh_addr;
    }
    VS_EACH (segment, &module->segments) {
        struct vs_bytes bytes = segment->p_type == PT_LOAD ? vs_module_at(module, segment->p_vaddr) : VS_NO_BYTES;
        for (size_t at = -segment->p_vaddr % 16; at + 4 < bytes.size; at += 16)
            if (bytes.data[at + 3] == 0xff && read_header(vs_bytes_from(bytes, at), table))
                return segment->p_vaddr + at;
    }
    return 0;
}

/* Go 1.27 added fields but kept the table's version. One is a length between the start and the end of the types. */
static size_t extras_index(const struct vs_go_table *table, struct vs_bytes record)
{
    if (table->version == VS_GO_1_18)
        return RECORD_EXTRAS_1_18;
    uint64_t words[3];
    for (size_t i = 0; i < VS_COUNT(words); i++)
        words[i] = vs_bytes_word(record, (RECORD_TYPES_1_20 + i) * table->word, table->word);
    return words[0] < words[2] && words[1] <= words[2] - words[0] ? RECORD_EXTRAS_1_27 : RECORD_EXTRAS_1_20;
}

static void read_record(struct vs_go_table *table, struct vs_bytes record, uint64_t bias)
{
    table->text = vs_bytes_word(record, RECORD_TEXT * table->word, table->word) - bias;
    table->extras = vs_bytes_word(record, extras_index(table, record) * table->word, table->word) - bias;
}

/* The record starts with pointers to the table's parts. Their distances give it away, also in a copy of memory. */
static bool find_record_in(struct vs_bytes bytes, const struct vs_module *module, uint64_t header,
                           struct vs_go_table *table)
{
    size_t word = table->word;
    uint64_t names = vs_bytes_word(vs_module_at(module, header), 8 + 3 * word, word);
    uint64_t units = names + (uint64_t)(table->units.data - table->names.data);
    for (size_t at = 0; at < bytes.size; at += word) {
        uint64_t first = vs_bytes_word(bytes, at, word);
        if (first && (first == header || module->from_memory) &&
            vs_bytes_word(bytes, at + RECORD_NAMES * word, word) == first + names &&
            vs_bytes_word(bytes, at + RECORD_UNITS * word, word) == first + units) {
            read_record(table, vs_bytes_from(bytes, at), first - header);
            return true;
        }
    }
    return false;
}

/* Some linkers leave pointers blank in the file, and put their values into the relocations alone. */
static bool find_record_by_relocations(const struct vs_module *module, uint64_t header, struct vs_go_table *table)
{
    struct vs_bytes relocations = vs_module_section(module, ".rela.dyn", NULL);
    const size_t addend = offsetof(Elf64_Rela, r_addend);
    uint64_t start = 0, record[RECORD_EXTRAS_1_27 + 1] = {0};
    for (size_t at = 0; at < relocations.size && !start; at += sizeof(Elf64_Rela))
        if (vs_bytes_word(relocations, at + addend, 8) == header)
            start = vs_bytes_word(relocations, at, 8);
    for (size_t at = 0; at < relocations.size && start; at += sizeof(Elf64_Rela)) {
        uint64_t index = (vs_bytes_word(relocations, at, 8) - start) / 8;
        if (index < VS_COUNT(record))
            record[index] = vs_bytes_word(relocations, at + addend, 8);
    }
    return find_record_in((struct vs_bytes){(const uint8_t *)record, sizeof record}, module, header, table);
}

static bool find_record(const struct vs_module *module, uint64_t header, struct vs_go_table *table)
{
    if (find_record_in(vs_module_section(module, ".go.module", NULL), module, header, table) ||
        find_record_in(vs_module_section(module, ".noptrdata", NULL), module, header, table) ||
        find_record_by_relocations(module, header, table))
        return true;
    VS_EACH (segment, &module->segments)
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) &&
            find_record_in(vs_module_at(module, segment->p_vaddr), module, header, table))
            return true;
    return false;
}

struct vs_go_table *vs_go_table_find(const struct vs_module *module)
{
    struct vs_go_table table;
    uint64_t header = is_go(module) ? find_header(module, &table) : 0;
    if (!header || (table.version != VS_GO_1_16 && !find_record(module, header, &table)))
        return NULL;
    return memcpy(vs_calloc(1, sizeof table), &table, sizeof table);
}
