/* The first lines of a fleet's report: how large it is, and which hosts have what. */
#include "fleet.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    PROGRAMS_NAMED = 3,
    FINDINGS_LISTED = 5,
    FILES_NAMED = 3
};

static int compare_programs(const void *left, const void *right)
{
    const struct vs_fleet_program *a = *(const struct vs_fleet_program *const *)left,
                                  *b = *(const struct vs_fleet_program *const *)right;
    return VS_COMPARE(b->processes, a->processes) ?: VS_COMPARE(a, b);
}

/* "12 hosts", "24 dumps of 12 hosts", or "24 dumps" if one does not name its host. */
static void put_size(struct vs_out *out, const struct vs_fleet *fleet)
{
    VS_CLEANUP(vs_index_free) struct vs_index hosts = {0};
    bool all_named = true;
    VS_EACH (dump, &fleet->dumps) {
        const char *name = dump->snapshot->host.name ?: "";
        all_named &= *name != '\0';
        vs_index_text(&hosts, name);
    }
    if (!fleet->names_suffice)
        vs_out_printf(out, "%zu dump%s%s", fleet->dumps.count, vs_plural(fleet->dumps.count), all_named ? " of " : "");
    if (all_named)
        vs_out_printf(out, "%zu host%s", hosts.count, vs_plural(hosts.count));
}

void vs_text_fleet_title(struct vs_fleet_terminal *fleet)
{
    const struct vs_fleet_analysis *analysis = fleet->analysis;
    size_t processes = 0, threads = 0;
    VS_VEC(const struct vs_fleet_program *) programs = {0};
    VS_EACH (program, &analysis->programs)
        if (program->processes) {
            VS_PUSH(&programs, program);
            processes += program->processes;
        }
    VS_SORT(&programs, compare_programs);
    VS_EACH (dump, &analysis->fleet->dumps)
        VS_EACH (process, &dump->snapshot->processes)
            threads += (*process)->outsider ? 0 : (*process)->threads.count;
    struct vs_out *out = &fleet->terminal->text;
    vs_terminal_style(fleet->terminal, VS_STYLE_STRONG);
    put_size(out, analysis->fleet);
    vs_out_printf(out, ", %zu process%s, %zu thread%s", processes, processes == 1 ? "" : "es", threads,
                  vs_plural(threads));
    vs_terminal_style(fleet->terminal, VS_STYLE_PLAIN);
    for (size_t i = 0; i < programs.count && i < PROGRAMS_NAMED; i++) {
        vs_out_text(out, i ? ", " : ": ");
        if (programs.items[i]->processes > 1)
            vs_out_printf(out, "%zu x ", programs.items[i]->processes);
        vs_out_safe(out, programs.items[i]->name);
    }
    vs_out_text(out, programs.count > PROGRAMS_NAMED ? ", ..." : "");
    vs_terminal_paragraph(fleet->terminal, 0, 4);
    free(programs.items);
}

static void put_row(struct vs_fleet_terminal *fleet, enum vs_style style, const char *what,
                    const vs_dump_numbers *dumps)
{
    if (!dumps->count)
        return;
    vs_out_decimal(vs_terminal_cell(fleet->terminal, VS_STYLE_STRONG), dumps->count);
    vs_out_text(vs_terminal_cell(fleet->terminal, style), what);
    vs_terminal_cell(fleet->terminal, VS_STYLE_PLAIN);
    vs_text_hosts(fleet, dumps, VS_FEW_HOSTS);
}

static bool have_same_row(const struct vs_fleet_finding *a, const struct vs_fleet_finding *b)
{
    return a->example->kind == b->example->kind && a->dumps.count == b->dumps.count &&
           memcmp(a->dumps.items, b->dumps.items, a->dumps.count * sizeof *a->dumps.items) == 0;
}

