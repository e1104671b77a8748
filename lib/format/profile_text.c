/* A profile, a count or a comparison of two, as a table for a terminal or a ticket. */
#include "profile_formats.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum {
    DEFAULT_WIDTH = 120,
    GAP = 2,
    /* What is shown without -v. */
    ROW_LIMIT = 50,
    STACK_LIMIT = 20,
    FRAME_LIMIT = 40,
    HISTOGRAM_LIMIT = 10,
    MODULE_WIDTH = 22,
    NARROWEST_KEY = 24,
    BAR_WIDTH = 40,
};

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define RED "\033[31m"
#define YELLOW "\033[33m"
#define CYAN "\033[36m"

struct table {
    struct vs_out *out;
    const struct vs_view *view;
    struct vs_arena *arena;
    size_t widths[VS_COUNT(((struct vs_cells){0}).items)];
    size_t module_width; /* 0 if there is no such column */
    size_t key_column;
};

static void style(const struct table *table, const char *code)
{
    if (table->view->color && code)
        vs_out_text(table->out, code);
}

static void end_style(const struct table *table, const char *code)
{
    style(table, code ? "\033[0m" : NULL);
}

static void put_line(const struct table *table, const char *code, const char *text)
{
    style(table, code);
    vs_out_escaped(table->out, text, VS_ESCAPE_TERMINAL);
    end_style(table, code);
    vs_out_char(table->out, '\n');
}

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

static size_t characters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += starts_character(*text);
    return count;
}

static const char *skip_characters(const char *text, size_t count)
{
    while (*text && (!starts_character(*text) || count--))
        text++;
    return text;
}

/* Writes `text` in at most `room` columns, giving up its middle if need be. Returns the columns taken. */
static size_t put_fitted(const struct table *table, const char *text, size_t room)
{
    VS_AUTOFREE char *safe = vs_escaped(text, VS_ESCAPE_TERMINAL);
    size_t length = characters(safe);
    if (length <= room) {
        vs_out_text(table->out, safe);
        return length;
    }
    size_t head = (room - 3) / 2, tail = room - 3 - head;
    vs_out_bytes(table->out, safe, (size_t)(skip_characters(safe, head) - safe));
    vs_out_text(table->out, "...");
    vs_out_text(table->out, skip_characters(safe, length - tail));
    return room;
}

static void put_key(const struct table *table, const char *key)
{
    size_t width = table->view->width ? table->view->width : DEFAULT_WIDTH;
    size_t room = VS_MAX(width, table->key_column + NARROWEST_KEY) - table->key_column;
    put_fitted(table, key, table->view->verbose ? SIZE_MAX : room);
}

/* The innermost frame stands in the row, and its callers below it. */
static void put_stack(const struct table *table, const struct vs_stack *stack)
{
    size_t shown = table->view->verbose ? stack->count : VS_MIN(stack->count, (size_t)FRAME_LIMIT);
    for (size_t i = 0; i < shown; i++) {
        const char *code = stack->items[i]->kernel ? CYAN : NULL;
        vs_out_repeat(table->out, ' ', i ? table->key_column : 0);
        style(table, code);
        put_key(table, vs_place_key(table->arena, stack->items[i]));
        end_style(table, code);
        vs_out_char(table->out, '\n');
    }
    if (shown < stack->count)
        vs_out_printf(table->out, "%*s... %zu more\n", (int)table->key_column, "", stack->count - shown);
}

static void end_row(const struct table *table, const char *key, const struct vs_stack *stack)
{
    if (stack)
        put_stack(table, stack);
    else
        put_key(table, key);
    vs_out_char(table->out, '\n');
}

static void measure(struct table *table, struct vs_cells cells)
{
    for (size_t i = 0; i < cells.count; i++)
        table->widths[i] = VS_MAX(table->widths[i], strlen(cells.items[i].text));
}

static void put_cells(const struct table *table, struct vs_cells cells)
{
    for (size_t i = 0; i < cells.count; i++)
        vs_out_printf(table->out, "%*s%*s", (int)table->widths[i], cells.items[i].text, GAP, "");
}

static void put_module(const struct table *table, const char *name)
{
    if (table->module_width)
        vs_out_repeat(table->out, ' ', table->module_width + GAP - put_fitted(table, name, table->module_width));
}

/* Settles the columns, once all rows have been measured. */
static void put_headings(struct table *table, struct vs_cells headings)
{
    measure(table, headings);
    table->key_column = table->module_width ? table->module_width + GAP : 0;
    for (size_t i = 0; i < headings.count; i++)
        table->key_column += table->widths[i] + GAP;

    vs_out_char(table->out, '\n');
    style(table, BOLD);
    put_cells(table, headings);
    put_module(table, "MODULE");
    for (const char *letter = vs_key_names[table->view->key]; *letter; letter++)
        vs_out_char(table->out, (char)toupper(*letter));
    if (table->view->key == VS_KEY_STACK)
        vs_out_text(table->out, ", INNERMOST FIRST");
    end_style(table, BOLD);
    vs_out_char(table->out, '\n');
}

