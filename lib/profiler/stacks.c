/* From samples to the aggregator's stacks, and their names. */
#include "file_calls.h"

#include <inttypes.h>

#define REFRESH_GAP (250 * VS_MS)
#define RUNTIME_GAP (50 * VS_MS)

/* Without this mark, the last frame that was found would pass for the outermost. */
static void mark_incomplete(struct vs_profiler *profiler)
{
    if (!profiler->incomplete) {
        struct vs_location *location = VS_NEW(profiler->profile->arena, struct vs_location);
        location->function = location->module = VS_INCOMPLETE;
        profiler->incomplete = location;
    }
    if (profiler->locations.count)
        VS_PUSH(&profiler->locations, profiler->incomplete);
}

struct vs_runtime_instance *vs_profiler_runtime(struct vs_profiler *profiler, struct vs_profiled_process *process,
                                                int64_t time)
{
    if (process->runtime || !process->space || time < process->next_search)
        return process->runtime;
    process->search_gap = 2 * process->search_gap ?: RUNTIME_GAP;
    process->next_search = time + process->search_gap;
    process->runtime = vs_engine_detect_runtime(&profiler->engine, process->space, &profiler->profile->notices);
    /* Sideband records tell only of code, and a runtime is known by its data. */
    if (!process->runtime && vs_space_may_be_stale(process->space)) {
        vs_space_refresh(process->space);
        process->runtime = vs_engine_detect_runtime(&profiler->engine, process->space, &profiler->profile->notices);
    }
    return process->runtime;
}

/* No sideband records tell of a new thread's stack, or that the main thread's has grown. */
static void touch_stack(struct vs_profiled_process *process, uint64_t sp, size_t size, uint64_t missing)
{
    if (!vs_space_mapping(process->space, sp) && vs_now() - process->refreshed > RUNTIME_GAP) {
        process->refreshed = vs_now();
        vs_space_refresh(process->space);
    }
    const struct vs_mapping *stack = vs_space_mapping(process->space, sp);
    if (stack && missing >= sp && missing < stack->end)
        vs_stack_touch(process->space, sp, size);
}

static struct vs_built_stack walk_sample(struct vs_profiler *profiler, struct vs_profiled_process *process,
                                         const struct vs_perf_record *record, const struct vs_regs *regs)
{
    uint64_t sp = regs->value[record->sample.arch->sp], size = record->sample.stack_size;
    struct vs_stack_copy copy = {{{sp, size, (uint8_t *)record->sample.stack}}, 1};
    struct vs_stack_input input = {process->space,
                                   regs,
                                   vs_stack_copy_memory(&copy),
                                   .depth = profiler->options.depth,
                                   .chain = {record->sample.user_chain, record->sample.user_chain_length},
                                   .runtime = vs_profiler_runtime(profiler, process, record->time),
                                   .tid = record->tid,
                                   .moved_on = true};
    /* No sideband records tell of code that was moved, or mapped by a thread that is not observed. */
    input.will_refresh = record->time - process->refreshed > (input.runtime ? RUNTIME_GAP : REFRESH_GAP);
    struct vs_built_stack stack = vs_stack_build(&profiler->engine.stack_builder, &input, NULL);
    if (input.will_refresh && stack.retry.left_mappings) {
        input.will_refresh = false;
        process->refreshed = vs_now();
        vs_space_refresh(process->space);
        stack = vs_stack_build(&profiler->engine.stack_builder, &input, NULL);
    }
    if (vs_runtime_has_heap_frames(input.runtime))
        profiler->heap_frames_seen = record->time;
    uint64_t missing = stack.retry.missing_address;
    profiler->walks++;
    if (missing && size < profiler->stack_size)
        touch_stack(process, sp, profiler->stack_size, missing);
    else if (missing && stack.end != VS_END_OUTERMOST)
        profiler->walks_cut += missing + sizeof(uint64_t) > sp + size;
    return stack;
}

/* The time that a runtime spends in its own machinery counts for the function that it does that for. */
static void add_frames(struct vs_profiler *profiler, const struct vs_frames *frames)
{
    VS_EACH (frame, frames)
        if (!frame->internal)
            VS_PUSH(&profiler->locations, frame->location);
}

static void add_user_locations(struct vs_profiler *profiler, struct vs_profiled_process *process,
                               const struct vs_perf_record *record)
{
    struct vs_regs regs;
    if (!vs_perf_registers(record, &regs) || !regs.pc)
        return; /* a thread of the kernel's own */
    struct vs_address_space *space = vs_thread_table_space(profiler, process);
    /* In the middle of an exec, the registers are still those of the old program. */
    if (!space || (record->sample.chain_length && !vs_space_mapping(space, regs.pc))) {
        mark_incomplete(profiler);
        return;
    }
    uint64_t trampoline = record->sample.in_kernel ? vs_space_sigreturn_at(space, regs.pc) : 0;
    if (trampoline) {
        VS_PUSH(&profiler->locations, vs_symbolizer_location(profiler->engine.symbolizer, space, trampoline, false));
        mark_incomplete(profiler);
        return;
    }
    struct vs_built_stack stack = walk_sample(profiler, process, record, &regs);
    add_frames(profiler, &stack.frames);
    if (stack.end != VS_END_OUTERMOST)
        mark_incomplete(profiler);
}

