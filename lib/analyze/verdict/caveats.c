/* What the verdict could not cover, so that its silence is not taken for an all-clear. */
#include "verdict.h"

enum {
    LOCKS_NAMED = 3, /* the rest are counted */
    DEPTHS_SEEN = 16,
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

/* `seen` has the locations at each depth that were last found to be of no runtime. Most threads share them. */
static const struct runtime *runtime_of(const struct vs_thread *thread, const struct vs_location **seen)
{
    size_t physical = 0;
    for (size_t i = 0; i < thread->frames.count && physical < RUNTIME_REACH; i++) {
        const struct vs_location *location = thread->frames.items[i].location;
        physical += vs_location_is_physical(location);
        if (seen[i % DEPTHS_SEEN] == location)
            continue;
        for (const struct runtime *it = runtimes; it < runtimes + VS_COUNT(runtimes); it++)
            if (it->module ? location->module && vs_starts_with(vs_basename(location->module), it->module)
                           : location->function && vs_starts_with(location->function, it->function))
                return it;
        seen[i % DEPTHS_SEEN] = location;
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

static void name_lock(struct vs_verdict *verdict, const vs_nodes *waiters)
{
    const struct vs_wait *wait = vs_verdict_wait(verdict, waiters->items[0]);
    add(verdict,
        VS_SENTENCE(verdict, "%s on %s: not analysed, as %s", vs_describe_threads(verdict, waiters->count),
                    vs_describe_wait(verdict, wait),
                    wait->ownership == VS_OWNERSHIP_UNRECORDED ? "it records no owner" : "its owner was not found"));
}

static void name_locks(struct vs_verdict *verdict, vs_finding_groups *locks)
{
    VS_SORT(locks, compare_sizes);
    size_t named = locks->count > LOCKS_NAMED ? LOCKS_NAMED - 1 : locks->count, unnamed_threads = 0;
    for (size_t i = 0; i < locks->count; i++) {
        const vs_nodes *waiters = &locks->items[i].culprits;
        if (i >= named)
            unnamed_threads += waiters->count;
        else
            name_lock(verdict, waiters);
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

static bool waits_for_vm(const struct vs_wait *wait)
{
    return wait && (wait->kind == VS_WAIT_SAFEPOINT || wait->kind == VS_WAIT_COLLECTION);
}

/* It stops a whole JVM, so it is worth a word before it has lasted long enough for a finding. */
static void note_safepoint(struct vs_verdict *verdict, const struct vs_process *process)
{
    const struct vs_wait *wait = NULL;
    size_t count = 0;
    VS_EACH (thread, &process->threads)
        if (waits_for_vm(thread->wait) && (!wait || wait->kind == thread->wait->kind)) {
            wait = thread->wait;
            count++;
        }
    if (!wait)
        return;
    uint32_t holder = wait->owners.count ? vs_verdict_find(verdict, wait->owners.items[0]) : VS_NODE_OUTSIDE;
    add(verdict,
        VS_SENTENCE(verdict, "%s of PID %d waited for %s%s%s%s", vs_describe_threads(verdict, count), process->pid,
                    vs_wait_kinds[wait->kind].noun_alone, holder ? vs_wait_kinds[wait->kind].owner_phrase : "",
                    holder ? vs_describe_who(verdict, holder) : "", wait->owners.count > 1 ? " and others" : ""));
}

static void note_runtimes(struct vs_verdict *verdict)
{
    VS_CLEANUP(vs_index_free) struct vs_index said = {0};
    VS_EACH (process, &verdict->snapshot->processes) {
        note_safepoint(verdict, *process);
        VS_EACH (note, &(*process)->runtime.notes) {
            size_t known = said.count;
            if (vs_index_text(&said, *note) == known)
                add(verdict, *note);
        }
    }
}

void vs_find_caveats(struct vs_verdict *verdict)
{
    vs_finding_groups locks = {0};
    VS_CLEANUP(vs_index_free) struct vs_index keys = {0};
    bool said[VS_COUNT(runtimes)] = {0};
    const struct vs_location *seen[DEPTHS_SEEN] = {0};
    size_t unseen = 0;
    for (uint32_t node = 0; node < verdict->nodes.count; node++) {
        const struct vs_node *it = &verdict->nodes.items[node];
        const struct vs_wait *wait = vs_verdict_wait(verdict, node);
        if (!wait || it->process->outsider || it->thread->internal)
            continue;
        const struct runtime *runtime = runtime_of(it->thread, seen);
        if (runtime && it->process->tasks.count)
            continue;
        if (it->process->runtime.name)
            runtime = NULL; /* its reader says what it left out */
        if (runtime && !said[runtime - runtimes])
            add(verdict, runtime->locks);
        if (runtime)
            said[runtime - runtimes] = true;
        else if (was_not_analysed(wait) && !waits_for_vm(wait) && !verdict->blocked_forever[node])
            vs_finding_groups_join(verdict, &locks, &keys, wait->key, node);
        unseen += wait->key && wait->owners.count && vs_verdict_find(verdict, wait->owners.items[0]) == VS_NODE_OUTSIDE;
    }
    name_locks(verdict, &locks);
    note_runtimes(verdict);
    if (selected_no_thread(verdict->snapshot))
        add(verdict, "no thread was selected, so none was analysed");
    if (unseen)
        add(verdict, VS_SENTENCE(verdict, "%s behind owners that are not in this dump: not followed further",
                                 vs_describe_threads(verdict, unseen)));
}

/* The caveats on locks and safepoints that the victims of findings would give, were they the only threads. */
static void find_told_caveats(struct vs_verdict *verdict, const struct vs_snapshot *snapshot)
{
    uint32_t *is_victim = vs_verdict_numbers(verdict);
    VS_EACH (finding, &snapshot->findings)
        VS_EACH (id, &finding->victims)
            is_victim[vs_verdict_find(verdict, *id)] = true;
    vs_finding_groups locks = {0};
    VS_CLEANUP(vs_index_free) struct vs_index keys = {0}, paused = {0};
    for (uint32_t node = 0; node < verdict->nodes.count; node++) {
        const struct vs_wait *wait = vs_verdict_wait(verdict, node);
        size_t known = paused.count;
        if (!wait || !is_victim[node])
            continue;
        if (waits_for_vm(wait) && vs_index_pointer(&paused, verdict->nodes.items[node].process) == known)
            note_safepoint(verdict, verdict->nodes.items[node].process);
        else if (was_not_analysed(wait) && !waits_for_vm(wait))
            vs_finding_groups_join(verdict, &locks, &keys, wait->key, node);
    }
    VS_EACH (lock, &locks)
        name_lock(verdict, &lock->culprits);
}

/* A saved dump has only the sentences, so those that are told are worded anew and compared. */
vs_strings vs_caveats_beyond_findings(struct vs_arena *arena, const struct vs_snapshot *snapshot)
{
    if (!snapshot->findings.count || !snapshot->caveats.count)
        return snapshot->caveats;
    struct vs_snapshot told = {.arena = arena};
    struct vs_verdict verdict;
    vs_verdict_init(&verdict, snapshot);
    verdict.snapshot = &told;
    find_told_caveats(&verdict, snapshot);
    vs_verdict_destroy(&verdict);

    VS_CLEANUP(vs_index_free) struct vs_index sentences = {0};
    VS_EACH (caveat, &told.caveats)
        vs_index_text(&sentences, *caveat);
    size_t told_count = sentences.count;
    vs_strings rest = {0};
    VS_EACH (caveat, &snapshot->caveats)
        if (vs_index_text(&sentences, *caveat) >= told_count)
            VS_APPEND(arena, &rest, *caveat);
    return rest;
}
