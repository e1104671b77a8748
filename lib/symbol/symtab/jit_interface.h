/* gdb's JIT interface: a list in the target's memory of ELF files that describe generated code. */
#pragma once

#include "symbol/query.h"

#define VS_JIT_DESCRIPTOR "__jit_debug_descriptor"

struct vs_jit_list {
    struct vs_memory memory;
    size_t word_size;
    uint64_t descriptor;
    uint64_t largest_file; /* that there is the memory for */
};

/* Names each of the sorted queries that a registered function covers, and drops it from the list. */
void vs_jit_list_name(const struct vs_jit_list *list, vs_queries *queries, struct vs_arena *arena);
