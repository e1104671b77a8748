/* Unwinds a stack, gives each frame its location, and puts a runtime's frames in their places. */
#include "vstack/stack/stack.h"

#include <stdlib.h>

void vs_stack_builder_destroy(struct vs_stack_builder *builder)
{
    free(builder->walk.frames.items);
    free(builder->merged.items);
    free(builder->read_late.items);
}

/* The unwinder and the runtime take turns. */
static void walk_stack(struct vs_stack_builder *builder, const struct vs_stack_input *input,
                       const struct vs_runtime_thread *thread, vs_runtime_frames *read)
{
    struct vs_walk *walk = &builder->walk;
    struct vs_runtime_walk shared = {thread, read, input->depth, .walk = walk};
    walk->foreign = vs_runtime_code(input->runtime);
    walk->foreign_regs = &shared.regs;
    /* A runtime needs each frame's sp, which the chain does not give. */
    walk->chain = input->runtime ? (struct vs_call_chain){0} : input->chain;
    vs_unwind(builder->unwinder, input->space, input->regs, &input->stack, input->depth, walk);
    for (; vs_runtime_unwind(input->runtime, &shared); shared.turn++) {
        if (VS_MAX(walk->frames.count, (size_t)shared.turn) >= input->depth) {
            walk->end = VS_END_DEPTH;
            break;
        }
        vs_unwind_resume(builder->unwinder, input->space, &shared.regs, &input->stack, input->depth, walk);
    }
    walk->foreign_regs = NULL;
    walk->end = walk->end ?: VS_END_NO_TABLE;
}

static void add_interpreted(struct vs_stack_builder *builder, struct vs_runtime_instance *runtime,
                            const struct vs_runtime_frame *frame, const struct vs_frame *host)
{
    const struct vs_location *location = frame->anchor ? vs_runtime_name_frame(runtime, frame) : NULL;
    if (location)
        VS_PUSH(&builder->merged,
                (struct vs_frame){.pc = host->pc, .sp = host->sp, .location = location, .method = host->method});
}

/* A frame that has a caller on another stack, as a signal handler may, is taken to hold nothing. */
static bool holds(const struct vs_frame *frame, uint64_t anchor)
{
    return !anchor || (frame->sp <= anchor && anchor < frame[1].sp);
}

/* Each interpreted frame becomes a callee of the native frame that runs it. Those whose native frames the walk did not
 * reach come before the last that it did. */
static void merge(struct vs_stack_builder *builder, struct vs_runtime_instance *runtime, const vs_runtime_frames *read)
{
    const struct vs_walk *walk = &builder->walk;
    size_t next = 0;
    builder->merged.count = 0;
    VS_EACH (native, &walk->frames) {
        bool is_last = native == walk->frames.items + walk->frames.count - 1;
        for (; next < read->count && (is_last || holds(native, read->items[next].anchor)); next++)
            add_interpreted(builder, runtime, &read->items[next], native);
        VS_PUSH(&builder->merged, *native);
    }
}

static vs_runtime_frames *runtime_frames_of(struct vs_stack_builder *builder, const struct vs_stack_input *input,
                                            const struct vs_runtime_thread *thread)
{
    if (input->runtime_frames)
        return input->runtime_frames;
    builder->read_late.count = 0;
    vs_runtime_read_frames(input->runtime, thread, &builder->read_late);
    return &builder->read_late;
}

struct vs_built_stack vs_stack_build(struct vs_stack_builder *builder, const struct vs_stack_input *input,
                                     struct vs_arena *arena)
{
    struct vs_runtime_thread thread = {input->tid, input->pthread, input->regs, input->stack, input->moved_on};
    vs_runtime_frames *read = runtime_frames_of(builder, input, &thread);
    struct vs_walk *walk = &builder->walk;
    walk->register_arena = input->keep_registers ? arena : NULL;
    walk_stack(builder, input, &thread, read);
    walk->retry.left_mappings |= vs_runtime_has_heap_frames(input->runtime) && vs_space_may_be_stale(input->space);
    if (input->will_refresh && walk->retry.left_mappings)
        walk->frames.count = 0;
    VS_EACH (frame, &walk->frames)
        if (!frame->location)
            frame->location = vs_symbolizer_location(builder->symbolizer, input->space, frame->pc, frame->is_return);
    struct vs_frames frames = {walk->frames.items, walk->frames.count};
    if (read->count) {
        merge(builder, input->runtime, read);
        frames = (struct vs_frames){builder->merged.items, builder->merged.count};
    }
    vs_runtime_mark_frames(input->runtime, frames);
    if (arena)
        frames.items = vs_arena_copy(arena, frames.items, frames.count, sizeof *frames.items);
    return (struct vs_built_stack){frames, walk->end, walk->retry};
}

void vs_stack_publish(const struct vs_built_stack *stack, struct vs_thread *thread)
{
    thread->frames.count = 0;
    VS_PUBLISH();
    thread->frames.items = stack->frames.items;
    vs_thread_set_end(thread, stack->end);
    VS_PUBLISH();
    thread->frames.count = stack->frames.count;
}
