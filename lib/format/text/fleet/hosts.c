/* Hosts in a few words, and the turning from one host's dump to another's. */
#include "fleet.h"

#include <string.h>

enum {
    MOST_EXCEPTIONS = 4,
    ROOM_PER_HOST = 8 /* bytes; fewer are named if their names are longer, as those of pods are */
};

struct vs_fleet_terminal vs_fleet_terminal_on(struct vs_dump_terminal *dump, const struct vs_fleet *fleet)
{
    struct vs_fleet_analysis *analysis = vs_fleet_analyze(fleet);
    return (struct vs_fleet_terminal){dump, &dump->terminal, analysis,
                                      vs_arena_alloc(analysis->arena, fleet->dumps.count, sizeof dump->thread_index)};
}

void vs_fleet_terminal_free(struct vs_fleet_terminal *fleet)
{
    for (size_t i = 0; i < fleet->analysis->fleet->dumps.count; i++)
        vs_thread_index_free(&fleet->thread_indexes[i]);
    vs_fleet_analysis_free(fleet->analysis);
}

void vs_text_turn_to(struct vs_fleet_terminal *fleet, size_t number)
{
    struct vs_dump_terminal *dump = fleet->dump;
    dump->snapshot = fleet->analysis->fleet->dumps.items[number].snapshot;
    if (!fleet->thread_indexes[number].members.count)
        fleet->thread_indexes[number] = vs_thread_index_of(dump->snapshot);
    dump->thread_index = fleet->thread_indexes[number];
    dump->groups = fleet->analysis->groups[number].threads;
    dump->task_groups = fleet->analysis->groups[number].tasks;
}

const char *vs_host_label(const struct vs_fleet_terminal *fleet, size_t number)
{
    return fleet->analysis->fleet->dumps.items[number].label;
}

const char *vs_host_noun(const struct vs_fleet_terminal *fleet)
{
    return fleet->analysis->fleet->names_suffice ? "host" : "dump";
}

size_t vs_hosts_that_fit(const struct vs_fleet_terminal *fleet, const vs_dump_numbers *dumps, size_t most)
{
    size_t fitting = 0;
    for (size_t used = 0; fitting < VS_MIN(dumps->count, most); fitting++) {
        used += strlen(vs_host_label(fleet, dumps->items[fitting])) + strlen(", ");
        if (fitting && used > most * ROOM_PER_HOST)
            break;
    }
    /* "and 1 more" would save nothing. */
    return fitting + 1 == dumps->count ? dumps->count : fitting;
}

static void put_labels(struct vs_fleet_terminal *fleet, const vs_dump_numbers *dumps, size_t shown)
{
    struct vs_out *out = &fleet->terminal->text;
    for (size_t i = 0; i < shown; i++) {
        vs_out_text(out, i ? ", " : "");
        vs_out_safe(out, vs_host_label(fleet, dumps->items[i]));
    }
    if (shown < dumps->count)
        vs_out_printf(out, " and %zu more", dumps->count - shown);
}

static vs_dump_numbers others_than(const struct vs_fleet_analysis *analysis, const vs_dump_numbers *dumps)
{
    size_t total = analysis->fleet->dumps.count;
    VS_AUTOFREE bool *listed = vs_calloc(total, sizeof *listed);
    VS_EACH (dump, dumps)
        listed[*dump] = true;
    vs_dump_numbers others = {0};
    for (size_t dump = 0; dump < total; dump++)
        if (!listed[dump])
            VS_APPEND(analysis->arena, &others, dump);
    return others;
}

void vs_text_hosts(struct vs_fleet_terminal *fleet, const vs_dump_numbers *dumps, size_t most)
{
    size_t missing = fleet->analysis->fleet->dumps.count - dumps->count;
    size_t shown = fleet->terminal->verbose ? dumps->count : vs_hosts_that_fit(fleet, dumps, most);
    if ((shown == dumps->count && (shown <= most || fleet->terminal->verbose)) ||
        missing > VS_MIN((size_t)MOST_EXCEPTIONS, dumps->count - 1)) {
        put_labels(fleet, dumps, shown);
        return;
    }
    vs_dump_numbers others = others_than(fleet->analysis, dumps);
    vs_out_text(&fleet->terminal->text, missing ? "all but " : "all");
    put_labels(fleet, &others, others.count);
}

