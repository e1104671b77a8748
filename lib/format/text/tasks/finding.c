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

void vs_text_finding_tasks(struct vs_dump_terminal *dump, size_t rank)
{
    const vs_task_groups *groups = &dump->task_groups;
    size_t culprits = 0, victims = 0, left_out = 0;
    for (size_t i = 0; i < groups->count && groups->items[i].role <= VS_ROLE_VICTIM; i++) {
        const struct vs_task_group *group = &groups->items[i];
        if (group->rank != rank)
            continue;
        if (group->role == VS_ROLE_VICTIM ? victims++ < VICTIM_GROUPS_SHOWN : culprits++ < CULPRITS_SHOWN)
            put_line(&dump->terminal, group);
        else
            left_out += group->members.count;
    }
    if (left_out) {
        vs_out_printf(&dump->terminal.text, "... and %zu more", left_out);
        vs_terminal_paragraph(&dump->terminal, 2, 2);
    }
}
