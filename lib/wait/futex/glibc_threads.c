/* Where glibc waits for other threads, not for a lock: to change the IDs of all, or to destroy a condition variable. */
#include "locks.h"

enum {
    COMMAND_REACH = 1024, /* from the stack pointer to the command, which the caller of __nptl_setxid holds */
    COUNTER_WORD = 4,     /* in that struct xid_command, after the number of the call and its three arguments */
    SETXID_SIGNAL = 33,
    MOST_DESTROYED = 16, /* in one process */
};

static struct vs_id id_of(const struct vs_waiter *waiter, const struct vs_thread *thread)
{
    return (struct vs_id){waiter->process->pid, thread->tid};
}

static const char *setxid_call(const struct vs_arch *arch, uint32_t number)
{
    static const char *const calls[] = {"setuid",     "setgid",      "setreuid",    "setregid",   "setresuid",
                                        "setresgid",  "setgroups",   "setuid32",    "setgid32",   "setreuid32",
                                        "setregid32", "setresuid32", "setresgid32", "setgroups32"};
    for (size_t i = 0; number <= UINT16_MAX && i < VS_COUNT(calls); i++)
        if (vs_syscall_number(arch, calls[i]) == (int)number)
            return calls[i];
    return NULL;
}

static bool has_not_answered(struct vs_id thread)
{
    char status[VS_STATUS_SIZE];
    const char *mask = vs_field(vs_read_task_file(vs_task_path(thread, "status"), status, sizeof status), "SigPnd");
    uint64_t pending;
    return mask && vs_scan_hex(&mask, &pending) && pending >> (SETXID_SIGNAL - 1) & 1;
}

/* Linux changes the IDs of one thread. So glibc sends the others a signal, and counts their answers down. */
bool vs_recognise_setxid(struct vs_futex *futex)
{
    const struct vs_waiter *waiter = futex->waiter;
    const struct vs_frames *frames = &waiter->thread->frames;
    if (futex->command != FUTEX_WAIT || !futex->is_private || !futex->value || futex->value > VS_MAX_TID ||
        !frames->count || futex->address - frames->items->sp > COMMAND_REACH)
        return false;
    const char *call = setxid_call(waiter->arch, vs_futex_word(futex, -COUNTER_WORD * waiter->arch->word_size));
    if (!call)
        return false;
    struct vs_wait *wait = futex->wait;
    *wait = (struct vs_wait){.kind = VS_WAIT_SETXID, .detail = call, .timed = wait->timed};
    futex->object = 0;
    VS_EACH (thread, &waiter->process->threads)
        if (waiter->live && has_not_answered(id_of(waiter, thread)))
            vs_wait_add_owner(waiter, wait, id_of(waiter, thread));
    wait->needs_all = wait->owners.count > 1;
    return true;
}

static bool is_inside_condvar(const struct vs_futex *futex, uint64_t address)
{
    return address - futex->object < VS_GLIBC_CONDVAR_SIZE && address != futex->address;
}

static void wait_for_waiters(struct vs_futex *futex)
{
    const struct vs_waiter *waiter = futex->waiter;
    futex->wait->detail = "to destroy it";
    VS_EACH (thread, &waiter->process->threads)
        if (vs_thread_is_in_futex(thread) && is_inside_condvar(futex, thread->syscall.args[0]))
            vs_wait_add_owner(waiter, futex->wait, id_of(waiter, thread));
    futex->wait->needs_all = futex->wait->owners.count > 1;
}

/* The words that threads sleep on as pthread_cond_destroy does: on a count of waiters, with its flag set. */
typedef VS_VEC(uint64_t) addresses;

static const addresses *destroyers_words(const struct vs_waiter *waiter)
{
    bool fresh;
    addresses *words = VS_CACHED(waiter->decoder, VS_CACHE_DESTROYERS, addresses, &fresh, waiter->serial);
    for (size_t i = 0; fresh && i < waiter->process->threads.count && words->count < MOST_DESTROYED; i++) {
        const struct vs_thread *thread = &waiter->process->threads.items[i];
        const uint64_t *args = thread->syscall.args;
        if ((args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT && args[2] & VS_GLIBC_CONDVAR_DESTROYED &&
            vs_thread_is_in_futex(thread))
            VS_APPEND(waiter->decoder->scratch, words, args[0]);
    }
    return words;
}

void vs_check_destroyed_condvar(struct vs_futex *futex)
{
    if (futex->role == VS_FUTEX_CONDVAR_COUNT) {
        wait_for_waiters(futex);
    } else if (futex->role == VS_FUTEX_CONDVAR_GROUP && !futex->wait->timed) {
        const addresses *words = destroyers_words(futex->waiter);
        VS_EACH (word, words)
            if (is_inside_condvar(futex, *word))
                futex->wait->abandoned = "another thread is destroying it, which waits until its waiters have left";
    }
}
