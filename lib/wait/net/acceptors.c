/* Which threads should accept from a listener. Nothing records that, so those with the best sign are taken. */
#include "sockets.h"

static enum vs_acceptor_sign sign_of_descriptor(const struct vs_waiter *waiter, const struct vs_listening *listening,
                                                uint64_t fd)
{
    const struct vs_descriptor *descriptor = vs_descriptor(waiter, fd);
    if (descriptor->type != VS_DESCRIPTOR_SOCKET)
        return VS_ACCEPTOR_NONE;
    if (descriptor->inode == listening->inode)
        return VS_ACCEPTOR_WAITS;
    const struct vs_listening *origin = vs_listening_origin(waiter, vs_socket(waiter, descriptor));
    return origin && vs_same_text(origin->address, listening->address) ? VS_ACCEPTOR_SERVES : VS_ACCEPTOR_NONE;
}

static enum vs_acceptor_sign sign_in_wait(const struct vs_waiter *waiter, const struct vs_listening *listening)
{
    const struct vs_wait *wait = waiter->thread->wait;
    if (!wait)
        return VS_ACCEPTOR_NONE;
    if (wait->kind == VS_WAIT_SOCKET)
        return sign_of_descriptor(waiter, listening, waiter->args[0]);
    enum vs_acceptor_sign best = VS_ACCEPTOR_NONE;
    VS_EACH (polled, &wait->polled) {
        enum vs_acceptor_sign sign = sign_of_descriptor(waiter, listening, (uint64_t)polled->fd);
        best = VS_MAX(best, sign);
    }
    return best;
}

/* A main thread that started the workers and then retired often has their code inlined into its own. And a thread that
 * is idle in accept or epoll_wait, but not for this listener, is another listener's. */
static bool has_other_business(const struct vs_thread *thread)
{
    const struct vs_wait *wait = thread->wait;
    const char *call = thread->syscall.name ?: "";
    return wait && (wait->kind == VS_WAIT_SIGNAL || wait->kind == VS_WAIT_JOIN || vs_starts_with(call, "accept") ||
                    (vs_starts_with(call, "epoll") && thread->state == 'S'));
}

static enum vs_acceptor_sign sign_of(const struct vs_waiter *waiter, const struct vs_listening *listening)
{
    const struct vs_thread *thread = waiter->thread;
    enum vs_acceptor_sign in_wait = sign_in_wait(waiter, listening);
    enum vs_acceptor_sign in_code = has_other_business(thread) ? VS_ACCEPTOR_NONE : vs_sign_in_code(waiter);
    return VS_MAX(in_wait, in_code) ?: thread->tid == waiter->process->pid ? VS_ACCEPTOR_MAIN : VS_ACCEPTOR_NONE;
}

void vs_find_acceptors(const struct vs_waiter *waiter, const struct vs_listening *listening,
                       struct vs_listener *listener)
{
    const struct vs_process *process = waiter->process;
    VS_EACH (thread, &process->threads) {
        if (vs_thread_is_dead(thread))
            continue;
        struct vs_waiter candidate = vs_waiter_of(waiter->decoder, process, waiter->space, thread);
        enum vs_acceptor_sign sign = sign_of(&candidate, listening);
        /* The one that accepts may be among the threads that were not asked for. */
        if (sign < VS_ACCEPTOR_SERVES && process->thread_count > (int64_t)process->threads.count)
            continue;
        if (sign > listener->sign) {
            listener->sign = sign;
            listener->acceptors.count = 0;
        }
        if (sign == listener->sign)
            VS_APPEND(waiter->decoder->arena, &listener->acceptors, vs_waiter_id(&candidate));
    }
}
