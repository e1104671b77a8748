/* Tasks that are alike. */
#include "stacks.h"

struct involvement {
    enum vs_role role;
    size_t rank;
};

/* The tasks that findings name. */
struct involvements {
    struct vs_arena *arena;
    struct vs_index ids;
    VS_VEC(struct involvement) by_number;
};

struct vs_thread vs_task_as_thread(const struct vs_task *task)
{
    struct vs_thread thread = vs_thread_blank(task->tid);
    thread.wait = task->wait;
    thread.frames = task->frames;
    thread.stop_reason = task->stop_reason;
    thread.complete = !task->stop_reason;
    return thread;
}

bool vs_task_waits_for_lock(const struct vs_task *task)
{
    return task->wait && task->wait->key && vs_wait_kinds[task->wait->kind].can_pile_up && !task->wait->idle;
}

static void involve(struct involvements *all, pid_t pid, int64_t task, struct involvement involvement)
{
    int64_t id[] = {pid, task};
    if (vs_index_bytes(&all->ids, id, sizeof id) == all->by_number.count)
        VS_APPEND(all->arena, &all->by_number, involvement);
}

/* Victims come last: the victim of one finding may be the cause of another. */
static void find_involvements(const struct vs_snapshot *snapshot, struct involvements *all)
{
    const struct vs_finding *findings = snapshot->findings.items;
    for (size_t i = 0; i < snapshot->findings.count; i++) {
        VS_EACH (id, &findings[i].tasks)
            involve(all, id->pid, id->task, (struct involvement){VS_ROLE_CULPRIT, i});
        VS_EACH (suspect, &findings[i].suspects)
            if (suspect->task)
                involve(all, suspect->id.pid, suspect->task, (struct involvement){VS_ROLE_SUSPECT, i});
    }
    for (size_t i = 0; i < snapshot->findings.count; i++)
        VS_EACH (id, &findings[i].task_victims)
            involve(all, id->pid, id->task, (struct involvement){VS_ROLE_VICTIM, i});
}

static struct involvement involvement_of(struct involvements *all, struct vs_task_ref member)
{
    int64_t id[] = {member.process->pid, member.task->id};
    size_t number = vs_index_find(&all->ids, id, sizeof id);
    if (number < all->by_number.count)
        return all->by_number.items[number];
    bool is_active = vs_task_waits_for_lock(member.task) || member.task->tid;
    return (struct involvement){is_active && !member.task->internal ? VS_ROLE_ACTIVE : VS_ROLE_OTHER, 0};
}

static size_t group_number(struct vs_task_stacks *stacks, struct vs_index *keys, struct vs_task_ref member,
                           struct involvement involvement)
{
    const struct vs_task *task = member.task;
    uint64_t key[] = {
        vs_task_stack_number(stacks, member),
        vs_task_text_number(stacks, task->state),
        vs_task_text_number(stacks, task->stop_reason),
        task->wait ? task->wait->kind + 1 : 0,
        task->internal,
        involvement.role,
        involvement.rank,
        involvement.role <= VS_ROLE_SUSPECT ? (uint64_t)task->id : 0,
    };
    return vs_index_bytes(keys, key, sizeof key);
}

static size_t count_objects(const vs_task_refs *members)
{
    VS_CLEANUP(vs_index_free) struct vs_index objects = {0};
    VS_EACH (member, members)
        if (member->task->wait)
            vs_index_text(&objects, member->task->wait->key ?: member->task->wait->object ?: "");
    return objects.count;
}

static int compare_members(const void *left, const void *right)
{
    const struct vs_task_ref *a = left, *b = right;
    return VS_COMPARE(a->process->pid, b->process->pid) ?: VS_COMPARE(a->task->id, b->task->id);
}

static int compare_groups(const void *left, const void *right)
{
    const struct vs_task_group *a = left, *b = right;
    int order = VS_COMPARE(a->role, b->role) ?: VS_COMPARE(a->rank, b->rank);
    order = order ?: VS_COMPARE(a->members.items->task->internal, b->members.items->task->internal);
    order = order ?: VS_COMPARE(b->members.count, a->members.count);
    return order ?: compare_members(a->members.items, b->members.items);
}

vs_task_groups vs_group_tasks(struct vs_arena *arena, const struct vs_snapshot *snapshot, bool merge)
{
    VS_CLEANUP(vs_task_stacks_free) struct vs_task_stacks stacks = {0};
    VS_CLEANUP(vs_index_free) struct vs_index keys = {0};
    struct involvements involvements = {.arena = arena};
    find_involvements(snapshot, &involvements);
    vs_task_groups groups = {0};
    VS_EACH (process, &snapshot->processes)
        VS_EACH (task, &(*process)->tasks) {
            struct vs_task_ref member = {*process, task};
            struct involvement involvement = involvement_of(&involvements, member);
            size_t number = merge ? group_number(&stacks, &keys, member, involvement) : groups.count;
            if (number >= groups.count)
                VS_APPEND(arena, &groups, (struct vs_task_group){.role = involvement.role, .rank = involvement.rank});
            VS_APPEND(arena, &groups.items[number].members, member);
        }
    VS_EACH (group, &groups) {
        VS_SORT(&group->members, compare_members);
        group->objects = count_objects(&group->members);
    }
    VS_SORT(&groups, compare_groups);
    vs_index_free(&involvements.ids);
    return groups;
}
