/* Small facts about any thread on the host. */
#include "decoder.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_CHILDREN = 1 << 24,
};
#define FIRST_PID_NAMESPACE UINT64_C(0xeffffffc)

struct vs_task_path vs_task_path(struct vs_id task, const char *format, ...)
{
    struct vs_task_path path;
    int length = task.tid ? snprintf(path.text, sizeof path.text, "/proc/%d/task/%d/", task.pid, task.tid)
                          : snprintf(path.text, sizeof path.text, "/proc/%d/", task.pid);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(path.text + length, sizeof path.text - (size_t)length, format, arguments);
    va_end(arguments);
    return path;
}

struct vs_id vs_waiter_id(const struct vs_waiter *waiter)
{
    return (struct vs_id){waiter->process->pid, waiter->thread->tid};
}

const char *vs_read_task_file(struct vs_task_path path, char *buffer, size_t size)
{
    vs_read_small(AT_FDCWD, path.text, buffer, size);
    return buffer;
}

const char *vs_read_task_link(struct vs_task_path path, char *buffer, size_t size)
{
    vs_read_link(AT_FDCWD, path.text, buffer, size);
    return buffer;
}

bool vs_read_task_stat(struct vs_id task, struct vs_stat *stat)
{
    char text[1024];
    /* A process's own file adds up all its threads, which takes long. */
    task.tid = task.tid ?: task.pid;
    return vs_stat_parse(vs_read_task_file(vs_task_path(task, "stat"), text, sizeof text), stat);
}

bool vs_task_is_alive(struct vs_id task)
{
    struct vs_stat stat;
    return vs_read_task_stat(task, &stat) && stat.state != 'Z' && stat.state != 'X';
}

uint64_t vs_task_namespace(struct vs_id task, const char *kind)
{
    char link[64];
    const char *cursor = strchr(vs_read_task_link(vs_task_path(task, "ns/%s", kind), link, sizeof link), '[');
    uint64_t number;
    return cursor && (cursor++, vs_scan_decimal(&cursor, &number)) ? number : 0;
}

bool vs_sees_whole_host(void)
{
    return vs_task_namespace((struct vs_id){getpid(), 0}, "pid") == FIRST_PID_NAMESPACE;
}

bool vs_has_outside_parent(pid_t pid)
{
    struct vs_stat stat;
    return vs_read_task_stat((struct vs_id){pid, 0}, &stat) && !stat.ppid && !vs_sees_whole_host();
}

/* Returns the last level that was read. */
static int read_ids(struct vs_id task, int depth, pid_t *id)
{
    char status[VS_STATUS_SIZE];
    vs_read_task_file(vs_task_path(task, "status"), status, sizeof status);
    const char *cursor = vs_field(status, "NSpid") ?: vs_field(status, "Pid");
    int level = -1;
    for (uint64_t number; cursor && level < depth && vs_scan_decimal(&cursor, &number); level++)
        *id = (pid_t)number;
    return level;
}

pid_t vs_task_id_at(struct vs_id task, int depth)
{
    pid_t id = 0;
    return read_ids(task, depth, &id) == depth ? id : 0;
}

int vs_task_depth(struct vs_id task)
{
    pid_t id;
    return read_ids(task, INT_MAX, &id);
}

bool vs_task_children(struct vs_id task, vs_pids *children)
{
    VS_AUTOFREE char *text = vs_read_all(AT_FDCWD, vs_task_path(task, "children").text, LONGEST_CHILDREN, NULL);
    const char *cursor = text;
    for (uint64_t pid; cursor && vs_scan_decimal(&cursor, &pid);)
        VS_PUSH(children, (pid_t)pid);
    return text;
}

void vs_list_relatives(const struct vs_waiter *waiter, vs_pids *relatives)
{
    pid_t pid = waiter->process->pid, parent = waiter->process->ppid;
    /* Every daemon is a child of init, and that makes them no relatives. */
    if (parent > 1) {
        VS_PUSH(relatives, parent);
        vs_task_children((struct vs_id){parent, parent}, relatives);
    }
    if (!vs_find_pid(relatives, pid))
        VS_PUSH(relatives, pid);
    vs_task_children((struct vs_id){pid, pid}, relatives);
    if (waiter->thread->tid != pid)
        vs_task_children(vs_waiter_id(waiter), relatives);
}