void vs_text_share(struct vs_fleet_terminal *fleet, const vs_dump_numbers *dumps)
{
    struct vs_out *out = &fleet->terminal->text;
    size_t total = fleet->analysis->fleet->dumps.count;
    if (dumps->count < total)
        vs_out_printf(out, "%zu of %zu %ss", dumps->count, total, vs_host_noun(fleet));
    else if (total == 2)
        vs_out_printf(out, "both %ss", vs_host_noun(fleet));
    else
        vs_out_printf(out, "all %zu %ss", total, vs_host_noun(fleet));
}

void vs_text_spread(struct vs_fleet_terminal *fleet, const vs_dump_numbers *dumps, size_t most)
{
    struct vs_out *out = &fleet->terminal->text;
    size_t total = fleet->analysis->fleet->dumps.count;
    if (dumps->count == 1) {
        put_labels(fleet, dumps, 1);
        if (total > 1)
            vs_out_printf(out, " (1 of %zu %ss)", total, vs_host_noun(fleet));
        return;
    }
    vs_text_share(fleet, dumps);
    if (dumps->count < total || (most >= VS_MANY_HOSTS && total <= most)) {
        vs_out_text(out, ": ");
        vs_text_hosts(fleet, dumps, most);
    }
}

void vs_text_host_table(struct vs_fleet_terminal *fleet)
{
    static const char *const headings[] = {"HOST", "THREADS", "FINDINGS", "TIME", "ARCH", "KERNEL", "FILE"};
    struct vs_terminal *terminal = fleet->terminal;
    for (size_t i = 0; i < VS_COUNT(headings); i++)
        vs_out_text(vs_terminal_cell(terminal, VS_STYLE_FAINT), headings[i]);
    VS_EACH (dump, &fleet->analysis->fleet->dumps) {
        const struct vs_snapshot *snapshot = dump->snapshot;
        size_t threads = 0;
        VS_EACH (process, &snapshot->processes)
            threads += (*process)->outsider ? 0 : (*process)->threads.count;
        vs_out_safe(vs_terminal_cell(terminal, VS_STYLE_STRONG), dump->label);
        vs_out_decimal(vs_terminal_cell(terminal, VS_STYLE_PLAIN), threads);
        struct vs_out *out = vs_terminal_cell(terminal, snapshot->findings.count ? VS_STYLE_WARNING : VS_STYLE_PLAIN);
        if (snapshot->findings.count || vs_snapshot_has_verdict(snapshot))
            vs_out_decimal(out, snapshot->findings.count);
        else
            vs_out_text(out, "unknown");
        const char *const facts[] = {snapshot->time, snapshot->host.arch, snapshot->host.kernel, dump->file};
        for (size_t i = 0; i < VS_COUNT(facts); i++)
            vs_out_safe(vs_terminal_cell(terminal, VS_STYLE_PLAIN), facts[i] ?: "-");
    }
    vs_terminal_table(terminal, 0, "mrrllem");
}

void vs_text_fleet_stamp(struct vs_fleet_terminal *fleet)
{
    struct vs_time_span span = vs_fleet_time_span(fleet->analysis->fleet);
    const char *first = span.first, *last = span.last;
    if (!first)
        return;
    struct vs_terminal *terminal = fleet->terminal;
    bool is_span = strcmp(first, last) != 0;
    vs_terminal_style(terminal, VS_STYLE_FAINT);
    vs_out_text(&terminal->text, is_span ? "Dumped from " : "Dumped at ");
    vs_out_safe(&terminal->text, first);
    vs_out_text(&terminal->text, is_span ? " to " : "");
    vs_out_safe(&terminal->text, is_span ? last : "");
    vs_out_char(&terminal->text, '.');
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_terminal_paragraph(terminal, 0, 4);
}
