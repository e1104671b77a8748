/* Setting up the engine with its sources of threads, and what its stages share. */
#include "vstack/dump/engine.h"
#include "dump/threads/sources.h"
#include "dump/values/kept_stacks.h"
#include "vstack/proc/cpu_clocks.h"
#include "vstack/wait/wait.h"

#include <stdlib.h>

enum {
    NAMING_SHARE = 5 /* of the timeout */
};

static const struct vs_sources system_sources = {
    .procfs = {.read_one = vs_read_sleeper},
    .perf = {.read_all = vs_read_samples, .step = "sampling running threads", .if_banned = VS_READ_UNSAMPLED},
    .ptrace = {.read_all = vs_read_stopped, .step = "stopping threads", .if_banned = VS_READ_REFUSED},
    .core = {.read_one = vs_read_core_thread},
    .iterator = {vs_task_programs_load,
                 vs_task_pass_new,
                 vs_task_pass_next,
                 {.read_one = vs_read_iterated},
                 vs_task_pass_confirm,
                 vs_task_pass_free,
                 vs_task_programs_free},
    .open_tasks = vs_proc_open_tasks,
    .stat = vs_stat_read,
    .sleep_point = vs_sleep_point_read,
    .counters = vs_run_counters_read,
    .kernel_state = vs_read_kernel_state,
    .run_stats = vs_run_stats_read,
    .may_have_socket = vs_may_have_socket,
    .tracer = vs_tracer_of,
    .catches_signals = vs_catches_signals,
};

static struct vs_bytes read_debug_frame(void *symbolizer, struct vs_address_space *space,
                                        const struct vs_loaded_module *loaded)
{
    return vs_symbolizer_debug_frame(symbolizer, space, loaded);
}

void vs_engine_init(struct vs_engine *engine, const struct vs_run_options *options, struct vs_watchdog *watchdog,
                    struct vs_arena *arena)
{
    *engine = (struct vs_engine){
        .options = options,
        .sources = &system_sources,
        .watchdog = watchdog,
        .arena = arena,
        .snapshot = vs_snapshot_new(arena),
        .modules = vs_modules_new(watchdog),
        .unwinder = vs_unwinder_new(watchdog),
        .syscall_names = vs_syscall_names_new(arena),
        .cpu_clocks = vs_cpu_clocks_new(),
        .may_iterate = options->capture != VS_CAPTURE_BY_PROC,
        .capture_until = vs_watchdog_deadline(watchdog) - options->timeout / NAMING_SHARE,
    };
    struct vs_symbol_options naming = {options->debug_dirs, options->debuginfod, options->source, options->native};
    engine->symbolizer = vs_symbolizer_new(arena, watchdog, engine->modules, &naming);
    vs_unwinder_set_debug_frames(engine->unwinder,
                                 (struct vs_debug_frame_source){read_debug_frame, engine->symbolizer});
    engine->stack_builder = (struct vs_stack_builder){.unwinder = engine->unwinder, .symbolizer = engine->symbolizer};
    vs_stamp(arena, &engine->snapshot->time, &engine->snapshot->host);
}

void vs_engine_destroy(struct vs_engine *engine)
{
    vs_drop_kept_stacks(engine);
    vs_stack_builder_destroy(&engine->stack_builder);
    vs_symbolizer_free(engine->symbolizer);
    vs_unwinder_free(engine->unwinder);
    VS_EACH (handle, &engine->handles) {
        vs_runtime_free((*handle)->runtime);
        vs_space_free((*handle)->space);
    }
    free(engine->handles.items);
    vs_modules_free(engine->modules);
    vs_index_free(&engine->kernel_names.line_numbers);
    vs_index_free(&engine->kernel_names.name_numbers);
    free(engine->kernel_names.locations.items);
    free(engine->kernel_names.names.items);
    vs_cpu_clocks_free(engine->cpu_clocks);
    if (engine->task_programs)
        engine->sources->iterator.unload(engine->task_programs);
}

struct vs_runtime_instance *vs_engine_detect_runtime(const struct vs_engine *engine, struct vs_address_space *space,
                                                     vs_notices *notices)
{
    if (!space || engine->options->native || !vs_space_arch(space))
        return NULL;
    return vs_runtime_detect(&(struct vs_runtime_context){space, engine->symbolizer, engine->unwinder, engine->watchdog,
                                                          engine->arena, notices, engine->options->depth});
}

bool vs_engine_must_finish(const struct vs_engine *engine)
{
    int64_t until = vs_watchdog_deadline(engine->watchdog) - engine->options->timeout / NAMING_SHARE;
    bool interrupted = vs_watchdog_interrupted(engine->watchdog) && !engine->ignores_interrupt;
    return interrupted || vs_watchdog_low_on_memory(engine->watchdog) ||
           vs_now() >= VS_MIN(until, engine->capture_until);
}

void vs_engine_fail(struct vs_engine *engine, struct vs_error *error)
{
    vs_notice_add_error(engine->arena, &engine->snapshot->notices, error);
    engine->snapshot->partial = true;
}

bool vs_engine_sleep_until(const struct vs_engine *engine, int64_t instant)
{
    VS_STEP(step, engine->watchdog, "letting time pass");
    vs_step_may_wait(&step);
    for (int64_t left; !vs_watchdog_interrupted(engine->watchdog) && (left = instant - vs_now()) > 0;)
        vs_sleep(VS_MIN(left, 50 * VS_MS));
    return !vs_watchdog_interrupted(engine->watchdog);
}
