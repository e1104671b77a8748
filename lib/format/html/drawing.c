/*
 * Writes the wait-for graph. Those who wait for nobody, or in a cycle, stand in the first column; to the right of each
 * stand those who wait for it. The browser sizes the boxes, and web/dump/arrows.js then joins them.
 */
#include "format/text/tasks/wording.h"
#include "wait_graph.h"

#define NOBODY SIZE_MAX

struct drawing {
    struct vs_terminal *terminal;
    struct vs_wait_graph graph;
    bool *on_cycle, *placed; /* by box */
    size_t row;
};

static void put_line(struct vs_terminal *terminal, const char *classes)
{
    vs_html_words(terminal, "span", classes);
}

static void put_wait_and_site(struct vs_terminal *terminal, const struct vs_thread *thread, const char *state)
{
    struct vs_out *text = &terminal->text;
    if (thread->wait && thread->wait->kind != VS_WAIT_OTHER) {
        vs_out_text(text, thread->wait->kind == VS_WAIT_SLEEP ? "in " : "on ");
        vs_out_wait_object(text, thread->wait, VS_ESCAPE_TERMINAL);
    } else {
        vs_out_safe(text, state ?: "");
    }
    put_line(terminal, NULL);
    vs_out_site(text, thread);
    put_line(terminal, "faint");
}

static void put_threads(struct vs_terminal *terminal, const vs_thread_refs *members)
{
    const struct vs_thread *thread = members->items->thread;
    if (members->count > 1)
        vs_out_printf(&terminal->text, "%zu threads ", members->count);
    else
        vs_out_printf(&terminal->text, "%d ", thread->tid);
    vs_out_names(&terminal->text, members, 2);
    put_line(terminal, "who");
    put_wait_and_site(terminal, thread, vs_state_word(thread));
}

static void put_tasks(struct vs_terminal *terminal, const vs_task_refs *members)
{
    struct vs_thread thread = vs_task_as_thread(members->items->task);
    vs_out_tasks(&terminal->text, members, 0);
    put_line(terminal, "who");
    put_wait_and_site(terminal, &thread, members->items->task->state);
}

/* A box of a name and a remark. */
static void put_brief(struct vs_terminal *terminal, const struct vs_box *box)
{
    struct vs_out *text = &terminal->text;
    const char *remark = "not in this dump";
    if (box->kind == VS_BOX_LOCK) {
        vs_out_wait_object(text, box->wait, VS_ESCAPE_TERMINAL);
        remark = vs_wait_owner_is_gone(box->wait) ? "its holder is gone" : "holder unknown";
    } else if (box->kind == VS_BOX_TASKS) {
        vs_out_printf(text, "task %lld", (long long)box->task);
    } else if (box->threads.count) {
        vs_out_printf(text, "PID %d ", box->id.pid);
        vs_out_safe(text, box->threads.items->process->name ?: "");
        remark = "any of its threads";
    } else {
        vs_out_printf(text, "%s %d", box->id.tid ? "thread" : "PID", box->id.tid ?: box->id.pid);
    }
    put_line(terminal, "who");
    vs_html_element(terminal->out, "span", NULL, remark);
}

static void put_box(struct drawing *drawing, size_t number, size_t column)
{
    struct vs_out *out = drawing->terminal->out;
    const struct vs_box *box = &drawing->graph.boxes.items[number];
    vs_out_printf(out, "<a id=\"box%zu\" class=\"box %s%s%s\" style=\"--row:%zu;--column:%zu\" data-to=\"", number,
                  box->classes, box->kind == VS_BOX_LOCK ? " lock" : "", drawing->on_cycle[number] ? " cycle" : "",
                  drawing->row, column);
    VS_EACH (to, &box->arrows)
        vs_out_printf(out, "%sbox%zu", to == box->arrows.items ? "" : " ", *to);
    if (box->group != VS_NO_GROUP)
        vs_out_printf(out, "\" href=\"#group%zu", box->group);
    vs_out_text(out, "\">");
    if (box->is_suspect)
        vs_html_element(out, "span", "tag", "suspect");
    if (box->tasks.count)
        put_tasks(drawing->terminal, &box->tasks);
    else if (box->threads.count && box->threads.items->thread)
        put_threads(drawing->terminal, &box->threads);
    else
        put_brief(drawing->terminal, box);
    vs_out_text(out, "</a>\n");
}