const struct vs_stack *vs_profiler_stack(struct vs_profiler *profiler, struct vs_profiled_process *process,
                                         const struct vs_perf_record *record)
{
    profiler->locations.count = 0;
    if (record->sample.chain_length)
        vs_symbolizer_expect_kernel(profiler->engine.symbolizer);
    /* A return address lies past its call, and perhaps in the next function. */
    for (size_t i = 0; i < record->sample.chain_length; i++)
        VS_PUSH(&profiler->locations,
                vs_symbolizer_kernel_location(profiler->engine.symbolizer, record->sample.chain[i] - (i > 0)));
    add_user_locations(profiler, process, record);
    return vs_aggregator_stack(&profiler->aggregator, profiler->locations.items, profiler->locations.count);
}

const struct vs_stack *vs_profiler_thread_stack(struct vs_profiler *profiler, const struct vs_thread *thread)
{
    profiler->locations.count = 0;
    VS_EACH (frame, &thread->kernel_frames)
        VS_PUSH(&profiler->locations, frame->location);
    add_frames(profiler, &thread->frames);
    if (thread->frames.count && !thread->complete)
        mark_incomplete(profiler);
    return vs_aggregator_stack(&profiler->aggregator, profiler->locations.items, profiler->locations.count);
}

struct module_search {
    const char *path;
    const struct vs_loaded_module *found;
};

static void match_module(void *context, const struct vs_loaded_module *loaded)
{
    struct module_search *search = context;
    if (!search->found && vs_same_text(loaded->path, search->path))
        search->found = loaded;
}

static const struct vs_location *adopt(struct vs_profiler *profiler, pid_t pid, const struct vs_location *location,
                                       bool is_return)
{
    struct vs_thread_table *table = &profiler->table;
    if (location->kernel)
        return vs_symbolizer_kernel_location(profiler->engine.symbolizer, location->offset);
    struct vs_profiled_process *process =
        vs_thread_table_process(table, pid) ?: vs_thread_table_add_process(profiler, pid, false);
    struct module_search search = {.path = location->module};
    if (vs_thread_table_space(profiler, process))
        vs_space_each_module(process->space, match_module, &search);
    if (!search.found)
        return location;
    return vs_symbolizer_location(profiler->engine.symbolizer, process->space, search.found->bias + location->offset,
                                  is_return);
}

void vs_profiler_adopt_locations(struct vs_profiler *profiler)
{
    VS_CLEANUP(vs_index_free) struct vs_index done = {0};
    VS_EACH (tally, &profiler->profile->tallies) {
        const struct vs_stack *stack = (*tally)->stack;
        size_t known = done.count;
        if (!stack || vs_index_pointer(&done, stack) < known)
            continue;
        for (size_t i = 0; i < stack->count; i++)
            if (!stack->items[i]->function)
                stack->items[i] =
                    adopt(profiler, (*tally)->thread->pid, stack->items[i], i && !stack->items[i - 1]->kernel);
    }
}

/* The system call whose entry point this kernel function is, as in "ksys_read" or "__do_sys_newfstat". */
static const char *syscall_behind(struct vs_profiler *profiler, const char *function)
{
    const struct vs_arch *arch = vs_arch_native();
    const char *const prefixes[] = {arch->syscall_entry_prefix, "__do_sys_", "__se_sys_", "ksys_"};
    for (size_t i = 0; function && i < VS_COUNT(prefixes); i++) {
        if (!vs_starts_with(function, prefixes[i]))
            continue;
        const char *name = function + strlen(prefixes[i]);
        int number = vs_syscall_number(arch, name);
        if (number < 0 && vs_starts_with(name, "new"))
            number = vs_syscall_number(arch, name + strlen("new"));
        return vs_syscall_name(profiler->engine.syscall_names, arch, number);
    }
    return NULL;
}

/* For the samples in the kernel whose call only the names of their frames tell. */
static void name_syscalls(struct vs_profiler *profiler)
{
    VS_EACH (item, &profiler->profile->tallies) {
        struct vs_tally *tally = *item;
        if (tally->syscall || !tally->stack)
            continue;
        for (size_t i = tally->stack->count; i-- > 0 && !tally->syscall;)
            if (tally->stack->items[i]->kernel)
                tally->syscall = syscall_behind(profiler, tally->stack->items[i]->function);
        if (!vs_is_on_descriptor(tally->syscall))
            tally->file = NULL;
    }
}

static void unfold(struct vs_symbolizer *symbolizer, struct vs_stack *stack)
{
    const struct vs_location *caller = NULL;
    for (size_t i = stack->count; i-- > 0;)
        caller = stack->items[i] = vs_symbolizer_unfold(symbolizer, stack->items[i], caller);
}

void vs_profiler_name(struct vs_profiler *profiler)
{
    struct vs_symbolizer *symbolizer = profiler->engine.symbolizer;
    if (profiler->walks_cut * 100 > profiler->walks)
        vs_profiler_notice(profiler, NULL,
                           "%" PRIu64 " of %" PRIu64 " stacks are deeper than the %u KiB that are "
                           "copied, and begin with " VS_INCOMPLETE,
                           profiler->walks_cut, profiler->walks, profiler->stack_size >> 10);
    vs_symbolizer_name(symbolizer);
    if (!vs_profile_is_count(profiler->profile))
        name_syscalls(profiler);
    if (profiler->options.source) {
        vs_symbolizer_add_source(symbolizer);
        VS_EACH (stack, &profiler->profile->stacks)
            unfold(symbolizer, *stack);
    }
    vs_symbolizer_report(symbolizer, &profiler->profile->notices);
}
