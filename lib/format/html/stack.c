/* One stack as a table, from the kernel outward. Rows of the class "minor" stay folded until they are asked for. */
#include "dump.h"
#include "format/stack_wording.h"
#include "format/text/tasks/wording.h"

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
    vs_out_text(terminal->out, "<tr class=\"remark\"><td><td colspan=\"3\">");
    vs_html_words(terminal, "span", classes);
    vs_out_char(terminal->out, '\n');
}

static void put_origin(struct vs_out *out, const struct vs_location *location)
{
    vs_out_text(out, "<td>");
    if (location->language)
        vs_html_element(out, "span", "tag", language_labels[location->language]);
    else if (location->kernel)
        vs_out_escaped(out, location->module ?: VS_KERNEL_MODULE, VS_ESCAPE_HTML);
    else if (location->module && location->function && !location->inlined)
        vs_out_escaped(out, vs_basename(location->module), VS_ESCAPE_HTML);
    vs_out_text(out, !location->inlined ? "\n" : location->language ? " (inlined)\n" : "(inlined)\n");
}

static void put_args(struct vs_terminal *terminal, const struct vs_args *args)
{
    if (!args)
        return;
    vs_out_text(&terminal->text, " (");
    vs_out_args(&terminal->text, args);
    vs_out_char(&terminal->text, ')');
    vs_html_words(terminal, "span", "args");
}

static void put_frame(struct vs_terminal *terminal, const struct vs_frame *frame, size_t number, const char *classes)
{
    const struct vs_location *location = frame->location;
    vs_html_open(terminal->out, "tr", classes);
    vs_out_printf(terminal->out, "<td>%c%zu", location->kernel ? 'k' : '#', number);
    vs_out_short_location(&terminal->text, frame);
    put_cell(terminal, location->function);
    put_args(terminal, frame->args);
    if (frame->method == VS_METHOD_SCAN)
        vs_html_element(terminal->out, "span", "warning", " (guess)");
    vs_out_source(&terminal->text, location, terminal->verbose);
    put_cell(terminal, location->file);
    put_origin(terminal->out, location);
}

/* The first frame that is worth showing: the one that the program's own code called. */
static const struct vs_frame *first_major(const struct vs_thread *thread, const struct vs_frame *app_frame)
{
    const struct vs_frame *frame = app_frame;
    while (frame > thread->frames.items && (--frame)->internal)
        ;
    return frame;
}

static void put_frames(struct vs_terminal *terminal, const struct vs_thread *thread)
{
    const struct vs_frame *frames = thread->frames.items, *app_frame = vs_first_app_frame(thread);
    const struct vs_frame *major = first_major(thread, app_frame);
    for (size_t at = 0; at < thread->frames.count;) {
        struct vs_frame_run run = vs_frame_run_at(&frames[at], terminal->verbose ? 1 : thread->frames.count - at);
        for (size_t end = at + run.shown; at < end; at++) {
            const struct vs_frame *frame = &frames[at];
            if (at && vs_frame_was_interrupted(frame)) {
                vs_out_text(&terminal->text, VS_INTERRUPTED_REMARK);
                put_remark(terminal, "warning");
            }
            put_frame(terminal, frame, at,
                      frame == app_frame                 ? "app"
                      : frame < major || frame->internal ? "library minor"
                      : vs_is_library_frame(frame)       ? "library"
                                                         : NULL);
        }
        if (run.folded) {
            vs_out_recursion(&terminal->text, run, at, at + run.folded - 1);
            put_remark(terminal, "warning");
            at += run.folded;
        }
    }
}

/* A group shares its functions, but not their arguments. */
static void put_whose_args(struct vs_terminal *terminal, const struct vs_html_member *member)
{
    bool has_args = false;
    VS_EACH (frame, &member->thread->frames)
        has_args |= frame->args && frame->args->count;
    if (!has_args)
        return;
    vs_out_printf(&terminal->text, "The arguments are those of thread %d%s", member->thread->tid,
                  member->host ? " on " : "");
    vs_out_safe(&terminal->text, member->host ?: "");
    put_remark(terminal, "faint");
}

static void put_creator(struct vs_terminal *terminal, const struct vs_location *creator)
{
    vs_out_text(&terminal->text, "created by ");
    vs_out_creator(&terminal->text, creator, terminal->verbose);
    put_remark(terminal, "faint creator");
}

void vs_html_stack(struct vs_terminal *terminal, const struct vs_html_group *group)
{
    const struct vs_html_member *first = group->members.items;
    const struct vs_thread shown = vs_html_member_thread(first), *thread = &shown;
    /* The kernel's frames are the story only of a thread that is stuck there, or that has no others. */
    bool in_kernel = thread->state == 'D' || !thread->frames.count;
    vs_html_open(terminal->out, "table", terminal->verbose || group->is_fatal ? "stack whole" : "stack");
    for (size_t i = 0; i < thread->kernel_frames.count; i++)
        put_frame(terminal, &thread->kernel_frames.items[i], i, in_kernel ? NULL : "library minor");
    put_frames(terminal, thread);
    if (vs_stack_has_ending(thread)) {
        vs_out_stack_ending(&terminal->text, thread);
        put_remark(terminal, "faint");
    }
    if (first->task && first->task->created_by)
        put_creator(terminal, first->task->created_by);
    if (first->thread && group->members.count > 1)
        put_whose_args(terminal, first);
    vs_out_text(terminal->out, "</table>");
}
