/*
 * Preloaded into vstack, runs a shell command at an exact point of its work, which a race would seldom hit.
 *
 * TRIP_CALLS    names of the functions below
 * TRIP_FILE     if set, only calls about a file whose path holds this text count
 * TRIP_AT       the command runs before the Nth such call of each process; default 1
 * TRIP_COMMAND  in it, $SUPERVISOR is vstack and $PPID the process that makes the call, which waits for the command
 */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

__attribute__((constructor)) static void arm(void)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    setenv("SUPERVISOR", pid, 1);
    unsetenv("LD_PRELOAD");
}

static void pass(const char *call, const char *path)
{
    static atomic_int count;
    const char *file = getenv("TRIP_FILE"), *at = getenv("TRIP_AT");
    if (strstr(path, "/statm")) /* the supervisor, watching its worker */
        return;
    if (!strstr(getenv("TRIP_CALLS"), call) || (file && !strstr(path, file)))
        return;
    int saved = errno;
    sigset_t alarm, before; /* vstack's alarm would jump out of the count or the wait */
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm, &before);
    if (++count == (at ? atoi(at) : 1) && system(getenv("TRIP_COMMAND")) == -1)
        abort();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved;
}

static void pass_with_descriptor(const char *call, int fd)
{
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    pass(call, readlink(link, path, sizeof path - 1) > 0 ? path : "");
}

long ptrace(int request, pid_t pid, void *address, void *data)
{
    pass("ptrace", "");
    return NEXT(ptrace)(request, pid, address, data);
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
    pass_with_descriptor("pread", fd);
    return NEXT(pread64)(fd, buf, nbytes, offset);
}

/* Only reads from a BPF iterator count, and go by the name "iterate". */
ssize_t read(int fd, void *buf, size_t nbytes)
{
    char link[32], path[32] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (strstr(getenv("TRIP_CALLS"), "iterate") && readlink(link, path, sizeof path - 1) > 0 &&
        strstr(path, "bpf_iter"))
        pass("iterate", path);
    return NEXT(read)(fd, buf, nbytes);
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
    if (fd >= 0)
        pass_with_descriptor("mmap", fd);
    return NEXT(mmap64)(address, size, protection, flags, fd, offset);
}

int openat64(int folder, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    pass("openat", path);
    return NEXT(openat64)(folder, path, flags, mode);
}
