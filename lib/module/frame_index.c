/* .eh_frame_hdr: where each function with unwind tables begins, in order. Stripping leaves it in place. */
#include "vstack/module.h"

#include <string.h>

enum {
    FIELD_SIZE = 4,
    /* In a function's entry in .eh_frame, where they are encoded as in the index. */
    BEGIN_AT = 8,
    RANGE_AT = 12,
};

/* The one layout that linkers write: a version, three encodings, a pointer and a count. */
bool vs_module_frame_index(const struct vs_module *module, struct vs_frame_index *index)
{
    static const uint8_t searchable[] = {1, 0x1b, 0x03, 0x3b};
    enum {
        COUNT_AT = 8,
        HEAD_SIZE = 12
    };
    const GElf_Phdr *segment = vs_module_segment(module, PT_GNU_EH_FRAME);
    struct vs_bytes head = segment ? vs_module_at(module, segment->p_vaddr) : VS_NO_BYTES;
    if (!segment || head.size < HEAD_SIZE || memcmp(head.data, searchable, sizeof searchable) != 0)
        return false;
    *index = (struct vs_frame_index){segment->p_vaddr, segment->p_vaddr + HEAD_SIZE,
                                     vs_bytes_word(head, COUNT_AT, FIELD_SIZE)};
    return index->count <= (head.size - HEAD_SIZE) / VS_FRAME_INDEX_ENTRY;
}

static uint64_t relative(struct vs_bytes bytes, uint64_t offset, uint64_t base)
{
    return base + (uint64_t)(int32_t)vs_bytes_word(bytes, offset, FIELD_SIZE);
}

uint64_t vs_module_function_start(const struct vs_module *module, uint64_t address)
{
    struct vs_frame_index index;
    if (!vs_module_frame_index(module, &index))
        return 0;
    struct vs_bytes entries = vs_module_at(module, index.entries);
    size_t low = 0;
    for (size_t high = index.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (relative(entries, middle * VS_FRAME_INDEX_ENTRY, index.base) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return 0;
    uint64_t start = relative(entries, (low - 1) * VS_FRAME_INDEX_ENTRY, index.base);
    uint64_t at = relative(entries, (low - 1) * VS_FRAME_INDEX_ENTRY + FIELD_SIZE, index.base);
    struct vs_bytes entry = vs_module_at(module, at);
    bool understood = relative(entry, BEGIN_AT, at + BEGIN_AT) == start;
    return understood && address - start < vs_bytes_word(entry, RANGE_AT, FIELD_SIZE) ? start : 0;
}
