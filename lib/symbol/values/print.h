/* Types, as far as they decide how a value is printed, and the printing. */
#pragma once

#include "expression.h"

enum vs_type_kind {
    VS_TYPE_OTHER, /* its values are not shown */
    VS_TYPE_INTEGER,
    VS_TYPE_CHARACTER,
    VS_TYPE_BOOLEAN,
    VS_TYPE_FLOAT,
    VS_TYPE_ENUM,
    VS_TYPE_POINTER,
    VS_TYPE_REFERENCE,
    VS_TYPE_STRING,        /* holds a pointer and a length */
    VS_TYPE_COW_STRING,    /* libstdc++'s old ABI: the length lies before the text */
    VS_TYPE_LIBCXX_STRING, /* a short text lies in place of the pointer and the length */
};

struct vs_enumerator {
    uint64_t value;
    const char *name;
};

struct vs_type {
    const char *name;
    enum vs_type_kind kind;
    uint8_t size; /* of a number or a pointer, from 1 to 16; for a string, of its pointer */
    bool is_signed, is_function;
    const struct vs_type *target;        /* of a pointer or a reference; may be NULL */
    uint64_t data_offset, length_offset; /* in a VS_TYPE_STRING */
    const char *scope;                   /* goes before an enumerator's name */
    VS_VEC(struct vs_enumerator) enumerators;
};

enum {
    VS_LONGEST_STRING = 200,
    VS_PRINTED_SIZE = 4 * VS_LONGEST_STRING + 128
};
struct vs_printed {
    char text[VS_PRINTED_SIZE];
    size_t length;
    uint64_t function; /* the address in it, if it is a pointer to a function; else 0 */
};

/* Prints a value as gdb does in a backtrace. False if it cannot be known. */
bool vs_print_value(const struct vs_type *type, const struct vs_value_location *location,
                    const struct vs_memory *memory, struct vs_printed *out);
