/* The tasks of a dump: how many there are, and each group with its stack or on one line. */
#include "vstack/base/index.h"
#include "wording.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    RUNS_SHOWN = 3,
    ROOM_FOR_ALL = 100, /* lines, up to which every stack is shown */
    ROOM_FOR_FIRST = 40,
    TABLE_ROWS = 30,
    LEAST_CROWD = 100, /* tasks from one place, which may be a leak */
};

static bool is_folded(const struct vs_task_group *group)
{
    return group->role == VS_ROLE_OTHER && group->members.items->task->internal;
}

static size_t count_members(const struct vs_task_group *groups, size_t count)
{
    size_t tasks = 0;
    for (size_t i = 0; i < count; i++)
        tasks += groups[i].members.count;
    return tasks;
}

/* Where they were started, else the function that they run. */
static const struct vs_location *origin_of(const struct vs_task *task)
{
    return task->created_by ?: task->frames.count ? task->frames.items[task->frames.count - 1].location : NULL;
}

struct origin {
    const struct vs_task *first;
    size_t tasks;
};

static struct origin largest_origin(const vs_task_groups *groups)
{
    VS_CLEANUP(vs_index_free) struct vs_index places = {0};
    VS_VEC(struct origin) origins = {0};
    struct origin largest = {0};
    VS_EACH (group, groups) {
        const struct vs_task *task = group->members.items->task;
        const struct vs_location *location = origin_of(task);
        if (!location || task->internal)
            continue;
        VS_AUTOFREE char *place = vs_format("%s:%u", location->function ?: "", task->created_by ? location->line : 0);
        size_t number = vs_index_text(&places, place);
        if (number >= origins.count)
            VS_PUSH(&origins, (struct origin){task, 0});
        if ((origins.items[number].tasks += group->members.count) > largest.tasks)
            largest = origins.items[number];
    }
    free(origins.items);
    return largest;
}

/* One dump cannot tell a leak from a large pool, but it can say where to look. */
static void put_crowd(struct vs_terminal *terminal, const vs_task_groups *groups, size_t total)
{
    struct origin origin = largest_origin(groups);
    if (!total || origin.tasks < LEAST_CROWD || origin.tasks < total / 3)
        return;
    struct vs_out *out = &terminal->text;
    vs_terminal_style(terminal, VS_STYLE_WARNING);
    vs_out_printf(out, "%zu of them (%zu%%)", origin.tasks, 100 * origin.tasks / total);
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_out_text(out, origin.first->created_by ? " were created by " : " run ");
    if (origin.first->created_by)
        vs_out_creator(out, origin.first->created_by, false);
    else
        vs_out_location(out, origin_of(origin.first), VS_ESCAPE_TERMINAL);
    vs_out_text(out, ". If that number grows, they leak: vstack diff compares two saved dumps.");
    vs_terminal_paragraph(terminal, 2, 6);
}

static size_t count_unfolded(const vs_task_groups *groups)
{
    size_t count = groups->count;
    while (count && is_folded(&groups->items[count - 1]))
        count--;
    return count;
}

void vs_text_task_totals(struct vs_dump_terminal *dump, bool folds)
{
    const vs_task_groups *groups = &dump->task_groups;
    struct vs_terminal *terminal = &dump->terminal;
    const struct vs_task *first = groups->items->members.items->task;
    size_t shown = folds ? count_unfolded(groups) : groups->count;
    size_t total = count_members(groups->items, groups->count), folded = total - count_members(groups->items, shown);
    bool is_mixed = false;
    VS_EACH (group, groups)
        is_mixed |= group->members.items->task->kind != first->kind;
    vs_terminal_style(terminal, VS_STYLE_STRONG);
    vs_out_printf(&terminal->text, "%zu %s%s", total, is_mixed ? "task" : vs_task_nouns[first->kind], vs_plural(total));
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    if (folded)
        vs_out_printf(&terminal->text, ": %zu of the program", total - folded);
    if (shown < total - folded)
        vs_out_printf(&terminal->text, " with %zu different stack%s", shown, vs_plural(shown));
    if (folded)
        vs_out_printf(&terminal->text, ", and %zu of the runtime (shown by -v)", folded);
    vs_terminal_paragraph(terminal, 0, 4);
    put_crowd(terminal, groups, total);
}

static void put_home(struct vs_out *out, const vs_task_refs *members)
{
    const struct vs_process *first = members->items->process;
    if (first == members->items[members->count - 1].process)
        vs_out_printf(out, " of PID %d ", first->pid);
    else
        vs_out_text(out, " of several processes of ");
    vs_out_safe(out, first->name ?: "");
}

