/* Finds the .dwo or .dwp file that holds a split unit. Only one with the unit's ID is used. */
#include "symbol/symbolizer.h"

struct search {
    struct vs_symbolizer *symbolizer;
    struct vs_object *object;
    uint64_t id;
    struct vs_dwarf *found;
};

VS_PRINTF(3) static void try_path(struct search *search, bool in_target, const char *format, ...)
{
    if (search->found)
        return;
    va_list arguments;
    va_start(arguments, format);
    VS_AUTOFREE char *path = vs_vformat(format, arguments);
    va_end(arguments);
    struct vs_dwarf *split =
        vs_dwarf_open(vs_debug_file_at(search->symbolizer, search->object, path, in_target), VS_DWARF_SPLIT);
    if (vs_dwarf_has_split_unit(split, search->id))
        VS_PUSH(&search->object->splits, search->found = split);
    else
        vs_dwarf_free(split);
}

struct vs_dwarf *vs_split_file(void *context, const char *folder, const char *name, uint64_t id)
{
    const struct vs_split_search *given = context;
    struct vs_object *object = given->object;
    VS_EACH (split, &object->splits)
        if (vs_dwarf_has_split_unit(*split, id))
            return *split;

    const char *module = object->loaded->path;
    VS_STEP(step, given->symbolizer->watchdog, "looking for the split debug info of %s", module);
    if (step.banned)
        return NULL;
    struct search search = {given->symbolizer, object, .id = id};
    try_path(&search, true, "%s.dwp", module);
    VS_EACH (dir, &given->symbolizer->options.debug_dirs) {
        try_path(&search, false, "%s/%s.dwp", *dir, vs_basename(module));
        try_path(&search, false, "%s/%s", *dir, vs_basename(name));
    }
    try_path(&search, true, VS_SYSTEM_DEBUG_DIR "%s.dwp", module);
    try_path(&search, true, "%s/%s", name[0] == '/' ? "" : folder, name);
    try_path(&search, true, "%.*s%s", vs_folder_length(module), module, vs_basename(name));
    if (!search.found && !object->missing_part)
        object->missing_part = vs_arena_strndup(given->symbolizer->scratch, name, VS_NAME_LIMIT);
    return search.found;
}
