/* The two findings that can be proven: cycles, and locks whose owner is gone. */
#include "verdict.h"

#include <stdlib.h>

struct cycle {
    vs_nodes members; /* threads and processes */
    bool leaks;       /* a member waits also for somebody else */
};

struct cycles {
    struct cycle *items;
    size_t count;
    const uint32_t *number; /* of each node's cycle, from 1 */
    const bool *escapes;
};

static bool has_dead_owner(const struct vs_wait *wait)
{
    return wait && !wait->owners.count && vs_wait_owner_is_gone(wait);
}

/* Healthy programs are full of cycles that some thread can still break: two that each listen to the other, or one
 * whose threads share a pipe or a file lock. Such edges count only where nobody is left to go on. */
static bool is_harmless_edge(const struct vs_verdict *verdict, uint32_t from, uint32_t to)
{
    const struct vs_wait *wait = vs_verdict_wait(verdict, from);
    const struct vs_node *owner = &verdict->nodes.items[to];
    if (!wait)
        return false;
    /* The ID in a shared lock that is the waiter's own, and that of a thread in another container. */
    if (from == to && wait->owners.count > 1)
        return true;
    if (!owner->thread && owner->process == verdict->nodes.items[from].process)
        return true;
    /* Workers that have inherited a file lock, and ask for it through another descriptor. */
    if (wait->kind == VS_WAIT_FILE_LOCK && !wait->needs_all && verdict->nodes.items[from].is_among_owners)
        return true;
    return vs_wait_is_for_input(wait) || wait->kind == VS_WAIT_FILE || wait->kind == VS_WAIT_PAGE_FAULT;
}

/* One who needs all its owners, and cannot go on, is not held up by those of them who can. */
static bool is_significant(const struct vs_verdict *verdict, const bool *escapes, uint32_t from, uint32_t to)
{
    return escapes[from] ? !is_harmless_edge(verdict, from, to) : !escapes[to];
}

static struct cycles find_cycles(const struct vs_verdict *verdict)
{
    const struct vs_graph *whole = &verdict->graph;
    uint32_t *dead_end = vs_verdict_numbers(verdict);
    for (uint32_t node = 0; node < whole->count; node++)
        dead_end[node] = has_dead_owner(vs_verdict_wait(verdict, node));
    struct cycles cycles = {.escapes = vs_graph_escapes(whole, dead_end)};

    vs_edges edges = {0};
    for (uint32_t node = 0; node < whole->count; node++)
        VS_NEIGHBOURS (owner, &whole->out, node)
            if (is_significant(verdict, cycles.escapes, node, *owner))
                VS_PUSH(&edges, (struct vs_edge){node, *owner});
    struct vs_graph significant = vs_graph_new(verdict->scratch, whole->count, &edges);
    free(edges.items);

    uint32_t count;
    cycles.number = vs_graph_cycles(&significant, &count);
    cycles.count = count;
    cycles.items = vs_arena_alloc(verdict->scratch, cycles.count + 1, sizeof *cycles.items);
    for (uint32_t node = 0; node < whole->count; node++) {
        if (!cycles.number[node])
            continue;
        struct cycle *cycle = &cycles.items[cycles.number[node] - 1];
        VS_APPEND(verdict->scratch, &cycle->members, node);
        VS_NEIGHBOURS (owner, &whole->out, node)
            cycle->leaks |= !whole->needs_all[node] && cycles.number[*owner] != cycles.number[node];
    }
    return cycles;
}

/* A cycle whose only ways out lead into another hang is a victim of that one. */
static bool stands_alone(const struct cycles *cycles, const struct cycle *cycle)
{
    return !cycle->leaks || cycles->escapes[cycle->members.items[0]];
}

static bool is_endless(const struct vs_wait *wait)
{
    return !wait->timed && !wait->doubt;
}

static void drop_repeats(vs_thread_list *threads)
{
    VS_CLEANUP(vs_index_free) struct vs_index seen = {0};
    size_t kept = 0;
    VS_EACH (thread, threads)
        if (vs_index_pointer(&seen, *thread) == kept)
            threads->items[kept++] = *thread;
    threads->count = kept;
}

static void list_threads(const struct vs_snapshot *snapshot, bool only_provable, vs_thread_list *threads)
{
    VS_CLEANUP(vs_verdict_destroy) struct vs_verdict verdict;
    vs_verdict_init(&verdict, snapshot);
    struct cycles cycles = find_cycles(&verdict);
    uint32_t *may_end = vs_verdict_numbers(&verdict); /* by the number of a cycle */
    for (uint32_t node = 0; only_provable && node < verdict.nodes.count; node++) {
        const struct vs_wait *wait = vs_verdict_wait(&verdict, node);
        uint32_t cycle = cycles.number[node];
        if (wait && cycle)
            may_end[cycle - 1] |= cycles.items[cycle - 1].leaks || !is_endless(wait);
    }
    for (uint32_t node = 0; node < verdict.nodes.count; node++) {
        const struct vs_wait *wait = vs_verdict_wait(&verdict, node);
        uint32_t cycle = cycles.number[node];
        if (wait && (cycle ? !may_end[cycle - 1] : has_dead_owner(wait) && (!only_provable || is_endless(wait))))
            VS_PUSH(threads, verdict.nodes.items[node].thread);
    }
    vs_list_suspected_cycles(&verdict, threads);
    vs_list_abandoned(&verdict, threads);
    vs_list_stranded(&verdict, cycles.number, only_provable, threads);
    drop_repeats(threads);
}

