/* The system calls that work on a file, and which of their arguments name it. */
#include "vstack/arch/arch.h"

#include <string.h>

#define NONE VS_NO_ARGUMENT

static const struct row {
    const char *calls; /* each between blanks */
    struct vs_file_operands operands;
} rows[] = {
    {" pread64 pwrite64 preadv pwritev fsync fdatasync syncfs sync_file_range fallocate ftruncate ftruncate64 fstat"
     " fstat64 fstatfs fstatfs64 getdents getdents64 fchmod fchown fchown32 fchdir fgetxattr fsetxattr flistxattr"
     " fremovexattr readahead fadvise64 fadvise64_64 lseek _llseek ",
     {.descriptor = 0, .path = NONE, .in_file_system = true}},
    {" open creat stat stat64 lstat lstat64 statfs statfs64 access readlink unlink rmdir mkdir mknod rename link chdir"
     " chroot chmod chown lchown chown32 lchown32 truncate truncate64 utime utimes getxattr lgetxattr setxattr"
     " lsetxattr listxattr llistxattr umount umount2 execve ",
     {.descriptor = NONE, .path = 0, .in_file_system = true}},
    {" symlink mount inotify_add_watch ", {.descriptor = NONE, .path = 1, .in_file_system = true}},
    {" openat openat2 newfstatat fstatat64 statx faccessat faccessat2 readlinkat unlinkat mkdirat mknodat renameat"
     " renameat2 linkat fchmodat fchmodat2 fchownat utimensat name_to_handle_at execveat ",
     {.descriptor = 0, .path = 1, .in_file_system = true}},
    {" symlinkat ", {.descriptor = 1, .path = 2, .in_file_system = true}},
    {" read write readv writev preadv2 pwritev2 ioctl flock fcntl fcntl64 dup dup2 dup3 close sendfile sendfile64"
     " splice tee vmsplice copy_file_range accept accept4 bind connect listen shutdown getsockname getpeername"
     " getsockopt setsockopt sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg epoll_ctl epoll_wait epoll_pwait"
     " epoll_pwait2 io_uring_enter io_uring_register inotify_rm_watch timerfd_settime timerfd_gettime mq_timedsend"
     " mq_timedreceive ",
     {.descriptor = 0, .path = NONE}},
    {" close_range ", {.descriptor = NONE, .path = NONE}},
};

struct vs_file_operands vs_file_operands(const char *syscall)
{
    for (size_t i = 0; syscall && i < VS_COUNT(rows); i++)
        if (vs_has_word(rows[i].calls, syscall))
            return rows[i].operands;
    return (struct vs_file_operands){.descriptor = NONE, .path = NONE};
}

void vs_each_file_syscall(void (*visit)(void *context, const char *syscall), void *context)
{
    for (size_t i = 0; i < VS_COUNT(rows); i++) {
        VS_AUTOFREE char *names = vs_strdup(rows[i].calls);
        for (char *rest = names + 1; *rest;)
            visit(context, strsep(&rest, " "));
    }
}
