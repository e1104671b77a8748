/* Reading a thread's Python frames, and naming them. */
#include "python.h"

/* Code may be freed and its address used again, which matters in a profile. */
#define PLACE_LASTS (200 * VS_MS)

void vs_python_read_frames(void *state, const struct vs_runtime_thread *thread, vs_runtime_frames *frames)
{
    struct vs_python *python = state;
    struct vs_py *py = &python->py;
    vs_py_forget(py);
    const struct vs_py_thread *own = vs_python_find_state(python, thread);
    if (!own)
        return;
    if (thread->moved_on) {
        vs_py_read_moving_frames(py, own->state, python->context->depth, &python->frames);
        python->was_attached = vs_py_is_attached(py, own);
    } else {
        vs_py_read_frames(py, own->state, python->context->depth, &python->frames);
    }
    VS_EACH (frame, &python->frames)
        VS_PUSH(frames, (struct vs_runtime_frame){frame->anchor ?: VS_PYTHON_UNPLACED, frame->code, frame->position});
}

struct vs_python_place vs_python_place(struct vs_python *python, uint64_t code, uint64_t position)
{
    uint64_t key[] = {code, position};
    size_t number = vs_index_bytes(&python->places, key, sizeof key);
    if (number == python->known_places.count)
        VS_PUSH(&python->known_places, (struct vs_python_place){0});
    struct vs_python_place *known = &python->known_places.items[number];
    int64_t now = vs_now();
    if (known->location && now - known->checked < PLACE_LASTS)
        return *known;
    struct vs_py_place place;
    if (!vs_py_place(&python->py, code, position, &place))
        return *known = (struct vs_python_place){0};
    struct vs_location location = {.function = place.function.text, .line = place.line, .language = VS_LANGUAGE_PYTHON};
    location.file = place.file.text[0] ? place.file.text : NULL;
    return *known = (struct vs_python_place){vs_runtime_location(python->context, location), place.started, now};
}

const struct vs_location *vs_python_name_frame(void *state, const struct vs_runtime_frame *frame)
{
    struct vs_python_place place = vs_python_place(state, frame->code, frame->position);
    return place.started ? place.location : NULL;
}
