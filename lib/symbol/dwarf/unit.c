/* Finds units, and reads their headers and root entries. */
#include "internal.h"

static bool read_header(struct vs_unit *unit, uint64_t *abbrevs)
{
    struct vs_encoding *encoding = &unit->encoding;
    struct vs_reader reader = vs_reader_of(unit->bytes);
    vs_take_length(&reader, &encoding->offset_size);
    encoding->version = (uint16_t)vs_take(&reader, 2);
    uint64_t type = DW_UT_compile;
    if (encoding->version >= 5) {
        type = vs_take(&reader, 1);
        encoding->address_size = (uint8_t)vs_take(&reader, 1);
        *abbrevs = vs_take(&reader, encoding->offset_size);
    } else {
        *abbrevs = vs_take(&reader, encoding->offset_size);
        encoding->address_size = (uint8_t)vs_take(&reader, 1);
    }
    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        unit->split_id = vs_take(&reader, 8);
    else if (type == DW_UT_type || type == DW_UT_split_type)
        vs_take_bytes(&reader, 8 + encoding->offset_size);
    unit->is_split = type == DW_UT_split_compile;
    unit->root_at = unit->bytes.size - reader.left;
    return !reader.failed && encoding->version >= 2 && encoding->version <= 5 &&
           (encoding->address_size == 4 || encoding->address_size == 8);
}

static bool read_root(struct vs_unit *unit, const struct vs_contribution *at)
{
    struct vs_die_cursor dies = vs_dies_from(unit, unit->root_at);
    if (!vs_dies_next(&dies))
        return false;
    vs_dies_read(&dies, &unit->root);
    unit->first_at = unit->bytes.size - dies.reader.left;

    const struct vs_die *root = &unit->root;
    if (root->split_id.form)
        unit->split_id = root->split_id.number;
    /* A split unit does not say where its tables begin: they follow a header, from DWARF 5 on. */
    size_t length_size = unit->encoding.offset_size == 8 ? 12 : 4;
    unit->strings_base = unit->is_split ? at->strings + length_size + 4 : at->strings + root->strings_base.number;
    unit->range_lists_base = unit->is_split ? at->range_lists + length_size + 8 : root->range_lists_base.number;
    vs_value_address(unit, root->low, &unit->base_address);
    return !dies.reader.failed;
}

static void free_unit(struct vs_unit *unit)
{
    free(unit->abbrevs.items);
    free(unit);
}

/* `bytes` may be only the start of the unit. */
static struct vs_unit *parse_unit(struct vs_dwarf *dwarf, const struct vs_contribution *at, struct vs_bytes bytes)
{
    struct vs_unit *unit = vs_calloc(1, sizeof *unit);
    *unit = (struct vs_unit){.offset = at->info, .dwarf = dwarf, .bytes = bytes, .skeleton = unit};
    uint64_t abbrevs;
    if (read_header(unit, &abbrevs)) {
        unit->more_abbrevs = vs_reader_of(vs_section_from(&dwarf->sections[VS_DEBUG_ABBREV], at->abbrevs + abbrevs));
        if (read_root(unit, at))
            return unit;
    }
    dwarf->damaged = true;
    free_unit(unit);
    return NULL;
}

struct vs_unit *vs_unit_open(struct vs_dwarf *dwarf, const struct vs_contribution *at)
{
    struct vs_unit *unit;
    HASH_FIND(hh, dwarf->units, &at->info, sizeof at->info, unit);
    if (unit)
        return unit;
    struct vs_section *info = &dwarf->sections[VS_DEBUG_INFO];
    unit = parse_unit(dwarf, at, vs_section_at(info, at->info, vs_table_size(info, at->info)));
    if (unit)
        HASH_ADD(hh, dwarf->units, offset, sizeof unit->offset, unit);
    return unit;
}

void vs_unit_ranges(struct vs_dwarf *dwarf, uint64_t offset, vs_range_visitor *visit, void *context)
{
    struct vs_section *info = &dwarf->sections[VS_DEBUG_INFO];
    uint64_t size = vs_table_size(info, offset);
    struct vs_bytes start = vs_section_peek(info, offset, VS_MIN(size, (uint64_t)VS_LONGEST_PEEK));
    start.size = VS_MIN(start.size, size);
    struct vs_unit *unit = parse_unit(dwarf, &(struct vs_contribution){.info = offset}, start);
    if (!unit)
        return;
    vs_die_ranges(unit, &unit->root, visit, context);
    free_unit(unit);
}

struct vs_unit *vs_unit_at(struct vs_dwarf *dwarf, uint64_t offset)
{
    return vs_unit_open(dwarf, &(struct vs_contribution){.info = offset});
}

bool vs_unit_start(struct vs_dwarf *dwarf, size_t index, uint64_t *offset)
{
    if (!dwarf->starts.count)
        VS_PUSH(&dwarf->starts, 0);
    while (dwarf->starts.count <= index) {
        uint64_t last = dwarf->starts.items[dwarf->starts.count - 1];
        uint64_t next = last + vs_table_size(&dwarf->sections[VS_DEBUG_INFO], last);
        if (next == last || next >= dwarf->sections[VS_DEBUG_INFO].size)
            return false;
        VS_PUSH(&dwarf->starts, next);
    }
    *offset = dwarf->starts.items[index];
    return true;
}

struct vs_unit *vs_unit_around(struct vs_dwarf *dwarf, uint64_t offset)
{
    uint64_t start;
    while (!dwarf->starts.count || dwarf->starts.items[dwarf->starts.count - 1] <= offset)
        if (!vs_unit_start(dwarf, dwarf->starts.count, &start))
            break;
    size_t low = 0, high = dwarf->starts.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(dwarf->starts.items[middle] <= offset ? &low : &high) = middle;
    }
    return vs_unit_at(dwarf, dwarf->starts.items[low]);
}

void vs_units_free(struct vs_dwarf *dwarf)
{
    struct vs_unit *unit = dwarf->units;
    HASH_CLEAR(hh, dwarf->units);
    for (struct vs_unit *next; unit; unit = next) {
        next = unit->hh.next;
        free_unit(unit);
    }
    free(dwarf->starts.items);
}
