/* Sets of dumps, and what their processes and groups are known by. */
#include "fleet.h"

bool vs_dumps_add(struct vs_arena *arena, vs_dump_numbers *dumps, size_t dump)
{
    if (dumps->count && dumps->items[dumps->count - 1] == dump)
        return false;
    VS_APPEND(arena, dumps, dump);
    return true;
}

vs_dump_numbers vs_dumps_without(struct vs_arena *arena, const vs_dump_numbers *all, const vs_dump_numbers *some)
{
    vs_dump_numbers rest = {0};
    size_t next = 0;
    VS_EACH (dump, all) {
        while (next < some->count && some->items[next] < *dump)
            next++;
        if (next == some->count || some->items[next] != *dump)
            VS_APPEND(arena, &rest, *dump);
    }
    return rest;
}

const char *vs_program_name(const struct vs_process *process)
{
    return process->kernel ? VS_KERNEL_MODULE : process->name ?: "unnamed";
}

/* The kernel cuts a process's name short. A process that has renamed itself has no known program. */
const char *vs_program_build(const struct vs_process *process)
{
    VS_EACH (module, &process->modules)
        if (process->name && vs_starts_with(vs_basename(module->path), process->name))
            return module->build_id;
    return NULL;
}

const struct vs_process *vs_fleet_group_process(const struct vs_fleet_group *group)
{
    return group->threads ? group->threads->members.items->process : group->tasks->members.items->process;
}

struct vs_thread vs_fleet_group_thread(const struct vs_fleet_group *group)
{
    return group->threads ? *group->threads->members.items->thread
                          : vs_task_as_thread(group->tasks->members.items->task);
}
