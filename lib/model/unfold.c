/* Turns the inlined calls behind each physical frame into frames of their own. */
#include "vstack/snapshot.h"

size_t vs_place_calls(const struct vs_place *place)
{
    size_t count = 0;
    for (; place; place = place->inner)
        count++;
    return count;
}

static size_t unfolded_count(const struct vs_frames *frames)
{
    size_t count = 0;
    VS_EACH (frame, frames)
        count += vs_place_calls(frame->place);
    return count;
}

static struct vs_frame *unfold(struct vs_arena *arena, const struct vs_frames *frames, size_t count)
{
    struct vs_frame *items = vs_arena_alloc(arena, count, sizeof *items);
    size_t end = 0;
    VS_EACH (frame, frames) {
        size_t at = end += vs_place_calls(frame->place);
        for (const struct vs_place *place = frame->place; place; place = place->inner)
            items[--at] = (struct vs_frame){.pc = frame->pc, .place = place, .method = frame->method};
    }
    return items;
}

static void unfold_thread(struct vs_arena *arena, struct vs_thread *thread, size_t depth)
{
    size_t count = unfolded_count(&thread->frames);
    if (count != thread->frames.count)
        thread->frames.items = unfold(arena, &thread->frames, count);
    thread->frames.count = VS_MIN(count, depth);
    if (count > depth) {
        thread->complete = false;
        thread->stop_reason = VS_CUT_AT_DEPTH;
    }
}

void vs_snapshot_unfold(struct vs_snapshot *snapshot, size_t depth)
{
    VS_EACH (process, &snapshot->processes)
        VS_EACH (thread, &(*process)->threads)
            unfold_thread(snapshot->arena, thread, depth);
}
