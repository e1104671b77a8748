/* Shares queries out among units, and puts together what each unit knows of them. */
#include "internal.h"
#include "symbol/demangle.h"

enum {
    MOST_CALLS = 256 /* inlined at one address */
};
#define NO_UNIT UINT64_MAX
#define UNKNOWN_END UINT64_MAX

static struct vs_section open_section(const struct vs_module *file, enum vs_dwarf_role role, size_t section)
{
    static const char *const names[VS_DEBUG_SECTIONS] = {"info",     "abbrev",      "line",    "str",
                                                         "line_str", "str_offsets", "addr",    "ranges",
                                                         "rnglists", "aranges",     "cu_index"};
    const char *suffix = role == VS_DWARF_SPLIT && section != VS_DEBUG_CU_INDEX ? ".dwo" : "";
    VS_AUTOFREE char *name = vs_format(".debug_%s%s", names[section], suffix);
    struct vs_section opened = vs_section_open(file, name);
    /* The others are small, and read all over. */
    if (section == VS_DEBUG_INFO || section == VS_DEBUG_LINE || section == VS_DEBUG_STR || section == VS_DEBUG_RANGES ||
        section == VS_DEBUG_RNGLISTS)
        vs_section_stream_if_large(&opened);
    return opened;
}

struct vs_dwarf *vs_dwarf_open(const struct vs_module *file, enum vs_dwarf_role role)
{
    if (!file)
        return NULL;
    struct vs_section info = open_section(file, role, VS_DEBUG_INFO);
    if (!info.size && !info.damaged && role != VS_DWARF_COMMON)
        return NULL;
    struct vs_dwarf *dwarf = vs_calloc(1, sizeof *dwarf);
    dwarf->file = file;
    for (size_t i = 0; i < VS_DEBUG_SECTIONS; i++)
        dwarf->sections[i] = open_section(file, role, i);
    return dwarf;
}

void vs_dwarf_set_common(struct vs_dwarf *dwarf, struct vs_dwarf *common)
{
    dwarf->common = common;
}

void vs_dwarf_free(struct vs_dwarf *dwarf)
{
    for (struct vs_dwarf *common; dwarf; dwarf = common) {
        common = dwarf->common;
        vs_names_free(dwarf);
        vs_units_free(dwarf);
        free(dwarf->described.items);
        vs_index_free(&dwarf->described_index);
        for (size_t i = 0; i < VS_DEBUG_SECTIONS; i++)
            vs_section_close(&dwarf->sections[i]);
        free(dwarf);
    }
}

bool vs_dwarf_is_damaged(const struct vs_dwarf *dwarf)
{
    bool damaged = false;
    for (; dwarf; dwarf = dwarf->common)
        for (size_t i = 0; i < VS_DEBUG_SECTIONS; i++)
            damaged |= dwarf->damaged || dwarf->sections[i].damaged;
    return damaged;
}

uint64_t vs_dwarf_size(const struct vs_dwarf *dwarf)
{
    return dwarf->sections[VS_DEBUG_INFO].size;
}

uint64_t vs_dwarf_streamed_size(const struct vs_dwarf *dwarf)
{
    uint64_t size = 0;
    for (; dwarf; dwarf = dwarf->common)
        for (size_t i = 0; i < VS_DEBUG_SECTIONS; i++)
            size += dwarf->sections[i].streamed ? dwarf->sections[i].size : 0;
    return size;
}

struct share {
    uint64_t unit;
    struct vs_query query;
};

struct sharing {
    const vs_queries *queries;
    struct share *shares; /* one for each query */
    size_t shared;        /* how many of them have a unit */
    uint64_t unit;        /* the one in hand */
    VS_VEC(uint64_t) indexed;
};

static void share_range(void *context, uint64_t start, uint64_t size)
{
    struct sharing *sharing = context;
    VS_QUERIES_IN(i, sharing->queries, start, size)
    if (sharing->shares[i].unit == NO_UNIT) {
        sharing->shares[i].unit = sharing->unit;
        sharing->shared++;
    } else {
        sharing->shares[i].query.location->overlaps = true;
    }
}

