/* A dump's order of steps. Each leaves the snapshot whole, so that a deadline costs only those after it. */
#include "vstack/dump/dump.h"
#include "attempts.h"
#include "dump/threads/kernel_state.h"
#include "dump/watch/watch.h"
#include "saved.h"
#include "vstack/dump/engine.h"
#include "vstack/run/supervise.h"
#include "vstack/target/target.h"
#include "vstack/wait/wait.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define TIME_TO_FINISH (500 * VS_MS)
#define TIME_TO_FINISH_WATCH (700 * VS_MS) /* the whole dump is still to come */
#define SHORTEST_REPORT (20 * VS_MS)
#define LATEST_REPORT (600 * VS_MS) /* after the deadline */

enum {
    STEP_SHARE = 2,   /* of the timeout, which no one step may use up */
    REPORT_SHARE = 2, /* of the timeout, which a large report may have */
    /* What a frame costs in the dearest format, with room to spare. */
    NS_PER_FRAME = 600,
    BYTES_PER_DISTINCT_FRAME = 104 + sizeof(struct vs_frame)
};

enum stage {
    STAGE_STACKS,
    STAGE_VERDICT,
    STAGE_SOURCE,
    STAGE_ARGS,
    STAGES
};

static void fail_to_read(struct vs_engine *engine, const char *path, struct vs_error *error)
{
    vs_notice_add_unreadable(engine->arena, &engine->snapshot->notices, path, error);
    engine->snapshot->partial = true;
}

enum file_kind {
    CORE,
    SAVED,
    UNREADABLE
};

/* Leaves the file open in `input`. */
static enum file_kind open_file(struct vs_engine *engine, const char *path, struct vs_core_input *input,
                                struct vs_result *result)
{
    VS_STEP(step, engine->watchdog, "reading %s", path);
    if (step.banned) {
        engine->snapshot->partial = true;
        return UNREADABLE;
    }
    /* A pipe or a slow disk may take all the time that there is. */
    vs_step_may_wait(&step);
    int fd = input->fd = vs_input_open(path);
    uint8_t magic[VS_CORE_MAGIC_SIZE];
    input->format = vs_core_format_of((struct vs_bytes){magic, vs_input_peek(fd, magic, sizeof magic)});
    if (fd < 0)
        fail_to_read(engine, path, vs_saved_open_failure(path, -fd));
    else if (input->format != VS_CORE_NONE)
        return CORE;
    else if (engine->options->targets.count > 1)
        fail_to_read(engine, path, vs_error_new("it is no core file"));
    else if (vs_run_read_saved(engine->options, engine->watchdog, fd, path, result))
        return SAVED;
    else
        engine->snapshot->partial = true;
    return UNREADABLE;
}

/* Returns false if the one target was a saved report, which is then all of the result. */
static bool read_files(struct vs_engine *engine, struct vs_result *result)
{
    VS_EACH (target, &engine->options->targets) {
        if (target->drained)
            vs_engine_fail(engine, vs_error_hint(vs_error_new("cannot read %s again: it is a pipe", target->text),
                                                 "save the core to a file first"));
        if (target->kind != VS_TARGET_FILE || target->drained)
            continue;
        struct vs_core_input input = {.fd = -1};
        enum file_kind kind = open_file(engine, target->text, &input, result);
        if (kind == CORE)
            vs_engine_read_core(engine, target, input);
        vs_close_at(&input.fd);
        if (kind == SAVED)
            return false;
    }
    return true;
}

static void note_memory_shortage(struct vs_snapshot *snapshot)
{
    VS_EACH (process, &snapshot->processes)
        VS_EACH (thread, &(*process)->threads)
            if (thread->note == vs_not_reached)
                thread->note = "not read: memory ran short first";
}

static void say_why_cut_short(struct vs_engine *engine)
{
    if (vs_watchdog_interrupted(engine->watchdog))
        vs_engine_fail(engine, vs_error_new("interrupted before every thread was read"));
    else if (vs_watchdog_low_on_memory(engine->watchdog))
        note_memory_shortage(engine->snapshot); /* the supervisor adds the notice */
    else
        vs_engine_fail(
            engine, vs_error_hint(vs_error_new("the deadline came before every thread was read"), VS_MORE_TIME_HINT));
}

static bool misses_threads(const struct vs_snapshot *snapshot)
{
    VS_EACH (process, &snapshot->processes)
        VS_EACH (thread, &(*process)->threads)
            if (vs_thread_lacks_stack(*process, thread))
                return true;
    return false;
}

