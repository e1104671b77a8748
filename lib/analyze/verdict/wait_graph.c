/* From a snapshot to its wait-for graph. */
#include "verdict.h"

#include <stdlib.h>

uint32_t vs_verdict_find(const struct vs_verdict *verdict, struct vs_id id)
{
    size_t number = vs_index_find(&verdict->ids, &id, sizeof id);
    return number < verdict->id_nodes.count ? verdict->id_nodes.items[number] : VS_NODE_OUTSIDE;
}

struct vs_id vs_verdict_id(const struct vs_verdict *verdict, uint32_t node)
{
    const struct vs_node *it = &verdict->nodes.items[node];
    return (struct vs_id){it->process->pid, it->thread ? it->thread->tid : 0};
}

const struct vs_wait *vs_verdict_wait(const struct vs_verdict *verdict, uint32_t node)
{
    const struct vs_thread *thread = verdict->nodes.items[node].thread;
    return thread ? thread->wait : NULL;
}

uint32_t *vs_verdict_numbers(const struct vs_verdict *verdict)
{
    return vs_arena_alloc(verdict->scratch, verdict->nodes.count, sizeof(uint32_t));
}

static uint32_t add_node(struct vs_verdict *verdict, const struct vs_process *process, struct vs_thread *thread)
{
    uint32_t node = (uint32_t)verdict->nodes.count;
    VS_PUSH(&verdict->nodes, (struct vs_node){.process = process, .thread = thread});
    struct vs_id id = vs_verdict_id(verdict, node);
    /* Two cores may hold the same IDs. The first keeps them, so that no cycle runs through both. */
    if (vs_index_bytes(&verdict->ids, &id, sizeof id) == verdict->id_nodes.count)
        VS_PUSH(&verdict->id_nodes, node);
    return node;
}

static void add_process(struct vs_verdict *verdict, const struct vs_process *process, vs_edges *edges)
{
    uint32_t whole = add_node(verdict, process, NULL);
    VS_EACH (thread, &process->threads)
        if (!vs_thread_is_dead(thread))
            VS_PUSH(edges, (struct vs_edge){whole, add_node(verdict, process, thread)});
    if (process->thread_count > (int64_t)process->threads.count)
        VS_PUSH(edges, (struct vs_edge){whole, VS_NODE_OUTSIDE});
}

/* A process that keeps both ends of its input open, for a signal handler or a later writer to use, is merely idle. */
static bool listens_to_itself(const struct vs_wait *wait, const struct vs_process *process)
{
    return wait->doubt && vs_wait_is_for_input(wait) && wait->owners.count == 1 &&
           wait->owners.items[0].pid == process->pid;
}

/*
 * A thread's wait for itself or its own process counts for less than that for another (see deadlocks.c), so it needs an
 * edge of its own. It is enough to keep one such owner out of the set: two that wait for each other are a cycle anyway.
 */
static void add_owner_set(struct vs_verdict *verdict, const vs_ids *owners, const vs_nodes *waiters, vs_edges *edges)
{
    VS_CLEANUP(vs_index_free) struct vs_index waiting = {0}, members = {0};
    VS_EACH (waiter, waiters) {
        struct vs_id id = vs_verdict_id(verdict, *waiter);
        vs_index_bytes(&waiting, &id, sizeof id);
        vs_index_bytes(&waiting, &(struct vs_id){id.pid, 0}, sizeof id);
    }
    uint32_t node = (uint32_t)verdict->nodes.count, kept_out = VS_NODE_OUTSIDE;
    bool needs_all = vs_verdict_wait(verdict, waiters->items[0])->needs_all;
    VS_PUSH(&verdict->nodes, (struct vs_node){.set_size = owners->count, .needs_all = needs_all});
    VS_EACH (id, owners) {
        uint32_t owner = vs_verdict_find(verdict, *id);
        vs_index_bytes(&members, id, sizeof *id);
        if (!kept_out && vs_index_has(&waiting, id, sizeof *id))
            kept_out = owner;
        if (!owner || owner != kept_out)
            VS_PUSH(edges, (struct vs_edge){node, owner});
    }
    VS_EACH (waiter, waiters) {
        struct vs_id process = {vs_verdict_id(verdict, *waiter).pid, 0};
        verdict->nodes.items[*waiter].is_among_owners = vs_index_has(&members, &process, sizeof process);
        VS_PUSH(edges, (struct vs_edge){*waiter, node});
        if (kept_out)
            VS_PUSH(edges, (struct vs_edge){*waiter, kept_out});
    }
}

