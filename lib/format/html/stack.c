/* One stack as a table, from the kernel outward. Rows of the class "minor" stay folded until they are asked for. */
#include "dump.h"
#include "format/stack_wording.h"
#include "format/text/tasks/wording.h"

struct table {
    struct vs_terminal *terminal;
    const struct vs_frames *frames;
    struct vs_group_args args;
    size_t next;   /* the number of the first frame that is yet to be written */
    bool is_minor; /* the frame last written */
};

static const char *const language_labels[] = {
    [VS_LANGUAGE_PYTHON] = "Python",
    [VS_LANGUAGE_GO] = "Go",
    [VS_LANGUAGE_JAVA] = "Java",
    [VS_LANGUAGE_JAVASCRIPT] = "JavaScript",
};

/* A cell with the words on the terminal. If they shorten `whole`, that is its tooltip. */
static void put_cell(struct vs_terminal *terminal, const char *whole)
{
    struct vs_out *out = terminal->out;
    const char *words = vs_out_string(&terminal->text);
    if (whole && !vs_starts_with(words, whole)) {
        vs_out_text(out, "<td title=\"");
        vs_out_escaped(out, whole, VS_ESCAPE_HTML);
        vs_out_text(out, "\">");
    } else {
        vs_out_text(out, "<td>");
    }
    vs_out_escaped(out, words, VS_ESCAPE_HTML);
    terminal->text.size = 0;
}

static void put_remark(struct vs_terminal *terminal, const char *classes)
{
    vs_out_printf(terminal->out, "<tr class=\"remark %s\"><td><td colspan=\"3\">", classes);
    vs_html_words(terminal, "span", NULL);
    vs_out_char(terminal->out, '\n');
}

static void put_origin(struct vs_out *out, const struct vs_location *location)
{
    const char *remark = location->inlined ? " (inlined)" : location->tail_call ? " (tail call)" : "";
    vs_out_text(out, "<td>");
    if (location->language)
        vs_html_element(out, "span", "tag", language_labels[location->language]);
    else if (location->kernel)
        vs_out_escaped(out, location->module ?: VS_KERNEL_MODULE, VS_ESCAPE_HTML);
    else if (location->module && location->function && !*remark)
        vs_out_escaped(out, vs_basename(location->module), VS_ESCAPE_HTML);
    vs_out_printf(out, "%s\n", remark);
}

static void put_frame(struct vs_terminal *terminal, const struct vs_frame *frame, size_t number, const char *classes)
{
    const struct vs_location *location = frame->location;
    vs_html_open(terminal->out, "tr", classes);
    vs_out_printf(terminal->out, "<td>%c%zu", location->kernel ? 'k' : '#', number);
    vs_out_short_location(&terminal->text, frame);
    put_cell(terminal, location->function);
    vs_out_doubt(&terminal->text, frame, true);
    if (terminal->text.size)
        vs_html_words(terminal, "span", "warning");
    vs_out_source(&terminal->text, location, terminal->verbose);
    put_cell(terminal, location->file);
    put_origin(terminal->out, location);
}

static void put_args_line(void *context, const char *line)
{
    struct table *table = context;
    vs_out_text(&table->terminal->text, line);
    put_remark(table->terminal, table->is_minor ? "args minor" : "args");
}

static void put_next(struct table *table, bool is_minor, const char *classes)
{
    size_t number = table->next++;
    const struct vs_frame *frame = &table->frames->items[number];
    if (number && vs_frame_was_interrupted(frame)) {
        vs_out_text(&table->terminal->text, VS_INTERRUPTED_REMARK);
        put_remark(table->terminal, "warning");
    }
    table->is_minor = is_minor;
    put_frame(table->terminal, frame, number, is_minor ? "library minor" : classes);
    vs_group_args_lines(&table->args, number, put_args_line, table);
}

static void put_machinery_before(struct table *table, size_t number)
{
    while (table->next < number)
        put_next(table, true, NULL);
}

/* As in the text, what is folded and what repeats is judged without a runtime's machinery. */
static void put_frames(struct table *table, const struct vs_thread *thread)
{
    VS_AUTOFREE size_t *numbers = vs_calloc(thread->frames.count + 1, sizeof *numbers);
    struct vs_frames frames = vs_frames_without_machinery(&thread->frames, false, numbers);
    VS_AUTOFREE struct vs_frame *items = frames.items;
    const struct vs_frame *app_frame = vs_first_app_frame(&(struct vs_thread){.frames = frames});
    size_t first = thread->state == 'R' ? 0 : vs_frames_below_call(&frames);
    size_t end = thread->complete ? vs_frames_above_start(&frames) : frames.count;
    for (size_t at = 0; at < frames.count;) {
        struct vs_frame_run run = vs_frame_run_at(&items[at], table->terminal->verbose ? 1 : frames.count - at);
        for (size_t from = at + run.shown; at < from; at++) {
            const char *classes = &items[at] == app_frame ? "app" : vs_is_library_frame(&items[at]) ? "library" : NULL;
            put_machinery_before(table, numbers[at]);
            put_next(table, at < first || at >= end, classes);
        }
        if (run.folded) {
            put_machinery_before(table, numbers[at]);
            vs_out_recursion(&table->terminal->text, run, numbers[at], numbers[at + run.folded - 1]);
            put_remark(table->terminal, "warning");
            at += run.folded;
            table->next = numbers[at - 1] + 1;
        }
    }
    put_machinery_before(table, thread->frames.count);
}

static void put_creator(struct vs_terminal *terminal, const struct vs_location *creator)
{
    vs_out_text(&terminal->text, "created by ");
    vs_out_creator(&terminal->text, creator, terminal->verbose);
    put_remark(terminal, "faint creator");
}

static bool is_all_machinery(const struct vs_frames *frames)
{
    VS_EACH (frame, frames)
        if (!frame->internal)
            return false;
    return true;
}

void vs_html_stack(struct vs_terminal *terminal, const struct vs_html_group *group)
{
    const struct vs_task *task = group->members.items->task;
    const struct vs_thread thread = vs_html_member_thread(group->members.items);
    bool is_fatal = group->threads && group->threads->role == VS_ROLE_FATAL;
    bool is_whole = terminal->verbose || is_fatal || is_all_machinery(&thread.frames);
    vs_html_open(terminal->out, "table", is_whole ? "stack whole" : "stack");
    for (size_t i = 0; i < thread.kernel_frames.count; i++)
        put_frame(terminal, &thread.kernel_frames.items[i], i, NULL);
    const vs_thread_refs *members = group->threads ? &group->threads->members : NULL;
    struct table table = {terminal, &thread.frames, .args = vs_group_args_of(members, terminal->verbose)};
    put_frames(&table, &thread);
    vs_group_args_free(&table.args);
    if (vs_stack_has_ending(&thread)) {
        vs_out_stack_ending(&terminal->text, &thread);
        put_remark(terminal, "faint");
    }
    if (task && task->created_by)
        put_creator(terminal, task->created_by);
    vs_out_text(terminal->out, "</table>");
}
