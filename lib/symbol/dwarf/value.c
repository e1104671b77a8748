/* The forms in which attributes are stored, and the strings, addresses and entries that they lead to. */
#include "internal.h"

enum {
    LONGEST_LENGTH = 12
};

int vs_form_size(struct vs_encoding encoding, uint64_t form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sup8:
    case DW_FORM_ref_sig8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return encoding.address_size;
    case DW_FORM_ref_addr:
        return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return encoding.offset_size;
    default:
        return -1;
    }
}

static uint64_t take_varying(struct vs_reader *reader, uint64_t form)
{
    switch (form) {
    case DW_FORM_sdata:
        return vs_take_signed(reader);
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        return vs_take_unsigned(reader);
    case DW_FORM_block:
    case DW_FORM_exprloc:
        return vs_take_bytes(reader, vs_take_unsigned(reader)).size;
    case DW_FORM_block1:
        return vs_take_bytes(reader, vs_take(reader, 1)).size;
    case DW_FORM_block2:
        return vs_take_bytes(reader, vs_take(reader, 2)).size;
    case DW_FORM_block4:
        return vs_take_bytes(reader, vs_take(reader, 4)).size;
    default:
        vs_reader_fail(reader);
        return 0;
    }
}

struct vs_value vs_take_value(struct vs_reader *reader, struct vs_encoding encoding, uint64_t form)
{
    if (form == DW_FORM_indirect)
        form = vs_take_unsigned(reader);
    struct vs_value value = {.form = (uint32_t)form};
    int size = vs_form_size(encoding, form);
    if (form == DW_FORM_string)
        value.text = vs_take_string(reader);
    else
        value.number = size >= 0 ? vs_take(reader, (size_t)size) : take_varying(reader, form);
    return reader->failed ? (struct vs_value){0} : value;
}

uint64_t vs_table_size(struct vs_section *section, uint64_t offset)
{
    struct vs_bytes start = vs_section_peek(section, offset, LONGEST_LENGTH);
    struct vs_reader reader = vs_reader_of(start);
    uint8_t offset_size;
    uint64_t length = vs_take_length(&reader, &offset_size), lead = start.size - reader.left;
    return reader.failed || length > section->size - offset - lead ? 0 : lead + length;
}

static const char *string_in(struct vs_dwarf *dwarf, enum vs_dwarf_section section, uint64_t offset)
{
    return dwarf ? vs_section_string(&dwarf->sections[section], offset) : NULL;
}

static bool table_item(struct vs_section *section, uint64_t base, uint64_t index, size_t size, uint64_t *item)
{
    struct vs_reader reader = vs_reader_of(vs_section_from(section, base + index * size));
    *item = vs_take(&reader, size);
    return !reader.failed;
}

const char *vs_value_string(const struct vs_unit *unit, struct vs_value value)
{
    struct vs_dwarf *dwarf = unit->dwarf;
    uint64_t offset;
    switch (value.form) {
    case DW_FORM_string:
        return value.text;
    case DW_FORM_strp:
        return string_in(dwarf, VS_DEBUG_STR, value.number);
    case DW_FORM_line_strp:
        return string_in(dwarf, VS_DEBUG_LINE_STR, value.number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return string_in(dwarf->common, VS_DEBUG_STR, value.number);
    case DW_FORM_strx:
    case DW_FORM_strx1 ... DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return table_item(&dwarf->sections[VS_DEBUG_STR_OFFSETS], unit->strings_base, value.number,
                          unit->encoding.offset_size, &offset)
                   ? string_in(dwarf, VS_DEBUG_STR, offset)
                   : NULL;
    default:
        return NULL;
    }
}

bool vs_value_address(const struct vs_unit *unit, struct vs_value value, uint64_t *address)
{
    switch (value.form) {
    case DW_FORM_addr:
        *address = value.number;
        return true;
    case DW_FORM_addrx:
    case DW_FORM_addrx1 ... DW_FORM_addrx4:
    case DW_FORM_GNU_addr_index:
        return table_item(&unit->skeleton->dwarf->sections[VS_DEBUG_ADDR], unit->skeleton->root.addresses_base.number,
                          value.number, unit->encoding.address_size, address);
    default:
        return false;
    }
}