static struct sharing share_by_index(struct vs_dwarf *dwarf, const vs_queries *queries)
{
    struct sharing sharing = {queries, .shares = vs_calloc(queries->count, sizeof *sharing.shares)};
    for (size_t i = 0; i < queries->count; i++)
        sharing.shares[i] = (struct share){NO_UNIT, queries->items[i]};
    for (struct vs_reader index = vs_reader_of(vs_section_from(&dwarf->sections[VS_DEBUG_ARANGES], 0)); index.left;) {
        uint8_t offset_size;
        size_t start = index.left;
        struct vs_reader table = vs_take_table(&index, &offset_size);
        uint64_t version = vs_take(&table, 2);
        sharing.unit = vs_take(&table, offset_size);
        size_t size = vs_take(&table, 1);
        if (version != 2 || vs_take(&table, 1) || (size != 4 && size != 8))
            continue;
        vs_take_bytes(&table, -(start - index.left - table.left) % (2 * size)); /* pairs are aligned */
        VS_PUSH(&sharing.indexed, sharing.unit);
        while (table.left) {
            uint64_t address = vs_take(&table, size), length = vs_take(&table, size);
            if (!vs_is_dropped(address))
                share_range(&sharing, address, length);
        }
    }
    return sharing;
}

static void end_sharing(struct sharing *sharing)
{
    free(sharing->shares);
    free(sharing->indexed.items);
}

/* What the linker adds is in no unit, and every main thread has a frame in _start. To look for those among the units
 * that the index leaves out would mean unpacking all of them for nothing. */
static bool has_strays(const struct sharing *sharing)
{
    for (size_t i = 0; i < sharing->queries->count; i++) {
        const char *function = sharing->shares[i].query.location->function;
        bool from_linker = function && (strcmp(function, "_start") == 0 || vs_ends_with(function, "@plt"));
        if (sharing->shares[i].unit == NO_UNIT && !from_linker)
            return true;
    }
    return false;
}