static size_t rows_shown(const struct vs_view *view, size_t count)
{
    size_t limit = view->key == VS_KEY_STACK ? STACK_LIMIT : ROW_LIMIT;
    return view->verbose ? count : VS_MIN(count, limit);
}

static void put_summary(const struct table *table, const char *prefix, const struct vs_profile *profile)
{
    struct vs_arena *arena = table->arena;
    put_line(table, BOLD, vs_arena_format(arena, "%s%s", prefix, vs_profile_title(arena, profile)));
    int indent = (int)strlen(prefix);
    put_line(table, NULL, vs_arena_format(arena, "%*s%s", indent, "", vs_profile_extent(arena, profile)));
    vs_strings warnings = vs_profile_warnings(arena, profile);
    VS_EACH (warning, &warnings)
        put_line(table, YELLOW, vs_arena_format(arena, "%*s%s", indent, "", *warning));
}

static void put_histogram(const struct table *table, const struct vs_row *row)
{
    struct vs_spread spread = vs_histogram_spread(row->histogram);
    if (!spread.tallest)
        return;
    vs_out_text(table->out, "\nLatency of ");
    put_key(table, row->key);
    vs_out_char(table->out, '\n');
    for (size_t i = spread.first; i < spread.end; i++) {
        struct vs_bucket bucket = vs_bucket_bounds(i);
        uint64_t calls = row->histogram[i];
        vs_out_printf(table->out, "  %6s to %-6s %9" PRIu64, vs_phrase_ns(bucket.from_ns).text,
                      vs_phrase_ns(bucket.to_ns).text, calls);
        if (calls) {
            vs_out_repeat(table->out, ' ', GAP);
            vs_out_repeat(table->out, '#', (size_t)(1 + (BAR_WIDTH - 1) * (double)calls / (double)spread.tallest));
        }
        vs_out_char(table->out, '\n');
    }
}

static const char *module_of(const struct vs_row *row)
{
    return row->module ? vs_basename(row->module) : "-";
}

static void put_rows(struct table *table, const struct vs_report *report)
{
    const struct vs_row *rows = report->rows.items;
    size_t shown = rows_shown(table->view, report->rows.count);
    for (size_t i = 0; i < shown; i++) {
        measure(table, vs_row_cells(report, &rows[i]));
        if (rows[i].module) {
            size_t wanted = VS_MAX(strlen("MODULE"), characters(module_of(&rows[i])));
            table->module_width = VS_MAX(table->module_width, VS_MIN(wanted, (size_t)MODULE_WIDTH));
        }
    }
    put_headings(table, vs_row_headings(report));

    uint64_t rest = report->profile->total;
    for (size_t i = 0; i < shown; i++) {
        put_cells(table, vs_row_cells(report, &rows[i]));
        style(table, DIM);
        put_module(table, module_of(&rows[i]));
        end_style(table, DIM);
        end_row(table, rows[i].key, rows[i].stack);
        rest -= VS_MIN(rest, rows[i].self);
    }
    if (shown < report->rows.count)
        vs_out_printf(table->out, "... and %zu more, with %s between them; -v shows all\n", report->rows.count - shown,
                      vs_phrase_percent(vs_profile_share(report->profile, rest)).text);

    size_t histograms = report->profile->kind == VS_COUNT_FUNCTIONS ? HISTOGRAM_LIMIT : 0;
    for (size_t i = 0; i < shown && (i < histograms || table->view->verbose); i++)
        put_histogram(table, &rows[i]);
}

void vs_profile_text(struct vs_out *out, const struct vs_profile *profile, const struct vs_view *view)
{
    struct vs_report *report = vs_report_new(profile, view->key, VS_WITH_IDS);
    struct table table = {.out = out, .view = view, .arena = report->arena};
    put_summary(&table, "", profile);
    if (report->rows.count)
        put_rows(&table, report);
    else if (profile->kind == VS_PROFILE_CPU && !profile->lost && !profile->partial)
        vs_out_text(out, "\nNo thread was seen on a CPU. With --wall, sleeping threads are sampled too.\n");
    vs_report_free(report);
}

void vs_changes_text(struct vs_out *out, const struct vs_profile_diff *diff, const struct vs_view *view)
{
    struct table table = {.out = out, .view = view, .arena = diff->after->arena};
    put_summary(&table, "Before: ", diff->before->profile);
    put_summary(&table, "After:  ", diff->after->profile);
    size_t shown = rows_shown(view, diff->rows.count);
    if (!shown)
        return;

    for (size_t i = 0; i < shown; i++)
        measure(&table, vs_change_cells(diff, &diff->rows.items[i]));
    put_headings(&table, vs_change_headings(diff));
    for (size_t i = 0; i < shown; i++) {
        const struct vs_change *change = &diff->rows.items[i];
        int sign = vs_change_sign(change);
        const char *code = sign > 0 ? RED : sign < 0 ? CYAN : NULL;
        style(&table, code);
        put_cells(&table, vs_change_cells(diff, change));
        end_style(&table, code);
        end_row(&table, change->key, change->stack);
    }
    if (shown < diff->rows.count)
        vs_out_printf(out, "... and %zu more; -v shows all\n", diff->rows.count - shown);
}
