/* Whether only another thread of its process can end a futex wait. The verdict needs that to see that nobody is left.
 */
#include "locks.h"

#include <linux/kcmp.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool has_same_memory(const struct vs_waiter *waiter, pid_t other)
{
    return syscall(SYS_kcmp, waiter->thread->tid, other, KCMP_VM, 0, 0) == 0;
}

bool vs_shares_memory(const struct vs_waiter *waiter)
{
    const struct vs_process *process = waiter->process;
    vs_pids relatives = {0};
    if (process->ppid > 0)
        VS_PUSH(&relatives, process->ppid);
    VS_EACH (thread, &process->threads)
        vs_task_children((struct vs_id){process->pid, thread->tid}, &relatives);
    bool shares = false;
    VS_EACH (pid, &relatives)
        shares = shares || has_same_memory(waiter, *pid);
    free(relatives.items);
    return shares;
}

/* Until all threads sleep on futexes, somebody is left, and nothing more is read. */
struct sleepers {
    bool all_on_futexes, have_handlers;
};

static bool all_on_futexes(const struct vs_process *process)
{
    VS_EACH (thread, &process->threads)
        if (!vs_thread_is_dead(thread) && (!vs_thread_is_in_futex(thread) || thread->state == 'T'))
            return false;
    return process->thread_count <= (int64_t)process->threads.count;
}

static const struct sleepers *sleepers_of(const struct vs_waiter *waiter)
{
    bool fresh;
    struct sleepers *sleepers = VS_CACHED(waiter->decoder, VS_CACHE_SLEEPERS, struct sleepers, &fresh, waiter->serial);
    if (fresh && all_on_futexes(waiter->process)) {
        sleepers->all_on_futexes = true;
        /* A core does not say. */
        sleepers->have_handlers = !waiter->live || vs_catches_signals(waiter->process->pid);
    }
    return sleepers;
}

static bool shares_memory(const struct vs_waiter *waiter)
{
    bool fresh;
    bool *shares = VS_CACHED(waiter->decoder, VS_CACHE_SHARES_MEMORY, bool, &fresh, waiter->serial);
    if (fresh)
        *shares = waiter->live && vs_shares_memory(waiter);
    return *shares;
}

static bool is_in_private_memory(const struct vs_futex *futex)
{
    if (futex->is_private)
        return true;
    const struct vs_mapping *mapping = vs_space_mapping(futex->waiter->space, futex->address);
    return futex->waiter->live && mapping && !mapping->shared;
}

/* Idle programs wait on a semaphore, a condition variable or a bare futex for a signal handler to wake them. No
 * handler releases a lock or comes to a barrier, and OpenMP's futexes are such. */
static bool handler_may_end(const struct vs_futex *futex)
{
    struct vs_frames frames = vs_futex_frames(futex->waiter->thread);
    const char *module = frames.count ? frames.items->location->module : NULL;
    enum vs_wait_kind kind = futex->wait->kind;
    return !vs_wait_kinds[kind].can_pile_up && kind != VS_WAIT_BARRIER &&
           !(module && vs_starts_with(vs_basename(module), "libgomp"));
}

void vs_check_siblings_only(struct vs_futex *futex)
{
    struct vs_wait *wait = futex->wait;
    /* A word that has changed has woken its waiter, which a core may not show yet. */
    if (wait->timed || wait->owners.count || vs_wait_owner_is_gone(wait) || vs_futex_word(futex, 0) != futex->value)
        return;
    const struct sleepers *sleepers = sleepers_of(futex->waiter);
    if (!sleepers->all_on_futexes || (sleepers->have_handlers && handler_may_end(futex)) ||
        !is_in_private_memory(futex) || shares_memory(futex->waiter))
        return;
    wait->siblings_only = true;
    if (!futex->site->libc)
        wait->doubt = "a wait is not the C library's, so its rules are not known";
}
