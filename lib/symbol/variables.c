/* Names data, such as locks. Questions come one at a time and by the thousand, so here an index pays. */
#include "symbolizer.h"

#include <inttypes.h>

static int by_start(const void *a, const void *b)
{
    const struct vs_symbol *first = &((const struct vs_variable *)a)->symbol;
    const struct vs_symbol *second = &((const struct vs_variable *)b)->symbol;
    if (first->start != second->start)
        return VS_COMPARE(first->start, second->start);
    return first->size != second->size ? VS_COMPARE(second->size, first->size)
                                       : vs_symbol_compare_aliases(first, second);
}

/* Of variables that overlap, only the outermost stays. */
static void drop_overlaps(struct vs_object *object)
{
    size_t kept = 0;
    VS_EACH (variable, &object->variables) {
        const struct vs_symbol *last = kept ? &object->variables.items[kept - 1].symbol : NULL;
        if (!last || variable->symbol.start - last->start >= last->size)
            object->variables.items[kept++] = *variable;
    }
    object->variables.count = kept;
}

static void index_variables(struct vs_symbolizer *symbolizer, struct vs_object *object)
{
    object->indexed_variables = true;
    VS_SYMBOLS_STEP(step, symbolizer, object);
    for (enum vs_table_source source = 0; !step.banned && source < VS_TABLE_SOURCES; source++) {
        struct vs_table table = vs_object_table(symbolizer, object, source);
        for (size_t i = 0; i < table.count; i++) {
            struct vs_symbol symbol = vs_table_symbol(&table, i);
            if (symbol.kind == VS_SYMBOL_VARIABLE && symbol.size)
                VS_PUSH(&object->variables, (struct vs_variable){.symbol = symbol});
        }
        if (table.count && source != VS_TABLE_DYNAMIC)
            break;
    }
    VS_SORT(&object->variables, by_start);
    drop_overlaps(object);
}

static int covers(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct vs_symbol *symbol = &((const struct vs_variable *)item)->symbol;
    return address < symbol->start ? -1 : address - symbol->start >= symbol->size;
}

const char *vs_symbolizer_variable(struct vs_symbolizer *symbolizer, struct vs_space *space, uint64_t address)
{
    const struct vs_loaded *loaded = vs_space_module(space, address);
    struct vs_object *object = loaded ? vs_binding_of(symbolizer, space, loaded)->object : NULL;
    if (!object)
        return NULL;
    if (!object->indexed_variables)
        index_variables(symbolizer, object);
    if (!object->variables.count)
        return NULL;

    address -= loaded->bias;
    struct vs_variable *variable =
        bsearch(&address, object->variables.items, object->variables.count, sizeof *variable, covers);
    if (!variable || !*variable->symbol.name)
        return NULL;
    if (!variable->spelled) {
        VS_SYMBOLS_STEP(step, symbolizer, object);
        variable->spelled = vs_spell_into(symbolizer->arena, variable->symbol.name);
    }
    uint64_t offset = address - variable->symbol.start;
    return offset ? vs_arena_format(symbolizer->arena, "%s+0x%" PRIx64, variable->spelled, offset) : variable->spelled;
}
