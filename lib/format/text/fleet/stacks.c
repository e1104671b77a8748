/* The stacks of a fleet: each on one line, and each in full as one host has it. */
#include "fleet.h"

enum {
    OVERVIEW_FROM = 7, /* stacks; fewer are taken in at a glance */
    OVERVIEW_ROWS = 16,
    STACKS_SHOWN = 50,
    MOST_ODD_SHOWN = 20, /* so that the common stacks have room too */
};

typedef VS_VEC(const struct vs_fleet_stack *) stack_list;

const char *vs_fleet_stack_noun(const struct vs_fleet_stack *stack)
{
    return stack->example.tasks ? vs_task_nouns[stack->example.tasks->members.items->task->kind] : "thread";
}

const char *vs_fleet_stack_doing(const struct vs_fleet_stack *stack)
{
    struct vs_thread thread = vs_fleet_group_thread(&stack->example);
    if (stack->role == VS_ROLE_FATAL)
        return "fatal signal";
    if (thread.wait && thread.wait->kind != VS_WAIT_OTHER && (thread.state == 'S' || !thread.state))
        return vs_wait_kinds[thread.wait->kind].name;
    if (stack->example.tasks)
        return stack->example.tasks->members.items->task->state ?: "state unknown";
    return (thread.state == 'S' || !thread.state ? thread.syscall.name : NULL) ?: vs_state_word(&thread) ?: "state unknown";
}

void vs_text_stack_spread(struct vs_fleet_terminal *fleet, const struct vs_fleet_stack *stack)
{
    struct vs_out *out = &fleet->terminal->text;
    vs_terminal_style(fleet->terminal, stack->odd ? VS_STYLE_WARNING : VS_STYLE_PLAIN);
    vs_out_printf(out, "%zu %s%s on ", stack->total, vs_fleet_stack_noun(stack), vs_plural(stack->total));
    vs_text_spread(fleet, &stack->dumps, VS_FEW_HOSTS);
    vs_terminal_style(fleet->terminal, VS_STYLE_PLAIN);
    vs_out_text(out, stack->dumps.count > 1 ? ". As on " : "");
    vs_out_safe(out, stack->dumps.count > 1 ? vs_host_label(fleet, stack->example.dump) : "");
    vs_out_char(out, ':');
}

static void put_stack(struct vs_fleet_terminal *fleet, const struct vs_fleet_stack *stack)
{
    vs_terminal_blank(fleet->terminal);
    vs_text_stack_spread(fleet, stack);
    vs_terminal_paragraph(fleet->terminal, 0, 4);
    vs_text_turn_to(fleet, stack->example.dump);
    if (stack->example.threads)
        vs_text_group(fleet->dump, stack->example.threads);
    else
        vs_text_task_group(fleet->dump, stack->example.tasks);
}

static void put_row(struct vs_fleet_terminal *fleet, const struct vs_fleet_stack *stack)
{
    struct vs_terminal *terminal = fleet->terminal;
    struct vs_thread thread = vs_fleet_group_thread(&stack->example);
    enum vs_style style = stack->role <= VS_ROLE_CULPRIT ? VS_STYLE_ALARM
                          : stack->odd                   ? VS_STYLE_WARNING
                                                         : VS_STYLE_PLAIN;
    size_t dumps = stack->dumps.count;
    vs_out_decimal(vs_terminal_cell(terminal, VS_STYLE_STRONG), stack->total);
    struct vs_out *out = vs_terminal_cell(terminal, style);
    if (dumps == 1)
        vs_out_safe(out, vs_host_label(fleet, stack->example.dump));
    else
        vs_out_printf(out, "%s%zu", dumps == fleet->analysis->fleet->dumps.count ? "all " : "", dumps);
    out = vs_terminal_cell(terminal, style);
    if (stack->example.threads)
        vs_out_names(out, &stack->example.threads->members, 1);
    else
        vs_out_text(out, vs_fleet_stack_noun(stack));
    vs_out_safe(vs_terminal_cell(terminal, VS_STYLE_PLAIN), vs_fleet_stack_doing(stack));
    vs_terminal_fitted_cell(terminal, VS_STYLE_PLAIN, vs_fit_callers,
                            vs_arena_copy(fleet->analysis->arena, &thread, 1, sizeof thread));
}

static void put_overview(struct vs_fleet_terminal *fleet, const stack_list *stacks, size_t most)
{
    const char *const headings[] = {"N", fleet->analysis->fleet->names_suffice ? "HOSTS" : "DUMPS", "NAME", "WAIT",
                                    "WHERE"};
    vs_terminal_blank(fleet->terminal);
    for (size_t i = 0; i < VS_COUNT(headings); i++)
        vs_out_text(vs_terminal_cell(fleet->terminal, VS_STYLE_FAINT), headings[i]);
    for (size_t i = 0; i < stacks->count && i < most; i++)
        put_row(fleet, stacks->items[i]);
    if (stacks->count > most)
        vs_out_printf(vs_terminal_remark(fleet->terminal, VS_STYLE_FAINT), "... and %zu more below",
                      stacks->count - most);
    vs_terminal_table(fleet->terminal, 0, "rmeeE");
}

static stack_list choose_stacks(const struct vs_fleet_analysis *analysis, const struct vs_view *view)
{
    stack_list chosen = {0};
    size_t odd = 0;
    VS_EACH (stack, &analysis->stacks) {
        odd += stack->odd;
        bool has_room = view->summary || (chosen.count < STACKS_SHOWN && (!stack->odd || odd <= MOST_ODD_SHOWN));
        if (view->verbose || (has_room && !stack->incidental))
            VS_APPEND(analysis->arena, &chosen, stack);
    }
    return chosen;
}

void vs_text_fleet_stacks(struct vs_fleet_terminal *fleet, const struct vs_view *view)
{
    stack_list chosen = choose_stacks(fleet->analysis, view);
    if (chosen.count && (view->summary || (chosen.count >= OVERVIEW_FROM && !view->verbose)))
        put_overview(fleet, &chosen, view->summary ? SIZE_MAX : OVERVIEW_ROWS);
    for (size_t i = 0; !view->summary && i < chosen.count && !fleet->terminal->out->error; i++)
        put_stack(fleet, chosen.items[i]);
    size_t left_out = fleet->analysis->stacks.count - chosen.count;
    if (!left_out && chosen.count)
        return;
    vs_terminal_blank(fleet->terminal);
    if (left_out)
        vs_out_printf(&fleet->terminal->text, "... and %zu more stack%s, shown by -v", left_out, vs_plural(left_out));
    else
        vs_out_text(&fleet->terminal->text, "No thread matches.");
    vs_terminal_paragraph(fleet->terminal, 0, 4);
}
