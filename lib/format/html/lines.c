/* Turns the lines that the text format has laid out into HTML. */
#include "dump.h"

#include <string.h>

void vs_html_note_style(struct vs_out *text, enum vs_style style)
{
    struct vs_html_lines *lines = (struct vs_html_lines *)text;
    VS_PUSH(&lines->changes, (struct vs_style_change){text->size, style});
}

static bool style_changes_by(const struct vs_html_lines *lines, size_t offset)
{
    return lines->changes_done < lines->changes.count && lines->changes.items[lines->changes_done].offset <= offset;
}

static void put_span(struct vs_out *out, struct vs_html_lines *lines, size_t end, enum vs_style style)
{
    static const char *const classes[] = {
        [VS_STYLE_STRONG] = "sgr1",        [VS_STYLE_FAINT] = "sgr2",   [VS_STYLE_ALARM] = "sgr1 sgr31",
        [VS_STYLE_WARNING] = "sgr1 sgr33", [VS_STYLE_SOURCE] = "sgr36",
    };
    VS_AUTOFREE char *text = vs_format("%.*s", (int)(end - lines->done), lines->text.bytes + lines->done);
    if (style)
        vs_html_element(out, "span", classes[style], text);
    else
        vs_out_escaped(out, text, VS_ESCAPE_HTML);
    lines->done = end;
}

void vs_html_put_line(struct vs_out *out, struct vs_html_lines *lines)
{
    const char *line = vs_out_string(&lines->text) + lines->done;
    size_t end = lines->done + strcspn(line, "\n");
    bool styled = style_changes_by(lines, lines->done), empty = end == lines->done;
    vs_out_text(out, !styled && *line == ' ' ? "<div class=\"code\">"
                     : !styled && empty      ? "<div class=\"gap\">"
                                             : "<div>");
    enum vs_style style = VS_STYLE_PLAIN;
    while (style_changes_by(lines, end)) {
        struct vs_style_change change = lines->changes.items[lines->changes_done++];
        put_span(out, lines, change.offset, style);
        style = change.style;
    }
    put_span(out, lines, end, style);
    lines->done++;
    vs_out_text(out, "</div>\n");
}

void vs_html_flush(struct vs_out *out, struct vs_html_lines *lines)
{
    if (!lines->done)
        lines->done = strspn(vs_out_string(&lines->text), "\n");
    while (lines->done < lines->text.size)
        vs_html_put_line(out, lines);
    lines->text.size = lines->done = lines->changes.count = lines->changes_done = 0;
}
