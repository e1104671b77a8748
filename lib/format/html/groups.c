/* A group on a page: its heading, its stack, and its members as data, since there may be very many. */
#include "dump.h"
#include "format/text/tasks/wording.h"

enum {
    OPEN_UP_TO = 6, /* groups; of more, only the most pressing are open */
    OPEN_AT_MOST = 20,
    CALLERS_ROOM = 160,
};

const char *vs_html_role_class(const struct vs_snapshot *snapshot, enum vs_role role, size_t rank)
{
    switch (role) {
    case VS_ROLE_FATAL:
        return "proven";
    case VS_ROLE_CULPRIT:
        return vs_finding_certainty(&snapshot->findings.items[rank]);
    case VS_ROLE_SUSPECT:
        return "suspect";
    default:
        return "plain";
    }
}

bool vs_html_is_open(enum vs_role role, bool internal, size_t place, size_t count)
{
    if (role <= VS_ROLE_SUSPECT)
        return place < OPEN_AT_MOST;
    return !internal && (count <= OPEN_UP_TO || (role == VS_ROLE_VICTIM && place < OPEN_UP_TO));
}

void vs_html_add_threads(struct vs_html_group *shown, const struct vs_group *group, const char *host)
{
    shown->lists_waits |= group->parts.count > 1;
    shown->threads = shown->threads ?: group;
    VS_EACH (member, &group->members)
        VS_PUSH(&shown->members, (struct vs_html_member){host, member->process, .thread = member->thread});
}

void vs_html_add_tasks(struct vs_html_group *shown, const struct vs_task_group *group, const char *host)
{
    shown->lists_waits |= group->objects > 1;
    VS_EACH (member, &group->members)
        VS_PUSH(&shown->members, (struct vs_html_member){host, member->process, .task = member->task});
}

void vs_html_groups_begin(struct vs_out *out, const char *placeholder)
{
    vs_out_text(out, "<section id=\"stacks\">\n<div class=\"tools\"><h2>Stacks</h2>");
    vs_html_search(out, placeholder);
    vs_out_text(out, "<button id=\"unfold\">Open all</button></div>\n");
    vs_html_search_result(out);
}

void vs_html_groups_end(struct vs_out *out)
{
    vs_out_text(out, "</section>\n");
}

/* Writes and empties `words`, unless there are none. */
static void put_words(struct vs_json *json, const char *key, struct vs_out *words)
{
    if (words->size)
        vs_json_string(json, key, vs_out_string(words));
    words->size = 0;
}

static void put_name(struct vs_json *json, const char *key, const char *name)
{
    if (name)
        vs_html_json_name(json, key, name);
}

/* The strings among the arguments, a line each, so that a search finds the thread that has a given query or file. */
static void out_strings(struct vs_out *out, const struct vs_frames *frames)
{
    VS_EACH (frame, frames) {
        for (size_t i = 0; frame->args && i < frame->args->count; i++) {
            const char *content = vs_arg_content(&frame->args->items[i]);
            if (content && *content == '"') {
                vs_out_safe(out, content);
                vs_out_char(out, '\n');
            }
        }
    }
}

static void put_thread(struct vs_json *json, const struct vs_html_member *member, bool with_wait, struct vs_out *words)
{
    const struct vs_thread *thread = member->thread;
    struct vs_thread_ref ref = {member->process, thread};
    vs_json_int(json, "id", thread->tid);
    put_name(json, "name", vs_title_of(&ref) ?: thread->runtime_name ?: thread->name);
    if (vs_out_ages(words, &(vs_thread_refs){&ref, 1, 1}))
        vs_out_text(words, " ago");
    put_words(json, "ran", words);
    out_strings(words, &thread->frames);
    put_words(json, "strings", words);
    if (with_wait)
        vs_out_wait(words, thread, false, VS_ESCAPE_TERMINAL);
    put_words(json, "wait", words);
}

static void put_task(struct vs_json *json, const struct vs_html_member *member, bool with_wait, struct vs_out *words)
{
    struct vs_task_ref ref = {member->process, member->task};
    struct vs_task_group alone = {.members = {&ref, 1, 1}, .objects = 1};
    if (member->task->id != VS_UNKNOWN)
        vs_json_int(json, "id", member->task->id);
    put_name(json, "name", member->task->name);
    vs_out_task_ages(words, &alone.members);
    put_words(json, "age", words);
    if (with_wait)
        vs_out_tasks_doing(words, &alone);
    put_words(json, "wait", words);
}

/* What web/dump/members.js reads. It is no script element, since thousands of those make a page slow to load. */
static void put_members(struct vs_out *out, const struct vs_html_group *group, struct vs_out *words)
{
    struct vs_json json = {.out = out, .in_script = true};
    vs_out_text(out, "<div class=\"data\" hidden>");
    vs_json_array(&json, NULL, VS_JSON_FLAT);
    VS_EACH (member, &group->members) {
        const struct vs_wait *wait = member->task ? member->task->wait : member->thread->wait;
        vs_json_object(&json, NULL, VS_JSON_FLAT);
        (member->task ? put_task : put_thread)(&json, member, group->lists_waits, words);
        put_name(&json, "object", wait ? wait->object : NULL);
        put_name(&json, "host", member->host);
        if (group->lists_processes) {
            vs_json_int(&json, "pid", member->process->pid);
            put_name(&json, "process", member->process->name);
        }
        vs_json_end(&json);
    }
    vs_json_end(&json);
    vs_out_text(out, "</div>");
}

void vs_html_group_begin(struct vs_out *out, const struct vs_html_group *group)
{
    const struct vs_task *task = group->members.items->task;
    vs_out_printf(out, "<details class=\"group %s\" id=\"group%zu\" data-noun=\"%s\"%s><summary>", group->classes,
                  group->number, task ? vs_task_nouns[task->kind] : "thread", group->open ? " open" : "");
}

void vs_html_group_end(struct vs_terminal *terminal, const struct vs_html_group *group)
{
    struct vs_out *out = terminal->out;
    const struct vs_task *task = group->members.items->task;
    struct vs_thread thread = vs_html_member_thread(group->members.items);
    vs_html_words(terminal, "span", "heading");
    if (task ? task->internal : thread.internal)
        vs_html_element(out, "span", "tag", "the runtime's own");
    vs_out_callers(&terminal->text, &thread, CALLERS_ROOM);
    vs_html_words(terminal, "span", "trail");
    vs_out_text(out, "</summary>\n");
    vs_html_stack(terminal, group);
    put_members(out, group, &terminal->text);
    vs_out_text(out, "</details>\n");
}
