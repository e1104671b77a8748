/* Finds the function and the inlined calls around each query, in one pass over a unit. */
#include "internal.h"

/* A function or an inlined call whose children are being read. */
struct open_scope {
    int64_t depth;
    size_t number; /* 0 if it holds no query */
};

struct search {
    const vs_queries *queries;
    vs_scopes *scopes;
    size_t *innermost;
    size_t outer, claimed; /* of the entry in hand */
    size_t homeless;       /* queries whose function has not come yet */
    VS_VEC(struct open_scope) open;
};

static void claim(void *context, uint64_t start, uint64_t size)
{
    struct search *search = context;
    VS_QUERIES_IN(i, search->queries, start, size)
    {
        if (search->innermost[i] == search->outer) {
            search->innermost[i] = search->scopes->count + 1;
            search->claimed++;
        }
    }
}

/* Returns the entry's number as a scope, or 0. */
static size_t consider(struct search *search, struct vs_entries *entries, size_t outer)
{
    struct vs_entry entry;
    vs_entries_read(entries, &entry);
    search->outer = outer;
    search->claimed = 0;
    vs_entry_ranges(entries->unit, &entry, claim, search);
    if (!search->claimed)
        return 0;
    if (!outer)
        search->homeless -= search->claimed;
    struct vs_line call = {entry.call_file.number, entry.call_file.form ? (uint32_t)entry.call_line.number : 0};
    VS_PUSH(search->scopes, (struct vs_scope){entries->at, call, outer});
    return search->scopes->count;
}

/* No subtree is passed over: the code of a lambda or a nested function is described inside another function. */
void vs_scopes_find(struct vs_unit *unit, const vs_queries *queries, vs_scopes *scopes, size_t *innermost)
{
    struct search search = {.queries = queries, .scopes = scopes, .homeless = queries->count};
    search.innermost = innermost;
    for (struct vs_entries entries = vs_entries_from(unit, unit->first_at); vs_entries_next(&entries);) {
        while (search.open.count && search.open.items[search.open.count - 1].depth >= entries.depth)
            search.open.count--;
        if (!search.homeless && !search.open.count)
            break;
        bool is_function = entries.shape.tag == DW_TAG_subprogram;
        bool is_call = entries.shape.tag == DW_TAG_inlined_subroutine;
        size_t outer = is_call && search.open.count ? search.open.items[search.open.count - 1].number : 0, number = 0;
        if (entries.shape.has_code && (is_function || outer))
            number = consider(&search, &entries, outer);
        else
            vs_entries_skip(&entries);
        if ((is_function || is_call) && entries.shape.has_children)
            VS_PUSH(&search.open, (struct open_scope){entries.depth, number});
    }
    free(search.open.items);
}
