#include "query.h"

static int by_address(const void *a, const void *b)
{
    return VS_COMPARE(((const struct vs_query *)a)->address, ((const struct vs_query *)b)->address);
}

void vs_queries_sort(vs_queries *queries)
{
    VS_SORT(queries, by_address);
}

void vs_queries_drop_named(vs_queries *queries)
{
    size_t kept = 0;
    VS_EACH (query, queries)
        if (!query->place->function)
            queries->items[kept++] = *query;
    queries->count = kept;
}

void vs_place_set_calls(struct vs_place *place, const struct vs_source_call *calls, size_t count,
                        struct vs_arena *arena)
{
    const struct vs_place *inner = NULL;
    for (size_t i = 0; i < count; i++) {
        struct vs_place *next = place;
        if (i + 1 < count) {
            next = VS_NEW(arena, struct vs_place);
            *next = (struct vs_place){.module = place->module, .offset = place->offset, .inlined = true};
        }
        VS_PUBLISH();
        next->function = next->function ? next->function : calls[i].function;
        next->file = calls[i].file;
        next->line = calls[i].line;
        next->inner = inner;
        inner = next;
    }
}
