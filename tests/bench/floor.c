/*
 * The least that any stack dumper has to do, with nothing unwound, named or printed.
 *
 * floor read PID      for each sleeping thread, reads what a correct copy needs from /proc; prints how many it copied
 * floor iterate PID   the same through vstack's BPF task iterator
 * floor seize TID     stops one thread, copies its registers and stack, and lets it go
 */
#include "capture/bpf/task_object.h"
#include "capture/bpf/task_record.h"

#include <dirent.h>
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__aarch64__)
#define STACK_POINTER sp
#else
#define STACK_POINTER rsp
#endif

/* The crowd's live frames fit in this much. */
static bool copy_stack(pid_t pid, unsigned long long sp)
{
    char copy[2048];
    struct iovec here = {copy, sizeof copy}, there = {(void *)sp, sizeof copy};
    return process_vm_readv(pid, &here, 1, &there, 1, 0) > 0;
}

static int open_of_thread(int tasks, const char *tid, const char *name)
{
    char path[300];
    snprintf(path, sizeof path, "%s/%s", tid, name);
    return openat(tasks, path, O_RDONLY);
}

static const char *read_afresh(int fd, char *text, size_t size)
{
    ssize_t length = pread(fd, text, size - 1, 0);
    text[length < 0 ? 0 : length] = '\0';
    return text;
}

/* stat has the name and state, syscall the registers, and schedstat shows that the thread did not run meanwhile. */
static bool read_thread(pid_t pid, int tasks, const char *tid)
{
    char stat[512], call[256], before[80], after[80];
    int stat_fd = open_of_thread(tasks, tid, "stat"), call_fd = open_of_thread(tasks, tid, "syscall");
    int runs_fd = open_of_thread(tasks, tid, "schedstat");
    read_afresh(stat_fd, stat, sizeof stat);
    read_afresh(runs_fd, before, sizeof before);
    char *pc = strrchr(read_afresh(call_fd, call, sizeof call), ' ');
    char *sp = pc ? memrchr(call, ' ', pc - call) : NULL;
    bool copied = sp && copy_stack(pid, strtoull(sp, NULL, 16));
    read_afresh(runs_fd, after, sizeof after);
    close(stat_fd);
    close(call_fd);
    close(runs_fd);
    return copied && strcmp(before, after) == 0;
}

static void read_maps(pid_t pid)
{
    char path[64], maps[1 << 16];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    for (int fd = open(path, O_RDONLY); read(fd, maps, sizeof maps) > 0;)
        continue;
}

static void read_process(pid_t pid)
{
    char path[64];
    read_maps(pid);
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *tasks = opendir(path);
    if (!tasks)
        err(1, "%s", path);
    int copied = 0;
    for (struct dirent *entry; (entry = readdir(tasks));)
        copied += entry->d_name[0] != '.' && read_thread(pid, dirfd(tasks), entry->d_name);
    closedir(tasks);
    printf("%d\n", copied);
}

/* No thread of the crowd exits, so the two iterators stay in step. */
static void iterate(pid_t pid)
{
    struct vs_task_programs *programs;
    struct vs_error *error = vs_task_programs_load(&programs);
    if (error)
        errx(1, "%s", error->message);
    read_maps(pid);
    const struct vs_arch *arch = vs_arch_native();
    int look = vs_task_program_open(programs, VS_TASK_LOOK, pid, 0);
    int recheck = vs_task_program_open(programs, VS_TASK_RECHECK, pid, 0), copied = 0;
    struct vs_task_record before[64];
    struct vs_task_status after[64];
    bool has_stack[64];
    for (ssize_t length; (length = read(look, before, sizeof before)) > 0;) {
        size_t count = (size_t)length / sizeof *before;
        for (size_t i = 0; i < count; i++)
            has_stack[i] = copy_stack(pid, before[i].registers[arch->entry.regs.slot[arch->sp]]);
        if (read(recheck, after, count * sizeof *after) != (ssize_t)(count * sizeof *after))
            errx(1, "the threads have changed");
        for (size_t i = 0; i < count; i++)
            copied += has_stack[i] && after[i].state && after[i].switches == before[i].status.switches;
    }
    printf("%d\n", copied);
}

static void seize(pid_t tid)
{
    struct user_regs_struct registers;
    struct iovec into = {&registers, sizeof registers};
    if (ptrace(PTRACE_SEIZE, tid, 0, 0) || ptrace(PTRACE_INTERRUPT, tid, 0, 0) || waitpid(tid, NULL, __WALL) != tid ||
        ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &into) || !copy_stack(tid, registers.STACK_POINTER) ||
        ptrace(PTRACE_DETACH, tid, 0, 0))
        err(1, "thread %d", tid);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: floor read PID | floor iterate PID | floor seize TID");
    void (*way)(pid_t) = strcmp(argv[1], "seize") == 0     ? seize
                         : strcmp(argv[1], "iterate") == 0 ? iterate
                                                           : read_process;
    way((pid_t)strtol(argv[2], NULL, 10));
    return 0;
}
