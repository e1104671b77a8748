/* Tells functions that were folded into one from aliases, which are names for what is one function in the source too.
 */
#include "symbol/demangle.h"
#include "symtab.h"

#include <string.h>

/* No linker records whether it did fold. But GNU ld cannot, and the others leave their names. */
bool vs_linker_may_fold(const struct vs_module *file)
{
    if (!file)
        return false;
    struct vs_bytes comment = vs_module_section(file, ".comment", NULL);
    if (comment.size &&
        (memmem(comment.data, comment.size, "LLD ", 4) || memmem(comment.data, comment.size, "mold ", 5)))
        return true;
    return vs_module_section(file, ".note.gnu.gold-version", NULL).size;
}

/* C libraries have `read` as a weak alias of `__libc_read`, and keep old names as old versions. */
static bool looks_like_alias(const struct vs_symbol *chosen, const struct vs_symbol *other)
{
    if (other->obsolete || strchr(other->name, '@'))
        return true;
    if (vs_is_mangled(chosen->name) || vs_is_mangled(other->name))
        return false;
    return chosen->weak || other->weak ||
           (other->name[0] == '_' && strstr(other->name, chosen->name + strspn(chosen->name, "_")));
}

static bool is_twin(const struct vs_symtab *table, const struct vs_symbol *chosen, const struct vs_symbol *other)
{
    if (other->start != chosen->start || other->size != chosen->size || other->kind != VS_SYMBOL_FUNCTION)
        return false;
    /* Compilers fold too. Nobody writes an alias for a mangled name, and only C libraries have local ones. */
    bool mangled = vs_is_mangled(chosen->name) && vs_is_mangled(other->name);
    bool both_static = chosen->local && other->local && *chosen->name != '_' && *other->name != '_';
    return (table->may_be_folded || mangled || both_static) && !looks_like_alias(chosen, other);
}

const vs_strings *vs_twins_of(const struct vs_symtab *table, const struct vs_symbol *chosen, const char *name,
                              const vs_symbols *others, struct vs_arena *arena)
{
    vs_strings twins = {0};
    VS_EACH (other, others) {
        if (!is_twin(table, chosen, other))
            continue;
        struct vs_name_buffer twin;
        vs_demangle(other->name, &twin);
        bool is_new = strcmp(twin.text, name) != 0; /* a constructor has several symbols */
        VS_EACH (known, &twins)
            is_new = is_new && strcmp(twin.text, *known) != 0;
        if (is_new)
            VS_APPEND(arena, &twins, vs_arena_strdup(arena, twin.text));
    }
    return twins.count ? vs_arena_copy(arena, &twins, 1, sizeof twins) : NULL;
}
