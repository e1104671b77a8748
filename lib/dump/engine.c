/* The engine's life, and what its stages share. */
#include "dump/threads/kernel_state.h"
#include "vstack/proc/cpu_clocks.h"

#include <stdlib.h>

enum {
    NAMING_SHARE = 5, /* of the timeout */
    COPIES_SHARE = 4  /* of the memory left */
};

void vs_engine_init(struct vs_engine *engine, const struct vs_run_options *options, struct vs_guard *guard,
                    struct vs_arena *arena)
{
    *engine = (struct vs_engine){
        .options = options,
        .guard = guard,
        .arena = arena,
        .snapshot = vs_snapshot_new(arena),
        .modules = vs_modules_new(guard),
        .unwinder = vs_unwinder_new(guard),
        .syscall_names = vs_syscall_names_new(arena),
        .kernel_names = vs_kernel_names_new(),
        .cpu_clocks = vs_cpu_clocks_new(),
        .capture_until = vs_guard_deadline(guard) - options->timeout / NAMING_SHARE,
    };
    struct vs_symbol_options naming = {options->debug_dirs, options->debuginfod, options->source};
    engine->symbolizer = vs_symbolizer_new(arena, guard, engine->modules, &naming);
    vs_stamp(arena, &engine->snapshot->time, &engine->snapshot->host);
}

void vs_engine_destroy(struct vs_engine *engine)
{
    vs_symbolizer_free(engine->symbolizer);
    vs_unwinder_free(engine->unwinder);
    VS_EACH (subject, &engine->subjects)
        vs_space_free((*subject)->space);
    free(engine->subjects.items);
    vs_modules_free(engine->modules);
    vs_kernel_names_free(engine->kernel_names);
    vs_cpu_clocks_free(engine->cpu_clocks);
}

bool vs_engine_must_wind_up(const struct vs_engine *engine)
{
    int64_t until = vs_guard_deadline(engine->guard) - engine->options->timeout / NAMING_SHARE;
    return vs_guard_interrupted(engine->guard) || vs_guard_low_on_memory(engine->guard) ||
           vs_now() >= VS_MIN(until, engine->capture_until);
}

size_t vs_engine_copies_at_once(const struct vs_engine *engine, size_t size)
{
    int64_t room = vs_guard_memory_left(engine->guard) / COPIES_SHARE;
    return room > (int64_t)size ? (size_t)room / size : 1;
}

bool vs_engine_sleep_until(const struct vs_engine *engine, int64_t instant)
{
    VS_STEP(step, engine->guard, "letting time pass");
    vs_step_may_wait(&step);
    for (int64_t left; !vs_guard_interrupted(engine->guard) && (left = instant - vs_now()) > 0;)
        vs_sleep(VS_MIN(left, 50 * VS_MS));
    return !vs_guard_interrupted(engine->guard);
}

static void place_frames(struct vs_engine *engine, struct vs_space *space, const struct vs_walk *walk,
                         struct vs_frame *frames)
{
    VS_EACH (frame, &walk->frames)
        *frames++ = (struct vs_frame){
            .pc = frame->pc,
            .place = vs_symbolizer_place(engine->symbolizer, space, frame->pc, frame->is_return),
            .method = frame->method,
        };
}

void vs_engine_record_walk(struct vs_engine *engine, struct vs_space *space, const struct vs_walk *walk,
                           struct vs_arena *frames_arena, struct vs_thread *thread)
{
    struct vs_frame *frames = vs_arena_alloc(frames_arena, walk->frames.count, sizeof *frames);
    place_frames(engine, space, walk, frames);
    thread->frames.count = 0;
    VS_PUBLISH();
    thread->frames.items = frames;
    thread->complete = !walk->stop_reason;
    thread->stop_reason = walk->stop_reason;
    VS_PUBLISH();
    thread->frames.count = walk->frames.count;
}
