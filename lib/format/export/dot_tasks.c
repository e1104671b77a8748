/* Tasks in the graph for Graphviz. An arrow leads from a waiter to its lock, and from there to the suspects. */
#include "dot.h"
#include "format/text/tasks/wording.h"

#include <inttypes.h>

struct drawing {
    struct vs_out *out, label;
    struct vs_arena *arena;
    struct vs_index suspects, locks;
};

static void list_suspects(struct drawing *drawing, const struct vs_process *process)
{
    VS_EACH (task, &process->tasks)
        if (vs_task_waits_for_lock(task))
            VS_EACH (suspect, &task->wait->suspects)
                vs_index_bytes(&drawing->suspects, (int64_t[]){process->pid, suspect->task}, sizeof(int64_t[2]));
}

static bool is_suspect(const struct drawing *drawing, const struct vs_task_ref *member)
{
    return vs_index_has(&drawing->suspects, (int64_t[]){member->process->pid, member->task->id}, sizeof(int64_t[2]));
}

static void put_node_name(struct vs_out *out, const char *before, pid_t pid, int64_t task)
{
    vs_out_printf(out, "%stask%d_%" PRIu64, before, pid, (uint64_t)task);
}

/* Returns its number. */
static size_t put_lock(struct drawing *drawing, pid_t pid, const struct vs_wait *wait)
{
    struct vs_out *out = drawing->out;
    size_t known = drawing->locks.count, number = vs_index_text(&drawing->locks, wait->key);
    if (number < known)
        return number;
    vs_out_printf(out, "  tasklock%zu [shape=ellipse, style=dashed, label=\"", number);
    vs_out_wait_object(out, wait, VS_ESCAPE_DOT);
    vs_out_text(out, "\\nholder unknown\"];\n");
    VS_EACH (suspect, &wait->suspects) {
        vs_out_printf(out, "  tasklock%zu", number);
        put_node_name(out, " -> ", pid, suspect->task);
        vs_out_text(out, VS_DOT_SUSPECT_EDGE);
    }
    return number;
}

static void put_node(struct drawing *drawing, const vs_task_refs *members, enum vs_role role)
{
    struct vs_out *out = drawing->out;
    const struct vs_task *task = members->items->task;
    struct vs_thread thread = vs_task_as_thread(task);
    pid_t pid = members->items->process->pid;
    put_node_name(out, "  ", pid, task->id);
    vs_out_text(out, " [label=\"");
    vs_out_tasks(&drawing->label, members, 2);
    vs_dot_flush_label(out, &drawing->label, "\\n");
    vs_out_site(&drawing->label, &thread);
    vs_dot_flush_label(out, &drawing->label, "\"");
    vs_out_printf(out, "%s%s];\n", role == VS_ROLE_CULPRIT ? VS_DOT_CULPRIT : "",
                  members->count > 1 ? ", shape=box3d" : "");
    if (!vs_task_waits_for_lock(task))
        return;
    size_t lock = put_lock(drawing, pid, task->wait);
    put_node_name(out, "  ", pid, task->id);
    vs_out_printf(out, " -> tasklock%zu;\n", lock);
}

/* Those that wait for one lock and are suspected of holding none share a node. */
static void put_group(struct drawing *drawing, const struct vs_task_group *group)
{
    VS_CLEANUP(vs_index_free) struct vs_index keys = {0};
    VS_VEC(vs_task_refs) crowds = {0};
    VS_EACH (member, &group->members) {
        if (is_suspect(drawing, member)) {
            put_node(drawing, &(vs_task_refs){member, 1, 1}, group->role);
        } else if (vs_task_waits_for_lock(member->task)) {
            size_t number = vs_index_text(&keys, member->task->wait->key);
            if (number >= crowds.count)
                VS_APPEND(drawing->arena, &crowds, (vs_task_refs){0});
            VS_APPEND(drawing->arena, &crowds.items[number], *member);
        }
    }
    VS_EACH (crowd, &crowds)
        put_node(drawing, crowd, group->role);
}

void vs_dot_tasks(struct vs_out *out, const struct vs_snapshot *snapshot)
{
    struct drawing drawing = {out, VS_OUT_MEMORY, .arena = vs_arena_new()};
    VS_EACH (process, &snapshot->processes)
        list_suspects(&drawing, *process);
    vs_task_groups groups = vs_group_tasks(drawing.arena, snapshot, true);
    VS_EACH (group, &groups)
        put_group(&drawing, group);
    vs_index_free(&drawing.suspects);
    vs_index_free(&drawing.locks);
    vs_out_discard(&drawing.label);
    vs_arena_free(drawing.arena);
}
