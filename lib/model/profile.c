/* The names of a profile's kinds and keys, and its inlined calls. */
#include "vstack/model/profile.h"

const char *const vs_profile_kind_names[] = {"cpu", "wall", "syscalls", "functions", NULL};
const char *const vs_profile_source_names[] = {NULL, "perf-events", "dumps", NULL};
const char *const vs_key_names[] = {"function", "module", "stack", "syscall", "file", "thread", "process", "cpu", NULL};

bool vs_profile_is_count(const struct vs_profile *profile)
{
    return profile->kind == VS_COUNT_SYSCALLS || profile->kind == VS_COUNT_FUNCTIONS;
}

static void expand_stack(struct vs_arena *arena, struct vs_stack *stack)
{
    size_t count = 0;
    VS_EACH (location, stack)
        count += vs_location_calls(*location);
    if (count == stack->count)
        return;

    /* `inner` leads inward, so the stack is filled from its outer end. */
    const struct vs_location **items = vs_arena_alloc(arena, count, sizeof *items);
    size_t next = count;
    for (size_t i = stack->count; i-- > 0;)
        for (const struct vs_location *location = stack->items[i]; location; location = location->inner)
            items[--next] = location;
    *stack = (struct vs_stack){items, count};
}

bool vs_profile_expand_inlined(struct vs_profile *profile, size_t most_added)
{
    size_t added = 0;
    VS_EACH (stack, &profile->stacks)
        VS_EACH (location, *stack)
            added += vs_location_calls(*location) - 1;
    if (added > most_added)
        return false;
    VS_EACH (stack, &profile->stacks)
        expand_stack(profile->arena, *stack);
    return true;
}
