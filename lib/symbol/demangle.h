/* From the linker's names to the programmer's. */
#pragma once

#include "vstack/base/base.h"

enum {
    VS_NAME_LIMIT = 4096 /* a longer name is cut, and ends in "..." */
};

/* A name being put together. All zero is empty. */
struct vs_name_buffer {
    size_t length;
    char text[VS_NAME_LIMIT + 1];
};
void vs_name_append(struct vs_name_buffer *buffer, const char *text);

bool vs_is_mangled(const char *symbol);
/* Demangles a symbol of C++ or Rust, and drops its version and what compilers append to the parts and copies of a
 * function. Fingerprints rest on this spelling. */
void vs_demangle_plainly(const char *symbol, struct vs_name_buffer *buffer);
/* Goes on from there with what is still mangled: D, and C++ that is nested too deeply. False if `name` is neither. */
bool vs_demangle_further(const char *name, struct vs_name_buffer *buffer);
/* Both in turn. */
void vs_demangle(const char *symbol, struct vs_name_buffer *buffer);
/* Whether a name from debug info, which may lack the parameters, is that of a demangled symbol. */
bool vs_is_name_of(const char *name, const char *demangled);
const char *vs_demangle_into(struct vs_arena *arena, const char *symbol);
