/* The engine's life, and what its stages share. */
#include "dump/threads/kernel_state.h"
#include "vstack/proc/cpu_clocks.h"

#include <stdlib.h>

enum {
    NAMING_SHARE = 5, /* of the timeout */
    COPIES_SHARE = 4  /* of the memory left */
};

void vs_engine_init(struct vs_engine *engine, const struct vs_run_options *options, struct vs_watchdog *watchdog,
                    struct vs_arena *arena)
{
    *engine = (struct vs_engine){
        .options = options,
        .watchdog = watchdog,
        .arena = arena,
        .snapshot = vs_snapshot_new(arena),
        .modules = vs_modules_new(watchdog),
        .unwinder = vs_unwinder_new(watchdog),
        .syscall_names = vs_syscall_names_new(arena),
        .kernel_names = vs_kernel_names_new(),
        .cpu_clocks = vs_cpu_clocks_new(),
        .capture_until = vs_watchdog_deadline(watchdog) - options->timeout / NAMING_SHARE,
    };
    struct vs_symbol_options naming = {options->debug_dirs, options->debuginfod, options->source};
    engine->symbolizer = vs_symbolizer_new(arena, watchdog, engine->modules, &naming);
    engine->stack_builder = (struct vs_stack_builder){.unwinder = engine->unwinder, .symbolizer = engine->symbolizer};
    vs_stamp(arena, &engine->snapshot->time, &engine->snapshot->host);
}

void vs_engine_destroy(struct vs_engine *engine)
{
    vs_stack_builder_destroy(&engine->stack_builder);
    vs_symbolizer_free(engine->symbolizer);
    vs_unwinder_free(engine->unwinder);
    VS_EACH (handle, &engine->handles)
        vs_space_free((*handle)->space);
    free(engine->handles.items);
    vs_modules_free(engine->modules);
    vs_kernel_names_free(engine->kernel_names);
    vs_cpu_clocks_free(engine->cpu_clocks);
}

bool vs_engine_must_finish(const struct vs_engine *engine)
{
    int64_t until = vs_watchdog_deadline(engine->watchdog) - engine->options->timeout / NAMING_SHARE;
    return vs_watchdog_interrupted(engine->watchdog) || vs_watchdog_low_on_memory(engine->watchdog) ||
           vs_now() >= VS_MIN(until, engine->capture_until);
}

size_t vs_engine_copies_at_once(const struct vs_engine *engine, size_t size)
{
    int64_t room = vs_watchdog_memory_left(engine->watchdog) / COPIES_SHARE;
    return room > (int64_t)size ? (size_t)room / size : 1;
}

bool vs_engine_sleep_until(const struct vs_engine *engine, int64_t instant)
{
    VS_STEP(step, engine->watchdog, "letting time pass");
    vs_step_may_wait(&step);
    for (int64_t left; !vs_watchdog_interrupted(engine->watchdog) && (left = instant - vs_now()) > 0;)
        vs_sleep(VS_MIN(left, 50 * VS_MS));
    return !vs_watchdog_interrupted(engine->watchdog);
}
