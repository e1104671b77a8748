/* Split DWARF: the unit that belongs to a skeleton, in a .dwo file or in a package of many. */
#include "internal.h"

enum {
    INDEX_HEADER_SIZE = 16,
    MOST_COLUMNS = 16
};

/* The index holds a hash table of IDs, the row of each, the section of each column, and then rows of offsets. */
bool vs_package_find(struct vs_bytes index, uint64_t id, struct vs_contribution *at)
{
    uint64_t columns = vs_bytes_word(index, 4, 4), slots = vs_bytes_word(index, 12, 4);
    uint64_t rows = INDEX_HEADER_SIZE + 8 * slots, headings = rows + 4 * slots, row = 0;
    if (headings > index.size || columns > MOST_COLUMNS)
        return false;
    for (uint64_t slot = 0; slot < slots && !row; slot++)
        if (vs_bytes_word(index, INDEX_HEADER_SIZE + 8 * slot, 8) == id)
            row = vs_bytes_word(index, rows + 4 * slot, 4);
    for (uint64_t column = 0; row && column < columns; column++) {
        uint64_t section = vs_bytes_word(index, headings + 4 * column, 4);
        uint64_t offset = vs_bytes_word(index, headings + 4 * (row * columns + column), 4);
        if (section == DW_SECT_INFO)
            at->info = offset;
        else if (section == DW_SECT_ABBREV)
            at->abbrevs = offset;
        else if (section == DW_SECT_STR_OFFSETS)
            at->strings = offset;
        else if (section == DW_SECT_RNGLISTS)
            at->range_lists = offset;
        else if (section == DW_SECT_LOCLISTS)
            at->locations = offset;
    }
    return row;
}

static struct vs_unit *if_matching(struct vs_unit *unit, uint64_t id)
{
    return unit && unit->split_id == id ? unit : NULL;
}

static struct vs_unit *unit_with_id(struct vs_dwarf *split, uint64_t id)
{
    struct vs_bytes index = vs_section_from(&split->sections[VS_DEBUG_CU_INDEX], 0);
    struct vs_contribution at = {0};
    if (index.size)
        return vs_package_find(index, id, &at) ? if_matching(vs_unit_open(split, &at), id) : NULL;
    struct vs_unit *unit = NULL;
    for (size_t i = 0; !unit && vs_unit_start(split, i, &at.info); i++)
        unit = if_matching(vs_unit_open(split, &at), id);
    return unit;
}

bool vs_dwarf_has_split_unit(struct vs_dwarf *split, uint64_t id)
{
    return split && unit_with_id(split, id);
}

struct vs_unit *vs_unit_split_part(const struct vs_unit *skeleton, const struct vs_split_finder *finder)
{
    const char *name = vs_value_string(skeleton, skeleton->root.split_name);
    if (!name || !skeleton->split_id)
        return NULL;
    const char *folder = vs_value_string(skeleton, skeleton->root.folder);
    struct vs_dwarf *split = finder->find(finder->context, folder ? folder : "", name, skeleton->split_id);
    struct vs_unit *unit = split ? unit_with_id(split, skeleton->split_id) : NULL;
    if (unit)
        unit->skeleton = skeleton;
    return unit;
}
