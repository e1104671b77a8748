/* The second look at a waiter that wakes on a timer and never gives up. That it ran says nothing about its wait. */
#include "waits.h"

enum {
    MOST_LOOKS = 20 /* it may be awake at one, or be waiting for a CPU */
};
#define BETWEEN_LOOKS (500 * VS_US)

static const struct vs_location *next_runtime_location(const struct vs_frames *frames, size_t *at)
{
    while (*at < frames->count)
        if (frames->items[(*at)++].location->language)
            return frames->items[*at - 1].location;
    return NULL;
}

/* Native frames differ with the part of its loop that the waiter is in. */
static bool have_same_runtime_frames(const struct vs_frames *a, const struct vs_frames *b)
{
    for (size_t i = 0, j = 0;;) {
        const struct vs_location *location = next_runtime_location(a, &i);
        if (location != next_runtime_location(b, &j))
            return false;
        if (!location)
            return true;
    }
}

static bool are_same_wait(const struct vs_wait *a, const struct vs_wait *b)
{
    return vs_same_text(a->key, b->key) && a->ownership == b->ownership && a->owners.count == b->owners.count &&
           (!a->owners.count || a->owners.items->tid == b->owners.items->tid);
}

bool vs_still_retries(struct vs_engine *engine, struct vs_wait_decoder *decoder, struct vs_process_handle *handle,
                      struct vs_thread *thread)
{
    struct vs_arena *scratch = vs_arena_new();
    struct vs_thread now = {.tid = thread->tid};
    for (int looks = 0; !(now.wait && now.wait->retries) && looks < MOST_LOOKS; looks++) {
        if (looks && !vs_engine_sleep_until(engine, vs_now() + BETWEEN_LOOKS))
            break;
        vs_engine_look_in_series(engine, handle, &now, 1, &(struct vs_look_series){.stop = VS_STOP_NEVER}, scratch);
        vs_symbolizer_name(engine->symbolizer);
        vs_wait_decode(decoder, handle->process, handle->space, &now);
        vs_runtime_decode_wait(handle->runtime, handle->process, &now);
        if (now.frames.count && !have_same_runtime_frames(&thread->frames, &now.frames) && now.state != 'R')
            break;
    }
    bool same =
        now.wait && are_same_wait(thread->wait, now.wait) && have_same_runtime_frames(&thread->frames, &now.frames);
    /* The earlier wait may carry a doubt about its age. */
    if (same)
        thread->wait = now.wait;
    vs_arena_free(scratch);
    return same;
}
