/* The comparison of two dumps, as text. */
#include "dump.h"
#include "vstack/base/index.h"

enum {
    CALLERS_ROOM = 100
};

enum section {
    NEVER_RAN,
    SAME,
    CAME_BACK,
    BLIND,
    MOVED,
    NEW,
    GONE,
    SECTIONS
};

static const char *const headings[SECTIONS] = {
    [NEVER_RAN] = "Did not move, and never ran in between",
    [SAME] = "In the same place",
    [CAME_BACK] = "Ran in between, and in the same place again",
    [BLIND] = "In the same state, without stacks to compare",
    [MOVED] = "Moved",
    [NEW] = "New",
    [GONE] = "Gone",
};

static enum section section_of(const struct vs_thread_change *change)
{
    if (change->move != VS_MOVE_SAME)
        return change->move == VS_MOVE_MOVED ? MOVED : change->move == VS_MOVE_NEW ? NEW : GONE;
    if (change->ran == VS_RAN_NO)
        return NEVER_RAN;
    return change->blind ? BLIND : change->ran == VS_RAN_YES ? CAME_BACK : SAME;
}

static void put_location(struct vs_out *out, const struct vs_thread_change *change)
{
    if (change->move != VS_MOVE_MOVED) {
        vs_out_callers(out, change->after ?: change->before, CALLERS_ROOM);
        return;
    }
    VS_CLEANUP(vs_out_discard) struct vs_out from = VS_OUT_MEMORY, to = VS_OUT_MEMORY;
    vs_out_site(&from, change->before);
    vs_out_site(&to, change->after);
    bool alike = vs_same_text(vs_out_string(&from), vs_out_string(&to));
    vs_out_printf(out, "%s -> %s", from.bytes, alike ? "the same, but for another frame or its wait" : to.bytes);
}

/* Threads whose lines would read the same. */
struct row {
    const struct vs_thread_change *first;
    vs_thread_refs members;
};

static void put_section(struct vs_terminal *terminal, struct vs_arena *arena, const struct vs_snapshot_diff *diff,
                        enum section section, bool merge)
{
    VS_CLEANUP(vs_index_free) struct vs_index texts = {0};
    VS_VEC(struct row) rows = {0};
    size_t threads = 0;
    VS_EACH (change, &diff->threads) {
        if (section_of(change) != section)
            continue;
        put_location(&terminal->text, change);
        size_t number = merge ? vs_index_text(&texts, vs_out_string(&terminal->text)) : rows.count;
        terminal->text.size = 0;
        while (number >= rows.count)
            VS_APPEND(arena, &rows, (struct row){.first = change});
        VS_APPEND(arena, &rows.items[number].members,
                  (struct vs_thread_ref){change->process, change->after ?: change->before});
        threads++;
    }
    if (!threads)
        return;
    vs_terminal_blank(terminal);
    vs_terminal_style(terminal, VS_STYLE_STRONG);
    vs_out_printf(&terminal->text, "%s: %zu thread%s", headings[section], threads, vs_plural(threads));
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_terminal_paragraph(terminal, 0, 4);
    VS_EACH (row, &rows) {
        vs_out_decimal(vs_terminal_cell(terminal, VS_STYLE_STRONG), row->members.count);
        vs_out_tids(vs_terminal_cell(terminal, VS_STYLE_PLAIN), &row->members, terminal->verbose ? SIZE_MAX : 1);
        vs_out_names(vs_terminal_cell(terminal, VS_STYLE_PLAIN), &row->members, 1);
        if (section == MOVED)
            put_location(vs_terminal_cell(terminal, VS_STYLE_PLAIN), row->first);
        else
            vs_terminal_fitted_cell(terminal, VS_STYLE_PLAIN, vs_fit_callers, row->first->after ?: row->first->before);
    }
    vs_terminal_table(terminal, 2, "rlmW");
}

/* Findings are one if the same bug has hold of the same thread. */
static size_t finding_number(struct vs_index *known, const struct vs_finding *finding)
{
    VS_AUTOFREE char *key =
        vs_format("%d %d %s", finding->kind, finding->threads.count ? finding->threads.items->tid : 0,
                  finding->fingerprint ?: "");
    return vs_index_text(known, key);
}

/* The findings of `snapshot`, labelled by whether `other` has them too. A NULL label leaves those out. */
static void put_findings(struct vs_terminal *terminal, const struct vs_snapshot *snapshot,
                         const struct vs_snapshot *other, const char *shared_label, const char *own_label)
{
    VS_CLEANUP(vs_index_free) struct vs_index known = {0};
    VS_EACH (finding, &other->findings)
        finding_number(&known, finding);
    size_t in_other = known.count;
    VS_EACH (finding, &snapshot->findings) {
        const char *label = finding_number(&known, finding) < in_other ? shared_label : own_label;
        if (!label)
            continue;
        vs_out_text(&terminal->text, label);
        vs_text_finding(terminal, finding);
        vs_terminal_paragraph(terminal, 0, 4);
    }
}

static void put_opening(struct vs_terminal *terminal, const struct vs_snapshot_diff *diff,
                        const struct vs_snapshot *before, const struct vs_snapshot *after)
{
    size_t counts[VS_MOVE_GONE + 1] = {0};
    VS_EACH (change, &diff->threads)
        counts[change->move]++;
    struct vs_out *out = &terminal->text;
    vs_terminal_style(terminal, VS_STYLE_STRONG);
    vs_out_text(out, "Two dumps");
    if (diff->has_elapsed && diff->elapsed_s)
        vs_out_printf(out, ", %s apart", vs_phrase_age(1000 * VS_MAX(diff->elapsed_s, -diff->elapsed_s)).text);
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_out_printf(out, ": %zu thread%s in the same place, %zu moved, %zu new, %zu gone", counts[VS_MOVE_SAME],
                  vs_plural(counts[VS_MOVE_SAME]), counts[VS_MOVE_MOVED], counts[VS_MOVE_NEW], counts[VS_MOVE_GONE]);
    vs_terminal_paragraph(terminal, 0, 4);
    vs_out_text(out, diff->elapsed_s < 0 ? "Note: the dump given first is the later one" : "");
    vs_terminal_paragraph(terminal, 0, 4);
    if (before->host.name && after->host.name && !vs_same_text(before->host.name, after->host.name))
        vs_out_text(out, "Note: the dumps are of different hosts, where equal IDs need not mean the same thread");
    vs_terminal_paragraph(terminal, 0, 4);
    if (before->partial || after->partial)
        vs_out_text(out, "Note: a dump is partial, so threads may only seem to be new or gone");
    vs_terminal_paragraph(terminal, 0, 4);
}

void vs_dump_diff_text(struct vs_out *out, const struct vs_snapshot *before, const struct vs_snapshot *after,
                       const struct vs_view *view)
{
    struct vs_arena *arena = vs_arena_new();
    struct vs_snapshot_diff diff = vs_compare_snapshots(arena, before, after);
    VS_CLEANUP(vs_terminal_free) struct vs_terminal terminal = vs_terminal_on(out, view);
    put_opening(&terminal, &diff, before, after);
    if (before->findings.count || after->findings.count)
        vs_terminal_blank(&terminal);
    put_findings(&terminal, after, before, "In both: ", "New: ");
    put_findings(&terminal, before, after, NULL, "Gone: ");
    vs_task_changes changes = vs_compare_tasks(arena, before, after);
    vs_text_task_changes(&terminal, &changes);
    for (enum section section = 0; section < SECTIONS; section++)
        put_section(&terminal, arena, &diff, section, !view->no_group);
    vs_arena_free(arena);
}
