/* The names of functions, as the demangler would spell them where that can be had. */
#include "internal.h"
#include "symbol/demangle.h"

enum {
    MOST_HOPS = 8,
    MOST_SCOPES = 16
};

struct vs_known_name {
    const uint8_t *die;
    const char *text;
    UT_hash_handle hh;
};

struct declaration {
    struct vs_reference where;
    const char *name, *mangled;
};

/* An inlined call leads to the abstract function, and that to its declaration in a class or namespace. */
static struct declaration declaration_of(struct vs_reference reference, bool may_be_mangled)
{
    struct declaration found = {0};
    struct vs_die die;
    for (int hops = 0; hops < MOST_HOPS && !found.mangled && vs_die_at(reference, &die); hops++) {
        const char *linkage_name = vs_value_string(reference.unit, die.linkage_name);
        found.where = reference;
        found.mangled = may_be_mangled && linkage_name && vs_is_mangled(linkage_name) ? linkage_name : NULL;
        found.name = found.name ? found.name : vs_value_string(reference.unit, die.name);
        reference = vs_value_reference(reference.unit, die.origin);
    }
    return found;
}

static bool has_namespaces(const struct vs_unit *unit)
{
    uint64_t language = unit->root.language.number;
    return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 && language != DW_LANG_C11 &&
           language != DW_LANG_Mips_Assembler;
}

struct ancestor {
    uint64_t at;
    int64_t depth;
    uint16_t tag;
};

static bool is_qualifier(uint16_t tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_subprogram;
}

/* Entries do not point to their parents, so the way there is walked from the root. `at` is 0 if there is none. */
static struct ancestor qualifier_of(struct vs_reference child)
{
    struct ancestor trail[MOST_SCOPES];
    size_t count = 0;
    for (struct vs_die_cursor dies = vs_dies_from(child.unit, child.unit->first_at); vs_dies_next(&dies);) {
        while (count && trail[count - 1].depth >= dies.depth)
            count--;
        /* Member by member: clang 14 at -O2 takes `trail` for unwritten here, and drops a copy of the whole. */
        if (count && dies.at == child.at)
            return (struct ancestor){.at = trail[count - 1].at, .tag = trail[count - 1].tag};
        if (dies.at >= child.at)
            break;
        if (dies.abbrev.has_sibling) {
            struct vs_die die;
            vs_dies_read(&dies, &die);
            vs_dies_skip_children(&dies, &die, child.at);
        } else {
            vs_dies_skip(&dies);
        }
        if (!dies.abbrev.has_children || !is_qualifier(dies.abbrev.tag))
            continue;
        if (count == MOST_SCOPES)
            break;
        trail[count++] = (struct ancestor){dies.at, dies.depth, dies.abbrev.tag};
    }
    return (struct ancestor){0};
}

static const char *name_for_unnamed(struct ancestor scope, const char *member)
{
    if (scope.tag == DW_TAG_namespace)
        return "(anonymous namespace)";
    return vs_starts_with(member, "operator()") ? "{lambda}" : "{unnamed type}";
}

/* If its symbol is too long or too deep for the demangler, the declaration becomes one without a symbol. */
static bool demangle(struct declaration *declaration, struct vs_name_buffer *buffer)
{
    if (!declaration->mangled)
        return false;
    vs_demangle(declaration->mangled, buffer);
    struct declaration plain =
        vs_is_mangled(buffer->text) ? declaration_of(declaration->where, false) : (struct declaration){0};
    if (!plain.name)
        return true;
    *declaration = plain;
    buffer->length = 0;
    return false;
}

/* gcc gives no mangled name to static functions, lambdas and what is in an anonymous namespace. */
static void spell(struct declaration declaration, struct vs_name_buffer *buffer)
{
    const char *parts[MOST_SCOPES];
    size_t count = 0;
    buffer->length = 0;
    for (const char *unnamed = NULL; !demangle(&declaration, buffer) && count < MOST_SCOPES;) {
        const char *name = parts[count++] = declaration.name ?: unnamed;
        struct vs_unit *unit = declaration.where.unit;
        struct ancestor parent = unit && has_namespaces(unit) ? qualifier_of(declaration.where) : (struct ancestor){0};
        if (!parent.at)
            break;
        declaration = declaration_of((struct vs_reference){unit, parent.at}, true);
        unnamed = name_for_unnamed(parent, name);
    }
    while (count) {
        vs_name_append(buffer, buffer->length ? "::" : "");
        vs_name_append(buffer, parts[--count]);
    }
}

const char *vs_scope_name(struct vs_reference scope, struct vs_arena *arena)
{
    struct declaration declaration = declaration_of(scope, true);
    if (!declaration.mangled && (!declaration.name || !*declaration.name))
        return NULL;
    struct vs_dwarf *dwarf = declaration.where.unit->dwarf;
    const uint8_t *die = declaration.where.unit->bytes.data + declaration.where.at;
    struct vs_known_name *known;
    HASH_FIND_PTR(dwarf->names, &die, known);
    if (!known) {
        struct vs_name_buffer buffer;
        spell(declaration, &buffer);
        known = vs_calloc(1, sizeof *known);
        *known = (struct vs_known_name){.die = die, .text = vs_arena_strdup(arena, buffer.text)};
        HASH_ADD_PTR(dwarf->names, die, known);
    }
    return known->text;
}

void vs_names_free(struct vs_dwarf *dwarf)
{
    VS_HASH_FREE(dwarf->names);
}
