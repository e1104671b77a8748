/* Tasks that are alike, within one dump and between two. All of it takes time in proportion to the frames. */
#pragma once

#include "vstack/analyze/groups.h"

struct vs_task_ref {
    const struct vs_process *process;
    const struct vs_task *task;
};
typedef VS_VEC(struct vs_task_ref) vs_task_refs;

/* Its stack and its wait, for what takes those of a thread. */
struct vs_thread vs_task_as_thread(const struct vs_task *task);
/* Whether it is held up by a lock, and not just waiting for work. */
bool vs_task_waits_for_lock(const struct vs_task *task);

/* Tasks of one program with the same stack, creator, state, role and kind of wait. */
struct vs_task_group {
    enum vs_role role; /* those that run or wait for a lock are active */
    size_t rank;       /* of the finding that names them, else 0 */
    vs_task_refs members;
    size_t objects; /* how many different things they wait for */
};
typedef VS_VEC(struct vs_task_group) vs_task_groups;

/* Most pressing first and then largest first, in `arena`. Unless `merge` is set, each task is a group of its own. */
vs_task_groups vs_group_tasks(struct vs_arena *arena, const struct vs_snapshot *snapshot, bool merge);

/* How many tasks of one program have a stack, in each of two dumps. */
struct vs_task_change {
    struct vs_task_ref example;
    size_t before, after;
};
typedef VS_VEC(struct vs_task_change) vs_task_changes;
/* What grew most comes first, and what shrank most last. The runtime's own tasks are left out. */
vs_task_changes vs_compare_tasks(struct vs_arena *arena, const struct vs_snapshot *before,
                                 const struct vs_snapshot *after);
