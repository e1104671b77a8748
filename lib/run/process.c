/* Reading a listed process: its memory use, command line and modules, around the reading of its threads. */
#include "listing.h"
#include "refusal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_COMMAND_LINE = 64 << 10,
    KIB = 1024
};

/* The main thread may have exited, and has no memory then. */
static pid_t find_live_thread(struct vs_engine *engine, struct vs_process *process, int tasks)
{
    VS_STEP(step, engine->guard, "listing the threads of %d", process->pid);
    VS_EACH (thread, &process->threads) {
        struct vs_stat stat;
        if (!thread->state && !step.banned && vs_stat_read(tasks, thread->tid, &stat))
            vs_record_stat(engine, process, &stat, thread);
        if (thread->state && vs_has_user_stack(thread))
            return thread->tid;
    }
    return 0;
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
    VS_STEP(step, engine->guard, "reading the command line of %d", process->pid);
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

/* Returns the errno value with which the kernel refuses us the process, or 0. */
static int probe_access(struct vs_engine *engine, pid_t pid, int tasks, pid_t tid)
{
    VS_STEP(step, engine->guard, "reading the memory of %d", pid);
    VS_AUTOCLOSE int mem = step.banned ? -EAGAIN : vs_task_open(tasks, tid, "mem");
    /* The files of a thread that is exiting belong to root. */
    struct vs_stat stat;
    bool denied = (mem == -EACCES || mem == -EPERM) && vs_stat_read(tasks, tid, &stat) && !stat.exiting;
    return denied ? -mem : 0;
}

static void open_process(struct vs_engine *engine, struct vs_subject *subject, int tasks, pid_t tid)
{
    struct vs_process *process = subject->process;
    read_memory_use(process, tasks, tid);
    int refusal = probe_access(engine, process->pid, tasks, tid);
    if (refusal) {
        vs_subject_fail(engine, subject, NULL, vs_explain_refusal(process->pid, refusal));
        return;
    }
    if (!read_command_line(engine, process, tasks, tid))
        return;
    struct vs_error *error = vs_space_open(engine->modules, process->pid, tid, &subject->space);
    if (error) {
        vs_debug(engine->guard, "%s", error->message);
        vs_error_free(error);
    }
}

static void record_all_exited(struct vs_thread *threads, size_t count)
{
    for (size_t i = 0; i < count; i++)
        vs_record_exit(&threads[i]);
}

/* A ban that the listing met holds here too. */
static int open_tasks(struct vs_engine *engine, const struct vs_subject *subject)
{
    VS_STEP(step, engine->guard, "listing the threads of %d", subject->process->pid);
    return step.banned ? -EAGAIN : vs_subject_open_tasks(subject);
}

void vs_engine_capture(struct vs_engine *engine, struct vs_subject *subject, enum vs_stop_policy stop)
{
    struct vs_process *process = subject->process;
    VS_AUTOCLOSE int tasks = open_tasks(engine, subject);
    if (tasks == -ENOENT || tasks == -ESRCH)
        record_all_exited(process->threads.items, process->threads.count);
    else if (tasks < 0)
        vs_subject_fail(engine, subject, NULL, vs_explain_refusal(process->pid, -tasks));
    if (tasks < 0)
        return;
    pid_t tid = process->kernel ? 0 : find_live_thread(engine, process, tasks);
    if (tid)
        open_process(engine, subject, tasks, tid);
    vs_read_threads(engine, subject, tasks, process->threads.items, process->threads.count, stop, engine->arena);
    if (subject->space)
        vs_space_list_modules(subject->space, engine->arena, process);
    vs_space_rest(subject->space);
}

void vs_engine_look(struct vs_engine *engine, struct vs_subject *subject, struct vs_thread *threads, size_t count,
                    enum vs_stop_policy stop, struct vs_arena *scratch)
{
    VS_AUTOCLOSE int tasks = open_tasks(engine, subject);
    for (size_t i = 0; i < count; i++)
        threads[i] = vs_thread_blank(threads[i].tid);
    if (tasks >= 0)
        vs_read_threads(engine, subject, tasks, threads, count, stop, scratch);
    else if (tasks == -ENOENT || tasks == -ESRCH)
        record_all_exited(threads, count);
    vs_space_rest(subject->space);
}
