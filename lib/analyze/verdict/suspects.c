/* Suspects in findings. They are no edges of the wait-for graph, so no proof can rest on one. */
#include "verdict.h"

#include <stdlib.h>

/* Only the likeliest is followed: a cycle through a second guess is not worth an alarm. */
static uint32_t first_suspect(const struct vs_verdict *verdict, uint32_t node)
{
    const struct vs_wait *wait = vs_verdict_wait(verdict, node);
    if (!wait || wait->owners.count || !wait->suspects.count || wait->idle)
        return VS_NODE_OUTSIDE;
    return vs_verdict_find(verdict, wait->suspects.items[0].id);
}

static bool has_suspects(const struct vs_verdict *verdict)
{
    for (uint32_t node = 0; node < verdict->nodes.count; node++)
        if (first_suspect(verdict, node))
            return true;
    return false;
}

/* The wait-for graph as it would be if each first suspect were the owner. */
static struct vs_graph graph_with_suspects(const struct vs_verdict *verdict)
{
    vs_edges edges = {0};
    for (uint32_t node = 0; node < verdict->nodes.count; node++) {
        VS_NEIGHBOURS (owner, &verdict->graph.out, node)
            VS_PUSH(&edges, (struct vs_edge){node, *owner});
        if (first_suspect(verdict, node))
            VS_PUSH(&edges, (struct vs_edge){node, first_suspect(verdict, node)});
    }
    struct vs_graph graph = vs_graph_new(verdict->scratch, verdict->graph.count, &edges);
    graph.needs_all = verdict->graph.needs_all;
    free(edges.items);
    return graph;
}

/* The cycles that pass through a suspect and have no way out, each with its threads as culprits. */
static vs_finding_groups find_cycles(const struct vs_verdict *verdict, const struct vs_graph *graph)
{
    uint32_t count, *number = vs_graph_cycles(graph, &count);
    struct cycle {
        vs_nodes threads;
        bool has_suspect, leaks;
    } *cycles = vs_arena_alloc(verdict->scratch, count + 1, sizeof *cycles);
    for (uint32_t node = 0; node < graph->count; node++) {
        if (!number[node])
            continue;
        struct cycle *cycle = &cycles[number[node] - 1];
        cycle->has_suspect |= first_suspect(verdict, node) != VS_NODE_OUTSIDE;
        VS_NEIGHBOURS (owner, &graph->out, node)
            cycle->leaks |= number[*owner] != number[node];
        if (verdict->nodes.items[node].thread)
            VS_APPEND(verdict->scratch, &cycle->threads, node);
    }
    vs_finding_groups groups = {0};
    for (const struct cycle *cycle = cycles; cycle < cycles + count; cycle++)
        if (cycle->has_suspect && !cycle->leaks)
            VS_APPEND(verdict->scratch, &groups, (struct vs_finding_threads){.culprits = cycle->threads});
    return groups;
}

void vs_list_suspected_cycles(const struct vs_verdict *verdict, vs_thread_list *threads)
{
    if (!has_suspects(verdict))
        return;
    struct vs_graph graph = graph_with_suspects(verdict);
    vs_finding_groups cycles = find_cycles(verdict, &graph);
    VS_EACH (cycle, &cycles)
        VS_EACH (node, &cycle->culprits)
            VS_PUSH(threads, verdict->nodes.items[*node].thread);
}

/* A lock that is merely contended can show such a cycle for an instant, so --min-age applies as to a pile-up. */
static bool stands(const struct vs_verdict *verdict, const vs_nodes *cycle)
{
    VS_EACH (node, cycle)
        if (!verdict->nodes.items[*node].thread->unmoved || verdict->blocked_forever[*node])
            return false;
    return !verdict->min_age_ms || vs_verdict_age(verdict, cycle) >= verdict->min_age_ms;
}

static void report_cycle(struct vs_verdict *verdict, const struct vs_finding_threads *involved)
{
    size_t size = involved->culprits.count;
    const char *behind = vs_describe_behind(verdict, involved);
    struct vs_finding finding = {
        .kind = VS_FINDING_DEADLOCK,
        .summary = size == 1 ? VS_SENTENCE(verdict, "1 thread probably waits for itself%s", behind)
                             : VS_SENTENCE(verdict, "%zu threads probably in a cycle%s", size, behind),
        .evidence = "nothing in the cycle ran meanwhile, but a lock in it records no owner, so its holder is a guess",
        .advice = VS_SENTENCE(verdict, "dump again in a while; if the same threads still wait, restart %s",
                              vs_describe_process(verdict, involved->culprits.items[0])),
        .fingerprint = vs_fingerprint(verdict, VS_FINDING_DEADLOCK, vs_hash_sites(verdict, &involved->culprits)),
        .age_ms = vs_verdict_age(verdict, &involved->culprits),
    };
    VS_EACH (node, &involved->culprits)
        if (first_suspect(verdict, *node)) {
            const struct vs_suspect *suspect = vs_verdict_wait(verdict, *node)->suspects.items;
            vs_suspects_add(verdict->snapshot->arena, &finding.suspects, suspect->id, suspect->why);
        }
    vs_prove_if_stranded(verdict, involved->culprits.items[0], &finding);
    vs_verdict_report(verdict, involved, finding);
}

void vs_find_suspected_deadlocks(struct vs_verdict *verdict)
{
    if (!has_suspects(verdict))
        return;
    struct vs_verdict assumed = *verdict;
    assumed.graph = graph_with_suspects(verdict);
    vs_finding_groups cycles = find_cycles(verdict, &assumed.graph), standing = {0};
    VS_EACH (cycle, &cycles)
        if (stands(verdict, &cycle->culprits))
            VS_APPEND(verdict->scratch, &standing, *cycle);
    vs_finding_groups_block_forever(&assumed, &standing);
    VS_EACH (cycle, &standing)
        report_cycle(verdict, cycle);
}
