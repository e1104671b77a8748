/* Numbers the stacks of tasks by their functions and lines, which stay the same from one process to the next. */
#pragma once

#include "vstack/analyze/tasks.h"
#include "vstack/base/index.h"

/* All zero is empty. */
struct vs_task_stacks {
    struct vs_index texts, locations, lines, stacks;
    VS_VEC(uint32_t) line_of_location, key;
};
/* Equal for tasks of one program and kind with the same stack and creator. It counts from 0 as vs_index does. */
size_t vs_task_stack_number(struct vs_task_stacks *stacks, struct vs_task_ref member);
/* 0 for NULL. */
uint32_t vs_task_text_number(struct vs_task_stacks *stacks, const char *text);
void vs_task_stacks_free(struct vs_task_stacks *stacks);
