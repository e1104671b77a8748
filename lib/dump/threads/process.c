/* Reading listed processes: their memory use, command line and modules, around the reading of their threads. */
#include "capture_rounds.h"
#include "mmap_lock_probe.h"
#include "vstack/target/target.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
    LONGEST_COMMAND_LINE = 64 << 10,
    KIB = 1024,
    MOST_TOGETHER = 128, /* processes */
    WORTH_SHARING = 4,
    MOST_OPENINGS = 3,
    DESCRIPTORS_EACH = 6,
    DESCRIPTORS_SPARE = 32
};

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
static int open_through(struct vs_engine *engine, struct vs_process_capture *captured, pid_t tid)
{
    struct vs_process *process = captured->handle->process;
    int tasks = captured->live.tasks;
    process->cmdline.count = 0;
    read_memory_use(process, tasks, tid);
    int refusal = vs_probe_access(engine->watchdog, process->pid, tasks, tid);
    if (refusal || captured->handle->memory_locked || !read_command_line(engine, process, tasks, tid))
        return refusal;
    struct vs_error *error = vs_space_open(engine->modules, process->pid, tid, &captured->handle->space);
    if (error) {
        vs_debug(engine->watchdog, "%s", error->message);
        vs_error_free(error);
    }
    return 0;
}

/* Returns as open_through does. Several threads call this at once. */
static int open_process(struct vs_engine *engine, struct vs_process_capture *captured)
{
    struct vs_process_handle *handle = captured->handle;
    pid_t pid = handle->process->pid;
    VS_STEP(step, engine->watchdog, "opening process %d", pid);
    int tasks = captured->live.tasks = step.banned ? -EWOULDBLOCK : vs_process_handle_open_tasks(handle);
    if (tasks < 0 || handle->process->kernel)
        return tasks < 0 ? -tasks : 0;
    /* The thread that we go through may exit meanwhile, and leave the others running. */
    pid_t tried = 0;
    for (int tries = 0; tries < MOST_OPENINGS && !handle->space; tries++) {
        pid_t tid = find_live_thread(pid, tasks);
        if (!tid || tid == tried)
            break;
        int refusal = open_through(engine, captured, tried = tid);
        if (refusal)
            return refusal;
    }
    return 0;
}

void vs_process_handle_open(struct vs_engine *engine, struct vs_process_handle *handle)
{
    struct vs_process_capture captured = {.handle = handle};
    open_process(engine, &captured);
    vs_close_at(&captured.live.tasks);
}

static void open_one(void *context, size_t index)
{
    struct vs_capture_rounds *rounds = context;
    rounds->processes[index].open_error = open_process(rounds->engine, &rounds->processes[index]);
}

/* Returns whether that was the trouble. */
static bool record_if_gone(struct vs_process_capture *captured, int code)
{
    bool gone = vs_means_gone(code);
    for (size_t i = 0; gone && i < captured->thread_count; i++)
        vs_record_exit(&captured->threads[i]);
    return gone;
}

static void open_all(struct vs_capture_rounds *rounds)
{
    unsigned threads = rounds->process_count < WORTH_SHARING ? 1 : vs_watchdog_threads(rounds->engine->watchdog);
    vs_parallel_for(rounds->process_count, threads, open_one, rounds);
    for (size_t i = 0; i < rounds->process_count; i++) {
        struct vs_process_capture *captured = &rounds->processes[i];
        int code = captured->open_error;
        if (!code || record_if_gone(captured, code))
            continue;
        vs_process_handle_fail(rounds->engine, captured->handle, NULL,
                               vs_explain_access_error(captured->handle->process->pid, code));
        captured->thread_count = 0;
    }
}

/* Each process that blocks a worker costs a wait and a fresh start. So once one step has, all are tried at once. */
static void set_locked_aside(struct vs_engine *engine, struct vs_process_handle **handles, size_t count)
{
    const char *step, *reason;
    if (count < 2 || !vs_watchdog_ban(engine->watchdog, 0, &step, &reason))
        return;
    vs_probe_mmap_locks(engine->arena, handles, count);
    for (size_t i = 0; i < count; i++)
        if (handles[i]->memory_locked)
            vs_notice_add(engine->arena, &engine->snapshot->notices,
                          "gave up reading the memory of some processes: the kernel keeps it locked", NULL);
}

static void capture_together(struct vs_engine *engine, struct vs_process_handle **handles, size_t count,
                             enum vs_stop_policy stop)
{
    VS_AUTOFREE struct vs_process_capture *processes = vs_calloc(count, sizeof *processes);
    for (size_t i = 0; i < count; i++) {
        struct vs_process *process = handles[i]->process;
        processes[i] =
            (struct vs_process_capture){handles[i], process->threads.items, .thread_count = process->threads.count};
    }
    struct vs_capture_rounds rounds = {
        engine, stop, engine->arena, processes, .process_count = count, .for_args = engine->options->args};
    set_locked_aside(engine, handles, count);
    open_all(&rounds);
    for (size_t i = 0; i < count; i++) {
        handles[i]->runtime = vs_engine_detect_runtime(engine, handles[i]->space, &engine->snapshot->notices);
        handles[i]->process->runtime = vs_runtime_info(handles[i]->runtime);
    }
    vs_capture_rounds_run(&rounds);
    for (size_t i = 0; i < count; i++) {
        if (handles[i]->space)
            vs_space_list_modules(handles[i]->space, engine->arena, handles[i]->process);
        vs_space_close_fds(handles[i]->space);
        vs_close_at(&processes[i].live.tasks);
    }
}

static size_t most_together(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t room = files.rlim_cur > DESCRIPTORS_SPARE ? (files.rlim_cur - DESCRIPTORS_SPARE) / DESCRIPTORS_EACH : 0;
    return VS_MAX(VS_MIN(room, (rlim_t)MOST_TOGETHER), 1);
}

void vs_engine_capture(struct vs_engine *engine, struct vs_process_handle **handles, size_t count,
                       enum vs_stop_policy stop)
{
    size_t most = most_together();
    for (size_t done = 0; done < count && !vs_engine_must_finish(engine); done += most)
        capture_together(engine, handles + done, VS_MIN(most, count - done), stop);
}

void vs_engine_look_in_series(struct vs_engine *engine, struct vs_process_handle *handle, struct vs_thread *threads,
                              size_t count, const struct vs_look_series *series, struct vs_arena *scratch)
{
    for (size_t i = 0; i < count; i++)
        threads[i] = vs_thread_blank(threads[i].tid);
    VS_STEP(step, engine->watchdog, "opening process %d", handle->process->pid);
    VS_AUTOCLOSE int tasks = step.banned ? -EWOULDBLOCK : vs_process_handle_open_tasks(handle);
    vs_step_leave(&step);
    struct vs_process_capture captured = {
        handle, threads, count, series->histories, .live.tasks = tasks, .data = series->data};
    if (!record_if_gone(&captured, -tasks))
        vs_capture_rounds_run(&(struct vs_capture_rounds){engine, series->stop, scratch, &captured, 1,
                                                          .depth = series->depth, .for_args = series->data});
    vs_space_close_fds(handle->space);
}
