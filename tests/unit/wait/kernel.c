/* The kernel's behaviour that capture rests on, with no code of vstack's. If one of these fails, so does a promise. */
#include "../unit.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CUT_SHORT = 200,     /* an exit status that is no errno */
    RESTART_NOHAND = 514 /* the kernel's own ERESTARTNOHAND */
};

static const struct timespec an_hour = {.tv_sec = 3600};

struct text {
    char bytes[4096];
};

static struct text proc_file(pid_t pid, const char *name)
{
    struct text text = {""};
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    int fd = open(path, O_RDONLY);
    assert_true(fd >= 0 && read(fd, text.bytes, sizeof text.bytes - 1) >= 0);
    close(fd);
    return text;
}

static void await_state(pid_t pid, char state)
{
    for (int turn = 0;; turn++, usleep(1000)) {
        struct text stat = proc_file(pid, "stat"), call = proc_file(pid, "syscall");
        /* A page fault can sleep too, and a thread on its way to sleep shows its state early. */
        if (strrchr(stat.bytes, ')')[2] == state && (state == 'Z' || (call.bytes[0] != '-' && call.bytes[0] != 'r')))
            return;
        assert_true(turn < 20000);
    }
}

/* A child that has come to rest in `call`, and exits with its errno should it return. */
static pid_t start(long (*call)(void), char state)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        _exit(call() < 0 ? errno : CUT_SHORT);
    }
    await_state(child, state);
    return child;
}

static int status_of(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static void end_survivor(pid_t child)
{
    kill(child, SIGKILL);
    assert_int_equal(status_of(child), -SIGKILL);
}

static void stop(pid_t child)
{
    assert_return_code(ptrace(PTRACE_SEIZE, child, 0, 0), errno);
    assert_return_code(ptrace(PTRACE_INTERRUPT, child, 0, 0), errno);
    assert_int_equal(waitpid(child, NULL, 0), child);
}

static void release(pid_t child)
{
    assert_return_code(ptrace(PTRACE_DETACH, child, 0, 0), errno);
}

static int empty_pipe(int end)
{
    int ends[2];
    return pipe(ends) ? -1 : ends[end];
}

static long in_pause(void)
{
    return pause();
}

static long in_read(void)
{
    char byte;
    return read(empty_pipe(0), &byte, 1);
}

static long in_poll(void)
{
    return poll(NULL, 0, 3600000);
}

static long in_select(void)
{
    return pselect(0, NULL, NULL, NULL, &an_hour, NULL);
}

static long in_sleep(void)
{
    return nanosleep(&an_hour, NULL);
}

static long in_timed_futex(void)
{
    int word = 0;
    return syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &an_hour);
}

static long in_epoll_wait(void)
{
    struct epoll_event event;
    return epoll_wait(epoll_create1(0), &event, 1, -1);
}

static long in_sigtimedwait(void)
{
    sigset_t none;
    sigemptyset(&none);
    return sigtimedwait(&none, NULL, &an_hour);
}

static long in_timed_receive(void)
{
    int ends[2];
    char byte;
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 3600}, sizeof(struct timeval));
    return read(ends[0], &byte, 1);
}

static long in_long_write(void)
{
    static char block[4 << 20];
    return write(empty_pipe(1), block, sizeof block);
}

/* Waits as a vfork parent does, for a child that ends when it does. */
static long in_vfork(void)
{
    pid_t parent = getpid();
    if (syscall(SYS_clone, CLONE_VFORK | SIGCHLD, 0, 0, 0, 0) == 0) {
        while (getppid() == parent)
            usleep(10000);
        _exit(0);
    }
    return 0;
}

static void *stay(void *unused)
{
    in_sleep();
    return unused;
}

static long leave_main_thread(void)
{
    pthread_t other;
    pthread_create(&other, NULL, stay, NULL);
    return syscall(SYS_exit, 0);
}

TEST(a_stop_leaves_these_calls_waiting)
{
    long (*const calls[])(void) = {in_pause, in_read, in_poll, in_select, in_sleep, in_timed_futex};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        pid_t child = start(calls[i], 'S');
        stop(child);
        release(child);
        await_state(child, 'S');
        end_survivor(child);
    }
}

TEST(a_stop_ends_these_calls_early)
{
    long (*const calls[])(void) = {in_epoll_wait, in_sigtimedwait, in_timed_receive, in_long_write};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        pid_t child = start(calls[i], 'S');
        stop(child);
        release(child);
        assert_int_equal(status_of(child), calls[i] == in_long_write ? CUT_SHORT : EINTR);
    }
}