/* Returns false if it was cut short. */
static bool capture_processes(struct vs_engine *engine, struct vs_watch *watch)
{
    struct vs_selection selection;
    if (watch)
        vs_watch_select(watch, engine, &selection);
    else
        vs_select(engine->options, engine->watchdog, engine->arena, &engine->snapshot->notices, &selection);
    engine->snapshot->partial |= selection.failed;
    size_t first = engine->handles.count;
    size_t listed = 0;
    while (listed < selection.processes.count && !(listed && vs_watchdog_low_on_memory(engine->watchdog)))
        vs_engine_list(engine, &selection.processes.items[listed++], engine->options->states);
    size_t unlisted = selection.processes.count - listed;
    if (unlisted)
        vs_engine_fail(engine, vs_error_new("%zu of %zu processes are left out", unlisted, selection.processes.count));
    vs_selection_free(&selection);
    size_t stacks = 0;
    VS_EACH (process, &engine->snapshot->processes)
        stacks += (*process)->threads.count;
    vs_symbolizer_expect(engine->symbolizer, stacks);
    if (first < engine->handles.count)
        vs_engine_capture(engine, engine->handles.items + first, engine->handles.count - first, engine->options->stop);
    bool cut_short = misses_threads(engine->snapshot) && vs_engine_must_finish(engine);
    if (cut_short)
        say_why_cut_short(engine);
    return !cut_short && !unlisted;
}

/* A lock is told from other futexes by the code that waits for it, and the names of its callers. */
static bool may_hide_a_lock(struct vs_address_space *space, const struct vs_thread *thread, bool gave_up)
{
    if (!space || !thread->wait || thread->wait->kind != VS_WAIT_FUTEX || !thread->frames.count)
        return false;
    const struct vs_frame *top = thread->frames.items;
    const struct vs_loaded_module *loaded = vs_space_module(space, top->pc);
    return (loaded && !loaded->module) || (gave_up && (!thread->complete || !top->location->function));
}

static bool may_hide_locks(const struct vs_engine *engine, bool gave_up)
{
    VS_EACH (handle, &engine->handles)
        VS_EACH (thread, &(*handle)->process->threads)
            if (!(*handle)->process->outsider && may_hide_a_lock((*handle)->space, thread, gave_up))
                return true;
    return false;
}

/* The snapshot stays inconclusive unless all the evidence was read. Returns false if that was for want of time. */
static bool reach_verdict(struct vs_engine *engine, bool has_stacks)
{
    uint64_t omissions = vs_watchdog_omissions(engine->watchdog);
    vs_engine_trace_waits(engine);
    bool whole = has_stacks && vs_watchdog_omissions(engine->watchdog) == omissions &&
                 !(omissions && misses_threads(engine->snapshot)) && !may_hide_locks(engine, omissions);
    VS_PUBLISH();
    engine->snapshot->inconclusive = !whole;
    return whole || !vs_engine_must_finish(engine);
}

/* For the hint of --tree. Whoever names many targets has chosen them. */
static void look_for_children(struct vs_engine *engine)
{
    enum {
        FEW_TARGETS = 8
    };
    size_t targets = 0;
    VS_EACH (handle, &engine->handles)
        targets += !(*handle)->process->outsider;
    if (engine->options->tree || engine->options->states || targets > FEW_TARGETS)
        return;
    VS_EACH (handle, &engine->handles) {
        struct vs_process *process = (*handle)->process;
        if (process->outsider || process->narrowed || !(*handle)->space || !vs_space_is_live((*handle)->space))
            continue;
        VS_STEP(step, engine->watchdog, "listing the children of %d", process->pid);
        process->has_other_children = !step.banned && vs_has_other_children(engine->snapshot, process->pid);
    }
}

static void end_stage(struct vs_result *result, enum stage stage, bool whole)
{
    if (whole && result->stages_done == stage)
        result->stages_done++;
}

static void start_engine(struct vs_engine *engine, const struct vs_run_options *options, struct vs_watchdog *watchdog,
                         struct vs_result *result)
{
    vs_engine_init(engine, options, watchdog, result->arena);
    engine->ignores_interrupt = options->watch && vs_watchdog_interrupted(watchdog);
    if (engine->ignores_interrupt)
        engine->capture_until = VS_MIN(engine->capture_until, vs_now() + TIME_TO_FINISH_WATCH / 2);
    engine->snapshot->inconclusive = true;
    VS_PUBLISH();
    result->snapshot = engine->snapshot;
}

/* Has the callers in the processes from the `first` on searched for tail calls. */
static void add_stacks(struct vs_engine *engine, size_t first)
{
    if (!engine->options->source)
        return;
    for (size_t i = first; i < engine->handles.count && !vs_engine_must_finish(engine); i++) {
        const struct vs_process_handle *handle = engine->handles.items[i];
        if (handle->space && !handle->memory_locked)
            vs_symbolizer_add_stacks(engine->symbolizer, handle->space, handle->process);
    }
}

/* All steps but the source. `watch` may be NULL. Returns whether the dump shows a finding of --until. */
static bool dump_targets(struct vs_engine *engine, struct vs_watch *watch, struct vs_result *result)
{
    result->was_saved = !read_files(engine, result);
    if (result->was_saved) {
        result->stages_done = STAGES;
        return false;
    }
    bool has_stacks = capture_processes(engine, watch);
    vs_debug(engine->watchdog, "captured");
    if (watch)
        vs_watch_describe_threads(watch, engine->snapshot);
    size_t targets = engine->handles.count;
    add_stacks(engine, 0);
    vs_symbolizer_name(engine->symbolizer);
    end_stage(result, STAGE_STACKS, has_stacks);
    vs_debug(engine->watchdog, "named");
    end_stage(result, STAGE_VERDICT, reach_verdict(engine, has_stacks));
    vs_debug(engine->watchdog, "traced the waits");
    add_stacks(engine, targets);
    look_for_children(engine);
    return watch && vs_watch_conclude(watch, engine->snapshot);
}

