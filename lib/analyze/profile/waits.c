/* A wall-clock profile from the program's side. All sleep ends in the same few functions of the kernel. */
#include "vstack/analyze/groups.h"
#include "vstack/analyze/report.h"

#include <stdlib.h>

bool vs_tally_is_asleep(const struct vs_tally *tally)
{
    return tally->cpu == VS_UNKNOWN && vs_tally_has_stack(tally);
}

/* The result shares the stack's items. */
static struct vs_stack fold(const struct vs_stack *stack, bool asleep, bool keeps_call)
{
    size_t kernel = 0;
    while (kernel < stack->count && stack->items[kernel]->kernel)
        kernel++;
    if (kernel == stack->count)
        return *stack;
    VS_AUTOFREE struct vs_frame *items = vs_calloc(stack->count - kernel, sizeof *items);
    struct vs_frames user = {items, stack->count - kernel};
    for (size_t i = 0; i < user.count; i++)
        items[i].location = stack->items[kernel + i];
    user.count = vs_frames_above_start(&user);
    size_t own = (size_t)(vs_first_app_frame(&(struct vs_thread){.frames = user}) - items);
    size_t first = asleep ? kernel + own - (keeps_call && own) : 0;
    return (struct vs_stack){stack->items + first, kernel + user.count - first};
}

const struct vs_profile *vs_profile_fold_waits(struct vs_arena *arena, const struct vs_profile *profile,
                                               bool keeps_call)
{
    struct vs_profile *folded = VS_NEW(arena, struct vs_profile);
    *folded = *profile;
    folded->stacks = (__typeof__(folded->stacks)){0};
    folded->tallies = (__typeof__(folded->tallies)){0};
    VS_CLEANUP(vs_index_free) struct vs_index known = {0};
    VS_EACH (each, &profile->tallies) {
        struct vs_tally *tally = VS_NEW(arena, struct vs_tally);
        *tally = **each;
        VS_APPEND(arena, &folded->tallies, tally);
        if (!vs_tally_has_stack(tally))
            continue;
        uintptr_t key[] = {(uintptr_t)tally->stack, vs_tally_is_asleep(tally)};
        size_t number = vs_index_bytes(&known, key, sizeof key);
        if (number >= folded->stacks.count) {
            struct vs_stack *stack = VS_NEW(arena, struct vs_stack);
            *stack = fold(tally->stack, vs_tally_is_asleep(tally), keeps_call);
            VS_APPEND(arena, &folded->stacks, stack);
        }
        tally->stack = folded->stacks.items[number];
    }
    return folded;
}
