/* Of functions that were folded into one, picks the one that the caller's call site names. */
#include "calls.h"

enum {
    MOST_DESCRIBED = 256 /* twins, for each may take a pass over its unit */
};

struct vs_object *vs_describer_of(struct vs_symbolizer *symbolizer, const struct vs_location *location)
{
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next)
        if (object->dwarf && vs_dwarf_has_described(object->dwarf, location))
            return object;
    return NULL;
}

/* NULL unless just one of the location's names fits. */
static const char *name_for(const struct vs_location *location, const char *declared)
{
    const char *found = vs_is_name_of(declared, location->function) ? location->function : NULL;
    VS_EACH (twin, location->folded_with) {
        if (!vs_is_name_of(declared, *twin))
            continue;
        if (found)
            return NULL;
        found = *twin;
    }
    return found;
}

/* The one of the location's names that is called at that site, or NULL. */
static const char *called_name(struct vs_symbolizer *symbolizer, const struct vs_location *location,
                               struct vs_call_site caller)
{
    struct vs_object *object =
        caller.location && !caller.location->folded_with ? vs_describer_of(symbolizer, caller.location) : NULL;
    if (!object)
        return NULL;
    VS_DEBUG_INFO_STEP(step, symbolizer->watchdog, object->loaded->path);
    return step.banned ? NULL : name_for(location, vs_dwarf_callee(object->dwarf, caller, symbolizer->arena));
}

/* Makes `name`, which may be NULL, the first of its names. */
static void prefer(struct vs_location *twin, const char *name, struct vs_arena *arena)
{
    if (!name)
        return;
    vs_strings *others = VS_NEW(arena, vs_strings);
    VS_EACH (other, twin->folded_with)
        VS_APPEND(arena, others, *other == name ? twin->function : *other);
    twin->function = name;
    twin->folded_with = others;
}

/* The source that the location has may be that of any twin, so it is looked up anew. If `name` is NULL, the function
 * that the debug info has at this address stands for them all. */
static struct vs_location *new_twin(struct vs_symbolizer *symbolizer, const struct vs_location *location,
                                    const char *name, const struct vs_location *caller)
{
    struct vs_arena *arena = symbolizer->arena;
    struct vs_location *twin = VS_NEW(arena, struct vs_location);
    *twin = (struct vs_location){.function = name ?: location->function,
                                 .module = location->module,
                                 .offset = location->offset,
                                 .folded_with = name ? NULL : location->folded_with,
                                 .fingerprint_name = location->fingerprint_name ?: location->function};
    struct vs_object *object = vs_describer_of(symbolizer, location);
    if (!object || symbolizer->twins.answers.count > MOST_DESCRIBED)
        return twin;
    VS_DEBUG_INFO_STEP(step, symbolizer->watchdog, object->loaded->path);
    if (step.banned)
        return twin;
    if (!name)
        prefer(twin, name_for(location, vs_dwarf_function(object->dwarf, location, arena)), arena);
    vs_dwarf_describe_twin(object->dwarf, location, caller, twin, arena);
    return twin;
}

const struct vs_location *vs_unfold(struct vs_symbolizer *symbolizer, const struct vs_location *location,
                                    struct vs_call_site caller)
{
    if (!location->folded_with)
        return location;
    const void *pair[] = {location, caller.location};
    void **answer = vs_memo_at(symbolizer, &symbolizer->callees, (const void *)pair, sizeof pair);
    if (*answer)
        return *answer;
    /* All callers of one twin share its location, so that their frames add up in a profile. */
    const void *key[] = {location, called_name(symbolizer, location, caller)};
    void **twin = vs_memo_at(symbolizer, &symbolizer->twins, (const void *)key, sizeof key);
    return *answer = *twin = *twin ?: new_twin(symbolizer, location, key[1], caller.location);
}

const struct vs_location *vs_symbolizer_unfold(struct vs_symbolizer *symbolizer, const struct vs_location *location,
                                               const struct vs_location *caller)
{
    return vs_unfold(symbolizer, location, (struct vs_call_site){caller, 0});
}
