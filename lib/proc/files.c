/* Finding things in /proc. */
#include "vstack/proc/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

int vs_proc_open(pid_t pid)
{
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d", pid);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int vs_proc_open_tasks(pid_t pid)
{
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d/task", pid);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int vs_compare_pids(const void *a, const void *b)
{
    return VS_COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

pid_t *vs_find_pid(const vs_pids *pids, pid_t pid)
{
    VS_EACH (each, pids)
        if (*each == pid)
            return each;
    return NULL;
}

/* A folder that changes while it is read can give an entry twice. */
static void sort_unique(vs_pids *ids)
{
    if (!ids->count)
        return;
    VS_SORT(ids, vs_compare_pids);
    size_t kept = 1;
    for (size_t i = kept; i < ids->count; i++)
        if (ids->items[i] != ids->items[kept - 1])
            ids->items[kept++] = ids->items[i];
    ids->count = kept;
}

int vs_proc_list(int dir, const char *name, vs_pids *ids)
{
    VS_AUTOCLOSE int fd = openat(dir, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    _Alignas(struct dirent64) char buffer[32 << 10];
    ssize_t length;
    while ((length = getdents64(fd, buffer, sizeof buffer)) > 0) {
        for (ssize_t at = 0; at < length;) {
            const struct dirent64 *entry = (const struct dirent64 *)(buffer + at);
            const char *digits = entry->d_name;
            uint64_t id;
            if (vs_scan_decimal(&digits, &id) && !*digits && id <= INT32_MAX)
                VS_PUSH(ids, (pid_t)id);
            at += entry->d_reclen;
        }
    }
    int outcome = length < 0 ? -errno : 0;
    sort_unique(ids);
    return outcome;
}

int vs_task_open(int tasks, pid_t tid, const char *name)
{
    char path[64];
    (void)snprintf(path, sizeof path, "%d/%s", tid, name);
    int fd = openat(tasks, path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

ssize_t vs_task_read(int tasks, pid_t tid, const char *name, char *buffer, size_t size)
{
    buffer[0] = '\0';
    VS_AUTOCLOSE int fd = vs_task_open(tasks, tid, name);
    return fd < 0 ? fd : vs_read_start(fd, buffer, size);
}
