/* The page of a dump: the verdict, the wait-for graph and the grouped stacks. */
#include "dump.h"

#include <stdlib.h>

static void put_head(struct vs_out *out, struct vs_dump_terminal *dump, const struct vs_view *view)
{
    VS_CLEANUP(vs_out_discard) struct vs_out title = VS_OUT_MEMORY;
    dump->terminal = vs_html_title_terminal(&title);
    vs_text_opening(dump);
    vs_html_begin_titled(out, &dump->terminal, view);
    vs_html_stamp(out, dump->snapshot->time, &dump->snapshot->host);
}

static void put_thread_groups(struct vs_dump_terminal *dump)
{
    const vs_groups *groups = &dump->groups;
    for (size_t i = 0; i < groups->count && !dump->terminal.out->error; i++) {
        const struct vs_group *group = &groups->items[i];
        struct vs_html_group shown = {
            i, vs_html_role_class(dump->snapshot, group->role, group->rank),
            vs_html_is_open(group->role, group->members.items->thread->internal, i, groups->count),
            .lists_processes = dump->snapshot->processes.count > 1};
        vs_html_add_threads(&shown, group, NULL);
        vs_html_group_begin(dump->terminal.out, &shown);
        vs_text_group_heading(dump, group);
        vs_html_group_end(&dump->terminal, &shown);
        free(shown.members.items);
    }
}

static void put_task_groups(struct vs_dump_terminal *dump)
{
    const vs_task_groups *groups = &dump->task_groups;
    vs_html_blocks_begin(dump->terminal.out, "caption");
    vs_text_task_totals(dump, false);
    vs_html_blocks_end(dump->terminal.out);
    for (size_t i = 0; i < groups->count && !dump->terminal.out->error; i++) {
        const struct vs_task_group *group = &groups->items[i];
        struct vs_html_group shown = {
            dump->groups.count + i, vs_html_role_class(dump->snapshot, group->role, group->rank),
            vs_html_is_open(group->role, group->members.items->task->internal, i, groups->count),
            .lists_processes = dump->snapshot->processes.count > 1};
        vs_html_add_tasks(&shown, group, NULL);
        vs_html_group_begin(dump->terminal.out, &shown);
        vs_text_task_heading(dump, group);
        vs_html_group_end(&dump->terminal, &shown);
        free(shown.members.items);
    }
}

static void put_threads_caption(struct vs_dump_terminal *dump)
{
    size_t count = dump->thread_index.members.count - dump->snapshot->processes.count;
    vs_out_printf(dump->terminal.out, "<p class=\"caption strong\">%zu thread%s</p>\n", count, vs_plural(count));
}

/* In a Go program, the threads seldom say more than that the scheduler is idle. */
static bool tasks_come_first(const struct vs_dump_terminal *dump)
{
    const struct vs_group *first = dump->groups.items;
    return !dump->groups.count || dump->task_groups.items->role < first->role ||
           (first->role == VS_ROLE_OTHER && first->members.items->thread->internal);
}

static void put_stacks(struct vs_dump_terminal *dump)
{
    bool has_tasks = dump->task_groups.count, tasks_first = has_tasks && tasks_come_first(dump);
    vs_html_groups_begin(dump->terminal.out, "Function, thread, ID or lock");
    if (tasks_first)
        put_task_groups(dump);
    if (has_tasks)
        put_threads_caption(dump);
    put_thread_groups(dump);
    if (has_tasks && !tasks_first)
        put_task_groups(dump);
    vs_html_groups_end(dump->terminal.out);
}

void vs_dump_html(struct vs_out *out, const struct vs_snapshot *snapshot, const struct vs_view *view)
{
    struct vs_arena *arena = vs_arena_new();
    struct vs_dump_terminal dump = {.snapshot = snapshot,
                                    .thread_index = vs_thread_index_of(snapshot),
                                    .groups = vs_group_threads(arena, snapshot, true),
                                    .shows_notices = true};
    dump.task_groups = vs_group_tasks(arena, snapshot, true);

    put_head(out, &dump, view);
    vs_html_blocks_begin(out, "verdict");
    vs_text_verdict(&dump);
    vs_text_episodes(&dump);
    vs_html_blocks_end(out);
    vs_html_notices(out, &snapshot->notices);
    if (view->no_group) {
        dump.groups = vs_group_threads(arena, snapshot, false);
        dump.task_groups = vs_group_tasks(arena, snapshot, false);
    }
    vs_html_wait_graph(&dump);
    bool has_stacks = dump.groups.count || dump.task_groups.count;
    if (has_stacks)
        put_stacks(&dump);
    vs_html_blocks_begin(out, "listing");
    vs_text_processes(&dump, false);
    vs_html_blocks_end(out);
    vs_html_end(out, has_stacks ? vs_web_dump_script : NULL);

    vs_thread_index_free(&dump.thread_index);
    vs_terminal_free(&dump.terminal);
    vs_arena_free(arena);
}
