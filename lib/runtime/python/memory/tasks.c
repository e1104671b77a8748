/* asyncio's tasks, and the coroutines that they wait in. */
#include "cpython.h"

#include <stdlib.h>

enum {
    MOST_TASKS = 1 << 20,
    /* Among the members of a Task, its coroutine is no nearer and no further than this. */
    FIRST_CANDIDATE = 9,
    LAST_CANDIDATE = 24,
    /* Places in the table of _asyncio in 3.14. */
    PUBLISHED_TASK_NODE = 6 * VS_PY_WORD,
    PUBLISHED_INTERPRETER_TASKS = 8 * VS_PY_WORD,
    PUBLISHED_THREAD_TASKS = 12 * VS_PY_WORD,
};

enum state {
    FOREIGN, /* no coroutine of the interpreter's own */
    CREATED,
    SUSPENDED,
    RUNNING,
    FINISHED
};

static uint64_t frame_of(struct vs_py *py, uint64_t coroutine)
{
    return py->minor < 11 ? vs_py_word(py, coroutine, py->at.generator_frame) : coroutine + py->at.generator_frame;
}

static enum state state_of(struct vs_py *py, uint64_t coroutine)
{
    if (!vs_py_is(py, coroutine, "coroutine") && !vs_py_is(py, coroutine, "generator") &&
        !vs_py_is(py, coroutine, "async_generator"))
        return FOREIGN;
    uint64_t frame = frame_of(py, coroutine);
    if (!frame)
        return FINISHED;
    if (py->minor < 10 && !vs_py_word(py, frame, py->at.frame_top))
        return RUNNING;
    if (py->minor < 10)
        return vs_py_int(py, frame, py->at.frame_position) < 0 ? CREATED : SUSPENDED;
    int8_t state = vs_py_byte(py, py->minor == 10 ? frame + py->at.frame_state : coroutine + py->at.generator_state, 0);
    return state > 0 ? FINISHED : state == 0 ? RUNNING : state == py->at.generator_created ? CREATED : SUSPENDED;
}

/* What a suspended coroutine awaits is on top of its value stack. */
static uint64_t awaited_by(struct vs_py *py, const struct vs_py_frame *frame)
{
    uint64_t top = vs_py_word(py, frame->address, py->at.frame_top), bottom = vs_py_value_stack(py, frame);
    if (py->minor >= 10 && py->minor <= 13)
        top = (py->minor == 10 ? bottom : frame->address + py->at.frame_locals) + (top & UINT32_MAX) * VS_PY_WORD;
    uint64_t awaited = top > bottom ? vs_py_reference(py, top, -VS_PY_WORD) : 0;
    bool wraps = vs_py_is(py, awaited, "coroutine_wrapper") || vs_py_is(py, awaited, "async_generator_asend") ||
                 vs_py_is(py, awaited, "async_generator_athrow");
    return wraps ? vs_py_member(py, awaited, 0) : awaited;
}

void vs_py_read_awaits(struct vs_py *py, uint64_t coroutine, size_t most, vs_py_frames *frames)
{
    frames->count = 0;
    for (enum state state; frames->count < most && (state = state_of(py, coroutine)) != FOREIGN && state != FINISHED;) {
        struct vs_py_frame frame = vs_py_frame_at(py, frame_of(py, coroutine));
        VS_PUSH(frames, frame);
        uint64_t awaited = state == SUSPENDED ? awaited_by(py, &frame) : 0;
        /* A plain generator may just be looping over another. */
        coroutine = vs_py_is(py, coroutine, "generator") && vs_py_is(py, awaited, "generator") ? 0 : awaited;
    }
    for (size_t i = 0; i < frames->count / 2; i++) {
        struct vs_py_frame outer = frames->items[i];
        frames->items[i] = frames->items[frames->count - 1 - i];
        frames->items[frames->count - 1 - i] = outer;
    }
}

/* The struct is private, and has grown in patch releases. But these members have always stood together:
 * the future that it waits for, its coroutine, its name and its context. Returns the index of the coroutine, or 0. */
static int find_coroutine(struct vs_py *py, uint64_t task)
{
    for (int index = FIRST_CANDIDATE; index <= LAST_CANDIDATE; index++) {
        uint64_t context = vs_py_member(py, task, index + 2);
        if (vs_py_is(py, context, "_contextvars.Context") || vs_py_is(py, context, "Context"))
            return index;
    }
    return 0;
}

static void add_task(struct vs_py *py, uint64_t address, vs_py_tasks *tasks)
{
    struct vs_py_task task = {address, .coroutine = vs_py_attribute(py, address, "_coro")};
    int index = task.coroutine ? 0 : find_coroutine(py, address);
    uint64_t future = 0;
    if (task.coroutine) { /* the implementation in Python */
        task.name = vs_py_attribute(py, address, "_name");
        future = vs_py_attribute(py, address, "_fut_waiter");
    } else if (index) {
        future = vs_py_member(py, address, index - 1);
        task.coroutine = vs_py_member(py, address, index);
        task.name = vs_py_member(py, address, index + 1);
    }
    enum state state = state_of(py, task.coroutine);
    task.waits = future && !vs_py_is(py, future, "NoneType");
    task.runs = state == RUNNING;
    if ((state == FOREIGN ? task.waits : state != FINISHED) && tasks->count < MOST_TASKS)
        VS_PUSH(tasks, task);
}

/* A list that changes under us may lead anywhere, so each link is checked by the one back. */
static void follow_list(struct vs_py *py, uint64_t head, uint64_t node_offset, vs_py_objects *found)
{
    for (uint64_t last = head, node; found->count < MOST_TASKS; last = node) {
        node = vs_py_word(py, last, 0);
        if (node == head || vs_py_word(py, node, VS_PY_WORD) != last)
            return;
        VS_PUSH(found, node - node_offset);
    }
}

static void follow_lists(struct vs_py *py, struct vs_bytes published, const vs_py_objects *interpreters,
                         vs_py_objects *found)
{
    uint64_t node = vs_bytes_word(published, PUBLISHED_TASK_NODE, VS_PY_WORD);
    vs_py_threads threads = {0};
    vs_py_list_threads(py, &threads);
    VS_EACH (thread, &threads)
        follow_list(py, thread->state + vs_bytes_word(published, PUBLISHED_THREAD_TASKS, VS_PY_WORD), node, found);
    VS_EACH (interpreter, interpreters)
        follow_list(py, *interpreter + vs_bytes_word(published, PUBLISHED_INTERPRETER_TASKS, VS_PY_WORD), node, found);
    free(threads.items);
}

void vs_py_list_tasks(struct vs_py *py, struct vs_bytes published, vs_py_tasks *tasks)
{
    static const char *const sets[] = {"_all_tasks", "_scheduled_tasks", "_eager_tasks"};
    vs_py_objects interpreters = {0}, found = {0};
    vs_py_list_interpreters(py, &interpreters);
    if (published.size)
        follow_lists(py, published, &interpreters, &found);
    VS_EACH (interpreter, &interpreters) {
        uint64_t module = vs_py_module(py, *interpreter, "asyncio.tasks");
        for (size_t i = 0; module && i < VS_COUNT(sets); i++)
            vs_py_set_members(py, vs_py_attribute(py, module, sets[i]), &found);
    }
    VS_CLEANUP(vs_index_free) struct vs_index seen = {0};
    VS_EACH (task, &found) {
        size_t known = seen.count;
        if (vs_index_bytes(&seen, task, sizeof *task) == known)
            add_task(py, *task, tasks);
    }
    free(found.items);
    free(interpreters.items);
}
