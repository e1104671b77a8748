/* Tasks, and groups of them, in a few words. All of it is escaped for a terminal. */
#pragma once

#include "format/text/dump.h"

/* "goroutine" or "goroutines", as suits the count. */
void vs_out_task_noun(struct vs_out *out, const struct vs_task *task, size_t count);
/* "goroutine 7", or "12 goroutines" and at most `most` runs of their IDs or names. */
void vs_out_tasks(struct vs_out *out, const vs_task_refs *members, size_t most);
/* "wait for 3 different channels (to receive)", or just their state. */
void vs_out_tasks_doing(struct vs_out *out, const struct vs_task_group *group);
/* "about 5m02s", or "about 2m00s to 5m02s". False, with nothing written, if no wait has a known length. */
bool vs_out_task_ages(struct vs_out *out, const vs_task_refs *members);
/* "main.serve at main.go:41" */
void vs_out_creator(struct vs_out *out, const struct vs_location *creator, bool whole_path);
/* As vs_out_callers. */
vs_fit_fn vs_fit_task_callers; /* of a task */
