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
    VS_EACH (node, nodes)
        age = VS_MIN(age, verdict->nodes.items[*node].thread->last_ran_ms);
    return age < 0 ? VS_UNKNOWN : age;
}

static bool touches_a_target(const struct vs_verdict *verdict, const vs_nodes *nodes)
{
    VS_EACH (node, nodes)
        if (!verdict->nodes.items[*node].process->outsider)
            return true;
    return false;
}

static int64_t watched_age(const struct vs_verdict *verdict, const struct vs_finding_threads *involved,
                           enum vs_finding_kind kind)
{
    const vs_nodes *members = involved->victims.count ? &involved->victims : &involved->culprits;
    VS_EACH (watched, &verdict->snapshot->watched_ages) {
        uint32_t member = watched->kind == kind ? vs_verdict_find(verdict, watched->member) : VS_NODE_OUTSIDE;
        for (size_t i = 0; member != VS_NODE_OUTSIDE && i < members->count; i++)
            if (members->items[i] == member)
                return watched->age_ms;
    }
    return VS_UNKNOWN;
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
    int64_t watched_ms = watched_age(verdict, involved, finding.kind);
    finding.age_ms = VS_MAX(finding.age_ms, watched_ms);
    if (vs_finding_kinds[finding.kind].needs_min_age && verdict->min_age_ms > 0 && finding.age_ms < verdict->min_age_ms)
        return;
    struct vs_arena *arena = verdict->snapshot->arena;
    VS_EACH (node, &involved->culprits)
        VS_APPEND(arena, &finding.threads, vs_verdict_id(verdict, *node));
    VS_EACH (node, &involved->victims)
        VS_APPEND(arena, &finding.victims, vs_verdict_id(verdict, *node));
    VS_APPEND(arena, &verdict->snapshot->findings, finding);
}
