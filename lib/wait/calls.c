/* The system calls that wait: for what kind of thing, and where their timeout is. */
#include "decoder.h"

#include <string.h>

#define TIMEOUT(form, arg) .timeout = VS_TIMEOUT_##form, .timeout_arg = (arg)

static const struct vs_call calls[] = {
    {" futex futex_time64 ", VS_WAIT_FUTEX, vs_decode_futex, TIMEOUT(POINTER, 3), .owned = true},
    {" futex_waitv ", VS_WAIT_FUTEX, TIMEOUT(POINTER, 3)},
    {" futex_wait ", VS_WAIT_FUTEX, TIMEOUT(POINTER, 4)},
    {" semop ", .kind = VS_WAIT_SEMAPHORE},
    {" semtimedop semtimedop_time64 ", VS_WAIT_SEMAPHORE, TIMEOUT(POINTER, 3)},

    {" nanosleep clock_nanosleep clock_nanosleep_time64 ", VS_WAIT_SLEEP, TIMEOUT(ALWAYS, 0)},
    {" pause sigsuspend rt_sigsuspend ", .kind = VS_WAIT_SIGNAL},
    {" rt_sigtimedwait rt_sigtimedwait_time64 ", VS_WAIT_SIGNAL, TIMEOUT(POINTER, 2)},
    {" io_getevents io_pgetevents io_pgetevents_time64 mq_timedreceive mq_timedsend ", VS_WAIT_OTHER,
     TIMEOUT(POINTER, 4)},
};

const struct vs_call *vs_call_named(const char *name)
{
    size_t length = strlen(name);
    for (const struct vs_call *call = calls; length && call < calls + VS_COUNT(calls); call++)
        for (const char *at = call->names + 1; (at = strstr(at, name)); at++)
            if (at[-1] == ' ' && at[length] == ' ')
                return call;
    return NULL;
}

bool vs_call_may_have_owner(const char *name)
{
    const struct vs_call *call = vs_call_named(name);
    return call && call->owned;
}

struct vs_wait *vs_wait_in_call(const struct vs_waiter *waiter, const struct vs_call *call)
{
    struct vs_wait *wait = vs_wait_new(waiter, call->kind);
    uint64_t timeout = waiter->args[call->timeout_arg];
    wait->timed = call->timeout == VS_TIMEOUT_ALWAYS || (call->timeout == VS_TIMEOUT_POINTER && timeout) ||
                  (call->timeout == VS_TIMEOUT_MS && (int32_t)timeout >= 0);
    return wait;
}
