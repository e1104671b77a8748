/* The page of many dumps: which hosts have what, each finding and each stack once, and the table of hosts. */
#include "format/text/fleet/fleet.h"
#include "dump.h"

#include <stdlib.h>

static void put_head(struct vs_out *out, struct vs_fleet_terminal *fleet, const struct vs_view *view)
{
    VS_CLEANUP(vs_out_discard) struct vs_out title = VS_OUT_MEMORY;
    *fleet->terminal = vs_html_title_terminal(&title);
    vs_text_fleet_title(fleet);
    vs_html_begin_titled(out, fleet->terminal, view);
    vs_html_blocks_begin(out, "stamp");
    vs_text_fleet_stamp(fleet);
    vs_html_blocks_end(out);
}

static void put_verdict(struct vs_out *out, struct vs_fleet_terminal *fleet)
{
    vs_html_blocks_begin(out, "verdict census");
    vs_text_fleet_census(fleet);
    vs_html_blocks_end(out);
    vs_html_blocks_begin(out, "verdict");
    vs_text_fleet_findings(fleet);
    vs_text_fleet_episodes(fleet);
    vs_text_oddities(fleet);
    vs_text_fleet_gaps(fleet);
    vs_html_blocks_end(out);
}

static void add_members(struct vs_html_group *shown, const struct vs_fleet_terminal *fleet,
                        const struct vs_fleet_group *group)
{
    const char *host = vs_host_label(fleet, group->dump);
    if (group->threads)
        vs_html_add_threads(shown, group->threads, host);
    else
        vs_html_add_tasks(shown, group->tasks, host);
}

static void put_stack(struct vs_fleet_terminal *fleet, const struct vs_fleet_stack *stack, size_t number)
{
    const struct vs_fleet_group *example = &stack->example;
    vs_text_turn_to(fleet, example->dump);
    size_t rank = example->threads ? example->threads->rank : example->tasks->rank;
    struct vs_html_group shown = {
        number, vs_html_role_class(fleet->dump->snapshot, stack->role, rank),
        vs_html_is_open(stack->role, stack->incidental, number, fleet->analysis->stacks.count),
        .lists_processes = true};
    if (stack->odd && stack->role > VS_ROLE_SUSPECT)
        shown.classes = "odd";
    add_members(&shown, fleet, example);
    VS_EACH (group, &stack->groups)
        if (group->threads != example->threads || group->tasks != example->tasks)
            add_members(&shown, fleet, group);
    vs_html_group_begin(fleet->terminal->out, &shown);
    vs_text_stack_spread(fleet, stack);
    vs_html_words(fleet->terminal, "span", "spread");
    if (example->threads)
        vs_text_group_heading(fleet->dump, example->threads);
    else
        vs_text_task_heading(fleet->dump, example->tasks);
    vs_html_group_end(fleet->terminal, &shown);
    free(shown.members.items);
}

static void put_stacks(struct vs_out *out, struct vs_fleet_terminal *fleet)
{
    vs_html_groups_begin(out, "Function, host, thread, ID or lock");
    for (size_t i = 0; i < fleet->analysis->stacks.count && !out->error; i++)
        put_stack(fleet, &fleet->analysis->stacks.items[i], i);
    vs_html_groups_end(out);
}

void vs_fleet_html(struct vs_out *out, const struct vs_fleet *fleet, const struct vs_view *view)
{
    struct vs_dump_terminal dump = {0};
    struct vs_fleet_terminal terminal = vs_fleet_terminal_on(&dump, fleet);
    bool has_stacks = terminal.analysis->stacks.count;
    put_head(out, &terminal, view);
    put_verdict(out, &terminal);
    if (has_stacks)
        put_stacks(out, &terminal);
    vs_html_blocks_begin(out, "listing");
    vs_text_host_table(&terminal);
    vs_html_blocks_end(out);
    vs_html_end(out, has_stacks ? vs_web_dump_script : NULL);
    vs_fleet_terminal_free(&terminal);
    vs_terminal_free(&dump.terminal);
}
