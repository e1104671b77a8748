/* Where Python frames stand among the native ones, and which of those are the interpreter's own. */
#include "python.h"

#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_EVALUATOR_FRAME = 2048
};

static bool is_in_interpreter(const struct vs_python *python, const struct vs_frame *frame)
{
    return frame->pc >= python->loaded->start && frame->pc < python->loaded->end;
}

static bool is_in_evaluator(const struct vs_python *python, const struct vs_frame *frame)
{
    uint64_t address = frame->pc - frame->is_return - python->loaded->bias;
    return is_in_interpreter(python, frame) &&
           vs_module_function_start(python->loaded->module, address) == python->evaluator;
}

/* The evaluator's cold parts lie elsewhere and have no symbol, but its frame has the same size there. */
static void list_evaluators(struct vs_python *python, const struct vs_walk *walk, bool by_size, vs_py_objects *found)
{
    found->count = 0;
    for (size_t i = 0; i + 1 < walk->frames.count; i++) {
        const struct vs_frame *frame = &walk->frames.items[i];
        uint64_t size = frame[1].sp - frame->sp;
        bool is_sure = is_in_evaluator(python, frame);
        if (is_sure && frame->is_return)
            python->evaluator_frame_size = size;
        if (is_sure || (by_size && size == python->evaluator_frame_size && is_in_interpreter(python, frame)))
            VS_PUSH(found, frame->sp);
    }
}

/* Before 3.10 nothing links a Python frame to the native stack, but each has one call of the evaluator. */
static void place_by_count(struct vs_python *python, const struct vs_walk *walk, vs_runtime_frames *frames)
{
    vs_py_objects calls = {0};
    list_evaluators(python, walk, false, &calls);
    if (calls.count < frames->count)
        list_evaluators(python, walk, true, &calls);
    /* If the counts differ in a whole stack, the innermost call has just begun or ended. */
    bool is_whole = walk->end == VS_END_OUTERMOST && frames->count < python->context->depth;
    for (size_t i = 0; i < frames->count; i++) {
        size_t call = is_whole ? i + calls.count - frames->count : i;
        frames->items[i].anchor = call < calls.count ? calls.items[call] : is_whole ? 0 : VS_PYTHON_UNPLACED;
    }
    free(calls.items);
}

/* The native frame that holds an anchor, searched from `from` on; NULL if the walk ended before. */
static const struct vs_frame *host_of(const struct vs_walk *walk, const struct vs_frame *from, uint64_t anchor)
{
    for (; from + 1 < walk->frames.items + walk->frames.count; from++)
        if (from->sp <= anchor && anchor < from[1].sp)
            return from;
    return NULL;
}

/* Frames that were read after a sample may be those of later calls, and a guessed state those of another thread.
 * Leaves out the inner frames that no call of the interpreter on this stack runs. Returns the first host, or NULL. */
static const struct vs_frame *drop_strays(const struct vs_python *python, const struct vs_walk *walk,
                                          vs_runtime_frames *frames)
{
    const struct vs_frame *last = &walk->frames.items[walk->frames.count - 1];
    VS_EACH (frame, frames) {
        const struct vs_frame *host = host_of(walk, walk->frames.items, frame->anchor);
        if (host ? is_in_interpreter(python, host) : walk->end != VS_END_OUTERMOST && frame->anchor >= last->sp)
            return host;
        frame->anchor = 0;
    }
    return NULL;
}

/* Whether the evaluator is still in the call into C that the sample shows. */
static bool is_in_same_call(struct vs_python *python, const struct vs_runtime_walk *walk, const struct vs_frame *host)
{
    uint8_t then[LARGEST_EVALUATOR_FRAME], now[sizeof then];
    if (!host || !host->is_return)
        return false;
    uint64_t start = host->sp - VS_PY_WORD, size = VS_MIN(host[1].sp - start, sizeof then);
    return vs_memory_read(&walk->thread->stack, start, then, size) && vs_py_read(&python->py, start, now, size) &&
           memcmp(then, now, size) == 0;
}

bool vs_python_place_frames(void *state, struct vs_runtime_walk *walk)
{
    struct vs_python *python = state;
    if (!walk->read->count || !walk->walk->frames.count)
        return false;
    if (python->py.minor < 10)
        place_by_count(python, walk->walk, walk->read);
    const struct vs_frame *host = drop_strays(python, walk->walk, walk->read);
    if (!walk->thread->moved_on || python->was_attached)
        return false;
    /* It has let go of the GIL. If it went to sleep after the sample, its frames are not those that used the CPU. */
    walk->walk->retry.may_sleep_now = true;
    if (!is_in_same_call(python, walk, host))
        walk->read->count = 0;
    return false;
}

static bool has_python_frame(struct vs_frames frames)
{
    VS_EACH (frame, &frames)
        if (frame->location->language)
            return true;
    return false;
}

void vs_python_mark_frames(void *state, struct vs_frames frames)
{
    const struct vs_python *python = state;
    if (!has_python_frame(frames))
        return;
    VS_EACH (frame, &frames) {
        bool is_host = frame > frames.items && frame[-1].location->language;
        frame->internal =
            !frame->location->language && is_in_interpreter(python, frame) && (is_host || !python->is_embedded);
    }
}

void vs_python_mark_by_name(const struct vs_python *python, struct vs_frames frames)
{
    if (!has_python_frame(frames))
        return;
    VS_EACH (frame, &frames) {
        const char *function = frame->location->function;
        if (!function || frame->location->language || !is_in_interpreter(python, frame))
            continue;
        frame->internal |= vs_starts_with(function, "Py") || vs_starts_with(function, "_Py");
        /* What a thread computes in, such as a regular expression or a collection, says much. */
        frame->internal &= frame > frames.items;
    }
}
