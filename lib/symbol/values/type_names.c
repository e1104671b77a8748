/* Spells types as C declares them, from the name outward. */
#include "values.h"

#include <string.h>

enum {
    MOST_PARTS = 48 /* of one name; the parameters of function types could multiply them without end */
};

struct speller {
    struct vs_arg_reader *reader;
    bool is_c;
    int parts_left;
};

Dwarf_Die *vs_die_type(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type))
        return NULL;
    Dwarf_Die in_type_unit;
    if (vs_die_follow(type, DW_AT_signature, &in_type_unit))
        *type = in_type_unit;
    return type;
}

static const char *join(const struct speller *speller, const char *first, const char *second, const char *third)
{
    return vs_arena_format(speller->reader->scratch, "%.*s%.*s%.*s", VS_LONGEST_NAME, first, VS_LONGEST_NAME, second,
                           VS_LONGEST_NAME, third);
}

static const char *declare(const struct speller *speller, const char *name, const char *declarator)
{
    return join(speller, name, *declarator ? " " : "", declarator);
}

static const char *own_name(const struct speller *speller, Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    const char *name = dwarf_diename(type);
    const char *keyword = tag == DW_TAG_structure_type     ? "struct "
                          : tag == DW_TAG_union_type       ? "union "
                          : tag == DW_TAG_enumeration_type ? "enum "
                                                           : "";
    if (speller->is_c || !name)
        return join(speller, keyword, name ?: "{...}", "");
    return join(speller, vs_die_scope(speller->reader, type), name, "");
}

static const char *spell(struct speller *speller, Dwarf_Die *type, const char *declarator);

static const char *spell_parameters(struct speller *speller, Dwarf_Die *function)
{
    const char *list = "";
    VS_EACH_CHILD(parameter, function)
    {
        Dwarf_Die type;
        bool is_typed = dwarf_tag(&parameter) == DW_TAG_formal_parameter && speller->parts_left > 0;
        list = join(speller, list, *list ? ", " : "",
                    is_typed ? spell(speller, vs_die_type(&parameter, &type), "") : "...");
        if (!is_typed)
            break;
    }
    return join(speller, "(", *list ? list : "void", ")");
}

static const char *spell_pointer(struct speller *speller, Dwarf_Die *target, const char *sign, const char *declarator)
{
    int tag = target ? dwarf_tag(target) : 0;
    const char *pointer = join(speller, sign, *declarator >= 'a' ? " " : "", declarator);
    bool binds_tighter = tag == DW_TAG_array_type || tag == DW_TAG_subroutine_type;
    return spell(speller, target, binds_tighter ? join(speller, "(", pointer, ")") : pointer);
}

static const char *spell_qualified(struct speller *speller, Dwarf_Die *target, const char *word, const char *declarator)
{
    if (target && dwarf_tag(target) == DW_TAG_pointer_type)
        return spell(speller, target, declare(speller, word, declarator));
    return join(speller, word, " ", spell(speller, target, declarator));
}

static const char *spell(struct speller *speller, Dwarf_Die *type, const char *declarator)
{
    if (!type || --speller->parts_left < 0)
        return declare(speller, type ? "..." : "void", declarator);
    Dwarf_Die room, *target = vs_die_type(type, &room);
    /* Rust names its pointers. */
    switch (dwarf_hasattr(type, DW_AT_name) ? DW_TAG_base_type : dwarf_tag(type)) {
    case DW_TAG_pointer_type:
    case DW_TAG_ptr_to_member_type:
        return spell_pointer(speller, target, dwarf_tag(type) == DW_TAG_pointer_type ? "*" : "::*", declarator);
    case DW_TAG_reference_type:
        return spell_pointer(speller, target, "&", declarator);
    case DW_TAG_rvalue_reference_type:
        return spell_pointer(speller, target, "&&", declarator);
    case DW_TAG_const_type:
        return spell_qualified(speller, target, "const", declarator);
    case DW_TAG_volatile_type:
        return spell_qualified(speller, target, "volatile", declarator);
    case DW_TAG_atomic_type:
        return spell_qualified(speller, target, "_Atomic", declarator);
    case DW_TAG_restrict_type:
        return spell(speller, target, declarator);
    case DW_TAG_array_type:
        return spell(speller, target, join(speller, declarator, "[]", ""));
    case DW_TAG_subroutine_type:
        return spell(speller, target, join(speller, declarator, spell_parameters(speller, type), ""));
    default:
        return declare(speller, own_name(speller, type), declarator);
    }
}

const char *vs_type_name(struct vs_arg_reader *reader, Dwarf_Die *type, bool is_c)
{
    const char *name = spell(&(struct speller){reader, is_c, MOST_PARTS}, type, "");
    return vs_arena_format(reader->symbolizer->arena, "%.*s%s", VS_LONGEST_NAME, name,
                           strlen(name) >= VS_LONGEST_NAME ? "..." : "");
}
