/* Steps a command that vstack started through its dynamic loader. Should vstack die, the kernel lets the command go. */
#include "vstack/capture/perf.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
    SYSCALL_STOP = SIGTRAP | 0x80,
    MOST_REGSET_WORDS = 64,
    LOADER_SPAN = 1 << 20, /* no dynamic loader is larger */
};

struct launch {
    pid_t pid;
    const struct vs_launch_hooks *hooks;
    bool past_exec;
    bool in_call;    /* stops at the entry and at the exit of a call take turns */
    bool progresses; /* a loader closes each library once it is mapped, and protects each once it is bound */
    uint64_t loader;
};

/* Where the dynamic loader lies, or 0 in a static program. */
static uint64_t find_loader(pid_t pid, const struct vs_arch *arch)
{
    char path[64], words[1024];
    (void)snprintf(path, sizeof path, "/proc/%d/auxv", pid);
    ssize_t size = vs_read_small(AT_FDCWD, path, words, sizeof words);
    for (size_t i = 0; size > 0 && (i + 2) * arch->word_size <= (size_t)size; i += 2)
        if (vs_arch_word(arch, words, i) == AT_BASE)
            return vs_arch_word(arch, words, i + 1);
    return 0;
}

/* PTRACE_GET_SYSCALL_INFO would tell this, but only from Linux 5.3 on. NULL if the architecture is unknown. */
static const struct vs_arch *read_call(pid_t pid, int64_t *number, uint64_t *pc)
{
    uint64_t words[MOST_REGSET_WORDS];
    struct iovec regset = {words, sizeof words};
    if (ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &regset) != 0)
        return NULL;
    const struct vs_arch *arch = vs_arch_native();
    if (regset.iov_len != (size_t)arch->regset_words * arch->word_size && !(arch = vs_arch_for_word_size(4)))
        return NULL;
    *number = vs_arch_signed(arch, vs_arch_word(arch, words, (size_t)arch->regset_syscall));
    *pc = vs_arch_word(arch, words, (size_t)arch->regset.pc);
    return arch;
}

/* Returns whether there is nothing more to wait for. */
static bool on_syscall(struct launch *launch)
{
    launch->in_call = !launch->in_call;
    if (!launch->in_call)
        return launch->progresses && launch->hooks->loaded(launch->hooks->context);

    int64_t number;
    uint64_t pc;
    const struct vs_arch *arch = read_call(launch->pid, &number, &pc);
    if (!arch)
        return true;
    if (!launch->loader)
        launch->loader = find_loader(launch->pid, arch);
    launch->progresses = number == vs_syscall_number(arch, "close") || number == vs_syscall_number(arch, "mprotect");
    return !launch->loader || pc - launch->loader >= LOADER_SPAN;
}

/* Returns false if the child has ended. Once `give_up` says so, it is asked to stop. */
static bool await_stop(const struct launch *launch, int *status)
{
    for (bool interrupted = false;; vs_sleep(50 * VS_US)) {
        pid_t found = waitpid(launch->pid, status, __WALL | WNOHANG);
        if (found)
            return found > 0 && WIFSTOPPED(*status);
        if (!interrupted && launch->hooks->give_up(launch->hooks->context))
            interrupted = ptrace(PTRACE_INTERRUPT, launch->pid, 0, 0) == 0;
    }
}

bool vs_perf_follow_launch(pid_t pid, const struct vs_launch_hooks *hooks)
{
    if (ptrace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD) < 0)
        return false;
    hooks->release(hooks->context);

    struct launch launch = {.pid = pid, .hooks = hooks};
    for (int status; await_stop(&launch, &status);) {
        int event = status >> 16;
        long pending = event || WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
        bool done = event == PTRACE_EVENT_STOP; /* by a stop signal, or because vstack gives up */
        if (event == PTRACE_EVENT_EXEC) {
            launch.past_exec = launch.in_call = true;
            done = hooks->loaded(hooks->context);
        } else if (WSTOPSIG(status) == SYSCALL_STOP) {
            done = on_syscall(&launch);
        }
        ptrace(done ? PTRACE_DETACH : launch.past_exec ? PTRACE_SYSCALL : PTRACE_CONT, pid, 0, pending);
        if (done)
            break;
    }
    return true;
}
