/* Tracks the paths behind each target's file descriptors. */
#include "descriptors.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_SCANNED = 4096
};

struct vs_profiled_descriptor {
    int fd;
    unsigned holders;
    char *path; /* NULL if unknown */
    char *given;
    const char *kept;       /* the aggregator's copy, made once an event needs it */
    int64_t since, checked; /* the first and the latest look that gave this path */
    bool settled;
    VS_VEC(struct vs_event) waiting;
    UT_hash_handle hh;
};

static bool read_link(pid_t tid, int fd, char path[PATH_MAX])
{
    char link[64];
    if (fd == AT_FDCWD)
        snprintf(link, sizeof link, "/proc/%d/cwd", tid);
    else
        snprintf(link, sizeof link, "/proc/%d/fd/%d", tid, fd);
    return vs_read_link(AT_FDCWD, link, path, PATH_MAX) > 0;
}

static bool read_path(const struct vs_profiled_thread *thread, int fd, char path[PATH_MAX])
{
    pid_t pid = thread->process->pid;
    return read_link(thread->tid, fd, path) || (thread->tid != pid && read_link(pid, fd, path));
}

const char *vs_descriptor_path_now(struct vs_profiler *profiler, const struct vs_profiled_thread *thread, int fd)
{
    char path[PATH_MAX];
    return read_path(thread, fd, path) ? vs_aggregator_file(&profiler->aggregator, path) : NULL;
}

static struct vs_profiled_descriptor *find(const struct vs_profiled_process *process, int fd)
{
    struct vs_profiled_descriptor *descriptor;
    HASH_FIND_INT(process->descriptors, &fd, descriptor);
    return descriptor;
}

static struct vs_profiled_descriptor *add(struct vs_profiled_process *process, int fd)
{
    struct vs_profiled_descriptor *descriptor = vs_calloc(1, sizeof *descriptor);
    descriptor->fd = fd;
    descriptor->holders = 1;
    HASH_ADD_INT(process->descriptors, fd, descriptor);
    return descriptor;
}

static void set_path(struct vs_profiled_descriptor *descriptor, const char *path)
{
    free(descriptor->path);
    descriptor->path = path ? vs_strdup(path) : NULL;
    descriptor->kept = NULL;
}

static void look(struct vs_profiled_descriptor *descriptor, const struct vs_profiled_thread *thread)
{
    char text[PATH_MAX];
    const char *path = read_path(thread, descriptor->fd, text) ? text : NULL;
    descriptor->checked = vs_now();
    if (!descriptor->since || !vs_same_text(path, descriptor->path)) {
        descriptor->since = descriptor->checked;
        set_path(descriptor, path);
    }
}

const char *vs_descriptor_known_path(const struct vs_profiled_descriptor *descriptor)
{
    return descriptor->settled && descriptor->path ? descriptor->path : descriptor->given;
}

static const char *kept_path(struct vs_profiler *profiler, struct vs_profiled_descriptor *descriptor)
{
    if (!descriptor->kept)
        descriptor->kept =
            vs_aggregator_file(&profiler->aggregator, vs_descriptor_known_path(descriptor)) ?: VS_FILE_UNKNOWN;
    return descriptor->kept;
}

const char *vs_descriptor_path_at(struct vs_profiler *profiler, const struct vs_profiled_thread *thread, int fd,
                                  int64_t time)
{
    struct vs_profiled_descriptor *descriptor = find(thread->process, fd) ?: add(thread->process, fd);
    descriptor->settled = true;
    if (descriptor->checked < time)
        look(descriptor, thread);
    return descriptor->since <= time ? kept_path(profiler, descriptor) : VS_FILE_UNKNOWN;
}

