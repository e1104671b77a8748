/* Opening a listed process: its memory use, command line and mappings. */
#include "listing.h"

#include "vstack/target/target.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_COMMAND_LINE = 64 << 10,
    KIB = 1024,
    MOST_OPENINGS = 3
};

int vs_process_handle_open_tasks(const struct vs_process_handle *handle)
{
    pid_t pid = handle->process->pid;
    int tasks = vs_proc_open_tasks(pid);
    struct vs_stat leader;
    if (tasks < 0 || !handle->start_ticks)
        return tasks;
    int code = !vs_stat_read(tasks, pid, &leader) ? errno : leader.start_ticks == handle->start_ticks ? 0 : ESRCH;
    if (code)
        close(tasks);
    return code ? -code : tasks;
}

/* The thread through which to read the process. If the main one has exited, the oldest is likeliest to stay. */
static pid_t find_live_thread(pid_t pid, int tasks)
{
    struct vs_stat stat;
    if (vs_stat_read(tasks, pid, &stat) && !stat.exiting)
        return pid;
    vs_pids tids = {0};
    vs_proc_list(tasks, ".", &tids);
    pid_t oldest = 0;
    uint64_t earliest = UINT64_MAX;
    VS_EACH (tid, &tids) {
        if (vs_stat_read(tasks, *tid, &stat) && !stat.exiting && stat.start_ticks < earliest) {
            oldest = *tid;
            earliest = stat.start_ticks;
        }
    }
    free(tids.items);
    return oldest;
}

static int64_t bytes_of(const char *status, const char *key)
{
    int64_t kib = vs_field_number(status, key);
    return kib < 0 || kib > INT64_MAX / KIB ? VS_UNKNOWN : kib * KIB;
}

static void read_memory_use(struct vs_process *process, int tasks, pid_t tid)
{
    char status[VS_STATUS_SIZE];
    vs_task_read(tasks, tid, "status", status, sizeof status);
    process->memory = (struct vs_memory_use){
        .rss = bytes_of(status, "VmRSS"),
        .data = bytes_of(status, "VmData"),
        .exe = bytes_of(status, "VmExe"),
        .lib = bytes_of(status, "VmLib"),
        .stack = bytes_of(status, "VmStk"),
        .swap = bytes_of(status, "VmSwap"),
    };
}

/* Returns false if it blocked before: the kernel's lock on the process's memory is then held by a stuck thread. */
static bool read_command_line(struct vs_engine *engine, struct vs_process *process, int tasks, pid_t tid)
{
    VS_STEP(step, engine->watchdog, "reading the command line of %d", process->pid);
    if (step.banned)
        return false;
    VS_AUTOFREE char *text = vs_realloc(NULL, LONGEST_COMMAND_LINE, 1);
    ssize_t length = vs_task_read(tasks, tid, "cmdline", text, LONGEST_COMMAND_LINE);
    ssize_t used = length;
    /* Servers that write a title over their arguments pad it with zeros. One of them may be an empty argument. */
    while (used > 0 && !text[used - 1])
        used--;
    if (length - used > 2)
        length = used;
    for (const char *word = text; word < text + length; word += strlen(word) + 1)
        VS_APPEND(engine->arena, &process->cmdline, vs_arena_strdup(engine->arena, word));
    return true;
}

void vs_process_handle_renew(struct vs_engine *engine, struct vs_process_handle *handle)
{
    struct vs_process *process = handle->process;
    VS_STEP(step, engine->watchdog, "opening process %d", process->pid);
    if (step.banned || !handle->space)
        return;
    VS_AUTOCLOSE int tasks = vs_proc_open_tasks(process->pid);
    pid_t tid = find_live_thread(process->pid, tasks);
    read_memory_use(process, tasks, tid);
    process->cmdline = (vs_strings){0};
    read_command_line(engine, process, tasks, tid);
}

/* Returns the errno value that keeps us from the process, or 0. */
static int open_through(struct vs_engine *engine, struct vs_process_handle *handle, int tasks, pid_t tid)
{
    struct vs_process *process = handle->process;
    process->cmdline.count = 0;
    read_memory_use(process, tasks, tid);
    int refusal = vs_probe_access(engine->watchdog, process->pid, tasks, tid);
    if (refusal || handle->memory_locked || !read_command_line(engine, process, tasks, tid))
        return refusal;
    struct vs_error *error = vs_space_open(engine->modules, process->pid, tid, &handle->space);
    if (error) {
        vs_debug(engine->watchdog, "%s", error->message);
        vs_error_free(error);
    }
    return 0;
}

int vs_process_handle_open(struct vs_engine *engine, struct vs_process_handle *handle, int *opened_tasks)
{
    pid_t pid = handle->process->pid;
    VS_STEP(step, engine->watchdog, "opening process %d", pid);
    int tasks = *opened_tasks = step.banned ? -EWOULDBLOCK : vs_process_handle_open_tasks(handle);
    if (tasks < 0 || handle->process->kernel)
        return tasks < 0 ? -tasks : 0;
    /* The thread that we go through may exit meanwhile, and leave the others running. */
    pid_t tried = 0;
    for (int tries = 0; tries < MOST_OPENINGS && !handle->space; tries++) {
        pid_t tid = find_live_thread(pid, tasks);
        if (!tid || tid == tried)
            break;
        int refusal = open_through(engine, handle, tasks, tried = tid);
        if (refusal)
            return refusal;
    }
    return 0;
}
