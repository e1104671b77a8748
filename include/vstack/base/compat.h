/* What the headers of glibc 2.28 and Linux 4.18 lack. A call that the running kernel lacks fails with ENOSYS. */
#pragma once

#include <dirent.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* These numbers are the same on every architecture that vstack runs on. */
#ifndef SYS_fsopen
#define SYS_fsopen 430
#define SYS_fsconfig 431
#define SYS_fsmount 432
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif

#if __has_include(<linux/openat2.h>)
#include <linux/openat2.h>
#else
struct open_how {
    unsigned long long flags, mode, resolve;
};
#define RESOLVE_NO_MAGICLINKS 0x02
#define RESOLVE_IN_ROOT 0x10
#endif

/* Macros, because distributions have added some of these functions to older releases. */
#if !__GLIBC_PREREQ(2, 30)
#define gettid() ((pid_t)syscall(SYS_gettid))
#define getdents64(fd, buffer, size) syscall(SYS_getdents64, fd, buffer, size)
#endif

#if !__GLIBC_PREREQ(2, 31)
#define pthread_clockjoin_np vs_pthread_clockjoin
static inline int vs_pthread_clockjoin(pthread_t thread, void **result, clockid_t clock, const struct timespec *until)
{
    const long long second = 1000000000;
    struct timespec now, wall;
    clock_gettime(clock, &now);
    clock_gettime(CLOCK_REALTIME, &wall);
    long long ns = (wall.tv_sec + until->tv_sec - now.tv_sec) * second + wall.tv_nsec + until->tv_nsec - now.tv_nsec;
    return pthread_timedjoin_np(thread, result, &(struct timespec){ns / second, ns % second});
}
#endif

#if !__GLIBC_PREREQ(2, 32)
extern const char *const sys_sigabbrev[];
#define sigabbrev_np(number) sys_sigabbrev[number]
#endif

#if !__GLIBC_PREREQ(2, 34)
#define close_range(first, last, flags) syscall(SYS_close_range, first, last, flags)
#endif