static int by_offset(const void *a, const void *b)
{
    return VS_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* clang writes no index, so a program may have none or one with holes. A streamed section is read in order here. */
static void share_by_units(struct vs_dwarf *dwarf, struct sharing *sharing)
{
    if (!dwarf->sections[VS_DEBUG_INFO].streamed)
        vs_section_from(&dwarf->sections[VS_DEBUG_INFO], 0);
    VS_SORT(&sharing->indexed, by_offset);
    size_t passed = 0, units = 0;
    uint64_t next = 0;
    for (bool more = true; more;) {
        sharing->unit = next;
        more = vs_unit_start(dwarf, ++units, &next);
        while (passed < sharing->indexed.count && sharing->indexed.items[passed] < sharing->unit)
            passed++;
        if (passed < sharing->indexed.count && sharing->indexed.items[passed] == sharing->unit)
            continue;
        size_t shared = sharing->shared;
        vs_unit_ranges(dwarf, sharing->unit, share_range, sharing);
        if (sharing->shared > shared && vs_unit_at(dwarf, sharing->unit) && !has_strays(sharing))
            return;
    }
}

/* Where the last unit that holds a query ends, at the latest; 0 if none holds one. */
static uint64_t end_of_shares(const struct sharing *sharing, uint64_t end)
{
    if (has_strays(sharing))
        return UNKNOWN_END;
    uint64_t beyond = 0;
    for (size_t i = 0; i < sharing->queries->count; i++)
        if (sharing->shares[i].unit != NO_UNIT)
            beyond = VS_MAX(beyond, sharing->shares[i].unit + 1);
    VS_EACH (unit, &sharing->indexed)
        if (*unit >= beyond)
            end = VS_MIN(end, *unit);
    return beyond ? end : 0;
}

void vs_dwarf_list_needs(struct vs_dwarf *dwarf, const vs_queries *queries, vs_needs *needs)
{
    uint64_t info_end = UNKNOWN_END;
    if (queries && dwarf->sections[VS_DEBUG_INFO].compression) {
        VS_CLEANUP(end_sharing) struct sharing sharing = share_by_index(dwarf, queries);
        info_end = end_of_shares(&sharing, vs_dwarf_size(dwarf));
    }
    for (; dwarf && info_end; dwarf = dwarf->common, info_end = UNKNOWN_END) {
        for (size_t i = 0; i < VS_DEBUG_SECTIONS; i++) {
            struct vs_section *section = &dwarf->sections[i];
            uint64_t end = i == VS_DEBUG_INFO ? info_end : section->size;
            /* Streaming is too much work to do on the off chance, and a search for units is a pass of its own. */
            if (section->streamed && (!queries || end == UNKNOWN_END))
                continue;
            if (!vs_section_is_prepared(section, end))
                VS_PUSH(needs, (struct vs_need){section, VS_MIN(end, section->size)});
        }
    }
}

void vs_describe_location(struct vs_description *description, struct vs_query query, struct vs_line line, size_t number)
{
    struct vs_location *location = query.location;
    struct vs_source_call calls[MOST_CALLS];
    bool has_other_lines = line.has_others;
    location->overlaps |= has_other_lines;
    for (size_t count = 0; count < MOST_CALLS;) {
        const struct vs_scope *scope = number ? &description->scopes.items[number - 1] : NULL;
        const char *file = line.number ? vs_line_table_path(description->table, line.file, description->arena) : NULL;
        struct vs_source_call *call = &calls[count++];
        *call = (struct vs_source_call){.file = file, .line = file ? line.number : 0};
        if (scope && (scope->outer || !location->function || vs_is_mangled(location->function)))
            call->function = vs_scope_name((struct vs_reference){description->unit, scope->at}, description->arena);
        if (scope && !scope->outer)
            VS_PUSH(&description->dwarf->described,
                    (struct vs_described){query, {description->unit, scope->at}, has_other_lines});
        if (!scope || !scope->outer) {
            vs_location_set_calls(location, calls, count, description->arena);
            return;
        }
        line = scope->call;
        number = scope->outer;
    }
}

static void describe_unit(struct vs_unit *unit, const vs_queries *queries, const struct vs_split_finder *finder,
                          struct vs_arena *arena)
{
    VS_AUTOFREE struct vs_line *lines = vs_calloc(queries->count, sizeof *lines);
    VS_AUTOFREE size_t *innermost = vs_calloc(queries->count, sizeof *innermost);
    struct vs_description description = {unit->dwarf, .unit = vs_unit_split_part(unit, finder) ?: unit, .arena = arena};
    description.table = vs_line_table_read(unit, queries, lines);
    vs_scopes_find((struct vs_reference){description.unit, description.unit->first_at}, queries, &description.scopes,
                   innermost);
    for (size_t i = 0; i < queries->count; i++)
        vs_describe_location(&description, queries->items[i], lines[i], innermost[i]);
    free(description.scopes.items);
    vs_line_table_free(description.table);
}

static int by_unit(const void *a, const void *b)
{
    const struct share *first = a, *second = b;
    return first->unit != second->unit ? VS_COMPARE(first->unit, second->unit)
                                       : VS_COMPARE(first->query.address, second->query.address);
}

void vs_dwarf_describe(struct vs_dwarf *dwarf, const vs_queries *queries, const struct vs_split_finder *finder,
                       struct vs_arena *arena)
{
    VS_CLEANUP(end_sharing) struct sharing sharing = share_by_index(dwarf, queries);
    if (has_strays(&sharing))
        share_by_units(dwarf, &sharing);
    struct share *shares = sharing.shares;
    vs_sort(shares, queries->count, sizeof *shares, by_unit);
    vs_queries batch = {0};
    for (size_t i = 0; i < queries->count && shares[i].unit != NO_UNIT; i++) {
        VS_PUSH(&batch, shares[i].query);
        if (i + 1 < queries->count && shares[i + 1].unit == shares[i].unit)
            continue;
        struct vs_unit *unit = vs_unit_at(dwarf, shares[i].unit);
        if (unit)
            describe_unit(unit, &batch, finder, arena);
        batch.count = 0;
    }
    free(batch.items);
}