void vs_threads_to_recheck(const struct vs_snapshot *snapshot, vs_thread_list *threads)
{
    list_threads(snapshot, false, threads);
}

void vs_list_provable(const struct vs_snapshot *snapshot, vs_thread_list *threads)
{
    list_threads(snapshot, true, threads);
}

/* The thread of its own process that a thread waits for, or VS_NODE_OUTSIDE. */
static uint32_t sibling_awaited(const struct vs_verdict *verdict, uint32_t node)
{
    const struct vs_wait *wait = vs_verdict_wait(verdict, node);
    if (!wait || wait->owners.count != 1 || !wait->owners.items[0].tid)
        return VS_NODE_OUTSIDE;
    uint32_t owner = vs_verdict_find(verdict, wait->owners.items[0]);
    return verdict->nodes.items[owner].process == verdict->nodes.items[node].process ? owner : VS_NODE_OUTSIDE;
}

/* A cycle through a whole process takes in all its blocked threads, since any could close a descriptor. Those that
 * only queue behind a sibling, and that no culprit names, are victims all the same. But a page fault waits for one of
 * the threads to get on with its work, and so names them all. */
static uint32_t *mark_followers(const struct vs_verdict *verdict, const struct cycles *cycles)
{
    uint32_t *named = vs_verdict_numbers(verdict), *follows = vs_verdict_numbers(verdict);
    uint32_t *is_pager = vs_verdict_numbers(verdict);
    for (uint32_t node = 0; node < verdict->nodes.count; node++)
        if (cycles->number[node] && verdict->nodes.items[node].thread)
            VS_NEIGHBOURS (owner, &verdict->graph.out, node) {
                named[*owner]++;
                is_pager[*owner] |= vs_verdict_wait(verdict, node)->kind == VS_WAIT_PAGE_FAULT;
            }
    for (uint32_t node = 0; node < verdict->nodes.count; node++)
        if (is_pager[node])
            VS_NEIGHBOURS (thread, &verdict->graph.out, node)
                named[*thread]++;
    for (uint32_t first = 0; first < verdict->nodes.count; first++) {
        uint32_t node = first, owner;
        while (cycles->number[node] && !named[node] && !follows[node] &&
               (owner = sibling_awaited(verdict, node)) != VS_NODE_OUTSIDE) {
            follows[node] = true;
            named[owner]--;
            node = owner;
        }
    }
    return follows;
}

/* Why this thread's wait proves nothing, or NULL. */
static const char *reason_unproven(struct vs_verdict *verdict, uint32_t node)
{
    const struct vs_thread *thread = verdict->nodes.items[node].thread;
    if (!thread)
        return NULL;
    if (thread->wait->timed)
        return VS_SENTENCE(verdict, "the wait of %s has a timeout", vs_describe_who(verdict, node));
    if (!thread->unmoved)
        return VS_SENTENCE(verdict, "%s may have run", vs_describe_who(verdict, node));
    return thread->wait->doubt;
}

static const char *way_out(struct vs_verdict *verdict, const struct cycles *cycles, uint32_t node)
{
    if (verdict->graph.needs_all[node])
        return NULL;
    VS_NEIGHBOURS (owner, &verdict->graph.out, node) {
        if (cycles->number[*owner] == cycles->number[node] || !cycles->escapes[*owner])
            continue;
        if (*owner == VS_NODE_OUTSIDE)
            return "a thread that is not in this dump could end a wait";
        return VS_SENTENCE(verdict, "%s could end a wait", vs_describe_who(verdict, *owner));
    }
    return NULL;
}

static const char *cycle_advice(struct vs_verdict *verdict, const struct vs_finding_threads *involved, bool proven)
{
    if (!proven)
        return "dump again in a while; if the same threads still wait, treat it as real";
    uint32_t first = involved->culprits.items[0];
    VS_EACH (node, &involved->culprits)
        if (verdict->nodes.items[*node].process != verdict->nodes.items[first].process)
            return VS_SENTENCE(verdict, "keep this dump, then restart %s or %s", vs_describe_process(verdict, first),
                               vs_describe_process(verdict, *node));
    return VS_SENTENCE(verdict, "keep this dump, then restart %s", vs_describe_process(verdict, first));
}

