/* What else can end a wait, besides its owners. A signal ends none for a lock in memory: its function tries again. */
#include "wait/fd/descriptors.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>

#define BIT(signal) (UINT64_C(1) << ((signal)-1))
/* Those that a program waits for when it has nothing to do. Runtimes catch SIGINT and SIGALRM for ends of their own. */
#define WAKEUP_SIGNALS (BIT(SIGHUP) | BIT(SIGTERM) | BIT(SIGUSR1) | BIT(SIGUSR2) | BIT(SIGCHLD) | BIT(SIGIO))
/* Faults, and the two that every C library keeps for itself. */
#define NEVER_SENT (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGABRT) | BIT(32) | BIT(33))

enum {
    TIME_SHARE = 4 /* of what is left until the deadline, for the sockets */
};

static uint64_t caught_signals(pid_t pid)
{
    char status[VS_STATUS_SIZE];
    const char *mask =
        vs_field(vs_read_task_file(vs_task_path((struct vs_id){pid, 0}, "status"), status, sizeof status), "SigCgt");
    uint64_t caught;
    return mask && vs_scan_hex(&mask, &caught) ? caught : UINT64_MAX;
}

bool vs_catches_signals(pid_t pid)
{
    return caught_signals(pid) & ~NEVER_SENT;
}

bool vs_catches_alarm(pid_t pid)
{
    return caught_signals(pid) & BIT(SIGALRM);
}

/* Only kernels with CONFIG_CHECKPOINT_RESTORE list timers. Elsewhere any handler may belong to one. */
static bool has_signal_timer(pid_t pid)
{
    char timers[4096];
    if (vs_read_small(AT_FDCWD, vs_task_path((struct vs_id){pid, 0}, "timers").text, timers, sizeof timers) < 0)
        return vs_catches_signals(pid);
    return strstr(timers, "notify: signal");
}

/* Of one process, or of any among the owners of a wait. */
struct wakeups {
    uint64_t caught;
    bool signal_timer, outside_parent;
};

static const struct wakeups *of_process(struct vs_wait_decoder *decoder, pid_t pid)
{
    bool fresh;
    struct wakeups *wakeups = VS_CACHED(decoder, VS_CACHE_WAKEUPS, struct wakeups, &fresh, (uint64_t)pid);
    if (fresh)
        *wakeups = (struct wakeups){caught_signals(pid), has_signal_timer(pid), vs_has_outside_parent(pid)};
    return wakeups;
}

static bool *owner_flag(struct vs_wait_decoder *decoder, const struct vs_wait *wait, pid_t pid)
{
    return VS_CACHED(decoder, VS_CACHE_OWNER_WAKEUPS, bool, NULL, (uintptr_t)wait->owners.items, (uint64_t)pid);
}

/* Thousands of waits may share one list of owners, which is gone through once. */
static const struct wakeups *of_owners(struct vs_wait_decoder *decoder, const struct vs_wait *wait)
{
    bool fresh;
    struct wakeups *any =
        VS_CACHED(decoder, VS_CACHE_OWNER_WAKEUPS, struct wakeups, &fresh, (uintptr_t)wait->owners.items);
    for (size_t i = 0; fresh && i < wait->owners.count; i++) {
        const struct wakeups *one = of_process(decoder, wait->owners.items[i].pid);
        any->caught |= one->caught;
        any->outside_parent |= one->outside_parent;
        *owner_flag(decoder, wait, wait->owners.items[i].pid) = true;
    }
    return any;
}

/* Programs sleep on a pipe that only a signal handler writes to: their own, or their supervisor's. */
static bool handler_may_write(const struct vs_waiter *waiter, const struct vs_wait *wait)
{
    struct vs_wait_decoder *decoder = waiter->decoder;
    pid_t pid = waiter->process->pid;
    return vs_wait_is_for_input(wait) &&
           (of_owners(decoder, wait)->caught & WAKEUP_SIGNALS ||
            (*owner_flag(decoder, wait, pid) && of_process(decoder, pid)->caught & ~NEVER_SENT));
}

