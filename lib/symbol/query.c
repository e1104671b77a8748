/* Sorts queries, and fills in their locations. */
#include "query.h"

#include "demangle.h"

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
        if (!query->location->function)
            queries->items[kept++] = *query;
    queries->count = kept;
}

void vs_location_set_calls(struct vs_location *location, const struct vs_source_call *calls, size_t count,
                           struct vs_arena *arena)
{
    const struct vs_location *inner = NULL;
    for (size_t i = 0; i < count; i++) {
        struct vs_location *next = location;
        if (i + 1 < count) {
            next = VS_NEW(arena, struct vs_location);
            *next = (struct vs_location){.module = location->module, .offset = location->offset, .inlined = true};
            next->language = location->language;
        }
        VS_PUBLISH();
        if (calls[i].function && next->function && vs_is_mangled(next->function)) {
            next->fingerprint_name = next->fingerprint_name ?: next->function;
            next->function = calls[i].function;
        }
        next->function = next->function ? next->function : calls[i].function;
        next->file = calls[i].file;
        next->line = calls[i].line;
        next->inner = inner;
        inner = next;
    }
}
