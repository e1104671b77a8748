/* Whether a stopped job was stopped for using its terminal from the background. The kernel forgets the signal once the
 * shell has been told of it, but the call that brought it about is still to be seen. */
#include "decoder.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

struct job {
    const struct vs_arch *arch;
    pid_t group;
    dev_t terminal;
    int signal;
};

static bool is_terminal(const struct job *job, struct vs_id task, uint64_t fd)
{
    char link[32];
    struct vs_task_path path = vs_task_path(task, "fd/%d", (int)fd);
    struct stat file;
    vs_read_task_link(path, link, sizeof link);
    return vs_same_text(link, "/dev/tty") ||
           (vs_starts_with(link, "/dev/") && stat(path.text, &file) == 0 && file.st_rdev == job->terminal);
}

static int signal_for_call(const struct job *job, struct vs_id task)
{
    static const struct {
        const char *name;
        int signal;
    } calls[] = {{"read", SIGTTIN}, {"readv", SIGTTIN}, {"write", SIGTTOU}, {"writev", SIGTTOU}, {"ioctl", SIGTTOU}};
    char text[256];
    struct vs_sleep_point point;
    if (!vs_sleep_point_parse(vs_read_task_file(vs_task_path(task, "syscall"), text, sizeof text), &point) ||
        point.running || point.number < 0)
        return 0;
    /* Shells and password prompts send the signal themselves. */
    if (point.number == vs_syscall_number(job->arch, "kill"))
        return point.args[1] == SIGTTIN || point.args[1] == SIGTTOU ? (int)point.args[1] : 0;
    for (size_t i = 0; i < VS_COUNT(calls); i++)
        if (point.number == vs_syscall_number(job->arch, calls[i].name))
            return is_terminal(job, task, point.args[0]) ? calls[i].signal : 0;
    return 0;
}

/* The signal stops the whole process group, whichever of its threads used the terminal. */
static bool examine_member(void *context, pid_t pid)
{
    struct job *job = context;
    struct vs_stat stat;
    if (job->signal || !vs_read_task_stat((struct vs_id){pid, 0}, &stat) || stat.group != job->group)
        return true;
    vs_pids tids = {0};
    vs_proc_list(AT_FDCWD, vs_task_path((struct vs_id){pid, 0}, "task").text, &tids);
    for (size_t i = 0; !job->signal && i < tids.count; i++)
        job->signal = signal_for_call(job, (struct vs_id){pid, tids.items[i]});
    free(tids.items);
    return true;
}

int vs_wait_terminal_signal(struct vs_wait_decoder *decoder, const struct vs_process *process,
                            struct vs_address_space *space)
{
    struct vs_stat stat;
    if (!process->threads.count || process->threads.items->state != 'T' || !space || !vs_space_is_live(space) ||
        !vs_space_arch(space) || !vs_read_task_stat((struct vs_id){process->pid, 0}, &stat) || !stat.terminal ||
        stat.group == stat.foreground_group)
        return 0;
    bool fresh;
    struct job *job = VS_CACHED(decoder, VS_CACHE_JOB, struct job, &fresh, (uint64_t)stat.group);
    if (fresh) {
        *job = (struct job){.arch = vs_space_arch(space), .group = stat.group, .terminal = stat.terminal};
        vs_process_scan(decoder, "looking for the job of", examine_member, job);
    }
    return job->signal;
}
