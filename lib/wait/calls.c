/* The system calls that wait: for what kind of thing, and where their timeout is. */
#include "decoder.h"

#include <linux/net.h>

#define TIMEOUT(form, arg) .timeout = VS_TIMEOUT_##form, .timeout_arg = (arg)

static const struct vs_call calls[] = {
    {" futex futex_time64 ", VS_WAIT_FUTEX, vs_decode_futex, TIMEOUT(POINTER, 3), .owned = true},
    {" futex_waitv ", VS_WAIT_FUTEX, TIMEOUT(POINTER, 3)},
    {" futex_wait ", VS_WAIT_FUTEX, TIMEOUT(POINTER, 4)},
    {" semop ", VS_WAIT_SEMAPHORE, .decode = vs_decode_semop},
    {" semtimedop semtimedop_time64 ", VS_WAIT_SEMAPHORE, vs_decode_semop, TIMEOUT(POINTER, 3)},

    {" read readv preadv2 ", VS_WAIT_OTHER, vs_decode_stream_call, .owned = true},
    {" write writev pwritev2 ", VS_WAIT_OTHER, vs_decode_stream_call, .writes = true, .owned = true},
    {" sendfile sendfile64 ", VS_WAIT_OTHER, vs_decode_transfer, .from_arg = 1, .to_arg = 0, .owned = true},
    {" splice ", VS_WAIT_OTHER, vs_decode_transfer, .from_arg = 0, .to_arg = 2, .owned = true},
    {" tee ", VS_WAIT_OTHER, vs_decode_transfer, .from_arg = 0, .to_arg = 1, .owned = true},
    {" vmsplice ", VS_WAIT_OTHER, vs_decode_vmsplice, .owned = true},
    {" recv recvfrom recvmsg ", VS_WAIT_SOCKET, vs_decode_stream_call, .owned = true},
    {" recvmmsg recvmmsg_time64 ", VS_WAIT_SOCKET, vs_decode_stream_call, TIMEOUT(POINTER, 4), .owned = true},
    {" send sendto sendmsg sendmmsg ", VS_WAIT_SOCKET, vs_decode_stream_call, .writes = true, .owned = true},
    {" accept accept4 ", VS_WAIT_SOCKET, .decode = vs_decode_stream_call},
    {" connect ", VS_WAIT_SOCKET, .decode = vs_decode_connect},
    {" socketcall ", VS_WAIT_SOCKET, vs_decode_socketcall, .owned = true},

    {" flock ", VS_WAIT_FILE_LOCK, vs_decode_flock, .owned = true},
    {" fcntl fcntl64 ", VS_WAIT_OTHER, vs_decode_fcntl, .owned = true},

    {" ioctl ", VS_WAIT_OTHER, .decode = vs_decode_file_call},
    {" sync ", .kind = VS_WAIT_FILE},

    {" poll ", VS_WAIT_POLL, vs_decode_poll, TIMEOUT(MS, 2)},
    {" ppoll ppoll_time64 ", VS_WAIT_POLL, vs_decode_poll, TIMEOUT(POINTER, 2)},
    {" select _newselect pselect6 pselect6_time64 ", VS_WAIT_POLL, vs_decode_select, TIMEOUT(POINTER, 4)},
    {" epoll_wait epoll_pwait ", VS_WAIT_POLL, vs_decode_epoll, TIMEOUT(MS, 3)},
    {" epoll_pwait2 ", VS_WAIT_POLL, vs_decode_epoll, TIMEOUT(POINTER, 3)},

    {" wait4 waitpid ", VS_WAIT_CHILD, vs_decode_wait4, .owned = true},
    {" waitid ", VS_WAIT_CHILD, vs_decode_waitid, .owned = true},
    {" vfork clone clone3 ", VS_WAIT_OTHER, vs_decode_vfork, .owned = true},

    {" nanosleep clock_nanosleep clock_nanosleep_time64 ", VS_WAIT_SLEEP, TIMEOUT(ALWAYS, 0)},
    {" pause sigsuspend rt_sigsuspend ", .kind = VS_WAIT_SIGNAL},
    {" rt_sigtimedwait rt_sigtimedwait_time64 ", VS_WAIT_SIGNAL, TIMEOUT(POINTER, 2)},
    {" io_getevents io_pgetevents io_pgetevents_time64 mq_timedreceive mq_timedsend ", VS_WAIT_OTHER,
     TIMEOUT(POINTER, 4)},
};

static const struct vs_call on_descriptor = {.kind = VS_WAIT_FILE, .decode = vs_decode_file_call};
static const struct vs_call on_path = {.kind = VS_WAIT_FILE, .decode = vs_decode_path_call};

const struct vs_call *vs_call_named(const char *name)
{
    for (const struct vs_call *call = calls; call < calls + VS_COUNT(calls); call++)
        if (vs_has_word(call->names, name))
            return call;
    struct vs_file_operands operands = vs_file_operands(name);
    if (!operands.in_file_system)
        return NULL;
    return operands.path == VS_NO_ARGUMENT ? &on_descriptor : &on_path;
}

bool vs_call_may_have_owner(const char *name)
{
    const struct vs_call *call = vs_call_named(name);
    return call && call->owned;
}

/* i386 has one call for all of these, with the arguments in memory. */
struct vs_wait *vs_decode_socketcall(const struct vs_waiter *waiter, const struct vs_call *call)
{
    static const char *const names[] = {
        [SYS_CONNECT] = "connect", [SYS_ACCEPT] = "accept",   [SYS_SEND] = "send",
        [SYS_RECV] = "recv",       [SYS_SENDTO] = "sendto",   [SYS_RECVFROM] = "recvfrom",
        [SYS_SENDMSG] = "sendmsg", [SYS_RECVMSG] = "recvmsg", [SYS_ACCEPT4] = "accept4",
    };
    const char *name = waiter->args[0] < VS_COUNT(names) ? names[waiter->args[0]] : NULL;
    uint64_t args[6] = {0};
    for (size_t i = 0; name && i < 3; i++)
        if (!vs_memory_word(&waiter->memory, waiter->args[1] + 4 * i, 4, &args[i]))
            name = NULL;
    if (!name)
        return vs_wait_in_call(waiter, call);
    struct vs_waiter inner = *waiter;
    inner.args = args;
    call = vs_call_named(name);
    return call->decode(&inner, call);
}