struct vs_profiled_descriptor *vs_descriptor_hold(struct vs_profiler *profiler, const struct vs_profiled_thread *thread,
                                                  int fd, const char *given)
{
    struct vs_profiled_descriptor *descriptor = find(thread->process, fd);
    if (!descriptor) {
        descriptor = add(thread->process, fd);
        descriptor->given = given ? vs_strdup(given) : NULL;
        look(descriptor, thread);
        descriptor->holders++;
        VS_PUSH(&profiler->unsure, descriptor);
    }
    descriptor->holders++;
    return descriptor;
}

static void record(struct vs_profiler *profiler, struct vs_profiled_descriptor *descriptor, struct vs_event event)
{
    event.file = kept_path(profiler, descriptor);
    vs_aggregator_add(&profiler->aggregator, &event);
}

void vs_descriptor_release(struct vs_profiler *profiler, struct vs_profiled_descriptor *descriptor,
                           const struct vs_event *event)
{
    if (event && descriptor->settled)
        record(profiler, descriptor, *event);
    else if (event)
        VS_PUSH(&descriptor->waiting, *event);
    if (--descriptor->holders == 0) {
        free(descriptor->path);
        free(descriptor->given);
        free(descriptor);
    }
}

static void settle(struct vs_profiler *profiler, struct vs_profiled_descriptor *descriptor)
{
    descriptor->settled = true;
    VS_EACH (event, &descriptor->waiting)
        record(profiler, descriptor, *event);
    free(descriptor->waiting.items);
    memset(&descriptor->waiting, 0, sizeof descriptor->waiting);
}

void vs_descriptors_settle(struct vs_profiler *profiler, int64_t horizon)
{
    size_t left = 0;
    VS_EACH (descriptor, &profiler->unsure) {
        if ((*descriptor)->checked >= horizon) {
            profiler->unsure.items[left++] = *descriptor;
            continue;
        }
        settle(profiler, *descriptor);
        vs_descriptor_release(profiler, *descriptor, NULL);
    }
    profiler->unsure.count = left;
}

static void close_one(struct vs_profiler *profiler, struct vs_profiled_process *process,
                      struct vs_profiled_descriptor *descriptor, int64_t time)
{
    if (!descriptor->settled && time <= descriptor->checked)
        set_path(descriptor, NULL);
    settle(profiler, descriptor);
    HASH_DEL(process->descriptors, descriptor); // NOLINT(clang-analyzer-*): it loses track of uthash's links
    vs_descriptor_release(profiler, descriptor, NULL);
}

void vs_descriptors_close(struct vs_profiler *profiler, struct vs_profiled_process *process, int first, int last,
                          int64_t time)
{
    struct vs_profiled_descriptor *descriptor, *next;
    if (first == last) {
        if ((descriptor = find(process, first)))
            close_one(profiler, process, descriptor, time);
        return;
    }
    HASH_ITER (hh, process->descriptors, descriptor, next)
        if (descriptor->fd >= first && descriptor->fd <= last)
            close_one(profiler, process, descriptor, time);
}

void vs_descriptors_inherit(const struct vs_profiled_process *parent, struct vs_profiled_process *child)
{
    for (const struct vs_profiled_descriptor *original = parent->descriptors; original; original = original->hh.next) {
        if (!vs_descriptor_known_path(original))
            continue;
        struct vs_profiled_descriptor *copy = add(child, original->fd);
        set_path(copy, vs_descriptor_known_path(original));
        copy->since = original->since;
        copy->settled = true;
    }
}

void vs_descriptors_scan(struct vs_profiler *profiler)
{
    size_t left = MOST_SCANNED;
    VS_EACH_PROCESS (process, &profiler->table) {
        if (!process->member || !process->threads.count || !left)
            continue;
        VS_AUTOCLOSE int proc = vs_proc_open(process->pid);
        vs_pids fds = {0};
        VS_PUSH(&fds, AT_FDCWD);
        vs_proc_list(proc, "fd", &fds);
        for (size_t i = 0; i < fds.count && left; i++, left--)
            vs_descriptor_release(profiler, vs_descriptor_hold(profiler, process->threads.items[0], fds.items[i], NULL),
                                  NULL);
        free(fds.items);
    }
}
