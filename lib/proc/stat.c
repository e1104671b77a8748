/* stat and status. */
#include "vstack/proc/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/utsname.h>

enum {
    PF_EXITING = 0x4,
    PF_IO_WORKER = 0x10,
    PF_FORKNOEXEC = 0x40,
    PF_USER_WORKER = 0x4000,
    PF_KTHREAD = 0x200000
};

/* Positions as proc(5) counts them. */
enum {
    PPID = 4,
    GROUP = 5,
    TERMINAL = 7,
    FOREGROUND_GROUP = 8,
    FLAGS = 9,
    MINOR_FAULTS = 10,
    UTIME = 14,
    STIME = 15,
    THREADS = 20,
    START_TIME = 22,
    PENDING_SIGNALS = 31,
    PROCESSOR = 39
};

/* Negative fields, which vstack does not use, read as their magnitude. */
static bool scan_fields(const char *cursor, uint64_t fields[PROCESSOR + 1])
{
    for (int i = PPID; i <= PROCESSOR; i++) {
        cursor += cursor[0] == ' ' && cursor[1] == '-' ? 2 : 0;
        if (!vs_scan_decimal(&cursor, &fields[i]))
            return false;
    }
    return true;
}

/* Before Linux 5.10 these bits marked a thread that runs a KVM guest, and one that loads a module. */
static bool is_kernel_worker(uint64_t flags)
{
    struct utsname system;
    return flags & (PF_IO_WORKER | PF_USER_WORKER) && uname(&system) == 0 && strverscmp(system.release, "5.10") >= 0;
}

bool vs_stat_parse(const char *text, struct vs_stat *stat)
{
    /* The name may hold anything, but no parenthesis comes after it. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    uint64_t fields[PROCESSOR + 1];
    if (!open || !close || close < open || close[1] != ' ' || !close[2] || !scan_fields(close + 3, fields))
        return false;
    *stat = (struct vs_stat){
        .state = close[2],
        .ppid = (pid_t)fields[PPID],
        .group = (pid_t)fields[GROUP],
        .terminal = fields[TERMINAL],
        .foreground_group = (pid_t)fields[FOREGROUND_GROUP],
        .kernel = fields[FLAGS] & PF_KTHREAD,
        .kernel_worker = is_kernel_worker(fields[FLAGS]),
        .exiting = fields[FLAGS] & PF_EXITING,
        .forked = fields[FLAGS] & PF_FORKNOEXEC,
        .killed = fields[PENDING_SIGNALS] & 1U << (SIGKILL - 1),
        .minor_faults = fields[MINOR_FAULTS],
        .threads = (int)fields[THREADS],
        .cpu = (int)fields[PROCESSOR],
        .user_ticks = fields[UTIME],
        .system_ticks = fields[STIME],
        .start_ticks = fields[START_TIME],
    };
    memcpy(stat->name, open + 1, VS_MIN((size_t)(close - open - 1), sizeof stat->name - 1));
    return true;
}

bool vs_stat_read(int tasks, pid_t tid, struct vs_stat *stat)
{
    char text[1280];
    ssize_t length = vs_task_read(tasks, tid, "stat", text, sizeof text);
    if (length > 0 && vs_stat_parse(text, stat))
        return true;
    errno = length < 0 ? (int)-length : ESRCH;
    return false;
}

bool vs_means_gone(int code)
{
    return code == ENOENT || code == ESRCH;
}

static const char *next_line(const char *line)
{
    const char *end = strchr(line, '\n');
    return end ? end + 1 : NULL;
}

const char *vs_field(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = text; line; line = next_line(line))
        if (strncmp(line, key, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    return NULL;
}

int64_t vs_field_number(const char *text, const char *key)
{
    const char *value = vs_field(text, key);
    uint64_t number;
    return value && vs_scan_decimal(&value, &number) && number <= INT64_MAX ? (int64_t)number : -1;
}

pid_t vs_status_local_id(const char *text)
{
    const char *ids = vs_field(text, "NSpid");
    if (!ids) /* a kernel without PID namespaces */
        ids = vs_field(text, "Pid");
    uint64_t last = 0;
    while (ids && vs_scan_decimal(&ids, &last))
        continue;
    return last <= INT32_MAX ? (pid_t)last : 0;
}

/* An inner namespace's /proc has no "self". An outer one's gives us several IDs, of which two may well be equal. */
bool vs_proc_is_ours(void)
{
    const size_t longest = 1 << 20; /* its list of groups can be long */
    VS_AUTOFREE char *status = vs_read_all(AT_FDCWD, "/proc/self/status", longest, NULL);
    if (!status)
        return errno != ENOENT;
    const char *ids = vs_field(status, "NSpid");
    uint64_t id;
    return !ids || (vs_scan_decimal(&ids, &id) && !vs_scan_decimal(&ids, &id));
}
