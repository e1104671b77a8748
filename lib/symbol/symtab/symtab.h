/* ELF symbol tables, read in place. Nothing in them is trusted. */
#pragma once

#include "symbol/query.h"
#include "vstack/module/module.h"

/* All zero is an empty table. */
struct vs_symtab {
    struct vs_bytes entries, strings; /* `strings` ends in a NUL */
    struct vs_bytes versions;         /* of a dynamic table */
    size_t count;
    bool wide;
    bool may_be_folded; /* its linker can fold identical functions into one */
};

enum vs_symbol_kind {
    VS_SYMBOL_OTHER,
    VS_SYMBOL_FUNCTION,
    VS_SYMBOL_LABEL, /* from assembly, without a type */
    VS_SYMBOL_RESOLVER,
    VS_SYMBOL_VARIABLE
};

struct vs_symbol {
    const char *name; /* never NULL */
    uint64_t start, size;
    enum vs_symbol_kind kind; /* "other" if it is undefined or has no name */
    bool local, weak;
    bool obsolete; /* of a version that is kept only for old programs */
};

typedef VS_VEC(struct vs_symbol) vs_symbols;

struct vs_symtab vs_symtab_full(const struct vs_module *module);
/* Found through the program headers, so it needs no sections. */
struct vs_symtab vs_symtab_dynamic(const struct vs_module *module);

/* For passes over a whole table, in which few entries need a closer look. */
static inline Elf64_Sym vs_symtab_entry(const struct vs_symtab *table, size_t index)
{
    if (table->wide) {
        Elf64_Sym entry;
        __builtin_memcpy(&entry, table->entries.data + index * sizeof entry, sizeof entry);
        return entry;
    }
    Elf32_Sym entry;
    __builtin_memcpy(&entry, table->entries.data + index * sizeof entry, sizeof entry);
    return (Elf64_Sym){entry.st_name, entry.st_info, entry.st_other, entry.st_shndx, entry.st_value, entry.st_size};
}

struct vs_symbol vs_symtab_symbol(const struct vs_symtab *table, size_t index);

/* Negative if, of two names for one thing, `a` is the one that a programmer would write. */
int vs_symbol_compare_aliases(const struct vs_symbol *a, const struct vs_symbol *b);
/* Names each of the sorted queries that a function covers, and drops it from the list. Appends the symbols of code
 * that have no size to `unsized`, which may be NULL. */
void vs_symtab_name(const struct vs_symtab *table, vs_queries *queries, vs_symbols *unsized, struct vs_arena *arena);
/* The same for stubs that lead to another module, as "name@plt". */
void vs_plt_name(const struct vs_module *module, const struct vs_symtab *dynamic, vs_queries *queries,
                 struct vs_arena *arena);
/* The slot that the PLT stub at a link-time address jumps through, or 0. */
uint64_t vs_plt_slot(const struct vs_module *module, uint64_t address);

/* twins.c. Whether the linker that made this file, which may be NULL, is one that can fold functions. */
bool vs_linker_may_fold(const struct vs_module *file);
/* Of the other symbols for the code of `chosen`, which is spelled `name`, those that are functions of their own in the
 * source. NULL if there are none. */
const vs_strings *vs_twins_of(const struct vs_symtab *table, const struct vs_symbol *chosen, const char *name,
                              const vs_symbols *others, struct vs_arena *arena);
