#include "vstack/model/profile.h"

const char *const vs_profile_kind_names[] = {"cpu", "wall", "syscalls", "functions", NULL};
const char *const vs_key_names[] = {"function", "module", "stack", "syscall", "file", "thread", "process", "cpu", NULL};

bool vs_profile_is_count(const struct vs_profile *profile)
{
    return profile->kind == VS_COUNT_SYSCALLS || profile->kind == VS_COUNT_FUNCTIONS;
}

static void unfold_stack(struct vs_arena *arena, struct vs_stack *stack)
{
    size_t count = 0;
    VS_EACH (place, stack)
        count += vs_place_calls(*place);
    if (count == stack->count)
        return;

    /* `inner` leads inward, so the stack is filled from its outer end. */
    const struct vs_place **items = vs_arena_alloc(arena, count, sizeof *items);
    size_t next = count;
    for (size_t i = stack->count; i-- > 0;)
        for (const struct vs_place *place = stack->items[i]; place; place = place->inner)
            items[--next] = place;
    *stack = (struct vs_stack){items, count};
}

bool vs_profile_unfold(struct vs_profile *profile, size_t most_added)
{
    size_t added = 0;
    VS_EACH (stack, &profile->stacks)
        VS_EACH (place, *stack)
            added += vs_place_calls(*place) - 1;
    if (added > most_added)
        return false;
    VS_EACH (stack, &profile->stacks)
        unfold_stack(profile->arena, *stack);
    return true;
}
