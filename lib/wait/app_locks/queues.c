/* The queue at each lock, held against all other threads. */
#include "app_locks.h"

#include <stdlib.h>

enum {
    MOST_QUEUES = 16 /* the longest, since each takes a pass over all threads */
};

typedef VS_VEC(struct vs_lock_queue) queue_list;

static bool is_lock_wait(const struct vs_wait *wait)
{
    return wait && wait->key && vs_wait_can_pile_up(wait) && !vs_wait_owner_is_gone(wait);
}

static bool has_lock_waits(const struct vs_decoded_process *processes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        VS_EACH (thread, &processes[i].process->threads)
            if (is_lock_wait(thread->wait))
                return true;
    return false;
}

static vs_waiter_list list_everybody(struct vs_wait_decoder *decoder, const struct vs_decoded_process *processes,
                                     size_t count)
{
    vs_waiter_list everybody = {0};
    for (const struct vs_decoded_process *it = processes; it < processes + count; it++)
        VS_EACH (thread, &it->process->threads) {
            if (!it->space || vs_thread_is_dead(thread))
                continue;
            struct vs_waiter *waiter = VS_NEW(decoder->scratch, struct vs_waiter);
            *waiter = vs_waiter_of(decoder, it->process, it->space, thread);
            VS_APPEND(decoder->scratch, &everybody, waiter);
        }
    return everybody;
}

static int longest_first(const void *left, const void *right)
{
    const vs_waiter_list *a = &((const struct vs_lock_queue *)left)->waiters,
                         *b = &((const struct vs_lock_queue *)right)->waiters;
    return VS_COMPARE(b->count, a->count) ?: VS_COMPARE(a->items[0]->thread->tid, b->items[0]->thread->tid);
}

static queue_list list_queues(struct vs_arena *arena, const vs_waiter_list *everybody)
{
    VS_CLEANUP(vs_index_free) struct vs_index keys = {0};
    queue_list queues = {0};
    VS_EACH (waiter, everybody) {
        const struct vs_wait *wait = (*waiter)->thread->wait;
        if (!is_lock_wait(wait))
            continue;
        size_t number = vs_index_text(&keys, wait->key);
        if (number >= queues.count)
            VS_APPEND(arena, &queues, (struct vs_lock_queue){wait, .everybody = everybody});
        VS_APPEND(arena, &queues.items[number].waiters, *waiter);
    }
    VS_SORT(&queues, longest_first);
    queues.count = VS_MIN(queues.count, (size_t)MOST_QUEUES);
    return queues;
}

/* Threads share waits, so this one gets a copy. */
static void amend_wait(const struct vs_waiter *waiter, vs_suspects suspects, bool idle)
{
    struct vs_wait *wait = vs_arena_copy(waiter->decoder->arena, waiter->thread->wait, 1, sizeof *wait);
    wait->suspects = wait->owners.count ? (vs_suspects){0} : suspects;
    wait->idle |= idle;
    VS_PUBLISH();
    waiter->thread->wait = wait;
}

static vs_suspects find_suspects(const struct vs_lock_queue *queue)
{
    const struct vs_wait *wait = queue->wait;
    if (wait->owners.count || wait->suspects.count || wait->idle || wait->abandoned)
        return wait->suspects;
    const struct vs_app_lock *row = wait->of_runtime ? NULL : vs_app_lock_of(queue->waiters.items[0]);
    if (row && row->find_suspects)
        return row->find_suspects(queue);
    bool is_plain = wait->kind == VS_WAIT_MUTEX || wait->kind == VS_WAIT_RWLOCK || wait->kind == VS_WAIT_LOCK;
    return is_plain && wait->address && wait->ownership == VS_OWNERSHIP_UNRECORDED ? vs_find_suspects(queue)
                                                                                   : wait->suspects;
}

static bool is_meant(struct vs_id id, const struct vs_waiter *thread)
{
    return id.pid == thread->process->pid && (!id.tid || id.tid == thread->thread->tid);
}

static bool may_hold(const struct vs_lock_queue *queue, const vs_suspects *suspects, const struct vs_waiter *thread)
{
    if (queue->wait->owners.count)
        return is_meant(queue->wait->owners.items[0], thread);
    if (suspects->count)
        return is_meant(suspects->items->id, thread);
    return thread->process == queue->waiters.items[0]->process;
}

/* The holder, if all that it does is wait for work. */
static const struct vs_waiter *find_idle_holder(const struct vs_lock_queue *queue, const vs_suspects *suspects)
{
    const struct vs_waiter *last = queue->waiters.items[queue->waiters.count - 1];
    VS_EACH (thread, queue->everybody)
        if (may_hold(queue, suspects, *thread) && !vs_is_in_queue(queue, *thread) && vs_waits_for_work(*thread) &&
            (vs_queues_for_work(queue->waiters.items[0], *thread) || vs_queues_for_work(last, *thread)))
            return *thread;
    return NULL;
}

static void examine(const struct vs_lock_queue *queue)
{
    vs_suspects suspects = find_suspects(queue);
    const struct vs_waiter *worker = find_idle_holder(queue, &suspects);
    VS_EACH (waiter, &queue->waiters)
        if (worker || suspects.count)
            amend_wait(*waiter, suspects, worker && vs_queues_for_work(*waiter, worker));
}

void vs_examine_queues(struct vs_wait_decoder *decoder, const struct vs_decoded_process *processes, size_t count)
{
    if (!has_lock_waits(processes, count))
        return;
    vs_waiter_list everybody = list_everybody(decoder, processes, count);
    queue_list queues = list_queues(decoder->scratch, &everybody);
    VS_EACH (queue, &queues) {
        VS_STEP(step, decoder->watchdog, "looking for the holders of locks in %d",
                queue->waiters.items[0]->process->pid);
        if (!step.banned)
            examine(queue);
    }
    for (size_t i = 0; i < count; i++)
        vs_space_close_fds(processes[i].space);
}
