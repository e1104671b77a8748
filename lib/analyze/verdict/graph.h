/* A directed graph in which a node waits for any one of its successors, or for all of them. Nothing here recurses or is
 * quadratic. */
#pragma once

#include "vstack/base/base.h"

struct vs_edge {
    uint32_t from, to;
};
typedef VS_VEC(struct vs_edge) vs_edges;

/* The neighbours of node N are nodes[start[N]] up to nodes[start[N + 1]]. */
struct vs_adjacency {
    uint32_t *start, *nodes;
};
#define VS_NEIGHBOURS(other, adjacency, node) \
    for (const uint32_t *other = (adjacency)->nodes + (adjacency)->start[node]; \
         other < (adjacency)->nodes + (adjacency)->start[(node) + 1]; other++)

struct vs_graph {
    struct vs_arena *arena; /* holds the graph and all answers about it */
    uint32_t count;
    struct vs_adjacency out, in;
    const bool *needs_all; /* of each node; NULL if none does */
};

struct vs_graph vs_graph_new(struct vs_arena *arena, uint32_t count, const vs_edges *edges);

/* Gives the nodes of each cycle a number from 1 to `*count`, and all others 0. Cycles that meet count as one. */
uint32_t *vs_graph_cycles(const struct vs_graph *graph, uint32_t *count);
/* Whether each node can go on: it waits for nobody, or those that it needs can. One whose `label` is set cannot. */
bool *vs_graph_escapes(const struct vs_graph *graph, const uint32_t *label);
/* Hands labels on to the nodes that wait for labelled ones and do not escape; each gets that of the nearest. */
void vs_graph_spread(const struct vs_graph *graph, uint32_t *label);
