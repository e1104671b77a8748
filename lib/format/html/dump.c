/* The page of a dump: the verdict, the wait-for graph and the grouped stacks. */
#include "dump.h"

#include <string.h>

enum {
    OPEN_UP_TO = 6, /* groups; of more, only the most pressing are unfolded */
    OPEN_AT_MOST = 20,
    CALLERS_ROOM = 160,
    PAGE_WIDTH = 400, /* the browser breaks lines; this only keeps one vast name from widening a whole table */
};

/* Text after a terminal's code, as in "[1;31mtext", where it becomes the classes "sgr1 sgr31". */
static void put_styled(struct vs_out *out, char *piece)
{
    char *text = piece + strlen("["), *codes = strsep(&text, "m");
    if (strcmp(codes, "0") == 0) {
        vs_out_escaped(out, text, VS_ESCAPE_HTML);
        return;
    }
    for (const char *before = "<span class=\""; codes; before = " ")
        vs_out_printf(out, "%ssgr%s", before, strsep(&codes, ";"));
    vs_out_text(out, "\">");
    vs_out_escaped(out, text, VS_ESCAPE_HTML);
    vs_out_text(out, "</span>");
}

/* A target's text was escaped for a terminal, so every escape character and newline here is the page's own. */
static void put_line(struct vs_out *out, char *line)
{
    vs_out_text(out, *line == ' ' ? "<div class=\"code\">" : *line ? "<div>" : "<div class=\"gap\">");
    vs_out_escaped(out, strsep(&line, "\33"), VS_ESCAPE_HTML);
    while (line)
        put_styled(out, strsep(&line, "\33"));
    vs_out_text(out, "</div>\n");
}

/* Empties `text`; what it held stays valid until the next write to it. */
static char *take_text(struct vs_dump_html *html)
{
    vs_out_string(&html->text);
    html->text.size = 0;
    return html->text.bytes;
}

static void put_lines(struct vs_out *out, char *lines)
{
    while (lines && *lines)
        put_line(out, strsep(&lines, "\n"));
}

void vs_html_flush(struct vs_dump_html *html)
{
    char *lines = take_text(html);
    put_lines(html->out, lines + strspn(lines, "\n"));
}

const char *vs_html_certainty_class(const struct vs_dump_html *html, const struct vs_group *group)
{
    bool blamed = group && group->role == VS_ROLE_CULPRIT;
    return blamed ? vs_finding_certainty(&html->dump.snapshot->findings.items[group->rank]) : "plain";
}

static void put_head(struct vs_dump_html *html)
{
    const struct vs_snapshot *snapshot = html->dump.snapshot;
    html->dump.terminal.color = false;
    vs_text_opening(&html->dump);
    html->dump.terminal.color = true;
    char *lines = take_text(html);
    vs_html_begin(html->out, strsep(&lines, "\n"));
    vs_html_stamp(html->out, snapshot->time, &snapshot->host);
    vs_html_notices(html->out, &snapshot->notices);
}

/* Nothing if `text` holds only blank lines. */
static void put_section(struct vs_dump_html *html, const char *classes)
{
    const char *text = vs_out_string(&html->text);
    if (!text[strspn(text, "\n")]) {
        html->text.size = 0;
        return;
    }
    vs_out_printf(html->out, "<section class=\"lines %s\">\n", classes);
    vs_html_flush(html);
    vs_out_text(html->out, "</section>\n");
}

static void put_group(struct vs_dump_html *html, const struct vs_group *group, size_t number, bool open)
{
    struct vs_out *out = html->out;
    vs_out_printf(out, "<details class=\"group lines\" id=\"group%zu\" data-threads=\"%zu\"%s><summary>", number,
                  group->members.count, open ? " open" : "");
    vs_text_group(&html->dump, group);
    VS_AUTOFREE char *text = vs_strdup(take_text(html));
    char *stack = text;
    put_line(out, strsep(&stack, "\n"));
    vs_out_callers(&html->text, group->members.items->thread, CALLERS_ROOM);
    vs_html_element(out, "div", "trail code faint", take_text(html));
    vs_out_text(out, "</summary>\n<div class=\"stack\">\n");
    put_lines(out, stack);
    vs_out_text(out, "</div></details>\n");
}

static void put_groups(struct vs_dump_html *html)
{
    const vs_groups *groups = &html->dump.groups;
    if (!groups->count)
        return;
    vs_out_text(html->out, "<section>\n<div class=\"tools\"><h2>Stacks</h2>");
    vs_html_search(html->out, "Search for a function or thread");
    vs_out_text(html->out, "<button id=\"unfold\">Unfold all</button></div>\n");
    for (size_t i = 0; i < groups->count && !html->out->error; i++) {
        bool pressing = groups->items[i].role <= VS_ROLE_CULPRIT && i < OPEN_AT_MOST;
        put_group(html, &groups->items[i], i, pressing || groups->count <= OPEN_UP_TO);
    }
    vs_out_text(html->out, "</section>\n");
}

static void find_groups(struct vs_dump_html *html)
{
    const struct vs_thread_index *thread_index = &html->dump.thread_index;
    html->group_of = vs_arena_alloc(html->arena, thread_index->members.count, sizeof *html->group_of);
    VS_EACH (group, &html->dump.groups)
        VS_EACH (member, &group->members)
            html->group_of[vs_thread_index_find(thread_index, vs_thread_ref_id(member)) - thread_index->members.items] =
                group;
}

void vs_dump_html(struct vs_out *out, const struct vs_snapshot *snapshot, const struct vs_view *view)
{
    struct vs_dump_html html = {.out = out, .arena = vs_arena_new(), .text = VS_OUT_MEMORY};
    html.dump = (struct vs_dump_terminal){vs_terminal_on(&html.text, view), snapshot, vs_thread_index_of(snapshot),
                                          vs_group_threads(html.arena, snapshot, true), .shows_notices = true};
    html.dump.terminal.width = PAGE_WIDTH;

    put_head(&html);
    vs_text_verdict(&html.dump);
    const char *without_findings = snapshot->inconclusive ? "suspected" : "calm";
    put_section(&html, snapshot->findings.count ? vs_finding_certainty(snapshot->findings.items) : without_findings);
    if (view->no_group)
        html.dump.groups = vs_group_threads(html.arena, snapshot, false);
    find_groups(&html);
    vs_html_wait_graph(&html);
    put_groups(&html);
    vs_text_processes(&html.dump, false);
    put_section(&html, "processes");
    vs_html_end(out, (const char *[]){html.dump.groups.count ? vs_web_dump : NULL, NULL});

    vs_thread_index_free(&html.dump.thread_index);
    vs_terminal_free(&html.dump.terminal);
    vs_out_discard(&html.text);
    vs_arena_free(html.arena);
}
