/* Lays out paragraphs and tables by their width in columns. */
#include "terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistr.h>

enum {
    PIPE_WIDTH = 120,
    LEAST_WIDTH = 60,
    MOST_WIDTH = 160,
    GAP = 2,
    LEAST_CUT = 12, /* columns that a cut cell keeps */
};
#define ELLIPSIS "..."

struct span {
    const char *start, *end;
};

struct vs_terminal vs_terminal_on(struct vs_out *out, const struct vs_view *view)
{
    size_t width = view->width ? VS_MIN(VS_MAX(view->width, LEAST_WIDTH), MOST_WIDTH) : PIPE_WIDTH;
    return (struct vs_terminal){out, width, .color = view->color, .verbose = view->verbose, .text = VS_OUT_MEMORY};
}

void vs_terminal_free(struct vs_terminal *terminal)
{
    vs_out_discard(&terminal->text);
    free(terminal->cells.items);
}

void vs_terminal_style(struct vs_terminal *terminal, enum vs_style style)
{
    if (terminal->color)
        vs_out_bytes(&terminal->text, (char[]){VS_STYLE_MARK, (char)('0' + style)}, 2);
}

/* Passes over a character or a change of style, and returns its columns. wcwidth would need a locale, and the report
 * would depend on it; two ranges tell East Asian scripts and emoji well enough. */
static size_t step(const char **at, const char *end)
{
    uint32_t code = (unsigned char)**at;
    *at += code == VS_STYLE_MARK ? 2 : code < 0x80 ? 1 : u8_mbtouc(&code, (const uint8_t *)*at, (size_t)(end - *at));
    if (code == VS_STYLE_MARK || (code >= 0x300 && code <= 0x36f)) /* combining accents */
        return 0;
    return (code >= 0x2e80 && code <= 0xd7bf) || code >= 0x1f000 ? 2 : 1;
}

static size_t columns_of(struct span span)
{
    size_t columns = 0;
    while (span.start < span.end)
        columns += step(&span.start, span.end);
    return columns;
}

/* The end of the longest start of a span that fits. */
static const char *end_within(struct span span, size_t columns)
{
    for (const char *next = span.start; next < span.end; span.start = next) {
        size_t needed = step(&next, span.end);
        if (needed > columns)
            break;
        columns -= needed;
    }
    return span.start;
}

static void put_span(struct vs_out *out, const char *start, const char *end)
{
    for (const char *mark; (mark = memchr(start, VS_STYLE_MARK, (size_t)(end - start))); start = mark + 2) {
        vs_out_bytes(out, start, (size_t)(mark - start));
        vs_out_style(out, (enum vs_style)(mark[1] - '0'));
    }
    vs_out_bytes(out, start, (size_t)(end - start));
}

void vs_terminal_blank(struct vs_terminal *terminal)
{
    if (terminal->renderer)
        terminal->renderer->blank(terminal);
    else
        vs_out_char(terminal->out, '\n');
    terminal->lines++;
}

/* How well a line ends after this character. */
static int break_weight(char last)
{
    return last == '.' || last == ';' ? 2 : last == ',' || last == ':';
}

/* The blank to break a line at: after a clause if that wastes little, and never within a word, which may be a path. */
static const char *line_end(struct span rest, size_t room)
{
    const char *best = NULL;
    int best_break_weight = 0, last_break_weight = 0, brackets = 0;
    size_t column = 0;
    for (const char *at = rest.start; at < rest.end;) {
        if (column > room && best)
            return best;
        int weight = column > room / 2 ? last_break_weight : 0;
        if (*at == ' ' && column && weight >= best_break_weight) {
            best = at;
            best_break_weight = weight;
        }
        brackets += (*at == '(') - (*at == ')');
        if (*at != VS_STYLE_MARK)
            last_break_weight = brackets > 0 ? 0 : break_weight(*at);
        column += step(&at, rest.end);
    }
    return column > room && best ? best : rest.end;
}

void vs_terminal_paragraph(struct vs_terminal *terminal, size_t indent, size_t hang)
{
    if (terminal->renderer) {
        terminal->renderer->paragraph(terminal, indent);
        return;
    }
    const char *text = vs_out_string(&terminal->text);
    for (struct span rest = {text, text + terminal->text.size}; rest.start < rest.end; indent = hang) {
        const char *end = line_end(rest, terminal->width - indent);
        vs_out_repeat(terminal->out, ' ', indent);
        put_span(terminal->out, rest.start, end);
        vs_terminal_blank(terminal);
        rest.start = end + strspn(end, " ");
    }
    terminal->text.size = 0;
}

