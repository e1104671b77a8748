/* Names each distinct stack and creator once, however many goroutines have it. */
#include "go.h"

#include <stdlib.h>
#include <string.h>

/* As in the runtime's own tracebacks, a panic and what a program can call by name are worth showing. */
static bool is_machinery(const char *function)
{
    if (!vs_go_is_runtime_function(function))
        return vs_starts_with(function, "internal/sync.") || strstr(function, ".runtime_");
    char first = function[strlen("runtime.")];
    return !(first >= 'A' && first <= 'Z') && strcmp(function, "runtime.gopanic") != 0;
}

static struct vs_location location_of(const struct vs_go_program *program, uint64_t pc, const struct vs_go_call *call)
{
    const struct vs_loaded_module *loaded = vs_go_module_of(program, pc);
    return (struct vs_location){.function = call->function,
                                .module = loaded->path,
                                .file = call->file,
                                .offset = pc - loaded->bias,
                                .line = call->line,
                                .language = VS_LANGUAGE_GO};
}

static void name_frames(struct vs_go *go, struct vs_go_stack *stack)
{
    VS_VEC(struct vs_frame) frames = {0};
    VS_VEC(size_t) physical_of_frame = {0};
    VS_EACH (frame, &stack->physical) {
        struct vs_go_calls calls;
        if (!vs_go_names_at(&go->program, frame->pc - frame->is_return, &calls))
            continue;
        for (size_t i = 0; i < calls.count; i++) {
            struct vs_location location = location_of(&go->program, frame->pc, &calls.items[i]);
            location.inlined = i + 1 < calls.count;
            VS_PUSH(&frames, (struct vs_frame){.pc = frame->pc,
                                               .location = vs_runtime_location(go->context, location),
                                               .method = VS_METHOD_CFI,
                                               .is_return = frame->is_return});
            VS_PUSH(&physical_of_frame, (size_t)(frame - stack->physical.items));
        }
    }
    stack->frames.items = vs_arena_copy(go->context->arena, frames.items, frames.count, sizeof *frames.items);
    stack->frames.count = frames.count;
    vs_go_find_park(stack, physical_of_frame.items);
    free(frames.items);
    free(physical_of_frame.items);
}

/* The runtime's own goroutines keep all their frames, or nothing would be left of them. */
static void mark_machinery(struct vs_go_stack *stack)
{
    stack->internal = true;
    VS_EACH (frame, &stack->frames)
        stack->internal &= vs_go_is_service_function(frame->location->function);
    VS_EACH (frame, &stack->frames)
        frame->internal = !stack->internal && is_machinery(frame->location->function);
}

const struct vs_go_stack *vs_go_stack_of(struct vs_go_listing *listing)
{
    const vs_goroutine_frames *frames = &listing->go->goroutine.frames;
    if (!frames->count)
        return NULL;
    size_t number = vs_index_bytes(&listing->stack_numbers, frames->items, frames->count * sizeof *frames->items);
    if (number >= listing->stacks.count) {
        struct vs_go_stack *stack = VS_NEW(listing->scratch, struct vs_go_stack);
        stack->physical.items = vs_arena_copy(listing->scratch, frames->items, frames->count, sizeof *frames->items);
        stack->physical.count = frames->count;
        name_frames(listing->go, stack);
        mark_machinery(stack);
        VS_APPEND(listing->scratch, &listing->stacks, stack);
    }
    return listing->stacks.items[number];
}

/* The runtime gives the line of the statement, but the function that this was inlined into. */
static const struct vs_location *name_creator(struct vs_go *go, uint64_t pc)
{
    struct vs_go_calls calls;
    if (!vs_go_names_at(&go->program, pc - 1, &calls))
        return NULL;
    struct vs_location location = location_of(&go->program, pc, calls.items);
    location.function = calls.items[calls.count - 1].function;
    return vs_runtime_location(go->context, location);
}

const struct vs_location *vs_go_creator(struct vs_go_listing *listing, uint64_t pc)
{
    size_t number = vs_index_bytes(&listing->creator_numbers, &pc, sizeof pc);
    if (number >= listing->creators.count)
        VS_APPEND(listing->scratch, &listing->creators, name_creator(listing->go, pc));
    return listing->creators.items[number];
}
