/*
 * The least that any stack dumper has to do, with nothing unwound, named or printed.
 *
 * floor read PID    for each sleeping thread, reads what a correct copy needs; prints how many it copied
 * floor seize TID   stops one thread, copies its registers and stack, and lets it go
 */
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

static void read_process(pid_t pid)
{
    char path[64], maps[1 << 16];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    for (int fd = open(path, O_RDONLY); read(fd, maps, sizeof maps) > 0;)
        continue;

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
        errx(2, "usage: floor read PID | floor seize TID");
    (strcmp(argv[1], "seize") == 0 ? seize : read_process)((pid_t)strtol(argv[2], NULL, 10));
    return 0;
}
