/* A process in which every thread waits for another of them. It hangs, whoever holds the locks that record no owner. */
#include "analyze/verdict/verdict.h"

static bool is_process(const struct vs_node *node)
{
    return node->process && !node->thread;
}

static bool waits_for_siblings(const struct vs_verdict *verdict, uint32_t node)
{
    const struct vs_wait *wait = vs_verdict_wait(verdict, node);
    if (!wait || wait->timed)
        return false;
    VS_NEIGHBOURS (owner, &verdict->graph.out, node) {
        const struct vs_node *it = &verdict->nodes.items[*owner];
        if (!it->thread || it->process != verdict->nodes.items[node].process)
            return false;
    }
    return wait->siblings_only || wait->owners.count;
}

/* Where all waits have owners, there is a cycle, which says more. */
static bool is_stranded(const struct vs_verdict *verdict, uint32_t process)
{
    bool has_ownerless = false;
    if (!is_process(&verdict->nodes.items[process]))
        return false;
    VS_NEIGHBOURS (node, &verdict->graph.out, process) {
        if (!waits_for_siblings(verdict, *node))
            return false;
        has_ownerless |= vs_verdict_wait(verdict, *node)->siblings_only;
    }
    return has_ownerless;
}

static bool has_thread_in(const struct vs_verdict *verdict, uint32_t process, const uint32_t *marks)
{
    VS_NEIGHBOURS (node, &verdict->graph.out, process)
        if (marks[*node])
            return true;
    return false;
}

static bool waits_for_ownerless_lock(const struct vs_wait *wait)
{
    return wait->siblings_only && !wait->idle && vs_wait_kinds[wait->kind].can_pile_up;
}

/* Why the waits of a stranded process prove nothing, or NULL. */
static const char *reason_unproven(const struct vs_verdict *verdict, uint32_t process)
{
    bool has_lock = false;
    VS_NEIGHBOURS (node, &verdict->graph.out, process) {
        const struct vs_wait *wait = vs_verdict_wait(verdict, *node);
        if (wait->doubt)
            return wait->doubt;
        if (wait->of_runtime)
            return "a runtime's lock may also serve to wait for an event";
        has_lock |= waits_for_ownerless_lock(wait);
    }
    return has_lock ? NULL : "none waits for a lock, so the program may mean to sleep until it is killed";
}

static bool is_unmoved(const struct vs_verdict *verdict, uint32_t process)
{
    VS_NEIGHBOURS (node, &verdict->graph.out, process)
        if (!verdict->nodes.items[*node].thread->unmoved)
            return false;
    return true;
}

void vs_list_stranded(const struct vs_verdict *verdict, const uint32_t *on_cycle, bool only_provable,
                      vs_thread_list *threads)
{
    for (uint32_t process = 0; process < verdict->nodes.count; process++)
        if (is_stranded(verdict, process) && !has_thread_in(verdict, process, on_cycle) &&
            !(only_provable && reason_unproven(verdict, process)))
            VS_NEIGHBOURS (node, &verdict->graph.out, process)
                VS_PUSH(threads, verdict->nodes.items[*node].thread);
}

static const char *restart_advice(struct vs_verdict *verdict, uint32_t node, bool proven)
{
    const char *process = vs_describe_process(verdict, node);
    return proven ? VS_SENTENCE(verdict, "keep this dump, then restart %s", process)
                  : VS_SENTENCE(verdict, "if it should be at work, keep this dump, then restart %s", process);
}

void vs_prove_if_stranded(struct vs_verdict *verdict, uint32_t node, struct vs_finding *finding)
{
    const struct vs_process *own = verdict->nodes.items[node].process;
    uint32_t process = vs_verdict_find(verdict, (struct vs_id){own->pid, 0});
    if (verdict->nodes.items[process].process != own || !is_stranded(verdict, process) ||
        !is_unmoved(verdict, process) || reason_unproven(verdict, process))
        return;
    const char *abandoned = vs_verdict_wait(verdict, node)->abandoned;
    finding->proven = true;
    finding->evidence = VS_SENTENCE(verdict, "no thread is left that could end the wait, whoever has the lock%s%s",
                                    abandoned ? "; " : "", abandoned ?: "");
    finding->advice = restart_advice(verdict, node, true);
}

/* Those who wait for a lock are to blame before those who may only be waiting for work. */
static struct vs_finding_threads find_culprits(struct vs_verdict *verdict, uint32_t process)
{
    vs_nodes on_locks = {0}, others = {0};
    VS_NEIGHBOURS (node, &verdict->graph.out, process) {
        const struct vs_wait *wait = vs_verdict_wait(verdict, *node);
        vs_nodes *list = waits_for_ownerless_lock(wait) ? &on_locks : &others;
        if (wait->siblings_only)
            VS_APPEND(verdict->scratch, list, *node);
    }
    return (struct vs_finding_threads){.culprits = on_locks.count ? on_locks : others};
}

static const char *describe_waits(struct vs_verdict *verdict, const vs_nodes *nodes)
{
    const struct vs_wait *first = vs_verdict_wait(verdict, nodes->items[0]);
    VS_EACH (node, nodes)
        if (!vs_same_text(vs_verdict_wait(verdict, *node)->object, first->object))
            return "";
    return VS_SENTENCE(verdict, " on %s", vs_describe_wait(verdict, first));
}

static void report(struct vs_verdict *verdict, const struct vs_finding_threads *involved, uint32_t process)
{
    const char *doubt = reason_unproven(verdict, process);
    const char *seen = "no thread ran meanwhile, none has a timeout, and only another of them could end its wait";
    struct vs_finding finding = {
        .kind = VS_FINDING_DEADLOCK,
        .proven = !doubt,
        .summary = VS_SENTENCE(verdict, "%s blocked%s with no thread left to end the wait%s",
                               vs_describe_threads(verdict, involved->culprits.count),
                               describe_waits(verdict, &involved->culprits), vs_describe_behind(verdict, involved)),
        .evidence = doubt ? VS_SENTENCE(verdict, "%s, but %s", seen, doubt) : seen,
        .advice = restart_advice(verdict, process, !doubt),
        .fingerprint = vs_fingerprint(verdict, VS_FINDING_DEADLOCK, vs_hash_sites(verdict, &involved->culprits)),
        .age_ms = vs_verdict_age(verdict, &involved->culprits),
    };
    vs_verdict_report(verdict, involved, finding);
}

void vs_find_stranded(struct vs_verdict *verdict)
{
    vs_finding_groups groups = {0};
    vs_nodes processes = {0};
    for (uint32_t process = 0; process < verdict->nodes.count; process++)
        if (is_stranded(verdict, process) && is_unmoved(verdict, process) &&
            !has_thread_in(verdict, process, verdict->blocked_forever)) {
            struct vs_finding_threads involved = find_culprits(verdict, process);
            VS_APPEND(verdict->scratch, &groups, involved);
            VS_APPEND(verdict->scratch, &processes, process);
        }
    vs_finding_groups_block_forever(verdict, &groups);
    for (size_t i = 0; i < processes.count; i++)
        report(verdict, &groups.items[i], processes.items[i]);
}
