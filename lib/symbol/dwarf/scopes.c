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
static size_t consider(struct search *search, struct vs_die_cursor *dies, size_t outer)
{
    struct vs_die die;
    vs_dies_read(dies, &die);
    search->outer = outer;
    search->claimed = 0;
    vs_die_ranges(dies->unit, &die, claim, search);
    if (!search->claimed)
        return 0;
    if (!outer)
        search->homeless -= search->claimed;
    struct vs_line call = {die.call_file.number, .number = die.call_file.form ? (uint32_t)die.call_line.number : 0};
    VS_PUSH(search->scopes, (struct vs_scope){dies->at, call, outer});
    return search->scopes->count;
}

/* No subtree is passed over: the code of a lambda or a nested function is described inside another function. */
void vs_scopes_find(struct vs_reference from, const vs_queries *queries, vs_scopes *scopes, size_t *innermost)
{
    struct search search = {.queries = queries, .scopes = scopes, .homeless = queries->count};
    search.innermost = innermost;
    for (struct vs_die_cursor dies = vs_dies_from(from.unit, from.at); vs_dies_next(&dies);) {
        while (search.open.count && search.open.items[search.open.count - 1].depth >= dies.depth)
            search.open.count--;
        if (!search.homeless && !search.open.count)
            break;
        bool is_function = dies.abbrev.tag == DW_TAG_subprogram;
        bool is_call = dies.abbrev.tag == DW_TAG_inlined_subroutine;
        size_t outer = is_call && search.open.count ? search.open.items[search.open.count - 1].number : 0, number = 0;
        if (dies.abbrev.has_code && (is_function || outer))
            number = consider(&search, &dies, outer);
        else
            vs_dies_skip(&dies);
        if ((is_function || is_call) && dies.abbrev.has_children)
            VS_PUSH(&search.open, (struct open_scope){dies.depth, number});
    }
    free(search.open.items);
}
