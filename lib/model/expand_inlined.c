/* Turns the inlined calls behind each physical frame into frames of their own. */
#include "vstack/base/index.h"
#include "vstack/model/snapshot.h"

#include <stdlib.h>

enum {
    CHUNK = 256,         /* threads whose frames stay in a CPU's cache */
    WORTH_SHARING = 1024 /* threads, for which another thread of ours pays off */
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

struct expansion {
    struct vs_thread *thread;
    size_t count; /* of frames, with inlined calls; 0 if there are none of those */
    uint64_t hash;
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

static void for_chunks(expansions *all, void (*body)(void *context, size_t chunk))
{
    unsigned threads = all->count < WORTH_SHARING ? 1 : vs_parallel_threads();
    vs_parallel_for((all->count + CHUNK - 1) / CHUNK, threads, body, all);
}

static expansions chunk_of(const expansions *all, size_t chunk)
{
    return (expansions){all->items + chunk * CHUNK, .count = VS_MIN(all->count - chunk * CHUNK, (size_t)CHUNK)};
}

static void measure_chunk(void *all, size_t chunk)
{
    expansions some = chunk_of(all, chunk);
    VS_EACH (it, &some) {
        size_t count = expanded_count(&it->thread->frames);
        it->count = count == it->thread->frames.count ? 0 : count;
        it->hash = it->count ? hash_of(&it->thread->frames) : 0;
    }
}

/* Those threads whose stacks have inlined calls. */
static expansions find_expansions(const struct vs_snapshot *snapshot)
{
    expansions all = {0};
    VS_EACH (process, &snapshot->processes)
        VS_EACH (thread, &(*process)->threads)
            VS_PUSH(&all, (struct expansion){.thread = thread});
    for_chunks(&all, measure_chunk);
    size_t kept = 0;
    VS_EACH (it, &all)
        if (it->count)
            all.items[kept++] = *it;
    all.count = kept;
    return all;
}

/* Finds the equal stacks, and returns how many frames they would all add. */
static struct vs_frame_limits plan(expansions *all, size_t depth)
{
    struct vs_frame_limits added = {0};
    struct vs_index hashes = {0};
    VS_VEC(size_t) firsts = {0}; /* by the number of the hash */
    for (size_t i = 0; i < all->count; i++) {
        struct expansion *it = &all->items[i];
        size_t number = vs_index_bytes(&hashes, &it->hash, sizeof it->hash);
        it->first = i;
        if (number >= firsts.count)
            VS_PUSH(&firsts, i);
        else if (are_equal(&it->thread->frames, &all->items[firsts.items[number]].thread->frames))
            it->first = firsts.items[number];
        all->items[it->first].shared |= it->first != i;
        added.total += VS_MIN(it->count, depth) - VS_MIN(it->thread->frames.count, depth);
        added.distinct += it->first == i ? it->count : 0;
    }
    free(firsts.items);
    vs_index_free(&hashes);
    return added;
}

static void expand_chunk(void *all, size_t chunk)
{
    expansions some = chunk_of(all, chunk);
    struct vs_frames room = {0};
    VS_EACH (it, &some) {
        room.items = room.items ?: it->room;
        room.count += it->room ? it->count : 0;
    }
    vs_populate(room.items, room.count * sizeof *room.items);
    VS_EACH (it, &some)
        if (it->room)
            expand(&it->thread->frames, it->shared, it->room);
}

static void expand_all(expansions *all, struct vs_frame *room)
{
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].first != i)
            continue;
        all->items[i].room = room;
        room += all->items[i].count;
    }
    for_chunks(all, expand_chunk);
    VS_EACH (it, all)
        it->thread->frames = (struct vs_frames){all->items[it->first].room, it->count};
}

bool vs_snapshot_expand_inlined(struct vs_snapshot *snapshot, size_t depth, struct vs_frame_limits limits)
{
    expansions all = find_expansions(snapshot);
    struct vs_frame_limits added = plan(&all, depth);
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