static void report_cycle(struct vs_verdict *verdict, const struct cycles *cycles,
                         const struct vs_finding_threads *involved)
{
    const struct cycle *cycle = &cycles->items[cycles->number[involved->culprits.items[0]] - 1];
    const char *doubt = NULL;
    VS_EACH (node, &cycle->members)
        doubt = doubt ?: way_out(verdict, cycles, *node) ?: reason_unproven(verdict, *node);
    size_t size = involved->culprits.count;
    const char *behind = vs_describe_behind(verdict, involved);
    struct vs_finding finding = {
        .kind = VS_FINDING_DEADLOCK,
        .proven = !doubt && !cycle->leaks,
        .summary = size == 1 ? VS_SENTENCE(verdict, "1 thread waits for itself%s", behind)
                             : VS_SENTENCE(verdict, "%zu threads in a cycle%s", size, behind),
        .evidence = doubt ? VS_SENTENCE(verdict, "nothing in the cycle ran meanwhile, but %s", doubt)
                          : "nothing in the cycle ran meanwhile; no timeout, and nobody else can end it",
        .fingerprint = vs_fingerprint(verdict, VS_FINDING_DEADLOCK, vs_hash_sites(verdict, &involved->culprits)),
        .age_ms = vs_verdict_age(verdict, &involved->culprits),
    };
    finding.advice = cycle_advice(verdict, involved, finding.proven);
    vs_verdict_report(verdict, involved, finding);
}

static void report_dead_owner(struct vs_verdict *verdict, const struct vs_finding_threads *involved)
{
    /* One waiter without a way out is proof enough. */
    uint32_t waiter = involved->culprits.items[0];
    int64_t age = VS_UNKNOWN;
    VS_EACH (node, &involved->culprits) {
        const struct vs_thread *thread = verdict->nodes.items[*node].thread;
        if (is_endless(thread->wait))
            waiter = *node;
        age = VS_MAX(age, thread->last_ran_ms);
    }
    const struct vs_wait *wait = vs_verdict_wait(verdict, waiter);
    const char *doubt = reason_unproven(verdict, waiter), *process = vs_describe_process(verdict, waiter);
    bool inherited = wait->ownership == VS_OWNERSHIP_INHERITED;
    const char *owner = !wait->gone_tid ? "a thread" : vs_arena_format(verdict->scratch, "thread %d", wait->gone_tid);
    const char *seen = inherited ? VS_SENTENCE(verdict, "%s held it when this process was forked", owner)
                                 : VS_SENTENCE(verdict, "it is held by %s, which no longer exists", owner);
    struct vs_finding finding = {
        .kind = VS_FINDING_DEAD_OWNER,
        .proven = !doubt,
        .summary =
            VS_SENTENCE(verdict, "%s blocked on %s, %s%s", vs_describe_threads(verdict, involved->culprits.count),
                        vs_describe_wait(verdict, wait), inherited ? "inherited over fork" : "whose owner is gone",
                        vs_describe_behind(verdict, involved)),
        .evidence = doubt ? VS_SENTENCE(verdict, "%s, but %s", seen, doubt) : seen,
        .advice =
            doubt ? VS_SENTENCE(verdict, "dump again in a while; if the same threads still wait, restart %s", process)
                  : VS_SENTENCE(verdict, "keep this dump, then restart %s", process),
        .fingerprint = vs_fingerprint(verdict, VS_FINDING_DEAD_OWNER, vs_hash_lock(verdict, waiter)),
        .age_ms = age,
    };
    vs_verdict_report(verdict, involved, finding);
}

static void gather_dead_owners(struct vs_verdict *verdict, vs_finding_groups *groups)
{
    VS_CLEANUP(vs_index_free) struct vs_index locks = {0};
    for (uint32_t node = 0; node < verdict->nodes.count; node++) {
        const struct vs_wait *wait = vs_verdict_wait(verdict, node);
        if (has_dead_owner(wait) && wait->key && verdict->nodes.items[node].thread->unmoved)
            vs_finding_groups_join(verdict, groups, &locks, wait->key, node);
    }
}

static void gather_cycles(struct vs_verdict *verdict, const struct cycles *cycles, vs_finding_groups *groups)
{
    const uint32_t *follows = mark_followers(verdict, cycles);
    VS_EACH (cycle, cycles) {
        struct vs_finding_threads involved = {0};
        bool unmoved = true;
        VS_EACH (node, &cycle->members) {
            const struct vs_thread *thread = verdict->nodes.items[*node].thread;
            if (!thread || follows[*node])
                continue;
            unmoved &= thread->unmoved;
            VS_APPEND(verdict->scratch, &involved.culprits, *node);
        }
        if (unmoved && involved.culprits.count && stands_alone(cycles, cycle))
            VS_APPEND(verdict->scratch, groups, involved);
    }
}

void vs_find_deadlocks(struct vs_verdict *verdict)
{
    struct cycles cycles = find_cycles(verdict);
    vs_finding_groups groups = {0};
    gather_dead_owners(verdict, &groups);
    size_t dead_owners = groups.count;
    gather_cycles(verdict, &cycles, &groups);
    verdict->blocked_forever = vs_finding_groups_add_victims(verdict, &groups);
    for (size_t i = 0; i < groups.count; i++)
        if (i < dead_owners)
            report_dead_owner(verdict, &groups.items[i]);
        else
            report_cycle(verdict, &cycles, &groups.items[i]);
}
