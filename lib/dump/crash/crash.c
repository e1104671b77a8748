/* The fatal signal of a core, and the search for its cause. */
#include "crash.h"

#include "causes.h"

#include <signal.h>

enum {
    DEPTH = 128 /* abort, a crash handler, and what that calls to print a backtrace */
};

static void describe_signal(const struct vs_core *core, struct vs_crash *crash)
{
    const struct vs_signal_code *code = core->signal.code;
    if (!code)
        return;
    crash->code = code->name;
    crash->address = code->has_address ? core->signal.address : 0;
    crash->has_address = code->has_address;
    /* The kernel sends SIGXFSZ in the name of the process that writes. A sender in an outer PID namespace is 0. */
    bool is_kernel = core->fatal_signal == SIGXFSZ && core->signal.sender == core->pid;
    crash->sender = code->has_sender && !is_kernel ? VS_MAX(core->signal.sender, 0) : 0;
}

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

static const char *cause_in(struct vs_engine *engine, struct vs_dying_thread *dying, const struct vs_process *process,
                            size_t index)
{
    dying->thread = &dying->core->threads.items[index];
    dying->frames = certain_frames(engine, dying, process->threads.items[index].frames);
    if (index && !is_in_signal_handler(&dying->frames))
        return NULL;
    vs_symbolizer_name(engine->symbolizer);
    if (vs_overflowed_stack(dying))
        return "stack overflow";
    return vs_abort_message(dying) ?: vs_uncaught_exception(dying);
}

static const char *find_cause(struct vs_engine *engine, struct vs_dying_thread *dying, const struct vs_process *process)
{
    const char *cause = refused_syscall(engine, dying->core) ?: cause_in(engine, dying, process, 0);
    /* A handler that passes its signal on with kill(getpid()) lets any thread take it. */
    bool passed_on = process->crash.sender == process->pid && dying->core->signal.code->number == SI_USER;
    for (size_t i = 1; !cause && passed_on && i < process->threads.count; i++)
        cause = cause_in(engine, dying, process, i);
    return cause;
}

void vs_explain_crash(struct vs_engine *engine, const struct vs_core *core, struct vs_address_space *space,
                      struct vs_process *process)
{
    describe_signal(core, &process->crash);
    VS_DETAIL_STEP(step, engine->watchdog, "finding why %d crashed", core->pid);
    struct vs_dying_thread dying = {engine->arena, engine->symbolizer, space, .core = core};
    if (!step.banned)
        process->crash.message = find_cause(engine, &dying, process);
}
