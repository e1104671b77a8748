/* What the readers of parameters, their types and their locations share. All of them use libdw. */
#pragma once

#include "print.h"
#include "symbol/symbolizer.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* Its function is named later, together with all others. */
struct vs_function_pointer {
    struct vs_arg *arg;
    const struct vs_location *target;
};

struct vs_arg_reader {
    struct vs_symbolizer *symbolizer;
    struct vs_arena *scratch; /* holds all that is not shown in a report */
    VS_VEC(struct vs_libdw_file *) files;
    struct vs_libdw_module *modules;
    struct vs_libdw_unit *units;
    struct vs_known_type *types;
    struct vs_known_frame *frames;
    VS_VEC(struct vs_function_pointer) function_pointers;
    size_t in_hidden_registers; /* values that a stop would have shown */
};

#define VS_EACH_CHILD(child, parent) \
    for (Dwarf_Die child, *more_ = dwarf_child(parent, &child) ? NULL : &child; more_; \
         more_ = dwarf_siblingof(&child, &child) ? NULL : more_)

enum {
    VS_DEEPEST_DIE = 128,  /* entries are not followed further into each other, */
    VS_LONGEST_CHAIN = 16, /* nor from reference to reference */
    VS_LONGEST_NAME = 512, /* of a parameter or a type */
};

static inline uint64_t vs_die_number(Dwarf_Die *die, unsigned name, uint64_t absent)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? absent : value;
}

/* `result` may be `die` itself. NULL if there is no such attribute. */
static inline Dwarf_Die *vs_die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *result)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr(die, name, &attribute), result);
}

/* files.c. A file of debug info, or one unit's part of it, as libdw sees it. */
struct vs_libdw_file {
    Dwarf *dwarf;
    struct vs_bytes addresses, range_lists, location_lists;
};
/* An object's debug info with its dwz file. NULL if it has none, or if that is `too_large` to unpack. */
const struct vs_libdw_file *vs_libdw_open(struct vs_arg_reader *reader, struct vs_object *object, bool *too_large);
/* The split unit of a skeleton in `file`, or NULL. */
const struct vs_libdw_file *vs_libdw_open_split(struct vs_arg_reader *reader, struct vs_object *object,
                                                const struct vs_libdw_file *file, Dwarf_Die *skeleton);
/* The part of .debug_addr that the indexes in a unit count from. */
struct vs_bytes vs_unit_addresses(const struct vs_libdw_file *file, Dwarf_Die *root);
void vs_libdw_close_all(struct vs_arg_reader *reader);

/* units.c */
struct vs_die_span {
    uint64_t start, end;
    Dwarf_Die die;
};
typedef VS_VEC(struct vs_die_span) vs_die_spans;

/* A namespace or a type with members, by where its entries lie. */
struct vs_name_scope {
    const char *name;
    const void *first, *last;
    size_t outer; /* an index plus 1, or 0 */
};

struct vs_libdw_unit {
    const void *key;                  /* where its root lies, or its skeleton's */
    const struct vs_libdw_file *file; /* NULL in a unit that is read only for its types */
    Dwarf_Die root, skeleton;         /* the same, unless it is split */
    bool is_split, is_c;
    bool is_native; /* of vstack's own architecture */
    uint16_t version;
    uint8_t address_size, offset_size;
    struct vs_bytes addresses; /* its part of .debug_addr */
    vs_die_spans functions;
    VS_VEC(struct vs_name_scope) scopes;
    UT_hash_handle hh;
};

struct vs_libdw_module {
    struct vs_object *object;
    const struct vs_libdw_file *file; /* or NULL */
    bool too_large, listed_units;
    vs_die_spans units;
    UT_hash_handle hh;
};

/* The function of a location at a link-time address, and its unit; NULL if there is none. */
const struct vs_libdw_unit *vs_find_function(struct vs_arg_reader *reader, struct vs_object *object, uint64_t address,
                                             const struct vs_location *location, Dwarf_Die *function);
bool vs_die_covers(const struct vs_libdw_unit *unit, Dwarf_Die *die, uint64_t address);
/* The first address of a function's first range, or 0. */
uint64_t vs_function_entry(const struct vs_libdw_unit *unit, Dwarf_Die *function);
/* What dwarf_getlocations is to start with for this attribute. */
ptrdiff_t vs_list_start(const struct vs_libdw_unit *unit, Dwarf_Attribute *attribute, Dwarf_Addr *base);
/* The namespaces and classes around an entry, as "std::__1::". */
const char *vs_die_scope(struct vs_arg_reader *reader, Dwarf_Die *die);
void vs_units_forget(struct vs_arg_reader *reader);

/* locations.c. The expression that an attribute gives for a link-time address. `attribute` may be NULL. */
struct vs_operations vs_operations_at(struct vs_arena *arena, const struct vs_libdw_unit *unit,
                                      Dwarf_Attribute *attribute, uint64_t address);
/* The same for a DW_AT_const_value. */
struct vs_operations vs_operations_of_constant(struct vs_arena *arena, Dwarf_Attribute *attribute);

/* type_names.c. How the source would spell a type; NULL stands for void. */
const char *vs_type_name(struct vs_arg_reader *reader, Dwarf_Die *type, bool is_c);
/* The type of an entry, or NULL. `type` may be `die` itself. */
Dwarf_Die *vs_die_type(Dwarf_Die *die, Dwarf_Die *type);

/* types.c */
const struct vs_type *vs_parameter_type(struct vs_arg_reader *reader, const struct vs_libdw_unit *unit,
                                        Dwarf_Die *parameter);
void vs_types_forget(struct vs_arg_reader *reader);

/* parameters.c. What the debug info says of all frames at one address. */
struct vs_parameter {
    const char *name;
    const struct vs_type *type;
    struct vs_operations location;
};
typedef VS_VEC(struct vs_parameter) vs_parameters;

struct vs_call_value {
    uint64_t number; /* of the register that it is passed in */
    struct vs_operations value;
};

enum {
    VS_MANY_TAIL_CALLS = 2 /* or an unknown number */
};
struct vs_frame_info {
    VS_VEC(vs_parameters) calls; /* of the function, and then of each call that is inlined there */
    struct vs_operations frame_base;
    uint64_t entry;    /* a link-time address, or 0 */
    size_t tail_calls; /* in all of the function; counted only if a value needs an entry value */
    /* Of the call that ends at this address. */
    VS_VEC(struct vs_call_value) call_values;
    struct vs_operations call_target;
};
/* It has no calls if there is no debug info. `pc` is a link-time address. */
void vs_frame_info_read(struct vs_arg_reader *reader, struct vs_object *object, const struct vs_location *location,
                        uint64_t pc, bool is_return, struct vs_frame_info *info);
