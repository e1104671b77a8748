/* Go's own table is complete and needs no unpacking, so it is preferred to symbols and DWARF. */
#include "symbolizer.h"
#include "vstack/module/pclntab.h"

static void add_calls(const struct vs_go_calls *found, struct vs_location *location, struct vs_arena *arena)
{
    struct vs_source_call calls[VS_COUNT(found->items)];
    for (size_t i = 0; i < found->count; i++) {
        const struct vs_go_call *call = &found->items[i];
        calls[i] =
            (struct vs_source_call){vs_arena_strndup(arena, call->function, VS_NAME_LIMIT),
                                    call->file ? vs_arena_strndup(arena, call->file, VS_NAME_LIMIT) : NULL, call->line};
    }
    vs_location_set_calls(location, calls, found->count, arena);
}

void vs_go_describe(const struct vs_module *module, vs_queries *queries, bool with_source,
                    const struct vs_symbolizer *symbolizer)
{
    struct vs_arena *arena = symbolizer->arena;
    size_t kept = 0;
    VS_EACH (query, queries) {
        struct vs_go_calls calls;
        if (!vs_go_calls_at(module, query->address, &calls)) {
            queries->items[kept++] = *query;
            continue;
        }
        query->location->language = symbolizer->options.native ? VS_LANGUAGE_NATIVE : VS_LANGUAGE_GO;
        if (with_source)
            add_calls(&calls, query->location, arena);
        else
            query->location->function = vs_arena_strndup(arena, calls.items[calls.count - 1].function, VS_NAME_LIMIT);
    }
    queries->count = kept;
}
