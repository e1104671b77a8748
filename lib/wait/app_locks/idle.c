/* Pools whose workers take turns at waiting for work. The others queue on a lock meanwhile, and none of them is stuck.
 */
#include "app_locks.h"
#include "wait/net/sockets.h"

#include <string.h>

static bool polls_only_listeners(const struct vs_waiter *thread)
{
    const struct vs_wait *wait = thread->thread->wait;
    if (!thread->live || !wait->polled.count)
        return false;
    VS_EACH (polled, &wait->polled) {
        const struct vs_descriptor *descriptor = vs_descriptor(thread, (uint64_t)polled->fd);
        if (descriptor->type != VS_DESCRIPTOR_SOCKET || !vs_listening_by_inode(thread, descriptor->inode))
            return false;
    }
    return true;
}

/* The index of the frame that called recv on one of Rust's channels, or -1. */
static int find_receiver(const struct vs_thread *thread)
{
    bool receives = false;
    for (size_t i = 0; i < VS_MIN(thread->frames.count, (size_t)2 * VS_LOCK_REACH); i++) {
        const char *function = thread->frames.items[i].location->function ?: "";
        if (!vs_is_plumbing_frame(&thread->frames.items[i]))
            return receives ? (int)i : -1;
        receives |= strstr(function, "::recv") &&
                    (strstr(function, "mpsc::") || strstr(function, "mpmc::") || strstr(function, "crossbeam_channel"));
    }
    return -1;
}

/* Without symbols, all that shows of such a call is that Rust has parked the thread. */
static bool is_parked_without_names(const struct vs_thread *thread)
{
    return thread->wait->kind == VS_WAIT_FUTEX && (uint32_t)thread->syscall.args[2] == UINT32_MAX &&
           thread->frames.count > 1 && !thread->frames.items[1].location->function;
}

bool vs_waits_for_work(const struct vs_waiter *thread)
{
    const struct vs_thread *it = thread->thread;
    if (!it->wait || !it->syscall.name || vs_is_stalled(it))
        return false;
    return vs_has_word(" accept accept4 msgrcv mq_timedreceive ", it->syscall.name) || polls_only_listeners(thread) ||
           find_receiver(it) >= 0 || is_parked_without_names(it);
}

bool vs_queues_for_work(const struct vs_waiter *waiter, const struct vs_waiter *worker)
{
    const struct vs_frame *common = vs_past_call_site(waiter, worker);
    /* A channel that is read further down may rather be one for an answer. */
    int receiver = find_receiver(worker->thread);
    return common && (receiver < 0 || common == &worker->thread->frames.items[receiver]);
}

/* These two MPMs take no other lock that is shared between processes. Knowing that spares a look at the holder, who
 * changes with each request. */
int vs_find_apache_accept_frame(const struct vs_waiter *waiter)
{
    VS_EACH (frame, &waiter->thread->frames)
        if (!vs_is_plumbing_frame(frame))
            return vs_frame_is_in_module(frame, "mod_mpm_prefork") || vs_frame_is_in_module(frame, "mod_mpm_worker")
                       ? (int)(frame - waiter->thread->frames.items)
                       : -1;
    return -1;
}

bool vs_identify_accept_mutex(const struct vs_lock_match *match)
{
    const struct vs_mapping *mapping = vs_space_mapping(match->waiter->space, match->native->address);
    *match->wait = *match->native;
    match->wait->idle = true;
    return match->native->key && (!mapping || mapping->shared);
}
