/* asyncio's tasks in the snapshot. */
#include "python.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct table_search {
    const struct vs_python *python;
    struct vs_bytes table;
};

static void look_for_table(void *context, const struct vs_loaded_module *loaded)
{
    struct table_search *search = context;
    bool may_have_it = loaded == search->python->loaded || vs_starts_with(vs_basename(loaded->path), "_asyncio.");
    if (may_have_it && loaded->module && !search->table.size)
        search->table = vs_module_section(loaded->module, ".AsyncioDebug", NULL);
}

static struct vs_bytes published_table(const struct vs_python *python)
{
    struct table_search search = {.python = python};
    if (python->py.minor >= 14)
        vs_space_each_module(python->context->space, look_for_table, &search);
    return search.table;
}

static const char *name_of(struct vs_python *python, const struct vs_py_task *task)
{
    struct vs_py_text name;
    if (vs_py_text(&python->py, task->name, &name))
        return vs_arena_strdup(python->context->arena, name.text);
    uint64_t number = vs_py_number(&python->py, task->name);
    return number ? vs_arena_format(python->context->arena, "Task-%" PRIu64, number) : NULL;
}

/* A task that runs has its frames on a thread. Replaces `frames`, which hold its outermost, and returns that thread. */
static pid_t find_on_thread(struct vs_python *python, const struct vs_process *process, vs_py_frames *frames)
{
    struct vs_py_frame outermost = frames->items[frames->count - 1];
    VS_EACH (thread, &process->threads) {
        vs_py_read_frames(&python->py, vs_python_state_of(python, thread->tid).state, python->context->depth, frames);
        VS_EACH (frame, frames)
            if (frame->address == outermost.address) {
                frames->count = (size_t)(frame - frames->items) + 1;
                return thread->tid;
            }
    }
    frames->count = 0;
    VS_PUSH(frames, outermost);
    return 0;
}

static struct vs_frames name_frames(struct vs_python *python, const vs_py_frames *read)
{
    struct vs_frames frames = {vs_arena_alloc(python->context->arena, read->count, sizeof *frames.items), 0};
    VS_EACH (frame, read) {
        struct vs_python_place place = vs_python_place(python, frame->code, frame->position);
        if (place.location && (place.started || read->count == 1))
            frames.items[frames.count++] = (struct vs_frame){.location = place.location, .method = VS_METHOD_CFI};
    }
    return frames;
}

static void add_task(struct vs_python *python, struct vs_process *process, const struct vs_py_task *found)
{
    struct vs_task task = {VS_TASK_ASYNCIO, .id = (int64_t)(found->address & INT64_MAX),
                           .name = name_of(python, found)};
    task.state = found->runs ? "running" : found->waits ? "waiting" : "ready";
    vs_py_read_awaits(&python->py, found->coroutine, python->context->depth, &python->frames);
    if (found->runs && python->frames.count)
        task.tid = find_on_thread(python, process, &python->frames);
    task.frames = name_frames(python, &python->frames);
    VS_APPEND(python->context->arena, &process->tasks, task);
}

static int compare_names(const void *left, const void *right)
{
    const struct vs_task *a = left, *b = right;
    return strverscmp(a->name ?: "", b->name ?: "") ?: VS_COMPARE(a->id, b->id);
}

static bool can_go_on(const struct vs_python *python)
{
    struct vs_watchdog *watchdog = python->context->watchdog;
    return python->py.effort_left > 0 && !vs_watchdog_low_on_memory(watchdog) && !vs_watchdog_interrupted(watchdog);
}

void vs_python_list_tasks(void *state, struct vs_process *process)
{
    struct vs_python *python = state;
    vs_py_tasks found = {0};
    vs_py_list_tasks(&python->py, published_table(python), &found);
    for (size_t i = 0; i < found.count && can_go_on(python); i++)
        add_task(python, process, &found.items[i]);
    if (process->tasks.count < found.count || python->py.effort_left <= 0)
        vs_notice_add(python->context->arena, python->context->notices,
                      "some asyncio tasks are left out: there are too many to read", NULL);
    VS_SORT(&process->tasks, compare_names);
    free(found.items);
    vs_py_forget(&python->py);
}

const char *vs_python_name_tasks(void *state)
{
    struct vs_python *python = state;
    vs_py_tasks found = {0};
    vs_py_list_tasks(&python->py, published_table(python), &found);
    free(found.items);
    vs_py_forget(&python->py);
    return found.count ? "asyncio tasks" : NULL;
}
