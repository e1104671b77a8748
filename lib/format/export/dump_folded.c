/* A dump as input for flame graphs: "program;outermost;...;innermost THREADS", sorted.
 * Tasks stand apart, as "program;[goroutine];outermost;...;innermost TASKS". */
#include "vstack/analyze/tasks.h"
#include "vstack/base/index.h"
#include "vstack/format/format.h"

#include <string.h>

struct line {
    const char *stack;
    size_t threads;
};

struct lines {
    struct vs_arena *arena;
    struct vs_index stacks;
    VS_VEC(struct line) by_number;
};

static void put_frames(struct vs_out *out, const struct vs_frames *frames, const char *suffix)
{
    for (size_t i = frames->count; i-- > 0;) {
        const struct vs_location *location = frames->items[i].location;
        if (frames->items[i].internal)
            continue;
        vs_out_char(out, ';');
        VS_AUTOFREE char *bare = location->function ? vs_bare_function(location->function) : NULL;
        if (bare)
            vs_out_escaped(out, bare, VS_ESCAPE_FOLDED);
        else
            vs_out_location(out, location, VS_ESCAPE_FOLDED);
        vs_out_text(out, suffix);
    }
}

static const char *spell(struct vs_out *out, struct vs_thread_ref member, const char *task_kind)
{
    const char *name = member.process->kernel ? VS_KERNEL_MODULE : member.process->name;
    out->size = 0;
    vs_out_escaped(out, name && *name ? name : "??", VS_ESCAPE_FOLDED);
    if (task_kind)
        vs_out_printf(out, ";[%s]", task_kind);
    put_frames(out, &member.thread->frames, "");
    put_frames(out, &member.thread->kernel_frames, "_[k]");
    if (!member.thread->frames.count && !member.thread->kernel_frames.count)
        vs_out_text(out, ";[no stack]");
    return vs_out_string(out);
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(((const struct line *)left)->stack, ((const struct line *)right)->stack);
}

static void add_line(struct lines *lines, const char *stack, size_t threads)
{
    size_t number = vs_index_text(&lines->stacks, stack);
    if (number >= lines->by_number.count)
        VS_APPEND(lines->arena, &lines->by_number, (struct line){vs_arena_strdup(lines->arena, stack), 0});
    lines->by_number.items[number].threads += threads;
}

static void add_dump(struct lines *lines, const struct vs_snapshot *snapshot)
{
    struct vs_arena *arena = vs_arena_new();
    VS_CLEANUP(vs_out_discard) struct vs_out text = VS_OUT_MEMORY;
    vs_groups groups = vs_group_threads(arena, snapshot, true);
    VS_EACH (group, &groups)
        if (!group->members.items->process->outsider)
            add_line(lines, spell(&text, group->members.items[0], NULL), group->members.count);
    vs_task_groups task_groups = vs_group_tasks(arena, snapshot, true);
    VS_EACH (group, &task_groups) {
        struct vs_task_ref first = group->members.items[0];
        struct vs_thread thread = vs_task_as_thread(first.task);
        spell(&text, (struct vs_thread_ref){first.process, &thread}, vs_task_kind_names[first.task->kind]);
        add_line(lines, vs_out_string(&text), group->members.count);
    }
    vs_arena_free(arena);
}

static void put_and_free(struct vs_out *out, struct lines *lines)
{
    VS_SORT(&lines->by_number, compare_lines);
    VS_EACH (line, &lines->by_number)
        vs_out_printf(out, "%s %zu\n", line->stack, line->threads);
    vs_index_free(&lines->stacks);
    vs_arena_free(lines->arena);
}

void vs_dump_folded(struct vs_out *out, const struct vs_snapshot *snapshot, const struct vs_view *view)
{
    (void)view;
    struct lines lines = {.arena = vs_arena_new()};
    add_dump(&lines, snapshot);
    put_and_free(out, &lines);
}

void vs_fleet_folded(struct vs_out *out, const struct vs_fleet *fleet, const struct vs_view *view)
{
    (void)view;
    struct lines lines = {.arena = vs_arena_new()};
    VS_EACH (dump, &fleet->dumps)
        add_dump(&lines, dump->snapshot);
    put_and_free(out, &lines);
}
