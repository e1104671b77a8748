/* The fatal signal of a core, and the search for its cause. */
#include "crash.h"

#include "causes.h"

#include <signal.h>

enum {
    DEPTH = 128 /* abort, a crash handler, and what that calls to print a backtrace */
};

static const char *refused_syscall(struct vs_engine *engine, const struct vs_core *core)
{
    const struct vs_core_signal *signal = &core->signal;
    if (!signal->code || !signal->code->has_syscall || signal->syscall_arch != core->arch->audit)
        return NULL;
    const char *name = vs_syscall_name(engine->syscall_names, core->arch, signal->syscall);
    return name ? vs_arena_format(engine->arena, "seccomp forbids the system call %s", name) : NULL;
}

/* The cause is not to depend on --depth. Guessed frames are no evidence. */
static struct vs_frames certain_frames(struct vs_engine *engine, const struct vs_dying_thread *dying,
                                       struct vs_frames frames)
{
    struct vs_stack_input input = {dying->space, &dying->thread->regs, dying->core->memory, .depth = DEPTH};
    if (engine->options->depth < DEPTH)
        frames = vs_stack_build(&engine->stack_builder, &input, NULL).frames;
    for (size_t i = 0; i < frames.count; i++)
        if (frames.items[i].method == VS_METHOD_SCAN)
            frames.count = i;
    return frames;
}

static bool is_in_signal_handler(const struct vs_frames *frames)
{
    VS_EACH (frame, frames)
        if (frame->method == VS_METHOD_SIGNAL)
            return true;
    return false;
}

static void turn_to(struct vs_engine *engine, struct vs_dying_thread *dying, const struct vs_process *process,
                    size_t index)
{
    dying->thread = &dying->core->threads.items[index];
    dying->frames = certain_frames(engine, dying, process->threads.items[index].frames);
}

/* Returns whether the thread shows anything. */
static bool examine(struct vs_engine *engine, const struct vs_dying_thread *dying, struct vs_crash *crash)
{
    vs_symbolizer_name(engine->symbolizer);
    if (vs_overflowed_stack(dying))
        crash->message = "stack overflow";
    crash->message = crash->message ?: vs_abort_message(dying) ?: vs_uncaught_exception(dying);
    return vs_find_caught_signal(dying, &crash->caught) || crash->message;
}

static void find_cause(struct vs_engine *engine, struct vs_dying_thread *dying, struct vs_process *process)
{
    struct vs_crash *crash = &process->crash;
    crash->message = refused_syscall(engine, dying->core);
    turn_to(engine, dying, process, 0);
    if (examine(engine, dying, crash) || crash->info.sender != process->pid)
        return;
    /* A signal that its own handler raises is usually blocked, and comes once that has returned. */
    if (vs_find_returned_signal(dying, &crash->caught) || dying->core->signal.code->number != SI_USER)
        return;
    /* A handler that passes its signal on with kill(getpid()) lets any thread take it. */
    for (size_t i = 1; i < process->threads.count; i++) {
        turn_to(engine, dying, process, i);
        if (is_in_signal_handler(&dying->frames) && examine(engine, dying, crash))
            return;
    }
}

void vs_explain_crash(struct vs_engine *engine, const struct vs_core *core, struct vs_address_space *space,
                      struct vs_process *process)
{
    process->crash.info = vs_describe_signal(&core->signal);
    /* The kernel sends SIGXFSZ in the name of the process that writes. */
    if (core->fatal_signal == SIGXFSZ && core->signal.sender == core->pid)
        process->crash.info.sender = 0;
    VS_DETAIL_STEP(step, engine->watchdog, "finding why %d crashed", core->pid);
    struct vs_dying_thread dying = {engine->arena, engine->symbolizer, space, .core = core};
    if (!step.banned)
        find_cause(engine, &dying, process);
}
