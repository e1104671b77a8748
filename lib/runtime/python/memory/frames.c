/*
 * A thread's chain of frames. Up to 3.10 each has a call of the evaluator to itself. Later one call runs many, and ends
 * at a frame that is marked (3.11), or at an entry frame that lies on the native stack (from 3.12).
 */
#include "cpython.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_ENTRY_OWNER = 3,
    MOST_READINGS = 4
};

struct vs_py_frame vs_py_frame_at(struct vs_py *py, uint64_t address)
{
    struct vs_py_frame frame = {address, .code = vs_py_reference(py, address, py->at.frame_code)};
    if (py->minor >= 11)
        frame.position = vs_py_word(py, address, py->at.frame_position);
    else
        frame.position = (uint64_t)((int64_t)vs_py_int(py, address, py->at.frame_position) * (py->minor == 10 ? 2 : 1));
    return frame;
}

static uint64_t innermost(struct vs_py *py, uint64_t thread_state)
{
    if (py->at.thread_frame)
        return vs_py_word(py, thread_state, py->at.thread_frame);
    return vs_py_word(py, vs_py_word(py, thread_state, py->at.thread_cframe), py->at.cframe_frame);
}

bool vs_py_has_frames(struct vs_py *py, uint64_t thread_state)
{
    return innermost(py, thread_state);
}

/* Gives the frames of one call of the evaluator their anchor. */
static void end_call(vs_py_frames *frames, size_t *first, uint64_t anchor)
{
    for (; *first < frames->count; ++*first)
        frames->items[*first].anchor = anchor;
}

void vs_py_read_frames(struct vs_py *py, uint64_t thread_state, size_t most, vs_py_frames *frames)
{
    uint64_t cframe = py->at.thread_cframe ? vs_py_word(py, thread_state, py->at.thread_cframe) : 0;
    uint64_t address = innermost(py, thread_state);
    size_t first = frames->count = 0;
    for (size_t steps = 0; address && first < most && steps < VS_PY_MOST_FRAMES; steps++) {
        int8_t entry = py->minor >= 11 ? vs_py_byte(py, address, py->at.frame_entry) : 1;
        bool is_entry_frame = py->minor >= 12 && entry >= FIRST_ENTRY_OWNER;
        if (!is_entry_frame && frames->count < most)
            VS_PUSH(frames, vs_py_frame_at(py, address));
        if (is_entry_frame) {
            end_call(frames, &first, address);
        } else if (py->minor < 12 && entry) {
            end_call(frames, &first, cframe);
            cframe = vs_py_word(py, cframe, py->at.cframe_previous);
        }
        address = vs_py_word(py, address, py->at.frame_previous);
    }
}

/* How many outer frames two readings agree on. Only the innermost of them may have moved on within its function. */
static size_t count_common(const vs_py_frames *a, const vs_py_frames *b)
{
    size_t count = 0;
    for (bool moved = false; !moved && count < a->count && count < b->count; count++) {
        const struct vs_py_frame *x = &a->items[a->count - 1 - count], *y = &b->items[b->count - 1 - count];
        if (x->address != y->address || x->code != y->code || x->anchor != y->anchor)
            break;
        moved = x->position != y->position;
    }
    return count;
}

void vs_py_read_moving_frames(struct vs_py *py, uint64_t thread_state, size_t most, vs_py_frames *frames)
{
    vs_py_frames earlier = {0};
    size_t common = 0;
    vs_py_read_frames(py, thread_state, most, frames);
    for (int readings = 1; readings < MOST_READINGS && (readings == 1 || common < frames->count); readings++) {
        vs_py_frames spare = earlier;
        earlier = *frames;
        *frames = spare;
        vs_py_forget(py);
        vs_py_read_frames(py, thread_state, most, frames);
        common = count_common(&earlier, frames);
    }
    if (common)
        memmove(frames->items, frames->items + frames->count - common, common * sizeof *frames->items);
    frames->count = common;
    free(earlier.items);
}

uint64_t vs_py_value_stack(struct vs_py *py, const struct vs_py_frame *frame)
{
    if (py->minor < 11)
        return vs_py_word(py, frame->address, py->at.frame_stack);
    uint64_t variables = (uint32_t)vs_py_int(py, frame->code, py->at.code_local_count);
    return frame->address + py->at.frame_locals + variables * VS_PY_WORD;
}
