#include "descriptors.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_SURVEYED = 4096
};

struct vs_descriptor {
    int fd;
    unsigned holders;
    char *path;             /* NULL if unknown */
    const char *kept;       /* the ledger's copy, made once an event needs it */
    int64_t since, checked; /* the first and the latest look that gave this path */
    bool settled;
    VS_VEC(struct vs_event) waiting;
    UT_hash_handle hh;
};

static bool is_listed(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = list; length && (at = strstr(at, name)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

int vs_descriptor_argument(const char *syscall)
{
    static const char first[] =
        " read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek _llseek close ioctl fcntl"
        " fcntl64 flock fsync fdatasync syncfs sync_file_range ftruncate ftruncate64 fallocate fadvise64 fadvise64_64"
        " readahead fstat fstat64 fstatfs fstatfs64 getdents getdents64 fchdir fchmod fchown fchown32 fgetxattr"
        " fsetxattr flistxattr fremovexattr dup dup2 dup3 sendfile sendfile64 splice tee vmsplice copy_file_range"
        " accept accept4 bind connect listen shutdown getsockname getpeername getsockopt setsockopt sendto recvfrom"
        " sendmsg recvmsg sendmmsg recvmmsg epoll_ctl epoll_wait epoll_pwait epoll_pwait2 io_uring_enter"
        " io_uring_register inotify_add_watch inotify_rm_watch timerfd_settime timerfd_gettime mq_timedsend"
        " mq_timedreceive ";
    return syscall && is_listed(first, syscall) ? 0 : -1;
}

static bool read_path(const struct vs_observed_thread *thread, int fd, char path[PATH_MAX])
{
    char link[64];
    snprintf(link, sizeof link, "/proc/%d/fd/%d", thread->tid, fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    if (length < 0 && thread->tid != thread->process->pid) {
        snprintf(link, sizeof link, "/proc/%d/fd/%d", thread->process->pid, fd);
        length = readlink(link, path, PATH_MAX - 1);
    }
    path[VS_MAX(length, 0)] = '\0';
    return length > 0;
}

const char *vs_descriptor_path_now(struct vs_observer *observer, const struct vs_observed_thread *thread, int fd)
{
    char path[PATH_MAX];
    return read_path(thread, fd, path) ? vs_ledger_file(&observer->ledger, path) : NULL;
}

static struct vs_descriptor *find(const struct vs_observed_process *process, int fd)
{
    struct vs_descriptor *descriptor;
    HASH_FIND_INT(process->descriptors, &fd, descriptor);
    return descriptor;
}

static struct vs_descriptor *add(struct vs_observed_process *process, int fd)
{
    struct vs_descriptor *descriptor = vs_calloc(1, sizeof *descriptor);
    descriptor->fd = fd;
    descriptor->holders = 1;
    HASH_ADD_INT(process->descriptors, fd, descriptor);
    return descriptor;
}

static void set_path(struct vs_descriptor *descriptor, const char *path)
{
    free(descriptor->path);
    descriptor->path = path ? vs_strdup(path) : NULL;
    descriptor->kept = NULL;
}

static void look(struct vs_descriptor *descriptor, const struct vs_observed_thread *thread)
{
    char text[PATH_MAX];
    const char *path = read_path(thread, descriptor->fd, text) ? text : NULL;
    descriptor->checked = vs_now();
    if (!descriptor->since || !vs_same_text(path, descriptor->path)) {
        descriptor->since = descriptor->checked;
        set_path(descriptor, path);
    }
}

static const char *kept_path(struct vs_observer *observer, struct vs_descriptor *descriptor)
{
    if (!descriptor->kept)
        descriptor->kept = descriptor->path ? vs_ledger_file(&observer->ledger, descriptor->path) : VS_FILE_UNKNOWN;
    return descriptor->kept;
}

const char *vs_descriptor_path_at(struct vs_observer *observer, const struct vs_observed_thread *thread, int fd,
                                  int64_t time)
{
    struct vs_descriptor *descriptor = find(thread->process, fd) ?: add(thread->process, fd);
    descriptor->settled = true;
    if (descriptor->checked < time)
        look(descriptor, thread);
    return descriptor->since <= time ? kept_path(observer, descriptor) : VS_FILE_UNKNOWN;
}

struct vs_descriptor *vs_descriptor_hold(struct vs_observer *observer, const struct vs_observed_thread *thread, int fd)
{
    struct vs_descriptor *descriptor = find(thread->process, fd);
    if (!descriptor) {
        descriptor = add(thread->process, fd);
        look(descriptor, thread);
        descriptor->holders++;
        VS_PUSH(&observer->unsure, descriptor);
    }
    descriptor->holders++;
    return descriptor;
}

static void record(struct vs_observer *observer, struct vs_descriptor *descriptor, struct vs_event event)
{
    event.file = kept_path(observer, descriptor);
    vs_ledger_add(&observer->ledger, &event);
}

void vs_descriptor_release(struct vs_observer *observer, struct vs_descriptor *descriptor, const struct vs_event *event)
{
    if (event && descriptor->settled)
        record(observer, descriptor, *event);
    else if (event)
        VS_PUSH(&descriptor->waiting, *event);
    if (--descriptor->holders == 0) {
        free(descriptor->path);
        free(descriptor);
    }
}

static void settle(struct vs_observer *observer, struct vs_descriptor *descriptor)
{
    descriptor->settled = true;
    VS_EACH (event, &descriptor->waiting)
        record(observer, descriptor, *event);
    free(descriptor->waiting.items);
    memset(&descriptor->waiting, 0, sizeof descriptor->waiting);
}

void vs_descriptors_settle(struct vs_observer *observer, int64_t horizon)
{
    size_t left = 0;
    VS_EACH (descriptor, &observer->unsure) {
        if ((*descriptor)->checked >= horizon) {
            observer->unsure.items[left++] = *descriptor;
            continue;
        }
        settle(observer, *descriptor);
        vs_descriptor_release(observer, *descriptor, NULL);
    }
    observer->unsure.count = left;
}

static void close_one(struct vs_observer *observer, struct vs_observed_process *process,
                      struct vs_descriptor *descriptor, int64_t time)
{
    if (!descriptor->settled && time <= descriptor->checked)
        set_path(descriptor, NULL);
    settle(observer, descriptor);
    HASH_DEL(process->descriptors, descriptor);
    vs_descriptor_release(observer, descriptor, NULL);
}

void vs_descriptors_close(struct vs_observer *observer, struct vs_observed_process *process, uint32_t first,
                          uint32_t last, int64_t time)
{
    struct vs_descriptor *descriptor, *next;
    if (first == last) {
        if ((descriptor = find(process, (int)first)))
            close_one(observer, process, descriptor, time);
        return;
    }
    HASH_ITER (hh, process->descriptors, descriptor, next)
        if ((uint32_t)descriptor->fd >= first && (uint32_t)descriptor->fd <= last)
            close_one(observer, process, descriptor, time);
}

void vs_descriptors_inherit(const struct vs_observed_process *parent, struct vs_observed_process *child)
{
    for (const struct vs_descriptor *original = parent->descriptors; original; original = original->hh.next) {
        if (!original->settled || !original->path)
            continue;
        struct vs_descriptor *copy = add(child, original->fd);
        set_path(copy, original->path);
        copy->since = original->since;
        copy->settled = true;
    }
}

void vs_descriptors_survey(struct vs_observer *observer)
{
    size_t left = MOST_SURVEYED;
    VS_EACH_PROCESS (process, &observer->roster) {
        if (!process->member || !process->threads.count || !left)
            continue;
        VS_AUTOCLOSE int proc = vs_proc_open(process->pid);
        vs_pids fds = {0};
        vs_proc_list(proc, "fd", &fds);
        for (size_t i = 0; i < fds.count && left; i++, left--)
            vs_descriptor_release(observer, vs_descriptor_hold(observer, process->threads.items[0], fds.items[i]),
                                  NULL);
        free(fds.items);
    }
}
