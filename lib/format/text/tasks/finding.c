/* The lines under a finding that names tasks. */
#include "wording.h"

enum {
    CULPRITS_SHOWN = 16,
    VICTIM_GROUPS_SHOWN = 4,
};

static void put_line(struct vs_terminal *terminal, const struct vs_task_group *group)
{
    struct vs_out *out = &terminal->text;
    struct vs_thread thread = vs_task_as_thread(group->members.items->task);
    vs_terminal_style(terminal, group->role == VS_ROLE_VICTIM ? VS_STYLE_PLAIN : VS_STYLE_STRONG);
    vs_out_tasks(out, &group->members, 0);
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_out_text(out, " in ");
    vs_out_site(out, &thread);
    vs_out_text(out, ": ");
    vs_out_tasks_doing(out, group);
    vs_terminal_paragraph(terminal, 2, 6);
}

/* Returns how many tasks had no room. */
static size_t put_role(struct vs_dump_terminal *dump, enum vs_role role, size_t rank, size_t room)
{
    const struct vs_task_group *groups = dump->task_groups.items;
    size_t first = 0, count = dump->task_groups.count, left_out = 0;
    for (size_t high = count; first < high;) {
        const struct vs_task_group *middle = &groups[(first + high) / 2];
        if (middle->role < role || (middle->role == role && middle->rank < rank))
            first = (first + high) / 2 + 1;
        else
            high = (first + high) / 2;
    }
    for (size_t i = first; i < count && groups[i].role == role && groups[i].rank == rank; i++)
        if (i - first < room)
            put_line(&dump->terminal, &groups[i]);
        else
            left_out += groups[i].members.count;
    return left_out;
}

void vs_text_finding_tasks(struct vs_dump_terminal *dump, size_t rank)
{
    size_t left_out = put_role(dump, VS_ROLE_CULPRIT, rank, CULPRITS_SHOWN);
    put_role(dump, VS_ROLE_SUSPECT, rank, VS_MAX_SUSPECTS);
    left_out += put_role(dump, VS_ROLE_VICTIM, rank, VICTIM_GROUPS_SHOWN);
    if (left_out) {
        vs_out_printf(&dump->terminal.text, "... and %zu more", left_out);
        vs_terminal_paragraph(&dump->terminal, 2, 2);
    }
}