void vs_text_task_heading(struct vs_dump_terminal *dump, const struct vs_task_group *group)
{
    struct vs_terminal *terminal = &dump->terminal;
    struct vs_out *out = &terminal->text;
    vs_terminal_style(terminal, group->role == VS_ROLE_CULPRIT ? VS_STYLE_ALARM : VS_STYLE_STRONG);
    size_t start = out->size;
    vs_out_tasks(out, &group->members, terminal->verbose ? SIZE_MAX : RUNS_SHOWN);
    out->bytes[start] = (char)toupper((unsigned char)out->bytes[start]);
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    if (dump->snapshot->processes.count > 1)
        put_home(out, &group->members);
    vs_out_text(out, group->role == VS_ROLE_SUSPECT ? ": suspected of holding a lock, " : ": ");
    vs_out_tasks_doing(out, group);
    size_t end = out->size;
    vs_out_text(out, ", for ");
    if (!vs_out_task_ages(out, &group->members))
        out->size = end;
}

void vs_text_task_group(struct vs_dump_terminal *dump, const struct vs_task_group *group)
{
    struct vs_terminal *terminal = &dump->terminal;
    const struct vs_task *task = group->members.items->task;
    struct vs_thread thread = vs_task_as_thread(task);
    vs_text_task_heading(dump, group);
    vs_terminal_paragraph(terminal, 0, 4);
    vs_text_stack(terminal, &thread, NULL);
    if (!task->created_by)
        return;
    vs_terminal_style(terminal, VS_STYLE_FAINT);
    vs_out_text(&terminal->text, "created by ");
    vs_out_creator(&terminal->text, task->created_by, terminal->verbose);
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_terminal_paragraph(terminal, 2, 6);
}

static void put_row(struct vs_terminal *terminal, const struct vs_task_group *group)
{
    const struct vs_task *task = group->members.items->task;
    enum vs_style style = group->role == VS_ROLE_CULPRIT ? VS_STYLE_ALARM : VS_STYLE_PLAIN;
    vs_out_decimal(vs_terminal_cell(terminal, VS_STYLE_STRONG), group->members.count);
    struct vs_out *out = vs_terminal_cell(terminal, style);
    if (task->name || task->id == VS_UNKNOWN)
        vs_out_safe(out, task->name ?: "-");
    else
        vs_out_decimal(out, (uint64_t)task->id);
    vs_out_safe(vs_terminal_cell(terminal, VS_STYLE_PLAIN),
                task->wait ? vs_wait_kinds[task->wait->kind].name : task->state ?: "");
    vs_terminal_fitted_cell(terminal, VS_STYLE_PLAIN, vs_fit_task_callers, task);
}

static void put_table(struct vs_terminal *terminal, const struct vs_task_group *groups, size_t count, size_t most)
{
    static const char *const headings[] = {"N", "FIRST", "WAIT", "WHERE"};
    for (size_t i = 0; i < VS_COUNT(headings); i++)
        vs_out_text(vs_terminal_cell(terminal, VS_STYLE_FAINT), headings[i]);
    for (size_t i = 0; i < count && i < most; i++)
        put_row(terminal, &groups[i]);
    if (count > most)
        vs_out_printf(vs_terminal_remark(terminal, VS_STYLE_FAINT), "... and %zu more, with %zu stack%s",
                      count_members(groups + most, count - most), count - most, vs_plural(count - most));
    vs_terminal_table(terminal, 0, "reeE");
}

/* How many of the first groups have room for their stacks. */
static size_t count_fitting(const struct vs_dump_terminal *dump, size_t count, size_t room)
{
    VS_CLEANUP(vs_out_discard) struct vs_out trial = VS_OUT_MEMORY;
    struct vs_dump_terminal copy = *dump;
    copy.terminal = vs_terminal_on(&trial, &(struct vs_view){.width = (unsigned)dump->terminal.width});
    size_t fitting = 0;
    for (; fitting < count && copy.terminal.lines < room; fitting++) {
        vs_terminal_blank(&copy.terminal);
        vs_text_task_group(&copy, &dump->task_groups.items[fitting]);
    }
    vs_terminal_free(&copy.terminal);
    return fitting;
}

void vs_text_tasks(struct vs_dump_terminal *dump, const struct vs_view *view)
{
    struct vs_terminal *terminal = &dump->terminal;
    const vs_task_groups *groups = &dump->task_groups;
    if (!groups->count)
        return;
    size_t count = view->verbose ? groups->count : count_unfolded(groups), in_full = view->summary ? 0 : count;
    if (!view->verbose && !view->no_group && count_fitting(dump, in_full, ROOM_FOR_ALL) < in_full)
        in_full = count_fitting(dump, count, ROOM_FOR_FIRST);
    vs_terminal_blank(terminal);
    vs_text_task_totals(dump, !view->verbose);
    for (size_t i = 0; i < in_full && !terminal->out->error; i++) {
        vs_terminal_blank(terminal);
        vs_text_task_group(dump, &groups->items[i]);
    }
    if (in_full == count)
        return;
    vs_terminal_blank(terminal);
    vs_out_text(&terminal->text,
                view->summary ? "" : "The rest in brief; --summary lists all, and -v shows their stacks:");
    vs_terminal_paragraph(terminal, 0, 4);
    put_table(terminal, groups->items + in_full, count - in_full, view->summary ? SIZE_MAX : TABLE_ROWS);
}
