/* Why the kernel refuses us a process or a thread, and what to do about it. */
#include "vstack/target/target.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_PASSWD = 16 << 20,
    YAMA_NO_ATTACH = 3
};

/* From the local file alone: a name service may be the very thing that hangs. */
static char *describe_user(int64_t uid)
{
    VS_AUTOFREE char *passwd = vs_read_all(AT_FDCWD, "/etc/passwd", LONGEST_PASSWD, NULL);
    for (char *rest = passwd, *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, ":");
        const char *digits = strsep(&line, ":") ? line : NULL;
        uint64_t id;
        if (digits && vs_scan_decimal(&digits, &id) && id == (uint64_t)uid)
            return vs_strdup(name);
    }
    return vs_format("%lld", (long long)uid);
}

static bool may_trace_anyone(void)
{
    char status[VS_STATUS_SIZE];
    vs_read_small(AT_FDCWD, "/proc/self/status", status, sizeof status);
    const char *digits = vs_field(status, "CapEff");
    uint64_t capabilities;
    return digits && vs_scan_hex(&digits, &capabilities) && capabilities >> CAP_SYS_PTRACE & 1;
}

static int yama_scope(void)
{
    char text[16];
    vs_read_small(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", text, sizeof text);
    return text[0] ? text[0] - '0' : 0;
}

static struct vs_error *explain_denial(pid_t pid)
{
    struct vs_error *error = vs_error_new("permission denied");
    char status[VS_STATUS_SIZE];
    VS_AUTOCLOSE int process = vs_proc_open(pid);
    vs_read_small(process, "status", status, sizeof status);
    int64_t owner = vs_field_number(status, "Uid");
    struct stat file;
    int scope = yama_scope();
    if (scope >= YAMA_NO_ATTACH)
        return vs_error_hint(error, "Yama forbids all tracing until a reboot (kernel.yama.ptrace_scope is %d)", scope);
    if (may_trace_anyone())
        return vs_error_hint(error, "a security module or a user namespace is in the way; run vstack on the host");
    if (geteuid() == 0)
        return vs_error_hint(error, "this root lacks CAP_SYS_PTRACE, as in most containers; run vstack on the host, "
                                    "or start the container with --cap-add SYS_PTRACE");
    if (owner < 0)
        return vs_error_hint(error, "it is hidden from this user; run vstack as root");
    if (owner != geteuid()) {
        VS_AUTOFREE char *user = describe_user(owner);
        bool or_root = owner != 0 && !scope;
        return vs_error_hint(error, "it belongs to user %s; run vstack as %sroot", user,
                             or_root ? "that user or as " : "");
    }
    if (scope && fstatat(process, "mem", &file, 0) == 0 && file.st_uid == owner)
        return vs_error_hint(error, "Yama lets only root trace it (kernel.yama.ptrace_scope is %d); use sudo", scope);
    return vs_error_hint(error, "it has changed its privileges or is marked not dumpable; run vstack as root");
}

struct vs_error *vs_check_proc_namespace(void)
{
    if (vs_proc_is_ours())
        return NULL;
    if (access("/proc/1", F_OK) != 0 && access("/proc/self", F_OK) != 0)
        return vs_error_hint(vs_error_new("/proc is not mounted"), "mount -t proc proc /proc");
    return vs_error_hint(vs_error_new("/proc belongs to another PID namespace, so its IDs mean other processes here"),
                         "give nsenter both -p and -m, or start vstack with unshare --mount-proc");
}

static struct vs_error *explain_absence(pid_t pid)
{
    /* Signal 0 sends nothing. It finds the processes that hidepid keeps out of /proc. */
    if (kill(pid, 0) != 0 && errno == EPERM)
        return explain_denial(pid);
    return vs_error_hint(vs_error_new("no such process"),
                         "it may have exited, or the ID is from inside a container; --name finds it by its name");
}

struct vs_error *vs_explain_access_error(pid_t pid, int code)
{
    if (vs_means_gone(code))
        return explain_absence(pid);
    if (code == EPERM || code == EACCES)
        return explain_denial(pid);
    return vs_error_new("%s", code == EWOULDBLOCK ? "its entry in /proc does not answer" : strerror(code));
}

pid_t vs_tracer_of(int tasks, pid_t tid)
{
    char status[512];
    vs_task_read(tasks, tid, "status", status, sizeof status);
    int64_t tracer = vs_field_number(status, "TracerPid");
    return tracer > 0 ? (pid_t)tracer : 0;
}

int vs_probe_access(struct vs_watchdog *watchdog, pid_t pid, int tasks, pid_t tid)
{
    VS_STEP(step, watchdog, "reading the memory of %d", pid);
    VS_AUTOCLOSE int mem = step.banned ? -EAGAIN : vs_task_open(tasks, tid, "mem");
    /* The files of a thread that is exiting belong to root. */
    struct vs_stat stat;
    bool denied = (mem == -EACCES || mem == -EPERM) && vs_stat_read(tasks, tid, &stat) && !stat.exiting;
    return denied ? -mem : 0;
}
