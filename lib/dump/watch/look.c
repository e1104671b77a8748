/* Makes a snapshot from the records that the watched threads keep, and has the ordinary decoder trace its waits. */
#include "look.h"

#include "dump/threads/kernel_state.h"
#include "dump/threads/listing.h"

#include <string.h>

enum {
    /* An engine is replaced once it has doubled, and has grown by this much besides. */
    SPARE_BYTES = 1 << 20,
    SPARE_HANDLES = 32
};

void vs_looker_init(struct vs_looker *looker, const struct vs_run_options *options, struct vs_watchdog *watchdog)
{
    *looker = (struct vs_looker){.options = *options};
    looker->options.source = looker->options.debuginfod = looker->options.kernel_stacks = false;
    looker->options.args = false;
    vs_engine_init(&looker->engine, &looker->options, watchdog, vs_arena_new());
}

static void forget_process(struct vs_watched_process *process)
{
    process->is_opened = false;
    VS_EACH (thread, &process->threads)
        thread->read_at = 0;
}

static void replace_engine(struct vs_looker *looker, struct vs_watched_targets *targets)
{
    struct vs_engine *engine = &looker->engine;
    struct vs_arena *arena = engine->arena;
    engine->handles.count = 0;
    VS_EACH (handle, &looker->handles)
        VS_PUSH(&engine->handles, *handle);
    vs_engine_destroy(engine);
    vs_arena_free(arena);
    vs_engine_init(engine, &looker->options, targets->watchdog, vs_arena_new());
    looker->handles.count = looker->first_size = 0;
    looker->is_spent = false;
    for (struct vs_watched_process *process = targets->processes; process; process = process->hh.next)
        forget_process(process);
}

static void open_process(struct vs_looker *looker, struct vs_watched_process *process)
{
    struct vs_engine *engine = &looker->engine;
    struct vs_selected selected = {.pid = process->pid, .tids = process->wanted};
    process->is_opened = true;
    process->handle = vs_engine_list(engine, &selected, NULL);
    if (!process->handle)
        return;
    VS_PUSH(&looker->handles, process->handle);
    process->handle->process->threads.count = 0;
    vs_engine_capture(engine, &process->handle, 1, VS_STOP_NEVER);
    process->as_opened = *process->handle->process;
    if (process->as_opened.error)
        process->handle = NULL;
}

/* A thread that ran and is back at the same instruction, depth and arguments is taken to have the same stack.
 * An interpreter's frames lie elsewhere, and are read again. */
static bool has_current_record(const struct vs_watched_process *process, const struct vs_watched_thread *thread)
{
    const struct vs_thread *record = &thread->record;
    const struct vs_sleep_point *point = &thread->point;
    if (!thread->read_at || point->running != (record->state == 'R'))
        return false;
    if (thread->ran_at <= thread->read_at || point->running)
        return true;
    return !process->handle->runtime && record->frames.count && record->frames.items->pc == point->pc &&
           record->frames.items->sp == point->sp && memcmp(record->syscall.args, point->args, sizeof point->args) == 0;
}

static bool has_moved(const struct vs_watched_process *process)
{
    VS_EACH (thread, &process->threads)
        if (!has_current_record(process, thread))
            return true;
    return false;
}

/* A server may write what it is doing over its arguments. A process that has since run another program, or loaded a
 * library that may be a runtime, has to be opened anew. The size of its code tells. */
static void renew_process(struct vs_engine *engine, struct vs_watched_process *process)
{
    vs_process_handle_renew(engine, process->handle);
    const struct vs_process *now = process->handle->process;
    const struct vs_memory_use *then = &process->as_opened.memory;
    process->as_opened.cmdline = now->cmdline;
    if (now->memory.exe != then->exe || (now->memory.lib != then->lib && !process->handle->runtime))
        forget_process(process);
}

/* It waits for nothing, and a sample of its stack would cost more than all else in a look. */
static void record_running(struct vs_engine *engine, const struct vs_watched_process *process,
                           struct vs_watched_thread *thread)
{
    VS_PROCESS_STEP(step, engine->watchdog, "reading the threads", process->pid);
    VS_AUTOCLOSE int tasks = step.banned ? -1 : vs_proc_open_tasks(process->pid);
    struct vs_stat stat;
    thread->record = vs_thread_blank(thread->tid);
    if (vs_stat_read(tasks, thread->tid, &stat))
        vs_record_stat(engine, &process->as_opened, &stat, &thread->record);
    thread->record.state = 'R';
    thread->read_at = vs_now();
}

