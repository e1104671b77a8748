/* What the parts of the DWARF reader share. */
#pragma once

#include "debug_info.h"
#include "reader.h"
#include "vstack/base/hash.h"
#include "vstack/base/index.h"

#include <dwarf.h>

enum vs_dwarf_section {
    VS_DEBUG_INFO,
    VS_DEBUG_ABBREV,
    VS_DEBUG_LINE,
    VS_DEBUG_STR,
    VS_DEBUG_LINE_STR,
    VS_DEBUG_STR_OFFSETS,
    VS_DEBUG_ADDR,
    VS_DEBUG_RANGES,
    VS_DEBUG_RNGLISTS,
    VS_DEBUG_ARANGES,
    VS_DEBUG_CU_INDEX,
    VS_DEBUG_SECTIONS
};

struct vs_dwarf {
    const struct vs_module *file;
    struct vs_section sections[VS_DEBUG_SECTIONS];
    struct vs_dwarf *common;
    struct vs_unit *units;   /* those opened so far, by offset */
    VS_VEC(uint64_t) starts; /* of the first units, as far as they were needed */
    struct vs_known_name *names;
    VS_VEC(struct vs_described) described;
    struct vs_index described_index; /* of their locations, as far as it was needed */
    bool damaged;
};

struct vs_encoding {
    uint16_t version;
    uint8_t address_size, offset_size;
};

/* An attribute as it is stored. `form` is 0 if it is absent. */
struct vs_value {
    uint32_t form;
    union {
        uint64_t number;
        const char *text; /* DW_FORM_string */
    };
};

/* The attributes that matter here. */
struct vs_die {
    struct vs_value name, linkage_name, origin, sibling;
    struct vs_value low, high, ranges, call_file, call_line;
    struct vs_value language, lines, folder, split_name, split_id;
    struct vs_value strings_base, addresses_base, range_lists_base, split_ranges_base;
};

/* An abbreviation: the tag and the list of attributes that entries share. */
struct vs_abbrev {
    uint64_t code;
    const uint8_t *attributes;
    int32_t size; /* of an entry's values, or -1 if that varies */
    uint16_t tag;
    bool has_children, has_code, has_sibling;
};

struct vs_unit {
    uint64_t offset;
    struct vs_dwarf *dwarf;
    struct vs_bytes bytes;    /* header included, as references count from its start */
    size_t root_at, first_at; /* the root entry and its first child */
    struct vs_encoding encoding;
    struct vs_die root;
    uint64_t split_id;
    bool is_split;

    VS_VEC(struct vs_abbrev) abbrevs; /* those read so far */
    struct vs_reader more_abbrevs;

    const struct vs_unit *skeleton; /* holds the addresses; the unit itself unless it is split */
    uint64_t base_address, strings_base, range_lists_base;
    UT_hash_handle hh;
};

/* Where an entry lies. `unit` is NULL for none. */
struct vs_reference {
    struct vs_unit *unit;
    uint64_t at;
};

/* Where the function of a location was found. */
struct vs_described {
    struct vs_query query;
    struct vs_reference function;
    bool has_other_lines; /* than the one that it got */
};

/* unit.c */
/* Where a unit's parts begin in a package of split units. All zero elsewhere. */
struct vs_contribution {
    uint64_t info, abbrevs, strings, range_lists, locations;
};
struct vs_unit *vs_unit_open(struct vs_dwarf *dwarf, const struct vs_contribution *at);
struct vs_unit *vs_unit_at(struct vs_dwarf *dwarf, uint64_t offset);
/* The offset of the unit with this number; false past the last. */
bool vs_unit_start(struct vs_dwarf *dwarf, size_t index, uint64_t *offset);
struct vs_unit *vs_unit_around(struct vs_dwarf *dwarf, uint64_t offset);
void vs_units_free(struct vs_dwarf *dwarf);
typedef void vs_range_visitor(void *context, uint64_t start, uint64_t size);
/* The addresses that a unit covers. It is not kept. */
void vs_unit_ranges(struct vs_dwarf *dwarf, uint64_t offset, vs_range_visitor *visit, void *context);

/* split.c */
/* `index` is the package's .debug_cu_index. False if the unit is not in it. */
bool vs_package_find(struct vs_bytes index, uint64_t id, struct vs_contribution *at);
struct vs_unit *vs_unit_split_part(const struct vs_unit *skeleton, const struct vs_split_finder *finder);