static void add_owners(struct vs_verdict *verdict, uint32_t node, vs_edges *edges)
{
    struct vs_node *waiter = &verdict->nodes.items[node];
    VS_EACH (owner, &waiter->thread->wait->owners) {
        VS_PUSH(edges, (struct vs_edge){node, vs_verdict_find(verdict, *owner)});
        waiter->is_among_owners |= owner->pid == waiter->process->pid && !owner->tid;
    }
}

static void add_waits(struct vs_verdict *verdict, vs_edges *edges)
{
    VS_CLEANUP(vs_owner_sets_free) struct vs_owner_sets numbers = {0};
    VS_CLEANUP(vs_index_free) struct vs_index sets = {0};
    VS_VEC(vs_nodes) waiters = {0}; /* by the number of their set */
    for (uint32_t node = 0; node < verdict->nodes.count; node++) {
        const struct vs_wait *wait = vs_verdict_wait(verdict, node);
        if (!wait)
            continue;
        if (vs_wait_has_many_owners(wait)) {
            /* Waits that count differently in a cycle do not share a node. */
            size_t key[] = {vs_owner_set_number(&numbers, &wait->owners), wait->kind, vs_wait_is_for_input(wait),
                            wait->needs_all};
            size_t number = vs_index_bytes(&sets, key, sizeof key);
            if (number >= waiters.count)
                VS_APPEND(verdict->scratch, &waiters, (vs_nodes){0});
            VS_APPEND(verdict->scratch, &waiters.items[number], node);
        } else {
            add_owners(verdict, node, edges);
        }
        if (wait->owners_missing || listens_to_itself(wait, verdict->nodes.items[node].process))
            VS_PUSH(edges, (struct vs_edge){node, VS_NODE_OUTSIDE});
    }
    VS_EACH (alike, &waiters)
        add_owner_set(verdict, &vs_verdict_wait(verdict, alike->items[0])->owners, alike, edges);
}

static const bool *mark_needs_all(const struct vs_verdict *verdict)
{
    bool *needs_all = vs_arena_alloc(verdict->scratch, verdict->nodes.count, sizeof *needs_all);
    for (uint32_t node = 0; node < verdict->nodes.count; node++) {
        const struct vs_wait *wait = vs_verdict_wait(verdict, node);
        needs_all[node] = wait ? wait->needs_all : verdict->nodes.items[node].needs_all;
    }
    return needs_all;
}

void vs_verdict_init(struct vs_verdict *verdict, const struct vs_snapshot *snapshot)
{
    *verdict = (struct vs_verdict){.scratch = vs_arena_new()};
    vs_edges edges = {0};
    VS_PUSH(&verdict->nodes, (struct vs_node){0});
    VS_EACH (process, &snapshot->processes)
        add_process(verdict, *process, &edges);
    add_waits(verdict, &edges);
    verdict->graph = vs_graph_new(verdict->scratch, (uint32_t)verdict->nodes.count, &edges);
    verdict->graph.needs_all = mark_needs_all(verdict);
    free(edges.items);
}

void vs_verdict_destroy(struct vs_verdict *verdict)
{
    vs_index_free(&verdict->ids);
    free(verdict->id_nodes.items);
    free(verdict->nodes.items);
    vs_arena_free(verdict->scratch);
}
