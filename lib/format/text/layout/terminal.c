/* Wraps paragraphs by their width in columns. */
#include "format/frame_cache.h"
#include "format/short_name.h"
#include "spans.h"

#include <stdlib.h>
#include <string.h>

enum {
    PIPE_WIDTH = 120,
    LEAST_WIDTH = 40,
};

struct vs_terminal vs_terminal_on(struct vs_out *out, const struct vs_view *view)
{
    size_t width = view->width ? VS_MAX(view->width, LEAST_WIDTH) : PIPE_WIDTH;
    return (struct vs_terminal){out, width, .color = view->color, .verbose = view->verbose, .text = VS_OUT_MEMORY};
}

void vs_terminal_free(struct vs_terminal *terminal)
{
    vs_out_discard(&terminal->text);
    free(terminal->cells.items);
    vs_frame_cache_free(terminal->frames);
}

void vs_terminal_style(struct vs_terminal *terminal, enum vs_style style)
{
    if (terminal->color)
        vs_out_bytes(&terminal->text, (char[]){VS_STYLE_MARK, (char)('0' + style)}, 2);
}

size_t vs_span_step(const char **at, const char *end)
{
    if (**at != VS_STYLE_MARK)
        return vs_next_columns(at, end);
    *at += 2;
    return 0;
}

size_t vs_span_columns(struct vs_span span)
{
    size_t columns = 0;
    for (; span.start < span.end && *span.start >= ' ' && *span.start <= '~'; span.start++) /* nearly always all */
        columns++;
    while (span.start < span.end)
        columns += vs_span_step(&span.start, span.end);
    return columns;
}

void vs_out_span(struct vs_out *out, const char *start, const char *end)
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
static const char *line_end(struct vs_span rest, size_t room)
{
    if ((size_t)(rest.end - rest.start) <= room) /* no character has more columns than bytes */
        return rest.end;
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
        column += vs_span_step(&at, rest.end);
    }
    return column > room && best ? best : rest.end;
}

void vs_terminal_wrap(struct vs_terminal *terminal, const char *text, size_t indent, size_t hang)
{
    for (struct vs_span rest = {text, text + strlen(text)};; indent = hang) {
        const char *end = line_end(rest, terminal->width - VS_MIN(indent, terminal->width));
        vs_out_span(terminal->out, rest.start, end);
        rest.start = end + strspn(end, " ");
        if (rest.start == rest.end)
            return;
        vs_terminal_blank(terminal);
        vs_out_repeat(terminal->out, ' ', hang);
    }
}

void vs_terminal_shorten_names(struct vs_terminal *terminal)
{
    if (terminal->verbose || terminal->renderer)
        return;
    VS_AUTOFREE char *shortened = vs_shorten_names_in(vs_out_string(&terminal->text), VS_LONG_NAME);
    terminal->text.size = 0;
    vs_out_text(&terminal->text, shortened);
}

void vs_terminal_paragraph(struct vs_terminal *terminal, size_t indent, size_t hang)
{
    if (terminal->renderer) {
        terminal->renderer->paragraph(terminal, indent);
        return;
    }
    if (!terminal->text.size)
        return;
    vs_out_repeat(terminal->out, ' ', indent);
    vs_terminal_wrap(terminal, vs_out_string(&terminal->text), indent, hang);
    vs_terminal_blank(terminal);
    terminal->text.size = 0;
}