/* value.c */
int vs_form_size(struct vs_encoding encoding, uint64_t form); /* -1 if it varies */
struct vs_value vs_take_value(struct vs_reader *reader, struct vs_encoding encoding, uint64_t form);
/* Of a unit or a line table, with its length; 0 if that is cut off. */
uint64_t vs_table_size(struct vs_section *section, uint64_t offset);
const char *vs_value_string(const struct vs_unit *unit, struct vs_value value);
bool vs_value_address(const struct vs_unit *unit, struct vs_value value, uint64_t *address);

/* die.c. Goes through a unit's entries in order; each must be read or skipped before the next. */
struct vs_die_cursor {
    struct vs_unit *unit;
    struct vs_reader reader;
    struct vs_abbrev abbrev; /* of the current entry, as are the next two */
    uint64_t at;
    int64_t depth;
};
struct vs_die_cursor vs_dies_from(struct vs_unit *unit, uint64_t at);
bool vs_dies_next(struct vs_die_cursor *dies);
/* The same, up to the last descendant of the entry at `start`, from which the cursor began. */
static inline bool vs_dies_next_within(struct vs_die_cursor *dies, uint64_t start)
{
    return vs_dies_next(dies) && (dies->depth > 0 || dies->at == start);
}
void vs_dies_read(struct vs_die_cursor *dies, struct vs_die *die);
void vs_dies_skip(struct vs_die_cursor *dies);
bool vs_die_at(struct vs_reference reference, struct vs_die *die);
/* One attribute of the current entry, for those that `struct vs_die` has no room for. The entry stays unread. */
struct vs_value vs_dies_value(const struct vs_die_cursor *dies, uint64_t name);

/* reference.c */
struct vs_reference vs_value_reference(struct vs_unit *unit, struct vs_value value);
/* After reading an entry: passes over its children, if it says where they end and that is not beyond `limit`. */
void vs_dies_skip_children(struct vs_die_cursor *dies, const struct vs_die *die, uint64_t limit);

/* ranges.c */
void vs_die_ranges(const struct vs_unit *unit, const struct vs_die *die, vs_range_visitor *visit, void *context);
/* Linkers leave the debug info of code that they dropped, at address 0, 1, -1 or -2. */
static inline bool vs_is_dropped(uint64_t address)
{
    return address <= 1 || address >= UINT64_MAX - 1;
}

/* lines.c */
struct vs_line {
    uint64_t file;
    uint32_t number; /* 0 if unknown */
    bool has_others; /* later sequences of the table cover the address too */
};
struct vs_line_table;
/* Also gives `lines`, which start at zero, the line of each query. NULL if the unit has no table. */
struct vs_line_table *vs_line_table_read(const struct vs_unit *unit, const vs_queries *queries, struct vs_line *lines);
/* The same for one address, with the line of each sequence that covers it. Those of folded functions overlap. */
typedef VS_VEC(struct vs_line) vs_lines;
struct vs_line_table *vs_line_table_read_all(const struct vs_unit *unit, struct vs_query query, vs_lines *all);
const char *vs_line_table_path(struct vs_line_table *table, uint64_t file, struct vs_arena *arena);
void vs_line_table_free(struct vs_line_table *table);

/* scopes.c */
struct vs_scope {
    uint64_t at;         /* the entry of a function, or of an inlined call */
    struct vs_line call; /* where it was inlined */
    size_t outer;        /* the number of the scope that it was inlined into, or 0 */
};
typedef VS_VEC(struct vs_scope) vs_scopes;
/* Gives `innermost`, which start at zero, each query's scope. Scopes are numbered from 1. */
void vs_scopes_find(struct vs_reference from, const vs_queries *queries, vs_scopes *scopes, size_t *innermost);

/* debug_info.c */
struct vs_description {
    struct vs_dwarf *dwarf;
    struct vs_unit *unit; /* may be of a split file */
    struct vs_line_table *table;
    vs_scopes scopes;
    struct vs_arena *arena;
};
/* Fills in a location from its line and the number of its innermost scope. */
void vs_describe_location(struct vs_description *description, struct vs_query query, struct vs_line line,
                          size_t number);

/* described.c. All zero if no function was found for the location. */
struct vs_described vs_described_at(struct vs_dwarf *dwarf, const struct vs_location *location);

/* names.c */
const char *vs_scope_name(struct vs_reference scope, struct vs_arena *arena);
void vs_names_free(struct vs_dwarf *dwarf);
