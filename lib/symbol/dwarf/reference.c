/* Follows references from one DIE to another, which may lie in another unit. */
#include "internal.h"

static struct vs_reference reference_in(struct vs_dwarf *dwarf, uint64_t offset)
{
    struct vs_unit *unit = dwarf ? vs_unit_around(dwarf, offset) : NULL;
    return (struct vs_reference){unit, unit ? offset - unit->offset : 0};
}

struct vs_reference vs_value_reference(struct vs_unit *unit, struct vs_value value)
{
    switch (value.form) {
    case DW_FORM_ref1 ... DW_FORM_ref_udata:
        return (struct vs_reference){unit, value.number};
    case DW_FORM_ref_addr:
        /* In a package, such an offset counts from the start of the file that the unit came from. */
        return reference_in(unit->dwarf->sections[VS_DEBUG_CU_INDEX].size ? NULL : unit->dwarf, value.number);
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
        return reference_in(unit->dwarf->common, value.number);
    default:
        return (struct vs_reference){0};
    }
}

void vs_dies_skip_children(struct vs_die_cursor *dies, const struct vs_die *die, uint64_t limit)
{
    struct vs_reference sibling = vs_value_reference(dies->unit, die->sibling);
    uint64_t here = dies->unit->bytes.size - dies->reader.left;
    if (sibling.unit != dies->unit || sibling.at < here || sibling.at > limit)
        return;
    vs_take_bytes(&dies->reader, sibling.at - here);
    dies->abbrev.has_children = false;
}
