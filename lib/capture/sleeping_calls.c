/* Which sleeping threads a stop would disturb. A call that is not known to be harmless counts as harmful. */
#include "sleeping_calls.h"

#include <signal.h>
#include <string.h>
#include <sys/random.h>

/* The kernel restarts these after a stop, with what was left of their timeout. */
static const char *const restarting_calls[] = {
    "futex", "futex_time64", "restart_syscall", "nanosleep", "clock_nanosleep", "clock_nanosleep_time64",
    "poll",  "ppoll",        "ppoll_time64",    "select",    "_newselect",      "pselect6",
    "pause", "wait4",        "waitid",          "waitpid",   "rt_sigsuspend",   "pselect6_time64",
};

/* Their third argument is how many bytes they are to move before they return. */
static const char *const counted_calls[] = {"write", "pwrite64", "sendto", "send"};

/* How the kernel functions begin in which a thread waits for a file server or for a thaw, in state S too. */
static const char *const stuck_wchans[] = {
    "fuse",
    "__fuse",
    "request_wait_answer",
    "nfs",
    "rpc_",
    "cifs",
    "wait_for_response",
    "ceph",
    "p9_",
    "fanotify",
    "autofs_wait",
    "get_signal",
    "do_freezer_trap",
    "handle_userfault",
};

static bool is_among(const struct vs_arch *arch, int64_t number, const char *const *names, size_t count)
{
    for (size_t i = 0; number >= 0 && i < count; i++)
        if (vs_syscall_number(arch, names[i]) == number)
            return true;
    return false;
}

bool vs_is_stuck_in_kernel(const struct vs_thread_copy *sleeper)
{
    if (sleeper->stat.state != 'S')
        return sleeper->stat.state == 'D' || sleeper->stat.state == 'I';
    for (size_t i = 0; i < VS_COUNT(stuck_wchans); i++)
        if (vs_starts_with(sleeper->wchan, stuck_wchans[i]))
            return true;
    return sleeper->point.number < 0; /* a page fault */
}

bool vs_stop_is_possible(const struct vs_thread_copy *sleeper)
{
    return sleeper->stat.state != 't' && !vs_is_stuck_in_kernel(sleeper);
}

bool vs_stop_is_harmless(const struct vs_arch *arch, const struct vs_thread_copy *sleeper)
{
    if (sleeper->stat.state == 'T')
        return true;
    return vs_stop_is_possible(sleeper) &&
           is_among(arch, sleeper->point.number, restarting_calls, VS_COUNT(restarting_calls));
}

bool vs_call_was_cut_short(const struct vs_arch *arch, const struct vs_sleep_point *call, int64_t result)
{
    return result > 0 && (uint64_t)result < call->args[2] &&
           is_among(arch, call->number, counted_calls, VS_COUNT(counted_calls));
}

/*
 * getrandom is cut only after whole blocks. That tells a count from what else the register may hold by now: the call's
 * number if the kernel has already set up a restart, or a signal's number if it has set up a handler. To restart either
 * would move the pc into another instruction.
 * With GRND_RANDOM, a short count is normal before Linux 5.6, and the bytes are scarce.
 */
bool vs_short_call_can_be_repeated(const struct vs_arch *arch, const struct vs_sleep_point *call, int64_t result)
{
    enum {
        CHACHA_BLOCK = 64
    };
    bool is_count = result >= NSIG && result != call->number && result % CHACHA_BLOCK == 0;
    return is_count && (uint64_t)result < call->args[1] && !(call->args[2] & GRND_RANDOM) &&
           call->number == vs_syscall_number(arch, "getrandom");
}
