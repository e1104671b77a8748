/* The head, the end and the small elements of every page. */
#include "page.h"

/* The assembler reads the file, so no tool has to run on the build machine. mk/web.mk tells make about these. */
#define EMBED(symbol, file) \
    __asm__(".pushsection .rodata\n" \
            ".globl " #symbol "\n" #symbol ":\n" \
            ".incbin \"lib/format/html/web/" file "\"\n" \
            ".byte 0\n" \
            ".type " #symbol ", %object\n" \
            ".size " #symbol ", . - " #symbol "\n" \
            ".popsection")

EMBED(vs_web_style, "page.css");
EMBED(vs_web_flame, "flame.js");
EMBED(vs_web_timeline, "timeline.js");
EMBED(vs_web_dump, "dump.js");

void vs_html_element(struct vs_out *out, const char *tag, const char *classes, const char *text)
{
    if (classes)
        vs_out_printf(out, "<%s class=\"%s\">", tag, classes);
    else
        vs_out_printf(out, "<%s>", tag);
    vs_out_escaped(out, text ? text : "", VS_ESCAPE_HTML);
    vs_out_printf(out, "</%s>", tag);
}

void vs_html_begin(struct vs_out *out, const char *title)
{
    vs_out_text(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                     "<meta name=\"viewport\" content=\"width=device-width\">\n"
                     "<meta http-equiv=\"Content-Security-Policy\" "
                     "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n");
    vs_html_element(out, "title", NULL, title);
    vs_out_text(out, "\n<style>\n");
    vs_out_text(out, vs_web_style);
    vs_out_text(out, "</style>\n</head>\n<body>\n");
    vs_html_element(out, "h1", NULL, title);
    vs_out_char(out, '\n');
}

void vs_html_end(struct vs_out *out, const char *const *scripts)
{
    for (; *scripts; scripts++) {
        vs_out_text(out, "<script>\n");
        vs_out_text(out, *scripts);
        vs_out_text(out, "</script>\n");
    }
    vs_out_text(out, "</body>\n</html>\n");
}

void vs_html_stamp(struct vs_out *out, const char *time, const struct vs_host *host)
{
    const char *parts[] = {time, host->name, host->kernel, host->arch}, *separator = "";
    vs_out_text(out, "<p class=\"faint\">");
    for (size_t i = 0; i < VS_COUNT(parts); i++) {
        if (!parts[i])
            continue;
        vs_out_text(out, separator);
        vs_out_escaped(out, parts[i], VS_ESCAPE_HTML);
        separator = " &middot; ";
    }
    vs_out_text(out, "</p>\n");
}

void vs_html_notices(struct vs_out *out, const vs_notices *notices)
{
    VS_EACH (notice, notices) {
        VS_AUTOFREE char *text = vs_format("Note: %s%s%s", notice->message, notice->hint ? "; hint: " : "",
                                           notice->hint ? notice->hint : "");
        vs_html_element(out, "p", "faint", text);
        vs_out_char(out, '\n');
    }
}

void vs_html_search(struct vs_out *out, const char *placeholder)
{
    vs_out_printf(out,
                  "<output id=\"found\" class=\"faint\"></output>"
                  "<input id=\"search\" type=\"search\" placeholder=\"%s\" aria-label=\"Search\">",
                  placeholder);
}
