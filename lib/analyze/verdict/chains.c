/* Chains of waits that run from the targets into other processes. */
#include "verdict.h"

enum {
    LONGEST_CHAIN = 64
};

/* A thread, if the owner is a process that has only one. */
static uint32_t owner_node(const struct vs_verdict *verdict, struct vs_id id)
{
    uint32_t node = vs_verdict_find(verdict, id);
    const struct vs_node *owner = &verdict->nodes.items[node];
    if (!node || owner->thread || owner->process->threads.count != 1)
        return node;
    return vs_verdict_find(verdict, (struct vs_id){id.pid, owner->process->threads.items->tid}) ?: node;
}

uint32_t vs_chain_head(const struct vs_verdict *verdict, uint32_t node)
{
    for (int links = 0; links < LONGEST_CHAIN; links++) {
        const struct vs_wait *wait = vs_verdict_wait(verdict, node);
        uint32_t next = VS_NODE_OUTSIDE;
        if (wait && wait->owners.count)
            next = owner_node(verdict, wait->owners.items[0]);
        else if (wait && wait->upstreams.count)
            next = owner_node(verdict, (struct vs_id){wait->upstreams.items->pid, 0});
        if (next == VS_NODE_OUTSIDE)
            break;
        node = next;
    }
    return node;
}

/* A search outward from the targets. Each node is reached once, and remembers by way of which client. */
struct search {
    struct vs_verdict *verdict;
    vs_nodes queue;
    uint32_t *reached;
    struct vs_index sockets;
    VS_VEC(vs_nodes) sharers; /* the processes of each stalled listener */
};

static void reach(struct search *search, uint32_t node, struct vs_client client)
{
    if (node == VS_NODE_OUTSIDE || search->reached[node]++)
        return;
    search->verdict->clients[node] = client;
    VS_APPEND(search->verdict->scratch, &search->queue, node);
}

static vs_nodes *sharers_of(struct search *search, const struct vs_listener *listener)
{
    size_t number = vs_index_bytes(&search->sockets, &listener->inode, sizeof listener->inode);
    if (number >= search->sharers.count)
        VS_APPEND(search->verdict->scratch, &search->sharers, (vs_nodes){0});
    return &search->sharers.items[number];
}

static void reach_sharers(struct search *search, const struct vs_process *process, struct vs_client client)
{
    VS_EACH (listener, &process->listeners) {
        vs_nodes *sharers = sharers_of(search, listener);
        while (sharers->count)
            reach(search, sharers->items[--sharers->count], client);
    }
}

static void go_on_from(struct search *search, uint32_t node)
{
    struct vs_verdict *verdict = search->verdict;
    const struct vs_node *it = &verdict->nodes.items[node];
    const struct vs_wait *wait = vs_verdict_wait(verdict, node);
    struct vs_client client = verdict->clients[node];
    for (size_t i = 0; wait && i < wait->upstreams.count; i++) {
        const struct vs_upstream *upstream = &wait->upstreams.items[i];
        if (upstream->pid)
            reach(search, vs_verdict_find(verdict, (struct vs_id){upstream->pid, 0}),
                  client.upstream ? client : (struct vs_client){node, upstream});
    }
    VS_NEIGHBOURS (next, &verdict->graph.out, node)
        reach(search, *next, client);
    if (it->process && !it->thread)
        reach_sharers(search, it->process, client);
}

void vs_find_clients(struct vs_verdict *verdict)
{
    struct search search = {.verdict = verdict, .reached = vs_verdict_numbers(verdict)};
    verdict->clients = vs_arena_alloc(verdict->scratch, verdict->nodes.count, sizeof *verdict->clients);
    for (uint32_t node = 0; node < verdict->nodes.count; node++) {
        const struct vs_node *it = &verdict->nodes.items[node];
        if (!it->process || it->thread)
            continue;
        if (!it->process->outsider)
            reach(&search, node, (struct vs_client){0});
        VS_EACH (listener, &it->process->listeners)
            if (listener->stalled_ms != VS_UNKNOWN) {
                vs_nodes *sharers = sharers_of(&search, listener);
                VS_APPEND(verdict->scratch, sharers, node);
            }
    }
    for (size_t done = 0; done < search.queue.count; done++)
        go_on_from(&search, search.queue.items[done]);
    vs_index_free(&search.sockets);
}

const char *vs_describe_client(struct vs_verdict *verdict, const struct vs_finding_threads *involved)
{
    const vs_nodes *lists[] = {&involved->victims, &involved->culprits};
    for (size_t i = 0; i < VS_COUNT(lists); i++)
        VS_EACH (node, lists[i]) {
            const struct vs_client *client = &verdict->clients[*node];
            if (client->upstream)
                return vs_arena_format(verdict->scratch, "%s is connected to %s",
                                       vs_describe_process(verdict, client->node), client->upstream->address ?: "it");
        }
    return NULL;
}
