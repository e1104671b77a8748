/* A profile, a count or a comparison of two, as a table for a terminal or a ticket. */
#include "format/profile_wording.h"
#include "wait_sites.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum {
    /* What is shown without -v. */
    ROW_LIMIT = 25,
    CALLER_LIMIT = 15,
    CHANCE_LIMIT = 3, /* of the largest changes, which are shown even if they may be chance */
    STACK_LIMIT = 10,
    FRAME_LIMIT = 40,
    HISTOGRAM_LIMIT = 10,

    BAR_WIDTH = 40,
};

/* Its columns are the numbers, a module and a key. */
struct table {
    struct vs_terminal terminal;
    struct vs_arena *arena;
    enum vs_key key;
    size_t numbers;
};

static void put_cell(struct table *table, enum vs_style style, const char *text)
{
    vs_out_escaped(vs_terminal_cell(&table->terminal, style), text, VS_ESCAPE_TERMINAL);
}

static void put_numbers(struct table *table, enum vs_style style, struct vs_cells cells)
{
    for (size_t i = 0; i < table->numbers; i++)
        put_cell(table, style, cells.items[i].text);
}

static void fit_name(struct vs_out *out, const void *name, size_t room)
{
    if (room == SIZE_MAX)
        vs_out_safe(out, name);
    else
        vs_out_name(out, name, room);
}

static void put_function(struct table *table, enum vs_style style, const char *name)
{
    vs_terminal_fitted_cell(&table->terminal, style, fit_name, name);
}

/* Begins a row with nothing but a key. */
static void skip_to_key(struct table *table)
{
    put_numbers(table, VS_STYLE_PLAIN, (struct vs_cells){0});
    put_cell(table, VS_STYLE_PLAIN, "");
}

static void put_below(struct table *table, enum vs_style style, const char *text)
{
    skip_to_key(table);
    put_cell(table, style, text);
}

/* The innermost frame ends the row, and its callers stand below it. */
static void put_stack(struct table *table, const struct vs_stack *stack)
{
    size_t shown = table->terminal.verbose ? stack->count : VS_MIN(stack->count, (size_t)FRAME_LIMIT);
    for (size_t i = 0; i < shown; i++) {
        if (i)
            skip_to_key(table);
        put_function(table, stack->items[i]->kernel ? VS_STYLE_SOURCE : VS_STYLE_PLAIN,
                     vs_location_key(table->arena, stack->items[i]));
    }
    if (shown < stack->count)
        put_below(table, VS_STYLE_FAINT, vs_arena_format(table->arena, "... %zu more", stack->count - shown));
}

static void end_row(struct table *table, const char *key, const struct vs_stack *stack, bool last)
{
    if (stack)
        put_stack(table, stack);
    else if (table->key == VS_KEY_FUNCTION)
        put_function(table, VS_STYLE_PLAIN, key);
    else
        put_cell(table, VS_STYLE_PLAIN, key);
    if (table->key == VS_KEY_STACK && !last)
        put_below(table, VS_STYLE_PLAIN, "");
}

static void begin_table(struct table *table, struct vs_cells headings, bool modules)
{
    vs_terminal_blank(&table->terminal);
    table->numbers = headings.count;
    put_numbers(table, VS_STYLE_STRONG, headings);
    put_cell(table, VS_STYLE_STRONG, modules ? "MODULE" : "");
    struct vs_out *out = vs_terminal_cell(&table->terminal, VS_STYLE_STRONG);
    for (const char *letter = vs_key_names[table->key]; *letter; letter++)
        vs_out_char(out, (char)toupper(*letter));
    vs_out_text(out, table->key == VS_KEY_STACK ? ", INNERMOST FIRST" : "");
}

static void end_table(struct table *table)
{
    vs_terminal_table(&table->terminal, 0, vs_arena_format(table->arena, "%.*sem", (int)table->numbers, "rrrrrr"));
}

static size_t rows_shown(const struct table *table, size_t count)
{
    size_t limit = table->key == VS_KEY_STACK ? STACK_LIMIT : ROW_LIMIT;
    return table->terminal.verbose ? count : VS_MIN(count, limit);
}

static void put_line(struct vs_terminal *terminal, enum vs_style style, size_t indent, const char *text)
{
    vs_terminal_style(terminal, style);
    vs_out_escaped(&terminal->text, text, VS_ESCAPE_TERMINAL);
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_terminal_paragraph(terminal, indent, indent + 4);
}

