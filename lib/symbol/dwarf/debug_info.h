/*
 * Files, lines and inlined calls from DWARF 2 to 5. Nothing in it is trusted.
 *
 * libdw is not used here: it unpacks every section whole, reads the header of every unit up to the one that is
 * wanted, and opens split units by whatever path the target names. This reader touches only the units that hold an
 * address, each in one pass for all of its addresses, and opens no file.
 */
#pragma once

#include "symbol/debuginfo/section.h"
#include "symbol/query.h"

/* One ELF file's debug info. For one thread at a time. */
struct vs_dwarf;

enum vs_dwarf_role {
    VS_DWARF_WHOLE,
    VS_DWARF_COMMON, /* made by dwz; it may hold nothing but strings */
    VS_DWARF_SPLIT   /* a .dwo or .dwp file */
};
/* NULL if `file` is NULL or has none. Unpacks nothing yet. */
struct vs_dwarf *vs_dwarf_open(const struct vs_module *file, enum vs_dwarf_role role);
/* Hands over the file that dwz moved common parts to. */
void vs_dwarf_set_common(struct vs_dwarf *dwarf, struct vs_dwarf *common);
void vs_dwarf_free(struct vs_dwarf *dwarf);
/* Whether anything read so far made no sense. */
bool vs_dwarf_is_damaged(const struct vs_dwarf *dwarf);

/* The size of its units, unpacked. */
uint64_t vs_dwarf_size(const struct vs_dwarf *dwarf);
/* That of the sections which are unpacked without being kept. */
uint64_t vs_dwarf_streamed_size(const struct vs_dwarf *dwarf);

/* A section and how much of it will be read. Different sections may be unpacked on different threads. */
struct vs_need {
    struct vs_section *section;
    uint64_t end;
};
typedef VS_VEC(struct vs_need) vs_needs;
/* Appends what is yet to be unpacked to describe these sorted queries, or any at all if they are NULL. */
void vs_dwarf_list_needs(struct vs_dwarf *dwarf, const vs_queries *queries, vs_needs *needs);

/* Leads from a skeleton unit to the file that holds the rest. */
struct vs_split_finder {
    /* The result must last as long as the skeleton's file, and may be NULL. */
    struct vs_dwarf *(*find)(void *context, const char *folder, const char *name, uint64_t id);
    void *context;
};
bool vs_dwarf_has_split_unit(struct vs_dwarf *split, uint64_t id);

/* Fills in the locations of sorted queries. A function's name is set only where there is none. */
void vs_dwarf_describe(struct vs_dwarf *dwarf, const vs_queries *queries, const struct vs_split_finder *finder,
                       struct vs_arena *arena);

/* Whether that found the function of a location. The rest are questions about such locations. */
bool vs_dwarf_has_described(struct vs_dwarf *dwarf, const struct vs_location *location);
/* The name of that function, which may lack the parameters; or NULL. */
const char *vs_dwarf_function(struct vs_dwarf *dwarf, const struct vs_location *location, struct vs_arena *arena);

struct vs_call_site {
    const struct vs_location *location; /* at the end of the instruction */
    uint64_t jump_length;               /* 0 for a call */
};
/* The name, likewise, of the function that is called there. */
const char *vs_dwarf_callee(struct vs_dwarf *dwarf, struct vs_call_site site, struct vs_arena *arena);

enum vs_jump_kind {
    VS_JUMP_UNKNOWN,
    VS_JUMP_TAIL_CALL,
    VS_JUMP_NO_CALL /* such as that of a switch */
};
enum vs_jump_kind vs_dwarf_jump_kind(struct vs_dwarf *dwarf, struct vs_call_site jump);

/* Whether several sequences of its line table cover the location, as those of folded functions do. */
bool vs_dwarf_has_other_lines(struct vs_dwarf *dwarf, const struct vs_location *location);
/* The functions in the unit of `neighbour`, which may be any location or NULL, whose code is at `location`. */
vs_strings vs_dwarf_twins(struct vs_dwarf *dwarf, const struct vs_location *location,
                          const struct vs_location *neighbour, struct vs_arena *arena);
/* These give source to `twin`, which has the name of one of the functions that were folded at `location`. The first
 * copies it, and returns false unless it is surely the twin's. The second looks for the twin in the units of `location`
 * and of `caller`, which may be any location or NULL. */
bool vs_dwarf_copy_to_twin(struct vs_dwarf *dwarf, const struct vs_location *location, struct vs_location *twin,
                           struct vs_arena *arena);
void vs_dwarf_describe_twin(struct vs_dwarf *dwarf, const struct vs_location *location,
                            const struct vs_location *caller, struct vs_location *twin, struct vs_arena *arena);
