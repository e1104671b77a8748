/* Starts the command that is to be profiled, and tells how it ended. */
#include "command.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CANNOT_RUN = 127
};

__attribute__((noreturn)) static void run_once_released(struct vs_launch *launch, char **program, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(CANNOT_RUN);
    while (!__atomic_load_n(&launch->open, __ATOMIC_ACQUIRE))
        syscall(SYS_futex, &launch->open, FUTEX_WAIT, 0, NULL);
    prctl(PR_SET_PDEATHSIG, 0);
    execvp(program[0], program);
    launch->failure = errno;
    _exit(CANNOT_RUN);
}

struct vs_error *vs_launch_prepare(struct vs_launch *launch, char **program, bool to_stderr)
{
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        return vs_error_errno(errno, "cannot run %s", program[0]);
    if (child == 0) {
        if (to_stderr)
            dup2(STDERR_FILENO, STDOUT_FILENO);
        run_once_released(launch, program, parent);
    }
    launch->pid = child;
    return NULL;
}

void vs_launch_release(struct vs_launch *launch)
{
    __atomic_store_n(&launch->open, 1, __ATOMIC_RELEASE);
    syscall(SYS_futex, &launch->open, FUTEX_WAKE, 1);
}

static struct vs_error *fate_of(const struct vs_launch *launch, const char *name)
{
    int status = 0;
    pid_t ended = waitpid(launch->pid, &status, WNOHANG);
    if (launch->failure)
        return vs_error_errno(launch->failure, "cannot run %s", name);
    if (ended == 0)
        return vs_error_new("%s is left running, as PID %d", name, launch->pid);
    if (WIFSIGNALED(status))
        return vs_error_new("%s was ended by a signal: %s", name, strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) ? vs_error_new("%s exited with status %d", name, WEXITSTATUS(status)) : NULL;
}

void vs_launch_conclude(struct vs_launch *launch, const char *name, struct vs_arena *arena, vs_notices *notices)
{
    if (!launch->open) {
        kill(launch->pid, SIGKILL);
        waitpid(launch->pid, NULL, 0);
        return;
    }
    struct vs_error *fate = fate_of(launch, name);
    if (fate)
        vs_notice_add_error(arena, notices, fate);
}
