/* Cycles and reachability in a directed graph. */
#include "graph.h"

static uint32_t *numbers(const struct vs_graph *graph)
{
    return vs_arena_alloc(graph->arena, (size_t)graph->count + 2, sizeof(uint32_t));
}

static struct vs_adjacency sort_edges(const struct vs_graph *graph, const vs_edges *edges, bool backward)
{
    struct vs_adjacency sorted = {numbers(graph), vs_arena_alloc(graph->arena, edges->count + 1, sizeof(uint32_t))};
    /* Counted two places on, so that filling the lists moves each start to where it belongs. */
    VS_EACH (edge, edges)
        sorted.start[(backward ? edge->to : edge->from) + 2]++;
    for (uint32_t node = 0; node < graph->count; node++)
        sorted.start[node + 2] += sorted.start[node + 1];
    VS_EACH (edge, edges)
        sorted.nodes[sorted.start[(backward ? edge->to : edge->from) + 1]++] = backward ? edge->from : edge->to;
    return sorted;
}

struct vs_graph vs_graph_new(struct vs_arena *arena, uint32_t count, const vs_edges *edges)
{
    struct vs_graph graph = {.arena = arena, .count = count};
    graph.out = sort_edges(&graph, edges, false);
    graph.in = sort_edges(&graph, edges, true);
    return graph;
}

/* The nodes in the order in which a depth-first search is done with them. */
static uint32_t *finishing_order(const struct vs_graph *graph)
{
    uint32_t *order = numbers(graph), *path = numbers(graph), *edges_taken = numbers(graph), done = 0;
    bool *seen = vs_arena_alloc(graph->arena, (size_t)graph->count + 1, sizeof *seen);
    for (uint32_t root = 0; root < graph->count; root++) {
        uint32_t depth = 0;
        if (!seen[root])
            path[depth++] = root;
        while (depth) {
            uint32_t node = path[depth - 1], edge = graph->out.start[node] + edges_taken[node]++;
            seen[node] = true;
            if (edge == graph->out.start[node + 1])
                order[done++] = path[--depth];
            else if (!seen[graph->out.nodes[edge]])
                path[depth++] = graph->out.nodes[edge];
        }
    }
    return order;
}

/* Kosaraju's algorithm: in reverse finishing order, what is left of a node's ancestors is its component. */
uint32_t *vs_graph_cycles(const struct vs_graph *graph, uint32_t *count)
{
    uint32_t *order = finishing_order(graph), *cycle = numbers(graph), *members = numbers(graph);
    bool *taken = vs_arena_alloc(graph->arena, (size_t)graph->count + 1, sizeof *taken);
    *count = 0;
    for (uint32_t i = graph->count; i--;) {
        uint32_t root = order[i], size = 0;
        if (taken[root])
            continue;
        taken[root] = true;
        members[size++] = root;
        bool loops = false;
        for (uint32_t next = 0; next < size; next++)
            VS_NEIGHBOURS (waiter, &graph->in, members[next]) {
                loops |= *waiter == root;
                if (!taken[*waiter])
                    members[size++] = *waiter;
                taken[*waiter] = true;
            }
        *count += loops;
        while (loops && size)
            cycle[members[--size]] = *count;
    }
    return cycle;
}

static uint32_t successors_needed(const struct vs_graph *graph, uint32_t node)
{
    return graph->needs_all && graph->needs_all[node] ? graph->out.start[node + 1] - graph->out.start[node] : 1;
}

bool *vs_graph_escapes(const struct vs_graph *graph, const uint32_t *label)
{
    bool *escapes = vs_arena_alloc(graph->arena, (size_t)graph->count + 1, sizeof *escapes);
    uint32_t *queue = numbers(graph), *escaped = numbers(graph), size = 0;
    for (uint32_t node = 0; node < graph->count; node++)
        if (!label[node] && graph->out.start[node] == graph->out.start[node + 1]) {
            escapes[node] = true;
            queue[size++] = node;
        }
    for (uint32_t next = 0; next < size; next++)
        VS_NEIGHBOURS (waiter, &graph->in, queue[next])
            if (!label[*waiter] && !escapes[*waiter] && ++escaped[*waiter] == successors_needed(graph, *waiter)) {
                escapes[*waiter] = true;
                queue[size++] = *waiter;
            }
    return escapes;
}

void vs_graph_spread(const struct vs_graph *graph, uint32_t *label)
{
    const bool *escapes = vs_graph_escapes(graph, label);
    uint32_t *queue = numbers(graph), size = 0;
    for (uint32_t node = 0; node < graph->count; node++)
        if (label[node])
            queue[size++] = node;
    for (uint32_t next = 0; next < size; next++)
        VS_NEIGHBOURS (waiter, &graph->in, queue[next])
            if (!label[*waiter] && !escapes[*waiter]) {
                label[*waiter] = label[queue[next]];
                queue[size++] = *waiter;
            }
}
