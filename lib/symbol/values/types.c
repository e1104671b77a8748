/* Works out how the values of a type are printed. */
#include "values.h"

#include <string.h>

enum {
    MOST_MEMBERS = 64 /* that are looked at in search of a string's parts */
};

struct vs_known_type {
    const void *key; /* where its entry lies */
    struct vs_type type;
    UT_hash_handle hh;
};

struct classifier {
    struct vs_arg_reader *reader;
    const struct vs_libdw_unit *unit;
};

/* Takes typedefs and qualifiers off. False for void. */
static bool peel(Dwarf_Die *type)
{
    for (int i = 0; i < VS_LONGEST_CHAIN; i++) {
        int tag = dwarf_tag(type);
        if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
            tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type)
            return true;
        if (!vs_die_type(type, type))
            return false;
    }
    return false;
}

/* The format of a long double depends on the processor, and _Float128 has the same size. */
static bool is_own_long_double(const struct classifier *classifier, Dwarf_Die *die, uint64_t size)
{
    return classifier->unit->is_native && size == sizeof(long double) &&
           vs_same_text(dwarf_diename(die), "long double");
}

static struct vs_type base_type(const struct classifier *classifier, Dwarf_Die *die)
{
    uint64_t size = vs_die_number(die, DW_AT_byte_size, 0), encoding = vs_die_number(die, DW_AT_encoding, 0);
    struct vs_type type = {.size = size, .is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char};
    if (!size || size > sizeof(__int128))
        return (struct vs_type){0};
    bool is_character = encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char || encoding == DW_ATE_UTF;
    if (is_character && size == 1)
        type.kind = VS_TYPE_CHARACTER;
    else if (is_character || encoding == DW_ATE_signed || encoding == DW_ATE_unsigned)
        type.kind = VS_TYPE_INTEGER;
    else if (encoding == DW_ATE_boolean)
        type.kind = VS_TYPE_BOOLEAN;
    else if (encoding == DW_ATE_float &&
             (size == sizeof(float) || size == sizeof(double) || is_own_long_double(classifier, die, size)))
        type.kind = VS_TYPE_FLOAT;
    return type;
}

static struct vs_type enum_type(const struct classifier *classifier, Dwarf_Die *die)
{
    struct vs_arena *scratch = classifier->reader->scratch;
    Dwarf_Die base;
    struct vs_type type = base_type(classifier, vs_die_type(die, &base) && peel(&base) ? &base : die);
    if (!type.size)
        return type;
    type.kind = VS_TYPE_ENUM;
    type.scope = classifier->unit->is_c ? "" : vs_die_scope(classifier->reader, die);
    if (dwarf_hasattr(die, DW_AT_enum_class) && dwarf_diename(die))
        type.scope = vs_arena_format(scratch, "%s%.*s::", type.scope, VS_LONGEST_NAME, dwarf_diename(die));
    VS_EACH_CHILD(child, die)
    {
        Dwarf_Attribute attribute;
        Dwarf_Word value;
        if (dwarf_diename(&child) && dwarf_formudata(dwarf_attr(&child, DW_AT_const_value, &attribute), &value) == 0)
            VS_APPEND(scratch, &type.enumerators, (struct vs_enumerator){value, dwarf_diename(&child)});
    }
    return type;
}

/* Searches a struct and those in it, in order. */
static bool find_member(Dwarf_Die *type, const char *name, uint64_t *offset, int *members_left)
{
    VS_EACH_CHILD(member, type)
    {
        uint64_t start = vs_die_number(&member, DW_AT_data_member_location, UINT64_MAX), within = 0;
        if (dwarf_tag(&member) != DW_TAG_member || start == UINT64_MAX)
            continue;
        if (--*members_left < 0)
            return false;
        Dwarf_Die inner;
        if (vs_same_text(dwarf_diename(&member), name) ||
            (vs_die_type(&member, &inner) && peel(&inner) && find_member(&inner, name, &within, members_left))) {
            *offset = start + within;
            return true;
        }
    }
    return false;
}

