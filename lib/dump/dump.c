/* A dump's order of steps. Each leaves the snapshot whole, so that a deadline costs only those after it. */
#include "vstack/dump.h"
#include "saved.h"
#include "vstack/engine.h"
#include "vstack/supervise.h"
#include "vstack/target.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WIND_UP (500 * VS_MS)

enum {
    STEP_SHARE = 2 /* of the timeout, which no one step may use up */
};

static void fail(struct vs_engine *engine, struct vs_error *error)
{
    vs_notice_add_error(engine->arena, &engine->snapshot->notices, error);
    engine->snapshot->partial = true;
}

static void fail_to_open(struct vs_engine *engine, const char *path, int code)
{
    struct vs_error *error = vs_error_errno(code, "cannot read %s", path);
    if (code == ENOENT && !strpbrk(path, "/."))
        vs_error_hint(error, "a target is a PID, a core or a saved report; for a process's name, use --name");
    fail(engine, error);
}

enum file_kind {
    CORE,
    SAVED,
    UNREADABLE
};

static enum file_kind open_file(struct vs_engine *engine, const char *path, struct vs_result *result)
{
    VS_STEP(step, engine->guard, "reading %s", path);
    if (step.banned) {
        engine->snapshot->partial = true;
        return UNREADABLE;
    }
    /* A pipe or a slow disk may take all the time that there is. */
    vs_step_may_wait(&step);
    VS_AUTOCLOSE int fd = vs_input_open(path);
    char magic[SELFMAG];
    if (fd < 0)
        fail_to_open(engine, path, -fd);
    else if (pread(fd, magic, sizeof magic, 0) == sizeof magic && memcmp(magic, ELFMAG, SELFMAG) == 0)
        return CORE;
    else if (engine->options->targets.count > 1)
        fail(engine, vs_error_hint(vs_error_new("cannot read %s: it is no core file", path),
                                   "a saved report is shown by itself, with no other target"));
    else if (vs_run_read_saved(fd, path, result))
        return SAVED;
    else
        engine->snapshot->partial = true;
    return UNREADABLE;
}

/* Returns false if the one target was a saved report, which is then all of the result. */
static bool read_files(struct vs_engine *engine, struct vs_result *result)
{
    VS_EACH (target, &engine->options->targets) {
        enum file_kind kind = target->kind == VS_TARGET_FILE ? open_file(engine, target->text, result) : UNREADABLE;
        if (kind == SAVED)
            return false;
        if (kind == CORE)
            vs_engine_read_core(engine, target->text);
    }
    return true;
}

static void say_why_cut_short(struct vs_engine *engine)
{
    if (vs_guard_interrupted(engine->guard))
        fail(engine, vs_error_new("interrupted before every thread was read"));
    else
        fail(engine, vs_error_hint(vs_error_new("the deadline came before every thread was read"), VS_MORE_TIME_HINT));
}

static bool misses_threads(const struct vs_snapshot *snapshot)
{
    VS_EACH (process, &snapshot->processes)
        VS_EACH (thread, &(*process)->threads)
            if (vs_thread_lacks_stack(*process, thread))
                return true;
    return false;
}

static void capture_processes(struct vs_engine *engine)
{
    struct vs_selection selection;
    vs_select(engine->options, engine->guard, engine->arena, &engine->snapshot->notices, &selection);
    engine->snapshot->partial |= selection.failed;
    size_t first = engine->subjects.count;
    VS_EACH (selected, &selection.processes)
        vs_engine_list(engine, selected, engine->options->states);
    vs_selection_free(&selection);
    size_t stacks = 0;
    VS_EACH (process, &engine->snapshot->processes)
        stacks += (*process)->threads.count;
    vs_symbolizer_expect(engine->symbolizer, stacks);
    if (first < engine->subjects.count)
        vs_engine_capture(engine, engine->subjects.items + first, engine->subjects.count - first,
                          engine->options->stop);
    if (vs_engine_must_wind_up(engine) && misses_threads(engine->snapshot))
        say_why_cut_short(engine);
}

/* The engine is never destroyed: the worker's exit does that sooner. */
static void work(const struct vs_job *job, struct vs_guard *guard, struct vs_result *result)
{
    const struct vs_run_options *options = job->context;
    struct vs_engine *engine = vs_calloc(1, sizeof *engine);
    vs_engine_init(engine, options, guard, result->arena);
    VS_PUBLISH();
    result->snapshot = engine->snapshot;
    result->was_saved = !read_files(engine, result);
    if (result->was_saved)
        return;
    capture_processes(engine);
    vs_debug(guard, "captured");
    vs_symbolizer_name(engine->symbolizer);
    vs_debug(guard, "named");
    vs_engine_trace_waits(engine);
    vs_debug(guard, "traced the waits");
    /* Only now, so that owners are of the same moment as the stacks, and those outside the targets are watched too. */
    if (options->watch)
        vs_engine_watch(engine);
    if (options->source && !vs_guard_interrupted(guard))
        vs_symbolizer_add_source(engine->symbolizer);
    vs_symbolizer_report(engine->symbolizer, &engine->snapshot->notices);
    vs_debug(guard, "done");
}

static struct vs_result *supervise_dump(const struct vs_run_options *options)
{
    struct vs_job job = {
        .work = work,
        .context = (void *)options,
        .deadline = vs_now() + options->timeout + options->watch,
        .step_limit = options->timeout / STEP_SHARE,
        .wind_up = WIND_UP,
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
        result->snapshot->partial |= end != VS_JOB_DONE;
        vs_snapshot_unfold(result->snapshot, options->depth);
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
