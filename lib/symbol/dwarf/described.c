/* Remembers where the function of each location was found, for the questions that come later. */
#include "internal.h"

/* Few runs have such questions about many modules, so the index is made on demand. */
struct vs_described vs_described_at(struct vs_dwarf *dwarf, const struct vs_location *location)
{
    struct vs_index *index = &dwarf->described_index;
    for (size_t i = index->count; i < dwarf->described.count; i++)
        vs_index_pointer(index, dwarf->described.items[i].query.location);
    uintptr_t key = (uintptr_t)location;
    if (!vs_index_has(index, &key, sizeof key))
        return (struct vs_described){0};
    return dwarf->described.items[vs_index_pointer(index, location)];
}

bool vs_dwarf_has_described(struct vs_dwarf *dwarf, const struct vs_location *location)
{
    return vs_described_at(dwarf, location).function.unit;
}

const char *vs_dwarf_function(struct vs_dwarf *dwarf, const struct vs_location *location, struct vs_arena *arena)
{
    return vs_scope_name(vs_described_at(dwarf, location).function, arena);
}

bool vs_dwarf_has_other_lines(struct vs_dwarf *dwarf, const struct vs_location *location)
{
    return vs_described_at(dwarf, location).has_other_lines;
}
