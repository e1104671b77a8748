/* The tasks of two dumps. They come and go, so it is stacks that are matched, and not IDs. */
#include "stacks.h"

static void count_tasks(struct vs_arena *arena, struct vs_task_stacks *stacks, const struct vs_snapshot *snapshot,
                        bool is_after, vs_task_changes *changes)
{
    VS_EACH (process, &snapshot->processes)
        VS_EACH (task, &(*process)->tasks) {
            if (task->internal)
                continue;
            struct vs_task_ref member = {*process, task};
            size_t number = vs_task_stack_number(stacks, member);
            if (number >= changes->count)
                VS_APPEND(arena, changes, (struct vs_task_change){.example = member});
            ++*(is_after ? &changes->items[number].after : &changes->items[number].before);
        }
}

static int compare_changes(const void *left, const void *right)
{
    const struct vs_task_change *a = left, *b = right;
    int order = VS_COMPARE(b->after + a->before, a->after + b->before) ?: VS_COMPARE(b->after, a->after);
    return order ?: VS_COMPARE(a->example.task->id, b->example.task->id);
}

vs_task_changes vs_compare_tasks(struct vs_arena *arena, const struct vs_snapshot *before,
                                 const struct vs_snapshot *after)
{
    VS_CLEANUP(vs_task_stacks_free) struct vs_task_stacks stacks = {0};
    vs_task_changes changes = {0};
    count_tasks(arena, &stacks, after, true, &changes);
    count_tasks(arena, &stacks, before, false, &changes);
    VS_SORT(&changes, compare_changes);
    return changes;
}
