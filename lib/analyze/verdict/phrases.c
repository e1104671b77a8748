/* The pieces that findings and caveats are worded from. */
#include "verdict.h"

const char *vs_describe_threads(struct vs_verdict *verdict, size_t count)
{
    return vs_arena_format(verdict->scratch, "%zu thread%s", count, vs_plural(count));
}

const char *vs_describe_process(struct vs_verdict *verdict, uint32_t node)
{
    const struct vs_process *process = verdict->nodes.items[node].process;
    if (!process->name)
        return vs_arena_format(verdict->scratch, "PID %d", process->pid);
    return vs_arena_format(verdict->scratch, "%s (PID %d)", process->name, process->pid);
}

const char *vs_describe_who(struct vs_verdict *verdict, uint32_t node)
{
    const struct vs_thread *thread = verdict->nodes.items[node].thread;
    size_t set_size = verdict->nodes.items[node].set_size;
    if (set_size)
        return vs_arena_format(verdict->scratch, "one of %zu owners", set_size);
    if (!thread)
        return vs_describe_process(verdict, node);
    const char *name = thread->runtime_name ?: thread->name;
    if (!name)
        return vs_arena_format(verdict->scratch, "thread %d", thread->tid);
    return vs_arena_format(verdict->scratch, "%d \"%s\"", thread->tid, name);
}

const char *vs_describe_wait(struct vs_verdict *verdict, const struct vs_wait *wait)
{
    const char *kind = vs_wait_kinds[wait->kind].name;
    if (!wait->object && wait->of_runtime)
        return vs_wait_kinds[wait->kind].noun_alone ?: kind;
    if (wait->kind == VS_WAIT_LOCK && wait->detail)
        return vs_arena_format(verdict->scratch, "%s lock%s%s", wait->detail, wait->object ? " " : "s",
                               wait->object ?: "");
    if (!wait->object || vs_wait_object_says_kind(wait))
        return wait->object ?: kind;
    return vs_arena_format(verdict->scratch, "%s %s", kind, wait->object);
}

const char *vs_describe_behind(struct vs_verdict *verdict, const struct vs_finding_threads *involved)
{
    if (!involved->victims.count)
        return "";
    return vs_arena_format(verdict->scratch, ", %zu more blocked behind %s", involved->victims.count,
                           involved->culprits.count == 1 ? "it" : "them");
}