/* The owners are stuck if the proof holds, but any other child can still exit. */
static bool has_other_child(const struct vs_waiter *waiter, const struct vs_wait *wait)
{
    of_owners(waiter->decoder, wait);
    VS_EACH (child, vs_children_of(waiter))
        if (!*owner_flag(waiter->decoder, wait, child->pid) && vs_task_is_alive(*child))
            return true;
    return false;
}

/* A descriptor that was sent and not yet received is in no process's table. The socket only tells how many it has. */
static const char *find_descriptor_in_flight(struct vs_wait_decoder *decoder)
{
    int64_t now = vs_now(), limit = now + (vs_watchdog_deadline(decoder->watchdog) - now) / TIME_SHARE;
    VS_EACH (socket, &decoder->sockets) {
        if (vs_now() > limit)
            return "there was no time to look at every socket";
        if (vs_fdinfo_number(*socket, "scm_fds") > 0)
            return vs_arena_format(decoder->arena, "a descriptor that is in flight to process %d may end a wait",
                                   socket->task.pid);
    }
    return NULL;
}

static const char *unseen_holder(const struct vs_waiter *waiter, const struct vs_wait *wait)
{
    struct vs_wait_decoder *decoder = waiter->decoder;
    if (of_process(decoder, waiter->process->pid)->outside_parent || of_owners(decoder, wait)->outside_parent)
        return "a process outside this PID namespace may share the descriptor";
    if (!decoder->in_flight.done) {
        VS_STEP(step, decoder->watchdog, "looking for descriptors in flight");
        decoder->in_flight.done = true;
        decoder->in_flight.gap =
            step.banned ? "some sockets could not be looked into" : find_descriptor_in_flight(decoder);
    }
    return decoder->in_flight.gap;
}

/* A mutex that serves as a semaphore looks like this. Only time tells, and none passes for a stopped process. */
static bool may_be_handed_over(const struct vs_waiter *waiter, const struct vs_wait *wait)
{
    const struct vs_thread *thread = waiter->thread;
    return (thread->state == 'T' || thread->state == 't') && waiter->process->thread_count > 1 &&
           wait->owners.items[0].tid == thread->tid;
}

const char *vs_other_wakeup(const struct vs_waiter *waiter, const struct vs_wait *wait)
{
    const struct vs_thread *thread = waiter->thread;
    if (!waiter->decoder->for_proof)
        return NULL;
    if (vs_starts_with(thread->syscall.name ?: "", "futex"))
        return may_be_handed_over(waiter, wait) ? "another thread may unlock it once the process goes on" : NULL;
    if (thread->state != 'S' && thread->state != 'D')
        return "a thread that is stopped may already have been let through";
    /* The parent of vfork. All the other waits are interruptible, so in this state it is held up by something else. */
    if (thread->state == 'D')
        return wait->kind == VS_WAIT_CHILD && !vs_starts_with(thread->syscall.name, "wait")
                   ? NULL
                   : "a thread that is uninterruptible may be waiting for something else";
    if (vs_may_be_frozen(waiter))
        return "a thread that may be frozen may already have been let through";
    const struct wakeups *own = of_process(waiter->decoder, waiter->process->pid);
    if (own->signal_timer)
        return "a timer's signal may end the wait";
    /* Linux does not show alarm() and setitimer(). */
    if (own->caught & BIT(SIGALRM))
        return "a process catches SIGALRM, so an alarm may end its wait";
    if (own->caught & BIT(SIGCHLD) && has_other_child(waiter, wait))
        return "a process catches SIGCHLD, so the exit of another child may end its wait";
    if (handler_may_write(waiter, wait))
        return "a signal handler could write what is waited for";
    return wait->kind == VS_WAIT_CHILD ? NULL : unseen_holder(waiter, wait);
}
