/* How a few hosts differ from the rest. */
#include "fleet.h"

enum {
    SHOWN_OF_A_KIND = 4,
    BUILD_ID_SHOWN = 12
};

/* 3 threads "worker-*" (socket) in fetch at rates.c:40 */
static void put_members(struct vs_out *out, const struct vs_fleet_stack *stack, size_t count)
{
    struct vs_thread thread = vs_fleet_group_thread(&stack->example);
    if (count)
        vs_out_printf(out, "%zu ", count);
    vs_out_printf(out, "%s%s ", vs_fleet_stack_noun(stack), count ? vs_plural(count) : "");
    if (thread.name || thread.runtime_name) {
        vs_out_names(out, &stack->example.threads->members, 1);
        vs_out_char(out, ' ');
    }
    vs_out_text(out, "in ");
    vs_out_site(out, &thread);
    vs_out_text(out, " (");
    vs_out_safe(out, vs_fleet_stack_doing(stack));
    vs_out_char(out, ')');
}

static void put_values(struct vs_out *out, const char *before, const struct vs_oddity *oddity, int length)
{
    VS_AUTOFREE char *text =
        vs_format("%s%.*s; most have %.*s", before, length, oddity->value, length, oddity->usual_value);
    vs_out_safe(out, text);
}

static void put_difference(struct vs_out *out, const struct vs_oddity *oddity)
{
    const char *bound = oddity->dumps.count > 1 && oddity->count > 1 ? "up to " : "";
    switch (oddity->kind) {
    case VS_ODD_STACK:
        vs_out_text(out, bound);
        put_members(out, oddity->stack, oddity->count);
        vs_out_text(out, "; no other has this stack");
        break;
    case VS_ODD_CROWD:
        vs_out_text(out, bound);
        put_members(out, oddity->stack, oddity->count);
        vs_out_printf(out, "; the median is %zu", oddity->usual_count);
        break;
    case VS_ODD_ABSENCE:
        vs_out_text(out, "no ");
        put_members(out, oddity->stack, 0);
        vs_out_printf(out, "; the median is %zu", oddity->usual_count);
        break;
    case VS_ODD_PROGRAM:
        vs_out_safe(out, oddity->program);
        vs_out_text(out, " is in no other dump");
        break;
    case VS_ODD_TIME:
        vs_out_text(out, oddity->value ? "dumped at " : "dumped at other times");
        vs_out_safe(out, oddity->value ?: "");
        vs_out_text(out, "; the rest around ");
        vs_out_safe(out, oddity->usual_value);
        break;
    case VS_ODD_ARCH:
        put_values(out, "", oddity, -1);
        break;
    case VS_ODD_BUILD:
        vs_out_safe(out, oddity->program);
        put_values(out, " has build ID ", oddity, BUILD_ID_SHOWN);
        break;
    case VS_ODD_KERNEL:
        put_values(out, "Linux ", oddity, -1);
        break;
    }
}

void vs_text_oddities(struct vs_fleet_terminal *fleet)
{
    struct vs_terminal *terminal = fleet->terminal;
    if (!fleet->analysis->oddities.count)
        return;
    vs_terminal_blank(terminal);
    vs_terminal_style(terminal, VS_STYLE_STRONG);
    vs_out_text(&terminal->text, "Unlike the rest:");
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_terminal_paragraph(terminal, 0, 4);
    size_t seen[VS_ODD_KERNEL + 1] = {0}, left_out = 0;
    VS_EACH (oddity, &fleet->analysis->oddities) {
        if (seen[oddity->kind]++ >= SHOWN_OF_A_KIND && !terminal->verbose) {
            left_out++;
            continue;
        }
        vs_terminal_style(terminal, VS_STYLE_WARNING);
        vs_text_hosts(fleet, &oddity->dumps, VS_FEW_HOSTS);
        vs_out_char(&terminal->text, ':');
        vs_terminal_style(terminal, VS_STYLE_PLAIN);
        vs_out_char(&terminal->text, ' ');
        put_difference(&terminal->text, oddity);
        vs_terminal_paragraph(terminal, 2, 6);
    }
    if (!left_out)
        return;
    vs_out_printf(&terminal->text, "... and %zu more; -v lists them", left_out);
    vs_terminal_paragraph(terminal, 2, 6);
}
