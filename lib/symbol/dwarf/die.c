/* Entries, and the abbreviations that give them their shape. */
#include "internal.h"

enum {
    MOST_SHAPES = 1 << 16,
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

static bool read_shape(struct vs_unit *unit)
{
    struct vs_reader reader = unit->more_shapes;
    unit->more_shapes.left = 0;
    struct vs_shape shape = {.code = vs_take_unsigned(&reader)};
    if (!shape.code || unit->shapes.count == MOST_SHAPES)
        return false;
    shape.tag = (uint16_t)vs_take_unsigned(&reader);
    shape.has_children = vs_take(&reader, 1);
    shape.attributes = reader.at;
    struct attribute attribute;
    for (int count = 0; take_attribute(&reader, &attribute); count++) {
        if (count == MOST_ATTRIBUTES)
            return false;
        int size = vs_form_size(unit->encoding, attribute.form);
        shape.size = size < 0 || shape.size < 0 ? -1 : shape.size + size;
        shape.has_code |= attribute.name == DW_AT_low_pc || attribute.name == DW_AT_ranges;
        shape.has_sibling |= attribute.name == DW_AT_sibling;
    }
    if (reader.failed)
        return false;
    unit->more_shapes = reader;
    VS_PUSH(&unit->shapes, shape);
    return true;
}

/* Compilers number them 1, 2, 3, but need not. */
static const struct vs_shape *shape_of(struct vs_unit *unit, uint64_t code)
{
    if (code <= unit->shapes.count && unit->shapes.items[code - 1].code == code)
        return &unit->shapes.items[code - 1];
    for (size_t i = 0; i < unit->shapes.count || read_shape(unit); i++)
        if (unit->shapes.items[i].code == code)
            return &unit->shapes.items[i];
    return NULL;
}

struct vs_entries vs_entries_from(struct vs_unit *unit, uint64_t at)
{
    return (struct vs_entries){.unit = unit, .reader = vs_reader_of(vs_bytes_from(unit->bytes, at))};
}

bool vs_entries_next(struct vs_entries *entries)
{
    struct vs_reader *reader = &entries->reader;
    for (entries->depth += entries->shape.has_children; reader->left; entries->depth--) {
        entries->at = entries->unit->bytes.size - reader->left;
        uint64_t code = vs_take_unsigned(reader);
        if (!code)
            continue;
        const struct vs_shape *shape = shape_of(entries->unit, code);
        if (shape) {
            entries->shape = *shape;
            return true;
        }
        vs_reader_fail(reader);
    }
    entries->unit->dwarf->damaged |= reader->failed;
    return false;
}

static struct vs_value *field_for(struct vs_entry *entry, uint64_t name)
{
    switch (name) {
    case DW_AT_name:
        return &entry->name;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        return &entry->linkage_name;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
        return &entry->origin;
    case DW_AT_sibling:
        return &entry->sibling;
    case DW_AT_low_pc:
        return &entry->low;
    case DW_AT_high_pc:
        return &entry->high;
    case DW_AT_ranges:
        return &entry->ranges;
    case DW_AT_call_file:
        return &entry->call_file;
    case DW_AT_call_line:
        return &entry->call_line;
    case DW_AT_language:
        return &entry->language;
    case DW_AT_stmt_list:
        return &entry->lines;
    case DW_AT_comp_dir:
        return &entry->folder;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name:
        return &entry->split_name;
    case DW_AT_GNU_dwo_id:
        return &entry->split_id;
    case DW_AT_str_offsets_base:
        return &entry->strings_base;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base:
        return &entry->addresses_base;
    case DW_AT_rnglists_base:
        return &entry->range_lists_base;
    case DW_AT_GNU_ranges_base:
        return &entry->split_ranges_base;
    default:
        return NULL;
    }
}

static inline void take_values(struct vs_entries *entries, struct vs_entry *entry)
{
    struct vs_bytes all = entries->unit->dwarf->sections[VS_DEBUG_ABBREV].ready;
    struct vs_reader attributes = vs_reader_of(vs_bytes_from(all, (uint64_t)(entries->shape.attributes - all.data)));
    for (struct attribute attribute; take_attribute(&attributes, &attribute);) {
        struct vs_value value = vs_take_value(&entries->reader, entries->unit->encoding, attribute.form);
        struct vs_value *field = entry ? field_for(entry, attribute.name) : NULL;
        if (!field)
            continue;
        *field = value;
        if (attribute.form == DW_FORM_implicit_const)
            field->number = attribute.constant;
    }
}

void vs_entries_read(struct vs_entries *entries, struct vs_entry *entry)
{
    *entry = (struct vs_entry){0};
    take_values(entries, entry);
}

void vs_entries_skip(struct vs_entries *entries)
{
    if (entries->shape.size >= 0)
        vs_take_bytes(&entries->reader, (uint64_t)entries->shape.size);
    else
        take_values(entries, NULL);
}

void vs_entries_leap(struct vs_entries *entries, const struct vs_entry *entry, uint64_t limit)
{
    struct vs_reference sibling = vs_value_reference(entries->unit, entry->sibling);
    uint64_t here = entries->unit->bytes.size - entries->reader.left;
    if (sibling.unit != entries->unit || sibling.at < here || sibling.at > limit)
        return;
    vs_take_bytes(&entries->reader, sibling.at - here);
    entries->shape.has_children = false;
}

bool vs_entry_at(struct vs_reference reference, struct vs_entry *entry)
{
    if (!reference.unit)
        return false;
    struct vs_entries entries = vs_entries_from(reference.unit, reference.at);
    if (!vs_entries_next(&entries) || entries.at != reference.at)
        return false;
    vs_entries_read(&entries, entry);
    return !entries.reader.failed;
}
