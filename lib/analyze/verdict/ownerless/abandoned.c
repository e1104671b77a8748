/* Locks that record no owner, and whose holder seems to be gone. */
#include "analyze/verdict/verdict.h"

static bool is_abandoned(const struct vs_wait *wait)
{
    return wait && wait->abandoned && !wait->owners.count && !wait->timed;
}

void vs_list_abandoned(const struct vs_verdict *verdict, vs_thread_list *threads)
{
    for (uint32_t node = 0; node < verdict->nodes.count; node++)
        if (is_abandoned(vs_verdict_wait(verdict, node)))
            VS_PUSH(threads, verdict->nodes.items[node].thread);
}

static void report(struct vs_verdict *verdict, const struct vs_finding_threads *involved)
{
    uint32_t waiter = involved->culprits.items[0];
    const struct vs_wait *wait = vs_verdict_wait(verdict, waiter);
    struct vs_finding finding = {
        .kind = VS_FINDING_DEAD_OWNER,
        .summary = VS_SENTENCE(verdict, "%s blocked on %s, which seems to be abandoned%s",
                               vs_describe_threads(verdict, involved->culprits.count), vs_describe_wait(verdict, wait),
                               vs_describe_behind(verdict, involved)),
        .evidence = wait->abandoned,
        .advice = VS_SENTENCE(verdict, "dump again in a while; if the same threads still wait, restart %s",
                              vs_describe_process(verdict, waiter)),
        .fingerprint = vs_fingerprint(verdict, VS_FINDING_DEAD_OWNER, vs_hash_lock(verdict, waiter)),
        .age_ms = vs_verdict_age(verdict, &involved->culprits),
    };
    vs_prove_if_stranded(verdict, waiter, &finding);
    vs_verdict_report(verdict, involved, finding);
}

void vs_find_abandoned(struct vs_verdict *verdict)
{
    VS_CLEANUP(vs_index_free) struct vs_index locks = {0};
    vs_finding_groups groups = {0};
    for (uint32_t node = 0; node < verdict->nodes.count; node++) {
        const struct vs_node *it = &verdict->nodes.items[node];
        const struct vs_wait *wait = vs_verdict_wait(verdict, node);
        if (!is_abandoned(wait) || !it->thread->unmoved || verdict->blocked_forever[node])
            continue;
        /* A condition variable has no key. */
        const char *key = wait->key ?: vs_arena_format(verdict->scratch, "%d %s", it->process->pid, wait->object ?: "");
        vs_finding_groups_join(verdict, &groups, &locks, key, node);
    }
    vs_finding_groups_block_forever(verdict, &groups);
    VS_EACH (involved, &groups)
        report(verdict, involved);
}