static void put_summary(struct table *table, const char *prefix, const struct vs_profile *profile)
{
    struct vs_arena *arena = table->arena;
    put_line(&table->terminal, VS_STYLE_STRONG, 0,
             vs_arena_format(arena, "%s%s", prefix, vs_profile_title(arena, profile)));
    put_line(&table->terminal, VS_STYLE_PLAIN, strlen(prefix), vs_profile_extent(arena, profile));
    vs_strings warnings = vs_profile_warnings(arena, profile, "stderr says why");
    VS_EACH (warning, &warnings)
        put_line(&table->terminal, VS_STYLE_WARNING, strlen(prefix), *warning);
}

static void put_histogram(struct table *table, const struct vs_row *row)
{
    struct vs_terminal *terminal = &table->terminal;
    struct vs_bucket_range range = vs_histogram_range(row->histogram);
    if (!range.tallest)
        return;
    vs_terminal_blank(terminal);
    put_line(terminal, VS_STYLE_STRONG, 0, vs_arena_format(table->arena, "Latency of %s", row->key));
    for (size_t i = range.first; i < range.end; i++) {
        struct vs_bucket bucket = vs_bucket_bounds(i);
        uint64_t calls = row->histogram[i];
        vs_out_printf(vs_terminal_cell(terminal, VS_STYLE_PLAIN), "%6s to %s", vs_phrase_ns(bucket.from_ns).text,
                      vs_phrase_ns(bucket.to_ns).text);
        vs_out_decimal(vs_terminal_cell(terminal, VS_STYLE_PLAIN), calls);
        vs_out_repeat(vs_terminal_cell(terminal, VS_STYLE_PLAIN), '#',
                      calls ? (size_t)(1 + (BAR_WIDTH - 1) * (double)calls / (double)range.tallest) : 0);
    }
    vs_terminal_table(terminal, 2, "lrl");
}

static int compare_totals(const void *left, const void *right)
{
    const struct vs_row *a = *(const struct vs_row *const *)left, *b = *(const struct vs_row *const *)right;
    return VS_COMPARE(b->total, a->total) ?: VS_COMPARE(a, b);
}

/* The largest by self; then, of the rest, the largest by total, for a costly caller may have no samples of its own. */
typedef VS_VEC(const struct vs_row *) row_list;
static row_list choose_rows(const struct table *table, const struct vs_report *report, size_t *by_self)
{
    row_list rows = {0};
    size_t limit = rows_shown(table, report->rows.count);
    VS_EACH (row, &report->rows)
        if (rows.count < limit && row->self)
            VS_APPEND(table->arena, &rows, row);
    *by_self = rows.count;
    for (size_t i = *by_self; i < report->rows.count; i++)
        if (report->rows.items[i].total > report->rows.items[i].self)
            VS_APPEND(table->arena, &rows, &report->rows.items[i]);
    vs_sort(rows.items + *by_self, rows.count - *by_self, sizeof *rows.items, compare_totals);
    if (!table->terminal.verbose)
        rows.count = VS_MIN(rows.count, *by_self + CALLER_LIMIT);
    return rows;
}

static void put_rows(struct table *table, const struct vs_report *report)
{
    size_t by_self;
    row_list rows = choose_rows(table, report, &by_self);
    bool modules = false;
    VS_EACH (row, &rows)
        modules |= (*row)->module != NULL;

    begin_table(table, vs_row_headings(report), modules);
    uint64_t rest = report->profile->total;
    for (size_t i = 0; i < rows.count; i++) {
        const struct vs_row *row = rows.items[i];
        if (i == by_self)
            put_below(table, VS_STYLE_PLAIN, "");
        put_numbers(table, VS_STYLE_PLAIN, vs_row_cells(report, row));
        put_cell(table, VS_STYLE_FAINT, row->module ? vs_basename(row->module) : modules ? "-" : "");
        end_row(table, row->key, row->stack, i + 1 == rows.count);
        rest -= VS_MIN(rest, row->self);
    }
    end_table(table);
    if (rows.count < report->rows.count)
        vs_out_printf(table->terminal.out, "... and %zu more, with %s between them; -v shows all\n",
                      report->rows.count - rows.count, vs_phrase_percent(vs_profile_share(report->profile, rest)).text);

    size_t histograms = report->profile->kind == VS_COUNT_FUNCTIONS ? HISTOGRAM_LIMIT : 0;
    for (size_t i = 0; i < rows.count && (i < histograms || table->terminal.verbose); i++)
        put_histogram(table, rows.items[i]);
}

static void put_folding_hint(struct vs_terminal *terminal)
{
    vs_terminal_blank(terminal);
    put_line(terminal, VS_STYLE_FAINT, 0, "A wait counts for the code that asked for it; -v shows the frames within.");
}

