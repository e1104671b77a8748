/* Names data, such as locks. Questions come by the thousand but are about few variables, so each pass over a table
 * notes the whole stretch of addresses for which its answer holds. */
#include "symbolizer.h"

#include <inttypes.h>

static void narrow(struct vs_stretch *stretch, uint64_t address, uint64_t boundary)
{
    if (boundary <= address)
        stretch->first = VS_MAX(stretch->first, boundary);
    else
        stretch->last = VS_MIN(stretch->last, boundary - 1);
}

/* Of variables that overlap, the outermost is meant. */
static bool is_better(const struct vs_symbol *symbol, const struct vs_symbol *best)
{
    return symbol->size != best->size ? symbol->size > best->size : vs_symbol_compare_aliases(symbol, best) < 0;
}

static struct vs_symbol search_table(const struct vs_table *table, uint64_t address, struct vs_stretch *stretch)
{
    struct vs_symbol best = {0};
    for (size_t i = 0; i < table->count; i++) {
        Elf64_Sym entry = vs_table_entry(table, i);
        /* A symbol wholly outside the stretch can neither cover the address nor narrow it. */
        if ((entry.st_value > stretch->last) | (entry.st_value + entry.st_size <= stretch->first))
            continue;
        struct vs_symbol symbol = vs_table_symbol(table, i);
        if (symbol.kind != VS_SYMBOL_VARIABLE)
            continue;
        narrow(stretch, address, symbol.start);
        narrow(stretch, address, symbol.start + symbol.size);
        if (address - symbol.start < symbol.size && *symbol.name && is_better(&symbol, &best))
            best = symbol;
    }
    return best;
}

static struct vs_stretch stretch_around(struct vs_symbolizer *symbolizer, struct vs_object *object, uint64_t address)
{
    struct vs_stretch stretch = {.last = UINT64_MAX};
    VS_SYMBOLS_STEP(step, symbolizer, object);
    for (enum vs_table_source source = 0; !step.banned && !stretch.name && source < VS_TABLE_SOURCES; source++) {
        struct vs_table table = vs_object_table(symbolizer, object, source);
        struct vs_symbol symbol = search_table(&table, address, &stretch);
        stretch.name = symbol.name ? vs_spell_into(symbolizer->arena, symbol.name) : NULL;
        stretch.start = symbol.start;
    }
    return stretch;
}

static const struct vs_stretch *find_stretch(struct vs_symbolizer *symbolizer, struct vs_object *object,
                                             uint64_t address)
{
    VS_EACH (stretch, &object->stretches)
        if (stretch->first <= address && address <= stretch->last)
            return stretch;
    VS_PUSH(&object->stretches, stretch_around(symbolizer, object, address));
    return &object->stretches.items[object->stretches.count - 1];
}

const char *vs_symbolizer_variable(struct vs_symbolizer *symbolizer, struct vs_space *space, uint64_t address)
{
    const struct vs_loaded *loaded = vs_space_module(space, address);
    struct vs_object *object = loaded ? vs_binding_of(symbolizer, space, loaded)->object : NULL;
    if (!object)
        return NULL;
    const struct vs_stretch *stretch = find_stretch(symbolizer, object, address - loaded->bias);
    uint64_t offset = address - loaded->bias - stretch->start;
    return stretch->name && offset ? vs_arena_format(symbolizer->arena, "%s+0x%" PRIx64, stretch->name, offset)
                                   : stretch->name;
}
