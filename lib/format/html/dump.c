/* The page of a dump: the verdict, the wait-for graph and the grouped stacks. */
#include "dump.h"

#include <stdlib.h>
#include <string.h>

enum {
    OPEN_UP_TO = 6, /* groups; of more, only the most pressing are unfolded */
    OPEN_AT_MOST = 20,
    CALLERS_ROOM = 160,
    PAGE_WIDTH = 400, /* the browser breaks lines; this only keeps one vast name from widening a whole table */
};

static void put_head(struct vs_dump_html *html)
{
    const struct vs_snapshot *snapshot = html->dump.snapshot;
    html->dump.terminal.color = false;
    vs_text_opening(&html->dump);
    html->dump.terminal.color = true;
    VS_AUTOFREE char *title = vs_strdup(vs_out_string(&html->lines.text));
    title[strcspn(title, "\n")] = '\0';
    html->lines.text.size = 0;
    vs_html_begin(html->out, title);
    vs_html_stamp(html->out, snapshot->time, &snapshot->host);
    vs_html_notices(html->out, &snapshot->notices);
}

/* Nothing if all the lines are blank. */
static void put_section(struct vs_dump_html *html, const char *classes)
{
    const char *text = vs_out_string(&html->lines.text);
    if (!text[strspn(text, "\n")]) {
        html->lines.text.size = 0;
        return;
    }
    vs_out_printf(html->out, "<section class=\"lines %s\">\n", classes);
    vs_html_flush(html->out, &html->lines);
    vs_out_text(html->out, "</section>\n");
}

/* The first of the lines is its heading. */
static void close_group(struct vs_dump_html *html, const struct vs_thread *thread)
{
    struct vs_out *out = html->out;
    vs_html_put_line(out, &html->lines);
    VS_CLEANUP(vs_out_discard) struct vs_out callers = VS_OUT_MEMORY;
    vs_out_callers(&callers, thread, CALLERS_ROOM);
    vs_html_element(out, "div", "trail code faint", vs_out_string(&callers));
    vs_out_text(out, "</summary>\n<div class=\"stack\">\n");
    vs_html_flush(out, &html->lines);
    vs_out_text(out, "</div></details>\n");
}

static void put_group(struct vs_dump_html *html, const struct vs_group *group, size_t number, bool open)
{
    vs_out_printf(html->out, "<details class=\"group lines\" id=\"group%zu\" data-threads=\"%zu\"%s><summary>", number,
                  group->members.count, open ? " open" : "");
    vs_text_group(&html->dump, group);
    close_group(html, group->members.items->thread);
}

static void put_task_groups(struct vs_dump_html *html)
{
    const vs_task_groups *groups = &html->dump.task_groups;
    if (!groups->count)
        return;
    vs_text_task_totals(&html->dump, false);
    put_section(html, "tasks");
    vs_out_text(html->out, "<section>\n");
    for (size_t i = 0; i < groups->count && !html->out->error; i++) {
        const struct vs_task_group *group = &groups->items[i];
        bool open = !i || (group->role <= VS_ROLE_SUSPECT && i < OPEN_AT_MOST);
        vs_out_printf(html->out, "<details class=\"group lines\" data-tasks=\"%zu\"%s><summary>", group->members.count,
                      open ? " open" : "");
        vs_text_task_group(&html->dump, group);
        struct vs_thread thread = vs_task_as_thread(group->members.items->task);
        close_group(html, &thread);
    }
    vs_out_text(html->out, "</section>\n");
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
        bool pressing = groups->items[i].role <= VS_ROLE_SUSPECT && i < OPEN_AT_MOST;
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
    struct vs_dump_html html = {.out = out, .arena = vs_arena_new(), .lines.text = VS_OUT_MEMORY};
    html.lines.text.set_style = vs_html_note_style;
    html.dump =
        (struct vs_dump_terminal){vs_terminal_on(&html.lines.text, view), snapshot, vs_thread_index_of(snapshot),
                                  vs_group_threads(html.arena, snapshot, true), .shows_notices = true};
    html.dump.terminal.width = PAGE_WIDTH;
    html.dump.task_groups = vs_group_tasks(html.arena, snapshot, true);

    put_head(&html);
    vs_text_verdict(&html.dump);
    const char *without_findings = snapshot->inconclusive ? "suspected" : "no-findings";
    put_section(&html, snapshot->findings.count ? vs_finding_certainty(snapshot->findings.items) : without_findings);
    vs_text_episodes(&html.dump);
    put_section(&html, "suspected");
    if (view->no_group) {
        html.dump.groups = vs_group_threads(html.arena, snapshot, false);
        html.dump.task_groups = vs_group_tasks(html.arena, snapshot, false);
    }
    find_groups(&html);
    vs_html_wait_graph(&html);
    put_groups(&html);
    put_task_groups(&html);
    vs_text_processes(&html.dump, false);
    put_section(&html, "processes");
    vs_html_end(out, (const char *[]){html.dump.groups.count ? vs_web_dump : NULL, NULL});

    vs_thread_index_free(&html.dump.thread_index);
    vs_terminal_free(&html.dump.terminal);
    vs_out_discard(&html.lines.text);
    free(html.lines.changes.items);
    vs_arena_free(html.arena);
}