/* Rust lays a struct out as it likes, but always describes it. */
static struct vs_type rust_string(Dwarf_Die *die, const char *data, const char *length)
{
    struct vs_type type = {.kind = VS_TYPE_STRING};
    bool found = find_member(die, data, &type.data_offset, &(int){MOST_MEMBERS}) &&
                 find_member(die, length, &type.length_offset, &(int){MOST_MEMBERS});
    return found ? type : (struct vs_type){0};
}

/* C++ is the other way round: clang only declares these classes, but the name says which ABI fixes their layout. */
static struct vs_type cxx_string(const char *scope, const char *name, uint64_t word)
{
    bool is_libcxx = vs_same_text(scope, "std::__1::"), is_std = vs_same_text(scope, "std::");
    if (vs_starts_with(name, "basic_string_view<char,") && (is_libcxx || is_std))
        return (struct vs_type){
            .kind = VS_TYPE_STRING, .data_offset = is_std * word, .length_offset = is_libcxx * word};
    if (!vs_starts_with(name, "basic_string<char,") ||
        !strstr(name, is_libcxx ? ", std::__1::allocator<char>" : ", std::allocator<char>"))
        return (struct vs_type){0};
    if (vs_same_text(scope, "std::__cxx11::"))
        return (struct vs_type){.kind = VS_TYPE_STRING, .length_offset = word};
    return (struct vs_type){.kind = is_libcxx ? VS_TYPE_LIBCXX_STRING : is_std ? VS_TYPE_COW_STRING : VS_TYPE_OTHER};
}

static struct vs_type struct_type(const struct classifier *classifier, Dwarf_Die *die)
{
    static const char *const rust_slices[] = {"&str", "&mut str", "&std::path::Path", "&std::ffi::os_str::OsStr", NULL};
    static const char *const rust_owners[] = {"alloc::string::String", "std::path::PathBuf",
                                              "std::ffi::os_str::OsString", NULL};
    const char *name = dwarf_diename(die);
    if (!name || classifier->unit->is_c)
        return (struct vs_type){0};
    const char *scope = vs_die_scope(classifier->reader, die);
    VS_AUTOFREE char *whole = vs_format("%s%s", scope, name);
    struct vs_type type = vs_name_index(rust_slices, whole) >= 0 ? rust_string(die, "data_ptr", "length")
                          : vs_name_index(rust_owners, whole) >= 0
                              ? rust_string(die, "pointer", "len")
                              : cxx_string(scope, name, classifier->unit->address_size);
    type.size = classifier->unit->address_size;
    return type;
}

/* `levels` of pointers are followed: two reach the text behind a reference to a pointer. */
static struct vs_type classify(const struct classifier *classifier, Dwarf_Die die, int levels)
{
    struct vs_type type = {.kind = VS_TYPE_REFERENCE, .size = classifier->unit->address_size};
    switch (peel(&die) ? dwarf_tag(&die) : 0) {
    case DW_TAG_base_type:
        return base_type(classifier, &die);
    case DW_TAG_enumeration_type:
        return enum_type(classifier, &die);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
        return struct_type(classifier, &die);
    case DW_TAG_subroutine_type:
        return (struct vs_type){.is_function = true};
    case DW_TAG_pointer_type:
        type.kind = VS_TYPE_POINTER;
        break;
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        break;
    default:
        return (struct vs_type){0};
    }
    if (levels && vs_die_type(&die, &die)) {
        struct vs_type target = classify(classifier, die, levels - 1);
        type.target = vs_arena_copy(classifier->reader->scratch, &target, 1, sizeof target);
    }
    return type;
}

const struct vs_type *vs_parameter_type(struct vs_arg_reader *reader, const struct vs_libdw_unit *unit,
                                        Dwarf_Die *parameter)
{
    static const struct vs_type unknown;
    Dwarf_Die die;
    if (!vs_die_type(parameter, &die))
        return &unknown;
    struct vs_known_type *known;
    HASH_FIND_PTR(reader->types, &die.addr, known);
    if (!known) {
        known = VS_NEW(reader->scratch, struct vs_known_type);
        known->key = die.addr;
        known->type = classify(&(struct classifier){reader, unit}, die, 2);
        known->type.name = vs_type_name(reader, &die, unit->is_c);
        HASH_ADD_PTR(reader->types, key, known);
    }
    return &known->type;
}

void vs_types_forget(struct vs_arg_reader *reader)
{
    HASH_CLEAR(hh, reader->types);
}
