/* The findings of a fleet, each once, and what they do not cover. */
#include "fleet.h"

enum {
    FINDINGS_SHOWN = 10,
    EPISODES_SHOWN = 5,
    NOTES_SHOWN = 3,
    SKIPPED_SHOWN = 10
};

static size_t room_for(const struct vs_fleet_terminal *fleet, size_t count, size_t most)
{
    return fleet->terminal->verbose ? count : VS_MIN(count, most);
}

static void put_rest(struct vs_terminal *terminal, size_t indent, size_t count, const char *noun)
{
    if (!count)
        return;
    vs_out_printf(&terminal->text, "... and %zu more %s%s; -v lists them", count, noun, vs_plural(count));
    vs_terminal_paragraph(terminal, indent, indent + 4);
}

static void put_label(struct vs_terminal *terminal, enum vs_style style, const char *label)
{
    vs_terminal_style(terminal, style);
    vs_out_text(&terminal->text, label);
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_out_char(&terminal->text, ' ');
}

static bool is_short_list(const struct vs_fleet_terminal *fleet, const vs_dump_numbers *dumps)
{
    return vs_hosts_that_fit(fleet, dumps, VS_FEW_HOSTS) == dumps->count;
}

static void open_spread(struct vs_fleet_terminal *fleet, const vs_dump_numbers *dumps)
{
    vs_terminal_blank(fleet->terminal);
    vs_out_text(&fleet->terminal->text, "On ");
    if (is_short_list(fleet, dumps))
        vs_text_spread(fleet, dumps, VS_MANY_HOSTS);
    else
        vs_text_share(fleet, dumps);
}

/* A long list stands below its finding, so that the finding is on the first screen. */
static void put_long_list(struct vs_fleet_terminal *fleet, const vs_dump_numbers *dumps)
{
    bool is_all = dumps->count == fleet->analysis->fleet->dumps.count && !fleet->terminal->verbose;
    if (is_short_list(fleet, dumps) || (is_all && dumps->count > vs_hosts_that_fit(fleet, dumps, VS_MANY_HOSTS)))
        return;
    put_label(fleet->terminal, VS_STYLE_STRONG, fleet->analysis->fleet->names_suffice ? "Hosts:" : "Dumps:");
    vs_text_hosts(fleet, dumps, VS_MANY_HOSTS);
    vs_terminal_paragraph(fleet->terminal, 2, 6);
}

static void close_spread(struct vs_fleet_terminal *fleet, size_t count, size_t example)
{
    struct vs_out *out = &fleet->terminal->text;
    vs_out_text(out, count > 1 ? ". As on " : "");
    vs_out_safe(out, count > 1 ? vs_host_label(fleet, example) : "");
    vs_out_char(out, ':');
    vs_terminal_paragraph(fleet->terminal, 0, 4);
    vs_text_turn_to(fleet, example);
}

static void put_finding(struct vs_fleet_terminal *fleet, const struct vs_fleet_finding *finding)
{
    struct vs_out *out = &fleet->terminal->text;
    open_spread(fleet, &finding->dumps);
    if (finding->count > finding->dumps.count)
        vs_out_printf(out, "; %zu times in all", finding->count);
    if (finding->proven.count && finding->proven.count < finding->dumps.count) {
        vs_dump_numbers suspected = vs_dumps_without(fleet->analysis->arena, &finding->dumps, &finding->proven);
        vs_out_text(out, "; only suspected on ");
        vs_text_hosts(fleet, &suspected, VS_FEW_HOSTS);
    }
    if (finding->longest_ms / 2 > VS_MAX(finding->example->age_ms, 500)) {
        vs_out_printf(out, "; longest, for %s, on ", vs_phrase_bounded_age(finding->longest_ms, true).text);
        vs_out_safe(out, vs_host_label(fleet, finding->longest_dump));
    }
    close_spread(fleet, finding->dumps.count, finding->dump);
    vs_text_finding_in_full(fleet->dump, (size_t)(finding->example - fleet->dump->snapshot->findings.items));
    put_long_list(fleet, &finding->dumps);
}

static size_t count_crashes(const struct vs_fleet_analysis *analysis)
{
    size_t count = 0;
    while (count < analysis->stacks.count && analysis->stacks.items[count].role == VS_ROLE_FATAL)
        count++;
    return count;
}

void vs_text_fleet_findings(struct vs_fleet_terminal *fleet)
{
    const struct vs_fleet_analysis *analysis = fleet->analysis;
    size_t crashes = count_crashes(analysis), shown = room_for(fleet, crashes, FINDINGS_SHOWN);
    for (size_t i = 0; i < shown; i++) {
        const struct vs_fleet_stack *stack = &analysis->stacks.items[i];
        open_spread(fleet, &stack->dumps);
        close_spread(fleet, stack->dumps.count, stack->example.dump);
        vs_text_crash(fleet->dump, stack->example.threads);
        put_long_list(fleet, &stack->dumps);
    }
    size_t left_out = crashes - shown;
    shown = room_for(fleet, analysis->findings.count, FINDINGS_SHOWN);
    for (size_t i = 0; i < shown; i++)
        put_finding(fleet, &analysis->findings.items[i]);
    left_out += analysis->findings.count - shown;
    if (left_out)
        vs_terminal_blank(fleet->terminal);
    put_rest(fleet->terminal, 0, left_out, "finding");
}

