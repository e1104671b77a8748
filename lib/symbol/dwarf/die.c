/* Entries, and the abbreviations that give them their abbrev. */
#include "internal.h"

enum {
    MOST_ABBREVS = 1 << 16,
    MOST_ATTRIBUTES = 256
};

struct attribute {
    uint64_t name, form, constant;
};

static inline bool take_attribute(struct vs_reader *reader, struct attribute *attribute)
{
    attribute->name = vs_take_unsigned(reader);
    attribute->form = vs_take_unsigned(reader);
    attribute->constant = attribute->form == DW_FORM_implicit_const ? vs_take_signed(reader) : 0;
    return attribute->name || attribute->form;
}

static bool read_abbrev(struct vs_unit *unit)
{
    struct vs_reader reader = unit->more_abbrevs;
    unit->more_abbrevs.left = 0;
    struct vs_abbrev abbrev = {.code = vs_take_unsigned(&reader)};
    if (!abbrev.code || unit->abbrevs.count == MOST_ABBREVS)
        return false;
    abbrev.tag = (uint16_t)vs_take_unsigned(&reader);
    abbrev.has_children = vs_take(&reader, 1);
    abbrev.attributes = reader.at;
    struct attribute attribute;
    for (int count = 0; take_attribute(&reader, &attribute); count++) {
        if (count == MOST_ATTRIBUTES)
            return false;
        int size = vs_form_size(unit->encoding, attribute.form);
        abbrev.size = size < 0 || abbrev.size < 0 ? -1 : abbrev.size + size;
        abbrev.has_code |= attribute.name == DW_AT_low_pc || attribute.name == DW_AT_ranges;
        abbrev.has_sibling |= attribute.name == DW_AT_sibling;
    }
    if (reader.failed)
        return false;
    unit->more_abbrevs = reader;
    VS_PUSH(&unit->abbrevs, abbrev);
    return true;
}

/* Compilers number them 1, 2, 3, but need not. */
static const struct vs_abbrev *abbrev_of(struct vs_unit *unit, uint64_t code)
{
    if (code <= unit->abbrevs.count && unit->abbrevs.items[code - 1].code == code)
        return &unit->abbrevs.items[code - 1];
    for (size_t i = 0; i < unit->abbrevs.count || read_abbrev(unit); i++)
        if (unit->abbrevs.items[i].code == code)
            return &unit->abbrevs.items[i];
    return NULL;
}

struct vs_die_cursor vs_dies_from(struct vs_unit *unit, uint64_t at)
{
    return (struct vs_die_cursor){.unit = unit, .reader = vs_reader_of(vs_bytes_from(unit->bytes, at))};
}

bool vs_dies_next(struct vs_die_cursor *dies)
{
    struct vs_reader *reader = &dies->reader;
    for (dies->depth += dies->abbrev.has_children; reader->left; dies->depth--) {
        dies->at = dies->unit->bytes.size - reader->left;
        uint64_t code = vs_take_unsigned(reader);
        if (!code)
            continue;
        const struct vs_abbrev *abbrev = abbrev_of(dies->unit, code);
        if (abbrev) {
            dies->abbrev = *abbrev;
            return true;
        }
        vs_reader_fail(reader);
    }
    dies->unit->dwarf->damaged |= reader->failed;
    return false;
}

static struct vs_value *field_for(struct vs_die *die, uint64_t name)
{
    switch (name) {
    case DW_AT_name:
        return &die->name;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        return &die->linkage_name;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
        return &die->origin;
    case DW_AT_sibling:
        return &die->sibling;
    case DW_AT_low_pc:
        return &die->low;
    case DW_AT_high_pc:
        return &die->high;
    case DW_AT_ranges:
        return &die->ranges;
    case DW_AT_call_file:
        return &die->call_file;
    case DW_AT_call_line:
        return &die->call_line;
    case DW_AT_language:
        return &die->language;
    case DW_AT_stmt_list:
        return &die->lines;
    case DW_AT_comp_dir:
        return &die->folder;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name:
        return &die->split_name;
    case DW_AT_GNU_dwo_id:
        return &die->split_id;
    case DW_AT_str_offsets_base:
        return &die->strings_base;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base:
        return &die->addresses_base;
    case DW_AT_rnglists_base:
        return &die->range_lists_base;
    case DW_AT_GNU_ranges_base:
        return &die->split_ranges_base;
    default:
        return NULL;
    }
}

static inline struct vs_reader attributes_of(const struct vs_die_cursor *dies)
{
    struct vs_bytes all = dies->unit->dwarf->sections[VS_DEBUG_ABBREV].ready;
    return vs_reader_of(vs_bytes_from(all, (uint64_t)(dies->abbrev.attributes - all.data)));
}

struct vs_value vs_dies_value(const struct vs_die_cursor *dies, uint64_t name)
{
    struct vs_reader attributes = attributes_of(dies), values = dies->reader;
    for (struct attribute attribute; take_attribute(&attributes, &attribute);) {
        struct vs_value value = vs_take_value(&values, dies->unit->encoding, attribute.form);
        if (attribute.form == DW_FORM_implicit_const)
            value.number = attribute.constant;
        if (attribute.name == name)
            return value;
    }
    return (struct vs_value){0};
}

static inline void take_values(struct vs_die_cursor *dies, struct vs_die *die)
{
    struct vs_reader attributes = attributes_of(dies);
    for (struct attribute attribute; take_attribute(&attributes, &attribute);) {
        struct vs_value value = vs_take_value(&dies->reader, dies->unit->encoding, attribute.form);
        struct vs_value *field = die ? field_for(die, attribute.name) : NULL;
        if (!field)
            continue;
        *field = value;
        if (attribute.form == DW_FORM_implicit_const)
            field->number = attribute.constant;
    }
}

void vs_dies_read(struct vs_die_cursor *dies, struct vs_die *die)
{
    *die = (struct vs_die){0};
    take_values(dies, die);
}

void vs_dies_skip(struct vs_die_cursor *dies)
{
    if (dies->abbrev.size >= 0)
        vs_take_bytes(&dies->reader, (uint64_t)dies->abbrev.size);
    else
        take_values(dies, NULL);
}

bool vs_die_at(struct vs_reference reference, struct vs_die *die)
{
    if (!reference.unit)
        return false;
    struct vs_die_cursor dies = vs_dies_from(reference.unit, reference.at);
    if (!vs_dies_next(&dies) || dies.at != reference.at)
        return false;
    vs_dies_read(&dies, die);
    return !dies.reader.failed;
}
