/*
 * Queues and cycles among tasks. Their locks record no owner, so each lock leads on only through its likeliest suspect,
 * and nothing is proven. A runtime's reader names suspects that form a cycle only once it has seen them stand still.
 */
#include "analyze/verdict/verdict.h"
#include "vstack/analyze/tasks.h"

#include <inttypes.h>

enum {
    MIN_PILE = 3,
    /* Go dates a wait by the collection before the one that found it, and those are up to two minutes apart. */
    WAIT_ERROR_MS = 120000
};

typedef VS_VEC(const struct vs_task *) task_list;

struct lock {
    const struct vs_wait *wait;   /* of its first waiter */
    task_list waiters;            /* of a head, in the end, all that are behind it */
    const struct vs_task *holder; /* its likeliest suspect, if that waits for a lock in turn */
    struct lock *next;            /* that lock */
    struct lock *head;            /* the last of its chain, or one of the cycle that the chain ends in */
    const struct lock *reached_from;
};

struct task_verdict {
    struct vs_verdict *verdict;
    const struct vs_process *process;
    const char *noun;
    VS_VEC(struct lock) locks;
    size_t undated, unexplained; /* tasks that wait for a lock and are in no finding */
};

static void list_locks(struct task_verdict *it)
{
    struct vs_arena *scratch = it->verdict->scratch;
    VS_CLEANUP(vs_index_free) struct vs_index keys = {0}, ids = {0};
    task_list by_id = {0};
    VS_EACH (task, &it->process->tasks) {
        if (!vs_task_waits_for_lock(task))
            continue;
        size_t number = vs_index_text(&keys, task->wait->key);
        if (number >= it->locks.count)
            VS_APPEND(scratch, &it->locks, (struct lock){.wait = task->wait});
        VS_APPEND(scratch, &it->locks.items[number].waiters, task);
        if (vs_index_bytes(&ids, &task->id, sizeof task->id) == by_id.count)
            VS_APPEND(scratch, &by_id, task);
    }
    VS_EACH (lock, &it->locks) {
        int64_t id = lock->wait->suspects.count ? lock->wait->suspects.items->task : 0;
        size_t number = id ? vs_index_bytes(&ids, &id, sizeof id) : SIZE_MAX;
        lock->holder = number < by_id.count ? by_id.items[number] : NULL;
        lock->next = lock->holder ? &it->locks.items[vs_index_text(&keys, lock->holder->wait->key)] : NULL;
    }
}

static void find_head(struct lock *first)
{
    struct lock *last = first;
    for (; !last->head && last->next && last->reached_from != first; last = last->next)
        last->reached_from = first;
    struct lock *head = last->head ?: last;
    for (struct lock *lock = first; lock && !lock->head; lock = lock->next)
        lock->head = head;
}

static int compare_waits(const void *left, const void *right)
{
    const struct vs_task *a = *(const struct vs_task *const *)left, *b = *(const struct vs_task *const *)right;
    return VS_COMPARE(b->waited_ms, a->waited_ms) ?: VS_COMPARE(a->id, b->id);
}

static int64_t least_age(const struct vs_task *task)
{
    return task->waited_ms > WAIT_ERROR_MS ? task->waited_ms - WAIT_ERROR_MS : VS_UNKNOWN;
}

static void add_task(const struct task_verdict *it, vs_task_ids *ids, const struct vs_task *task)
{
    VS_APPEND(it->verdict->snapshot->arena, ids, (struct vs_task_id){it->process->pid, task->id});
}

static uint64_t hash_site(const struct vs_task *task)
{
    struct vs_thread thread = vs_task_as_thread(task);
    const struct vs_frame *frame = vs_first_app_frame(&thread);
    return vs_hash_text(vs_hash_text(0, vs_wait_kinds[task->wait->kind].name),
                        frame ? frame->location->function : NULL);
}

static void report(struct task_verdict *it, struct vs_finding finding, uint64_t hash)
{
    struct vs_verdict *verdict = it->verdict;
    finding.fingerprint = vs_fingerprint(verdict, finding.kind, vs_hash_text(hash, it->process->name));
    vs_verdict_add_watched_age(verdict, &finding);
    if (verdict->min_age_ms <= 0 || finding.age_ms >= verdict->min_age_ms)
        VS_APPEND(verdict->snapshot->arena, &verdict->snapshot->findings, finding);
    else if (finding.age_ms == VS_UNKNOWN)
        it->undated += finding.tasks.count + finding.task_victims.count;
}

