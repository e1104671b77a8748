/* From samples to the aggregator's stacks, and their names. */
#include "profiler.h"

#include <inttypes.h>
#include <string.h>

#define REFRESH_GAP (250 * VS_MS)

struct stack_copy {
    uint64_t address;
    struct vs_bytes bytes;
};

static size_t read_copy(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct stack_copy *copy = context;
    uint64_t offset = address - copy->address;
    if (offset >= copy->bytes.size)
        return 0;
    size = VS_MIN(size, copy->bytes.size - offset);
    memcpy(buffer, copy->bytes.data + offset, size);
    return size;
}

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

static void walk_sample(struct vs_profiler *profiler, struct vs_profiled_process *process,
                        const struct vs_perf_record *record, const struct vs_regs *regs)
{
    struct stack_copy copy = {regs->value[record->sample.arch->sp], {record->sample.stack, record->sample.stack_size}};
    struct vs_memory memory = {read_copy, &copy};
    struct vs_walk *walk = &profiler->walk;
    vs_unwind(profiler->engine.unwinder, process->space, regs, &memory, profiler->options.depth, walk);
    /* No sideband records tell of code that was moved, or mapped by a thread that is not observed. */
    if (walk->left_mappings && record->time - process->refreshed > REFRESH_GAP) {
        process->refreshed = vs_now();
        vs_space_refresh(process->space);
        vs_unwind(profiler->engine.unwinder, process->space, regs, &memory, profiler->options.depth, walk);
    }
    profiler->walks++;
    profiler->walks_cut += copy.bytes.size == profiler->stack_size && walk->missing_address &&
                           walk->missing_address + sizeof(uint64_t) > copy.address + copy.bytes.size;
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
    walk_sample(profiler, process, record, &regs);
    VS_EACH (frame, &profiler->walk.frames)
        VS_PUSH(&profiler->locations,
                vs_symbolizer_location(profiler->engine.symbolizer, space, frame->pc, frame->is_return));
    if (profiler->walk.stop_reason)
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
    VS_EACH (frame, &thread->frames)
        VS_PUSH(&profiler->locations, frame->location);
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

void vs_observer_adopt_locations(struct vs_profiler *profiler)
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

void vs_profiler_name(struct vs_profiler *profiler)
{
    struct vs_symbolizer *symbolizer = profiler->engine.symbolizer;
    if (profiler->walks_cut * 100 > profiler->walks)
        vs_profiler_say(profiler, vs_error_new("%" PRIu64 " of %" PRIu64 " stacks are deeper than the %u KiB that are "
                                               "copied, and begin with " VS_INCOMPLETE,
                                               profiler->walks_cut, profiler->walks, profiler->stack_size >> 10));
    vs_symbolizer_name(symbolizer);
    if (!vs_profile_is_count(profiler->profile))
        vs_samples_name_syscalls(profiler);
    if (profiler->options.source)
        vs_symbolizer_add_source(symbolizer);
    vs_symbolizer_report(symbolizer, &profiler->profile->notices);
}
