/* A two-way set-associative cache, so that its size does not depend on the dump. */
#include "frame_cache.h"

#include <stdlib.h>

enum {
    SET_BITS = 9
};

struct slot {
    const struct vs_location *location;
    uint64_t pc;
    unsigned traits;
    struct vs_out text;
};

struct vs_frame_cache {
    struct slot *slots[2 << SET_BITS]; /* in pairs, the more recent first */
};

static bool holds(const struct slot *slot, const struct vs_frame *frame, unsigned traits)
{
    return slot && slot->location == frame->location && slot->pc == frame->pc && slot->traits == traits;
}

struct vs_out *vs_frame_cache_at(struct vs_frame_cache **cache, const struct vs_frame *frame, uint8_t variant)
{
    if (!*cache)
        *cache = vs_calloc(1, sizeof **cache);
    unsigned traits = ((unsigned)frame->method << 1 | frame->internal) << 8 | variant;
    size_t hash = vs_hash_word((uintptr_t)frame->location + 3 * frame->pc + traits, SET_BITS);
    struct slot **set = &(*cache)->slots[2 * hash];
    if (holds(set[0], frame, traits))
        return &set[0]->text;
    struct slot *slot = set[1];
    if (!slot) {
        slot = vs_calloc(1, sizeof *slot);
        slot->text = VS_OUT_MEMORY;
    }
    set[1] = set[0];
    set[0] = slot;
    if (!holds(slot, frame, traits)) {
        *slot = (struct slot){frame->location, frame->pc, traits, slot->text};
        slot->text.size = 0;
    }
    return &slot->text;
}

void vs_frame_cache_free(struct vs_frame_cache *cache)
{
    for (size_t i = 0; cache && i < VS_COUNT(cache->slots); i++) {
        if (!cache->slots[i])
            continue;
        vs_out_discard(&cache->slots[i]->text);
        free(cache->slots[i]);
    }
    free(cache);
}
