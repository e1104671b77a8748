/* Seizing one thread, reading its registers, and letting it go with its call and its signal intact. */
#include "hold.h"

#include "capture/sleeping_calls.h"

#include <errno.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEIZE_PATIENCE (5 * VS_MS)

/* Results that only the kernel and a tracer see: the call will be made again. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOINTR = 513,
    ERESTARTNOHAND = 514,
    ERESTART_RESTARTBLOCK = 516
};

enum {
    MOST_REGSET_WORDS = 40
};

static void escape_from_seize(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    struct vs_seize_alarm *alarm = info->si_code == SI_TIMER ? info->si_value.sival_ptr : NULL;
    /* The kernel restarts an interrupted PTRACE_SEIZE whatever the handler's flags, so returning would not do. */
    if (alarm && alarm->armed)
        siglongjmp(alarm->escape, 1);
}

void vs_seize_alarm_init(struct vs_seize_alarm *alarm)
{
    struct sigaction action = {.sa_sigaction = escape_from_seize, .sa_flags = SA_SIGINFO | SA_NODEFER};
    sigaction(SIGALRM, &action, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM, .sigev_value.sival_ptr = alarm};
    event._sigev_un._tid = gettid();
    alarm->armed = false;
    alarm->has_timer = timer_create(CLOCK_MONOTONIC, &event, &alarm->timer) == 0;
    sigset_t only_alarm;
    sigemptyset(&only_alarm);
    sigaddset(&only_alarm, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &only_alarm, NULL);
}

void vs_seize_alarm_destroy(struct vs_seize_alarm *alarm)
{
    if (alarm->has_timer)
        timer_delete(alarm->timer);
}

static void set_alarm(struct vs_seize_alarm *alarm, int64_t delay)
{
    struct itimerspec setting = {vs_timespec(delay), vs_timespec(delay)};
    if (alarm->has_timer)
        timer_settime(alarm->timer, 0, &setting, NULL);
}

/* Returns 0, an errno value, or EINTR if the alarm went off, perhaps just after the seize had worked. */
static int seize(pid_t tid, struct vs_seize_alarm *alarm)
{
    volatile int code = EINTR;
    if (sigsetjmp(alarm->escape, 0) == 0) {
        alarm->armed = true;
        code = ptrace(PTRACE_SEIZE, tid, 0, 0) == 0 ? 0 : errno;
    }
    alarm->armed = false;
    return code;
}

static void end(struct vs_hold *hold, enum vs_read_result result)
{
    hold->phase = VS_HOLD_OVER;
    hold->copy->result = result;
}

void vs_hold_request(struct vs_hold *hold, struct vs_seize_alarm *alarm)
{
    pid_t tid = hold->copy->tid;
    set_alarm(alarm, SEIZE_PATIENCE);
    int code = seize(tid, alarm);
    hold->requested_at = vs_now();
    /* The interrupt works only on our own tracee, which settles whether a seize that was broken off took effect. */
    if ((code == 0 || code == EINTR) && ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0) {
        hold->phase = VS_HOLD_REQUESTED;
    } else if (code != EINTR) {
        hold->copy->error = code;
        end(hold, code == 0 || code == ESRCH ? VS_READ_GONE : VS_READ_REFUSED);
    }
    set_alarm(alarm, 0);
}

/* The result that makes the kernel repeat a call which our stop has ended, or 0. A running thread can enter epoll_wait
 * or the like just as it is interrupted; if a handler is to run, that call fails with EINTR as it would have anyway.
 * close alone must not be repeated: its descriptor is gone. */
static int restart_for(const struct vs_hold *hold, const struct vs_sleep_point *call, int64_t result)
{
    const struct vs_arch *arch = hold->copy->live->arch;
    if (result == -EINTR)
        return call->number == vs_syscall_number(arch, "close") ? 0 : -ERESTARTNOHAND;
    return !hold->signal && vs_short_call_can_be_repeated(arch, call, result) ? -ERESTARTNOINTR : 0;
}

