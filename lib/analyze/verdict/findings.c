/* The order of the verdict's steps, and of its findings. */
#include "verdict.h"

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

void vs_verdict_report(struct vs_verdict *verdict, const struct vs_finding_threads *involved, struct vs_finding finding)
{
    /* An outsider's own troubles are no reason to restart a target. */
    if (!touches_a_target(verdict, &involved->culprits) && !touches_a_target(verdict, &involved->victims))
        return;
    if (vs_finding_kinds[finding.kind].needs_min_age && verdict->min_age_ms > 0 && finding.age_ms < verdict->min_age_ms)
        return;
    struct vs_arena *arena = verdict->snapshot->arena;
    VS_EACH (node, &involved->culprits)
        VS_APPEND(arena, &finding.threads, vs_verdict_id(verdict, *node));
    VS_EACH (node, &involved->victims)
        VS_APPEND(arena, &finding.victims, vs_verdict_id(verdict, *node));
    VS_APPEND(arena, &verdict->snapshot->findings, finding);
}

static int rank(const struct vs_finding *finding)
{
    const struct vs_finding_kind_info *kind = &vs_finding_kinds[finding->kind];
    return finding->proven ? 0 : finding->victims.count ? kind->rank_with_victims : kind->rank;
}

static pid_t first_thread(const struct vs_finding *finding)
{
    return finding->victims.count ? finding->victims.items[0].tid : finding->threads.items[0].tid;
}

static int compare_findings(const void *left, const void *right)
{
    const struct vs_finding *a = left, *b = right;
    int order = VS_COMPARE(rank(a), rank(b));
    order = order ?: VS_COMPARE(b->threads.count + b->victims.count, a->threads.count + a->victims.count);
    order = order ?: VS_COMPARE(a->kind, b->kind);
    order = order ?: VS_COMPARE(b->age_ms, a->age_ms);
    return order ?: VS_COMPARE(first_thread(a), first_thread(b));
}

void vs_analyze(struct vs_snapshot *snapshot, int64_t min_age_ms)
{
    struct vs_verdict verdict;
    vs_verdict_init(&verdict, snapshot);
    verdict.snapshot = snapshot;
    verdict.min_age_ms = min_age_ms;
    snapshot->findings.count = snapshot->caveats.count = 0;
    vs_find_deadlocks(&verdict);
    vs_find_pile_ups(&verdict);
    vs_find_stalls(&verdict);
    vs_find_caveats(&verdict);
    VS_SORT(&snapshot->findings, compare_findings);
    vs_verdict_destroy(&verdict);
}

bool vs_findings_fail(const struct vs_snapshot *snapshot, unsigned fail_on)
{
    VS_EACH (finding, &snapshot->findings)
        if (finding->proven || (fail_on & VS_FINDING_BIT(finding->kind)))
            return true;
    return false;
}
