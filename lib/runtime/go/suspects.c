/* Gives the waits for each lock their suspects. A cycle among those is kept only if it stands still. */
#include "locks.h"

#include <string.h>

#define BETWEEN_LOOKS (25 * VS_MS)

enum {
    LOOKS_AT_CYCLE = 10
};

static const char *const clauses[] = {
    [WAITS_FOR_IT_TOO] = "which has the address of the very lock that it now waits for",
    [SAME_PACKAGE] = "and few or no others in that package are past one",
    [SAME_CALL] = "where the others wait",
    [NEAR_POINTER] = "which has an address just before the lock's",
    [POINTER] = "which has the lock's address",
};

static int compare_objects(const void *left, const void *right)
{
    const struct vs_go_task *a = *(const struct vs_go_task *const *)left, *b = *(const struct vs_go_task *const *)right;
    return VS_COMPARE(a->object, b->object) ?: VS_COMPARE(a->task.id, b->task.id);
}

static void list_locks(struct search *search)
{
    struct vs_arena *scratch = search->listing->scratch;
    VS_VEC(const struct vs_go_task *) waiters = {0};
    VS_EACH (it, &search->listing->tasks)
        if (waits_for_lock(it))
            VS_APPEND(scratch, &waiters, it);
    VS_SORT(&waiters, compare_objects);
    VS_EACH (waiter, &waiters) {
        if (waiter == waiters.items || waiter[-1]->object != waiter[0]->object)
            VS_APPEND(scratch, &search->locks, (struct lock){.address = (*waiter)->object});
        VS_APPEND(scratch, &search->locks.items[search->locks.count - 1].waiters, *waiter);
    }
}

/* Returns whether there is any. */
static bool mark_cycles(struct search *search)
{
    bool found = false;
    VS_EACH (lock, &search->locks) {
        const struct vs_go_task *first = lock->candidates.count ? lock->candidates.items->holding.task : NULL;
        lock->next = first && waits_for_lock(first) ? &search->locks.items[lock_from(search, first->object)] : NULL;
    }
    VS_EACH (first, &search->locks) {
        struct lock *lock = first;
        for (; lock && !lock->reached_from; lock = lock->next)
            lock->reached_from = first;
        for (; lock && lock->reached_from == first && !lock->in_cycle; lock = lock->next)
            found = lock->in_cycle = true;
    }
    return found;
}

static bool still_waits(struct vs_go *go, const struct vs_go_task *it)
{
    return vs_go_is_in_place(go, it) && go->goroutine.fields[VS_G_STATUS] != VS_GO_RUNNABLE &&
           vs_go_read_awaited(go, it->stack).objects[0] == it->object;
}

/* Locks that are merely contended can seem to form a cycle, as goroutines are read one after another. Its suspects are
 * kept only if they stay where they are. */
static void watch_cycles(struct search *search)
{
    struct vs_go *go = search->listing->go;
    struct vs_watchdog *watchdog = go->context->watchdog;
    VS_STEP(step, watchdog, "letting time pass");
    vs_step_may_wait(&step);
    bool standing = true;
    for (int look = 0; look < LOOKS_AT_CYCLE && standing; look++) {
        bool is_late =
            vs_now() + 2 * BETWEEN_LOOKS > vs_watchdog_deadline(watchdog) || vs_watchdog_interrupted(watchdog);
        if (is_late)
            vs_watchdog_omit(watchdog);
        else
            vs_sleep(BETWEEN_LOOKS);
        standing = false;
        VS_EACH (lock, &search->locks) {
            if (lock->in_cycle && (is_late || !still_waits(go, lock->candidates.items->holding.task)))
                lock->candidates.count = lock->in_cycle = 0;
            standing |= lock->in_cycle;
        }
    }
}

/* Workers of one pool that take turns to wait for work: Lock, receive, Unlock. */
static bool is_idle_pool(const struct lock *lock)
{
    const struct holding *holding = lock->candidates.count ? &lock->candidates.items->holding : NULL;
    if (!holding || !holding->call.is_brief || !holding->task->task.wait || !vs_go_waits_for_work(holding->task->stack))
        return false;
    /* A read may be several calls deep, but a receive that is would be a wait for some answer. */
    if (vs_wait_kinds[holding->task->task.wait->kind].in_memory && holding->frame != holding->task->stack->caller_frame)
        return false;
    VS_EACH (waiter, &lock->waiters)
        if (!waits_at(*waiter, holding->call.pc) || (*waiter)->task.created_by != holding->task->task.created_by)
            return false;
    return true;
}

static const char *describe(const struct vs_go *go, const struct candidate *candidate)
{
    struct vs_go_calls calls;
    if (!vs_go_names_at(&go->program, candidate->holding.call.pc - 1, &calls))
        return "it is past a Lock";
    const struct vs_go_call *call = calls.items;
    while (call + 1 < calls.items + calls.count && strstr(call->function, "sync.(*"))
        call++;
    return vs_arena_format(go->context->arena, "it is past the Lock at %s:%u in %s, %s",
                           vs_basename(call->file ?: "??"), call->line, call->function, clauses[candidate->evidence]);
}

static void publish(const struct search *search, const struct lock *lock)
{
    const struct vs_go *go = search->listing->go;
    vs_suspects suspects = {0};
    VS_EACH (candidate, &lock->candidates)
        VS_APPEND(go->context->arena, &suspects,
                  (struct vs_suspect){.id.pid = search->listing->process->pid,
                                      .why = describe(go, candidate),
                                      .task = candidate->holding.task->task.id});
    bool idle = is_idle_pool(lock);
    VS_EACH (waiter, &lock->waiters) {
        struct vs_wait *wait = (*waiter)->task.wait;
        wait->idle = idle;
        wait->suspects.items = suspects.items;
        VS_PUBLISH();
        wait->suspects.count = suspects.count;
    }
}

void vs_go_find_suspects(struct vs_go_listing *listing)
{
    struct search search = {.listing = listing};
    list_locks(&search);
    if (!search.locks.count)
        return;
    vs_go_find_candidates(&search);
    if (mark_cycles(&search) && vs_space_is_live(listing->go->context->space))
        watch_cycles(&search);
    VS_EACH (lock, &search.locks)
        publish(&search, lock);
}