struct vs_out *vs_terminal_cell(struct vs_terminal *terminal, enum vs_style style)
{
    VS_PUSH(&terminal->cells, (struct vs_cell){.start = terminal->text.size, .style = style});
    return &terminal->text;
}

struct vs_out *vs_terminal_remark(struct vs_terminal *terminal, enum vs_style style)
{
    VS_PUSH(&terminal->cells, (struct vs_cell){.start = terminal->text.size, .style = style, .remark = true});
    return &terminal->text;
}

struct vs_out *vs_terminal_indented_remark(struct vs_terminal *terminal, enum vs_style style)
{
    struct vs_out *out = vs_terminal_remark(terminal, style);
    terminal->cells.items[terminal->cells.count - 1].indented = true;
    return out;
}

void vs_terminal_drop(struct vs_terminal *terminal)
{
    terminal->cells.count = terminal->text.size = 0;
}

static struct span text_of(const struct vs_terminal *terminal, const struct vs_cell *cell)
{
    bool last = cell + 1 == terminal->cells.items + terminal->cells.count;
    return (struct span){terminal->text.bytes + cell->start,
                         terminal->text.bytes + (last ? terminal->text.size : cell[1].start)};
}

/* Fills in the width that each column would like, and returns that of the table. An empty column takes no room. */
static size_t measure(struct vs_terminal *terminal, size_t count, size_t *widths)
{
    size_t column = 0, total = 0;
    vs_out_string(&terminal->text);
    VS_EACH (cell, &terminal->cells) {
        if (cell->remark)
            continue;
        cell->columns = columns_of(text_of(terminal, cell));
        widths[column] = VS_MAX(widths[column], cell->columns);
        column = (column + 1) % count;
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

/* Takes from whichever column that may be cut is the widest. An 'E' column may stay twice as wide as the others. */
static void shrink(const char *layout, size_t *widths, size_t excess)
{
    for (; excess; excess--) {
        size_t widest = 0, most = 0;
        for (size_t i = 0; layout[i]; i++) {
            size_t weight = layout[i] == 'E' ? widths[i] / 2 : widths[i];
            if (strchr("eEm", layout[i]) && widths[i] > LEAST_CUT && weight > most) {
                widest = i;
                most = weight;
            }
        }
        if (!most)
            return;
        widths[widest]--;
    }
}

/* Returns the columns that it took. */
static size_t put_cut(struct vs_out *out, struct span text, size_t columns, size_t width, bool middle)
{
    size_t kept = width - strlen(ELLIPSIS), tail_columns = middle ? kept * 2 / 3 : 0;
    struct span head = {text.start, end_within(text, kept - tail_columns)}, tail = text;
    while (columns > tail_columns)
        columns -= step(&tail.start, tail.end);
    put_span(out, head.start, head.end);
    vs_out_text(out, ELLIPSIS);
    put_span(out, tail.start, tail.end);
    return columns_of(head) + strlen(ELLIPSIS) + columns;
}

/* `*padding` is only printed if something follows. */
static void put_cell(struct vs_terminal *terminal, const struct vs_cell *cell, char kind, size_t width, size_t *padding)
{
    struct span text = text_of(terminal, cell);
    size_t taken = cell->columns, before = kind == 'r' ? width - taken : 0;
    *padding += before;
    if (text.start < text.end) {
        vs_out_repeat(terminal->out, ' ', *padding);
        *padding = 0;
        if (terminal->color && cell->style)
            vs_out_style(terminal->out, cell->style);
        if (taken > width)
            taken = put_cut(terminal->out, text, taken, width, kind == 'm');
        else
            put_span(terminal->out, text.start, text.end);
        if (terminal->color && cell->style)
            vs_out_style(terminal->out, VS_STYLE_PLAIN);
    }
    *padding += width ? width - before - taken + GAP : 0;
}

static void put_remark(struct vs_terminal *terminal, const struct vs_cell *cell, size_t indent)
{
    struct span text = text_of(terminal, cell);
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
        shrink(layout, widths, wanted - terminal->width);
    size_t column = 0, padding = indent;
    VS_EACH (cell, &terminal->cells) {
        if (cell->remark) {
            put_remark(terminal, cell, indent + (widths[0] ? VS_MIN(widths[0], (size_t)LEAST_CUT) + GAP : 0));
            continue;
        }
        put_cell(terminal, cell, layout[column], widths[column], &padding);
        if (++column == count) {
            vs_terminal_blank(terminal);
            column = 0;
            padding = indent;
        }
    }
    vs_terminal_drop(terminal);
}
