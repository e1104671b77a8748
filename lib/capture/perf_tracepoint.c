/* The numbers of tracepoints, which only tracefs tells. */
#include "vstack/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A mount that hangs nowhere in the tree, and goes when its descriptor is closed. */
static int mount_detached(void)
{
    VS_AUTOCLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -errno;
    int root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    return root < 0 ? -errno : root;
}

static int read_from(int root, struct vs_syscall_tracepoints *tracepoints)
{
    char enter[2048], leave[2048];
    ssize_t length = vs_read_small(root, "events/raw_syscalls/sys_enter/format", enter, sizeof enter);
    if (length >= 0)
        length = vs_read_small(root, "events/raw_syscalls/sys_exit/format", leave, sizeof leave);
    if (length < 0)
        return (int)length;

    /* Real-time kernels put a field more before the number. */
    static const char number_field[] = "field:long id;\toffset:";
    const char *cursor = strstr(enter, number_field);
    int64_t enter_id = vs_field_number(enter, "ID"), exit_id = vs_field_number(leave, "ID");
    uint64_t offset;
    if (cursor)
        cursor += strlen(number_field);
    if (!cursor || !vs_scan_decimal(&cursor, &offset) || enter_id < 0 || exit_id < 0)
        return -EPROTO;
    *tracepoints = (struct vs_syscall_tracepoints){(uint64_t)enter_id, (uint64_t)exit_id, offset};
    return 0;
}

int vs_perf_find_tracepoints(struct vs_syscall_tracepoints *tracepoints)
{
    VS_AUTOCLOSE int mounted = open("/sys/kernel/tracing", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (mounted >= 0 && read_from(mounted, tracepoints) == 0)
        return 0;
    VS_AUTOCLOSE int detached = mount_detached();
    return detached < 0 ? detached : read_from(detached, tracepoints);
}
