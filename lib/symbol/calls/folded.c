/* Of functions that were folded into one, picks the one that the caller's call site names. */
#include "calls.h"

#include <string.h>

enum {
    MOST_PASSES = 512 /* over a unit, in a whole run */
};

/* A location, and what is known of the functions that share its code. */
struct folded {
    struct vs_symbolizer *symbolizer;
    const struct vs_location *location;
    struct vs_dwarf *dwarf;   /* NULL if it has no debug info */
    const vs_strings *others; /* may be NULL */
};

struct vs_object *vs_describer_of(struct vs_symbolizer *symbolizer, const struct vs_location *location)
{
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next)
        if (object->dwarf && vs_dwarf_has_described(object->dwarf, location))
            return object;
    return NULL;
}

static bool may_read_unit(const struct folded *folded)
{
    return folded->dwarf && folded->symbolizer->twin_passes++ < MOST_PASSES;
}

/* How many of the names fit one from the debug info, and the last of them. */
static size_t find_name(const struct folded *folded, const char *declared, const char **found)
{
    size_t count = vs_is_name_of(declared, folded->location->function);
    *found = count ? folded->location->function : NULL;
    for (size_t i = 0; folded->others && i < folded->others->count; i++) {
        if (vs_is_name_of(declared, folded->others->items[i])) {
            *found = folded->others->items[i];
            count++;
        }
    }
    return count;
}

/* gold drops the symbols of the static functions that it folds, but leaves them their entries. */
static const vs_strings *list_others(const struct folded *folded)
{
    struct vs_arena *arena = folded->symbolizer->arena;
    vs_strings *all = VS_NEW(arena, vs_strings);
    for (size_t i = 0; folded->others && i < folded->others->count; i++)
        VS_APPEND(arena, all, folded->others->items[i]);
    bool has_neighbours = folded->dwarf && vs_dwarf_has_other_lines(folded->dwarf, folded->location);
    vs_strings described = has_neighbours && may_read_unit(folded)
                               ? vs_dwarf_twins(folded->dwarf, folded->location, folded->location, arena)
                               : (vs_strings){0};
    for (size_t i = 0; described.count > 1 && i < described.count; i++)
        if (!find_name(folded, described.items[i], &(const char *){0}))
            VS_APPEND(arena, all, described.items[i]);
    return all;
}

static const char *callee_of(struct vs_symbolizer *symbolizer, struct vs_call_site caller)
{
    struct vs_object *object =
        caller.location && !caller.location->folded_with ? vs_describer_of(symbolizer, caller.location) : NULL;
    if (!object)
        return NULL;
    VS_DEBUG_INFO_STEP(step, symbolizer->watchdog, object->loaded->path);
    return step.banned ? NULL : vs_dwarf_callee(object->dwarf, caller, symbolizer->arena);
}

/* The name of the twin that is `callee`, or NULL. It may be one that only the caller's own unit knows. */
static const char *called_name(const struct folded *folded, const char *callee, const struct vs_location *caller)
{
    const char *name;
    size_t count = find_name(folded, callee, &name);
    if (count || !callee || !folded->dwarf)
        return count == 1 ? name : NULL;
    struct vs_arena *arena = folded->symbolizer->arena;
    if (vs_same_text(callee, vs_dwarf_function(folded->dwarf, folded->location, arena)) || !may_read_unit(folded))
        return NULL;
    vs_strings described = vs_dwarf_twins(folded->dwarf, folded->location, caller, arena);
    VS_EACH (twin, &described)
        if (!strcmp(*twin, callee))
            return *twin;
    return NULL;
}

/* The function that the debug info has at this address stands for them all, since the source is that one's. */
static void name_all(const struct folded *folded, struct vs_location *twin)
{
    struct vs_arena *arena = folded->symbolizer->arena;
    const char *first = NULL;
    if (folded->dwarf)
        find_name(folded, vs_dwarf_function(folded->dwarf, folded->location, arena), &first);
    vs_strings *others = VS_NEW(arena, vs_strings);
    VS_EACH (other, folded->others)
        VS_APPEND(arena, others, *other == first ? folded->location->function : *other);
    twin->function = first ?: folded->location->function;
    twin->folded_with = others;
}

/* The source that the location has may be that of any twin, so it is looked up anew. `name` is NULL if unknown. */
static struct vs_location *new_twin(const struct folded *folded, const char *name, const struct vs_location *caller)
{
    const struct vs_location *location = folded->location;
    struct vs_location *twin = VS_NEW(folded->symbolizer->arena, struct vs_location);
    *twin = (struct vs_location){.function = name,
                                 .module = location->module,
                                 .offset = location->offset,
                                 .fingerprint_name = location->fingerprint_name ?: location->function};
    if (!name)
        name_all(folded, twin);
    if (folded->dwarf && !vs_dwarf_copy_to_twin(folded->dwarf, location, twin, folded->symbolizer->arena) &&
        may_read_unit(folded))
        vs_dwarf_describe_twin(folded->dwarf, location, caller, twin, folded->symbolizer->arena);
    return twin;
}

static const struct vs_location *choose(struct folded *folded, const char *callee, const struct vs_location *caller)
{
    struct vs_symbolizer *symbolizer = folded->symbolizer;
    const struct vs_location *location = folded->location;
    void **others = vs_memo_at(symbolizer, &symbolizer->twin_names, (const void *)&location, sizeof location);
    folded->others = *others = *others ?: (void *)list_others(folded);
    const char *name = called_name(folded, callee, caller);
    if (!folded->others->count && (!name || name == location->function))
        return location;
    /* All callers of one twin share its location, so that their frames add up in a profile. */
    const void *key[] = {location, name};
    void **twin = vs_memo_at(symbolizer, &symbolizer->twins, (const void *)key, sizeof key);
    return *twin = *twin ?: new_twin(folded, name, caller);
}

static const struct vs_location *unfold(struct vs_symbolizer *symbolizer, const struct vs_location *location,
                                        struct vs_call_site caller)
{
    const char *callee = callee_of(symbolizer, caller);
    struct folded folded = {symbolizer, location, .others = location->folded_with};
    struct vs_object *object = vs_describer_of(symbolizer, location);
    if (!object)
        return choose(&folded, callee, caller.location);
    VS_DEBUG_INFO_STEP(step, symbolizer->watchdog, object->loaded->path);
    folded.dwarf = step.banned ? NULL : object->dwarf;
    return choose(&folded, callee, caller.location);
}

const struct vs_location *vs_unfold(struct vs_symbolizer *symbolizer, const struct vs_location *location,
                                    struct vs_call_site caller)
{
    if (!vs_may_be_folded(location))
        return location;
    const void *pair[] = {location, caller.location};
    void **answer = vs_memo_at(symbolizer, &symbolizer->callees, (const void *)pair, sizeof pair);
    return *answer = *answer ?: (void *)unfold(symbolizer, location, caller);
}

const struct vs_location *vs_symbolizer_unfold(struct vs_symbolizer *symbolizer, const struct vs_location *location,
                                               const struct vs_location *caller)
{
    return vs_unfold(symbolizer, location, (struct vs_call_site){caller, 0});
}