/* A stall may end before the dump reaches it. That dump is dropped, and the watch goes on. */
static void watch_and_dump(struct vs_engine *engine, const struct vs_job *job, struct vs_watchdog *watchdog,
                           struct vs_result *result)
{
    const struct vs_run_options *options = job->context;
    struct vs_watch *watch = vs_watch_new(options, watchdog, job->deadline - options->timeout - options->watch);
    for (size_t unused = vs_arena_used(result->arena);; vs_arena_rewind(result->arena, unused)) {
        bool caught = vs_watch_wait(watch);
        vs_debug(watchdog, caught ? "a finding has stood" : "watched to the end");
        start_engine(engine, options, watchdog, result);
        if (dump_targets(engine, watch, result) || !caught || vs_engine_must_finish(engine))
            return;
        vs_watch_resume(watch, engine->snapshot);
        result->snapshot = NULL;
        result->stages_done = 0;
        vs_engine_destroy(engine);
    }
}

/* The engine is never destroyed: the worker's exit does that sooner. */
static void work(const struct vs_job *job, struct vs_watchdog *watchdog, struct vs_result *result)
{
    const struct vs_run_options *options = job->context;
    struct vs_engine *engine = vs_calloc(1, sizeof *engine);
    if (options->watch) {
        watch_and_dump(engine, job, watchdog, result);
    } else {
        start_engine(engine, options, watchdog, result);
        dump_targets(engine, NULL, result);
    }
    if (result->was_saved)
        return;
    if (options->source && !vs_watchdog_interrupted(watchdog))
        vs_symbolizer_add_source(engine->symbolizer);
    vs_symbolizer_report(engine->symbolizer, &engine->snapshot->notices);
    end_stage(result, STAGE_SOURCE, true);
    if (options->args)
        vs_engine_read_args(engine);
    end_stage(result, STAGE_ARGS, true);
    vs_debug(watchdog, "done");
}

/* Inlined calls can multiply the frames, and are the first thing to go if the report has no room or time for them. */
static void expand_inlined(struct vs_result *result, size_t depth, int64_t deadline)
{
    int64_t size = (int64_t)vs_arena_used(result->arena);
    int64_t memory = result->memory_left - size, time = deadline + LATEST_REPORT - vs_now();
    struct vs_frame_limits limits = {VS_MAX(time, SHORTEST_REPORT) / NS_PER_FRAME,
                                     VS_MAX(memory, 0) / BYTES_PER_DISTINCT_FRAME};
    if (!vs_snapshot_expand_inlined(result->snapshot, depth, limits))
        vs_notice_add(result->arena, &result->notices,
                      "inlined calls are left out: there is not the memory or the time to print so many frames",
                      "dump fewer threads, raise --timeout, or run vstack outside the memory cgroup of the target");
}

static struct vs_result *supervise_dump(const struct vs_run_options *options)
{
    struct vs_job job = {
        .work = work,
        .is_worse = vs_dump_is_worse,
        .context = (void *)options,
        .deadline = vs_now() + options->timeout + options->watch,
        .postponement = vs_saved_postponement(options),
        .step_limit = options->timeout / STEP_SHARE,
        .report_limit = options->timeout / REPORT_SHARE,
        .time_to_finish = options->watch ? TIME_TO_FINISH_WATCH : TIME_TO_FINISH,
        .debug = options->debug,
    };
    VS_EACH (target, &options->targets) {
        bool is_path = target->kind == VS_TARGET_FILE || target->kind == VS_TARGET_PIDFILE;
        if (is_path && vs_input_descriptor(target->text) >= 0)
            VS_PUSH(&job.kept, vs_input_descriptor(target->text));
    }
    enum vs_job_end end;
    struct vs_result *result = vs_supervise(&job, &end);
    free(job.kept.items);
    if (result->snapshot && !result->was_saved) {
        result->snapshot->partial |= end != VS_JOB_DONE || result->snapshot->inconclusive;
        expand_inlined(result, options->depth, job.deadline);
    }
    return result;
}

/* The workers share the targets, so that one that starts afresh knows what the last read from a pidfile. */
struct vs_result *vs_run_dump(const struct vs_run_options *options)
{
    size_t size = options->targets.count * sizeof *options->targets.items;
    void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return supervise_dump(options);
    struct vs_run_options sharing = *options;
    sharing.targets.items = memcpy(shared, options->targets.items, size);
    struct vs_result *result = supervise_dump(&sharing);
    munmap(shared, size);
    return result;
}