/* The box that this one stands beside. */
static size_t first_owner(const struct drawing *drawing, size_t box)
{
    const struct vs_box *boxes = drawing->graph.boxes.items;
    return boxes[box].arrows.count ? boxes[box].arrows.items[0] : NOBODY;
}

/* Writes a box in the next free row, and beside and below it all who wait for it. */
static void put_tree(struct drawing *drawing, size_t box, size_t column)
{
    size_t row = drawing->row;
    drawing->placed[box] = true;
    put_box(drawing, box, column);
    for (size_t other = 0; other < drawing->graph.boxes.count; other++)
        if (first_owner(drawing, other) == box && !drawing->on_cycle[other])
            put_tree(drawing, other, column + 1);
    drawing->row = VS_MAX(drawing->row, row + 1);
}

/* The box that a chain of first owners ends in, or the first one that it comes to twice. */
static size_t head_of(const struct drawing *drawing, size_t box)
{
    VS_AUTOFREE bool *seen = vs_calloc(drawing->graph.boxes.count, sizeof *seen);
    for (; !seen[box] && first_owner(drawing, box) != NOBODY; box = first_owner(drawing, box))
        seen[box] = true;
    return box;
}

static void put_boxes(struct drawing *drawing)
{
    for (size_t box = 0; box < drawing->graph.boxes.count; box++) {
        if (drawing->placed[box])
            continue;
        size_t head = head_of(drawing, box);
        for (size_t at = head; first_owner(drawing, at) != NOBODY && !drawing->on_cycle[at];
             at = first_owner(drawing, at))
            drawing->on_cycle[at] = true;
        for (size_t at = head; at != NOBODY && !drawing->placed[at]; at = first_owner(drawing, at))
            put_tree(drawing, at, 0);
    }
}

static void put_section(struct drawing *drawing, bool open)
{
    struct vs_out *out = drawing->terminal->out;
    bool has_suspects = false;
    VS_EACH (box, &drawing->graph.boxes)
        has_suspects |= box->is_suspect;
    vs_out_printf(out,
                  "<section><details id=\"graph\"%s><summary><h2>Who waits for whom</h2></summary>\n"
                  "<p class=\"faint\">An arrow leads from a waiter to one who can end its wait.%s</p>\n"
                  "<div class=\"pane\"><div id=\"drawing\">\n",
                  open ? " open" : "", has_suspects ? " A dashed one leads to a suspect, and is only a guess." : "");
    put_boxes(drawing);
    vs_out_text(out, "</div></div>\n");
    if (drawing->graph.left_out)
        vs_out_printf(out, "<p class=\"faint\">Waits not drawn: %zu. --format dot has them all.</p>\n",
                      drawing->graph.left_out);
    vs_out_text(out, "</details></section>\n");
}

void vs_html_wait_graph(struct vs_dump_terminal *dump)
{
    struct vs_arena *arena = vs_arena_new();
    struct drawing drawing = {&dump->terminal, .graph = vs_html_find_waits(arena, dump)};
    drawing.on_cycle = vs_arena_alloc(arena, drawing.graph.boxes.count, sizeof *drawing.on_cycle);
    drawing.placed = vs_arena_alloc(arena, drawing.graph.boxes.count, sizeof *drawing.placed);
    if (drawing.graph.boxes.count)
        put_section(&drawing, dump->snapshot->findings.count);
    vs_arena_free(arena);
}
