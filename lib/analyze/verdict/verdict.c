/* The order of the verdict's steps, and of its findings. */
#include "verdict.h"

int vs_finding_rank(const struct vs_finding *finding)
{
    const struct vs_finding_kind_info *kind = &vs_finding_kinds[finding->kind];
    return finding->proven ? 0 : finding->victims.count ? kind->rank_with_victims : kind->rank;
}

size_t vs_finding_size(const struct vs_finding *finding)
{
    return finding->threads.count + finding->victims.count + finding->tasks.count + finding->task_victims.count;
}

static int64_t first_id(const struct vs_finding *finding)
{
    if (finding->victims.count || finding->threads.count)
        return finding->victims.count ? finding->victims.items[0].tid : finding->threads.items[0].tid;
    return finding->tasks.count ? finding->tasks.items[0].task : finding->task_victims.items[0].task;
}

static int compare_findings(const void *left, const void *right)
{
    const struct vs_finding *a = left, *b = right;
    int order = VS_COMPARE(vs_finding_rank(a), vs_finding_rank(b));
    order = order ?: VS_COMPARE(vs_finding_size(b), vs_finding_size(a));
    order = order ?: VS_COMPARE(a->kind, b->kind);
    order = order ?: VS_COMPARE(b->age_ms, a->age_ms);
    return order ?: VS_COMPARE(first_id(a), first_id(b));
}

void vs_analyze(struct vs_snapshot *snapshot, int64_t min_age_ms)
{
    struct vs_verdict verdict;
    vs_verdict_init(&verdict, snapshot);
    verdict.snapshot = snapshot;
    verdict.min_age_ms = min_age_ms;
    snapshot->findings.count = snapshot->caveats.count = 0;
    vs_find_clients(&verdict);
    vs_find_deadlocks(&verdict);
    vs_find_suspected_deadlocks(&verdict);
    vs_find_abandoned(&verdict);
    vs_find_stranded(&verdict);
    vs_find_pile_ups(&verdict);
    vs_find_among_tasks(&verdict);
    vs_find_stalls(&verdict);
    vs_find_backlogs(&verdict);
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
