/* .eh_frame_hdr: where each function with unwind tables begins, in order. Stripping leaves it in place. */
#include "vstack/module/module.h"

#include <string.h>

enum {
    FIELD_SIZE = 4,
    /* In a function's entry in .eh_frame, where they are encoded as in the index. */
    BEGIN_AT = 8,
    RANGE_AT = 12,
};

static uint64_t relative(struct vs_bytes bytes, uint64_t offset, uint64_t base)
{
    return base + (uint64_t)(int32_t)vs_bytes_word(bytes, offset, FIELD_SIZE);
}

/* The one layout that linkers write: a version, three encodings, a pointer and a count. */
bool vs_module_frame_entry(const struct vs_module *module, uint64_t address, struct vs_frame_entry *entry)
{
    static const uint8_t searchable[] = {1, 0x1b, 0x03, 0x3b};
    enum {
        COUNT_AT = 8,
        HEAD_SIZE = 12
    };
    const GElf_Phdr *segment = vs_module_segment(module, PT_GNU_EH_FRAME);
    struct vs_bytes table = segment ? vs_module_at(module, segment->p_vaddr) : VS_NO_BYTES;
    if (!segment || table.size < HEAD_SIZE || memcmp(table.data, searchable, sizeof searchable) != 0)
        return false;
    size_t low = 0, high = vs_bytes_word(table, COUNT_AT, FIELD_SIZE);
    if (high > (table.size - HEAD_SIZE) / VS_FRAME_ENTRY_SIZE)
        return false;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (relative(table, HEAD_SIZE + middle * VS_FRAME_ENTRY_SIZE, segment->p_vaddr) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    *entry = (struct vs_frame_entry){segment->p_vaddr, segment->p_vaddr + HEAD_SIZE + (low - 1) * VS_FRAME_ENTRY_SIZE};
    return low;
}

struct vs_code_range vs_module_function(const struct vs_module *module, uint64_t address)
{
    struct vs_frame_entry entry;
    if (!vs_module_frame_entry(module, address, &entry))
        return (struct vs_code_range){0};
    struct vs_bytes offsets = vs_module_at(module, entry.address);
    uint64_t start = relative(offsets, 0, entry.base), at = relative(offsets, FIELD_SIZE, entry.base);
    struct vs_bytes record = vs_module_at(module, at);
    bool understood = relative(record, BEGIN_AT, at + BEGIN_AT) == start;
    struct vs_code_range range = {start, vs_bytes_word(record, RANGE_AT, FIELD_SIZE)};
    return understood && address - start < range.size ? range : (struct vs_code_range){0};
}

uint64_t vs_module_function_start(const struct vs_module *module, uint64_t address)
{
    return vs_module_function(module, address).start;
}

static int by_start(const void *a, const void *b)
{
    return VS_COMPARE(((const struct vs_code_range *)a)->start, ((const struct vs_code_range *)b)->start);
}

/* Assemblers encode addresses as in the index. An entry that is encoded otherwise leads outside the module. */
vs_code_ranges vs_module_functions(const struct vs_module *module)
{
    GElf_Shdr header;
    struct vs_bytes all = vs_module_section(module, ".eh_frame", &header);
    vs_code_ranges ranges = {0};
    for (uint64_t at = 0, length; (length = vs_bytes_word(all, at, FIELD_SIZE)); at += FIELD_SIZE + length) {
        struct vs_code_range range = {relative(all, at + BEGIN_AT, header.sh_addr + at + BEGIN_AT),
                                      vs_bytes_word(all, at + RANGE_AT, FIELD_SIZE)};
        bool is_function = vs_bytes_word(all, at + FIELD_SIZE, FIELD_SIZE);
        if (is_function && range.size && range.size <= vs_module_at(module, range.start).size)
            VS_PUSH(&ranges, range);
    }
    VS_SORT(&ranges, by_start);
    return ranges;
}
