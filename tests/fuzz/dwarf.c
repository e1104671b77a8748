/*
 * The DWARF reader, on this fuzzer's own debug info. The input is a list of changes to that: a section, an offset,
 * a count and that many bytes, or with a count of 0 the offset at which the section is cut off.
 */
#include "symbol/demangle.h"
#include "symbol/dwarf/internal.h"

#include <assert.h>
#include <sanitizer/asan_interface.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    LONGEST_SECTION = 1 << 16,
    QUERIES = 24
};

struct sample {
    struct vs_bytes sections[VS_DEBUG_SECTIONS];
    uint64_t start, size; /* of this file's code */
};

static void widen(void *context, uint64_t start, uint64_t size)
{
    struct sample *sample = context;
    if (size > sample->size) {
        sample->start = start;
        sample->size = size;
    }
}

/* This file is linked first, so its unit is at the start of each section. */
static const struct sample *own_sample(void)
{
    static struct sample sample;
    static struct vs_modules *modules;
    static struct vs_dwarf *dwarf;
    if (dwarf)
        return &sample;
    VS_AUTOCLOSE int fd = vs_open_regular("/proc/self/exe");
    modules = vs_modules_new(NULL);
    dwarf = vs_dwarf_open(vs_modules_map_file(modules, fd, "self"), VS_DWARF_WHOLE);
    assert(dwarf);
    const struct vs_unit *unit = vs_unit_at(dwarf, 0);
    assert(unit && unit->bytes.size < LONGEST_SECTION);
    vs_die_ranges(unit, &unit->root, widen, &sample);
    for (size_t i = 0; i < VS_DEBUG_SECTIONS; i++) {
        struct vs_bytes all = i == VS_DEBUG_INFO ? unit->bytes : vs_section_from(&dwarf->sections[i], 0);
        sample.sections[i] = (struct vs_bytes){all.data, VS_MIN(all.size, (size_t)LONGEST_SECTION)};
    }
    return &sample;
}

struct copy {
    uint8_t *bytes;
    size_t size;
};

static void change(struct copy *copies, struct vs_reader changes)
{
    while (changes.left) {
        struct copy *copy = &copies[vs_take(&changes, 1) % VS_DEBUG_SECTIONS];
        size_t offset = vs_take(&changes, 2) % (copy->size + 1);
        struct vs_bytes bytes = vs_take_bytes(&changes, vs_take(&changes, 1) % 64);
        if (bytes.size)
            memcpy(copy->bytes + offset, bytes.data, bytes.size);
        copy->size = bytes.size ? VS_MIN(VS_MAX(copy->size, offset + bytes.size), (size_t)LONGEST_SECTION) : offset;
    }
}

static struct vs_dwarf *dwarf_of(const struct copy *copies)
{
    struct vs_dwarf *dwarf = vs_calloc(1, sizeof *dwarf);
    for (size_t i = 0; i < VS_DEBUG_SECTIONS; i++)
        dwarf->sections[i] = (struct vs_section){.ready = {copies[i].bytes, copies[i].size}, .size = copies[i].size};
    return dwarf;
}

static struct vs_dwarf *find_split(void *split, const char *folder, const char *name, uint64_t id)
{
    assert(folder && name);
    return vs_dwarf_has_split_unit(split, id) ? split : NULL;
}

/* Takes each function for a twin of the one before it. */
static void ask_about_calls(struct vs_dwarf *dwarf, const vs_queries *queries, struct vs_arena *arena)
{
    const struct vs_location *before = NULL;
    VS_EACH (query, queries) {
        if (!vs_dwarf_has_described(dwarf, query->location))
            continue;
        struct vs_call_site site = {query->location, query->address % 8};
        vs_dwarf_callee(dwarf, site, arena);
        vs_dwarf_jump_kind(dwarf, site);
        struct vs_location *twin = VS_NEW(arena, struct vs_location);
        twin->function = vs_dwarf_function(dwarf, before, arena);
        vs_dwarf_twins(dwarf, query->location, before, arena);
        if (twin->function && !vs_dwarf_copy_to_twin(dwarf, query->location, twin, arena))
            vs_dwarf_describe_twin(dwarf, query->location, before, twin, arena);
        assert(!twin->line == !twin->file);
        before = query->location;
    }
}

/* The same sections also serve as the common file and as the split one. Returns how many places got a line. */
static size_t describe(const struct sample *sample, const struct copy *copies)
{
    struct vs_dwarf *dwarf = dwarf_of(copies), *split = dwarf_of(copies);
    vs_dwarf_set_common(dwarf, dwarf_of(copies));
    struct vs_arena *arena = vs_arena_new();
    vs_queries queries = {0};
    for (size_t i = 0; i < QUERIES; i++)
        VS_APPEND(arena, &queries,
                  (struct vs_query){sample->start + i * sample->size / QUERIES, VS_NEW(arena, struct vs_location)});
    vs_dwarf_describe(dwarf, &queries, &(struct vs_split_finder){find_split, split}, arena);
    vs_dwarf_has_split_unit(split, 1);
    ask_about_calls(dwarf, &queries, arena);

    size_t lines = 0;
    VS_EACH (query, &queries) {
        lines += query->location->line > 0;
        for (const struct vs_location *location = query->location; location; location = location->inner) {
            assert(!location->line == !location->file && location->inlined == (location != query->location));
            assert(!location->function || strlen(location->function) <= VS_NAME_LIMIT);
        }
    }
    vs_arena_free(arena);
    vs_dwarf_free(dwarf);
    vs_dwarf_free(split);
    return lines;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static _Alignas(64) uint8_t rooms[VS_DEBUG_SECTIONS][LONGEST_SECTION + 64];
    const struct sample *sample = own_sample();
    struct copy copies[VS_DEBUG_SECTIONS];
    for (size_t i = 0; i < VS_DEBUG_SECTIONS; i++) {
        ASAN_UNPOISON_MEMORY_REGION(rooms[i], sizeof rooms[i]);
        copies[i] = (struct copy){rooms[i], sample->sections[i].size};
        if (copies[i].size)
            memcpy(rooms[i], sample->sections[i].data, copies[i].size);
    }
    change(copies, vs_reader_of((struct vs_bytes){data, size}));
    for (size_t i = 0; i < VS_DEBUG_SECTIONS; i++)
        ASAN_POISON_MEMORY_REGION(rooms[i] + copies[i].size, sizeof rooms[i] - copies[i].size);
    size_t lines = describe(sample, copies);
    assert(size || lines);
    return 0;
}
