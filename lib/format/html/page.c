/* The head, the end and the small elements of every page. */
#include "page.h"

/* The assembler reads the files, so no tool has to run on the build machine. mk/web.mk tells make about these. */
#define WEB(file) ".incbin \"lib/format/html/web/" file "\"\n"
#define EMBED(symbol, files) \
    __asm__(".pushsection .rodata\n" \
            ".globl " #symbol "\n" #symbol ":\n" files ".byte 0\n" \
            ".type " #symbol ", %object\n" \
            ".size " #symbol ", . - " #symbol "\n" \
            ".popsection")
#define SHARED_SCRIPTS WEB("dom.js") WEB("state.js") WEB("search.js")

EMBED(vs_web_dump_style, WEB("page.css") WEB("dump/dump.css"));
EMBED(vs_web_dump_script, SHARED_SCRIPTS WEB("dump/arrows.js") WEB("dump/members.js") WEB("dump/stack.js")
                              WEB("dump/group.js") WEB("dump/main.js"));
EMBED(vs_web_profile_style, WEB("page.css") WEB("profile/profile.css"));
EMBED(vs_web_profile_script,
      SHARED_SCRIPTS WEB("profile/tree.js") WEB("profile/names.js") WEB("profile/scales.js") WEB("profile/layout.js")
          WEB("profile/flame.js") WEB("profile/timeline.js") WEB("profile/main.js"));

void vs_html_open(struct vs_out *out, const char *tag, const char *classes)
{
    if (classes)
        vs_out_printf(out, "<%s class=\"%s\">", tag, classes);
    else
        vs_out_printf(out, "<%s>", tag);
}

void vs_html_element(struct vs_out *out, const char *tag, const char *classes, const char *text)
{
    vs_html_open(out, tag, classes);
    vs_out_escaped(out, text ? text : "", VS_ESCAPE_HTML);
    vs_out_printf(out, "</%s>", tag);
}

void vs_html_begin(struct vs_out *out, const char *title, const char *style)
{
    vs_out_text(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                     "<meta http-equiv=\"Content-Security-Policy\" "
                     "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n");
    vs_html_element(out, "title", NULL, title);
    vs_out_text(out, "\n<style>\n");
    vs_out_text(out, style);
    vs_out_text(out, "</style>\n</head>\n<body>\n");
    vs_html_element(out, "h1", NULL, title);
    vs_out_char(out, '\n');
}

void vs_html_end(struct vs_out *out, const char *script)
{
    if (script) {
        vs_out_text(out, "<script>\n");
        vs_out_text(out, script);
        vs_out_text(out, "</script>\n");
    }
    vs_out_text(out, "</body>\n</html>\n");
}

void vs_html_stamp(struct vs_out *out, const char *time, const struct vs_host *host)
{
    const char *parts[] = {time, host->name, host->kernel, host->arch}, *separator = "";
    vs_out_text(out, "<p class=\"stamp faint\">");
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
        vs_html_element(out, "p", "notice faint", text);
        vs_out_char(out, '\n');
    }
}

void vs_html_search(struct vs_out *out, const char *placeholder)
{
    vs_out_printf(out,
                  "<input id=\"search\" type=\"search\" placeholder=\"%s\" aria-label=\"Search\" autocomplete=\"off\" "
                  "autocapitalize=\"off\" spellcheck=\"false\">",
                  placeholder);
}

void vs_html_search_result(struct vs_out *out)
{
    vs_out_text(out, "<p class=\"result\"><output id=\"found\"></output><label hidden><input id=\"inside\" "
                     "type=\"checkbox\" autocomplete=\"off\"> Also inside words</label></p>\n");
}

void vs_html_json_name(struct vs_json *json, const char *key, const char *name)
{
    VS_AUTOFREE char *safe = name ? vs_escaped(name, VS_ESCAPE_TERMINAL) : NULL;
    vs_json_string(json, key, safe);
}