void vs_profile_text(struct vs_out *out, const struct vs_profile *profile, const struct vs_view *view)
{
    struct table table = {.terminal = vs_terminal_on(out, view), .arena = vs_arena_new(), .key = view->key};
    struct vs_report *report = vs_report_new(vs_profile_as_shown(table.arena, profile, view), view->key, VS_WITH_IDS);
    put_summary(&table, "", profile);
    if (profile->kind == VS_PROFILE_WALL && view->key == VS_KEY_FUNCTION)
        vs_text_wait_sites(&table.terminal,
                           view->verbose ? vs_profile_fold_waits(table.arena, profile, false) : report->profile);
    if (report->rows.count)
        put_rows(&table, report);
    else if (profile->kind == VS_PROFILE_CPU && !profile->lost && !profile->partial)
        vs_out_text(out, "\nNo thread was seen on a CPU. With --wall, sleeping threads are sampled too.\n");
    if (report->rows.count && vs_view_folds_waits(profile, view))
        put_folding_hint(&table.terminal);
    vs_terminal_free(&table.terminal);
    vs_report_free(report);
    vs_arena_free(table.arena);
}

static int compare_total_changes(const void *left, const void *right)
{
    const struct vs_change *a = *(const struct vs_change *const *)left, *b = *(const struct vs_change *const *)right;
    return VS_COMPARE(fabs(b->after.total - b->before.total), fabs(a->after.total - a->before.total))
               ?: VS_COMPARE(a, b);
}

/* As choose_rows, and without what may be chance. */
typedef VS_VEC(const struct vs_change *) change_list;
static change_list choose_changes(const struct table *table, const struct vs_profile_diff *diff, size_t *by_self)
{
    change_list rows = {0}, callers = {0};
    size_t limit = rows_shown(table, diff->rows.count);
    VS_EACH (change, &diff->rows) {
        bool has_callees = change->before.total > change->before.self || change->after.total > change->after.self;
        if (rows.count < limit && (table->terminal.verbose || rows.count < CHANCE_LIMIT || !change->self_by_chance))
            VS_APPEND(table->arena, &rows, change);
        else if (has_callees && !change->total_by_chance)
            VS_APPEND(table->arena, &callers, change);
    }
    *by_self = rows.count;
    VS_SORT(&callers, compare_total_changes);
    for (size_t i = 0; i < callers.count && i < CALLER_LIMIT; i++)
        VS_APPEND(table->arena, &rows, callers.items[i]);
    return rows;
}

static void put_changes(struct table *table, const struct vs_profile_diff *diff)
{
    size_t by_self;
    change_list rows = choose_changes(table, diff, &by_self);
    begin_table(table, vs_change_headings(diff), false);
    for (size_t i = 0; i < rows.count; i++) {
        const struct vs_change *change = rows.items[i];
        if (i == by_self)
            put_below(table, VS_STYLE_PLAIN, "");
        int sign = vs_change_sign(change);
        put_numbers(table,
                    sign > 0   ? VS_STYLE_ALARM
                    : sign < 0 ? VS_STYLE_SOURCE
                               : VS_STYLE_PLAIN,
                    vs_change_cells(diff, change));
        put_cell(table, VS_STYLE_PLAIN, "");
        end_row(table, change->key, change->stack, i + 1 == rows.count);
    }
    end_table(table);
    if (rows.count < diff->rows.count)
        vs_out_printf(table->terminal.out, "... and %zu more; -v shows all\n", diff->rows.count - rows.count);
    vs_terminal_blank(&table->terminal);
    put_line(&table->terminal, VS_STYLE_FAINT, 0, vs_change_legend(diff));
}

void vs_profile_diff_text(struct vs_out *out, const struct vs_profile_diff *diff, const struct vs_view *view)
{
    struct table table = {.terminal = vs_terminal_on(out, view), .arena = diff->after->arena, .key = view->key};
    put_summary(&table, "Before: ", diff->before->profile);
    put_summary(&table, "After:  ", diff->after->profile);
    if (diff->rows.count && vs_view_folds_waits(diff->after->profile, view)) {
        struct vs_profile_diff *folded =
            vs_profile_diff_new(vs_profile_as_shown(table.arena, diff->before->profile, view),
                                vs_profile_as_shown(table.arena, diff->after->profile, view), view->key);
        put_changes(&table, folded);
        put_folding_hint(&table.terminal);
        vs_profile_diff_free(folded);
    } else if (diff->rows.count) {
        put_changes(&table, diff);
    }
    vs_terminal_free(&table.terminal);
}
