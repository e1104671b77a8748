/* Lays out a table so that it fits the terminal. */
#include "format/short_name.h"
#include "spans.h"

#include <string.h>

enum {
    GAP = 2,
    MARGIN = 10,     /* columns before a name that has a line to itself: a frame's number fits */
    LEAST_CUT = 12,  /* columns that a cut cell keeps */
    LEAST_FILE = 24, /* the same for a file and its line, unless only that lets the other columns fit */
};
#define ELLIPSIS "..."

/* The end of the longest start of a span that fits. */
static const char *end_within(struct vs_span span, size_t columns)
{
    for (const char *next = span.start; next < span.end; span.start = next) {
        size_t needed = vs_span_step(&next, span.end);
        if (needed > columns)
            break;
        columns -= needed;
    }
    return span.start;
}

/* Fills in the width that each column would like, and returns that of the table. An empty column takes no room. */
static size_t measure(struct vs_terminal *terminal, size_t count, size_t *widths)
{
    size_t column = 0, total = 0;
    vs_out_string(&terminal->text);
    VS_EACH (cell, &terminal->cells) {
        if (cell->remark)
            continue;
        if (!cell->measured)
            cell->columns = vs_span_columns(vs_cell_text(terminal, cell));
        widths[column] = VS_MAX(widths[column], cell->columns);
        column = column + 1 < count ? column + 1 : 0;
    }
    for (size_t i = 0; i < count; i++)
        total += widths[i] ? widths[i] + (total ? GAP : 0) : 0;
    return total;
}

bool vs_terminal_table_fits(struct vs_terminal *terminal, size_t indent, const char *layout)
{
    size_t widths[VS_TABLE_COLUMNS] = {0};
    return indent + measure(terminal, strlen(layout), widths) <= terminal->width;
}

static struct vs_span refit(struct vs_out *scratch, const struct vs_cell *cell, size_t room)
{
    scratch->size = 0;
    cell->fit(scratch, cell->subject, room);
    const char *text = vs_out_string(scratch);
    return (struct vs_span){text, text + scratch->size};
}

static bool fits_a_line(const struct vs_terminal *terminal, size_t columns)
{
    return MARGIN + columns <= terminal->width;
}

/* Raises the least width of each column to what its fitted cells need at their shortest. */
static void measure_shortest(const struct vs_terminal *terminal, size_t count, size_t *least)
{
    VS_CLEANUP(vs_out_discard) struct vs_out scratch = VS_OUT_MEMORY;
    size_t column = 0;
    VS_EACH (cell, &terminal->cells) {
        size_t shortest = cell->fit && cell->columns > least[column] ? vs_span_columns(refit(&scratch, cell, 0)) : 0;
        if (fits_a_line(terminal, shortest))
            least[column] = VS_MAX(least[column], shortest);
        column = (column + !cell->remark) % count;
    }
}

/* Takes from whichever column that may be cut is the widest, and returns the excess that is left. */
static size_t take_from_widest(const char *layout, size_t *widths, const size_t *least, size_t excess)
{
    for (; excess; excess--) {
        size_t widest = 0, most = 0;
        for (size_t i = 0; layout[i]; i++) {
            size_t weight = strchr("EFMW", layout[i]) ? widths[i] / 2 : widths[i];
            if (!strchr("lr", layout[i]) && widths[i] > least[i] && weight > most) {
                widest = i;
                most = weight;
            }
        }
        if (!most)
            break;
        widths[widest]--;
    }
    return excess;
}

/* What a column takes within `room`. A fitted cell may leave some of it unused. */
static size_t measure_fitted(const struct vs_terminal *terminal, size_t count, size_t wanted_column, size_t room)
{
    VS_CLEANUP(vs_out_discard) struct vs_out scratch = VS_OUT_MEMORY;
    size_t column = 0, widest = 0;
    VS_EACH (cell, &terminal->cells) {
        if (column == wanted_column && !cell->remark && cell->columns > widest)
            widest = VS_MAX(widest, cell->fit && cell->columns > room ? vs_span_columns(refit(&scratch, cell, room))
                                                                      : cell->columns);
        column = (column + !cell->remark) % count;
    }
    return VS_MIN(widest, room);
}

/* Passes the room that fitted cells leave unused to the other columns that were cut, from the left. */
static void share_unused(const struct vs_terminal *terminal, size_t count, size_t *widths, size_t *wanted)
{
    for (size_t from = 0; from < count; from++) {
        size_t unused =
            widths[from] < wanted[from] ? widths[from] - measure_fitted(terminal, count, from, widths[from]) : 0;
        if (unused)
            wanted[from] = widths[from] - unused;
        for (size_t to = 0; to < count; to++) {
            size_t passed = wanted[to] > widths[to] ? VS_MIN(unused, wanted[to] - widths[to]) : 0;
            widths[to] += passed;
            widths[from] -= passed;
            unused -= passed;
        }
    }
}

/* The other columns give way to a function's own name. If that is not enough, its row takes a second line. */
static void shrink(const struct vs_terminal *terminal, const char *layout, size_t *widths, size_t excess)
{
    size_t least[VS_TABLE_COLUMNS] = {0}, shortest[VS_TABLE_COLUMNS] = {0}, wanted[VS_TABLE_COLUMNS];
    memcpy(wanted, widths, sizeof wanted);
    for (size_t i = 0; layout[i]; i++)
        least[i] = shortest[i] = layout[i] == 'F' ? LEAST_FILE : LEAST_CUT;
    measure_shortest(terminal, strlen(layout), shortest);
    excess = take_from_widest(layout, widths, least, take_from_widest(layout, widths, shortest, excess));
    for (size_t i = 0; layout[i]; i++)
        least[i] = LEAST_CUT;
    take_from_widest(layout, widths, least, excess);
    share_unused(terminal, strlen(layout), widths, wanted);
}

