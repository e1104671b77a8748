/* Assembly often lacks .size. Such a symbol names what its unwind entry covers, or else the code that it runs into. */
#include "symbol/symbolizer.h"

enum {
    LONGEST_FUNCTION = 16 << 10
};

/* Of those at one address, the best comes last. */
static int by_start(const void *a, const void *b)
{
    const struct vs_symbol *first = a, *second = b;
    int order = VS_COMPARE(first->start, second->start);
    order = order ?: VS_COMPARE(first->kind == VS_SYMBOL_FUNCTION, second->kind == VS_SYMBOL_FUNCTION);
    return order ?: vs_symbol_compare_aliases(second, first);
}

/* Whether the code at `start` can get to `address` by direct jumps and branches that stay close. */
static bool runs_into(const struct vs_module *module, uint64_t start, uint64_t address)
{
    if (address - start >= LONGEST_FUNCTION)
        return false;
    bool seen[LONGEST_FUNCTION] = {0}, found = false;
    VS_VEC(uint64_t) pending = {0};
    VS_PUSH(&pending, start);
    while (pending.count && !found) {
        uint64_t at = pending.items[--pending.count];
        struct vs_instruction next;
        if (at - start >= LONGEST_FUNCTION || seen[at - start] || !vs_module_decode(module, at, &next))
            continue;
        seen[at - start] = true;
        found = address - at < next.length;
        if (next.target && (next.flow == VS_FLOW_BRANCH || next.flow == VS_FLOW_JUMP))
            VS_PUSH(&pending, next.target);
        if (next.flow == VS_FLOW_NEXT || next.flow == VS_FLOW_CALL || next.flow == VS_FLOW_BRANCH)
            VS_PUSH(&pending, at + next.length);
    }
    free(pending.items);
    return found;
}

/* `below` symbols start at or below the address. */
static const struct vs_symbol *symbol_for(struct vs_object *object, const struct vs_symbol *symbols, size_t below,
                                          uint64_t address)
{
    struct vs_code_range entry = vs_object_function(object, address);
    const struct vs_symbol *nearest = &symbols[below - 1];
    /* Where only exported symbols are left, a function without one may follow a call that never returns. */
    if (!entry.size)
        return object->has_symbols && runs_into(object->module, nearest->start, address) ? nearest : NULL;
    while (nearest > symbols && nearest->start > entry.start && nearest->kind == VS_SYMBOL_LABEL)
        nearest--;
    if (nearest->start > entry.start)
        return runs_into(object->module, nearest->start, address) ? nearest : NULL;
    return nearest->start == entry.start ? nearest : NULL;
}

void vs_unsized_name(struct vs_object *object, vs_symbols *unsized, struct vs_arena *arena)
{
    if (!object->to_name.count)
        return;
    VS_SORT(unsized, by_start);
    size_t below = 0;
    VS_EACH (query, &object->to_name) {
        while (below < unsized->count && unsized->items[below].start <= query->address)
            below++;
        const struct vs_symbol *symbol = below ? symbol_for(object, unsized->items, below, query->address) : NULL;
        if (!symbol)
            continue;
        query->location->fingerprint_name = "";
        query->location->function = vs_demangle_into(arena, symbol->name);
    }
    vs_queries_drop_named(&object->to_name);
}
