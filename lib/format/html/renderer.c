/* Turns the paragraphs and tables of the text format into HTML, which the browser lays out. */
#include "dump.h"

#include <string.h>

/* The browser breaks the lines, so nothing is to be cut to fit. */
enum {
    PAGE_WIDTH = 1000
};

static const char *const style_classes[] = {
    [VS_STYLE_STRONG] = "strong",   [VS_STYLE_FAINT] = "faint",   [VS_STYLE_ALARM] = "alarm",
    [VS_STYLE_WARNING] = "warning", [VS_STYLE_SOURCE] = "source",
};

static void put_span(struct vs_out *out, const char *text, size_t size, enum vs_style style)
{
    VS_AUTOFREE char *copy = vs_format("%.*s", (int)size, text);
    if (style && size)
        vs_html_element(out, "span", style_classes[style], copy);
    else
        vs_out_escaped(out, copy, VS_ESCAPE_HTML);
}

static void put_styled(struct vs_out *out, const char *text, const char *end, enum vs_style style)
{
    for (const char *mark; (mark = memchr(text, VS_STYLE_MARK, (size_t)(end - text))); text = mark + 2) {
        put_span(out, text, (size_t)(mark - text), style);
        style = (enum vs_style)(mark[1] - '0');
    }
    put_span(out, text, (size_t)(end - text), style);
}

void vs_html_words(struct vs_terminal *terminal, const char *tag, const char *classes)
{
    const char *text = vs_out_string(&terminal->text);
    vs_html_open(terminal->out, tag, classes);
    put_styled(terminal->out, text, text + terminal->text.size, VS_STYLE_PLAIN);
    vs_out_printf(terminal->out, "</%s>", tag);
    terminal->text.size = 0;
}

static void put_paragraph(struct vs_terminal *terminal, size_t indent)
{
    if (!terminal->text.size)
        return;
    vs_html_words(terminal, "p", indent ? "detail" : NULL);
    vs_out_char(terminal->out, '\n');
}

static void put_table(struct vs_terminal *terminal, size_t indent, const char *layout)
{
    (void)indent;
    if (!terminal->cells.count)
        return;
    struct vs_out *out = terminal->out;
    const char *text = vs_out_string(&terminal->text);
    const struct vs_cell *last = &terminal->cells.items[terminal->cells.count - 1];
    size_t columns = strlen(layout), column = 0;
    vs_out_text(out, "<table class=\"cells\">");
    VS_EACH (cell, &terminal->cells) {
        vs_out_text(out, column ? "" : "\n<tr>");
        if (cell->remark)
            vs_out_printf(out, "<td colspan=\"%zu\">", columns);
        else
            vs_html_open(out, "td", layout[column] == 'r' ? "number" : NULL);
        put_styled(out, text + cell->start, text + (cell == last ? terminal->text.size : cell[1].start), cell->style);
        column = cell->remark ? 0 : (column + 1) % columns;
    }
    vs_out_text(out, "\n</table>\n");
    vs_terminal_drop(terminal);
}

static void next_block(struct vs_terminal *terminal)
{
    vs_out_text(terminal->out, "</div><div>");
}

void vs_html_blocks_begin(struct vs_out *out, const char *classes)
{
    vs_out_printf(out, "<div class=\"blocks %s\"><div>", classes);
}

void vs_html_blocks_end(struct vs_out *out)
{
    vs_out_text(out, "</div></div>\n");
}

struct vs_terminal vs_html_title_terminal(struct vs_out *title)
{
    return (struct vs_terminal){title, PAGE_WIDTH, .text = VS_OUT_MEMORY};
}

void vs_html_begin_titled(struct vs_out *out, struct vs_terminal *terminal, const struct vs_view *view)
{
    static const struct vs_renderer renderer = {put_paragraph, put_table, next_block};
    VS_AUTOFREE char *title = vs_strdup(vs_out_string(terminal->out));
    title[strcspn(title, "\n")] = '\0';
    vs_html_begin(out, title, vs_web_dump_style);
    terminal->out = out;
    terminal->color = true;
    terminal->verbose = view->verbose;
    terminal->renderer = &renderer;
}
