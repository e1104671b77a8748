/* What else can end a wait in the kernel. A lock in memory is safe from these: its function only tries again. */
#include "decoder.h"

#include <signal.h>
#include <string.h>

#define BIT(signal) (UINT64_C(1) << ((signal)-1))
/* Those that a program waits for when it has nothing to do. Runtimes catch SIGINT and SIGALRM for ends of their own. */
#define CALLS_TO_WORK (BIT(SIGHUP) | BIT(SIGTERM) | BIT(SIGUSR1) | BIT(SIGUSR2) | BIT(SIGCHLD) | BIT(SIGIO))
/* Faults, and the three that C libraries keep for themselves. */
#define NEVER_SENT (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGABRT) | BIT(32) | BIT(33) | BIT(34))

static uint64_t caught_signals(pid_t pid)
{
    char status[VS_STATUS_SIZE];
    const char *mask =
        vs_field(vs_read_task_file(vs_task_path((struct vs_id){pid, 0}, "status"), status, sizeof status), "SigCgt");
    uint64_t caught;
    return mask && vs_scan_hex(&mask, &caught) ? caught : UINT64_MAX;
}

/* Programs sleep on a pipe that only a signal handler writes to: their own, or their supervisor's. */
static bool handler_may_write(const struct vs_waiter *waiter, const struct vs_wait *wait)
{
    if (!vs_wait_is_for_input(wait))
        return false;
    /* Each owner is asked once, however many wait for it. */
    struct vs_wait_decoder *decoder = waiter->decoder;
    uint64_t list = (uintptr_t)wait->owners.items;
    bool fresh;
    uint64_t *by_any = VS_RECALL(decoder, VS_MEMO_HANDLERS, uint64_t, &fresh, list);
    for (size_t i = 0; fresh && i < wait->owners.count; i++) {
        pid_t pid = wait->owners.items[i].pid;
        *by_any |= *VS_RECALL(decoder, VS_MEMO_HANDLERS, uint64_t, NULL, list, (uint64_t)pid) = caught_signals(pid);
    }
    uint64_t by_own = *VS_RECALL(decoder, VS_MEMO_HANDLERS, uint64_t, NULL, list, (uint64_t)waiter->process->pid);
    return *by_any & CALLS_TO_WORK || by_own & ~NEVER_SENT;
}

static bool has_signal_timer(pid_t pid)
{
    char timers[4096];
    return strstr(vs_read_task_file(vs_task_path((struct vs_id){pid, 0}, "timers"), timers, sizeof timers),
                  "notify: signal");
}

const char *vs_other_way_out(const struct vs_waiter *waiter, const struct vs_wait *wait)
{
    const struct vs_thread *thread = waiter->thread;
    if (!waiter->decoder->for_proof || vs_starts_with(thread->syscall.name ?: "", "futex"))
        return NULL;
    if (thread->state != 'S' && thread->state != 'D')
        return "a thread that is stopped may already have been let through";
    if (has_signal_timer(waiter->process->pid))
        return "a timer's signal may end the wait";
    return handler_may_write(waiter, wait) ? "a signal handler could write what is waited for" : NULL;
}
