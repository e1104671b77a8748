/* A fleet for a person: which hosts have what, each finding once, what stands out, then each stack once. */
#include "fleet.h"

enum {
    SCREEN_LINES = 24
};

static void put_each_dump(struct vs_fleet_terminal *fleet, const struct vs_view *view)
{
    struct vs_terminal *terminal = fleet->terminal;
    VS_EACH (dump, &fleet->analysis->fleet->dumps) {
        vs_terminal_blank(terminal);
        vs_terminal_style(terminal, VS_STYLE_STRONG);
        vs_out_text(&terminal->text, "==> ");
        vs_out_safe(&terminal->text, dump->label);
        vs_out_text(&terminal->text, " <==");
        vs_terminal_style(terminal, VS_STYLE_PLAIN);
        vs_terminal_paragraph(terminal, 0, 4);
        if (!terminal->out->error)
            vs_dump_text(terminal->out, dump->snapshot, view);
    }
}

static void put_as_one(struct vs_fleet_terminal *fleet, const struct vs_view *view)
{
    vs_text_fleet_findings(fleet);
    vs_text_fleet_episodes(fleet);
    vs_text_oddities(fleet);
    vs_text_fleet_gaps(fleet);
    vs_text_fleet_stacks(fleet, view);
    vs_terminal_blank(fleet->terminal);
    if (view->verbose) {
        vs_text_host_table(fleet);
        vs_terminal_blank(fleet->terminal);
    }
    vs_text_folding_hint(fleet->terminal);
    vs_text_fleet_stamp(fleet);
    /* Without a pager, the end of a long report is all that is left on the screen. */
    if (fleet->terminal->lines >= 2 * SCREEN_LINES && !view->verbose) {
        vs_out_text(&fleet->terminal->text, "See the top:");
        vs_terminal_paragraph(fleet->terminal, 0, 4);
        vs_text_fleet_census(fleet);
    }
}

void vs_fleet_text(struct vs_out *out, const struct vs_fleet *fleet, const struct vs_view *view)
{
    struct vs_dump_terminal dump = {.terminal = vs_terminal_on(out, view)};
    struct vs_fleet_terminal terminal = vs_fleet_terminal_on(&dump, fleet);
    vs_text_fleet_title(&terminal);
    vs_text_fleet_census(&terminal);
    if (view->no_group)
        put_each_dump(&terminal, view);
    else
        put_as_one(&terminal, view);
    vs_fleet_terminal_free(&terminal);
    vs_terminal_free(&dump.terminal);
}
