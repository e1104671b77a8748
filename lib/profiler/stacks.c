/* From samples to the ledger's stacks, and their names. */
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
static void mark_incomplete(struct vs_observer *observer)
{
    if (!observer->incomplete) {
        struct vs_place *place = VS_NEW(observer->profile->arena, struct vs_place);
        place->function = place->module = VS_INCOMPLETE;
        observer->incomplete = place;
    }
    if (observer->places.count)
        VS_PUSH(&observer->places, observer->incomplete);
}

static void walk_sample(struct vs_observer *observer, struct vs_observed_process *process,
                        const struct vs_perf_record *record, const struct vs_regs *regs)
{
    struct stack_copy copy = {regs->value[record->sample.arch->sp], {record->sample.stack, record->sample.stack_size}};
    struct vs_memory memory = {read_copy, &copy};
    struct vs_walk *walk = &observer->walk;
    vs_unwind(observer->engine.unwinder, process->space, regs, &memory, observer->options.depth, walk);
    /* No news tell of code that was moved, or mapped by a thread that is not observed. */
    if (walk->left_mappings && record->time - process->refreshed > REFRESH_GAP) {
        process->refreshed = vs_now();
        vs_space_refresh(process->space);
        vs_unwind(observer->engine.unwinder, process->space, regs, &memory, observer->options.depth, walk);
    }
    observer->walks++;
    observer->walks_cut += copy.bytes.size == observer->stack_size && walk->missing_address &&
                           walk->missing_address + sizeof(uint64_t) > copy.address + copy.bytes.size;
}

static void add_user_places(struct vs_observer *observer, struct vs_observed_process *process,
                            const struct vs_perf_record *record)
{
    struct vs_regs regs;
    if (!vs_perf_registers(record, &regs) || !regs.pc)
        return; /* a thread of the kernel's own */
    struct vs_space *space = vs_roster_space(observer, process);
    /* In the middle of an exec, the registers are still those of the old program. */
    if (!space || (record->sample.chain_length && !vs_space_mapping(space, regs.pc))) {
        mark_incomplete(observer);
        return;
    }
    uint64_t trampoline = record->sample.in_kernel ? vs_space_sigreturn_at(space, regs.pc) : 0;
    if (trampoline) {
        VS_PUSH(&observer->places, vs_symbolizer_place(observer->engine.symbolizer, space, trampoline, false));
        mark_incomplete(observer);
        return;
    }
    walk_sample(observer, process, record, &regs);
    VS_EACH (frame, &observer->walk.frames)
        VS_PUSH(&observer->places,
                vs_symbolizer_place(observer->engine.symbolizer, space, frame->pc, frame->is_return));
    if (observer->walk.stop_reason)
        mark_incomplete(observer);
}

const struct vs_stack *vs_observer_stack(struct vs_observer *observer, struct vs_observed_process *process,
                                         const struct vs_perf_record *record)
{
    observer->places.count = 0;
    if (record->sample.chain_length)
        vs_symbolizer_expect_kernel(observer->engine.symbolizer);
    /* A return address lies past its call, and perhaps in the next function. */
    for (size_t i = 0; i < record->sample.chain_length; i++)
        VS_PUSH(&observer->places,
                vs_symbolizer_kernel_place(observer->engine.symbolizer, record->sample.chain[i] - (i > 0)));
    add_user_places(observer, process, record);
    return vs_ledger_stack(&observer->ledger, observer->places.items, observer->places.count);
}

const struct vs_stack *vs_observer_thread_stack(struct vs_observer *observer, const struct vs_thread *thread)
{
    observer->places.count = 0;
    VS_EACH (frame, &thread->kernel_frames)
        VS_PUSH(&observer->places, frame->place);
    VS_EACH (frame, &thread->frames)
        VS_PUSH(&observer->places, frame->place);
    if (thread->frames.count && !thread->complete)
        mark_incomplete(observer);
    return vs_ledger_stack(&observer->ledger, observer->places.items, observer->places.count);
}

struct module_search {
    const char *path;
    const struct vs_loaded *found;
};

static void match_module(void *context, const struct vs_loaded *loaded)
{
    struct module_search *search = context;
    if (!search->found && vs_same_text(loaded->path, search->path))
        search->found = loaded;
}

static const struct vs_place *adopt(struct vs_observer *observer, pid_t pid, const struct vs_place *place,
                                    bool is_return)
{
    struct vs_roster *roster = &observer->roster;
    if (place->kernel)
        return vs_symbolizer_kernel_place(observer->engine.symbolizer, place->offset);
    struct vs_observed_process *process = vs_roster_process(roster, pid) ?: vs_roster_add_process(observer, pid, false);
    struct module_search search = {.path = place->module};
    if (vs_roster_space(observer, process))
        vs_space_each_module(process->space, match_module, &search);
    if (!search.found)
        return place;
    return vs_symbolizer_place(observer->engine.symbolizer, process->space, search.found->bias + place->offset,
                               is_return);
}

void vs_observer_adopt_places(struct vs_observer *observer)
{
    VS_CLEANUP(vs_index_free) struct vs_index done = {0};
    VS_EACH (tally, &observer->profile->tallies) {
        const struct vs_stack *stack = (*tally)->stack;
        size_t known = done.count;
        if (!stack || vs_index_pointer(&done, stack) < known)
            continue;
        for (size_t i = 0; i < stack->count; i++)
            if (!stack->items[i]->function)
                stack->items[i] =
                    adopt(observer, (*tally)->task->pid, stack->items[i], i && !stack->items[i - 1]->kernel);
    }
}

void vs_observer_name(struct vs_observer *observer)
{
    struct vs_symbolizer *symbolizer = observer->engine.symbolizer;
    if (observer->walks_cut * 100 > observer->walks)
        vs_observer_say(observer, vs_error_new("%" PRIu64 " of %" PRIu64 " stacks are deeper than the %u KiB that are "
                                               "copied, and begin with " VS_INCOMPLETE,
                                               observer->walks_cut, observer->walks, observer->stack_size >> 10));
    vs_symbolizer_name(symbolizer);
    if (!vs_profile_is_count(observer->profile))
        vs_samples_name_syscalls(observer);
    if (observer->options.source)
        vs_symbolizer_add_source(symbolizer);
    vs_symbolizer_report(symbolizer, &observer->profile->notices);
}
