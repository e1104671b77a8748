/* Go's own table is complete and needs no unpacking, so it is preferred to symbols and DWARF. */
#include "spelling.h"
#include "symbolizer.h"
#include "vstack/gopcln.h"

static void add_calls(const struct vs_go_calls *calls, struct vs_place *outer, struct vs_arena *arena)
{
    const struct vs_place *inner = NULL;
    for (size_t i = 0; i < calls->count; i++) {
        const struct vs_go_call *call = &calls->items[i];
        struct vs_place *place = outer;
        if (i + 1 < calls->count) {
            place = VS_NEW(arena, struct vs_place);
            *place = (struct vs_place){.module = outer->module, .offset = outer->offset, .inlined = true};
            place->function = vs_arena_strndup(arena, call->function, VS_NAME_LIMIT);
        }
        place->file = call->file ? vs_arena_strndup(arena, call->file, VS_NAME_LIMIT) : NULL;
        place->line = call->line;
        VS_PUBLISH();
        place->inner = inner;
        inner = place;
    }
}

void vs_go_describe(const struct vs_module *module, vs_queries *queries, bool with_source, struct vs_arena *arena)
{
    size_t kept = 0;
    VS_EACH (query, queries) {
        struct vs_go_calls calls;
        if (!vs_go_calls_at(module, query->address, &calls))
            queries->items[kept++] = *query;
        else if (with_source)
            add_calls(&calls, query->place, arena);
        else
            query->place->function = vs_arena_strndup(arena, calls.items[calls.count - 1].function, VS_NAME_LIMIT);
    }
    queries->count = kept;
}