static void put_episode(struct vs_fleet_terminal *fleet, const struct vs_fleet_episode *episode)
{
    struct vs_out *out = &fleet->terminal->text;
    const struct vs_episode *longest = episode->longest;
    put_label(fleet->terminal, VS_STYLE_WARNING, vs_finding_kinds[longest->kind].name);
    if (episode->count > 1)
        vs_out_printf(out, "%zu times ", episode->count);
    vs_out_text(out, "on ");
    vs_text_spread(fleet, &episode->dumps, VS_FEW_HOSTS);
    vs_out_printf(out, "; for %s", vs_phrase_age(longest->duration_ms).text);
    vs_out_text(out, episode->count > 1 ? " at the longest" : "");
    vs_out_text(out, episode->dumps.count > 1 ? ", on " : "");
    vs_out_safe(out, episode->dumps.count > 1 ? vs_host_label(fleet, episode->dump) : "");
    vs_out_text(out, ": ");
    vs_out_safe(out, longest->summary);
    vs_out_text(out, longest->function ? ", in " : "");
    vs_out_safe(out, longest->function ?: "");
    vs_terminal_paragraph(fleet->terminal, 2, 6);
}

void vs_text_fleet_episodes(struct vs_fleet_terminal *fleet)
{
    size_t count = fleet->analysis->episodes.count, shown = room_for(fleet, count, EPISODES_SHOWN);
    if (!count)
        return;
    vs_terminal_blank(fleet->terminal);
    put_label(fleet->terminal, VS_STYLE_STRONG, "Episodes");
    vs_out_text(&fleet->terminal->text, "that came and went while the hosts were watched:");
    vs_terminal_paragraph(fleet->terminal, 0, 4);
    for (size_t i = 0; i < shown; i++)
        put_episode(fleet, &fleet->analysis->episodes.items[i]);
    put_rest(fleet->terminal, 2, count - shown, "kind");
}

static void put_gap(struct vs_fleet_terminal *fleet, const char *label, const vs_dump_numbers *dumps, const char *text)
{
    if (!dumps->count)
        return;
    put_label(fleet->terminal, VS_STYLE_STRONG, label);
    vs_out_text(&fleet->terminal->text, "on ");
    vs_text_hosts(fleet, dumps, VS_FEW_HOSTS);
    vs_out_text(&fleet->terminal->text, ": ");
    vs_out_safe(&fleet->terminal->text, text);
    vs_terminal_paragraph(fleet->terminal, 0, 4);
}

static void put_skipped(struct vs_fleet_terminal *fleet)
{
    const struct vs_fleet *all = fleet->analysis->fleet;
    size_t shown = room_for(fleet, all->skipped.count, SKIPPED_SHOWN);
    for (size_t i = 0; i < shown; i++) {
        put_label(fleet->terminal, VS_STYLE_STRONG, "Skipped");
        vs_out_safe(&fleet->terminal->text, all->skipped.items[i].file);
        vs_out_text(&fleet->terminal->text, ": ");
        vs_out_safe(&fleet->terminal->text, all->skipped.items[i].reason);
        vs_terminal_paragraph(fleet->terminal, 0, 4);
    }
    put_rest(fleet->terminal, 0, all->skipped.count - shown, "skipped file");
}

/* Without this, a verdict that was asked to pass over young findings would read as an all-clear. */
static vs_dump_numbers with_min_age(const struct vs_fleet_analysis *analysis, int64_t *most_ms)
{
    vs_dump_numbers dumps = {0};
    VS_EACH (dump, &analysis->clear) {
        int64_t min_age_ms = analysis->fleet->dumps.items[*dump].snapshot->min_age_ms;
        *most_ms = VS_MAX(*most_ms, min_age_ms);
        if (min_age_ms)
            VS_APPEND(analysis->arena, &dumps, *dump);
    }
    return dumps;
}

void vs_text_fleet_gaps(struct vs_fleet_terminal *fleet)
{
    const struct vs_fleet_analysis *analysis = fleet->analysis;
    int64_t min_age_ms = 0;
    vs_dump_numbers aged = with_min_age(analysis, &min_age_ms);
    if (analysis->no_verdict.count || analysis->partial.count || analysis->fleet->skipped.count ||
        analysis->caveats.count || aged.count)
        vs_terminal_blank(fleet->terminal);
    put_gap(fleet, "No verdict", &analysis->no_verdict, "not all waits could be checked, so a hang is not ruled out");
    put_skipped(fleet);
    put_gap(fleet, "Partial", &analysis->partial, "a target or a thread's stack is missing");
    VS_AUTOFREE char *age =
        vs_format("--min-age left out findings of up to %s, if any", vs_phrase_age(min_age_ms).text);
    put_gap(fleet, "Note", &aged, age);
    size_t shown = room_for(fleet, analysis->caveats.count, NOTES_SHOWN);
    for (size_t i = 0; i < shown; i++)
        put_gap(fleet, "Note", &analysis->caveats.items[i].dumps, analysis->caveats.items[i].text);
    put_rest(fleet->terminal, 0, analysis->caveats.count - shown, "note");
}
