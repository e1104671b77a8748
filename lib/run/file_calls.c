#include "file_calls.h"

#include "descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum {
    CLOSE_RANGE_ON_EXEC = 4
};

static const struct vs_file_use uses[] = {
    {" read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek _llseek ioctl flock fsync"
     " fdatasync syncfs sync_file_range ftruncate ftruncate64 fallocate fadvise64 fadvise64_64 readahead fstat fstat64"
     " fstatfs fstatfs64 getdents getdents64 fchmod fchown fchown32 fgetxattr fsetxattr flistxattr fremovexattr"
     " sendfile sendfile64 splice tee vmsplice copy_file_range accept accept4 bind connect listen shutdown getsockname"
     " getpeername getsockopt setsockopt sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg epoll_ctl epoll_wait"
     " epoll_pwait epoll_pwait2 io_uring_enter io_uring_register inotify_add_watch inotify_rm_watch timerfd_settime"
     " timerfd_gettime mq_timedsend mq_timedreceive ",
     .descriptor = true},
    {" dup ", .descriptor = true, .effect = VS_FILE_OPENS},
    {" dup2 dup3 ", .descriptor = true, .effect = VS_FILE_REPLACES},
    {" fcntl fcntl64 ", .descriptor = true, .effect = VS_FILE_CONTROLS},
    {" fchdir ", .descriptor = true, .effect = VS_FILE_ENTERS},
    {" close ", .descriptor = true, .effect = VS_FILE_CLOSES},
    {" close_range ", .effect = VS_FILE_CLOSES_RANGE},
    {" newfstatat statx faccessat faccessat2 readlinkat unlinkat mkdirat renameat renameat2 fchmodat fchownat"
     " utimensat ",
     .descriptor = true, .path = true},
    {" openat openat2 ", .descriptor = true, .path = true, .effect = VS_FILE_OPENS},
    {" stat lstat statfs access readlink unlink mkdir rmdir rename chmod chown truncate getxattr lgetxattr execve ",
     .path = true},
    {" open creat ", .path = true, .effect = VS_FILE_OPENS},
    {" chdir ", .path = true, .effect = VS_FILE_ENTERS},
    {.calls = ""},
};

const struct vs_file_use *vs_file_use(const char *syscall)
{
    const struct vs_file_use *use = uses;
    while (*use->calls && !(syscall && vs_has_word(use->calls, syscall)))
        use++;
    return use;
}

bool vs_is_on_descriptor(const char *syscall)
{
    const struct vs_file_use *use = vs_file_use(syscall);
    return use->descriptor && !use->path;
}

void vs_each_file_call(void (*visit)(void *context, const char *syscall, const struct vs_file_use *use), void *context)
{
    for (const struct vs_file_use *use = uses; *use->calls; use++) {
        VS_AUTOFREE char *names = vs_strdup(use->calls);
        for (char *rest = names + 1; *rest;)
            visit(context, strsep(&rest, " "), use);
    }
}

/* A path stays relative if its folder is unknown. Links and ".." are left as they are. */
static char *resolve(struct vs_observer *observer, const struct vs_observed_thread *thread, int folder,
                     const char *path)
{
    if (*path == '/')
        return vs_strdup(path);
    struct vs_descriptor *descriptor = vs_descriptor_hold(observer, thread, folder, NULL);
    const char *base = vs_descriptor_known_path(descriptor);
    while (base && path[0] == '.' && (path[1] == '/' || !path[1]))
        path += 1 + strspn(path + 1, "/");
    char *whole =
        base ? vs_format("%s%s%s", base, *path && !vs_ends_with(base, "/") ? "/" : "", path) : vs_strdup(path);
    vs_descriptor_release(observer, descriptor, NULL);
    return whole;
}

static void note_closing(struct vs_observer *observer, struct vs_observed_process *process, enum vs_file_effect effect,
                         const uint64_t *args, int64_t time)
{
    if (effect == VS_FILE_CLOSES)
        vs_descriptors_close(observer, process, (int)args[0], (int)args[0], time);
    else if (effect == VS_FILE_REPLACES)
        vs_descriptors_close(observer, process, (int)args[1], (int)args[1], time);
    else if (effect == VS_FILE_ENTERS)
        vs_descriptors_close(observer, process, AT_FDCWD, AT_FDCWD, time);
    else if (effect == VS_FILE_CLOSES_RANGE && !(args[2] & CLOSE_RANGE_ON_EXEC))
        vs_descriptors_close(observer, process, (int)args[0], (int)VS_MIN((uint32_t)args[1], INT32_MAX), time);
}

void vs_file_call_begin(struct vs_observer *observer, struct vs_observed_thread *thread, const struct vs_file_use *use,
                        const uint64_t *args, int64_t time)
{
    VS_AUTOFREE char *told = thread->told_path;
    thread->told_path = NULL;
    int fd = use->descriptor ? (int)args[0] : AT_FDCWD;
    bool has_path = use->path && args[use->descriptor];
    if (has_path && told && *told)
        thread->path = resolve(observer, thread, fd, told);
    else if (has_path && !told)
        thread->path_missed = true;
    else if (use->descriptor)
        thread->descriptor = vs_descriptor_hold(observer, thread, fd, NULL);

    bool duplicates = use->effect == VS_FILE_CONTROLS && ((int)args[1] == F_DUPFD || (int)args[1] == F_DUPFD_CLOEXEC);
    thread->opens = duplicates || use->effect == VS_FILE_OPENS || use->effect == VS_FILE_REPLACES;
    thread->enters = use->effect == VS_FILE_ENTERS;
    note_closing(observer, thread->process, use->effect, args, time);
}

void vs_file_call_end(struct vs_observer *observer, struct vs_observed_thread *thread, struct vs_event *call,
                      const int64_t *result)
{
    VS_AUTOFREE char *path = thread->path;
    struct vs_descriptor *descriptor = thread->descriptor;
    if (result && *result >= 0 && (thread->opens || thread->enters)) {
        int fd = thread->opens ? (int)*result : AT_FDCWD;
        vs_descriptors_close(observer, thread->process, fd, fd, 0);
        struct vs_descriptor *opened =
            vs_descriptor_hold(observer, thread, fd, descriptor ? vs_descriptor_known_path(descriptor) : path);
        /* The call that opens a file is in one row with those that use it. */
        if (descriptor)
            vs_descriptor_release(observer, opened, NULL);
        else
            descriptor = opened;
    }

    bool by_descriptor = descriptor && !(result && *result == -EBADF);
    if (descriptor)
        vs_descriptor_release(observer, descriptor, by_descriptor ? call : NULL);
    if (call && !by_descriptor) {
        call->file = thread->path_missed ? VS_FILE_UNKNOWN : vs_ledger_file(&observer->ledger, path);
        vs_ledger_add(&observer->ledger, call);
    }
    thread->path = NULL;
    thread->descriptor = NULL;
    thread->opens = thread->enters = thread->path_missed = false;
}
