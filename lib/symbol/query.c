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
