/* Capturing listed processes: opening them, reading their threads, and listing their modules. */
#include "capture_rounds.h"
#include "mmap_lock_probe.h"
#include "vstack/target/target.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>

enum {
    MOST_TOGETHER = 128, /* processes */
    WORTH_SHARING = 4,
    DESCRIPTORS_EACH = 6,
    DESCRIPTORS_SPARE = 32
};

static void open_one(void *context, size_t index)
{
    struct vs_capture_rounds *rounds = context;
    struct vs_process_capture *captured = &rounds->processes[index];
    captured->open_error = vs_process_handle_open(rounds->engine, captured->handle, &captured->live.tasks);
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