static void report_cycle(struct task_verdict *it, const struct lock *head)
{
    struct vs_verdict *verdict = it->verdict;
    struct vs_finding finding = {.kind = VS_FINDING_DEADLOCK, .age_ms = INT64_MAX};
    VS_CLEANUP(vs_index_free) struct vs_index members = {0};
    uint64_t hash = 0;
    for (const struct lock *lock = head; !members.count || lock != head; lock = lock->next) {
        vs_index_pointer(&members, lock->holder);
        add_task(it, &finding.tasks, lock->holder);
        if (finding.suspects.count < VS_MAX_SUSPECTS)
            VS_APPEND(verdict->snapshot->arena, &finding.suspects, lock->wait->suspects.items[0]);
        finding.age_ms = VS_MIN(finding.age_ms, least_age(lock->holder));
        hash += hash_site(lock->holder);
    }
    VS_EACH (waiter, &head->waiters)
        if (vs_index_pointer(&members, *waiter) >= finding.tasks.count)
            add_task(it, &finding.task_victims, *waiter);
    size_t size = finding.tasks.count, behind = finding.task_victims.count;
    finding.summary = size == 1 ? VS_SENTENCE(verdict, "1 %s probably waits for itself", it->noun)
                                : VS_SENTENCE(verdict, "%zu %ss probably in a cycle", size, it->noun);
    if (behind)
        finding.summary =
            VS_SENTENCE(verdict, "%s, %zu more blocked behind %s", finding.summary, behind, size == 1 ? "it" : "them");
    finding.evidence =
        "nothing in the cycle was seen to move, but its locks record no owner, so each holder is a guess";
    finding.advice = VS_SENTENCE(verdict, "dump again in a while; if the same %ss still wait, restart PID %d", it->noun,
                                 it->process->pid);
    report(it, finding, hash);
}

static void report_pile_up(struct task_verdict *it, const struct lock *head)
{
    struct vs_verdict *verdict = it->verdict;
    const vs_suspects *suspects = &head->wait->suspects;
    struct vs_finding finding = {
        .kind = VS_FINDING_PILE_UP,
        .evidence = "the lock records no owner, so a deadlock is not ruled out",
        .advice = suspects->count ? "dump again in a while, and see whether the suspect has moved"
                                  : "dump again in a while; if the same ones wait, look for a path that left it locked",
        .age_ms = least_age(head->waiters.items[MIN_PILE - 1]),
        .suspects = *suspects,
    };
    const char *holder = "holder unknown";
    if (suspects->count)
        holder = vs_arena_format(verdict->scratch, "%s held by %s %" PRId64,
                                 suspects->count == 1 ? "probably" : "perhaps", it->noun, suspects->items->task);
    finding.summary = VS_SENTENCE(verdict, "%zu %ss behind %s, %s", head->waiters.count, it->noun,
                                  vs_describe_wait(verdict, head->wait), holder);
    uint64_t hash = 0;
    VS_EACH (waiter, &head->waiters) {
        add_task(it, &finding.task_victims, *waiter);
        hash = VS_MAX(hash, hash_site(*waiter)); /* whichever came first */
    }
    report(it, finding, head->wait->unnamed ? hash : vs_hash_text(0, head->wait->object));
}

static void add_caveat(const struct task_verdict *it, size_t count, const char *what)
{
    struct vs_snapshot *snapshot = it->verdict->snapshot;
    if (count)
        VS_APPEND(snapshot->arena, &snapshot->caveats,
                  VS_SENTENCE(it->verdict, "%zu %s%s of PID %d %s", count, it->noun, vs_plural(count), it->process->pid,
                              what));
}

static void judge_process(struct vs_verdict *verdict, const struct vs_process *process)
{
    struct task_verdict it = {verdict, process, .noun = vs_task_nouns[process->tasks.items->kind]};
    list_locks(&it);
    VS_EACH (lock, &it.locks) {
        find_head(lock);
        for (size_t i = 0; lock->head != lock && i < lock->waiters.count; i++)
            VS_APPEND(verdict->scratch, &lock->head->waiters, lock->waiters.items[i]);
    }
    VS_EACH (lock, &it.locks) {
        if (lock->head != lock)
            continue;
        VS_SORT(&lock->waiters, compare_waits);
        if (lock->next)
            report_cycle(&it, lock);
        else if (lock->waiters.count >= MIN_PILE)
            report_pile_up(&it, lock);
        else if (!lock->wait->suspects.count)
            it.unexplained += lock->waiters.count;
    }
    add_caveat(&it, it.unexplained, "behind locks that record no owner: not analysed");
    add_caveat(&it, it.undated, "behind locks for an unknown time: left out by --min-age");
}

void vs_find_among_tasks(struct vs_verdict *verdict)
{
    VS_EACH (process, &verdict->snapshot->processes)
        if ((*process)->tasks.count && !(*process)->outsider)
            judge_process(verdict, *process);
}
