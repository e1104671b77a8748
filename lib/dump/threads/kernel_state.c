/* From a thread's stat, wchan and kernel stack to its record. */
#include "kernel_state.h"

#include "vstack/proc/cpu_clocks.h"

#include <errno.h>
#include <string.h>

enum {
    MOST_KERNEL_FRAMES = 64 /* the kernel gives no more */
};

const char vs_not_reached[] = "not read: the time ran out first";

const char *vs_engine_keep_name(struct vs_engine *engine, const char *name)
{
    struct vs_kernel_names *known = &engine->kernel_names;
    size_t number = vs_index_text(&known->name_numbers, name);
    if (number == known->names.count)
        VS_PUSH(&known->names, vs_arena_strdup(engine->arena, name));
    return known->names.items[number];
}

void vs_record_exit(struct vs_thread *thread)
{
    thread->exited = true;
    thread->note = "it exited during the dump";
}

bool vs_has_user_stack(const struct vs_thread *thread)
{
    return !vs_thread_is_dead(thread) && !thread->kernel_only;
}

void vs_record_stat(struct vs_engine *engine, const struct vs_process *process, const struct vs_stat *stat,
                    struct vs_thread *thread)
{
    thread->name = vs_engine_keep_name(engine, stat->name);
    thread->state = stat->state;
    thread->kernel_only = stat->kernel_worker || (stat->exiting && !vs_thread_is_dead(thread));
    if (vs_has_user_stack(thread))
        thread->note = vs_not_reached;
    else if (thread->kernel_only)
        thread->note =
            stat->kernel_worker ? "it runs only in the kernel" : "it is exiting, and runs only in the kernel";
    else if (stat->threads > 1)
        thread->note = "this thread has exited, and the others run on";
    else
        thread->note = vs_arena_format(engine->arena, "a zombie: it has exited, and its parent %d has not reaped it",
                                       process->ppid);
}

static const struct vs_location *new_location(struct vs_engine *engine, const struct vs_kernel_line *line)
{
    if (!line->function[0])
        return vs_symbolizer_kernel_location(engine->symbolizer, line->address);
    struct vs_location *location = VS_NEW(engine->arena, struct vs_location);
    location->function = vs_engine_keep_name(engine, line->function);
    location->module = line->module[0] ? vs_engine_keep_name(engine, line->module) : VS_KERNEL_MODULE;
    location->offset = line->offset;
    location->kernel = true;
    return location;
}

static struct vs_frames parse_stack(struct vs_engine *engine, const char *text, struct vs_arena *frames_arena)
{
    struct vs_kernel_names *known = &engine->kernel_names;
    struct vs_frame frames[MOST_KERNEL_FRAMES];
    size_t count = 0;
    struct vs_kernel_line line;
    for (const char *start = text; count < VS_COUNT(frames) && vs_kernel_line_parse(&text, &line); start = text) {
        /* Older kernels end a stack with a marker of all ones. */
        if (!line.function[0] && (!line.address || line.address == UINT64_MAX))
            continue;
        size_t number = vs_index_bytes(&known->line_numbers, start, (size_t)(text - start));
        if (number == known->locations.count)
            VS_PUSH(&known->locations, new_location(engine, &line));
        frames[count++] = (struct vs_frame){.pc = line.address, .location = known->locations.items[number]};
    }
    return (struct vs_frames){vs_arena_copy(frames_arena, frames, count, sizeof *frames), count};
}

void vs_record_call(struct vs_engine *engine, const struct vs_thread_copy *copy, struct vs_thread *thread)
{
    const struct vs_sleep_point *point = &copy->point;
    thread->syscall.name = vs_syscall_name(engine->syscall_names, copy->live->arch, point->number);
    memcpy(thread->syscall.args, point->args, sizeof point->args);
    thread->syscall.around_futex = NULL;
}

void vs_learn_clocks(struct vs_engine *engine, const struct vs_thread_copy *copies, size_t count)
{
    for (const struct vs_thread_copy *copy = copies; copy < copies + count; copy++)
        if (copy->stat.state)
            vs_cpu_clocks_ask(engine->cpu_clocks, copy->stat.cpu);
    vs_cpu_clocks_collect(engine->cpu_clocks);
}

void vs_record_kernel_state(struct vs_engine *engine, const struct vs_thread_copy *copy, struct vs_arena *frames_arena,
                            struct vs_thread *thread)
{
    thread->wchan = copy->wchan[0] ? vs_engine_keep_name(engine, copy->wchan) : NULL;
    int64_t age = vs_cpu_clocks_age(engine->cpu_clocks, copy->stat.cpu, copy->ran_at, copy->read_at);
    thread->last_ran_ms = age < 0 ? VS_UNKNOWN : age / VS_MS;
    thread->last_ran_is_lower_bound = age >= 0 && !vs_cpu_clocks_is_exact(engine->cpu_clocks, copy->stat.cpu);
    if (copy->kernel_stack_error == EACCES || copy->kernel_stack_error == EPERM)
        vs_notice_add(engine->arena, &engine->snapshot->notices,
                      "cannot read kernel stacks: that takes CAP_SYS_ADMIN, so only wchan is shown",
                      "run vstack as root on the host");
    thread->kernel_frames.count = 0;
    if (!copy->kernel_stack)
        return;
    struct vs_frames frames = parse_stack(engine, copy->kernel_stack, frames_arena);
    thread->kernel_frames.items = frames.items;
    VS_PUBLISH();
    thread->kernel_frames.count = frames.count;
}

void vs_look_at_kernel_state(struct vs_engine *engine, int tasks, struct vs_arena *frames_arena,
                             struct vs_thread *thread)
{
    VS_CLEANUP(vs_thread_copy_free) struct vs_thread_copy copy = {.tid = thread->tid};
    engine->sources->kernel_state(tasks, &copy, true);
    if (vs_means_gone(copy.error))
        vs_record_exit(thread);
    thread->state = copy.stat.state ?: thread->state;
    vs_learn_clocks(engine, &copy, 1);
    vs_record_kernel_state(engine, &copy, frames_arena, thread);
}
