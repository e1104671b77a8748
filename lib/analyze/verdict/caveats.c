/* What the verdict could not cover, so that its silence is not taken for an all-clear. */
#include "verdict.h"

enum {
    LOCKS_NAMED = 3,  /* the rest are counted */
    RUNTIME_REACH = 6 /* frames from a futex call to the runtime that made it */
};

/* Runtimes that keep their locks, and who holds them, to themselves. */
static const struct runtime {
    const char *module, *function; /* how a name starts */
    const char *locks;
} runtimes[] = {
    {"libjvm.so", NULL, "Java's locks were not analysed; jstack shows their owners"},
    {NULL, "runtime.futex", "Go's mutexes and channels record no owner and were not analysed"},
};

static const struct runtime *runtime_of(const struct vs_thread *thread)
{
    size_t physical = 0;
    for (size_t i = 0; i < thread->frames.count && physical < RUNTIME_REACH; i++) {
        const struct vs_location *location = thread->frames.items[i].location;
        physical += !location->inlined;
        for (const struct runtime *it = runtimes; it < runtimes + VS_COUNT(runtimes); it++)
            if (it->module ? location->module && vs_starts_with(vs_basename(location->module), it->module)
                           : location->function && vs_starts_with(location->function, it->function))
                return it;
    }
    return NULL;
}

static bool was_not_analysed(const struct vs_wait *wait)
{
    return vs_wait_is_ownerless_lock(wait) && !wait->idle && !wait->suspects.count &&
           (wait->ownership == VS_OWNERSHIP_UNRECORDED || wait->ownership == VS_OWNERSHIP_UNKNOWN);
}

static void add(struct vs_verdict *verdict, const char *caveat)
{
    VS_APPEND(verdict->snapshot->arena, &verdict->snapshot->caveats, caveat);
}

static int compare_sizes(const void *left, const void *right)
{
    const vs_nodes *a = &((const struct vs_finding_threads *)left)->culprits,
                   *b = &((const struct vs_finding_threads *)right)->culprits;
    return VS_COMPARE(b->count, a->count) ?: VS_COMPARE(a->items[0], b->items[0]);
}

static void name_locks(struct vs_verdict *verdict, vs_finding_groups *locks)
{
    VS_SORT(locks, compare_sizes);
    size_t named = locks->count > LOCKS_NAMED ? LOCKS_NAMED - 1 : locks->count, unnamed_threads = 0;
    for (size_t i = 0; i < locks->count; i++) {
        const vs_nodes *waiters = &locks->items[i].culprits;
        const struct vs_wait *wait = vs_verdict_wait(verdict, waiters->items[0]);
        if (i >= named)
            unnamed_threads += waiters->count;
        else
            add(verdict, VS_SENTENCE(verdict, "%s on %s: not analysed, as %s",
                                     vs_describe_threads(verdict, waiters->count), vs_describe_wait(verdict, wait),
                                     wait->ownership == VS_OWNERSHIP_UNRECORDED ? "it records no owner"
                                                                                : "its owner was not found"));
    }
    if (unnamed_threads)
        add(verdict, VS_SENTENCE(verdict, "%s on %zu more lock%s without a known owner: not analysed",
                                 vs_describe_threads(verdict, unnamed_threads), locks->count - named,
                                 vs_plural(locks->count - named)));
}

static bool selected_no_thread(const struct vs_snapshot *snapshot)
{
    VS_EACH (process, &snapshot->processes)
        if ((*process)->threads.count || (*process)->error)
            return false;
    return snapshot->processes.count;
}

void vs_find_caveats(struct vs_verdict *verdict)
{
    vs_finding_groups locks = {0};
    VS_CLEANUP(vs_index_free) struct vs_index keys = {0};
    bool said[VS_COUNT(runtimes)] = {0};
    size_t unseen = 0;
    for (uint32_t node = 0; node < verdict->nodes.count; node++) {
        const struct vs_node *it = &verdict->nodes.items[node];
        const struct vs_wait *wait = vs_verdict_wait(verdict, node);
        if (!wait || it->process->outsider)
            continue;
        const struct runtime *runtime = runtime_of(it->thread);
        if (runtime && it->process->tasks.count)
            continue;
        if (runtime && !said[runtime - runtimes])
            add(verdict, runtime->locks);
        if (runtime)
            said[runtime - runtimes] = true;
        else if (was_not_analysed(wait))
            vs_finding_groups_join(verdict, &locks, &keys, wait->key, node);
        unseen += wait->key && wait->owners.count && vs_verdict_find(verdict, wait->owners.items[0]) == VS_NODE_OUTSIDE;
    }
    name_locks(verdict, &locks);
    if (selected_no_thread(verdict->snapshot))
        add(verdict, "no thread was selected, so none was analysed");
    if (unseen)
        add(verdict, VS_SENTENCE(verdict, "%s behind owners that are not in this dump: not followed further",
                                 vs_describe_threads(verdict, unseen)));
}
