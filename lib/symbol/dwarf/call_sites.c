/* What a function's call sites say of the calls and jumps in it. DWARF 4 has them as a GNU extension. */
#include "internal.h"

/* A tail call of clang's says only where it begins. */
static bool is_site_of(const struct vs_die_cursor *dies, uint64_t end, uint64_t jump_length)
{
    uint16_t tag = dies->abbrev.tag;
    if (tag != DW_TAG_call_site && tag != DW_TAG_GNU_call_site)
        return false;
    uint64_t at, name = tag == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc;
    if (vs_value_address(dies->unit, vs_dies_value(dies, name), &at))
        return at == end;
    return jump_length && vs_value_address(dies->unit, vs_dies_value(dies, DW_AT_call_pc), &at) &&
           at == end - jump_length;
}

/* The cursor is at the site's entry if it has a unit. */
static struct vs_die_cursor entry_of(struct vs_described place, uint64_t jump_length)
{
    struct vs_die_cursor dies = vs_dies_from(place.function.unit, place.function.at);
    for (; vs_dies_next_within(&dies, place.function.at); vs_dies_skip(&dies))
        if (is_site_of(&dies, place.query.address + 1, jump_length))
            return dies;
    return (struct vs_die_cursor){0};
}

const char *vs_dwarf_callee(struct vs_dwarf *dwarf, struct vs_call_site site, struct vs_arena *arena)
{
    struct vs_die_cursor entry = entry_of(vs_described_at(dwarf, site.location), site.jump_length);
    if (!entry.unit)
        return NULL;
    uint64_t name = entry.abbrev.tag == DW_TAG_call_site ? DW_AT_call_origin : DW_AT_abstract_origin;
    return vs_scope_name(vs_value_reference(entry.unit, vs_dies_value(&entry, name)), arena);
}

static bool lists_all_tail_calls(struct vs_reference function)
{
    static const uint16_t flags[] = {DW_AT_call_all_calls, DW_AT_call_all_tail_calls, DW_AT_GNU_all_call_sites,
                                     DW_AT_GNU_all_tail_call_sites};
    struct vs_die_cursor dies = vs_dies_from(function.unit, function.at);
    if (!vs_dies_next(&dies))
        return false;
    for (size_t i = 0; i < VS_COUNT(flags); i++) {
        struct vs_value flag = vs_dies_value(&dies, flags[i]);
        if (flag.number || flag.form == DW_FORM_flag_present)
            return true;
    }
    return false;
}

enum vs_jump_kind vs_dwarf_jump_kind(struct vs_dwarf *dwarf, struct vs_call_site jump)
{
    struct vs_described place = vs_described_at(dwarf, jump.location);
    if (entry_of(place, jump.jump_length).unit)
        return VS_JUMP_TAIL_CALL;
    return lists_all_tail_calls(place.function) ? VS_JUMP_NO_CALL : VS_JUMP_UNKNOWN;
}
