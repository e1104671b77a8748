/* Which stacks of tasks grew between two dumps. */
#include "wording.h"

enum {
    GROWN_SHOWN = 20,
    SHRUNK_SHOWN = 5,
};

static void put_row(struct vs_terminal *terminal, const struct vs_task_change *change)
{
    const struct vs_task *task = change->example.task;
    bool grew = change->after > change->before;
    vs_out_printf(vs_terminal_cell(terminal, grew ? VS_STYLE_WARNING : VS_STYLE_STRONG), "%+lld",
                  (long long)change->after - (long long)change->before);
    vs_out_decimal(vs_terminal_cell(terminal, VS_STYLE_PLAIN), change->after);
    vs_terminal_fitted_cell(terminal, VS_STYLE_PLAIN, vs_fit_task_callers, task);
    struct vs_out *out = vs_terminal_cell(terminal, VS_STYLE_SOURCE);
    if (task->created_by)
        vs_out_source(out, task->created_by, false);
}

static void put_totals(struct vs_terminal *terminal, const vs_task_changes *changes, size_t grown, size_t shrunk)
{
    size_t before = 0, after = 0;
    VS_EACH (change, changes) {
        before += change->before;
        after += change->after;
    }
    vs_terminal_style(terminal, VS_STYLE_STRONG);
    vs_out_printf(&terminal->text, "From %zu to %zu ", before, after);
    vs_out_task_noun(&terminal->text, changes->items->example.task, after);
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_out_printf(&terminal->text, ": %zu stack%s grew, %zu shrank, %zu did neither", grown, vs_plural(grown), shrunk,
                  changes->count - grown - shrunk);
    vs_terminal_paragraph(terminal, 0, 4);
}

void vs_text_task_changes(struct vs_terminal *terminal, const vs_task_changes *changes)
{
    static const char *const headings[] = {"CHANGE", "NOW", "WHERE", "CREATED AT"};
    size_t grown = 0, shrunk = 0, shown = 0;
    VS_EACH (change, changes) {
        grown += change->after > change->before;
        shrunk += change->after < change->before;
    }
    if (!changes->count)
        return;
    vs_terminal_blank(terminal);
    put_totals(terminal, changes, grown, shrunk);
    if (!grown && !shrunk)
        return;
    for (size_t i = 0; i < VS_COUNT(headings); i++)
        vs_out_text(vs_terminal_cell(terminal, VS_STYLE_FAINT), headings[i]);
    for (size_t i = 0; i < changes->count; i++) {
        const struct vs_task_change *change = &changes->items[i];
        bool is_large = change->after > change->before ? i < GROWN_SHOWN : changes->count - i <= SHRUNK_SHOWN;
        if (change->after == change->before || !(is_large || terminal->verbose))
            continue;
        put_row(terminal, change);
        shown++;
    }
    if (shown < grown + shrunk)
        vs_out_printf(vs_terminal_remark(terminal, VS_STYLE_FAINT), "... and %zu smaller changes; -v lists them",
                      grown + shrunk - shown);
    vs_terminal_table(terminal, 2, "rrEm");
}
