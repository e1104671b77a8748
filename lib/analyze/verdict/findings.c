/* Making a finding: its culprits, its victims, its age, and whether it is reported. */
#include "verdict.h"

void vs_finding_groups_join(struct vs_verdict *verdict, vs_finding_groups *groups, struct vs_index *keys,
                            const char *key, uint32_t node)
{
    size_t number = vs_index_text(keys, key);
    if (number == groups->count)
        VS_APPEND(verdict->scratch, groups, (struct vs_finding_threads){0});
    VS_APPEND(verdict->scratch, &groups->items[number].culprits, node);
}

uint32_t *vs_finding_groups_add_victims(struct vs_verdict *verdict, vs_finding_groups *groups)
{
    uint32_t *label = vs_verdict_numbers(verdict), *is_culprit = vs_verdict_numbers(verdict);
    if (!groups->count)
        return label;
    VS_EACH (involved, groups)
        VS_EACH (node, &involved->culprits)
            is_culprit[*node] = label[*node] = (uint32_t)(involved - groups->items) + 1;
    vs_graph_spread(&verdict->graph, label);
    for (uint32_t node = 0; node < verdict->nodes.count; node++)
        if (label[node] && !is_culprit[node] && verdict->nodes.items[node].thread)
            VS_APPEND(verdict->scratch, &groups->items[label[node] - 1].victims, node);
    return label;
}

void vs_finding_groups_block_forever(struct vs_verdict *verdict, vs_finding_groups *groups)
{
    const uint32_t *label = vs_finding_groups_add_victims(verdict, groups);
    for (uint32_t node = 0; groups->count && node < verdict->nodes.count; node++)
        verdict->blocked_forever[node] |= label[node];
}

int64_t vs_verdict_age(const struct vs_verdict *verdict, const vs_nodes *nodes)
{
    int64_t age = nodes->count ? INT64_MAX : VS_UNKNOWN;
    VS_EACH (node, nodes) {
        const struct vs_thread *thread = verdict->nodes.items[*node].thread;
        /* When a waiter's timer last woke it says nothing about how long it has waited. */
        age = VS_MIN(age, thread->wait && thread->wait->retries ? VS_UNKNOWN : thread->last_ran_ms);
    }
    return age < 0 ? VS_UNKNOWN : age;
}

static bool touches_a_target(const struct vs_verdict *verdict, const vs_nodes *nodes)
{
    VS_EACH (node, nodes)
        if (!verdict->nodes.items[*node].process->outsider)
            return true;
    return false;
}

static bool lists_member(const vs_ids *ids, const vs_task_ids *tasks, const struct vs_watched_age *watched)
{
    VS_EACH (id, ids)
        if (!watched->task && id->pid == watched->member.pid && id->tid == watched->member.tid)
            return true;
    VS_EACH (id, tasks)
        if (id->pid == watched->member.pid && id->task == watched->task)
            return true;
    return false;
}

void vs_verdict_add_watched_age(const struct vs_verdict *verdict, struct vs_finding *finding)
{
    VS_EACH (watched, &verdict->snapshot->watched_ages)
        if (watched->kind == finding->kind && (lists_member(&finding->victims, &finding->task_victims, watched) ||
                                               lists_member(&finding->threads, &finding->tasks, watched)))
            finding->age_ms = VS_MAX(finding->age_ms, watched->age_ms);
}

void vs_verdict_report(struct vs_verdict *verdict, const struct vs_finding_threads *involved, struct vs_finding finding)
{
    /* An outsider's own troubles are no reason to restart a target. Those of its server may explain why it waits. */
    if (!involved->concerns_a_target && !touches_a_target(verdict, &involved->culprits) &&
        !touches_a_target(verdict, &involved->victims)) {
        const char *client = vs_describe_client(verdict, involved);
        if (!client)
            return;
        finding.proven = false;
        finding.evidence = VS_SENTENCE(verdict, "%s; %s, and may be held up by this", finding.evidence, client);
    }
    struct vs_arena *arena = verdict->snapshot->arena;
    VS_EACH (node, &involved->culprits)
        VS_APPEND(arena, &finding.threads, vs_verdict_id(verdict, *node));
    VS_EACH (node, &involved->victims)
        VS_APPEND(arena, &finding.victims, vs_verdict_id(verdict, *node));
    vs_verdict_add_watched_age(verdict, &finding);
    if (vs_finding_kinds[finding.kind].needs_min_age && verdict->min_age_ms > 0 && finding.age_ms < verdict->min_age_ms)
        return;
    VS_APPEND(arena, &verdict->snapshot->findings, finding);
}