/* Returns the columns that it took. */
static size_t put_cut(struct vs_out *out, struct vs_span text, size_t columns, size_t width, bool middle)
{
    size_t kept = width - strlen(ELLIPSIS), tail_columns = middle ? kept * 2 / 3 : 0;
    struct vs_span head = {text.start, end_within(text, kept - tail_columns)}, tail = text;
    while (columns > tail_columns)
        columns -= vs_span_step(&tail.start, tail.end);
    vs_out_span(out, head.start, head.end);
    vs_out_text(out, ELLIPSIS);
    vs_out_span(out, tail.start, tail.end);
    return vs_span_columns(head) + strlen(ELLIPSIS) + columns;
}

/* Where a cell goes. */
struct place {
    size_t start, width;
    char kind;
};

/* Pads from column `at` to where a cell begins, on the next line if need be. Returns that column. */
static size_t move_to(struct vs_terminal *terminal, size_t at, struct place place, size_t columns)
{
    size_t start = place.start + (place.kind == 'r' ? place.width - columns : 0);
    if (columns > place.width && start + columns > terminal->width)
        start = terminal->width - columns;
    if (at && at >= start) {
        vs_terminal_blank(terminal);
        at = 0;
    }
    vs_out_repeat(terminal->out, ' ', start - at);
    return start;
}

static void put_wrapped_cell(struct vs_terminal *terminal, struct vs_span text, size_t start)
{
    VS_AUTOFREE char *copy = vs_format("%.*s", (int)(text.end - text.start), text.start);
    VS_AUTOFREE char *shortened = vs_shorten_names_in(copy, VS_LONG_NAME);
    vs_terminal_wrap(terminal, shortened, start, VS_MIN(start + GAP, terminal->width / 3));
}

static size_t put_any_cell(struct vs_terminal *terminal, const struct vs_cell *cell, struct place place, size_t at)
{
    VS_CLEANUP(vs_out_discard) struct vs_out scratch = VS_OUT_MEMORY;
    bool too_wide = cell->columns > place.width;
    struct vs_span text = too_wide && cell->fit ? refit(&scratch, cell, place.width) : vs_cell_text(terminal, cell);
    if (text.start == text.end)
        return at;
    size_t columns = too_wide ? vs_span_columns(text) : cell->columns;
    bool whole = columns <= place.width || (cell->fit && fits_a_line(terminal, columns));
    at = move_to(terminal, at, place, whole ? columns : place.width);
    if (terminal->color && cell->style)
        vs_out_style(terminal->out, cell->style);
    if (whole)
        vs_out_span(terminal->out, text.start, text.end);
    else if (place.kind == 'W' && !cell->fit)
        put_wrapped_cell(terminal, text, at);
    else
        columns = put_cut(terminal->out, text, columns, VS_MAX(place.width, (size_t)LEAST_CUT),
                          cell->fit || strchr("FmM", place.kind));
    if (terminal->color && cell->style)
        vs_out_style(terminal->out, VS_STYLE_PLAIN);
    return at + columns;
}

/* Goes on from column `at`, and returns the one after the cell. Nearly all cells simply fit. */
static size_t put_cell(struct vs_terminal *terminal, const struct vs_cell *cell, struct place place, size_t at)
{
    struct vs_span text = vs_cell_text(terminal, cell);
    if (text.start == text.end && cell->columns <= place.width)
        return at;
    bool is_plain = !terminal->color && cell->columns == (size_t)(text.end - text.start);
    if (!is_plain || cell->columns > place.width || place.kind == 'r' || at >= place.start)
        return put_any_cell(terminal, cell, place, at);
    size_t blanks = place.start - at;
    char *room = vs_out_reserve(terminal->out, blanks + cell->columns);
    memcpy((char *)memset(room, ' ', blanks) + blanks, text.start, cell->columns);
    terminal->out->size += blanks + cell->columns;
    return place.start + cell->columns;
}

static void put_remark(struct vs_terminal *terminal, const struct vs_cell *cell, size_t indent)
{
    struct vs_span text = vs_cell_text(terminal, cell);
    struct vs_terminal inner = *terminal;
    inner.text = VS_OUT_MEMORY;
    vs_terminal_style(&inner, cell->style);
    vs_out_bytes(&inner.text, text.start, (size_t)(text.end - text.start));
    vs_terminal_style(&inner, VS_STYLE_PLAIN);
    indent += cell->indented ? 2 * GAP : 0;
    vs_terminal_paragraph(&inner, indent, indent + GAP);
    vs_out_discard(&inner.text);
    terminal->lines = inner.lines;
}

void vs_terminal_table(struct vs_terminal *terminal, size_t indent, const char *layout)
{
    if (terminal->renderer) {
        terminal->renderer->table(terminal, indent, layout);
        return;
    }
    size_t count = strlen(layout), widths[VS_TABLE_COLUMNS] = {0};
    size_t wanted = indent + measure(terminal, count, widths);
    if (wanted > terminal->width && !terminal->verbose)
        shrink(terminal, layout, widths, wanted - terminal->width);
    size_t column = 0, start = indent, at = 0;
    VS_EACH (cell, &terminal->cells) {
        if (cell->remark) {
            put_remark(terminal, cell, indent + (widths[0] ? VS_MIN(widths[0], (size_t)LEAST_CUT) + GAP : 0));
            continue;
        }
        at = put_cell(terminal, cell, (struct place){start, widths[column], layout[column]}, at);
        start += widths[column] ? widths[column] + GAP : 0;
        if (++column == count) {
            vs_terminal_blank(terminal);
            column = at = 0;
            start = indent;
        }
    }
    vs_terminal_drop(terminal);
}
