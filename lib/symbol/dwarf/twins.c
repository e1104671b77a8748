/*
 * The source of one of several functions that were folded into one. Each keeps its entry, though only gold leaves it
 * its address. Each also keeps its sequence in the line table, where nothing but the lines says whose it is.
 */
#include "internal.h"
#include "symbol/demangle.h"

enum {
    MOST_HOPS = 8,
    MOST_TWINS = 256
};

/* A function's entry. */
struct twin {
    struct vs_reference entry; /* all zero if there is none */
    bool has_code, covers;     /* whether it has any address, and the one in question */
    uint64_t address;
};

static void note_range(void *context, uint64_t start, uint64_t size)
{
    struct twin *twin = context;
    twin->has_code = true;
    twin->covers |= twin->address - start < size;
}

/* Goes through the functions of a unit that have as much code as the one at `place`, and do not lie elsewhere. */
struct twin_cursor {
    struct vs_die_cursor dies;
    uint64_t address, size;
};

static struct twin_cursor twins_in(struct vs_unit *unit, struct vs_described place)
{
    struct vs_die die;
    if (!unit || !vs_die_at(place.function, &die))
        return (struct twin_cursor){0};
    return (struct twin_cursor){vs_dies_from(unit, unit->first_at), place.query.address, die.high.number};
}

static bool next_twin(struct twin_cursor *twins, struct twin *twin)
{
    for (struct vs_die_cursor *dies = &twins->dies; dies->unit && vs_dies_next(dies);) {
        if (dies->abbrev.tag != DW_TAG_subprogram || !dies->abbrev.has_code) {
            vs_dies_skip(dies);
            continue;
        }
        struct vs_die die;
        vs_dies_read(dies, &die);
        if (die.high.number != twins->size)
            continue;
        *twin = (struct twin){{dies->unit, dies->at}, .address = twins->address};
        vs_die_ranges(dies->unit, &die, note_range, twin);
        if (twin->has_code == twin->covers)
            return true;
    }
    return false;
}

static struct twin find_twin(struct vs_unit *unit, struct vs_described place, const char *name, struct vs_arena *arena)
{
    struct twin twin;
    for (struct twin_cursor twins = twins_in(unit, place); next_twin(&twins, &twin);)
        if (vs_is_name_of(vs_scope_name(twin.entry, arena), name))
            return twin;
    return (struct twin){0};
}

vs_strings vs_dwarf_twins(struct vs_dwarf *dwarf, const struct vs_location *location,
                          const struct vs_location *neighbour, struct vs_arena *arena)
{
    struct twin_cursor twins =
        twins_in(vs_described_at(dwarf, neighbour).function.unit, vs_described_at(dwarf, location));
    vs_strings names = {0};
    for (struct twin twin; names.count < MOST_TWINS && next_twin(&twins, &twin);) {
        const char *name = twin.covers ? vs_scope_name(twin.entry, arena) : NULL;
        if (name)
            VS_APPEND(arena, &names, name);
    }
    return names;
}

static bool has_inlined_calls(struct vs_reference function)
{
    struct vs_die_cursor dies = vs_dies_from(function.unit, function.at);
    for (; vs_dies_next_within(&dies, function.at); vs_dies_skip(&dies))
        if (dies.abbrev.tag == DW_TAG_inlined_subroutine)
            return true;
    return false;
}

/* An attribute of an entry, or of those that it completes. Its `unit` is then the one that has it. */
static struct vs_value inherited(struct vs_reference *entry, uint64_t name)
{
    for (int hops = 0; hops < MOST_HOPS && entry->unit; hops++) {
        struct vs_die_cursor dies = vs_dies_from(entry->unit, entry->at);
        if (!vs_dies_next(&dies))
            break;
        struct vs_value value = vs_dies_value(&dies, name);
        if (value.form)
            return value;
        struct vs_die die;
        vs_dies_read(&dies, &die);
        *entry = vs_value_reference(entry->unit, die.origin);
    }
    return (struct vs_value){0};
}

/* The first of the lines from the start of a scope's function on. */
static struct vs_line line_within(const struct vs_description *description, uint64_t scope, const vs_lines *lines)
{
    struct vs_reference with_line = {description->unit, scope}, with_file = with_line;
    uint64_t start = inherited(&with_line, DW_AT_decl_line).number,
             file = inherited(&with_file, DW_AT_decl_file).number;
    /* A table may list a file twice, and another unit has other numbers. */
    const char *path =
        with_file.unit == description->unit ? vs_line_table_path(description->table, file, description->arena) : NULL;
    struct vs_line best = {0};
    VS_EACH (line, lines)
        if (start && line->number >= start && (!best.number || line->number < best.number) &&
            (!path || vs_same_text(path, vs_line_table_path(description->table, line->file, description->arena))))
            best = *line;
    return best;
}

static void describe(struct vs_dwarf *dwarf, struct vs_described place, struct twin twin, struct vs_location *location,
                     struct vs_arena *arena)
{
    struct vs_query query = {place.query.address, location};
    struct vs_description description = {dwarf, twin.entry.unit, .arena = arena};
    vs_lines lines = {0};
    description.table = vs_line_table_read_all(twin.entry.unit->skeleton, query, &lines);
    size_t innermost = 0;
    if (twin.covers)
        vs_scopes_find(twin.entry, &(vs_queries){.items = &query, .count = 1}, &description.scopes, &innermost);
    uint64_t scope = innermost ? description.scopes.items[innermost - 1].at : twin.entry.at;
    /* A lone sequence is that of the function which the linker kept, if that is in this unit. */
    bool has_own = lines.count > 1 || twin.entry.unit != place.function.unit;
    vs_describe_location(&description, query, has_own ? line_within(&description, scope, &lines) : (struct vs_line){0},
                         innermost);
    free(lines.items);
    free(description.scopes.items);
    vs_line_table_free(description.table);
}

static bool is_first(struct vs_described place, const struct vs_location *twin, struct vs_arena *arena)
{
    return twin->folded_with || vs_is_name_of(vs_scope_name(place.function, arena), twin->function);
}

bool vs_dwarf_copy_to_twin(struct vs_dwarf *dwarf, const struct vs_location *location, struct vs_location *twin,
                           struct vs_arena *arena)
{
    struct vs_described place = vs_described_at(dwarf, location);
    if (place.has_other_lines || !is_first(place, twin, arena))
        return false;
    twin->file = location->file;
    twin->line = location->line;
    twin->inner = location->inner;
    place.query.location = twin;
    VS_PUSH(&dwarf->described, place);
    return true;
}

void vs_dwarf_describe_twin(struct vs_dwarf *dwarf, const struct vs_location *location,
                            const struct vs_location *caller, struct vs_location *twin, struct vs_arena *arena)
{
    struct vs_described place = vs_described_at(dwarf, location);
    struct twin found = is_first(place, twin, arena) ? (struct twin){place.function, .covers = true}
                                                     : find_twin(place.function.unit, place, twin->function, arena);
    if (!found.entry.unit)
        found = find_twin(vs_described_at(dwarf, caller).function.unit, place, twin->function, arena);
    /* Without its address, it is unknown in which inlined call a line lies. */
    if (found.entry.unit && (found.covers || !has_inlined_calls(found.entry)))
        describe(dwarf, place, found, twin, arena);
}
