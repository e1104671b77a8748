/* The numbers of tracepoints, which only tracefs tells. */
#include "vstack/capture/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From <linux/mount.h>, which came with Linux 5.2 as the calls did. */
enum {
    CLOSE_ON_EXEC = 1,
    CREATE_SUPERBLOCK = 6
};

/* A mount that hangs nowhere in the tree, and goes when its descriptor is closed. */
static int mount_detached(void)
{
    VS_AUTOCLOSE int context = (int)syscall(SYS_fsopen, "tracefs", CLOSE_ON_EXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, CREATE_SUPERBLOCK, NULL, NULL, 0) < 0)
        return -errno;
    int root = (int)syscall(SYS_fsmount, context, CLOSE_ON_EXEC, 0);
    return root < 0 ? -errno : root;
}

/* Fields move from one kernel to the next. */
static int read_format(int root, const char *name, const char *field, uint64_t *id, size_t *offset)
{
    VS_AUTOFREE char *path = vs_format("events/%s/format", name), *start = vs_format(" %s;\toffset:", field);
    char format[2048];
    ssize_t length = vs_read_small(root, path, format, sizeof format);
    if (length < 0)
        return (int)length;
    const char *cursor = strstr(format, start);
    int64_t number = vs_field_number(format, "ID");
    uint64_t value;
    if (cursor)
        cursor += strlen(start);
    if (!cursor || !vs_scan_decimal(&cursor, &value) || number < 0)
        return -EPROTO;
    *id = (uint64_t)number;
    *offset = value;
    return 0;
}

static int read_from(int root, struct vs_tracepoints *found)
{
    *found = (struct vs_tracepoints){0};
    read_format(root, "sched/sched_process_fork", "child_pid", &found->fork, &found->child_offset);
    return read_format(root, "raw_syscalls/sys_exit", "id", &found->exit, &found->number_offset)
               ?: read_format(root, "raw_syscalls/sys_enter", "id", &found->enter, &found->number_offset);
}

int vs_perf_find_tracepoints(struct vs_tracepoints *tracepoints)
{
    VS_AUTOCLOSE int mounted = open("/sys/kernel/tracing", O_PATH | O_DIRECTORY | O_CLOEXEC);
    int status = mounted < 0 ? -errno : read_from(mounted, tracepoints);
    if (status == 0)
        return 0;
    VS_AUTOCLOSE int detached = mount_detached();
    if (detached >= 0)
        return read_from(detached, tracepoints);
    /* Last, because looking there makes the kernel mount it for everyone. */
    VS_AUTOCLOSE int in_debugfs = open("/sys/kernel/debug/tracing/.", O_PATH | O_DIRECTORY | O_CLOEXEC);
    int last = in_debugfs < 0 ? -errno : read_from(in_debugfs, tracepoints);
    if (last == 0 || last == -EACCES)
        return last;
    return detached == -ENOSYS ? status : detached;
}