static void renew_records(struct vs_engine *engine, struct vs_watched_process *process)
{
    VS_VEC(struct vs_watched_thread *) moved = {0};
    VS_VEC(struct vs_thread) records = {0};
    VS_EACH (thread, &process->threads) {
        thread->looked_sp = thread->point.sp;
        if (has_current_record(process, thread))
            continue;
        if (thread->point.running) {
            record_running(engine, process, thread);
        } else {
            VS_PUSH(&moved, thread);
            VS_PUSH(&records, vs_thread_blank(thread->tid));
        }
    }
    if (moved.count)
        vs_engine_look_in_series(engine, process->handle, records.items, records.count,
                                 &(struct vs_look_series){.stop = VS_STOP_NEVER}, engine->arena);
    for (size_t i = 0; i < moved.count; i++) {
        moved.items[i]->record = records.items[i];
        moved.items[i]->read_at = vs_now();
    }
    free(moved.items);
    free(records.items);
}

static struct vs_thread record_as_of(const struct vs_watched_thread *thread, int64_t polled_at)
{
    struct vs_thread record = thread->record;
    bool ran = thread->ran_at > thread->read_at;
    int64_t since_ms = VS_MAX(polled_at - (ran ? thread->ran_at : thread->read_at), 0) / VS_MS;
    record.last_ran_is_lower_bound |= ran || record.last_ran_ms == VS_UNKNOWN;
    record.last_ran_ms = record.state == 'R' ? 0 : since_ms + (ran ? 0 : VS_MAX(record.last_ran_ms, 0));
    return record;
}

/* Tracing the waits changes the process and its threads, so each look starts from copies. */
static void add_to_snapshot(struct vs_engine *engine, const struct vs_watched_process *watched, int64_t polled_at)
{
    const char *states = engine->options->states;
    struct vs_process *process = watched->handle->process;
    *process = watched->as_opened;
    process->threads = (__typeof__(process->threads)){0};
    if (!watched->wanted.count)
        process->thread_count = (int)watched->threads.count;
    VS_RESERVE(engine->arena, &process->threads, watched->threads.count);
    VS_EACH (thread, &watched->threads)
        if (!states || (thread->record.state && strchr(states, thread->record.state)))
            VS_APPEND(engine->arena, &process->threads, record_as_of(thread, polled_at));
    VS_APPEND(engine->arena, &engine->snapshot->processes, process);
    VS_PUSH(&engine->handles, watched->handle);
}

static void read_targets(struct vs_looker *looker, struct vs_watched_targets *targets)
{
    struct vs_engine *engine = &looker->engine;
    int64_t polled_at = vs_now();
    for (struct vs_watched_process *process = targets->processes; process; process = process->hh.next) {
        if (process->is_opened && process->handle && has_moved(process))
            renew_process(engine, process);
        if (!process->is_opened)
            open_process(looker, process);
        if (process->handle)
            renew_records(engine, process);
    }
    vs_symbolizer_name(engine->symbolizer);
    engine->snapshot = vs_snapshot_new(engine->arena);
    engine->handles.count = 0;
    for (struct vs_watched_process *process = targets->processes; process; process = process->hh.next)
        if (process->handle)
            add_to_snapshot(engine, process, polled_at);
}

/* Finding the other end of a pipe or socket takes a search of every process. So its wait stays in a thread's record,
 * and is not decoded again, until the thread runs. */
static void keep_stream_waits(struct vs_watched_process *watched)
{
    struct vs_watched_thread *thread = watched->threads.items, *end = thread + watched->threads.count;
    VS_EACH (traced, &watched->handle->process->threads) {
        while (thread < end && thread->tid != traced->tid)
            thread++;
        const struct vs_wait *wait = traced->wait;
        if (thread < end && wait && vs_wait_kinds[wait->kind].is_stream && wait->owners.count)
            thread->record.wait = traced->wait;
    }
}

struct vs_engine *vs_look(struct vs_looker *looker, struct vs_watched_targets *targets)
{
    struct vs_engine *engine = &looker->engine;
    if (looker->is_spent)
        replace_engine(looker, targets);
    read_targets(looker, targets);
    size_t target_count = engine->handles.count;
    vs_engine_trace_waits(engine);
    for (struct vs_watched_process *process = targets->processes; process; process = process->hh.next)
        if (process->handle)
            keep_stream_waits(process);
    for (size_t outsider = target_count; outsider < engine->handles.count; outsider++)
        VS_PUSH(&looker->handles, engine->handles.items[outsider]);
    size_t size = vs_arena_used(engine->arena);
    looker->first_size = looker->first_size ?: size;
    looker->is_spent = size > 2 * looker->first_size + SPARE_BYTES ||
                       looker->handles.count > 2 * engine->handles.count + SPARE_HANDLES;
    return engine;
}

bool vs_look_found_targets(const struct vs_looker *looker)
{
    return looker->engine.handles.count;
}
