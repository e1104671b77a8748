/* Queues without a cycle: who is at the head, and how many are behind. */
#include "verdict.h"

#include <stdlib.h>

enum {
    MIN_PILE = 3
};

/* Threads and locks, each pointing at the one that it queues behind. Locks are numbered after the graph's nodes. */
struct link {
    uint32_t next, head;                 /* VS_NODE_OUTSIDE for none */
    uint32_t unvisited;                  /* how many of the links that point here have not been counted yet */
    uint32_t behind;                     /* threads, directly or not */
    uint32_t waiter;                     /* of a lock: a thread that waits for it */
    uint32_t worst_lock;                 /* of a head: the lock with the most threads behind it */
    struct vs_finding_threads *involved; /* of a head */
};
typedef VS_VEC(struct link) links;

static uint32_t only_successor(const struct vs_graph *graph, uint32_t node)
{
    uint32_t first = graph->out.start[node];
    return graph->out.start[node + 1] == first + 1 ? graph->out.nodes[first] : VS_NODE_OUTSIDE;
}

/* The one thread that can end a thread's wait, or VS_NODE_OUTSIDE. */
static uint32_t sole_holder(const struct vs_verdict *verdict, uint32_t waiter)
{
    uint32_t owner = only_successor(&verdict->graph, waiter);
    return verdict->nodes.items[owner].thread ? owner : only_successor(&verdict->graph, owner);
}

static void link_threads(struct vs_verdict *verdict, links *chain)
{
    uint32_t count = (uint32_t)verdict->nodes.count;
    for (uint32_t node = 0; node < count; node++)
        VS_PUSH(chain, (struct link){0});
    VS_CLEANUP(vs_index_free) struct vs_index locks = {0};
    for (uint32_t node = 0; node < count; node++) {
        const struct vs_wait *wait = vs_verdict_wait(verdict, node);
        if (!wait || wait->idle || verdict->blocked_forever[node])
            continue;
        if (wait->kind == VS_WAIT_JOIN) {
            chain->items[node].next = sole_holder(verdict, node);
        } else if (wait->key && vs_wait_can_pile_up(wait)) {
            uint32_t lock = count + (uint32_t)vs_index_text(&locks, wait->key);
            if (lock == chain->count)
                VS_PUSH(chain, (struct link){.next = sole_holder(verdict, node), .waiter = node});
            chain->items[node].next = lock;
        }
    }
}

/* Counts from the tails forward, then names the heads backward. What lies on or behind a loop gets no head. */
static void find_heads(struct vs_verdict *verdict, links *chain)
{
    struct link *link = chain->items;
    vs_nodes order = {0};
    VS_EACH (each, chain)
        link[each->next].unvisited++;
    for (uint32_t i = 1; i < chain->count; i++)
        if (!link[i].unvisited)
            VS_PUSH(&order, i);
    for (size_t done = 0; done < order.count; done++) {
        uint32_t i = order.items[done], next = link[i].next;
        link[next].behind += link[i].behind + (i < verdict->nodes.count);
        if (next && --link[next].unvisited == 0)
            VS_PUSH(&order, next);
    }
    while (order.count) {
        uint32_t i = order.items[--order.count];
        link[i].head = link[i].next ? link[link[i].next].head : i;
        struct link *head = &link[link[i].head];
        if (link[i].head && link[i].waiter && link[i].behind >= MIN_PILE &&
            (!head->worst_lock || link[i].behind > link[head->worst_lock].behind))
            head->worst_lock = i;
    }
    free(order.items);
}

/* It has been a pile-up since the third thread joined. */
static int64_t pile_age(const struct vs_verdict *verdict, const vs_nodes *victims)
{
    int64_t oldest[MIN_PILE] = {VS_UNKNOWN, VS_UNKNOWN, VS_UNKNOWN};
    VS_EACH (node, victims) {
        const struct vs_thread *thread = verdict->nodes.items[*node].thread;
        int64_t age = thread->waited_ms ? VS_MAX(thread->waited_ms, thread->last_ran_ms) : thread->last_ran_ms;
        for (size_t i = 0; i < MIN_PILE; i++) {
            int64_t younger = VS_MIN(age, oldest[i]);
            oldest[i] = VS_MAX(age, oldest[i]);
            age = younger;
        }
    }
    return oldest[MIN_PILE - 1];
}

static const char *holder_evidence(struct vs_verdict *verdict, uint32_t holder)
{
    const struct vs_thread *thread = verdict->nodes.items[holder].thread;
    if (thread->state == 'T' || thread->state == 't')
        return "the holder is stopped";
    if (thread->wait && thread->wait->kind == VS_WAIT_FROZEN)
        return "the holder is frozen";
    if (thread->wait && !thread->wait->timed && thread->wait->refused)
        return "the holder sleeps for good: the kernel found a cycle or a dead owner behind its next mutex";
    const char *since = "";
    if (thread->last_ran_ms >= 0)
        since = vs_arena_format(verdict->scratch, " for %s",
                                vs_phrase_bounded_age(thread->last_ran_ms, thread->last_ran_is_lower_bound).text);
    if (thread->wait && thread->wait->kind != VS_WAIT_OTHER)
        return VS_SENTENCE(verdict, "the holder has waited%s (%s), and may yet go on", since,
                           vs_describe_wait(verdict, thread->wait));
    return thread->state == 'R' ? "the holder is running, and may just be slow" : "the holder may yet go on";
}