/* Returns how many findings the row stands for. */
static size_t put_finding(struct vs_fleet_terminal *fleet, const struct vs_fleet_finding *finding, size_t left)
{
    size_t count = 1;
    while (count < left && have_same_row(finding, finding + count))
        count++;
    VS_AUTOFREE char *kind = vs_strdup(vs_finding_kinds[finding->example->kind].name);
    for (char *letter = kind; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    VS_AUTOFREE char *several = count > 1 ? vs_format("%s (%zu different)", kind, count) : NULL;
    put_row(fleet, finding->proven.count ? VS_STYLE_ALARM : VS_STYLE_WARNING, several ?: kind, &finding->dumps);
    return count;
}

static void put_findings(struct vs_fleet_terminal *fleet)
{
    const struct vs_fleet_analysis *analysis = fleet->analysis;
    size_t listed = 0, total = analysis->findings.count;
    for (size_t rows = 0; listed < total && (rows < FINDINGS_LISTED || listed + 1 == total); rows++)
        listed += put_finding(fleet, &analysis->findings.items[listed], total - listed);
    VS_CLEANUP(vs_index_free) struct vs_index seen = {0};
    vs_dump_numbers rest = {0};
    for (size_t i = listed; i < analysis->findings.count; i++)
        VS_EACH (dump, &analysis->findings.items[i].dumps)
            if (vs_index_bytes(&seen, dump, sizeof *dump) == rest.count)
                VS_APPEND(analysis->arena, &rest, *dump);
    put_row(fleet, VS_STYLE_WARNING, "other findings", &rest);
}

static void put_skipped(struct vs_terminal *terminal, const struct vs_fleet *fleet)
{
    size_t count = fleet->skipped.count;
    if (!count)
        return;
    vs_out_decimal(vs_terminal_cell(terminal, VS_STYLE_STRONG), count);
    vs_out_printf(vs_terminal_cell(terminal, VS_STYLE_WARNING), "file%s skipped", vs_plural(count));
    struct vs_out *out = vs_terminal_cell(terminal, VS_STYLE_PLAIN);
    for (size_t i = 0; i < count && i < FILES_NAMED; i++) {
        vs_out_text(out, i ? ", " : "");
        vs_out_safe(out, fleet->skipped.items[i].file);
    }
    if (count > FILES_NAMED)
        vs_out_printf(out, " and %zu more", count - FILES_NAMED);
}

/* A host that is unlike the rest may be the one that is stalled. */
static void put_unremarkable(struct vs_fleet_terminal *fleet)
{
    const struct vs_fleet_analysis *analysis = fleet->analysis;
    VS_AUTOFREE bool *is_odd = vs_calloc(analysis->fleet->dumps.count, sizeof *is_odd);
    VS_EACH (dump, &analysis->odd)
        is_odd[*dump] = true;
    vs_dump_numbers rest = {0};
    VS_EACH (dump, &analysis->clear)
        if (!is_odd[*dump])
            VS_APPEND(analysis->arena, &rest, *dump);
    put_row(fleet, VS_STYLE_PLAIN, "nothing found", &rest);
}

void vs_text_fleet_census(struct vs_fleet_terminal *fleet)
{
    const struct vs_fleet_analysis *analysis = fleet->analysis;
    bool is_clear = analysis->clear.count == analysis->fleet->dumps.count && !analysis->fleet->skipped.count;
    put_row(fleet, VS_STYLE_ALARM, "CRASHED", &analysis->crashed);
    put_findings(fleet);
    put_row(fleet, VS_STYLE_WARNING, "No verdict", &analysis->no_verdict);
    put_skipped(fleet->terminal, analysis->fleet);
    put_row(fleet, VS_STYLE_WARNING, "unlike the rest", &analysis->odd);
    put_row(fleet, VS_STYLE_PLAIN, "partial", &analysis->partial);
    if (is_clear)
        put_row(fleet, VS_STYLE_STRONG, "No findings", &analysis->clear);
    else
        put_unremarkable(fleet);
    vs_terminal_table(fleet->terminal, 2, "rle");
}
