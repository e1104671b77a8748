/* Addresses that wait for an answer. Every table is read once, against a sorted list of them. */
#pragma once

#include "vstack/model/snapshot.h"

struct vs_query {
    uint64_t address; /* link-time in a module; of a return address, the call's last byte */
    struct vs_location *location;
};
typedef VS_VEC(struct vs_query) vs_queries;

void vs_queries_sort(vs_queries *queries);
/* Keeps those whose location has no function. */
void vs_queries_drop_named(vs_queries *queries);

/* A function, and the line that it is at. */
struct vs_source_call {
    const char *function, *file;
    uint32_t line;
};
/* `calls` run from the innermost inlined one to the location's own function, which keeps any name that it has. */
void vs_location_set_calls(struct vs_location *location, const struct vs_source_call *calls, size_t count,
                           struct vs_arena *arena);

/* The index of the first query at or above `address`, or the count. Symbols come in no order, so this is written to
 * have no branch that could be mispredicted. */
static inline size_t vs_queries_from(const vs_queries *queries, uint64_t address)
{
    size_t low = 0, left = queries->count;
    for (; left > 1; left -= left / 2)
        low += queries->items[low + left / 2 - 1].address < address ? left / 2 : 0;
    return low + (left && queries->items[low].address < address);
}

/* Loops over the indexes of the queries in `size` bytes from `start`. */
#define VS_QUERIES_IN(index, queries, start, size) \
    for (size_t index = vs_queries_from(queries, start); \
         (index) < (queries)->count && (queries)->items[index].address - (start) < (size); (index)++)