static const char *holder_advice(struct vs_verdict *verdict, uint32_t holder)
{
    const struct vs_node *node = &verdict->nodes.items[holder];
    const struct vs_wait *wait = node->thread->wait;
    if (wait && wait->owners.count && wait->owners.items[0].pid != node->process->pid) {
        uint32_t peer = vs_verdict_find(verdict, (struct vs_id){wait->owners.items[0].pid, 0});
        if (peer == VS_NODE_OUTSIDE)
            return VS_SENTENCE(verdict, "look at PID %d, which the holder waits for", wait->owners.items[0].pid);
        return VS_SENTENCE(verdict, "look at %s, which the holder waits for", vs_describe_process(verdict, peer));
    }
    if (wait && wait->kind == VS_WAIT_SOCKET && wait->object)
        return VS_SENTENCE(verdict, "look at the other end of %s", wait->object);
    return VS_SENTENCE(verdict, "see whether the holder moves: vstack --watch 2 %d", node->process->pid);
}

static void describe_holder(struct vs_verdict *verdict, uint32_t holder, struct vs_finding_threads *involved,
                            struct vs_finding *finding)
{
    VS_APPEND(verdict->scratch, &involved->culprits, holder);
    finding->summary = VS_SENTENCE(verdict, "%s, held up by %s", finding->summary, vs_describe_who(verdict, holder));
    finding->evidence = holder_evidence(verdict, holder);
    finding->advice = holder_advice(verdict, holder);
}

static void describe_ownerless(struct vs_verdict *verdict, const struct vs_wait *wait, struct vs_finding *finding)
{
    finding->suspects = wait->suspects;
    finding->evidence = wait->ownership == VS_OWNERSHIP_UNRECORDED
                            ? "the lock records no owner, so a deadlock is not ruled out"
                            : "the lock's owner was not found, so a deadlock is not ruled out";
    if (!wait->suspects.count) {
        finding->summary = VS_SENTENCE(verdict, "%s, holder unknown", finding->summary);
        finding->advice = "look for the holder in the stacks; it may be one of the waiters, or have left it locked";
        return;
    }
    struct vs_id id = wait->suspects.items[0].id;
    uint32_t suspect = vs_verdict_find(verdict, id);
    const char *who = suspect ? vs_describe_who(verdict, suspect) : VS_SENTENCE(verdict, "PID %d", id.pid);
    finding->summary = VS_SENTENCE(verdict, "%s, %s held by %s", finding->summary,
                                   wait->suspects.count == 1 ? "probably" : "perhaps", who);
    finding->advice = VS_SENTENCE(verdict, "see whether the suspect moves: vstack --watch 2 %d", id.pid);
}

/* The chain ends at a lock that leads to no single thread in the snapshot. */
static void describe_lock(struct vs_verdict *verdict, uint32_t waiter, struct vs_finding *finding)
{
    const struct vs_wait *wait = vs_verdict_wait(verdict, waiter);
    if (!wait->owners.count) {
        describe_ownerless(verdict, wait, finding);
        return;
    }
    vs_ids holders = vs_wait_listed_owners(wait);
    VS_EACH (owner, &holders)
        VS_APPEND(verdict->snapshot->arena, &finding->threads, *owner);
    pid_t holder = wait->owners.items[0].pid;
    finding->summary = VS_SENTENCE(verdict, "%s, held up by PID %d%s", finding->summary, holder,
                                   vs_wait_owner_count(wait) > 1 ? " and others" : "");
    finding->evidence = "the holder may yet release the lock";
    finding->advice = VS_SENTENCE(verdict, "see whether the holder moves: vstack --watch 2 %d", holder);
}

static void report(struct vs_verdict *verdict, const links *chain, uint32_t head, struct vs_finding_threads *involved)
{
    uint32_t waiter = chain->items[chain->items[head].worst_lock].waiter;
    struct vs_finding finding = {
        .kind = VS_FINDING_PILE_UP,
        .summary = VS_SENTENCE(verdict, "%zu threads behind %s", involved->victims.count,
                               vs_describe_wait(verdict, vs_verdict_wait(verdict, waiter))),
        .fingerprint = vs_fingerprint(verdict, VS_FINDING_PILE_UP, vs_hash_lock(verdict, waiter)),
        .age_ms = pile_age(verdict, &involved->victims),
    };
    if (head < verdict->nodes.count)
        describe_holder(verdict, head, involved, &finding);
    else
        describe_lock(verdict, chain->items[head].waiter, &finding);
    finding.advice = vs_verdict_wait(verdict, waiter)->advice ?: finding.advice;
    vs_verdict_report(verdict, involved, finding);
}

void vs_find_pile_ups(struct vs_verdict *verdict)
{
    links chain = {0};
    link_threads(verdict, &chain);
    find_heads(verdict, &chain);
    for (uint32_t node = 0; node < verdict->nodes.count; node++) {
        struct link *head = &chain.items[chain.items[node].head];
        if (!chain.items[node].next || !head->worst_lock)
            continue;
        head->involved = head->involved ?: VS_NEW(verdict->scratch, struct vs_finding_threads);
        VS_APPEND(verdict->scratch, &head->involved->victims, node);
    }
    for (uint32_t head = 0; head < chain.count; head++)
        if (chain.items[head].involved)
            report(verdict, &chain, head, chain.items[head].involved);
    free(chain.items);
}
