/* A task's stack as a key. */
#include "stacks.h"

#include <stdlib.h>

uint32_t vs_task_text_number(struct vs_task_stacks *stacks, const char *text)
{
    return text ? (uint32_t)vs_index_text(&stacks->texts, text) + 1 : 0;
}

static void add_location(struct vs_task_stacks *stacks, const struct vs_location *location)
{
    size_t number = vs_index_pointer(&stacks->locations, location);
    if (number >= stacks->line_of_location.count) {
        uint64_t line[] = {vs_task_text_number(stacks, location->function), vs_task_text_number(stacks, location->file),
                           location->line ?: location->offset};
        VS_PUSH(&stacks->line_of_location, (uint32_t)vs_index_bytes(&stacks->lines, line, sizeof line));
    }
    VS_PUSH(&stacks->key, stacks->line_of_location.items[number]);
}

size_t vs_task_stack_number(struct vs_task_stacks *stacks, struct vs_task_ref member)
{
    const struct vs_task *task = member.task;
    stacks->key.count = 0;
    VS_PUSH(&stacks->key, vs_task_text_number(stacks, member.process->name));
    VS_PUSH(&stacks->key, task->kind << 1 | (task->created_by != NULL));
    if (task->created_by)
        add_location(stacks, task->created_by);
    VS_EACH (frame, &task->frames)
        if (!frame->internal)
            add_location(stacks, frame->location);
    return vs_index_bytes(&stacks->stacks, stacks->key.items, stacks->key.count * sizeof *stacks->key.items);
}

void vs_task_stacks_free(struct vs_task_stacks *stacks)
{
    vs_index_free(&stacks->texts);
    vs_index_free(&stacks->locations);
    vs_index_free(&stacks->lines);
    vs_index_free(&stacks->stacks);
    free(stacks->line_of_location.items);
    free(stacks->key.items);
}
