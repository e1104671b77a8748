/* Qualified names of C++, Rust, Go, Java and Python, made to fit. Room is counted in the columns of a terminal. */
#pragma once

#include "vstack/base/base.h"

/* Passes over one character of UTF-8, and returns its columns. */
size_t vs_next_columns(const char **at, const char *end);
size_t vs_columns(const char *start, const char *end);

/* The name without parameters, and with "..." for the arguments of templates: "ns::Map<...>::find". On the heap. */
char *vs_plain_name(const char *name);
/* As much of a name as fits, on the heap. Parameters go first, then arguments of templates, then qualifiers from the
 * left. The function's own name always stays, as does that of the function around a closure, so the result may be
 * wider than `room`. */
char *vs_short_name(const char *name, size_t room);
/* The same, but a class is left out whole rather than cut. */
char *vs_short_name_uncut(const char *name, size_t room);
/* A sentence in which each name with "::" that is wider than `room` is shortened, on the heap. Paths stay. */
char *vs_shorten_names_in(const char *sentence, size_t room);
