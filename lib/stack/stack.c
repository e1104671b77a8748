/* Unwinds a stack and gives each frame its location. */
#include "vstack/stack/stack.h"

#include <stdlib.h>

void vs_stack_builder_destroy(struct vs_stack_builder *builder)
{
    free(builder->walk.frames.items);
}

struct vs_built_stack vs_stack_build(struct vs_stack_builder *builder, const struct vs_stack_input *input,
                                     struct vs_arena *arena)
{
    struct vs_walk *walk = &builder->walk;
    walk->register_arena = input->keep_registers ? arena : NULL;
    vs_unwind(builder->unwinder, input->space, input->regs, &input->stack, input->depth, walk);
    if (input->will_refresh && walk->retry.left_mappings)
        walk->frames.count = 0;
    VS_EACH (frame, &walk->frames)
        frame->location = vs_symbolizer_location(builder->symbolizer, input->space, frame->pc, frame->is_return);
    struct vs_frames frames = {walk->frames.items, walk->frames.count};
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