static void set_result(pid_t tid, const struct vs_arch *arch, int result, struct iovec *regset)
{
    if (arch->word_size == sizeof(int32_t))
        ((int32_t *)regset->iov_base)[arch->regset_result] = result;
    else
        ((int64_t *)regset->iov_base)[arch->regset_result] = result;
    ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, regset);
}

static void read_interrupted_call(const struct vs_hold *hold, struct iovec *regset, bool our_doing)
{
    struct vs_thread_copy *copy = hold->copy;
    const struct vs_arch *arch = copy->live->arch;
    struct vs_sleep_point call = {.sp = copy->regs.value[arch->sp], .pc = copy->regs.pc};
    call.number = vs_arch_signed(arch, vs_arch_word(arch, regset->iov_base, (size_t)arch->regset_syscall));
    for (size_t i = 0; i < VS_COUNT(call.args); i++)
        call.args[i] = copy->regs.value[arch->syscall_args[i]];
    int64_t result = vs_arch_signed(arch, vs_arch_word(arch, regset->iov_base, (size_t)arch->regset_result));
    if (!arch->restarts_after_stop) /* nothing tells whether those registers hold a call */
        call.number = -1;
    int restart = call.number >= 0 && our_doing ? restart_for(hold, &call, result) : 0;
    if (restart)
        set_result(copy->tid, arch, restart, regset);
    copy->cut_short = our_doing && vs_call_was_cut_short(arch, &call, result);
    if (!restart && result != -EINTR && (result > -ERESTARTSYS || result < -ERESTART_RESTARTBLOCK))
        call.number = -1; /* it was over */
    copy->point = call;
}

static bool read_registers(const struct vs_hold *hold, bool our_doing)
{
    struct vs_thread_copy *copy = hold->copy;
    const struct vs_arch *arch = copy->live->arch;
    uint64_t words[MOST_REGSET_WORDS];
    struct iovec regset = {words, sizeof words};
    if (ptrace(PTRACE_GETREGSET, copy->tid, NT_PRSTATUS, &regset) != 0 ||
        regset.iov_len != (size_t)arch->regset_words * arch->word_size)
        return false;
    vs_regs_load(arch, &arch->regset, words, &copy->regs);
    read_interrupted_call(hold, &regset, our_doing);
    return true;
}

void vs_hold_poll(struct vs_hold *hold)
{
    /* WNOWAIT leaves a signal with the thread, so that it is delivered even if we are killed before the release. */
    siginfo_t info = {0};
    id_t tid = (id_t)hold->copy->tid;
    if (waitid(P_PID, tid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0) {
        end(hold, VS_READ_GONE); /* it called exec and took its leader's ID, or was the leader that this replaced */
        return;
    }
    if (!info.si_pid)
        return;
    if (info.si_code != CLD_TRAPPED && info.si_code != CLD_STOPPED) {
        /* Its parent, and any exec in its process, wait until its tracer has reaped it. */
        waitid(P_PID, tid, &info, WEXITED | WNOHANG | __WALL);
        end(hold, VS_READ_GONE);
        return;
    }
    /* The stop is our interrupt, a signal on its way in, or the thread's part in a stop of the whole process. */
    int event = info.si_status >> 8, number = info.si_status & 0xff;
    hold->signal = event ? 0 : number;
    hold->phase = VS_HOLD_STOPPED;
    hold->copy->result = VS_READ_HELD;
    if (!read_registers(hold, !event || number == SIGTRAP)) {
        vs_hold_release(hold);
        hold->copy->error = ENOEXEC;
        hold->copy->result = VS_READ_REFUSED;
    }
}

void vs_hold_release(struct vs_hold *hold)
{
    /* This fails only if the thread was killed meanwhile; it is then let go when the tracing thread ends. */
    ptrace(PTRACE_DETACH, hold->copy->tid, 0, (long)hold->signal);
    hold->copy->pause = vs_now() - hold->requested_at;
    hold->phase = VS_HOLD_OVER;
}
