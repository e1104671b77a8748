/* Names data, such as locks. Questions come by the thousand but are about few variables, so each pass over a table
 * notes the whole range of addresses for which its answer holds. */
#include "symbolizer.h"

#include <inttypes.h>
#include <string.h>

static void narrow(struct vs_variable_range *range, uint64_t address, uint64_t boundary)
{
    if (boundary <= address)
        range->first = VS_MAX(range->first, boundary);
    else
        range->last = VS_MIN(range->last, boundary - 1);
}

/* Of variables that overlap, the outermost is meant. */
static bool is_better(const struct vs_symbol *symbol, const struct vs_symbol *best)
{
    return symbol->size != best->size ? symbol->size > best->size : vs_symbol_compare_aliases(symbol, best) < 0;
}

static struct vs_symbol search_table(const struct vs_symtab *table, uint64_t address, struct vs_variable_range *range)
{
    struct vs_symbol best = {0};
    for (size_t i = 0; i < table->count; i++) {
        Elf64_Sym entry = vs_symtab_entry(table, i);
        /* A symbol wholly outside the range can neither cover the address nor narrow it. */
        if ((entry.st_value > range->last) | (entry.st_value + entry.st_size <= range->first))
            continue;
        struct vs_symbol symbol = vs_symtab_symbol(table, i);
        if (symbol.kind != VS_SYMBOL_VARIABLE)
            continue;
        narrow(range, address, symbol.start);
        narrow(range, address, symbol.start + symbol.size);
        if (address - symbol.start < symbol.size && *symbol.name && is_better(&symbol, &best))
            best = symbol;
    }
    return best;
}

static struct vs_variable_range range_around(struct vs_symbolizer *symbolizer, struct vs_object *object,
                                             uint64_t address)
{
    struct vs_variable_range range = {.last = UINT64_MAX};
    VS_SYMBOLS_STEP(step, symbolizer, object);
    for (enum vs_symtab_source source = 0; !step.banned && !range.name && source < VS_SYMTAB_SOURCES; source++) {
        struct vs_symtab table = vs_object_symtab(symbolizer, object, source);
        struct vs_symbol symbol = search_table(&table, address, &range);
        struct vs_name_buffer name;
        vs_demangle_plainly(symbol.name ?: "", &name); /* a lock's name is part of a fingerprint */
        range.name = symbol.name ? vs_arena_strdup(symbolizer->arena, name.text) : NULL;
        range.start = symbol.start;
    }
    return range;
}

static const struct vs_variable_range *find_range(struct vs_symbolizer *symbolizer, struct vs_object *object,
                                                  uint64_t address)
{
    VS_EACH (range, &object->variable_ranges)
        if (range->first <= address && address <= range->last)
            return range;
    VS_PUSH(&object->variable_ranges, range_around(symbolizer, object, address));
    return &object->variable_ranges.items[object->variable_ranges.count - 1];
}

const char *vs_symbolizer_variable(struct vs_symbolizer *symbolizer, struct vs_address_space *space, uint64_t address)
{
    const struct vs_loaded_module *loaded = vs_space_module(space, address);
    struct vs_object *object = loaded ? vs_binding_of(symbolizer, space, loaded)->object : NULL;
    if (!object)
        return NULL;
    const struct vs_variable_range *range = find_range(symbolizer, object, address - loaded->bias);
    uint64_t offset = address - loaded->bias - range->start;
    return range->name && offset ? vs_arena_format(symbolizer->arena, "%s+0x%" PRIx64, range->name, offset)
                                 : range->name;
}

uint64_t vs_symbolizer_find_variable(struct vs_symbolizer *symbolizer, struct vs_address_space *space,
                                     const struct vs_loaded_module *loaded, const char *name)
{
    struct vs_object *object = vs_binding_of(symbolizer, space, loaded)->object;
    if (!object)
        return 0;
    VS_SYMBOLS_STEP(step, symbolizer, object);
    for (enum vs_symtab_source source = 0; !step.banned && source < VS_SYMTAB_SOURCES; source++) {
        struct vs_symtab table = vs_object_symtab(symbolizer, object, source);
        for (size_t i = 0; i < table.count; i++) {
            if (ELF64_ST_TYPE(vs_symtab_entry(&table, i).st_info) == STT_FUNC)
                continue;
            struct vs_symbol symbol = vs_symtab_symbol(&table, i);
            if (symbol.kind == VS_SYMBOL_VARIABLE && !strcmp(symbol.name, name))
                return symbol.start + loaded->bias;
        }
    }
    return 0;
}