TEST(a_timed_wait_that_was_stopped_shows_as_restart_syscall_with_its_arguments)
{
    pid_t child = start(in_timed_futex, 'S');
    struct text before = proc_file(child, "syscall");
    stop(child);
    release(child);
    await_state(child, 'S');
    struct text after = proc_file(child, "syscall");
    assert_int_equal(strtol(before.bytes, NULL, 10), SYS_futex);
    assert_int_equal(strtol(after.bytes, NULL, 10), SYS_restart_syscall);
    assert_string_equal(strchr(before.bytes, ' '), strchr(after.bytes, ' '));
    end_survivor(child);
}

static bool same_switches(struct text one, struct text other)
{
    return strcmp(strstr(one.bytes, "voluntary_ctxt"), strstr(other.bytes, "voluntary_ctxt")) == 0;
}

TEST(proc_gives_the_registers_that_a_stop_gives_without_waking_the_thread)
{
    pid_t child = start(in_sleep, 'S');
    struct text before = proc_file(child, "status"), call = proc_file(child, "syscall");
    assert_true(same_switches(before, proc_file(child, "status")));

    struct user_regs_struct registers;
    stop(child);
    assert_return_code(ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &(struct iovec){&registers, sizeof registers}), 0);
    assert_false(same_switches(before, proc_file(child, "status")));
    char sp[32];
#ifdef __x86_64__
    snprintf(sp, sizeof sp, " %#llx ", registers.rsp);
    assert_int_equal(strtoull(strrchr(call.bytes, ' '), NULL, 16), registers.rip);
#else
    snprintf(sp, sizeof sp, " %#llx ", registers.sp);
#endif
    assert_non_null(strstr(call.bytes, sp));
    end_survivor(child);
}

static void *seize_and_leave(void *child)
{
    pid_t pid = *(pid_t *)child;
    bool seized = ptrace(PTRACE_SEIZE, pid, 0, 0) == 0 && ptrace(PTRACE_INTERRUPT, pid, 0, 0) == 0;
    return seized && ptrace(PTRACE_DETACH, pid, 0, 0) < 0 && errno == ESRCH ? child : NULL;
}

TEST(a_thread_that_has_not_stopped_is_released_only_by_the_end_of_its_tracing_thread)
{
    pid_t child = start(in_vfork, 'D');
    pthread_t tracer;
    void *refused;
    pthread_create(&tracer, NULL, seize_and_leave, &child);
    pthread_join(tracer, &refused);
    assert_non_null(refused);
    for (int turn = 0; !strstr(proc_file(child, "status").bytes, "TracerPid:\t0"); turn++, usleep(1000))
        assert_true(turn < 20000);
    end_survivor(child);
}

TEST(a_signal_that_the_tracer_has_only_looked_at_survives_its_death)
{
    pid_t child = start(in_sleep, 'S'), tracer = fork();
    if (tracer == 0) {
        siginfo_t seen;
        if (ptrace(PTRACE_SEIZE, child, 0, 0) == 0 && kill(child, SIGUSR1) == 0 &&
            waitid(P_PID, child, &seen, WSTOPPED | WNOWAIT) == 0 && seen.si_status == SIGUSR1)
            raise(SIGKILL);
        _exit(1);
    }
    assert_int_equal(status_of(tracer), -SIGKILL);
    assert_int_equal(status_of(child), -SIGUSR1);
}

TEST(a_main_thread_that_has_exited_is_a_zombie_without_mappings)
{
    pid_t child = start(leave_main_thread, 'Z');
    assert_string_equal(proc_file(child, "maps").bytes, "");
    kill(child, SIGKILL);
    assert_int_equal(waitpid(child, NULL, 0), child);
}

#ifdef __x86_64__
TEST(an_interrupted_call_starts_again_if_its_result_is_replaced)
{
    pid_t child = start(in_epoll_wait, 'S');
    stop(child);
    assert_int_equal(ptrace(PTRACE_PEEKUSER, child, offsetof(struct user, regs.rax), 0), -EINTR);
    assert_return_code(ptrace(PTRACE_POKEUSER, child, offsetof(struct user, regs.rax), -(long)RESTART_NOHAND), errno);
    release(child);
    await_state(child, 'S');
    end_survivor(child);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stop_leaves_these_calls_waiting),
        cmocka_unit_test(a_stop_ends_these_calls_early),
        cmocka_unit_test(a_timed_wait_that_was_stopped_shows_as_restart_syscall_with_its_arguments),
        cmocka_unit_test(proc_gives_the_registers_that_a_stop_gives_without_waking_the_thread),
        cmocka_unit_test(a_thread_that_has_not_stopped_is_released_only_by_the_end_of_its_tracing_thread),
        cmocka_unit_test(a_signal_that_the_tracer_has_only_looked_at_survives_its_death),
        cmocka_unit_test(a_main_thread_that_has_exited_is_a_zombie_without_mappings),
#ifdef __x86_64__
        cmocka_unit_test(an_interrupted_call_starts_again_if_its_result_is_replaced),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
