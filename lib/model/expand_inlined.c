/* Turns the inlined calls behind each physical frame into frames of their own. */
#include "vstack/base/index.h"
#include "vstack/model/snapshot.h"

#include <stdlib.h>

enum {
    CHUNK = 1024 /* threads that are worth another thread of ours */
};

size_t vs_location_calls(const struct vs_location *location)
{
    size_t count = 0;
    for (; location && (!count || !location->tail_call); location = location->inner)
        count++;
    return count;
}

static size_t with_tail_calls(const struct vs_location *location)
{
    size_t count = 0;
    for (; location; location = location->inner)
        count++;
    return count;
}

static size_t expanded_count(const struct vs_frames *frames)
{
    size_t count = 0;
    VS_EACH (frame, frames)
        count += with_tail_calls(frame->location);
    return count;
}

static void expand(const struct vs_frames *frames, bool shared, struct vs_frame *items)
{
    size_t end = 0;
    VS_EACH (frame, frames) {
        size_t at = end += with_tail_calls(frame->location);
        const struct vs_args *args = frame->args;
        for (const struct vs_location *location = frame->location; location; location = location->inner) {
            items[--at] = *frame;
            items[at].location = location;
            items[at].pc = location->pc ?: frame->pc;
            items[at].sp = shared ? 0 : frame->sp;
            items[at].args = args;
            args = args ? args->inner : NULL;
        }
    }
}

/* A thread whose stack has inlined calls. */
struct expansion {
    struct vs_thread *thread;
    size_t count;          /* of frames, with those calls */
    size_t first;          /* the index of the first expansion with an equal stack */
    bool shared;           /* a later one has an equal stack */
    struct vs_frame *room; /* for the frames of a first one */
};
typedef VS_VEC(struct expansion) expansions;

static uint64_t hash_of(const struct vs_frames *frames)
{
    uint64_t hash = frames->count;
    VS_EACH (frame, frames)
        hash = (hash ^ hash >> 32 ^ frame->pc) * UINT64_C(0x9e3779b97f4a7c15);
    return hash;
}

static bool are_equal(const struct vs_frames *a, const struct vs_frames *b)
{
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal = a->items[i].pc == b->items[i].pc && a->items[i].location == b->items[i].location &&
                a->items[i].method == b->items[i].method && a->items[i].regs == b->items[i].regs &&
                a->items[i].args == b->items[i].args;
    return equal;
}

/* Returns how many frames they would add. */
static struct vs_frame_limits plan(const struct vs_snapshot *snapshot, size_t depth, expansions *all)
{
    struct vs_frame_limits added = {0};
    struct vs_index hashes = {0};
    VS_VEC(size_t) firsts = {0}; /* by the number of the hash */
    VS_EACH (process, &snapshot->processes)
        VS_EACH (thread, &(*process)->threads) {
            struct expansion next = {thread, expanded_count(&thread->frames), .first = all->count};
            if (next.count == thread->frames.count)
                continue;
            uint64_t hash = hash_of(&thread->frames);
            size_t number = vs_index_bytes(&hashes, &hash, sizeof hash);
            if (number >= firsts.count)
                VS_PUSH(&firsts, next.first);
            else if (are_equal(&thread->frames, &all->items[firsts.items[number]].thread->frames))
                next.first = firsts.items[number];
            if (next.first < all->count)
                all->items[next.first].shared = true;
            added.total += VS_MIN(next.count, depth) - VS_MIN(thread->frames.count, depth);
            added.distinct += next.first == all->count ? next.count : 0;
            VS_PUSH(all, next);
        }
    free(firsts.items);
    vs_index_free(&hashes);
    return added;
}

static void expand_chunk(void *context, size_t chunk)
{
    const expansions *all = context;
    for (size_t i = chunk * CHUNK; i < VS_MIN((chunk + 1) * CHUNK, all->count); i++)
        if (all->items[i].room)
            expand(&all->items[i].thread->frames, all->items[i].shared, all->items[i].room);
}

static void expand_all(expansions *all, struct vs_frame *room)
{
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].first != i)
            continue;
        all->items[i].room = room;
        room += all->items[i].count;
    }
    vs_parallel_for((all->count + CHUNK - 1) / CHUNK, vs_parallel_threads(), expand_chunk, all);
    VS_EACH (it, all)
        it->thread->frames = (struct vs_frames){all->items[it->first].room, it->count};
}

bool vs_snapshot_expand_inlined(struct vs_snapshot *snapshot, size_t depth, struct vs_frame_limits limits)
{
    expansions all = {0};
    struct vs_frame_limits added = plan(snapshot, depth, &all);
    bool fits = added.total <= limits.total && added.distinct <= limits.distinct;
    if (fits)
        expand_all(&all, vs_arena_alloc_unshared(snapshot->arena, (size_t)added.distinct, sizeof(struct vs_frame)));
    free(all.items);
    vs_snapshot_cut(snapshot, depth);
    return fits;
}

void vs_snapshot_cut(struct vs_snapshot *snapshot, size_t depth)
{
    VS_EACH (process, &snapshot->processes)
        VS_EACH (thread, &(*process)->threads) {
            if (thread->frames.count <= depth)
                continue;
            thread->frames.count = depth;
            vs_thread_set_end(thread, VS_END_DEPTH);
        }
}
